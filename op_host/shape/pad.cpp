#include "op_host/shape/pad.h"

#include <utility>

#include "op_host/elementwise/formula.h"
#include "op_host/index/tiling.h"
#include "op_host/shape/nibbles.h"
#include "op_host/shape/pad.ops.h"
#include "op_host/shape/views.h"

namespace opapi::ops {
namespace {

struct Border {
  enum Kind { kReflection, kReplication, kCircular };

  Kind kind;
  int dims;
};

Dims padded_shape(const Tensor& self, IntArray padding, const char* parameter) {
  require_within(padding, -kLargestSize, parameter);
  Dims shape = self.shape;
  for (size_t i = 0; i < padding.size(); ++i) shape[self.rank() - 1 - static_cast<int>(i / 2)] += padding[i];
  require(std::ranges::all_of(shape, [](int64_t size) { return size >= 0; }), parameter,
          " must not crop more than self has, ", self.shape, ", got ", padding);
  return shape;
}

Segment clipped(Segment segment, int64_t size) {
  const int64_t skipped = std::max<int64_t>(-segment.to, 0);
  const int64_t end = std::min(segment.to + segment.length, size);
  return {segment.to + skipped, end - segment.to - skipped, segment.from + skipped * segment.step, segment.step};
}

// The middle, and then the two borders.
InlineVector<Segment, 3> segments_of(Border::Kind kind, int64_t size, int64_t before, int64_t after) {
  const auto three = [&](int64_t left, int64_t right, int64_t step) -> InlineVector<Segment, 3> {
    const int64_t padded = before + size + after;
    return {clipped({before, size, 0}, padded), clipped({0, before, left, step}, padded),
            clipped({before + size, after, right, step}, padded)};
  };
  if (kind == Border::kReflection) return three(before, size - 2, -1);
  if (kind == Border::kReplication) return three(0, size - 1, 0);
  // What the other side crops does not wrap round.
  return three(size + std::min<int64_t>(after, 0) - before, std::max<int64_t>(-before, 0), 1);
}

std::vector<AxisSegments> checked_segments(const Tensor& padded, const Tensor& self, IntArray padding, Border border) {
  require_same_dtype(padded, self);
  require_rank(self, border.dims + 1, border.dims + 2);
  require(std::ssize(padding) == int64_t{2} * border.dims, "padding must have ", 2 * border.dims, " values, got ",
          padding);
  require(product(std::span<const int64_t>(self.shape).last(border.dims + 1)) > 0, self,
          " may be empty only in its batch dim, got ", self.shape);
  const Dims shape = padded_shape(self, padding, "padding");
  std::vector<AxisSegments> axes;
  for (size_t pair = 0; pair < padding.size(); pair += 2) {
    const int axis = self.rank() - 1 - static_cast<int>(pair / 2);
    const auto [least, most] = std::minmax(padding[pair], padding[pair + 1]);
    const int64_t limit = self.size(axis) + (border.kind == Border::kCircular ? std::min<int64_t>(least, 0) : 0);
    require(border.kind == Border::kReplication || most < limit,
            "padding must be less than the size of each dim of self, ", self.shape, ", got ", padding);
    axes.push_back({axis, segments_of(border.kind, self.size(axis), padding[pair], padding[pair + 1])});
  }
  require_shape(padded, shape);
  return axes;
}

void pad_by(Plan& plan, const Tensor& out, const Tensor& self, IntArray padding, Border border) {
  copy_segments(plan, out, self, checked_segments(out, self, padding, border));
}

// `sums` may have stride 0, along which the terms add up.
void accumulate(Plan& plan, const Tensor& sums, const Tensor& terms) {
  if (std::ranges::count(sums.strides, 0) > 0) {
    // A scatter takes colliding writes in turn. Here its index chooses nothing.
    const Tensor zero = uniform(plan, sums.shape, DType::kI32, 0);
    return launch_indexed(plan, {kernels::kScatterCombining, terms, sums, zero, zero.strides, {0, 1}});
  }
  Formula f(plan, sums.dtype);
  f.write(sums, f(sums) + terms);
}

void fold(Plan& plan, const Tensor& gradInput, const Tensor& gradOutput, const Tensor& self, IntArray padding,
          Border border) {
  require_same_dtype(gradInput, self);
  require_shape(gradInput, self.shape);
  const std::vector<AxisSegments> axes = checked_segments(gradOutput, self, padding, border);
  const Tensor terms = apart_from(plan, gradOutput, gradInput);
  const Tensor sums = is_half(self.dtype) ? plan.temporary(self.shape, DType::kF32) : gradInput;
  bool started = std::ranges::any_of(padding, [](int64_t size) { return size < 0; });
  if (started) fill(plan, sums, 0);
  for_each_piece(terms, sums, axes, [&](const Tensor& from, const Tensor& to) {
    std::exchange(started, true) ? accumulate(plan, to, from) : copy(plan, to, from);
  });
  if (is_half(self.dtype)) copy(plan, gradInput, sums);
}

}  // namespace

void pad_with(Plan& plan, const Tensor& out, const Tensor& self, IntArray padding, const Scalar& value) {
  Tensor source = apart_from(plan, self, out);
  Tensor target = out;
  std::vector<Piece> pieces;
  for (int pair = static_cast<int>(padding.size()) - 2; pair >= 0; pair -= 2) {
    const int axis = self.rank() - 1 - pair / 2;
    const Segment middle = clipped({padding[pair], self.size(axis), 0}, out.size(axis));
    if (middle.length <= 0) return fill(plan, out, value);
    const int64_t end = middle.to + middle.length;
    pieces.push_back({target.narrow(axis, 0, middle.to), std::nullopt});
    pieces.push_back({target.narrow(axis, end, out.size(axis) - end), std::nullopt});
    target = target.narrow(axis, middle.to, middle.length);
    source = source.narrow(axis, middle.from, middle.length);
  }
  pieces.insert(pieces.begin(), {target, source});  // First, as it brings in the cache lines quickest.
  copy_pieces(plan, pieces, value);
}

void ConstantPadNd(Plan& plan, const Tensor& self, IntArray pad, const Scalar& value, const Tensor& out) {
  require_same_dtype(out, self);
  require_complex_fits(value, self);
  require(pad.size() % 2 == 0 && std::ssize(pad) <= int64_t{2} * self.rank(),
          "pad must have an even number of values, ", 2 * self.rank(), " at most, got ", pad);
  if (kTinyFloatTypes.contains(self.dtype)) require_within(pad, 0, "pad");
  require_shape(out, padded_shape(self, pad, "pad"));
  require(!out.empty() || std::ranges::none_of(pad, [](int64_t size) { return size > 0; }),
          "pad must not be positive when out is empty, got ", pad, " for shape ", out.shape);
  if (self.dtype == DType::kF8E8M0) {  // Only the exponent of a float.
    const auto exponent = static_cast<uint8_t>(bits_as<uint32_t>(value.as<float>()) >> 23U);
    return pad_with(plan, out.reinterpret(DType::kU8), self.reinterpret(DType::kU8), pad, exponent);
  }
  if (bits_of(self.dtype) != 4) return pad_with(plan, out, self, pad, value);
  produce_packed(plan, out, [&](const Tensor& target) { pad_with(plan, target, unpacked(plan, self), pad, value); });
}

void ReflectionPad1d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {Border::kReflection, 1});
}

void ReflectionPad1dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                             const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {Border::kReflection, 1});
}

void ReflectionPad2d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {Border::kReflection, 2});
}

void ReflectionPad2dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                             const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {Border::kReflection, 2});
}

void ReflectionPad3d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {Border::kReflection, 3});
}

void ReflectionPad3dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                             const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {Border::kReflection, 3});
}

void ReplicationPad1d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {Border::kReplication, 1});
}

void ReplicationPad1dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                              const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {Border::kReplication, 1});
}

void ReplicationPad2d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {Border::kReplication, 2});
}

void ReplicationPad2dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                              const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {Border::kReplication, 2});
}

void ReplicationPad3d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {Border::kReplication, 3});
}

void ReplicationPad3dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                              const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {Border::kReplication, 3});
}

void CircularPad2d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {Border::kCircular, 2});
}

void CircularPad2dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                           const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {Border::kCircular, 2});
}

void CircularPad3d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {Border::kCircular, 3});
}

void CircularPad3dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                           const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {Border::kCircular, 3});
}

}  // namespace opapi::ops
