// The ways in which callers lay out attention's tensors, sequences and sparse masks.
#pragma once

#include "op_host/attention/attention.h"

namespace opapi::ops {

using MaybeInts = std::optional<IntArray>;

// As [batch, head, token, depth]. The layout has a letter for each axis: B for batches, N for heads, S or T for tokens,
// D for the depth, and H for N and D together.
Tensor by_heads(const Tensor& tensor, std::string_view layout, int64_t heads);

// The shape in a layout of what by_heads() would give this shape.
Dims shape_in(std::string_view layout, const Dims& by_heads);

// Refuses a view of queries that has more than 2^60 scores with so many keys.
void limit_scores(const Tensor& query, int64_t keys);

// The length of each sequence, from where each ends. `name` is the parameter.
std::vector<int64_t> lengths_from_ends(IntArray ends, const char* name);

// Sequences that follow each other.
std::vector<kernels::Sequence> pack_sequences(std::span<const int64_t> queries, std::span<const int64_t> keys);

enum SparseMode : int64_t {
  kDefaultMask,
  kAllMask,
  kLeftUpCausal,
  kRightDownCausal,
  kBand,
  kPrefix,
  kCompressedPrefix,
  kCausalThenBand,
  kBandThenCausal,
};

// For the modes up to kBand.
kernels::Band band_of(int64_t mode, int64_t before, int64_t after);

// The mask of the modes that have a fixed one.
void add_triangle(Attention& attention, const Tensor& mask, int64_t mode);

// pseType 2 and 3: a float for each head, or for each head of each batch.
void add_slopes(Attention& attention, const Tensor& slopes, int64_t type, const MaybeInts& query_start,
                const MaybeInts& key_start);

}  // namespace opapi::ops
