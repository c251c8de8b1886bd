// The queries that attention or its gradient works on at once, and their way between memory and a core.
#pragma once

#include <span>

#include "aicore/tile/product.h"
#include "op_kernel/attention/problem.h"
#include "op_kernel/attention/simd/attention.h"
#include "op_kernel/common/tiles.h"

namespace opapi::kernels {

using simd::Extent;

// Row r is query `first_query + r / heads` of head `first_head + r % heads`. Queries count within their sequence.
struct QueryTile {
  Sequence sequence;
  int64_t batch;
  int64_t first_head;
  int64_t heads;
  int64_t first_query;
  int64_t queries;

  int64_t rows() const { return heads * queries; }
};

// Some rows of a tile, and the keys whose scores they have.
struct Strip {
  int64_t first_row;
  int64_t rows;
  int64_t first_key;
  int64_t keys;
};

// A tensor with a row for each query of each head, from a tile's first row on.
struct TileRows {
  Global start;
  HeadStrides strides;

  TileRows(const Global& tensor, const HeadStrides& of_tensor, const QueryTile& tile)
      : start(tensor.skip(of_tensor.offset(tile.batch, tile.first_head, tile.sequence.first_query + tile.first_query))),
        strides(of_tensor) {}

  Global of_head(int64_t head, DType dtype, Extent extent) const {
    return start.skip(head * strides.head).rows(dtype, extent, strides.token);
  }
};

inline TileRows statistics_of(const Global& tensor, const AttentionProblem& problem, const QueryTile& tile) {
  if (!problem.packs_statistics) return {tensor, problem.statistics, tile};
  const int64_t row = kStatisticCopies * 4;
  const Global earlier = tensor.skip(tile.sequence.first_query * (problem.heads - 1) * row);
  return {earlier, {0, tile.sequence.queries * row, row}, tile};
}

inline Sequence sequence_of(const AttentionProblem& problem, const Sequence* sequences, int64_t batch) {
  if (problem.sequence_count > 1) return sequences[batch];
  Sequence each = sequences[0];
  each.first_score = batch * each.queries * each.keys;
  return each;
}

inline Local plain_rows(Block& block, int64_t cols, int64_t rows) {
  return block.buffer(DType::kF32, rows * cols).as(DType::kF32, {cols, rows});
}

// Their pitch is an odd number of cache lines.
inline Local padded_rows(Block& block, int64_t cols, int64_t rows, Memory memory) {
  const int64_t padded = round_up(cols, simd::kWeightPadding);
  const int64_t pitch = padded + kFractalSide;
  return block.buffer(DType::kF32, cols > 0 ? rows * pitch : 0, memory).rows(DType::kF32, {padded, rows}, pitch * 4);
}

// The rest of an operand. The column starts a panel.
inline tile::Right from_column(tile::Right right, int64_t col) {
  right.words = tile::words_from(right.words, col / kFractalSide * right.panel_stride);
  return right;
}
inline tile::Right from_row(tile::Right right, int64_t row) {
  right.words = tile::words_from(right.words, row * right.depth_stride);
  return right;
}

// Multiplies rows on their way through two stages in UB. Any further columns of the target become 0.
template <class Target>
[[gnu::always_inline]] inline void move_scaled(Block& block, const Target& to, const Global& from, float factor,
                                               const Stage& inward, const Stage& outward) {
  const Extent extent = from.extent();
  const Local given = block.load(inward, from);
  const Local scaled = block.bind(outward, to);
  block.sync(Pipe::kLoad, Pipe::kVector);
  block.issue(Pipe::kVector, "Muls", extent.rows * extent.cols, [&](Access& access) {
    const float zero = 0;
    const simd::Source factors[] = {access.read(given), {&factor, DType::kF32, true}};
    simd::apply(simd::Op::kMul, access.write(scaled.part(0, 0, extent)), factors, extent);
    const Local padding = scaled.part(extent.cols, 0, {scaled.extent().cols - extent.cols, extent.rows});
    if (padding.extent().cols > 0) simd::convert(access.write(padding), {&zero, DType::kF32, true}, padding.extent());
  });
  block.sync(Pipe::kVector, Pipe::kStore);
  block.store(to, scaled);
  block.sync(Pipe::kStore, Pipe::kLoad);
}

}  // namespace opapi::kernels
