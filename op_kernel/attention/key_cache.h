// Attention's keys and values, a stage at a time: from a shared prefix, a batch or its pages, as floats or integers.
#pragma once

#include "aicore/tile/product.h"
#include "op_kernel/attention/attention.h"
#include "op_kernel/attention/query_tile.h"

namespace opapi::kernels {

// What the two products multiply by. The keys are transposed, and those of the rope are optional.
template <class Operand>
struct KeyOperands {
  Operand keys;
  Operand rope_keys;
  Operand values;
};

// Keys that are evenly spaced in memory, and their values.
struct KeyStage : KeyOperands<tile::GlobalMatrix> {
  int64_t first;
  int64_t count;
  int64_t key_head;
  int64_t page;  // Or the batch.
  int64_t token;

  int64_t end() const { return first + count; }
};

class KeyCache {
 public:
  // All but the first two are optional.
  struct Tensors {
    Global key;
    Global value;
    Global key_rope;
    Global key_prefix;
    Global value_prefix;
    Global block_table;
    Global key_scale;
    Global key_offset;
    Global value_scale;
    Global value_offset;
  };

  KeyCache(Block& block, const AttentionTiling& tiling, const Tensors& at);

  // Up to `count` keys: fewer where the shared prefix or a page ends.
  KeyStage stage_at(const QueryTile& tile, int64_t first, int64_t count) const;

  // Whether so many rows read a stage where it is, through stream_buffer(), rather than from what load() returns.
  bool streams(int64_t rows) const { return !is_staged_ || (rows <= AttentionTiling::kMaxStreamedRows && can_stream_); }
  const Local& stream_buffer() const { return keys_; }

  // Into L1, as floats or with the keys in pairs.
  KeyOperands<tile::Right> load(const QueryTile& tile, const KeyStage& stage) const;

 private:
  struct Factors {
    Global scale;
    Global offset;
    const FactorLayout& layout;
  };

  void dequantise(const tile::Right& loaded, const tile::GlobalMatrix& source, bool keys_are_rows,
                  const Factors& factors, const QueryTile& tile, const KeyStage& stage) const;

  Block& block_;
  const AttentionTiling& tiling_;
  const Tensors& at_;
  bool is_staged_;
  bool can_stream_;

  // In L1.
  Local keys_;
  Local rope_keys_;
  Local values_;
  Local scales_;
  Local offsets_;
};

}  // namespace opapi::kernels
