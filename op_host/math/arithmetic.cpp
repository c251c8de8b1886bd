#include <numeric>

#include "op_host/common/elementwise/functions.h"
#include "op_host/common/scalars.h"
#include "op_host/math/arithmetic.ops.h"
#include "op_host/math/promotion.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

Value operand(Formula& f, const Tensor& tensor) { return f(tensor); }
Value operand(Formula& f, const Scalar& scalar) { return f(low_bits(as_operand(f.dtype(), scalar), f.dtype())); }

template <class A, class B>
void with_alpha(Plan& plan, DType dtype, Value (*formula)(Value, Value, Value), const A& a, const B& b,
                const Scalar& alpha, const Tensor& out) {
  require_castable(alpha, dtype == DType::kBool ? DType::kI64 : dtype);
  Formula f(plan, dtype);
  const Value first = operand(f, a);
  const Value second = operand(f, b);
  f.write(out, formula(first, second, f(as_element(alpha, dtype))));
}

void with_value(Plan& plan, Value (*formula)(Value, Value, Value, Value), const Tensor& self, const Tensor& tensor1,
                const Tensor& tensor2, const Scalar& value, const Tensor& out) {
  Formula f(plan, promote_types(promote(self, tensor1), tensor2.dtype));
  require_castable(value, DType::kF64);
  require(f.dtype() != DType::kI16, "self, tensor1 and tensor2 must not promote to ", f.dtype());
  const Value operands[] = {f(self), f(tensor1), f(tensor2)};
  f.write(out, formula(operands[0], operands[1], operands[2], f(as_element(as_operand(f.dtype(), value), f.dtype()))));
}

// A long list takes several launches, each of which starts from the unrounded result of the one before.
void fold_list(Plan& plan, Op op, const TensorList& tensors, const Tensor& out) {
  constexpr size_t kMostPerLaunch = 32;
  require(!tensors.empty(), "tensors must not be an empty list");
  Dims shape;
  for (const Tensor& tensor : tensors) {
    require_same_dtype(tensor, out);
    shape = broadcast_shape(shape, tensor);
  }
  require_shape(out, shape);
  const bool is_long = tensors.size() > kMostPerLaunch;
  const bool would_drift = is_long && op == Op::kAdd && (is_float(out.dtype) || is_complex(out.dtype));
  const DType dtype = would_drift ? promote_types(out.dtype, DType::kF64) : widened(out.dtype);
  const Tensor partial = is_long ? plan.temporary(shape, dtype) : out;
  for (size_t first = 0; first < tensors.size(); first += kMostPerLaunch) {
    const size_t end = std::min(first + kMostPerLaunch, tensors.size());
    Formula f(plan, dtype);
    InlineVector<Value, kMostPerLaunch + 1> terms;
    if (first > 0) terms.push_back(f(partial));
    for (size_t i = first; i < end; ++i) terms.push_back(f(tensors[i]));
    const Value result = op == Op::kAdd ? sum_of(terms)
                                        : std::accumulate(terms.begin() + 1, terms.end(), terms[0],
                                                          [op](Value a, Value b) { return call(op, a, b); });
    write_cast(end == tensors.size() ? out : partial, shape, result);
  }
}

}  // namespace

void Add(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha, const Tensor& out) {
  with_alpha(plan, promote(self, other), add_scaled, self, other, alpha, out);
}

void Adds(Plan& plan, const Tensor& self, const Scalar& other, const Scalar& alpha, const Tensor& out) {
  with_alpha(plan, promote(self, other, out), add_scaled, self, other, alpha, out);
}

void Sub(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha, const Tensor& out) {
  with_alpha(plan, promote(self, other), subtract_scaled, self, other, alpha, out);
}

void Subs(Plan& plan, const Tensor& self, const Scalar& other, const Scalar& alpha, const Tensor& out) {
  with_alpha(plan, promote(self, other, out), subtract_scaled, self, other, alpha, out);
}

void Mul(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  Formula f(plan, promote(self, other));
  if (!capabilities().math.casts_any_product) require_castable(f.dtype(), out);
  write_cast(out, broadcast_shape(self, other), f(self) * other);
}

// No chip rounds the factor of a bfloat16.
void Muls(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  Formula f(plan, promote(self, other, out));
  if (!capabilities().math.casts_any_multiple) require_castable(f.dtype(), out);
  const Value x = f(self);
  write_cast(out, self.shape, x * (f.dtype() == DType::kBF16 ? f(other) : operand(f, other)));
}

