// The losses whose targets name classes.
#include "op_kernel/loss/classes.h"

#include "op_host/common/elementwise/copy.h"
#include "op_host/loss/classes.ops.h"
#include "op_host/loss/loss_reduction.h"
#include "op_host/rowwise/checks.h"
#include "op_host/rowwise/softmax.h"
#include "op_kernel/loss/aicpu/multilabel_margin.h"

namespace opapi::ops {
namespace {

// The samples of scores of shape [N, C, ...], with their classes and weights. Making it checks the targets.
class Samples {
 public:
  Samples(Plan& plan, const Tensor& scores, const Tensor& target, const OptionalTensor& class_weights, int64_t ignored,
          bool picks_scores)
      : weights(plan.temporary(target.shape, DType::kF32)),
        plan_(plan),
        targets_(contiguous(plan, target, DType::kI64)),
        ignored_(ignored),
        planes_{scores.size(0), scores.size(1), 1, scores.rank() > 2 ? scores.size(-1) : 1} {
    for (int dim = 2; dim < scores.rank() - 1; ++dim) planes_[2] *= scores.size(dim);
    OptionalTensor table;
    if (picks_scores) {
      table = (scores.can_reshape(planes_) ? scores : clone(plan, scores)).reshape(planes_);
      picked = plan.temporary(target.shape, DType::kF32);
    }
    const OptionalTensor floats = LineViews(plan).parameter(class_weights, {planes_[1]}, DType::kF32);
    plan.launch(tile_kernel<kernels::pick_targets>("PickTargets"), tiling(), {targets_, floats, table, weights, picked},
                data(table));
  }

  // 1 for a sample that counts, 0 for one that is ignored.
  Tensor mask() const {
    const Tensor counts = plan_.temporary(targets_.shape, DType::kBool);
    Formula f(plan_, DType::kI64);
    f.store(counts, not_equal(f(targets_), ignored_));
    f.launch();
    return counts;
  }

  Tensor total_weight() const { return total_of(Term(plan_, weights)); }

  // A mean is divided by the total weight. `total` is that, if it is already known.
  void write(LossReduction reduction, Value loss, const Tensor& out, const OptionalTensor& total = {}) const {
    if (reduction != LossReduction::kMean) return write_loss(plan_, reduction, weights.shape, loss, out);
    Formula f(plan_, DType::kF32);
    f.write(out, f(total_of(loss)) / (total ? *total : total_weight()));
  }

  Tensor per_sample(Value value) const {
    const Tensor values = plan_.temporary(weights.shape, DType::kF32);
    value.formula->store(values, value);
    value.formula->launch();
    return values;
  }

  // Calls background(to) for every score's gradient, then puts `at_targets` in each sample's class.
  template <class Background>
  void write_gradient(const Tensor& out, const Tensor& at_targets, const Background& background) const {
    produce_contiguous(plan_, out, out.dtype, [&](const Tensor& to) {
      background(to);
      const Tensor table = to.reshape(planes_);
      plan_.launch(tile_kernel<kernels::place_targets>("PlaceTargets"), tiling(), {targets_, at_targets, table},
                   data(table));
    });
  }

  const Tensor weights;
  OptionalTensor picked;

 private:
  Tensor total_of(Value term) const {
    const Tensor total = plan_.temporary({}, DType::kF32);
    write_loss(plan_, LossReduction::kSum, weights.shape, term, total);
    return total;
  }

  Tiling tiling() const { return spread(weights.numel(), 16 * weights.numel()); }

  kernels::TargetTiling data(const OptionalTensor& table) const {
    kernels::TargetTiling data{weights.numel(),
                               planes_[1],
                               planes_[2] * planes_[3],
                               planes_[3],
                               {},
                               ignored_,
                               table ? table->dtype : DType::kF32,
                               targets_.name};
    if (table) std::ranges::copy(table->strides, data.strides);
    return data;
  }

