#include "op_host/elementwise/formula.h"
#include "op_host/math/arithmetic.ops.h"

namespace opapi::ops {
namespace {

template <class Other>
void add_scaled(Plan& plan, DType dtype, Op op, const Tensor& self, const Other& other, const Scalar& alpha,
                const Tensor& out) {
  require_castable(alpha, dtype == DType::kBool ? DType::kI64 : dtype);
  Formula f(plan, dtype);
  const Value a = f(self);
  const Value b = f(other);
  if (alpha.equals(1)) return f.write(out, f.apply(op, a, b));
  f.write(out, f.apply(Op::kMulAdd, b, op == Op::kAdd ? f(alpha) : -f(alpha), a));
}

template <class Other>
void combine(Plan& plan, DType dtype, Op op, const Tensor& self, const Other& other, const Tensor& out) {
  Formula f(plan, dtype);
  const Value a = f(self);
  f.write(out, f.apply(op, a, f(other)));
}

}  // namespace

void Add(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha, const Tensor& out) {
  add_scaled(plan, promote(self, other), Op::kAdd, self, other, alpha, out);
}

void Adds(Plan& plan, const Tensor& self, const Scalar& other, const Scalar& alpha, const Tensor& out) {
  add_scaled(plan, promote(self, other, out), Op::kAdd, self, other, alpha, out);
}

void Sub(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha, const Tensor& out) {
  add_scaled(plan, promote(self, other), Op::kSub, self, other, alpha, out);
}

void Subs(Plan& plan, const Tensor& self, const Scalar& other, const Scalar& alpha, const Tensor& out) {
  add_scaled(plan, promote(self, other, out), Op::kSub, self, other, alpha, out);
}

void Mul(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  combine(plan, promote(self, other), Op::kMul, self, other, out);
}

void Muls(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  combine(plan, promote(self, other, out), Op::kMul, self, other, out);
}

void Div(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  combine(plan, at_least_float(promote(self, other)), Op::kDiv, self, other, out);
}

void Divs(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  combine(plan, at_least_float(promote(self, other, out)), Op::kDiv, self, other, out);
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
  Value result = f(mode == kSum && !is_wide ? -0.0F : 0.0F);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value x = f(inputs[i]);
    if (mode == kSum || i == 0) {
      result = coeff.empty() ? result + x : call(Op::kAddScaled, result, x, coeff[i]);
    } else {
      result = mode == kProduct ? result * x : maximum(result, x);
    }
  }
  if (is_wide && mode != kSum) result = result + 0.0F;
  f.store(out, f.round_to(out.dtype, result, true));
  f.launch("Eltwise");
}

}  // namespace opapi::ops
