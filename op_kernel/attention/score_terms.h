// What lies between the two products, apart from the softmax: which keys a query sees, the shift, the mask and dropout.
// Attention and its gradient share it, so that both find the same weights.
#pragma once

#include "op_kernel/attention/query_tile.h"

namespace opapi::kernels {

using simd::KeyRange;
using simd::VisibleKeys;

// From the first key that any of the rows sees to the last. If there is none, it ends before it begins.
KeyRange keys_seen_by(std::span<const VisibleKeys> rows);

// The part of a stage that some rows see. It starts at a whole panel of the stage, and may have no keys.
Strip strip_within(KeyRange stage, int64_t first_row, std::span<const VisibleKeys> rows);

class ScoreTerms {
 public:
  // All are optional.
  struct Tensors {
    Global shift;
    Global mask;
    Global drop_mask;
  };

  // `most` is the size of the largest strip.
  ScoreTerms(Block& block, const AttentionProblem& problem, const Tensors& at, Extent most);

  // Whether a key may be hidden although it lies among visible ones.
  bool leave_gaps() const { return at_.shift || at_.mask; }

  // For each row of the tile. `queries` and `keys` are the tokens that count.
  void find_visible(const QueryTile& tile, Range queries, Range keys, std::span<VisibleKeys> rows) const;

  bool shows(const QueryTile& tile, int64_t row, int64_t key) const;

  // To the scores of a strip, whose rows see `visible`.
  void apply(const QueryTile& tile, const Strip& strip, std::span<const VisibleKeys> visible,
             const Local& scores) const {
    if (leave_gaps()) apply_by_row(tile, strip, visible, scores);
  }

  // What apply() leaves the softmax to multiply the scores by.
  float scale_left() const { return leave_gaps() ? 1 : late_scale(); }

  // Finds which of a strip's weights dropout keeps. The other sets the rest to 0, and multiplies those by `factor`.
  void draw(const QueryTile& tile, const Strip& strip) const;
  void drop(const Strip& strip, const Local& weights, float factor) const;

 private:
  // One query of one head.
  struct Row {
    int64_t head;
    int64_t query;
  };

  template <class Visit>
  static void for_each_row(const QueryTile& tile, int64_t first, int64_t count, const Visit& visit);

  float late_scale() const { return problem_.multiplies_pairs ? problem_.rules.scale : 1; }
  void check_triangle() const;
  bool has_slopes() const;
  int64_t first_score_of(const QueryTile& tile, Row row) const;
  Global shift_of(const QueryTile& tile, Row row, KeyRange keys) const;
  Global mask_of(const QueryTile& tile, Row row, KeyRange keys) const;
  VisibleKeys trimmed(const QueryTile& tile, Row row, KeyRange keys) const;
  void apply_by_row(const QueryTile& tile, const Strip& strip, std::span<const VisibleKeys> visible,
                    const Local& scores) const;

  Block& block_;
  const AttentionProblem& problem_;
  Tensors at_;

  // In UB.
  Stage shift_stage_;
  Stage mask_stage_;
  Local words_;
  Local drawn_;
  Local kept_;  // A row of bits for each of a strip's.
};

}  // namespace opapi::kernels
