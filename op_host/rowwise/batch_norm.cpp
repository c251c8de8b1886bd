// BatchNorm, and the halves into which a norm across devices splits it.
#include <limits>

#include "executor/formats.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/reduce/reduction.h"
#include "op_host/rowwise/batch_norm.ops.h"
#include "op_host/rowwise/batch_statistics.h"
#include "op_host/rowwise/checks.h"
#include "op_host/rowwise/normalise.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

// An input, seen as [N, C, ...], and what is done to it per channel.
class Batch {
 public:
  // Most operators take the channels to be second whatever the format says.
  Batch(Plan& plan, const Tensor& input, bool reads_format = false)
      : plan_(plan),
        input_(input),
        channels_last_(reads_format && (input.format == ACL_FORMAT_NHWC || input.format == ACL_FORMAT_NDHWC)),
        x_(channels_second(input)),
        over_(plan, x_.shape, all_but_channels(x_.rank())) {}

  int64_t count() const { return over_.count(); }
  Tensor temporary() const { return plan_.temporary({x_.size(1)}, DType::kF32); }

  void require_channels() const { require(x_.size(1) > 0, input_, " must have a channel, got shape ", input_.shape); }

  void require_per_channel(std::initializer_list<OptionalTensor> tensors) const {
    for (const OptionalTensor& tensor : tensors) require_shape_if_given(tensor, {x_.size(1)});
  }

  // Checks a tensor that must have the input's shape.
  Tensor like_input(const Tensor& tensor) const {
    require_shape(tensor, input_.shape);
    return channels_second(tensor);
  }

  // A channel's numbers, broadcast along the other dims.
  Tensor spread(const Tensor& per_channel) const { return per_channel.reshape(over_.kept_shape()); }

  void sum(Value term, const Tensor& out) const { over_.sum(term, spread(out)); }

  // Finds the mean and the variance, and with `out` also normalises.
  void train(const Tensor& mean, const Tensor& variance, double eps, const OptionalTensor& weight = {},
             const OptionalTensor& bias = {}, const OptionalTensor& out = {}) const {
    if (suits_rowwise_kernel(out)) {
      return launch_channel_norm(
          plan_,
          {"BatchNormV3", x_, ChannelNormCall::kAcrossBatch, eps, weight, bias, out, {mean, std::nullopt, variance}});
    }
    over_.moments(Term(plan_, x_, DType::kF32), spread(variance), spread(mean),
                  {{Op::kDiv, static_cast<double>(count())}});
    if (out) normalise(mean, rstd_of(variance, eps), weight, bias, *out);
  }

  Tensor rstd_of(const OptionalTensor& variance, double eps) const {
    Formula f(plan_, DType::kF32);
    return per_channel(reciprocal_deviation(variance ? f(*variance) : f(1), eps));
  }

  void normalise(const OptionalTensor& mean, const Tensor& rstd, const OptionalTensor& weight,
                 const OptionalTensor& bias, const Tensor& out) const {
    if (mean && suits_rowwise_kernel(out)) {
      return launch_channel_norm(
          plan_, {"BNInfer", x_, ChannelNormCall::kAcrossBatch, 0, weight, bias, out, {mean, rstd}, false, true});
    }
    const Tensor scale = spread(scale_of(rstd, weight));
    Formula f(plan_, DType::kF32);
    const Value centred = mean ? f(x_) - spread(*mean) : f(x_);
    f.write(out, bias ? call(Op::kMulAdd, centred, scale, spread(*bias)) : centred * scale);
  }

  // With `grad_input`, also writes the gradient of a norm that was trained.
  GradientSums gradient_sums(const Tensor& grad, const Tensor& mean, const Tensor& rstd,
                             const OptionalTensor& weight = {}, const OptionalTensor& grad_input = {}) const {
    const GradientSums sums{temporary(), temporary()};
    if (suits_rowwise_kernel(grad_input)) {
      const GradientSums planes = launch_channel_gradient(
          plan_, {"BatchNormGradV3", grad, x_, ChannelNormCall::kAcrossBatch, mean, rstd, weight, grad_input});
      const Reduction over_batch(plan_, planes.grad.shape, 0);
      over_batch.sum(Term(plan_, planes.grad), sums.grad.unsqueeze(0));
      over_batch.sum(Term(plan_, planes.centred), sums.centred.unsqueeze(0));
      return sums;
    }
    sum(Term(plan_, grad, DType::kF32), sums.grad);
    Formula f(plan_, DType::kF32);
    sum((f(x_) - spread(mean)) * grad, sums.centred);
    if (grad_input) input_gradient(grad, mean, rstd, weight, sums, count(), *grad_input);
    return sums;
  }