  Plan& plan_;
  Tensor targets_;
  int64_t ignored_;
  Dims planes_;
};

// Checks that there is a target per sample, and gives a lone sample's scores a batch dim.
Tensor batched_scores(const Tensor& scores, const Tensor& target, const OptionalTensor& weight) {
  const Tensor batch = scores.rank() == 1 ? scores.unsqueeze(0) : scores;
  Dims samples = batch.shape;
  samples.erase(1);
  scores.rank() == 1 ? require_count(target, 1) : require_shape(target, samples);
  require_count(weight, batch.size(1));
  return batch;
}

void require_loss_shape(LossReduction reduction, const Tensor& loss, const Tensor& target) {
  reduction == LossReduction::kNone&& target.numel() != 1 ? require_shape(loss, target.shape) : require_count(loss, 1);
}

// A gradient of the loss, in a shape that broadcasts to the samples.
Tensor per_loss(const Tensor& grad) { return grad.numel() == 1 ? grad.reshape({}) : grad; }

void nll_loss(Plan& plan, const Tensor& self, const Tensor& target, const Tensor& weight, int64_t reduction,
              int64_t ignored, const Tensor& out, const Tensor& total_weight) {
  const LossReduction how = loss_reduction(reduction);
  const Tensor scores = batched_scores(self, target, weight);
  require_same_dtype(weight, self);
  require_loss_shape(how, out, target);
  require_count(total_weight, 1);
  const Samples samples(plan, scores, target, weight, ignored, true);
  OptionalTensor total;
  if (how != LossReduction::kNone) total = samples.total_weight();
  Formula f(plan, DType::kF32);
  samples.write(how, call(Op::kNegMulAdd, f(*samples.picked), samples.weights, 0), out, total);
  total ? copy(plan, total_weight, *total) : fill(plan, total_weight, 0);
}

void nll_loss_backward(Plan& plan, const Tensor& grad, const Tensor& self, const Tensor& target, const Tensor& weight,
                       int64_t reduction, int64_t ignored, const Tensor& total_weight, const Tensor& out) {
  const LossReduction how = loss_reduction(reduction);
  const Tensor scores = batched_scores(self, target, weight);
  for (const Tensor* tensor : {&grad, &weight, &total_weight}) require_same_dtype(*tensor, self);
  require_shape(out, self.shape);
  require_loss_shape(how, grad, target);
  require_count(total_weight, 1);
  const Samples samples(plan, scores, target, weight, ignored, false);
  Formula f(plan, DType::kF32);
  const Value gradient = -f(samples.weights) * per_loss(grad);
  const Tensor values = samples.per_sample(how == LossReduction::kMean ? gradient / per_loss(total_weight) : gradient);
  samples.write_gradient(out, values, [&](const Tensor& to) { fill(plan, to, 0); });
}

LossReduction checked_cross_entropy(const Tensor& scores, const Tensor& target, const OptionalTensor& weight,
                                    std::optional<std::string_view> reduction, double smoothing, const Tensor& loss,
                                    const Tensor& like_scores) {
  require_same_dtype(loss, scores);
  require_same_dtype(like_scores, scores);
  return as_tiling_checks([&] {
    const std::string_view name = reduction.value_or("mean");
    require(name == "mean" || name == "sum" || name == "none", "reductionOptional must be mean, sum or none, got ",
            name);
    const LossReduction how = name == "none"  ? LossReduction::kNone
                              : name == "sum" ? LossReduction::kSum
                                              : LossReduction::kMean;
    require(smoothing >= 0 && smoothing <= 1, "labelSmoothing must be in [0, 1], got ", smoothing);
    require_rank(scores, 2, 2);
    require(scores.size(1) > 0, scores, " must have a class, got shape ", scores.shape);
    require_shape(target, {scores.size(0)});
    require_shape_if_given(weight, {scores.size(1)});
    require_shape(like_scores, scores.shape);
    require_loss_shape(how, loss, target);
    return how;
  });
}

Value class_weighted(Value value, const OptionalTensor& weight) { return weight ? value * *weight : value; }

// Of a term of this shape, whose last dim is the classes.
Tensor mean_over_classes(Plan& plan, const Dims& shape, Value term) {
  const Reduction over(plan, shape, -1);
  const Tensor mean = over.temporary(DType::kF32);
  over.mean(term, mean);
  return mean.select(-1, 0);
}

}  // namespace

void NLLLoss(Plan& plan, const Tensor& self, const Tensor& target, const Tensor& weight, int64_t reduction,
             int64_t ignoreIndex, const Tensor& out, const Tensor& totalWeightOut) {
  require_rank(self, 1, 2);
  require_rank(target, self.rank() - 1, self.rank() - 1);
  require_rank(weight, 1, 1);
  require_rank(out, 0, 1);
  nll_loss(plan, self, target, weight, reduction, ignoreIndex, out, totalWeightOut);
}

void NLLLoss2d(Plan& plan, const Tensor& self, const Tensor& target, const Tensor& weight, int64_t reduction,
               int64_t ignoreIndex, const Tensor& out, const Tensor& totalWeightOut) {
  require_rank(self, 4, 4);
  nll_loss(plan, self, target, weight, reduction, ignoreIndex, out, totalWeightOut);
}

void NLLLossBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& target,
                     const Tensor& weight, int64_t reduction, int64_t ignoreIndex, const Tensor& totalWeight,
                     const Tensor& out) {
  require_rank(self, 1, 2);
  require_rank(weight, 1, 1);
  require_rank(gradOutput, 0, 1);
  nll_loss_backward(plan, gradOutput, self, target, weight, reduction, ignoreIndex, totalWeight, out);
}

void NLLLoss2dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& target,
                       const Tensor& weight, int64_t reduction, int64_t ignoreIndex, const Tensor& totalWeight,
                       const Tensor& out) {
  require_rank(self, 4, 4);
  require_same_dtype(out, self);
  nll_loss_backward(plan, gradOutput, self, target, weight, reduction, ignoreIndex, totalWeight, out);
}

