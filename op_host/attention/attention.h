// Attention on checked views, whatever layout and operator they came from.
#pragma once

#include "op_host/common/operator.h"
#include "op_kernel/attention/attention.h"

namespace opapi::ops {

// Each tensor is [batch, head, token, depth], with any strides, unless it says otherwise.
struct Attention {
  Tensor out;
  Tensor query;
  Tensor key;  // With a block table, [page, head, token, depth].
  Tensor value;
  std::optional<Tensor> lse;
  std::optional<Tensor> shift;       // [batch or 1, head, query, key], or larger in the last two.
  std::optional<Tensor> mask;        // Likewise, with one head.
  std::optional<Tensor> key_prefix;  // One batch, whose tokens come before those of every other.
  std::optional<Tensor> value_prefix;
  std::optional<Tensor> block_table;    // [batch, pages]
  std::optional<Tensor> query_padding;  // One number: the tokens after those that count.
  std::optional<Tensor> key_padding;
  std::vector<kernels::SequenceLengths> lengths;  // Per batch.
  kernels::Band band;
  float scale = 1;
};

// At most 64 query heads share a key head, and the depth is at most 512.
void attend(Plan& plan, Attention attention);

}  // namespace opapi::ops
