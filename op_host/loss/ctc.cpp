#include "op_kernel/loss/aicpu/ctc.h"

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/formula.h"
#include "op_host/loss/ctc.ops.h"
#include "op_host/rowwise/checks.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

constexpr int64_t kMostSequences = 8180;
constexpr int64_t kMostClasses = 200000;
constexpr int64_t kMostLabels = 1000;

// What both directions check and pass to their kernels.
class CtcProblem {
 public:
  CtcProblem(Plan& plan, const Tensor& log_probs, const Tensor& targets, IntArray input_lengths,
             IntArray target_lengths, int64_t blank, bool zero_infinity, const Tensor& losses, const Tensor& alpha)
      : plan_(plan) {
    require_rank(log_probs, 2, 3);
    require_rank(targets, 1, 2);
    require_rank(alpha, log_probs.rank(), 3);
    const int64_t steps = log_probs.size(0);
    const int64_t batch = log_probs.rank() == 3 ? log_probs.size(1) : 1;
    const int64_t classes = log_probs.size(-1);
    require(steps > 0, log_probs, " must have a step of time, got shape ", log_probs.shape);
    require(blank >= 0 && blank < classes, "blank must be in [0, ", classes, "), got ", blank);
    require(std::ssize(input_lengths) == batch && std::ssize(target_lengths) == batch,
            "inputLengths and targetLengths must have ", batch, " elements, got ", input_lengths.size(), " and ",
            target_lengths.size());
    const bool is_padded = targets.rank() == 2;
    if (is_padded) require_shape(targets, {batch, targets.size(1)});
    int64_t labels = 0;
    for (int64_t i = 0; i < batch; ++i) {
      require(input_lengths[i] >= 0 && input_lengths[i] <= steps, "inputLengths must be in [0, ", steps, "], got ",
              input_lengths[i]);
      const int64_t room = is_padded ? targets.size(1) : targets.numel() - labels;
      require(target_lengths[i] >= 0 && target_lengths[i] <= room, "targetLengths must fit ", targets, " of shape ",
              targets.shape, ", got ", target_lengths[i], " at position ", i);
      sequences_.push_back({input_lengths[i], target_lengths[i], is_padded ? i * room : labels});
      labels += target_lengths[i];
      states = std::max(states, 2 * target_lengths[i] + 1);
    }
    if (!is_padded) require_shape(targets, {labels});
    require_same_dtype(losses, log_probs);
    require_same_dtype(alpha, log_probs);
    require_count(losses, batch);
    const int64_t width = std::max(states, alpha.size(-1));
    require_shape(alpha, alpha.rank() == 3 ? Dims{batch, steps, width} : Dims{steps, width});
    if (is_half(log_probs.dtype) && capabilities().loss.ctc_limits_halves) {
      require(classes <= kMostClasses && batch <= kMostSequences && (width - 1) / 2 <= kMostLabels, log_probs,
              " in halves may have up to ", kMostSequences, " sequences, ", kMostClasses, " classes and ", kMostLabels,
              " labels on ", chip().name, ", got ", Dims{batch, classes, (width - 1) / 2});
    }
    dtype = simd::lane_of(log_probs.dtype);
    tiling_ = {steps, batch, classes, width, blank, dtype, zero_infinity, targets.name};
    shards_ = blocks_for(batch, 32 * alpha.numel());
    scratch = plan.temporary({shards_, tiling_.scratch_per_shard()}, dtype);
    labels_ = contiguous(plan, targets, DType::kI64);
    launch_on(1, aicpu_kernel<kernels::ctc_check_targets>("CheckTargets"), {labels_});
  }

  const Tensor& labels() const { return labels_; }

  // `log_probs` is among the arguments.
  void launch(const Kernel& kernel, const Tensor& log_probs, std::initializer_list<KernelArgument> arguments) {
    std::ranges::copy((log_probs.rank() == 3 ? log_probs : log_probs.unsqueeze(1)).strides, tiling_.strides);
    launch_on(shards_, kernel, arguments);
  }

  int64_t states = 1;  // Of the longest target.
  DType dtype;
  Tensor scratch;

 private:
  void launch_on(int64_t shards, const Kernel& kernel, std::initializer_list<KernelArgument> arguments) const {
    if (sequences_.empty()) return;
    void* space =
        plan_.launch_with_space(kernel, {shards}, arguments, sizeof(tiling_) + std::span(sequences_).size_bytes());
    std::ranges::copy(sequences_, (new (space) kernels::CtcTiling(tiling_))->sequences().begin());
  }

  Plan& plan_;
  std::vector<kernels::CtcSequence> sequences_;
  kernels::CtcTiling tiling_;
  int64_t shards_;
  Tensor labels_;
};

}  // namespace

void CtcLoss(Plan& plan, const Tensor& logProbs, const Tensor& targets, IntArray inputLengths, IntArray targetlengths,
             int64_t blank, bool zeroInfinity, const Tensor& negLogLikelihoodOut, const Tensor& logAlphaOut) {
  CtcProblem problem(plan, logProbs, targets, inputLengths, targetlengths, blank, zeroInfinity, negLogLikelihoodOut,
                     logAlphaOut);
  const int64_t width = round_up(problem.states, capabilities().loss.ctc_alpha_unit);
  require(logAlphaOut.size(-1) == width || logAlphaOut.size(-1) == round_up(width, 8), logAlphaOut, " must have size ",
          width, " in its last dim on ", chip().name, ", got shape ", logAlphaOut.shape);
  LineViews views(plan);
  const OptionalTensor losses = views.output(negLogLikelihoodOut, {negLogLikelihoodOut.numel()}, problem.dtype);
  const OptionalTensor alpha = views.output(logAlphaOut, {logAlphaOut.numel()}, problem.dtype);
  const Tensor log_probs = logProbs.dtype == problem.dtype ? logProbs : clone(plan, logProbs, problem.dtype);
  problem.launch(aicpu_kernel<kernels::ctc_forward>("CTCLossV2"), log_probs,
                 {log_probs, problem.labels(), losses, alpha, problem.scratch});
  views.finish();
}

void CtcLossBackward(Plan& plan, const Tensor& gradOut, const Tensor& logProbs, const Tensor& targets,
                     IntArray inputLengths, IntArray targetLengths, const Tensor& negLogLikelihood,
                     const Tensor& logAlpha, int64_t blank, bool zeroInfinity, const Tensor& out) {
  CtcProblem problem(plan, logProbs, targets, inputLengths, targetLengths, blank, zeroInfinity, negLogLikelihood,
                     logAlpha);
  require_same_dtype(gradOut, logProbs);
  require_count(gradOut, negLogLikelihood.numel());
  require_like(out, logProbs);
  const auto plain = [&](const Tensor& input) { return apart_from(plan, contiguous(plan, input, problem.dtype), out); };
  const Tensor log_probs = plain(logProbs);
  const Tensor grad = plain(gradOut);
  const Tensor losses = plain(negLogLikelihood);
  const Tensor alpha = plain(logAlpha);
  produce_contiguous(plan, out, problem.dtype, [&](const Tensor& to) {
    Formula f(plan, problem.dtype);
    f.write(to, call(Op::kExp, f(log_probs)) * grad.reshape({grad.numel(), 1}));
    problem.launch(aicpu_kernel<kernels::ctc_backward>("CTCLossV2Grad"), log_probs,
                   {log_probs, problem.labels(), losses, alpha, grad, to, problem.scratch});
  });
}

}  // namespace opapi::ops
