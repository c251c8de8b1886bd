#include <cfloat>
#include <cmath>

#include "op_host/common/elementwise/functions.h"
#include "op_host/common/scalars.h"
#include "op_host/math/comparison.ops.h"
#include "op_host/math/promotion.h"
#include "runtime/device/capabilities.h"
#include "simd/math/fused.h"

namespace opapi::ops {
namespace {

// A scalar is rounded to a float tensor's dtype, but a finite one never becomes an infinity.
DType comparison_dtype(const Tensor& self, const Scalar& other, const Tensor& out) {
  promote_by_chip(self, other, out);  // The two need a common dtype.
  if (is_complex(self.dtype) || is_complex(other.dtype)) return promote(self, other, out);
  const DType dtype = is_float(self.dtype) ? self.dtype : promote(self, other, out);
  if (!is_float(dtype) || other.to(dtype).equals(other.as<double>())) return dtype;
  const auto overflows = [&](DType it) { return std::isinf(other.to(it).as<double>()); };
  if (overflows(DType::kF32)) return DType::kF64;
  return overflows(dtype) ? DType::kF32 : dtype;
}

struct Relation {
  Op op;
  bool is_reversed = false;

  Value operator()(Value a, Value b) const { return is_reversed ? call(op, b, a) : call(op, a, b); }
};

constexpr Relation kGreater{Op::kLess, true};
constexpr Relation kGreaterEqual{Op::kLessEqual, true};

void compare(Plan& plan, Relation holds, const Tensor& self, const Tensor& other, const Tensor& out) {
  Formula f(plan, promote_by_rank(self, other));
  write_cast(out, broadcast_shape(self, other), holds(f(self), f(other)));
}

void compare(Plan& plan, Relation holds, const Tensor& self, const Scalar& other, const Tensor& out) {
  if (holds.op != Op::kEqual && holds.op != Op::kNotEqual) require_castable(other, DType::kF64);
  const DType dtype = comparison_dtype(self, other, out);
  const Side side = side_of(other, dtype);
  if (side != Side::kWithin) {  // Every element compares with it alike.
    Formula f(plan, DType::kI32);
    return write_cast(out, self.shape, holds(f(0), f(static_cast<int>(side))));
  }
  Formula f(plan, dtype);
  write_cast(out, self.shape, holds(f(self), f.round_to(f.dtype(), f(other))));
}

// For > and >=, the older chips take a float scalar exactly, unless it is a double that rounding would hardly move.
void compare_above(Plan& plan, Relation holds, const Tensor& self, const Scalar& other, const Tensor& out) {
  const auto bound = other.as<double>();
  if (capabilities().promotion.compares_scalars_in_half || !is_float(self.dtype) || !is_float(other.dtype) ||
      !(std::abs(other.to(self.dtype).as<double>() - bound) > (other.dtype == DType::kF64 ? FLT_EPSILON : 0))) {
    return compare(plan, holds, self, other, out);
  }
  // No float lies between the bound and the nearest one.
  const auto nearest = other.as<float>();
  if (nearest != bound) holds = nearest > bound ? kGreaterEqual : kGreater;
  Formula f(plan, DType::kF32);
  write_cast(out, self.shape, holds(f(self), f(nearest)));
}

// With an infinity, which no integer reaches.
void compare_infinite(Plan& plan, Op op, bool takes_size, double infinity, const Tensor& self, const Tensor& out) {
  Formula f(plan, at_least_float(self.dtype));
  const Value x = f.dtype() == self.dtype ? f(self) : f(0);
  write_cast(out, self.shape, call(op, takes_size ? absolute(x) : x, infinity));
}

// An integer type as wide as `dtype`, in which its bits can be moved as they are.
DType bits_like(DType dtype) {
  const int64_t width = size_of(dtype);
  return width == 1 ? DType::kU8 : width == 2 ? DType::kI16 : width == 4 ? DType::kI32 : dtype;
}

void require_a_bound(bool has_one) {
  check(has_one, ACLNN_ERR_PARAM_NULLPTR, "clipValueMin and clipValueMax must not both be null");
}

// Where the bounds cross, the upper one wins.
template <class Bound>
void clamp(Plan& plan, DType dtype, const Tensor& self, const std::optional<Bound>& lowest,
           const std::optional<Bound>& highest, const Tensor& out) {
  Formula f(plan, dtype);
  const Value x = f(self);
  if (lowest && highest) return f.write(out, call(Op::kClamp, x, *lowest, *highest));
  if (lowest) return f.write(out, maximum(x, *lowest));
  if (highest) f.write(out, minimum(x, *highest));
}

void clamp_to_scalars(Plan& plan, DType dtype, const Tensor& self, std::optional<Scalar> lowest,
                      std::optional<Scalar> highest, const Tensor& out) {
  if (lowest) lowest = as_bound(*lowest, dtype, Side::kBelow);
  if (highest) highest = as_bound(*highest, dtype, Side::kAbove);
  clamp(plan, dtype, self, lowest, highest, out);
}

}  // namespace

void EqTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  compare(plan, {Op::kEqual}, self, other, out);
}

void EqScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  compare(plan, {Op::kEqual}, self, other, out);
}

void NeTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  if (self.empty() || other.empty()) return;
  compare(plan, {Op::kNotEqual}, self, other, out);
}

void NeScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  compare(plan, {Op::kNotEqual}, self, other, out);
}

void LtTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  compare(plan, {Op::kLess}, self, other, out);
}

void LtScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  compare(plan, {Op::kLess}, self, other, out);
}

void LeTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  if (self.empty() || other.empty()) return;
  compare(plan, {Op::kLessEqual}, self, other, out);
}

void LeScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  compare(plan, {Op::kLessEqual}, self, other, out);
}

void GtTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  compare(plan, kGreater, self, other, out);
}

void GtScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  compare_above(plan, kGreater, self, other, out);
}

void GeTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  compare(plan, kGreaterEqual, self, other, out);
}

void GeScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  compare_above(plan, kGreaterEqual, self, other, out);
}

void IsFinite(Plan& plan, const Tensor& self, const Tensor& out) {
  compare_infinite(plan, Op::kLess, true, HUGE_VAL, self, out);
}

void IsInf(Plan& plan, const Tensor& x, const Tensor& out) {
  compare_infinite(plan, Op::kEqual, true, HUGE_VAL, x, out);
}

void IsPosInf(Plan& plan, const Tensor& self, const Tensor& out) {
  compare_infinite(plan, Op::kEqual, false, HUGE_VAL, self, out);
}

void IsNegInf(Plan& plan, const Tensor& self, const Tensor& out) {
  compare_infinite(plan, Op::kEqual, false, -HUGE_VAL, self, out);
}

void Signbit(Plan& plan, const Tensor& self, const Tensor& out) {
  Formula f(plan, self.dtype);
  const Value x = f(self);
  write_cast(out, self.shape, (is_float(self.dtype) ? call(Op::kCopySign, 1, x) : x) < 0);
}

void IsClose(Plan& plan, const Tensor& self, const Tensor& other, double rtol, double atol, bool equalNan,
             const Tensor& out) {
  require_same_dtype(other, self);
  require(out.dtype == DType::kBool || out.empty(), out, " must have dtype DT_BOOL, got ", out.dtype);
  const DType dtype = self.dtype;
  Formula f(plan, is_float(dtype) ? dtype : size_of(dtype) < 4 ? DType::kF32 : DType::kF64);
  const Value a = f(self);
  const Value b = f(other);
  const Value distance = absolute(a - b);
  const Value is_near = distance <= call(Op::kAddScaled, atol, absolute(b), rtol);
  Value is_close = where(distance < HUGE_VAL, is_near, equal(a, b));
  if (equalNan) is_close = where(equal(a, a), is_close, not_equal(b, b));
  write_cast(out, broadcast_shape(self, other), is_close);
}