// The chip computes in float, rounds each product and each sum, and at the end breaks ties away from zero. It also
// starts from zero, and in float ends by adding to zero, which turns -0 into +0.
void Eltwise(Plan& plan, const TensorList& inputs, int64_t mode, std::optional<FloatArray> coeffOptional,
             const Tensor& out) {
  enum Mode { kProduct, kSum, kMax };
  require(!inputs.empty() && inputs.size() <= 32, "inputs must hold 1 to 32 tensors, got ", inputs.size());
  require(mode >= kProduct && mode <= kMax, "mode must be 0 (PRODUCT), 1 (SUM) or 2 (MAX), got ", mode);
  const FloatArray coeff = mode == kSum ? coeffOptional.value_or(FloatArray()) : FloatArray();
  require(coeff.empty() || coeff.size() == inputs.size(), "coeffOptional must have one value for each of the ",
          inputs.size(), " inputs, got ", coeff.size());
  for (const Tensor& input : inputs) {
    require_same_dtype(input, inputs[0]);
    require_shape(input, inputs[0].shape);
  }
  require_same_dtype(out, inputs[0]);
  require_shape(out, inputs[0].shape);

  Formula f(plan, out.dtype);
  const bool is_wide = out.dtype == DType::kF32;
  InlineVector<Value, kMaxOperands> terms{f(mode == kSum && !is_wide ? -0.0F : 0.0F)};
  for (const Tensor& input : inputs) terms.push_back(f(input));
  Value result = terms[0];
  if (mode != kSum) {
    result = result + terms[1];
    for (int i = 2; i < terms.size(); ++i) result = call(mode == kProduct ? Op::kMul : Op::kMax, result, terms[i]);
  } else if (coeff.empty()) {
    result = sum_of(terms);
  } else {
    for (int i = 1; i < terms.size(); ++i) result = call(Op::kAddScaled, result, terms[i], coeff[i - 1]);
  }
  if (is_wide && mode != kSum) result = result + 0.0F;
  f.store(out, f.round_to(out.dtype, result, true));
  f.launch("Eltwise");
}

void AddV3(Plan& plan, const Scalar& self, const Tensor& other, const Scalar& alpha, const Tensor& out) {
  with_alpha(plan, widened(promote(other, self, out)), add_scaled, self, other, alpha, out);
}

void Rsub(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha, const Tensor& out) {
  with_alpha(plan, promote(self, other), subtract_scaled, other, self, alpha, out);
}

void Rsubs(Plan& plan, const Tensor& self, const Scalar& other, const Scalar& alpha, const Tensor& out) {
  with_alpha(plan, promote(self, other, out), subtract_scaled, other, self, alpha, out);
}

void Addcmul(Plan& plan, const Tensor& self, const Tensor& tensor1, const Tensor& tensor2, const Scalar& value,
             const Tensor& out) {
  with_value(plan, add_product, self, tensor1, tensor2, value, out);
}

void Addcdiv(Plan& plan, const Tensor& self, const Tensor& tensor1, const Tensor& tensor2, const Scalar& value,
             const Tensor& out) {
  with_value(plan, add_quotient, self, tensor1, tensor2, value, out);
}

void Lerp(Plan& plan, const Tensor& self, const Tensor& end, const Tensor& weight, const Tensor& out) {
  for (const Tensor* other : {&end, &weight, &out}) require_same_dtype(*other, self);
  Formula f(plan, self.dtype);
  f.write(out, call(Op::kLerp, f(self), end, weight));
}

void Lerps(Plan& plan, const Tensor& self, const Tensor& end, const Scalar& weight, const Tensor& out) {
  require_same_dtype(end, self);
  require_castable(weight, self.dtype);
  Formula f(plan, self.dtype);
  f.write(out, call(Op::kLerp, f(self), end, as_operand(self.dtype, weight)));
}

void AddN(Plan& plan, const TensorList& tensors, const Tensor& out) {
  if (tensors.empty() && out.empty()) return;
  for (const Tensor& tensor : tensors) require_shape(tensor, tensors[0].shape);
  fold_list(plan, Op::kAdd, tensors, out);
}

void Sum(Plan& plan, const TensorList& tensors, const Tensor& out) { fold_list(plan, Op::kAdd, tensors, out); }

void MaxN(Plan& plan, const TensorList& tensors, const Tensor& out) { fold_list(plan, Op::kMax, tensors, out); }

void MinN(Plan& plan, const TensorList& tensors, const Tensor& out) { fold_list(plan, Op::kMin, tensors, out); }

}  // namespace opapi::ops
