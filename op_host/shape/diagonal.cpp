// Diagonals and triangles.
#include <bit>
#include <cmath>

#include "op_host/common/elementwise/formula.h"
#include "op_host/shape/diagonal.ops.h"
#include "op_host/shape/views.h"

namespace opapi::ops {
namespace {

// The elements whose coordinates are all equal.
Tensor main_diagonal(const Tensor& tensor) {
  Tensor view = tensor;
  view.shape = {*std::ranges::min_element(tensor.shape)};
  view.strides = {0};
  for (const int64_t stride : tensor.strides) view.strides[0] += stride;
  return view;
}

Tensor diagonal_of(const Tensor& matrix, int64_t diagonal) {
  const int axis = diagonal > 0 ? 1 : 0;
  return main_diagonal(matrix.narrow(axis, std::abs(diagonal), matrix.size(axis) - std::abs(diagonal)));
}

// Each diagonal is kept or zeroed as a whole, so one vector of bit masks, seen along the diagonals, serves all rows.
void mask_diagonals(Plan& plan, const Tensor& out, const Tensor& self, int64_t diagonal, bool upper) {
  constexpr DType kByWidth[] = {DType::kI8, DType::kI16, DType::kI32, DType::kI64};
  const DType bits = kByWidth[std::countr_zero(static_cast<uint64_t>(size_of(self.dtype)))];
  const int64_t rows = self.size(-2);
  const int64_t count = rows + self.size(-1) - 1;
  const int64_t edge = std::clamp<int64_t>(std::clamp(diagonal, -count, count) + rows - (upper ? 1 : 0), 0, count);
  Tensor masks = plan.temporary({count}, bits);
  fill(plan, masks.narrow(0, 0, edge), upper ? 0 : -1);
  fill(plan, masks.narrow(0, edge, count - edge), upper ? -1 : 0);
  masks.offset = rows - 1;
  masks.shape = {rows, self.size(-1)};
  masks.strides = {-1, 1};
  // The masks of several small matrices, written out, make one long row.
  constexpr int64_t kLongestRow = 4096;
  std::span<const int64_t> group = self.shape;
  while (group.size() > 2 && product(group) > std::min(kLongestRow, self.numel() / 4)) group = group.subspan(1);
  if (product(group) <= std::min(kLongestRow, self.numel() / 4)) masks = clone(plan, masks.broadcast_to(Dims(group)));
  Formula f(plan, bits);
  f.store(out.reinterpret(bits), call(Op::kAnd, f(self.reinterpret(bits)), masks));
  f.launch("Triangle");
}

void keep_triangle(Plan& plan, const Tensor& out, const Tensor& self, int64_t diagonal, bool upper) {
  constexpr int64_t kLeastBlock = 16384;   // Elements that repay a launch of their own,
  constexpr int64_t kLeastBlockRow = 256;  // in rows that repay being cut.
  require_same_dtype(out, self);
  require_shape(out, self.shape);
  if (self.empty() && upper) return;
  require_rank(self, 2, 8);
  if (self.empty()) return;
  // The edge does not reach the end of a wide matrix, whose zeros need no reading.
  const int64_t cols = self.size(-1);
  const int64_t reach = self.size(-2) + std::clamp(diagonal, -self.size(-2), cols);
  const int64_t rest = cols - round_up(std::max<int64_t>(reach, 1), 64);
  if (upper || rest < kLeastBlockRow || self.numel() / cols * rest < kLeastBlock) {
    return mask_diagonals(plan, out, self, diagonal, upper);
  }
  const int axis = self.rank() - 1;
  mask_diagonals(plan, out.narrow(axis, 0, cols - rest), self.narrow(axis, 0, cols - rest), diagonal, upper);
  fill(plan, out.narrow(axis, cols - rest, rest), 0);
}

bool fits(const Scalar& value, DType dtype) {
  if (dtype == DType::kBool || dtype == value.dtype) return true;
  const auto given = value.as<double>();
  const auto stored = value.to(dtype).as<double>();
  return is_integer(dtype) ? stored == std::trunc(given) : std::isfinite(stored) || !std::isfinite(given);
}

}  // namespace

void Tril(Plan& plan, const Tensor& self, int64_t diagonal, const Tensor& out) {
  keep_triangle(plan, out, self, diagonal, false);
}

void Triu(Plan& plan, const Tensor& self, int64_t diagonal, const Tensor& out) {
  keep_triangle(plan, out, self, diagonal, true);
}

void Diag(Plan& plan, const Tensor& self, int64_t diagonal, const Tensor& out) {
  require_same_dtype(out, self);
  if (self.empty()) return diagonal == 0 ? void() : fill(plan, out, 0);
  if (self.rank() < 2) return DiagFlat(plan, self, diagonal, out);
  require(diagonal >= -self.size(0) && diagonal <= self.size(1), "diagonal must be in [", -self.size(0), ", ",
          self.size(1), "], got ", diagonal);
  if (diagonal == -self.size(0) || diagonal == self.size(1)) return;
  copy_view(plan, out, diagonal_of(self, diagonal));
}

void DiagFlat(Plan& plan, const Tensor& self, int64_t diagonal, const Tensor& out) {
  if (self.empty()) return fill(plan, out, 0);
  require_within(Dims{diagonal}, -kLargestSize, "diagonal");
  require_shape(out, Dims(2, self.numel() + std::abs(diagonal)));
  const Tensor source = apart_from(plan, self, out);
  fill(plan, out, 0);
  copy_reshaped(plan, diagonal_of(out, diagonal), source.dtype == out.dtype ? source : clone(plan, source, out.dtype));
}

void Eye(Plan& plan, int64_t n, int64_t m, const Tensor& out) {
  require(n >= 0 && m >= 0, "n and m must not be negative, got ", n, " and ", m);
  require_shape(out, {n, m});
  fill(plan, out, 0);
  fill(plan, main_diagonal(out), 1);
}

void InplaceFillDiagonal(Plan& plan, const Tensor& selfRef, const Scalar& fillValue, bool wrap) {
  require_rank(selfRef, 2, 8);
  require(selfRef.rank() == 2 || selfRef.shape == Dims(selfRef.rank(), selfRef.size(0)), selfRef,
          " above rank 2 must have one size in all dims, got ", selfRef.shape);
  require(fits(fillValue, selfRef.dtype), "fillValue must fit ", selfRef.dtype, ", got ", fillValue.as<double>());
  // Wrapping starts a new diagonal after each gap of one row.
  const int64_t period = selfRef.size(1) + 1;
  const int64_t whole = wrap && !selfRef.empty() ? selfRef.size(0) / period : 0;
  if (whole > 0) {
    Tensor diagonals = main_diagonal(selfRef);
    diagonals.shape.insert(0, whole);
    diagonals.strides.insert(0, period * selfRef.stride(0));
    fill(plan, diagonals, fillValue);
  }
  fill(plan, main_diagonal(selfRef.narrow(0, whole * period, selfRef.size(0) - whole * period)), fillValue);
}

}  // namespace opapi::ops