// As in CANN, the arguments of the z-loss have no effect.
void CrossEntropyLoss(Plan& plan, const Tensor& input, const Tensor& target, const OptionalTensor& weightOptional,
                      std::optional<std::string_view> reductionOptional, int64_t ignoreIndex, double labelSmoothing,
                      double /*lseSquareScaleForZloss*/, bool /*returnZloss*/, const Tensor& lossOut,
                      const Tensor& logProbOut, const Tensor& /*zlossOut*/, const Tensor& /*lseForZlossOut*/) {
  const LossReduction how =
      checked_cross_entropy(input, target, weightOptional, reductionOptional, labelSmoothing, lossOut, logProbOut);
  const Samples samples(plan, input, target, weightOptional, ignoreIndex, true);
  const Tensor scores = labelSmoothing > 0 ? apart_from(plan, input, logProbOut) : input;
  const Tensor max = plan.temporary(target.shape, DType::kF32);
  const Tensor sum = plan.temporary(target.shape, DType::kF32);
  if (!input.empty())
    launch_softmax(plan, {simd::SoftmaxOp::kLogSoftmax, scores, 1, logProbOut, std::nullopt, max, sum});
  Formula logs(plan, DType::kF32);
  const Tensor log_sum = samples.per_sample(call(Op::kLog, logs(sum)));

  // The loss comes from the scores, since logProbOut may be rounded.
  Formula f(plan, DType::kF32);
  Value loss = (f(max) - *samples.picked + log_sum) * samples.weights;
  if (labelSmoothing > 0) {
    Formula all(plan, DType::kF32);
    const Value surprise = all(max.unsqueeze(1)) - scores + log_sum.unsqueeze(1);
    const Tensor mean_surprise = mean_over_classes(plan, scores.shape, class_weighted(surprise, weightOptional));
    loss = loss * (1 - labelSmoothing) + f(mean_surprise) * labelSmoothing;
  }
  samples.write(how, where(f(samples.mask()), loss, 0), lossOut);
}

void CrossEntropyLossGrad(Plan& plan, const Tensor& gradLoss, const Tensor& logProb, const Tensor& target,
                          const OptionalTensor& weightOptional, const OptionalTensor& /*gradZlossOptional*/,
                          const OptionalTensor& /*lseForZlossOptional*/,
                          std::optional<std::string_view> reductionOptional, int64_t ignoreIndex, double labelSmoothing,
                          double /*lseSquareScaleForZloss*/, const Tensor& out) {
  const LossReduction how =
      checked_cross_entropy(logProb, target, weightOptional, reductionOptional, labelSmoothing, gradLoss, out);
  const Samples samples(plan, logProb, target, weightOptional, ignoreIndex, true);
  const bool smooths = labelSmoothing > 0;
  const double class_share = labelSmoothing / static_cast<double>(logProb.size(1));

  // A sample's gradient is grad * (softmax * the sum of its labels - its labels), for labels weighted by class.
  Formula chain(plan, DType::kF32);
  const Value given = chain(per_loss(gradLoss));
  const Value divided = how == LossReduction::kMean ? given / samples.total_weight() : given;
  const Tensor grad = samples.per_sample(where(chain(samples.mask()), divided, 0));
  Formula sum(plan, DType::kF32);
  Value labels = sum(samples.weights) * (1 - labelSmoothing);
  if (smooths) {
    Formula all(plan, DType::kF32);
    labels = labels + mean_over_classes(plan, {logProb.size(1)}, class_weighted(all(labelSmoothing), weightOptional));
  }
  const Tensor scale = samples.per_sample(labels * grad);
  Formula own(plan, DType::kF32);
  const Value own_label = own(samples.weights) * (1 - labelSmoothing + class_share) * grad;
  const Tensor at_targets = samples.per_sample(call(Op::kExp, own(*samples.picked)) * scale - own_label);
  samples.write_gradient(out, at_targets, [&](const Tensor& to) {
    Formula f(plan, DType::kF32);
    const Value pull = call(Op::kExp, f(logProb)) * scale.unsqueeze(1);
    f.write(to, smooths ? call(Op::kNegMulAdd, class_weighted(f(class_share), weightOptional), grad.unsqueeze(1), pull)
                        : pull);
  });
}

void MultilabelMarginLoss(Plan& plan, const Tensor& self, const Tensor& target, int64_t reduction, const Tensor& out,
                          const Tensor& isTarget) {
  const LossReduction how = loss_reduction_or(LossReduction::kSum, reduction);
  const int64_t classes = self.rank() == 0 ? 1 : self.size(-1);
  require(classes > 0, self, " must have a class, got shape ", self.shape);
  require_shape(target, self.shape);
  require_like(isTarget, self);
  require_same_dtype(out, self);
  const Tensor losses = plan.temporary({self.numel() / classes}, DType::kF32);
  const Tensor marks = plan.temporary(self.shape, DType::kF32);
  require_loss_shape(how, out, losses);
  plan.launch(aicpu_kernel<kernels::multilabel_margin>("MultilabelMarginLoss"),
              {blocks_for(losses.numel(), 32 * self.numel())},
              {contiguous(plan, self, DType::kF32), contiguous(plan, target, DType::kI64), losses, marks},
              kernels::MarginTiling{losses.numel(), classes, target.name});
  write_loss(plan, how, losses.shape, Term(plan, losses), out);
  copy(plan, isTarget, marks);
}

}  // namespace opapi::ops
