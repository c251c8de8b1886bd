// Moves the keys and values of tokens into the blocks of a cache, or out of them.
#pragma once

#include "aicore/tile/entry.h"

namespace opapi::kernels {

struct TokenPlace {
  int64_t token_bytes;  // From one token to the next.
  int64_t part_bytes;
  simd::Steps steps;
};

// A token's key or value is some parts, each of which is a tile.
struct TokenLayout {
  DType dtype;
  int64_t parts;  // With none, it is absent.
  simd::Extent extent;
  int64_t block_bytes;
  TokenPlace inside;
  TokenPlace outside;
};

struct PagedTiling {
  TokenLayout key;
  TokenLayout value;
  int64_t blocks;
  int64_t block_size;
  int64_t tokens;  // Outside the cache.
  DType index_dtype;
};

// A token with a negative slot is left out. Of those that have the same slot, the last one stays.
void scatter_tokens(Block& block, Global key_cache, Global value_cache, Global key, Global value, Global slots,
                    const PagedTiling& tiling);

struct GatherTiling : PagedTiling {
  int64_t batches;
  int64_t table_width;
  bool has_running_totals;
};

// The offsets are optional. Tokens for which the outputs have no room are left out.
void gather_tokens(Block& block, Global key, Global value, Global key_cache, Global value_cache, Global table,
                   Global lengths, Global offsets, const GatherTiling& tiling);

}  // namespace opapi::kernels
