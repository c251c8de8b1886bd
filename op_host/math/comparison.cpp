#include "op_host/elementwise/formula.h"
#include "op_host/math/comparison.ops.h"

namespace opapi::ops {
namespace {

// A truth value may be stored in any dtype.
void write_truth(Formula& f, const Tensor& out, const Dims& shape, Value truth) {
  require_shape(out, shape);
  f.store(out, truth);
  f.launch();
}

// The 950 rounds a scalar to the tensor's dtype. The older chips widen a half or an integer that cannot hold it.
DType comparison_dtype(const Tensor& self, const Scalar& other, const Tensor& out) {
  require_castable(other, DType::kF64);
  const DType dtype = is_float(self.dtype) ? self.dtype : promote(self, other, out);
  if (chip().arch == Arch::k950 || other.to(dtype).equals(other.as<double>())) return dtype;
  return is_half(dtype) ? DType::kF32 : is_integer(dtype) && dtype != DType::kU64 ? DType::kI64 : dtype;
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

}  // namespace

void EqTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  Formula f(plan, promote(self, other));
  write_truth(f, out, broadcast_shape(self, other), equal(f(self), other));
}

void GtScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  Formula f(plan, comparison_dtype(self, other, out));
  write_truth(f, out, self.shape, f(self) > f.round_to(f.dtype(), f(other)));
}

// The older chips clamp in the dtype of `out`, whatever the others are.
void Clamp(Plan& plan, const Tensor& self, const std::optional<Scalar>& clipValueMin,
           const std::optional<Scalar>& clipValueMax, const Tensor& out) {
  require_a_bound(clipValueMin || clipValueMax);
  const auto with = [&](const std::optional<Scalar>& bound) { return bound ? promote(self, *bound, out) : self.dtype; };
  const DType dtype = chip().arch == Arch::k950 ? promote_types(with(clipValueMin), with(clipValueMax)) : out.dtype;
  clamp(plan, dtype, self, clipValueMin, clipValueMax, out);
}

void ClampMax(Plan& plan, const Tensor& self, const Scalar& clipValueMax, const Tensor& out) {
  clamp<Scalar>(plan, promote(self, clipValueMax, out), self, std::nullopt, clipValueMax, out);
}

void ClampTensor(Plan& plan, const Tensor& self, const std::optional<Tensor>& clipValueMin,
                 const std::optional<Tensor>& clipValueMax, const Tensor& out) {
  require_a_bound(clipValueMin || clipValueMax);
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

}  // namespace opapi::ops
