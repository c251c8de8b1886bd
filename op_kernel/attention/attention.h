// softmax(scale * query * key^T + shift) * value, a tile of queries at a time. The keys pass by in stages, so no
// buffer grows with their number.
#pragma once

#include "aicore/tile/entry.h"
#include "op_kernel/attention/problem.h"
#include "opapi/arithmetic.h"
#include "simd/gemm/matrix.h"

namespace opapi::kernels {

// The tiling keys.
inline constexpr uint64_t kAttentionStaged = 0;    // Keys and values are widened into L1.
inline constexpr uint64_t kAttentionStreamed = 1;  // Few rows read them where they are.
inline constexpr uint64_t kAttentionMerge = 2;     // The pass after a launch whose keys were split.

struct CacheLayout {
  HeadStrides strides;
  Axis depth;  // It may be cut into fractals.
  DType dtype = DType::kUndefined;
};

// Of the scales and offsets that make floats of integer keys or values: (integer + offset) * scale.
struct FactorLayout {
  HeadStrides strides;
  int64_t step = 0;  // In elements, along the depth.
  DType dtype = DType::kUndefined;
  bool by_token = false;
  bool by_page = false;  // They are paged as the cache is.
};

struct AttentionTiling {
  static constexpr int64_t kMaxTileRows = 192;
  static constexpr int64_t kMaxSplits = 32;

  // Up to this many rows, widening the keys into L1 would cost more than it saves.
  static constexpr int64_t kMaxStreamedRows = 4;

  AttentionProblem problem;
  CacheLayout key, value, key_rope, key_prefix, value_prefix;
  FactorLayout key_factors, value_factors;
  HeadStrides query_rope, out;
  DType out_dtype;
  int64_t prefix_keys;
  int64_t page_size;
  int64_t pages;
  int64_t table_width;

  int64_t tiles;
  int64_t tile_heads;  // They share a key head.
  int64_t tile_queries;
  int64_t stage_keys;  // A multiple of 32.
  int64_t splits;      // With several, each part of the keys leaves its softmax and its sums in the workspace.

  int64_t tile_rows() const { return tile_queries * tile_heads; }
  int64_t tiles_for(int64_t queries) const { return problem.heads / tile_heads * ceil_div(queries, tile_queries); }

  // For each row of a tile: the maximum of each split, then the sum of weights of each, then the values of each.
  int64_t partial_floats() const { return splits * (2 + problem.value_depth); }

  const Sequence* sequences() const { return reinterpret_cast<const Sequence*>(this + 1); }
};

// All but the first four tensors are optional.
void attention(Block& block, Global out, Global query, Global key, Global value, Global lse, Global max, Global sum,
               Global shift, Global mask, Global drop_mask, Global sink, Global query_rope, Global key_rope,
               Global key_prefix, Global value_prefix, Global block_table, Global query_padding, Global key_padding,
               Global key_scale, Global key_offset, Global value_scale, Global value_offset, Global partials,
               const AttentionTiling& tiling);

}  // namespace opapi::kernels
