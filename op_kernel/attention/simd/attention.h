// The vector work of attention: a softmax that takes its scores a tile at a time, and its gradient.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "opapi/vector_unit.h"
#include "simd/gemm/cube_unit.h"

namespace opapi::simd {

// One query's softmax so far.
struct RunningSoftmax {
  float max = -INFINITY;
  float sum = 0;  // Of exp(score - max).
};

struct KeyRange {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  KeyRange within(KeyRange other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
};

// The keys that one query sees lie in this range.
struct VisibleKeys : KeyRange {
  bool is_blind;  // The mask hides them all, and so they all have the lowest score.
};

// What is left of `count` keys without those at either end that are hidden: by a byte that is not 0, or by a float or
// half that is minus infinity.
KeyRange trim_hidden_keys(const Source& terms, int64_t count);

// Key n loses slope * |first_distance + n|, or the slope times the square root of that.
struct Slope {
  float slope = 0;
  int64_t first_distance = 0;
  bool takes_root = false;
};

// All are optional.
struct KeyTerms {
  float scale = 1;  // Of the scores, before any other term.
  Source shift;
  int64_t shift_count = 0;
  float shift_factor = 1;
  Slope slope;
  const uint8_t* mask = nullptr;  // Nonzero hides a key.
  bool is_blind = false;
};

void apply_terms(float* scores, int64_t count, const KeyTerms& terms);

// Weights are padded with zeros to a multiple of this.
inline constexpr int64_t kWeightPadding = 32;

// Row-major scores of `keys` keys from `first_key` on.
struct ScoreTile {
  std::span<const VisibleKeys> rows;
  Accumulator scores;
  int64_t first_key;
  int64_t keys;
  float scale;  // Positive. The scores are yet to be multiplied by it.
};

// Turns each row's scores into exp(score - max), and rescales its row-major sums of weighted values if the maximum has
// grown. Its rows are short, so it has a loop of its own: that of simd/rows would slow attention by a sixth.
void weigh_scores(const ScoreTile& tile, RunningSoftmax* softmaxes, const Accumulator& sums, int64_t depth);

// One query's finished softmax, as its gradient needs it.
struct KnownSoftmax {
  float max;
  float inverse_sum;
  float mean_gradient;  // Of the weights' gradients, by the weights.
};

// Turns scores into their weights, and the row-major gradients of those weights into the gradients of the scores.
void differentiate_scores(const ScoreTile& tile, const KnownSoftmax* softmaxes, const Accumulator& gradients);

// `count` bits from bit `first`, which is under 8, on. They start at the lowest bit of each byte.
void copy_bits(uint8_t* to, const uint8_t* from, int64_t first, int64_t count);

// Each has a float for each row, or else for each column. The offsets are optional.
struct Dequantisation {
  const float* scales;
  const float* offsets;
  bool by_row;
};

// word = (word + offset) * scale, for words in whole panels.
void dequantise(const Accumulator& words, Extent extent, const Dequantisation& factors);

// For rows of floats, which can be read to a whole panel.
bool has_nan(const Source& rows, Extent extent);

}  // namespace opapi::simd
