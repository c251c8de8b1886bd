// The losses that compare each element with its own target.
#include "op_host/loss/loss_reduction.h"
#include "op_host/loss/pointwise.ops.h"
#include "op_host/rowwise/checks.h"
#include "simd/math/fused.h"

namespace opapi::ops {
namespace {

// A formula of self, x, and target, y. It is computed in float whatever their dtypes.
class Pointwise {
 public:
  Pointwise(Plan& plan, const Tensor& self, const Tensor& target, LossReduction reduction, DType dtype = DType::kF32)
      : f(plan, dtype),
        x(f(self)),
        y(f(target)),
        plan_(plan),
        reduction_(reduction),
        shape_(broadcast_shape(self, target)) {}

  // An operand that must broadcast to the shape of the terms.
  Value operand(const Tensor& tensor) { return f(tensor.broadcast_to(shape_)); }
  Value weighted(Value term, const OptionalTensor& weight) { return weight ? term * operand(*weight) : term; }

  void write(Value term, const Tensor& out) const { write_loss(plan_, reduction_, shape_, term, out); }

  // The gradient of each term, from that of the loss.
  Value incoming(const Tensor& grad, double factor = 1) {
    shape_ = broadcast_shape(shape_, grad);
    const double divisor = divisor_of(reduction_, shape_) / factor;
    if (divisor == 1) return f(grad);
    if (grad.numel() == product(shape_)) return f(grad) * (1 / divisor);
    const Tensor scaled = plan_.temporary(grad.shape, DType::kF32);
    Formula once(plan_, DType::kF32);
    once.write(scaled, once(grad) / divisor);
    return f(scaled);
  }
  Value chained(Value derivative, const Tensor& grad, double factor = 1) { return derivative * incoming(grad, factor); }

  // Sums over the dims along which `input` was broadcast.
  void write_gradient(Value gradient, const Tensor& input, const Tensor& out) {
    require_shape(out, input.shape);
    Dims dims;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const int back = axis - shape_.size();
      if (shape_[axis] != (-back <= out.rank() ? out.size(back) : 1)) dims.push_back(axis);
    }
    if (dims.empty()) return f.write(out.reshape(shape_), gradient);
    const Reduction over(plan_, shape_, dims);
    over.sum(gradient, out.reshape(over.kept_shape()));
  }

  Formula f;
  const Value x;
  const Value y;

 private:
  Plan& plan_;
  LossReduction reduction_;
  Dims shape_;
};

// For the losses whose target may not broadcast.
const Tensor& shaped_like(const Tensor& target, const Tensor& self) {
  require_shape(target, self.shape);
  return target;
}

void require_broadcast(const Tensor& tensor, const Dims& shape) { static_cast<void>(tensor.broadcast_to(shape)); }

Value softplus(Value x) { return call(Op::kSoftplus, x); }

// For the losses whose total must be 0-d.
LossReduction reduced_into(const Tensor& out, LossReduction reduction) {
  if (reduction != LossReduction::kNone) require_rank(out, 0, 0);
  return reduction;
}

LossReduction divergence_reduction(int64_t reduction) {
  return loss_reduction_or(LossReduction::kNone, reduction, LossReduction::kBatchMean);
}

void require_beta(float beta) { require(beta >= 0, "beta must be at least 0, got ", beta); }

}  // namespace

void L1Loss(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, const Tensor& out) {
  const LossReduction how = reduced_into(out, loss_reduction(reduction));
  const DType dtype = promote(self, target);
  require_castable(dtype, out);
  require(how != LossReduction::kMean || is_float(dtype), self, " or ", target, " must be a float for a mean, got ",
          dtype);
  require(how != LossReduction::kNone || is_float(self.dtype) || !is_float(target.dtype), target,
          " must be an integer like ", self, " if reduction is 0, got ", target.dtype);
  Pointwise it(plan, self, target, how, simd::lane_of(dtype));
  it.write(call(Op::kAbs, it.x - it.y), out);
}

