#include "op_host/activation/activations.h"

#include "op_host/activation/activations.ops.h"
#include "op_host/common/scalars.h"
#include "simd/math/fused.h"

namespace opapi::ops {
namespace {

void apply_keeping_dtype(Plan& plan, Op op, const Tensor& self, const Tensor& out) {
  require_same_dtype(out, self);
  apply_unary(plan, op, self, out);
}

Value positive_part(Value x) { return call(Op::kMaskAbove, x, 0, x); }

Value elu_of(Value x, double alpha, double scale, double input_scale) {
  if (scale == 1 && input_scale == 1 && x.formula->dtype() != DType::kF64) return call(Op::kElu, x, alpha);
  return where(x > 0, scaled(x, scale), scaled(call(Op::kExpm1, scaled(x, input_scale)), alpha * scale));
}

}  // namespace

GeluForm gelu_form(int64_t approximate) {
  require(approximate == 0 || approximate == 1, "approximate must be 0 (none) or 1 (tanh), got ", approximate);
  return approximate == 0 ? GeluForm{Op::kGelu, simd::fused::kGeluGrad}
                          : GeluForm{Op::kGeluTanh, simd::fused::kGeluTanhGrad};
}

GeluForm gelu_form(std::string_view approximate, const char* parameter) {
  require(approximate == "none" || approximate == "tanh", parameter, " must be none or tanh, got ", approximate);
  return gelu_form(approximate == "tanh" ? 1 : 0);
}

double as_real(const Scalar& scalar) {
  require_castable(scalar, DType::kF32);
  return scalar.as<double>();
}

double as_not_negative(const Scalar& scalar) {
  const double value = as_real(scalar);
  require(value >= 0, scalar.name, " must not be negative, got ", value);
  return value;
}

Tensor along_channels(const Tensor& weight, const Tensor& self) {
  Dims shape(self.rank(), 1);
  const int64_t channels = self.rank() > 1 ? self.size(1) : 1;
  if (weight.numel() != 1 && self.rank() > 1) shape[1] = channels;
  require(weight.numel() == product(shape) && weight.can_reshape(shape), weight,
          " must have one element, or one for each of the ", channels, " channels of ", self, ", got ", weight.shape);
  return weight.reshape(shape);
}

void Elu(Plan& plan, const Tensor& self, const Scalar& alpha, const Scalar& scale, const Scalar& inputScale,
         const Tensor& out) {
  Formula f(plan, self.dtype);
  f.write(out, elu_of(f(self), as_real(alpha), as_real(scale), as_real(inputScale)));
}

void Celu(Plan& plan, const Tensor& self, const Scalar& alpha, const Tensor& out) {
  require(as_real(alpha) != 0, "alpha must not be 0");
  Elu(plan, self, alpha, 1, 1 / as_real(alpha), out);
}

// An integer result truncates.
void Selu(Plan& plan, const Tensor& self, const Tensor& out) {
  Formula f(plan, DType::kF32);
  const Value result = elu_of(f(self), kSeluAlpha, kSeluScale, 1);
  write_cast(out, self.shape, is_integer(self.dtype) && is_float(out.dtype) ? call(Op::kTrunc, result) : result);
}

void GeluV2(Plan& plan, const Tensor& x, int64_t approximate, const Tensor& y) {
  apply_keeping_dtype(plan, gelu_form(approximate == 1 ? 1 : 0).forward, x, y);
}

void Hardsigmoid(Plan& plan, const Tensor& self, const Tensor& out) {
  require_same_dtype(out, self);
  Formula f(plan, self.dtype);
  f.write(out,
          is_integer(self.dtype) ? f(self) >= 3 : call(Op::kHardSigmoid, f(self)));  // An integer result truncates.
}

void Hardswish(Plan& plan, const Tensor& self, const Tensor& out) { apply_unary(plan, Op::kHardSwish, self, out); }

void LeakyRelu(Plan& plan, const Tensor& self, const Scalar& negativeSlope, const Tensor& out) {
  require_castable(negativeSlope, DType::kF32);
  Formula f(plan, self.dtype);
  f.write(out, call(Op::kLeakyRelu, f(self), negativeSlope));
}

void Relu(Plan& plan, const Tensor& self, const Tensor& out) {
  require_same_dtype(out, self);
  Formula f(plan, self.dtype);
  f.write(out, positive_part(f(self)));
}

// A real `out` gets the real part.
void Sigmoid(Plan& plan, const Tensor& self, const Tensor& out) {
  Formula f(plan, inexact_dtype(self, out));
  write_cast(out, self.shape, call(Op::kSigmoid, f(self)));
}

void Silu(Plan& plan, const Tensor& self, const Tensor& out) { apply_keeping_dtype(plan, Op::kSilu, self, out); }

void Softplus(Plan& plan, const Tensor& self, const Scalar& beta, const Scalar& threshold, const Tensor& out) {
  require_castable(beta, self.dtype);
  require_castable(threshold, self.dtype);
  Formula f(plan, self.dtype);
  const Value x = f(self);
  const Value z = scaled(x, beta);
  const Value curve = call(Op::kSoftplus, z);
  f.write(out, where(z > threshold, x, beta.equals(1) ? curve : curve / beta));
}

void Tanh(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kTanh, self, out); }

