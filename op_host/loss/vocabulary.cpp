// The cross entropy of a linear layer whose vocabulary is split over devices, in the steps between their collectives.
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/common/selection/selection.h"
#include "op_host/common/slabs.h"
#include "op_host/loss/vocabulary.ops.h"
#include "op_host/math/arange.ops.h"
#include "op_host/math/bitwise.ops.h"
#include "op_host/matmul/product.h"
#include "op_host/reduce/reduction.h"

namespace opapi::ops {
namespace {

using enum DType;

constexpr int64_t kFlagsPerByte = 8;

// [tokens, words]. Words are counted in floats.
Dims logits_shape(const Tensor& input, const Tensor& weight) {
  constexpr int64_t kMostWords = int64_t{1} << 24;
  require_rank(input, 2, 2);
  require_rank(weight, 2, 2);
  require_same_dtype(weight, input);
  require_shape(weight, {weight.size(0), input.size(1)});
  require(input.size(0) <= INT32_MAX, input, " must have under 2^31 rows, got shape ", input.shape);
  require(weight.size(0) <= kMostWords, weight, " must have 2^24 rows at most, got shape ", weight.shape);
  return {input.size(0), weight.size(0)};
}

void require_no_smoothing(float smoothing) { require(smoothing == 0, "labelSmoothing must be 0, got ", smoothing); }

// Launches the formula of `word`, and fails the sync unless each result is a row of `weight`.
Tensor checked_words(Plan& plan, Value word, const Tensor& target, const Tensor& weight) {
  Tensor words = plan.temporary(target.shape, target.dtype);
  words.name = target.name;
  word.formula->store(words, word);
  word.formula->launch();
  check_indices(plan, weight, Selection(weight.shape, {{words, 0}}));
  return words;
}

Value probability(Value logit, const Tensor& maxima, const Tensor& sums) {
  return call(Op::kExp, logit - maxima.unsqueeze(1)) / sums.unsqueeze(1);
}

// Each token's word, or -1 if another device has it.
Tensor own_words(Plan& plan, const LinearLossGradientArguments& given) {
  const int64_t tokens = given.grad.size(0);
  Tensor is_foreign = given.target_mask;
  if (is_foreign.dtype == kU8) {
    const int64_t bytes = ceil_div(tokens, kFlagsPerByte);
    const Tensor signs = plan.temporary({1, bytes * kFlagsPerByte}, kF32);
    SignBitsUnpack(plan, is_foreign.narrow(0, 0, bytes), 1, kF32, signs);
    is_foreign = signs.select(0, 0).narrow(0, 0, tokens);
  }
  const Tensor words = plan.temporary({tokens}, kF32);
  Formula f(plan, kI64);
  const Value foreign = f(is_foreign) > 0;
  const Value word = f(given.masked_target);
  f.store(words, where(foreign, -1, word));
  checked_words(plan, where(foreign, 0, word), given.masked_target, given.weight);
  return words;
}

void require_gradient_arguments(const LinearLossGradientArguments& given, const Dims& shape) {
  constexpr int64_t kFewestStoredWords = 128;
  const int64_t tokens = shape[0];
  require_no_smoothing(given.label_smoothing);
  require_shape(given.grad, {tokens});
  require_shape(given.masked_target, {tokens});
  require_alike(given.input, {given.input_grad_out});
  require_alike(given.weight, {given.weight_grad_out});
  const Tensor& mask = given.target_mask;
  require_rank(mask, 1, 1);
  require(mask.dtype == kBool ? mask.size(0) == tokens : mask.size(0) >= ceil_div(tokens, kFlagsPerByte), mask,
          " must have a flag for each of ", tokens, " rows, got shape ", mask.shape);
  if (given.softmax) {
    require_shape(*given.softmax, shape);
    require(shape[1] >= kFewestStoredWords, given.weight, " must have ", kFewestStoredWords, " rows at least with ",
            *given.softmax, ", got shape ", given.weight.shape);
  } else {
    require_shape(*given.logits_max, {tokens});
    require_shape(*given.sum_exp_logits, {tokens});
  }
}

}  // namespace

void LogitStatistics(Plan& plan, const LogitStatisticsArguments& given) {
  constexpr int64_t kMostFeatures = 65534;
  const Dims shape = logits_shape(given.input, given.weight);
  const int64_t tokens = shape[0];
  const int64_t first = given.vocab_start_index;
  require(shape[1] > 0, given.weight, " must have a row, got shape ", given.weight.shape);
  require(given.input.size(1) <= kMostFeatures, given.input, " must have ", kMostFeatures,
          " columns at most, got shape ", given.input.shape);
  require(first >= 0, "vocabStartIndex must not be negative, got ", first);
  require(given.vocab_end_index >= first, "vocabEndIndex must be ", first, " or more, got ", given.vocab_end_index);
  require_shape(given.target, {tokens});
  require_alike(given.target, {given.masked_target_out});
  require_shape(given.logits_max_local_out, {tokens});
  require_alike(given.logits_max_local_out, {given.sum_exp_logits_local_out, given.predicted_logits_local_out});
  require_shape(given.target_mask_out, {ceil_div(tokens, kFlagsPerByte)});
  if (given.logits) {
    require_same_dtype(*given.logits, given.input);
    require_shape(*given.logits, shape);
  }
  if (tokens == 0) return;

  // Positive for a word of another device, and for the padding.
  const Tensor signs = plan.temporary({round_up(tokens, kFlagsPerByte)}, kF32);
  const Tensor foreign = signs.narrow(0, 0, tokens);
  fill(plan, signs, 1);
  Formula ids(plan, kI64);
  const Value id = ids(given.target);
  const Value is_own = (id >= first) & (id < given.vocab_end_index);
  ids.store(foreign, where(is_own, -1, 1));
  const Tensor words = checked_words(plan, where(is_own, id - first, 0), given.target, given.weight);

  const Tensor maxima = plan.temporary({tokens, 1}, kF32);
  const Tensor sums = plan.temporary({tokens, 1}, kF32);
  const Tensor chosen = plan.temporary({tokens, 1}, given.input.dtype);
  for (const Slab& slab : slabs_of(Dims{tokens}, given.logits ? 0 : product(shape) * size_of(given.input.dtype))) {
    const Tensor input = slab(given.input);
    const Tensor logits = given.logits ? *given.logits : plan.temporary({input.size(0), shape[1]}, given.input.dtype);
    multiply_matrices(plan, logits, input, given.weight.transpose(0, 1));
    gather(plan, slab(chosen), logits, Selection::of_elements(logits.shape, {slab(words).unsqueeze(1), 1}));
    const Reduction over(plan, logits.shape, 1);
    over.run(Combine::kMax, Term(plan, logits, kF32), slab(maxima));
    Formula f(plan, kF32);
    over.sum(call(Op::kExp, f(logits) - slab(maxima)), slab(sums));
  }

  Formula f(plan, kF32);
  const Value highest = f(maxima.select(1, 0));
  f.write(given.predicted_logits_local_out, where(f(foreign) > 0, 0, f(chosen.select(1, 0)) - highest));
  copy(plan, given.logits_max_local_out, maxima.select(1, 0));
  copy(plan, given.sum_exp_logits_local_out, sums.select(1, 0));
  copy(plan, given.masked_target_out, words);
  SignBitsPack(plan, signs, 1, given.target_mask_out.unsqueeze(0));
}

void LossOfStatistics(Plan& plan, const LossOfStatisticsArguments& given) {
  check(!given.logits || given.softmax, ACLNN_ERR_PARAM_NULLPTR,
        "softMaxOutOptional must not be null with vocabParallelLogitsOptional");
  require_no_smoothing(given.label_smoothing);
  require_rank(given.logits_max, 1, 1);
  require_alike(given.logits_max, {given.sum_exp_logits, given.predicted_logits, given.loss_out});
  if (given.logits) {
    require_rank(*given.logits, 2, 2);
    require_shape(*given.logits, {given.logits_max.size(0), given.logits->size(1)});
    Formula f(plan, kF32);
    f.write(*given.softmax, probability(f(*given.logits), given.logits_max, given.sum_exp_logits));
  }
  Formula f(plan, kF32);
  f.write(given.loss_out, call(Op::kLog, f(given.sum_exp_logits)) - given.predicted_logits);
}

// The logits' gradient exists for one slab of the vocabulary at a time.
void LinearLossGradient(Plan& plan, const LinearLossGradientArguments& given) {
  check(given.softmax || (given.logits_max && given.sum_exp_logits), ACLNN_ERR_PARAM_NULLPTR,
        "logitsMaxOptional and sumExpLogitsOptional must not be null when softmaxOptional is");
  const Dims shape = logits_shape(given.input, given.weight);
  require_gradient_arguments(given, shape);
  if (given.input.empty() || given.weight.empty()) {
    fill(plan, given.input_grad_out, 0);
    return fill(plan, given.weight_grad_out, 0);
  }
  const Tensor targets = own_words(plan, given).unsqueeze(1);
  const Tensor words = plan.temporary({shape[1]}, kF32);
  Arange(plan, 0, shape[1], 1, words);
  const Tensor total = plan.temporary(given.input.shape, kF32);
  const Tensor* earlier = nullptr;
  for (const Slab& slab : slabs_of(words.shape, product(shape) * (size_of(kF32) + size_of(given.input.dtype)))) {
    const Tensor weight = slab(given.weight);
    const Dims part{shape[0], weight.size(0)};
    Formula f(plan, kF32);
    const auto recomputed = [&] {
      const Tensor logits = plan.temporary(part, kF32);
      multiply_matrices(plan, logits, given.input, weight.transpose(0, 1));
      return probability(f(logits), *given.logits_max, *given.sum_exp_logits);
    };
    const Value chance = given.softmax ? f(slab(given.softmax->transpose(0, 1)).transpose(0, 1)) : recomputed();
    const Tensor slopes = plan.temporary(part, given.input.dtype);
    f.write(slopes, (chance - equal(f(targets), slab(words))) * given.grad.unsqueeze(1));
    multiply_matrices(plan, total, slopes, weight, {.addend = earlier});
    earlier = &total;
    multiply_matrices(plan, slab(given.weight_grad_out), slopes.transpose(0, 1), given.input);
  }
  copy(plan, given.input_grad_out, total);
}

}  // namespace opapi::ops
