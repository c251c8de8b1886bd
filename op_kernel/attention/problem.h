// What attention and its gradient are both told: the sizes, the sequences, and what happens to a score.
#pragma once

#include <cstdint>

#include "op_kernel/random/simd/random.h"
#include "opapi/dtype.h"
#include "simd/gemm/cube_unit.h"

namespace opapi::kernels {

// In bytes, of a tensor whose rows are contiguous. For a paged cache, a page takes the place of a batch.
struct HeadStrides {
  int64_t batch = 0;
  int64_t head = 0;
  int64_t token = 0;

  int64_t offset(int64_t batch_index, int64_t head_index, int64_t token_index) const {
    return batch_index * batch + head_index * head + token_index * token;
  }
};

// Query i sees the keys from i - before to i + after.
struct Band {
  static constexpr int64_t kUnlimited = int64_t{1} << 40;

  int64_t before = kUnlimited;
  int64_t after = kUnlimited;
  bool ends_meet = false;  // The diagonal runs through the last query and key, rather than the first.
  int64_t prefix = 0;      // So many of the first keys are exempt from `after`.
};

// The tokens of one batch that count.
struct Sequence {
  int64_t queries = 0;
  int64_t keys = 0;  // Without the shared prefix.
  Band band;
  int64_t lead = 0;  // Added to a key's distance from a query, for a shift that follows from it.

  // Packed sequences follow each other in one batch of each tensor. These count what the earlier ones have.
  int64_t first_query = 0;
  int64_t first_key = 0;
  int64_t first_score = 0;  // In one head.
  int64_t first_tile = 0;
};

// Where a score's shift comes from.
enum class ShiftForm : uint8_t {
  kStrided,
  kPackedScores,  // [head, query, key] for one sequence after the other.
  kPackedKeys,    // Likewise, [head, key].
  kByDistance,    // One row for each head, indexed by the distance. Keys after the query have no shift.
  kSlopes,        // A float for each head, times minus the size of the distance.
  kRootSlopes,    // Likewise, with its square root.
};

struct Dropout {
  bool applies = false;
  double chance = 1;  // That a weight is kept.
  simd::RandomStream
      stream;  // Gives the bits if no tensor does. Bit n belongs to score n in [batch, head, query, key].

  float boost() const { return applies ? static_cast<float>(1 / chance) : 1; }
};

struct ScoreRules {
  float scale = 1;
  ShiftForm shift_form = ShiftForm::kStrided;
  float shift_factor = 1;
  bool mask_is_packed = false;      // It has a row for each query and a column for each key of all sequences.
  bool mask_is_triangle = false;    // It stands for the band, and only its corner is checked.
  bool blind_rows_average = false;  // A query whose keys the mask all hides weighs them equally, rather than by 0.
  Dropout dropout;
};

inline constexpr int64_t kTriangleCorner = 8;

// softmaxMax and softmaxSum hold each number this many times.
inline constexpr int64_t kStatisticCopies = 8;

// In tiling data it is followed by its sequences: one for each batch, or one for all.
struct AttentionProblem {
  int64_t batches;
  int64_t sequence_count;
  bool is_packed;
  int64_t heads;
  int64_t key_heads;
  int64_t queries;  // What each batch has room for. If they are packed, the most that any has.
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
  DType query_dtype;
  DType key_dtype;  // And that of the values.
  DType shift_dtype;
  ScoreRules rules;

  // The products of two inputs take their bfloat16 in pairs. The scale then goes on the scores, and not on the queries.
  bool multiplies_pairs;

  HeadStrides query, shift, mask, statistics;
  bool packs_statistics;  // They are [head, query] for one sequence after the other.

  simd::Precision precision() const { return multiplies_pairs ? simd::Precision::kPairs : simd::Precision::kFloat; }
  int64_t group() const { return heads / key_heads; }
};

}  // namespace opapi::kernels