void Threshold(Plan& plan, const Tensor& self, const Scalar& threshold, const Scalar& value, const Tensor& out) {
  // Integers stay integers, and the scalars lose their fractions.
  Formula f(plan, is_integer(self.dtype) ? self.dtype
                                         : promote_types(promote(self, threshold, self), promote(self, value, self)));
  const Value x = f(self);
  f.write(out, where(x <= as_bound(threshold, f.dtype(), Side::kAbove), as_element(value, f.dtype()), x));
}

void AddRelu(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha, const Tensor& out) {
  Formula f(plan, promote(self, other));
  require_castable(alpha, f.dtype());
  const Value x = f(self);
  f.write(out, positive_part(add_scaled(x, f(other), f(alpha))));
}

void Swish(Plan& plan, const Tensor& self, const std::optional<Scalar>& betaOptional, const Tensor& out) {
  const double beta = as_real(betaOptional.value_or(1));
  if (beta == 1) return Silu(plan, self, out);
  require_same_dtype(out, self);
  Formula f(plan, self.dtype);
  const Value x = f(self);
  f.write(out, gated(x, x * beta));
}

void Mish(Plan& plan, const Tensor& self, const Tensor& out) { apply_keeping_dtype(plan, Op::kMish, self, out); }

void LogSigmoid(Plan& plan, const Tensor& self, const Tensor& out) {
  require_same_dtype(out, self);
  Formula f(plan, self.dtype);
  f.write(out, -call(Op::kSoftplus, -f(self)));
}

// A negative eps sets no bounds.
void Logit(Plan& plan, const Tensor& input, double eps, const Tensor& out) {
  require_same_dtype(out, input);
  Formula f(plan, input.dtype);
  Value x = f(input);
  if (const auto margin = static_cast<float>(eps); !(eps < 0)) x = where(x < margin, margin, minimum(x, 1 - margin));
  f.write(out, call(Op::kLog, x / (1 - x)));
}

void Hardshrink(Plan& plan, const Tensor& self, const Scalar& lambd, const Tensor& out) {
  Formula f(plan, self.dtype);
  const Value x = f(self);
  f.write(out, call(Op::kMaskAbove, absolute(x), as_real(lambd), x));
}

void Softshrink(Plan& plan, const Tensor& self, const Scalar& lambd, const Tensor& out) {
  const double bound = as_not_negative(lambd);
  Formula f(plan, self.dtype);
  const Value x = f(self);
  f.write(out, x - call(Op::kClamp, x, -bound, bound));
}

void Shrink(Plan& plan, const Tensor& self, const Scalar& lambd, const Scalar& bias, const Tensor& out) {
  Formula f(plan, self.dtype);
  const Value x = f(self);
  const Value shifted = call(Op::kNegMulAdd, call(Op::kSign, x), as_real(bias), x);
  f.write(out, call(Op::kMaskAbove, absolute(x), as_not_negative(lambd), shifted));
}

void Heaviside(Plan& plan, const Tensor& input, const Tensor& values, const Tensor& out) {
  require_same_dtype(values, input);
  require_same_dtype(out, input);
  Formula f(plan, input.dtype);
  const Value x = f(input);
  f.write(out, where(x, x > 0, values));
}

void Prelu(Plan& plan, const Tensor& self, const Tensor& weight, const Tensor& out) {
  apply_binary(plan, promote(self, weight), Op::kLeakyRelu, self, along_channels(weight, self), out);
}

void SquaredRelu(Plan& plan, const Tensor& input, const Tensor& out) {
  require_same_dtype(out, input);
  Formula f(plan, input.dtype);
  const Value positive = positive_part(f(input));
  f.write(out, positive * positive);
}

}  // namespace opapi::ops
