// How a loss's terms become its result.
#pragma once

#include "op_host/reduce/reduction.h"

namespace opapi::ops {

// The values are those of the `reduction` arguments.
enum class LossReduction : uint8_t { kNone, kMean, kSum, kBatchMean };

inline LossReduction loss_reduction(int64_t reduction, LossReduction last = LossReduction::kSum) {
  require(reduction >= 0 && reduction <= static_cast<int>(last), "reduction must be in [0, ", static_cast<int>(last),
          "], got ", reduction);
  return static_cast<LossReduction>(reduction);
}

// For the operators that CANN lets take any other value for `otherwise`.
inline LossReduction loss_reduction_or(LossReduction otherwise, int64_t reduction,
                                       LossReduction last = LossReduction::kSum) {
  return reduction >= 0 && reduction <= static_cast<int>(last) ? static_cast<LossReduction>(reduction) : otherwise;
}

// What the sum of terms of this shape is divided by.
inline double divisor_of(LossReduction reduction, const Dims& shape) {
  if (reduction == LossReduction::kBatchMean && !shape.empty()) return static_cast<double>(shape[0]);
  return reduction == LossReduction::kMean ? static_cast<double>(product(shape)) : 1;
}

// Checks the shape of `out`. For a reduced loss, any of one element will do.
inline void write_loss(Plan& plan, LossReduction reduction, const Dims& shape, Value term, const Tensor& out) {
  if (reduction == LossReduction::kNone) return term.formula->write(out, term);
  const Reduction over(plan, shape, IntArray());
  const Tensor total = over.output(out, false);
  if (reduction == LossReduction::kSum) return over.sum(term, total);
  over.sum(term, total, {{Op::kDiv, divisor_of(reduction, shape)}});
}

}  // namespace opapi::ops