void L1LossBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& target, int64_t reduction,
                    const Tensor& gradInput) {
  Pointwise it(plan, self, target, loss_reduction(reduction));
  it.f.write(gradInput, it.chained(call(Op::kSign, it.x - it.y), gradOutput));
}

void MseLoss(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, const Tensor& out) {
  const LossReduction how = reduced_into(out, loss_reduction(reduction));
  Pointwise it(plan, self, target, how);
  const Value error = it.x - it.y;  // A reduction takes these steps into its own loop.
  it.write(how == LossReduction::kNone ? call(simd::fused::kSquaredDifference, it.x, it.y) : error * error, out);
}

// It reduces the first dim only.
void MseLossOut(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, const Tensor& out) {
  const LossReduction how = loss_reduction(reduction);
  if (how == LossReduction::kNone) return MseLoss(plan, self, target, reduction, out);
  Pointwise it(plan, self, target, how);
  const Value error = it.x - it.y;
  const Reduction over(plan, broadcast_shape(self, target), 0);
  const Tensor totals = over.output(out, false);
  how == LossReduction::kMean ? over.mean(error * error, totals) : over.sum(error * error, totals);
}

void MseLossBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& target, int64_t reduction,
                     const Tensor& out) {
  require_same_dtype(gradOutput, self);
  require_same_dtype(target, self);
  Pointwise it(plan, self, target, loss_reduction(reduction));
  it.f.write(out, call(simd::fused::kScaledDifference, it.x, it.y, it.incoming(gradOutput, 2)));
}

void SmoothL1Loss(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, float beta,
                  const Tensor& result) {
  require_beta(beta);
  Pointwise it(plan, self, target, loss_reduction(reduction));
  it.write(beta == 0 ? call(Op::kAbs, it.x - it.y) : call(simd::fused::kSmoothL1, it.x, it.y, beta), result);
}

void SmoothL1LossBackward(Plan& plan, const Tensor& gradOut, const Tensor& self, const Tensor& target,
                          int64_t reduction, float beta, const Tensor& gradInput) {
  require_beta(beta);
  if (beta == 0) return L1LossBackward(plan, gradOut, self, target, reduction, gradInput);
  Pointwise it(plan, self, target, loss_reduction(reduction));
  it.f.write(gradInput, call(simd::fused::kSmoothL1Grad, it.x, it.y, beta, it.incoming(gradOut)));
}

void SoftMarginLoss(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, const Tensor& out) {
  Pointwise it(plan, self, target, reduced_into(out, loss_reduction_or(LossReduction::kSum, reduction)));
  it.write(softplus(-(it.x * it.y)), out);
}

void SoftMarginLossBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& target,
                            int64_t reduction, const Tensor& out) {
  Pointwise it(plan, self, target, loss_reduction(reduction));
  const Value opposite = -it.y;
  it.f.write(out, it.chained(opposite * call(Op::kSigmoid, it.x * opposite), gradOutput));
}

void KlDiv(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, bool logTarget, const Tensor& out) {
  Pointwise it(plan, self, target, loss_reduction(reduction, LossReduction::kBatchMean));
  if (logTarget) return it.write(call(Op::kExp, it.y) * (it.y - it.x), out);
  it.write(it.y * (call(Op::kLog, where(it.y, it.y, 1)) - it.x), out);
}

void KlDivBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& target, int64_t reduction,
                   bool logTarget, const Tensor& out) {
  Pointwise it(plan, self, target, divergence_reduction(reduction));
  require_broadcast(gradOutput, broadcast_shape(self, target));
  it.write_gradient(it.chained(logTarget ? call(Op::kExp, it.y) : it.y, gradOutput, -1), self, out);
}

void KlDivTargetBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& target,
                         int64_t reduction, bool logTarget, const Tensor& gradTarget) {
  Pointwise it(plan, self, target, divergence_reduction(reduction));
  require_same_dtype(gradTarget, target);
  require_broadcast(gradOutput, broadcast_shape(self, target));
  const Value derivative = logTarget ? call(Op::kExp, it.y) * (it.y - it.x + 1) : call(Op::kLog, it.y) - it.x + 1;
  it.write_gradient(it.chained(derivative, gradOutput), target, gradTarget);
}

void BinaryCrossEntropy(Plan& plan, const Tensor& self, const Tensor& target, const OptionalTensor& weight,
                        int64_t reduction, const Tensor& out) {
  constexpr float kLowestLog = -100;
  if (weight) {
    for (const Tensor* tensor : {&target, &*weight, &out}) require_same_dtype(*tensor, self);
  }
  Pointwise it(plan, self, shaped_like(target, self), loss_reduction(reduction));
  const Value log_yes = maximum(call(Op::kLog, it.x), kLowestLog);
  const Value log_no = maximum(call(Op::kLog1p, -it.x), kLowestLog);
  it.write(it.weighted(call(Op::kNegMulAdd, it.y, log_yes, (it.y - 1) * log_no), weight), out);
}

void BinaryCrossEntropyBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& target,
                                const OptionalTensor& weightOptional, int64_t reduction, const Tensor& out) {
  constexpr float kSmallestDivisor = 1e-12F;
  require_broadcast(gradOutput, self.shape);
  Pointwise it(plan, self, target.broadcast_to(self.shape), loss_reduction(reduction));
  const Value derivative = (it.x - it.y) / maximum(call(Op::kNegMulAdd, it.x, it.x, it.x), kSmallestDivisor);
  it.f.write(out, it.chained(it.weighted(derivative, weightOptional), gradOutput));
}

void BinaryCrossEntropyWithLogits(Plan& plan, const Tensor& self, const Tensor& target,
                                  const OptionalTensor& weightOptional, const OptionalTensor& posWeightOptional,
                                  int64_t reduction, const Tensor& out) {
  Pointwise it(plan, self, shaped_like(target, self), loss_reduction(reduction));
  require_same_dtype(out, target);
  const Value no = 1 - it.y;
  Value surprise = softplus(-it.x);
  if (posWeightOptional) surprise = surprise * call(Op::kMulAdd, it.operand(*posWeightOptional), it.y, no);
  it.write(it.weighted(call(Op::kMulAdd, no, it.x, surprise), weightOptional), out);
}

void BinaryCrossEntropyWithLogitsBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self,
                                          const Tensor& target, const OptionalTensor& weightOptional,
                                          const OptionalTensor& posWeightOptional, int64_t reduction,
                                          const Tensor& out) {
  require_broadcast(gradOutput, self.shape);
  Pointwise it(plan, self, shaped_like(target, self), loss_reduction(reduction));
  require_same_dtype(out, target);
  const Value chance = call(Op::kSigmoid, it.x);
  const Value yes = it.weighted(it.y, posWeightOptional);
  const Value derivative = (posWeightOptional ? chance * (yes + (1 - it.y)) : chance) - yes;
  it.f.write(out, it.chained(it.weighted(derivative, weightOptional), gradOutput));
}

void BinaryCrossEntropyWithLogitsTargetBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self,
                                                const Tensor& target, const OptionalTensor& weightOptional,
                                                const OptionalTensor& posWeightOptional, int64_t reduction,
                                                const Tensor& gradTarget) {
  require_broadcast(gradOutput, self.shape);
  Pointwise it(plan, self, shaped_like(target, self), loss_reduction(reduction));
  require_same_dtype(gradTarget, target);
  Value derivative = -it.x;
  if (posWeightOptional)
    derivative = call(Op::kMulAdd, it.operand(*posWeightOptional) - 1, softplus(derivative), derivative);
  it.f.write(gradTarget, it.chained(it.weighted(derivative, weightOptional), gradOutput));
}

}  // namespace opapi::ops
