#include "aicore/core/stretches.h"

#include <algorithm>
#include <cstdlib>

#include "opapi/arithmetic.h"

namespace opapi::aicore {
namespace {

// Elements of less than a byte are adjacent along one axis.
Stretch plain_stretch(const Matrix& plain) {
  const int64_t bits = bits_of(plain.dtype);
  const auto in_bytes = [&](const Axis& axis) { return Stretch::Axis{axis.size, axis.stride * bits / 8}; };
  if (bits >= 8) return stretch_of(plain.data, bits / 8, in_bytes(plain.cols), in_bytes(plain.rows));
  const Matrix along = plain.cols.stride == 1 ? plain : plain.transposed();
  return {plain.data, ceil_div(along.cols.size * bits, 8), in_bytes(along.rows)};
}

int64_t plain_length(const Axis& axis) { return axis.is_plain() ? axis.size : int64_t{1} << axis.fractal_bits; }

}  // namespace

// The axis with the shorter step goes first, so that adjacent elements join into runs.
Stretch stretch_of(const void* first, int64_t bytes, Stretch::Axis a, Stretch::Axis b) {
  if (b.count > 1 && (a.count == 1 || std::abs(b.pitch) < std::abs(a.pitch))) std::swap(a, b);
  return {first, bytes, a, b};
}

void for_each_stretch(const Matrix& matrix, FunctionRef<void(const Stretch&)> visit) {
  const int64_t rows = plain_length(matrix.rows);
  const int64_t cols = plain_length(matrix.cols);
  for (int64_t row = 0; row < matrix.rows.size; row += rows) {
    for (int64_t col = 0; col < matrix.cols.size; col += cols) {
      visit(plain_stretch(
          matrix.tile(row, col, std::min(rows, matrix.rows.size - row), std::min(cols, matrix.cols.size - col))));
    }
  }
}

}  // namespace opapi::aicore
