// The gradients of attention's query, key and value. It makes the weights again, a strip at a time, from the maximum
// and the sum that attention left. One core has all the keys of a key head, so no two cores add to one number.
#pragma once

#include "aicore/tile/entry.h"
#include "op_kernel/attention/problem.h"
#include "op_kernel/attention/simd/attention.h"
#include "opapi/arithmetic.h"

namespace opapi::kernels {

struct GradientTiling {
  static constexpr int64_t kMaxStripRows = 64;
  static constexpr int64_t kNoteBytes = sizeof(simd::VisibleKeys) + sizeof(simd::KnownSoftmax);  // For each query.

  AttentionProblem problem;
  HeadStrides key, value, out_gradient, query_gradient, key_gradient, value_gradient;
  HeadStrides per_query;  // Of the mean gradients and the terms of the sink's gradient.

  int64_t strip_rows;
  int64_t stage_keys;  // A multiple of 16.

  // With several, they take the strips of a key head in turns, and each leaves floats for the keys and the values.
  int64_t splits;
  int64_t key_split_bytes;
  int64_t value_split_bytes;

  int64_t items() const { return problem.batches * problem.key_heads * splits; }

  // A block's part of the workspace has, for each strip of an item, its rows of sums and then its notes.
  int64_t sum_pitch() const { return round_up(problem.depth, kFractalSide) * 4; }
  int64_t strip_bytes() const { return round_up(strip_rows * (sum_pitch() + kNoteBytes), int64_t{64}); }
  int64_t block_bytes() const {
    return ceil_div(problem.group() * ceil_div(problem.queries, strip_rows), splits) * strip_bytes();
  }

  const Sequence* sequences() const { return reinterpret_cast<const Sequence*>(this + 1); }
};

// `mean_gradients` has each query's sum of out * out_gradient. The last five tensors are optional. A block is one part.
void attention_gradient(Block& block, Global query_gradient, Global key_gradient, Global value_gradient,
                        Global workspace, Global query, Global key, Global value, Global out_gradient, Global max,
                        Global sum, Global mean_gradients, Global shift, Global mask, Global drop_mask, Global sink,
                        Global sink_terms, const GradientTiling& tiling);

}  // namespace opapi::kernels
