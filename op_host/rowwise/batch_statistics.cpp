#include "op_host/rowwise/batch_statistics.h"

#include "op_host/reduce/reduction.h"
#include "op_host/rowwise/batch_statistics.ops.h"
#include "op_host/rowwise/checks.h"

namespace opapi::ops {
namespace {

// Of a term with a row per device.
Tensor sum_over_devices(Plan& plan, const Dims& shape, Value term) {
  const Reduction over(plan, shape, 0);
  const Tensor sum = over.temporary(DType::kF32);
  over.sum(term, sum);
  return sum.select(0, 0);
}

}  // namespace

void track(const OptionalTensor& running_mean, const OptionalTensor& running_variance, double momentum, Value mean,
           Value variance, Value count) {
  Formula& f = *mean.formula;
  if (running_mean) f.store(*running_mean, f(*running_mean) * (1 - momentum) + mean * momentum);
  if (!running_variance) return;
  const Value unbiased = variance * (count / where(call(Op::kEqual, count, 1), 1, count - 1));
  f.store(*running_variance, f(*running_variance) * (1 - momentum) + unbiased * momentum);
}

Tensor total_count(Plan& plan, const Tensor& counts) {
  const Reduction over(plan, counts.shape, IntArray());
  const Tensor total = over.temporary(DType::kF32);
  over.sum(Term(plan, counts, DType::kF32), total);
  return total.reshape({});
}

void BatchNormGatherStatsWithCounts(Plan& plan, const Tensor& input, const Tensor& mean, const Tensor& invstd,
                                    const OptionalTensor& runningMean, const OptionalTensor& runningVar,
                                    double momentum, double eps, const Tensor& counts, const Tensor& meanAll,
                                    const Tensor& invstdAll) {
  require_rank(input, 2, 8);
  require_rank(counts, 1, 1);
  const Dims shape{counts.size(0), input.size(1)};
  require_shape(mean, shape);
  require_shape(invstd, shape);
  for (const OptionalTensor& tensor : {runningMean, runningVar, OptionalTensor(meanAll), OptionalTensor(invstdAll)}) {
    require_shape_if_given(tensor, {shape[1]});
  }
  const Tensor total = total_count(plan, counts);
  Formula first(plan, DType::kF32);
  const Tensor means = sum_over_devices(plan, shape, first(counts.unsqueeze(1)) / total * mean);
  Formula second(plan, DType::kF32);
  const Value deviation = 1 / second(invstd);
  const Value distance = second(mean) - means;
  const Value square = deviation * deviation + distance * distance;
  const Tensor padded = sum_over_devices(plan, shape, second(counts.unsqueeze(1)) / total * square);  // With eps.

  Formula f(plan, DType::kF32);
  const Value all_mean = f(means);
  const Value all_padded = f(padded);
  track(runningMean, runningVar, momentum, all_mean, all_padded - eps, f(total));
  f.store(meanAll, all_mean);
  f.store(invstdAll, reciprocal_deviation(all_padded, 0));
  f.launch();
}

void SyncBatchNormGatherStats(Plan& plan, const Tensor& totalSum, const Tensor& totalSquareSum,
                              const Tensor& sampleCount, const Tensor& mean, const Tensor& variance, float momentum,
                              float eps, const Tensor& batchMean, const Tensor& batchInvstd) {
  require_rank(totalSum, 2, 2);
  require(totalSum.size(0) > 0, totalSum, " must have a row, got shape ", totalSum.shape);
  require_like(totalSquareSum, totalSum);
  require_shape(sampleCount, {totalSum.size(0)});
  require_same_dtype(mean, totalSum);
  require_same_dtype(variance, totalSum);
  require_same_dtype(batchInvstd, batchMean);
  for (const Tensor* tensor : {&mean, &variance, &batchMean, &batchInvstd}) require_shape(*tensor, {totalSum.size(1)});
  const Tensor total = total_count(plan, sampleCount);
  const Tensor sums = sum_over_devices(plan, totalSum.shape, Term(plan, totalSum, DType::kF32));
  const Tensor squares = sum_over_devices(plan, totalSum.shape, Term(plan, totalSquareSum, DType::kF32));

  Formula f(plan, DType::kF32);
  const Value count = f(total);
  const Value all_mean = f(sums) / count;
  const Value all_variance = f(squares) / count - all_mean * all_mean;
  track(mean, variance, momentum, all_mean, all_variance, count);
  f.store(batchMean, all_mean);
  f.store(batchInvstd, reciprocal_deviation(all_variance, eps));
  f.launch();
}

}  // namespace opapi::ops
