#include "op_host/shape/pad.h"

#include "executor/formats.h"
#include "op_host/common/scalars.h"
#include "op_host/common/slabs.h"
#include "op_host/common/tiling.h"
#include "op_host/shape/nibbles.h"
#include "op_host/shape/pad.ops.h"
#include "op_host/shape/views.h"
#include "op_kernel/common/long_sums.h"
#include "op_kernel/shape/borders.h"
#include "opapi/vector_unit.h"

namespace opapi::ops {
namespace {

struct Border {
  enum Kind { kReflection, kReplication, kCircular };

  Kind kind;
  int dims;
  bool may_span_self = false;      // A border may be as wide as the dim that it pads.
  bool may_lack_channels = false;  // If there is no batch dim.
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

kernels::BorderAxis border_axis(Border::Kind kind, int64_t size, int64_t before, int64_t after) {
  const int64_t padded = before + size + after;
  if (kind == Border::kReflection) return {size, padded, before, before, size - 2, -1};
  if (kind == Border::kReplication) return {size, padded, before, 0, size - 1, 0};
  // What the other side crops does not wrap round.
  return {size, padded, before, size + std::min<int64_t>(after, 0) - before, std::max<int64_t>(-before, 0), 1};
}

// The middle, and then the two borders.
InlineVector<Segment, 3> segments_of(const kernels::BorderAxis& axis) {
  const int64_t end = axis.before + axis.size;
  return {clipped({axis.before, axis.size, 0}, axis.padded),
          clipped({0, axis.before, axis.left, axis.step}, axis.padded),
          clipped({end, axis.padded - end, axis.right, axis.step}, axis.padded)};
}

kernels::BordersTiling checked_borders(const Tensor& padded, const Tensor& self, IntArray padding, Border border) {
  require_same_dtype(padded, self);
  require_rank(self, border.dims + 1, border.dims + 2);
  require(std::ssize(padding) == int64_t{2} * border.dims, "padding must have ", 2 * border.dims, " values, got ",
          padding);
  const int filled = border.may_lack_channels ? self.rank() - 1 : border.dims + 1;
  require(product(std::span<const int64_t>(self.shape).last(filled)) > 0, self,
          " may be empty only in its batch dim, got ", self.shape);
  const Dims shape = padded_shape(self, padding, "padding");
  kernels::BordersTiling tiling{product(std::span(shape).first(self.rank() - border.dims)), {}, self.dtype};
  for (size_t pair = 0; pair < padding.size(); pair += 2) {
    const int axis = self.rank() - 1 - static_cast<int>(pair / 2);
    const auto [least, most] = std::minmax(padding[pair], padding[pair + 1]);
    const int64_t limit = self.size(axis) + (border.kind == Border::kCircular ? std::min<int64_t>(least, 0) : 0);
    require(border.kind == Border::kReplication || most < limit + (border.may_span_self ? 1 : 0), "padding must be ",
            border.may_span_self ? "at most" : "less than", " the size of each dim of self, ", self.shape, ", got ",
            padding);
    tiling.axes[2 - pair / 2] = border_axis(border.kind, self.size(axis), padding[pair], padding[pair + 1]);
  }
  require_shape(padded, shape);
  return tiling;
}

void pad_by(Plan& plan, const Tensor& out, const Tensor& self, IntArray padding, Border border) {
  constexpr int64_t kLongRow = 4096;  // Pieces can cut and stream such rows.
  const kernels::BordersTiling tiling = checked_borders(out, self, padding, border);
  if (out.empty()) return;
  if (out.is_contiguous() && out.size(-1) < kLongRow) {
    return plan.launch(tile_kernel<kernels::pad_borders>("PadBorders"),
                       spread(out.numel() / out.size(-1), out.bytes() / 4 + out.numel()),
                       {out, apart_from(plan, contiguous(plan, self), out)}, tiling);
  }
  std::vector<AxisSegments> axes;
  for (int back = 1; back <= border.dims; ++back)
    axes.push_back({self.rank() - back, segments_of(tiling.axes[3 - back])});
  copy_segments(plan, out, self, axes);
}

// The most padded rows that repeat one plain row, along an axis whose borders repeat its ends.
int64_t most_replicas(const kernels::BorderAxis& axis) {
  if (axis.step != 0) return 1;
  return axis.size == 1 ? axis.padded : 1 + std::max({int64_t{0}, axis.before, axis.padded - axis.before - axis.size});
}

void require_narrow_border(IntArray padding) {
  constexpr int64_t kWidest = 7;
  const auto [least, most] = std::ranges::minmax(padding);
  require(least >= 0 && (most <= kWidest || (padding[2] == 0 && padding[3] == 0)),
          "padding for DT_BFLOAT16 must not be negative, nor above ", kWidest, " if it pads the height, got ", padding);
}

void fold(Plan& plan, const Tensor& gradInput, const Tensor& gradOutput, const Tensor& self, IntArray padding,
          Border border) {
  require_same_dtype(gradInput, self);
  require_shape(gradInput, self.shape);
  kernels::BordersTiling tiling = checked_borders(gradOutput, self, padding, border);
  if (self.dtype == DType::kBF16 && border.dims == 2 && border.kind != Border::kCircular)
    require_narrow_border(padding);
  if (gradOutput.empty()) return fill(plan, gradInput, 0);
  tiling.dtype = simd::lane_of(self.dtype);
  const bool in_float = tiling.dtype == DType::kF32 &&
                        most_replicas(tiling.axes[0]) * most_replicas(tiling.axes[1]) <= kernels::kFloatRun;
  const bool fits = gradOutput.size(-1) * size_of(tiling.dtype) <= kernels::kBorderTileBytes;
  const Engine engine = in_float && fits ? Engine::kVector : Engine::kAiCpu;
  const DType sum_dtype = tiling.sum_dtype = in_float ? DType::kF32 : promote_types(tiling.dtype, DType::kF64);
  const Tensor gradient = apart_from(plan, gradOutput, gradInput);
  const int leading = self.rank() - border.dims;
  const int64_t copied =
      gradient.dtype == sum_dtype && gradient.is_contiguous() ? 0 : 2 * gradient.numel() * size_of(sum_dtype);
  for (const Slab& slab : slabs_of(IntArray(self.shape).first(leading), copied)) {
    const Tensor terms = contiguous(plan, slab(gradient), tiling.dtype);
    tiling.volumes = product(IntArray(terms.shape).first(leading));
    produce_contiguous(plan, slab(gradInput), sum_dtype, [&](const Tensor& sums) {
      plan.launch(tile_kernel<kernels::fold_borders>("FoldBorders", engine),
                  spread(tiling.volumes, 2 * terms.numel(), 0, engine), {terms, sums}, tiling);
    });
  }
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
  if (self.format != ACL_FORMAT_ND) require_same_format(out, self);
  const bool grows = std::ranges::any_of(pad, [](int64_t size) { return size > 0; });
  for (size_t i = 0; i < pad.size(); ++i) {
    const int dim = -1 - static_cast<int>(i / 2);
    require(self.size(dim) + pad[i] >= 0, "pad must not crop more than self has, ", self.shape, ", got ", pad);
    require(out.size(dim) > 0 || !grows, "pad must not be positive when a padded dim ends up empty, got ", pad,
            " for shape ", out.shape);
  }
  if (out.empty()) return;
  if (self.dtype == DType::kF8E8M0) {  // Only the exponent of a float.
    const auto exponent = static_cast<uint8_t>(bits_as<uint32_t>(value.as<float>()) >> 23U);
    return pad_with(plan, out.reinterpret(DType::kU8), self.reinterpret(DType::kU8), pad, exponent);
  }
  const Scalar element = as_element(value, self.dtype);
  if (bits_of(self.dtype) != 4) return pad_with(plan, out, self, pad, element);
  produce_packed(plan, out, [&](const Tensor& target) { pad_with(plan, target, unpacked(plan, self), pad, element); });
}

void ReflectionPad1d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {Border::kReflection, 1});
}

void ReflectionPad1dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                             const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {.kind = Border::kReflection, .dims = 1, .may_lack_channels = true});
}

void ReflectionPad2d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {Border::kReflection, 2});
}

void ReflectionPad2dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                             const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {.kind = Border::kReflection, .dims = 2, .may_lack_channels = true});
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
  pad_by(plan, out, self, padding, {.kind = Border::kCircular, .dims = 2, .may_span_self = true});
}

void CircularPad2dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                           const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {Border::kCircular, 2});
}

void CircularPad3d(Plan& plan, const Tensor& self, IntArray padding, const Tensor& out) {
  pad_by(plan, out, self, padding, {.kind = Border::kCircular, .dims = 3, .may_span_self = true});
}

void CircularPad3dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, IntArray padding,
                           const Tensor& gradInput) {
  fold(plan, gradInput, gradOutput, self, padding, {Border::kCircular, 3});
}

}  // namespace opapi::ops
