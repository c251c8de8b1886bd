#include "op_host/activation/activations.ops.h"
#include "op_host/elementwise/unary.h"

namespace opapi::ops {
namespace {

Op gelu_op(int64_t approximate) {
  require(approximate == 0 || approximate == 1, "approximate must be 0 (none) or 1 (tanh), got ", approximate);
  return approximate == 0 ? Op::kGelu : Op::kGeluTanh;
}

void apply_keeping_dtype(Plan& plan, Op op, const Tensor& self, const Tensor& out) {
  require_same_dtype(out, self);
  apply_unary(plan, op, self, out);
}

Value scaled(Value value, const Scalar& factor) { return factor.equals(1) ? value : value * factor; }

// The two halves of a gated unit's input, of which each output has the shape and dtype.
std::pair<Tensor, Tensor> split_gate(const Tensor& input, int64_t dim, std::initializer_list<Tensor> outputs) {
  const int axis = wrap_dim(dim, input.rank());
  require(input.rank() > 0 && input.size(axis) % 2 == 0, input, " needs an even size at dim ", dim, ", got ",
          input.shape);
  const int64_t half = input.size(axis) / 2;
  const Tensor left = input.narrow(axis, 0, half);
  for (const Tensor& out : outputs) {
    require_same_dtype(out, input);
    require_shape(out, left.shape);
  }
  return {left, input.narrow(axis, half, half)};
}

}  // namespace

void Elu(Plan& plan, const Tensor& self, const Scalar& alpha, const Scalar& scale, const Scalar& inputScale,
         const Tensor& out) {
  for (const Scalar* factor : {&alpha, &scale, &inputScale}) require_castable(*factor, DType::kF32);
  Formula f(plan, self.dtype);
  const Value x = f(self);
  const Value below = scaled(call(Op::kExpm1, scaled(x, inputScale)), alpha.as<double>() * scale.as<double>());
  f.write(out, where(x > 0, scaled(x, scale), below));
}

void GeluV2(Plan& plan, const Tensor& x, int64_t approximate, const Tensor& y) {
  apply_keeping_dtype(plan, gelu_op(approximate), x, y);
}

void GeGluV3(Plan& plan, const Tensor& self, int64_t dim, int64_t approximate, bool activateLeft, const Tensor& out,
             const Tensor& outGelu) {
  const auto [left, right] = split_gate(self, dim, {out, outGelu});
  Formula f(plan, self.dtype);
  const Value gate = call(gelu_op(approximate), f(activateLeft ? left : right));
  const Value product = gate * (activateLeft ? right : left);
  f.store(outGelu, gate);
  f.store(out, product);
  f.launch();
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
  f.write(out, maximum(f(self), 0));
}

void Sigmoid(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kSigmoid, self, out); }

void Silu(Plan& plan, const Tensor& self, const Tensor& out) { apply_keeping_dtype(plan, Op::kSilu, self, out); }

void Softplus(Plan& plan, const Tensor& self, const Scalar& beta, const Scalar& threshold, const Tensor& out) {
  require_castable(beta, self.dtype);
  require_castable(threshold, self.dtype);
  constexpr float kLinearFrom =
      30;  // A higher threshold would change no float, but could let the exponential overflow.
  Formula f(plan, self.dtype);
  const Value x = f(self);
  const Value z = scaled(x, beta);
  const Value curve = call(Op::kLog1p, call(Op::kExp, z));
  f.write(out, where(z > std::min(threshold.as<float>(), kLinearFrom), x, beta.equals(1) ? curve : curve / beta));
}

void SwiGlu(Plan& plan, const Tensor& x, int64_t dim, const Tensor& out) {
  const auto [left, right] = split_gate(x, dim, {out});
  Formula f(plan, x.dtype);
  f.write(out, call(Op::kSiluTimes, f(left), right));
}

void Tanh(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kTanh, self, out); }

void Threshold(Plan& plan, const Tensor& self, const Scalar& threshold, const Scalar& value, const Tensor& out) {
  Formula f(plan, promote_types(promote(self, threshold, out), promote(self, value, out)));
  const Value x = f(self);
  f.write(out, where(x <= threshold, value, x));
}

}  // namespace opapi::ops
