#include "executor/executor.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/math/division.ops.h"
#include "op_host/math/promotion.h"
#include "runtime/device/capabilities.h"
#include "runtime/observation/findings.h"

namespace opapi::ops {
namespace {

enum Mode { kTrue, kTrunc, kFloor };

Dims result_shape(const Tensor& self, const Tensor& other) { return broadcast_shape(self, other); }
Dims result_shape(const Tensor& self, const Scalar& /*other*/) { return self.shape; }

// The older chips ask only that `given`, which comes from the operands, can be cast to the dtype of `out`.
void require_quotient_fits(int mode, DType dtype, DType given, const Tensor& out) {
  require(mode >= kTrue && mode <= kFloor, "mode must be 0 (none), 1 (trunc) or 2 (floor), got ", mode);
  require(mode == kTrue || !is_complex(dtype), "mode must be 0 for operands that promote to ", dtype, ", got ", mode);
  if (capabilities().math.casts_any_quotient) return require_castable(given, out);
  if (mode != kTrunc) require_castable(mode == kTrue ? at_least_float(dtype) : dtype, out);
}

// The pages promise the exact quotient, and so it is given.
void warn_of_narrow_quotient(Plan& plan, const Tensor& self, DType dtype) {
  if (!observe::checking() || !capabilities().math.truncates_in_float || size_of(self.dtype) < 8) return;
  observe::warn("inexact on the chip", concat(plan.executor().info().phase_two, ": ", chip().name, " divides ", dtype,
                                              " in fp32, which changes operands of more than 24 bits"));
}

template <class Other>
void divide(Plan& plan, int mode, DType dtype, const Tensor& self, const Other& other, const Tensor& out) {
  Formula f(plan, mode == kTrue ? at_least_float(dtype) : dtype);
  Value quotient = call(mode == kFloor ? Op::kFloorDiv : Op::kDiv, f(self), other);
  if (mode == kTrunc) warn_of_narrow_quotient(plan, self, dtype);
  if (mode == kTrunc && is_float(dtype)) {
    quotient = call(Op::kTrunc, capabilities().math.truncates_in_float ? f.round_to(dtype, quotient) : quotient);
  }
  write_cast(out, result_shape(self, other), quotient);
}

// The 910B has kernels for pairs of different floats, so it need not round such a divisor.
Scalar as_divisor(DType dtype, const Scalar& other) {
  const bool is_mixed = capabilities().math.divides_mixed_floats && widened(other.dtype) == DType::kF32;
  return is_mixed ? other : as_operand(dtype, other);
}

DType floor_dtype(const Tensor& self, const Scalar& other, const Tensor& out) {
  const DType dtype = promote_by_chip(self, other, out);
  return capabilities().promotion.rounds_operands_to_half ? dtype : widened(dtype);
}

template <class Other>
void floor_divide(Plan& plan, DType dtype, const Tensor& self, const Other& other, const Tensor& out) {
  if (!capabilities().math.casts_any_quotient) require_castable(dtype, out);
  divide(plan, kFloor, dtype, self, other, out);
}

template <class Other>
void truncated_remainder(Plan& plan, DType dtype, const Tensor& self, const Other& other, const Tensor& out) {
  require(dtype != DType::kI16 && !is_complex(dtype), "self and other must not promote to ", dtype);
  Formula f(plan, dtype);
  write_cast(out, result_shape(self, other), call(Op::kFmod, f(self), other));
}

DType for_remainder(DType promoted) {
  require(is_float(promoted) || promoted == DType::kI32 || promoted == DType::kI64,
          "self and other must promote to a float, DT_INT32 or DT_INT64, got ", promoted);
  return promoted;
}

}  // namespace

void Div(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  DivMod(plan, self, other, kTrue, out);
}

void Divs(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  const Capabilities::Math& rules = capabilities().math;
  const bool is_ordinary = widened(self.dtype) == DType::kF32 && is_float(other.dtype);
  if (is_ordinary && rules.divides_by_reciprocal) {
    require_castable(self.dtype, out);
    Formula f(plan, self.dtype);
    return write_cast(out, self.shape, f(self) * (1 / other.as<double>()));
  }
  const bool is_mixed = is_ordinary && rules.divides_mixed_floats && self.dtype == DType::kBF16;
  DivMods(plan, self, is_mixed ? other.to(DType::kF32) : other, kTrue, out);
}

void DivMod(Plan& plan, const Tensor& self, const Tensor& other, int mode, const Tensor& out) {
  const DType dtype = promote(self, other);
  require_quotient_fits(mode, dtype, dtype, out);
  divide(plan, mode, dtype, self, other, out);
}

void DivMods(Plan& plan, const Tensor& self, const Scalar& other, int mode, const Tensor& out) {
  const bool is_whole = mode == kFloor || (mode == kTrunc && !is_float(self.dtype) && !is_float(other.dtype));
  const DType dtype = is_whole ? floor_dtype(self, other, out) : promote(self, other, out);
  require_quotient_fits(mode, dtype, self.dtype, out);
  divide(plan, mode, dtype, self, as_divisor(dtype, other), out);
}

void FloorDivide(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  floor_divide(plan, promote(self, other), self, other, out);
}

void FloorDivides(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  require_castable(other, DType::kF64);
  const DType dtype = floor_dtype(self, other, out);
  floor_divide(plan, dtype, self, rounded_to(dtype, other), out);
}

void FmodTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  truncated_remainder(plan, promote(self, other), self, other, out);
}

void FmodScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  DType dtype = promote_by_chip(self, other, out);
  // A remainder is exact in any dtype that holds both operands.
  if (dtype == DType::kF64 && widened(self.dtype) == DType::kF32 && other.to(DType::kF32).equals(other.as<double>())) {
    dtype = DType::kF32;
  }
  truncated_remainder(plan, dtype, self, rounded_to(dtype, other), out);
}

void RemainderTensorTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  apply_binary(plan, for_remainder(promote(self, other)), Op::kRemainder, self, other, out);
}

void RemainderTensorScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  const DType dtype = for_remainder(promote_by_kind(self, other, out));
  apply_binary(plan, dtype, Op::kRemainder, self, rounded_to(dtype, other), out);
}

// The older chips compute in the dtype of `out`.
void RemainderScalarTensor(Plan& plan, const Scalar& self, const Tensor& other, const Tensor& out) {
  require_castable(self, DType::kF64);
  require_castable(other.dtype, out);
  const DType dtype = capabilities().promotion.ranks_scalars_by_kind ? promote_by_kind(other, self, out) : out.dtype;
  apply_binary(plan, dtype, Op::kRemainder, rounded_to(dtype, self), other, out);
}

void Gcd(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  const DType dtype = promote(self, other);
  require(dtype != DType::kBool && (size_of(dtype) > 1 || capabilities().math.gcd_takes_bytes),
          "self and other must not promote to ", dtype, " on ", chip().name);
  apply_binary(plan, dtype, Op::kGcd, self, other, out);
}

}  // namespace opapi::ops
