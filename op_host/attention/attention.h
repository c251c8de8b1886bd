// Attention and its gradient on checked views, whatever layout and operator they came from.
#pragma once

#include "op_host/common/operator.h"
#include "op_kernel/attention/problem.h"

namespace opapi::ops {

using MaybeTensor = std::optional<Tensor>;

// What makes floats of integer keys or values. Both are row-major [batch or page, head, token, depth], where any axis
// may have size 1, and one of the last two has.
struct Dequantisation {
  Tensor scale;
  MaybeTensor offset;
  bool by_token = false;
  bool by_page = false;
};

// Each tensor is [batch, head, token, depth], with any strides, unless it says otherwise. Packed sequences share a
// batch.
struct Attention {
  Tensor query;
  Tensor key;  // With a block table, [page, head, token, depth], or with the depth cut into two axes.
  Tensor value;
  std::vector<kernels::Sequence> sequences;  // One for each batch, or one for all.
  bool is_packed = false;
  kernels::ScoreRules rules;
  MaybeTensor shift;  // [batch or 1, head, query or 1, key], or as the rules say. It may be larger in the last two.
  MaybeTensor mask;   // [batch or 1, head or 1, query, key]
  MaybeTensor drop_mask;
  MaybeTensor sink;  // [head]

  // Attention's results, which its gradient reads. The last two are views of row-major tensors.
  Tensor out;
  MaybeTensor lse;
  MaybeTensor max;
  MaybeTensor sum;
  bool packs_statistics = false;

  // The gradient takes none of these.
  MaybeTensor query_rope;  // With the next, a further part of each score's product.
  MaybeTensor key_rope;
  MaybeTensor key_prefix;  // One batch, whose tokens come before those of every other.
  MaybeTensor value_prefix;
  MaybeTensor block_table;    // [batch, pages]
  MaybeTensor query_padding;  // One number: the tokens after those that count.
  MaybeTensor key_padding;
  std::optional<Dequantisation> key_factors;
  std::optional<Dequantisation> value_factors;

  int64_t batches() const { return is_packed ? std::ssize(sequences) : query.size(0); }
  int64_t most_queries() const { return std::ranges::max(sequences, {}, &kernels::Sequence::queries).queries; }
  int64_t most_keys() const { return std::ranges::max(sequences, {}, &kernels::Sequence::keys).keys; }
};

// The elements in a row of keys or values. An int32 holds eight int4.
inline int64_t depth_of(const Tensor& cache) {
  return cache.size(3) * (cache.rank() == 5 ? cache.size(4) : 1) * (cache.dtype == DType::kI32 ? 8 : 1);
}

inline constexpr int64_t kMaxAttentionDepth = 768;

void attend(Plan& plan, Attention attention);

struct AttentionGradients {
  Tensor out;  // The only one that is given.
  Tensor query;
  Tensor key;
  Tensor value;
  MaybeTensor sink;
};

// The values are no deeper than the keys.
void differentiate(Plan& plan, Attention attention, const AttentionGradients& gradients);

}  // namespace opapi::ops
