// The vector cores' side of attention: the softmax and the weighted values of each row of a tile, as its keys pass by.
#pragma once

#include "op_kernel/common/tiles.h"

namespace opapi::kernels {

// Floats with a row for each row of the tile.
struct QueryRows {
  Local values;     // Sums of weighted values.
  Local softmaxes;  // A simd::RunningSoftmax in each row.

  int64_t count() const { return values.extent().rows; }
  int64_t depth() const { return values.extent().cols; }
  QueryRows part(int64_t first, int64_t rows) const {
    return {values.part(0, first, {depth(), rows}), softmaxes.part(0, first, {softmaxes.extent().cols, rows})};
  }
  // With the columns that the cube adds to fill its last panel.
  Local panels() const { return values.part(0, 0, {round_up(depth(), kFractalSide), count()}); }

  Local sums_of_weights() const { return softmaxes.part(1, 0, {1, count()}); }

  // As before any key.
  void clear(Block& block) const;

  bool has_nan(Block& block) const;

  // What conclude() works with. All but the first of its tensors are optional.
  struct Conclusion {
    Local factors;   // Gets what each row's values are to be multiplied by.
    Local log_sums;  // Gets the log of each row's sum of exponentials.
    Local sinks;     // For each head, a score that has no value.
    float boost;     // Multiplies the factors.
    bool has_keys;
  };

  // A row that sees no key gets zeros, a log of infinity, and the softmax that the chip leaves.
  void conclude(Block& block, const Conclusion& conclusion) const;

  // For one row whose scores were the maxima of splits: its sum of weights becomes that over all their keys.
  void total_splits(Block& block, const Local& weights, const Local& sums_of_splits) const;
};

// What the earlier keys of a long sequence gave the rows. In one float, each further stage would add to the error, so
// now and then the sums move into totals, and leave behind what that addition rounded off.
class EarlierKeys {
 public:
  // `buffer` has two more floats for each row than the rows have values.
  EarlierKeys(Block& block, const QueryRows& rows, const Local& buffer)
      : block_(block), rows_(rows), totals_(buffer.as(DType::kF32, {rows.depth() + 2, rows.count()})) {}

  // Call it before each stage.
  void make_room() {
    if (stages_ > 0 && stages_ % kStagesInFloats == 0) carry(false);
    ++stages_;
  }

  // Gives the rows their whole sums.
  void finish() {
    if (has_totals_) carry(true);
  }

 private:
  static constexpr int64_t kStagesInFloats = 32;

  void carry(bool is_last);

  Block& block_;
  QueryRows rows_;
  Local totals_;
  int64_t stages_ = 0;
  bool has_totals_ = false;
};

}  // namespace opapi::kernels
