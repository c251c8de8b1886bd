// How a row-wise kernel walks its lines: the rows or columns along which it reduces and then rewrites.
#pragma once

#include "op_kernel/common/iteration.h"
#include "opapi/vector_unit.h"

namespace opapi::kernels {

// The most floats that a kernel keeps in the unified buffer between its passes. Every chip has room for them.
inline constexpr int64_t kMostKeptFloats = 44 << 10;

// The axes that count the lines, outermost first. Operands are numbered as the kernel's parameters are.
struct LineGrid {
  static constexpr int kMostAxes = 8;
  static constexpr int kMostOperands = 11;

  int64_t lines;
  int64_t lines_per_tile;
  int64_t lines_per_share;  // Blocks take multiples of this.
  int32_t rank;
  DType dtypes[kMostOperands];  // kUndefined for an absent operand.
  int64_t sizes[kMostAxes];
  int64_t strides[kMostOperands][kMostAxes];  // In bytes.

  bool has(int operand) const { return dtypes[operand] != DType::kUndefined; }
  int64_t pitch(int operand) const { return strides[operand][rank - 1]; }
};

// Neighbouring lines along the grid's last axis.
class LineTile {
 public:
  LineTile(const LineGrid& grid, uint8_t* const* operands, Range rest)
      : grid_(grid), operands_(operands), position_({grid.sizes, static_cast<size_t>(grid.rank)}, rest.begin) {
    const int last = grid.rank - 1;
    count_ = std::min({grid.lines_per_tile, rest.end - rest.begin, grid.sizes[last] - position_[last]});
  }

  int64_t count() const { return count_; }
  uint8_t* data(int operand) const { return operands_[operand] + position_.offset(grid_.strides[operand]); }

  // It prefetches the next tile, unless that is too large for a cache to keep.
  simd::Source source(int operand) const {
    constexpr int64_t kFarthest = 4 << 20;
    const int64_t next = grid_.lines_per_tile * grid_.pitch(operand);
    const auto ahead = static_cast<int32_t>(next > 0 && next < kFarthest ? next : 0);
    return {data(operand), grid_.dtypes[operand], false, grid_.pitch(operand), ahead};
  }

  simd::Dest dest(int operand, bool streaming) const {
    return {data(operand), grid_.dtypes[operand], streaming, grid_.pitch(operand)};
  }

  // Writes a number per line, if the operand is present.
  void report(int operand, const float* numbers) const {
    if (!grid_.has(operand)) return;
    simd::convert(dest(operand, false), {numbers, DType::kF32, false, sizeof(float)}, {1, count_});
  }

 private:
  const LineGrid& grid_;
  uint8_t* const* operands_;
  Odometer position_;
  int64_t count_;
};

template <class Visit>
void for_each_tile(const LineGrid& grid, uint8_t* const* operands, int64_t block, int64_t blocks, const Visit& visit) {
  const int64_t unit = grid.lines_per_share;
  const Range shares = share_of((grid.lines + unit - 1) / unit, block, blocks);
  for (Range rest{shares.begin * unit, std::min(shares.end * unit, grid.lines)}; rest.begin < rest.end;) {
    const LineTile tile(grid, operands, rest);
    visit(tile);
    rest.begin += tile.count();
  }
}

}  // namespace opapi::kernels
