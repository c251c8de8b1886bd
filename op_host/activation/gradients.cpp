#include <cmath>

#include "op_host/activation/activations.h"
#include "op_host/activation/gradients.ops.h"
#include "op_host/common/scalars.h"
#include "op_host/reduce/reduction.h"
#include "runtime/device/capabilities.h"
#include "simd/math/fused.h"

namespace opapi::ops {
namespace {

// A backward formula: the gradient that arrives, and what the forward pass saved.
struct Backward {
  Backward(Plan& plan, const Tensor& gradient, const Tensor& saved)
      : f(plan, promote(gradient, saved)), grad(f(gradient)), x(f(saved)) {}

  Formula f;
  Value grad;
  Value x;
};

void require_one_dtype(const Tensor& gradient, const Tensor& saved, const Tensor& out) {
  require_same_dtype(saved, gradient);
  require_same_dtype(out, gradient);
}

void pass_beyond(Plan& plan, const Tensor& gradient, const Tensor& self, float bound, const Tensor& out) {
  if (gradient.empty()) return;
  Backward b(plan, gradient, self);
  b.f.write(out, call(Op::kMaskAbove, absolute(b.x), bound, b.grad));
}

// The two versions differ at -3 and 3, which `reach` puts inside the slope or outside.
void hardswish_backward(Plan& plan, float reach, const Tensor& gradient, const Tensor& self, const Tensor& out) {
  require_alike(gradient, {self, out});
  Backward b(plan, gradient, self);
  b.f.write(out, call(simd::fused::kHardSwishGrad, b.x, b.grad, reach));
}

}  // namespace

void EluBackward(Plan& plan, const Tensor& gradOutput, const Scalar& alpha, const Scalar& scale,
                 const Scalar& inputScale, bool isResult, const Tensor& selfOrResult, const Tensor& gradInput) {
  require_alike(gradOutput, {selfOrResult});
  const double depth = as_real(alpha) * as_real(scale);
  const double rate = as_real(inputScale);
  require(!isResult || as_real(alpha) >= 0, "alpha must not be negative when isResult is true, got ", as_real(alpha));
  Backward b(plan, gradOutput, selfOrResult);
  const Value below = isResult ? scaled(b.x + depth, rate) : scaled(call(Op::kExp, scaled(b.x, rate)), depth * rate);
  b.f.write(gradInput, b.grad * where(b.x <= 0, below, scale));
}

void SeluBackward(Plan& plan, const Tensor& gradOutput, const Tensor& result, const Tensor& gradInput) {
  require_alike(gradOutput, {result, gradInput});
  Formula f(plan, DType::kF32);
  const Value y = f(result);
  write_cast(gradInput, result.shape, gradOutput * where(y < 0, y + kSeluAlpha * kSeluScale, kSeluScale));
}

void GeluBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& gradInput) {
  apply_binary(plan, promote(gradOutput, self), gelu_form(1).backward, self, gradOutput, gradInput);
}

void GeluBackwardV2(Plan& plan, const Tensor& gradOutput, const Tensor& self, std::string_view approximate,
                    const Tensor& gradInput) {
  const Op op = gelu_form(approximate, "approximate").backward;
  const DType dtype = promote(gradOutput, self);
  require(gradInput.dtype == dtype, gradInput, " must have the promoted dtype, ", dtype, ", got ", gradInput.dtype);
  apply_binary(plan, dtype, op, self, gradOutput, gradInput);
}

void SiluBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& gradInput) {
  if (!capabilities().activation.silu_gradient_promotes) require_alike(gradOutput, {self});
  const DType dtype = self.dtype == gradOutput.dtype ? self.dtype : DType::kF32;
  require(gradInput.dtype == dtype, gradInput, " must have dtype ", dtype, ", got ", gradInput.dtype);
  apply_binary(plan, dtype, simd::fused::kSiluGrad, self, gradOutput, gradInput);
}

void SwishBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const std::optional<Scalar>& betaOptional,
                   const Tensor& gradInput) {
  require_alike(gradOutput, {self, gradInput});
  Backward b(plan, gradOutput, self);
  b.f.write(gradInput, call(simd::fused::kSiluGrad, scaled(b.x, as_real(betaOptional.value_or(1))), b.grad));
}

void MishBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& gradInput) {
  Backward b(plan, gradOutput, self);
  const Value gate = call(Op::kTanh, call(Op::kSoftplus, b.x));
  const Value slope = call(Op::kMulAdd, call(Op::kSilu, b.x), call(Op::kNegMulAdd, gate, gate, 1), gate);
  b.f.write(gradInput, b.grad * slope);
}

void HardshrinkBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Scalar& lambd,
                        const Tensor& gradInput) {
  pass_beyond(plan, gradOutput, self, static_cast<float>(std::max(as_real(lambd), 0.0)), gradInput);
}

void SoftshrinkBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Scalar& lambda,
                        const Tensor& gradInput) {
  pass_beyond(plan, gradOutput, self, static_cast<float>(as_not_negative(lambda)), gradInput);
}

void HardsigmoidBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& out) {
  require_shape(self, gradOutput.shape);
  Backward b(plan, gradOutput, self);
  b.f.write(out, where(absolute(b.x) < 3, b.grad * (1.0 / 6), 0));
}

void HardswishBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& out) {
  hardswish_backward(plan, 3, gradOutput, self, out);
}

void HardswishBackwardV2(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& out) {
  hardswish_backward(plan, std::nextafter(3.0F, 0.0F), gradOutput, self, out);
}

void HardtanhBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Scalar& min, const Scalar& max,
                      const Tensor& out) {
  require_alike(gradOutput, {self, out});
  Backward b(plan, gradOutput, self);
  b.f.write(out, call(Op::kMaskAbove, b.x, as_real(min), call(Op::kMaskAbove, as_real(max), b.x, b.grad)));
}

void LeakyReluBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Scalar& negativeSlope,
                       bool selfIsResult, const Tensor& out) {
  const double slope = selfIsResult ? as_not_negative(negativeSlope) : as_real(negativeSlope);
  Backward b(plan, gradOutput, self);
  b.f.write(out, call(simd::fused::kLeakyReluGrad, b.x, b.grad, slope));
}

void PreluBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& weight,
                   const Tensor& gradInput, const Tensor& gradWeight) {
  require_one_dtype(self, gradOutput, weight);
  require_alike(self, {gradInput});
  require_same_dtype(gradWeight, weight);
  require_shape(gradWeight, weight.numel() == 1 ? weight.shape : Dims{weight.numel()});
  const Tensor gradient = gradOutput.broadcast_to(self.shape);
  const Tensor slopes = along_channels(weight, self);
  Dims dims;
  for (int dim = 0; dim < self.rank(); ++dim) {
    if (slopes.size(dim) == 1) dims.push_back(dim);
  }
  // Either output may take the place of an input that the other needs.
  const Reduction over(plan, self.shape, dims);
  const Tensor sums = over.temporary(weight.dtype);
  Backward terms(plan, gradient, self);
  over.sum(where(terms.x > 0, 0, terms.grad * terms.x), sums);
  Backward b(plan, gradient, self);
  b.f.write(gradInput, call(simd::fused::kLeakyReluGrad, b.x, b.grad, slopes));
  copy(plan, gradWeight, sums.reshape(gradWeight.shape));
}

void ThresholdBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Scalar& threshold,
                       const Tensor& out) {
  require_one_dtype(gradOutput, self, out);
  const double bound = as_real(threshold);
  require(self.dtype != DType::kI64 || bound == 0, "threshold must be 0 for ", self.dtype, ", got ", bound);
  Backward b(plan, gradOutput, self);
  const Scalar limit = is_integer(self.dtype) && is_float(threshold.dtype) ? std::floor(bound) : threshold;
  const Side side = std::isnan(bound) && is_integer(self.dtype) ? Side::kBelow : side_of(limit, self.dtype);
  if (side == Side::kBelow) return b.f.write(out, b.grad);
  b.f.write(out, call(Op::kMaskAbove, b.x, as_bound(limit, self.dtype, Side::kAbove), b.grad));
}

void SigmoidBackward(Plan& plan, const Tensor& gradOutput, const Tensor& output, const Tensor& gradInput) {
  Backward b(plan, gradOutput, output);
  if (is_complex(b.f.dtype())) return b.f.write(gradInput, b.grad * call(Op::kConj, b.x * (1 - b.x)));
  b.f.write(gradInput, call(simd::fused::kSigmoidGrad, b.x, b.grad));
}

void TanhBackward(Plan& plan, const Tensor& gradOutput, const Tensor& output, const Tensor& gradInput) {
  require_one_dtype(gradOutput, output, gradInput);
  Backward b(plan, gradOutput, output);
  b.f.write(gradInput, call(simd::fused::kTanhGrad, b.x, b.grad));
}

void LogSigmoidBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& /*buffer*/,
                        const Tensor& gradInput) {
  require_alike(gradOutput, {self, gradInput});
  Backward b(plan, gradOutput, self);
  b.f.write(gradInput, gated(b.grad, -b.x));
}

void SoftplusBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Scalar& beta,
                      const Scalar& threshold, const Tensor& gradInput) {
  require_shape(gradOutput, self.shape);
  Backward b(plan, gradOutput, self);
  const Value z = scaled(b.x, as_real(beta));
  b.f.write(gradInput, where(z > as_real(threshold), b.grad, gated(b.grad, z)));
}

// Outside [eps, 1 - eps] it is 0, or with a negative eps NaN outside [0, 1].
void LogitGrad(Plan& plan, const Tensor& x, const Tensor& dy, double eps, const Tensor& out) {
  require_alike(x, {dy, out});
  Backward b(plan, dy, x);
  const auto margin = static_cast<float>(std::max(eps, 0.0));
  const Value is_outside = (b.x < margin) + (b.x > 1 - margin);
  const Value inside = std::isnan(eps) ? b.f(eps) : b.grad / (b.x * (1 - b.x));
  b.f.write(out, where(is_outside, eps < 0 ? NAN : 0.0F, inside));
}

}  // namespace opapi::ops