  // `count` is a number or a tensor.
  template <class Count>
  void input_gradient(const Tensor& grad, const Tensor& mean, const Tensor& rstd, const OptionalTensor& weight,
                      const GradientSums& sums, const Count& count, const Tensor& out) const {
    const Tensor scale = scale_of(rstd, weight);
    const Tensor slope = temporary();
    const Tensor offset = temporary();
    Formula small(plan_, DType::kF32);
    const Value share = -small(scale) / count;
    const Value reciprocal = small(rstd);
    const Value per_deviation = share * sums.centred * reciprocal * reciprocal;
    const Value constant = share * sums.grad;
    small.store(slope, per_deviation);
    small.store(offset, constant);
    small.launch();
    Formula f(plan_, DType::kF32);
    const Value correction = call(Op::kMulAdd, f(x_) - spread(mean), spread(slope), spread(offset));
    f.write(out, call(Op::kMulAdd, grad, spread(scale), correction));
  }

  Tensor scale_of(const Tensor& rstd, const OptionalTensor& weight) const {
    if (!weight) return rstd;
    Formula f(plan_, DType::kF32);
    return per_channel(f(rstd) * *weight);
  }

  void weight_gradients(const GradientSums& sums, const Tensor& rstd, const OptionalTensor& grad_weight,
                        const OptionalTensor& grad_bias) const {
    Formula f(plan_, DType::kF32);
    if (grad_weight) f.write(*grad_weight, f(sums.centred) * rstd);
    if (grad_bias) copy(plan_, *grad_bias, sums.grad);
  }

 private:
  Tensor channels_second(const Tensor& tensor) const {
    require_rank(tensor, 2, 8);
    return channels_last_ ? tensor.move_dim(-1, 1) : tensor;
  }

  static Dims all_but_channels(int rank) {
    Dims dims{0};
    for (int dim = 2; dim < rank; ++dim) dims.push_back(dim);
    return dims;
  }

  // It gives a channel to a core, and takes its planes one by one.
  bool suits_rowwise_kernel(const OptionalTensor& out) const {
    return (!out || out->dtype == x_.dtype) && x_.size(1) >= 8 && plane_size(x_) >= 32 && x_.is_contiguous() &&
           !x_.empty();
  }

  Tensor per_channel(Value value) const {
    const Tensor result = temporary();
    value.formula->store(result, value);
    value.formula->launch();
    return result;
  }

  Plan& plan_;
  Tensor input_;
  bool channels_last_;
  Tensor x_;
  Reduction over_;
};

bool takes_channels_last() { return capabilities().rowwise.batch_norm_takes_channels_last; }

void require_volume_format(const Tensor& input) {
  if (input.rank() != 5) return;
  takes_channels_last() ? require_format(input, {ACL_FORMAT_NCDHW, ACL_FORMAT_NDHWC})
                        : require_format(input, {ACL_FORMAT_NCDHW});
}

bool saves_variance() { return capabilities().rowwise.batch_norm_saves_variance; }

}  // namespace

void BatchNorm(Plan& plan, const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
               const OptionalTensor& runningMean, const OptionalTensor& runningVar, bool training, double momentum,
               double eps, const Tensor& output, const OptionalTensor& saveMean, const OptionalTensor& saveInvstd) {
  const OptionalTensor save_mean = output_if(training, "training", saveMean, "saveMean");
  const OptionalTensor save_spread = output_if(training, "training", saveInvstd, "saveInvstd");
  if (!input.empty()) require_volume_format(input);
  const Batch batch(plan, input, takes_channels_last());
  const Tensor out = batch.like_input(output);
  batch.require_per_channel({weight, bias, runningMean, runningVar, save_mean, save_spread});
  if (!training) return batch.normalise(runningMean, batch.rstd_of(runningVar, eps), weight, bias, out);
  if (input.empty()) {
    fill(plan, *save_mean, 0);
    return fill(plan, *save_spread, std::numeric_limits<float>::quiet_NaN());
  }
  const Tensor means = batch.temporary();
  const Tensor variances = batch.temporary();
  batch.train(means, variances, eps, weight, bias, out);
  Formula f(plan, DType::kF32);
  const Value mean = f(means);
  const Value variance = f(variances);
  track(runningMean, runningVar, momentum, mean, variance, f(batch.count()));
  f.store(*save_mean, mean);
  f.store(*save_spread, saves_variance() ? variance : reciprocal_deviation(variance, eps));
  f.launch();
}