void Maximum(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  const DType dtype = promote_by_rank(self, other);
  apply_binary(plan, dtype, dtype == DType::kBool ? simd::fused::kLogicalOr : Op::kMax, self, other, out);
}

void Minimum(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  const DType dtype = promote_by_rank(self, other);
  apply_binary(plan, dtype, dtype == DType::kBool ? simd::fused::kLogicalAnd : Op::kMin, self, other, out);
}

void SWhere(Plan& plan, const Tensor& condition, const Tensor& self, const Tensor& other, const Tensor& out) {
  const DType promoted = promote(self, other);
  const bool converts = self.dtype != other.dtype || out.dtype != promoted;
  const auto view = [&](const Tensor& tensor) { return converts ? tensor : tensor.reinterpret(bits_like(promoted)); };
  Formula f(plan, converts ? promoted : bits_like(promoted));
  const Value flag = f(condition.reinterpret(DType::kBool));
  const Value yes = f(view(self));
  write_cast(view(out), broadcast_shape(broadcast_shape(condition, self), other), where(flag, yes, view(other)));
}

// The older chips clamp in the dtype of `out`, whatever the others are.
void Clamp(Plan& plan, const Tensor& self, const std::optional<Scalar>& clipValueMin,
           const std::optional<Scalar>& clipValueMax, const Tensor& out) {
  require_a_bound(clipValueMin || clipValueMax);
  if (self.empty()) return require_shape(out, self.shape);
  require_castable(self.dtype, out);
  const auto with = [&](const std::optional<Scalar>& bound) { return bound ? promote(self, *bound, out) : self.dtype; };
  const DType dtype = capabilities().promotion.clamps_in_promoted_dtype
                          ? promote_types(with(clipValueMin), with(clipValueMax))
                          : out.dtype;
  clamp_to_scalars(plan, dtype, self, clipValueMin, clipValueMax, out);
}

void ClampMax(Plan& plan, const Tensor& self, const Scalar& clipValueMax, const Tensor& out) {
  Clamp(plan, self, std::nullopt, clipValueMax, out);
}

void ClampTensor(Plan& plan, const Tensor& self, const std::optional<Tensor>& clipValueMin,
                 const std::optional<Tensor>& clipValueMax, const Tensor& out) {
  require_a_bound(clipValueMin || clipValueMax);
  if (self.empty() || clipValueMin.value_or(self).empty() || clipValueMax.value_or(self).empty()) return;
  const DType dtype =
      promote_types(promote(self, clipValueMin.value_or(self)), promote(self, clipValueMax.value_or(self)));
  clamp(plan, dtype, self, clipValueMin, clipValueMax, out);
}

void ClampMinTensor(Plan& plan, const Tensor& self, const Tensor& clipValueMin, const Tensor& out) {
  ClampTensor(plan, self, clipValueMin, std::nullopt, out);
}

void ClampMaxTensor(Plan& plan, const Tensor& self, const Tensor& max, const Tensor& out) {
  ClampTensor(plan, self, std::nullopt, max, out);
}

void Hardtanh(Plan& plan, const Tensor& self, const Scalar& clipValueMin, const Scalar& clipValueMax,
              const Tensor& out) {
  require_same_dtype(out, self);
  for (const Scalar* bound : {&clipValueMin, &clipValueMax}) {
    require(is_float(bound->dtype) || is_integer(bound->dtype), bound->name, " must be an integer or a float, got ",
            bound->dtype);
  }
  const auto lowest = clipValueMin.as<double>();
  const auto highest = clipValueMax.as<double>();
  require(!(lowest > highest), "clipValueMin must not exceed clipValueMax, got ", lowest, " and ", highest);
  clamp_to_scalars(plan, self.dtype, self, clipValueMin, clipValueMax, out);
}

}  // namespace opapi::ops