void BatchNormBackward(Plan& plan, const BatchNormBackwardArguments& given) {
  require(given.version == 0 || given.version == 1, "version must be 0 or 1, got ", given.version);
  check(!given.output_mask.empty(), ACLNN_ERR_PARAM_NULLPTR, "outputMask must have 3 elements, got 0");
  require_three_flags(given.output_mask);
  OptionalTensor grad_input = output_if(given.output_mask[0], "outputMask[0]", given.grad_input, "gradInput");
  const OptionalTensor grad_weight = output_if(given.output_mask[1], "outputMask[1]", given.grad_weight, "gradWeight");
  const OptionalTensor grad_bias = output_if(given.output_mask[2], "outputMask[2]", given.grad_bias, "gradBias");
  require_same_dtype(given.grad_out, given.input);
  if (grad_input) require_same_format(*grad_input, given.input);
  if (takes_channels_last()) {
    require_volume_format(given.input);
    if (grad_input) require_same_dtype(*grad_input, given.input);
    for (const auto& numbers :
         {given.weight, given.running_mean, given.running_var, given.save_mean, given.save_invstd}) {
      require_dtype_or_float(numbers, given.input);
    }
  }
  const Batch batch(plan, given.input, takes_channels_last());
  const Tensor grad = batch.like_input(given.grad_out);
  if (grad_input) grad_input = batch.like_input(*grad_input);
  OptionalTensor mean = given.training ? given.save_mean : given.running_mean;
  const OptionalTensor& spread = given.training ? given.save_invstd : given.running_var;
  batch.require_per_channel(
      {given.weight, given.running_mean, given.running_var, mean, spread, grad_weight, grad_bias});
  if (!mean) fill(plan, *(mean = batch.temporary()), 0);
  const Tensor rstd = given.training && !saves_variance() && spread ? *spread : batch.rstd_of(spread, given.eps);
  if (given.training || grad_weight || grad_bias) {
    const GradientSums sums =
        batch.gradient_sums(grad, *mean, rstd, given.weight, given.training ? grad_input : std::nullopt);
    batch.weight_gradients(sums, rstd, grad_weight, grad_bias);
  }
  if (given.training || !grad_input) return;
  const Tensor scale = batch.scale_of(rstd, given.weight);
  Formula f(plan, DType::kF32);
  f.write(*grad_input, f(grad) * batch.spread(scale));
}

void BatchNormStats(Plan& plan, const Tensor& input, double eps, const Tensor& mean, const Tensor& invstd) {
  const Batch batch(plan, input);
  batch.require_channels();
  batch.require_per_channel({mean, invstd});
  const Tensor variance = batch.temporary();
  batch.train(mean, variance, eps);
  Formula f(plan, DType::kF32);
  f.write(invstd, reciprocal_deviation(f(variance), eps));
}

void BatchNormReduce(Plan& plan, const Tensor& x, const Tensor& sum, const Tensor& squareSum) {
  require_rank(x, 4, 4);
  const Batch batch(plan, x, true);
  batch.require_per_channel({sum, squareSum});
  batch.sum(Term(plan, batch.like_input(x), DType::kF32), sum);
  Formula f(plan, DType::kF32);
  const Value value = f(batch.like_input(x));
  batch.sum(value * value, squareSum);
}

void BatchNormElemt(Plan& plan, const Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
                    const Tensor& mean, const Tensor& invstd, double /*eps*/, const Tensor& output) {
  const Batch batch(plan, input);
  batch.require_channels();
  batch.require_per_channel({weight, bias, mean, invstd});
  batch.normalise(mean, invstd, weight, bias, batch.like_input(output));
}

void BatchNormReduceBackward(Plan& plan, const BatchNormReduceBackwardArguments& given) {
  const OptionalTensor grad_sum = output_if(given.input_g, "inputG", given.sum_dy, "sumDy");
  const OptionalTensor centred_sum = output_if(given.input_g, "inputG", given.sum_dy_xmu, "sumDyXmu");
  const OptionalTensor grad_weight = output_if(given.weight_g, "weightG", given.grad_weight, "gradWeight");
  const OptionalTensor grad_bias = output_if(given.bias_g, "biasG", given.grad_bias, "gradBias");
  require_same_dtype(given.grad_out, given.input);
  const Batch batch(plan, given.input);
  batch.require_channels();
  batch.require_per_channel({given.mean, given.invstd, given.weight, grad_sum, centred_sum, grad_weight, grad_bias});
  const GradientSums sums = batch.gradient_sums(batch.like_input(given.grad_out), given.mean, given.invstd);
  batch.weight_gradients(sums, given.invstd, grad_weight, grad_bias);
  if (!given.input_g) return;
  copy(plan, *grad_sum, sums.grad);
  copy(plan, *centred_sum, sums.centred);
}

void BatchNormElemtBackward(Plan& plan, const Tensor& gradOut, const Tensor& input, const Tensor& mean,
                            const Tensor& invstd, const OptionalTensor& weight, const Tensor& sumDy,
                            const Tensor& sumDyXmu, const Tensor& counter, const Tensor& gradInput) {
  const Batch batch(plan, input);
  batch.require_channels();
  batch.require_per_channel({mean, invstd, weight, sumDy, sumDyXmu});
  batch.input_gradient(batch.like_input(gradOut), mean, invstd, weight, {sumDy, sumDyXmu}, total_count(plan, counter),
                       batch.like_input(gradInput));
}

}  // namespace opapi::ops
