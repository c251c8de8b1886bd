#include "op_host/resample/separable.h"

#include <cstring>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/tiling.h"
#include "op_kernel/resample/aicpu/long_axis.h"
#include "op_kernel/resample/separable.h"

namespace opapi::ops {
namespace {

using kernels::AxisFilter;
using kernels::PlanesTiling;
using kernels::Range;
using kernels::RowPass;

bool is_streamed(const Tensor& to, const Tensor& from) {
  return to.bytes() > from.bytes() && simd::outgrows_caches(to.bytes() + from.bytes());
}

// Tiling data, and the tables that follow it.
template <class Data>
class TilingWithTables {
 public:
  Data data{};

  // `table` is a member of the data.
  template <class T>
  void append(kernels::Table<T>& table, const std::vector<T>& values) {
    constexpr size_t kLine = 64;
    bytes_.resize((bytes_.size() + kLine - 1) / kLine * kLine);
    table.offset = std::ssize(bytes_) - (reinterpret_cast<std::byte*>(&table) - reinterpret_cast<std::byte*>(&data));
    const auto added = std::as_bytes(std::span(values));
    bytes_.insert(bytes_.end(), added.begin(), added.end());
  }

  template <class Weight>
  void append_lists(kernels::TiledAxis<Weight>& tables, const AxisTaps& axis) {
    std::vector<simd::Tap<Weight>> taps;
    taps.reserve(axis.taps.size());
    for (const auto& tap : axis.taps) taps.push_back({tap.source, static_cast<Weight>(tap.weight)});
    tables.from = axis.sources;
    tables.to = axis.results();
    append(tables.starts, axis.starts);
    append(tables.taps, taps);
  }

  void launch(Plan& plan, const Kernel& kernel, const Tensor& to, const Tensor& from) {
    data.from_dtype = from.dtype;
    data.to_dtype = to.dtype;
    data.streaming = is_streamed(to, from);
    std::memcpy(bytes_.data(), &data, sizeof(Data));
    const Tiling tiling = spread(data.items(), to.numel() + from.numel(), 0, kernel.engine);
    std::memcpy(plan.launch_with_space(kernel, tiling, {to, from}, bytes_.size()), bytes_.data(), bytes_.size());
  }

 private:
  std::vector<std::byte> bytes_{sizeof(Data)};
};

int64_t longest(const std::vector<Range>& spans) {
  int64_t length = 0;
  for (const Range& span : spans) length = std::max(length, span.end - span.begin);
  return length;
}

template <class Weight>
void launch_axis(Plan& plan, const Tensor& to, const Tensor& from, int dim, const AxisTaps& taps) {
  constexpr int64_t kRoom = kernels::kResampleBytes / sizeof(Weight);
  constexpr int64_t kWidestStrip = 4096;
  constexpr int64_t kStripUnit = 64;  // Four of the widest vectors.
  TilingWithTables<kernels::AxisTiling<Weight>> tiling;
  kernels::AxisTiling<Weight>& data = tiling.data;
  tiling.append_lists(data.axis, taps);
  data.outer = product(std::span<const int64_t>(to.shape).first(dim));
  data.inner = to.numel() / data.outer / to.size(dim);
  data.strip = std::min(data.inner, kWidestStrip);
  data.axis.tile = data.axis.to;
  std::vector<Range> spans = taps.spans(data.axis.tile);
  while ((longest(spans) + data.axis.tile) * data.strip > kRoom && data.axis.tile > 1) {
    data.axis.tile = std::min(data.axis.tile / 2, kRoom / data.strip);
    spans = taps.spans(data.axis.tile);
  }
  data.most_sources = longest(spans);
  tiling.append(data.axis.spans, spans);
  const int64_t rows = data.most_sources + data.axis.tile;
  if (rows * data.strip > kRoom) data.strip = kRoom / rows / kStripUnit * kStripUnit;
  const int64_t shares = blocks_for(data.outer, to.numel() + from.numel());
  data.outers_per_tile = data.axis.tiles() > 1 ? 1 : std::min(kRoom / (rows * data.strip), data.outer / shares);
  tiling.launch(plan, tile_kernel<kernels::resample_axis<Weight>>("ResampleAxis", engine_for(to.dtype)), to, from);
}

// The axes of [planes, depth, rows, columns, channels].
enum Axis : uint8_t { kDepth = 1, kRows, kCols, kChannels };

// Cuts planes into tiles that fit the core's buffer.
class PlanesPass {
 public:
  // `rows` is null if they keep their number.
  PlanesPass(const Dims& from, const AxisTaps* rows, const AxisTaps& cols) : rows_(rows), cols_(cols) {
    PlanesTiling& data = tiling_.data;
    data.channels = from[kChannels];
    data.lanes = simd::shuffle_lanes();
    data.rows.from = rows != nullptr ? rows->sources : 1;
    data.rows.to = rows != nullptr ? rows->results() : 1;
    data.cols.from = cols.sources;
    data.cols.to = cols.results();
    // A pass along the columns of few channels is the dearer one, so it gets the fewer rows.
    const bool rows_last = data.rows.to > data.rows.from && data.channels < kFewChannels;
    data.row_pass = rows == nullptr ? RowPass::kNone : rows_last ? RowPass::kLast : RowPass::kFirst;
    fits_ = choose_tile();
  }

  bool fits() const { return fits_; }

  void launch(Plan& plan, const Tensor& to, const Tensor& from) {
    PlanesTiling& data = tiling_.data;
    data.planes = from.size(0) * from.size(kDepth) * from.size(kRows) / data.rows.from;
    const int64_t shares = blocks_for(data.planes, to.numel() + from.numel());
    data.planes_per_tile = data.rows.tiles() > 1 ? 1 : std::min(kRoom / data.room.total(), data.planes / shares);
    tiling_.append(data.rows.spans, row_spans_);
    tiling_.append(data.cols.spans, col_spans_);
    if (rows_ != nullptr) tiling_.append_lists(data.rows, *rows_);
    const ShuffleTables shuffles = shuffles_of(cols_, data.channels, data.lanes);
    data.shuffles = !shuffles.bases.empty();
    if (data.shuffles) {
      data.wide = shuffles.wide;
      tiling_.append(data.shuffle_starts, shuffles.starts);
      tiling_.append(data.bases, shuffles.bases);
      tiling_.append(data.picks, shuffles.picks);
      tiling_.append(data.weights, shuffles.weights);
    } else {
      tiling_.append_lists(data.cols, cols_);
    }
    tiling_.launch(plan, tile_kernel<kernels::resample_planes>("ResamplePlanes"), to, from);
  }

 private:
  static constexpr int64_t kAlignment = 16;  // Floats: the widest vector.
  static constexpr int64_t kFewChannels = kAlignment;
  static constexpr int64_t kRoom = kernels::kResampleBytes / sizeof(float);

  kernels::PlanesRoom room() const {
    const PlanesTiling& data = tiling_.data;
    const int64_t rows = longest(row_spans_);
    const int64_t read = longest(col_spans_) * data.channels;
    const int64_t written = data.cols.tile * data.channels;
    if (data.row_pass == RowPass::kLast) return {0, rows * read, rows * written, data.rows.tile * written};
    return {data.row_pass == RowPass::kFirst ? rows * read : 0, data.rows.tile * read, 0, data.rows.tile * written};
  }

  bool choose_tile() {
    PlanesTiling& data = tiling_.data;
    // Tiles of shuffled rows start on a vector. Rows that are blended last are partly made twice, so tiles stay tall.
    const int64_t unit = data.channels < kFewChannels ? kAlignment : 1;
    const int64_t fewest_sources = data.row_pass == RowPass::kLast ? 12 : 0;
    const int64_t fewest_rows = data.channels < kFewChannels ? 4 : 1;
    constexpr int64_t kLongestRow = 4096;
    data.rows.tile = data.rows.to;
    data.cols.tile = rows_ != nullptr ? data.cols.to : std::min(data.cols.to, kLongestRow);
    for (;;) {
      row_spans_ = rows_ != nullptr ? rows_->spans(data.rows.tile) : std::vector<Range>{{0, 1}};
      col_spans_ = cols_.spans(data.cols.tile);
      const bool can_narrow = data.cols.tile > unit;
      const bool is_tall = data.rows.tile > fewest_rows && longest(row_spans_) > fewest_sources;
      data.room = room();
      if (data.room.total() <= kRoom) return true;
      if (data.rows.tile > 1 && (is_tall || !can_narrow)) {
        data.rows.tile = data.rows.tile > 8 ? (data.rows.tile + 7) / 8 * 4 : (data.rows.tile + 1) / 2;
      } else if (can_narrow) {
        data.cols.tile = (data.cols.tile + 2 * unit - 1) / (2 * unit) * unit;
      } else {
        return false;
      }
    }
  }

  TilingWithTables<PlanesTiling> tiling_;
  const AxisTaps* rows_;
  const AxisTaps& cols_;
  std::vector<Range> row_spans_;
  std::vector<Range> col_spans_;
  bool fits_;
};

// From `from` to `to`, which both have the five axes.
AxisFilter filter_along(int dim, const Tensor& to, const Tensor& from, const Resampling& how) {
  const int64_t original = (how.backward ? to : from).size(dim);
  const int64_t resized = (how.backward ? from : to).size(dim);
  const double scale = original == resized ? 0 : how.scales[how.scales.size() - (kChannels - dim)];
  return {how.filter, original, resized, how.align_corners, scale, from.dtype == DType::kF64};
}

// Whether making the tables would take no more memory than the result does, or little anyway.
bool affords_tables(int dim, const Tensor& to, const Tensor& from, const Resampling& how) {
  constexpr int64_t kBytesPerTap = 64;
  constexpr int64_t kLittle = 8 << 20;
  const AxisFilter filter = filter_along(dim, to, from, how);
  return std::max(filter.results() * filter.most_taps(), to.size(dim)) <= std::max(kLittle, to.bytes()) / kBytesPerTap;
}

std::optional<AxisTaps> taps_along(int dim, const Tensor& to, const Tensor& from, const Resampling& how) {
  if (!affords_tables(dim, to, from, how)) return std::nullopt;
  AxisTaps taps = taps_of(filter_along(dim, to, from, how));
  if (how.backward) taps = taps.transposed();
  if (taps.longest_list() > simd::kMostTaps) return std::nullopt;
  return taps;
}

void launch_long_axis(Plan& plan, const Tensor& to, const Tensor& from, int dim, const Resampling& how) {
  constexpr int64_t kSums = kernels::LongAxisTiling::kSums;
  constexpr int64_t kWidestStrip = 512;
  const int64_t outer = product(std::span<const int64_t>(to.shape).first(dim));
  const int64_t inner = to.numel() / outer / to.size(dim);
  const int64_t work = 4 * (to.numel() + from.numel());
  // The more rows and columns a tile has, the fewer times each tap is found.
  const int64_t cols = std::min(inner, kWidestStrip);
  const int64_t length = std::min(to.size(dim), kSums / std::min(outer * cols, kWidestStrip));
  const int64_t shares = ceil_div(blocks_for(outer, work), ceil_div(to.size(dim), length));
  const kernels::LongAxisTiling tiling{filter_along(dim, to, from, how),
                                       how.backward,
                                       from.dtype,
                                       to.dtype,
                                       from.size(dim),
                                       {outer, to.size(dim), inner},
                                       {std::min(ceil_div(outer, shares), kSums / (length * cols)), length, cols}};
  plan.launch(aicpu_kernel<kernels::resample_long_axis>("ResampleLongAxis"), {blocks_for(tiling.items(), work)},
              {to, from}, tiling);
}

bool only_picks(const Resampling& how) {
  return !how.backward && (how.filter == Filter::kNearest || how.filter == Filter::kNearestExact);
}

bool picks_few(const Tensor& to, const Tensor& from, const Resampling& how) {
  return only_picks(how) && 6 * to.numel() <= from.numel();
}

// Long pixels need no shuffles, and other types than floats and halves have none.
bool is_best_copied(const Tensor& to, const Tensor& from, const Resampling& how) {
  constexpr int64_t kLongPixel = 32;
  if (!only_picks(how)) return false;
  for (int dim = kDepth; dim <= kCols; ++dim) {
    if (from.size(dim) != to.size(dim) && !affords_tables(dim, to, from, how)) return true;
  }
  return picks_few(to, from, how) || simd::lane_of(from.dtype) != DType::kF32 ||
         from.size(kChannels) * size_of(from.dtype) >= kLongPixel;
}

void pick_pixels(Plan& plan, const Tensor& to, const Tensor& from, const Resampling& how) {
  kernels::PixelsTiling tiling{to.size(0), {}, to.size(kChannels) * size_of(to.dtype), {}, is_streamed(to, from)};
  for (int dim = 0; dim <= kCols; ++dim) tiling.pitches[dim] = from.stride(dim) * size_of(from.dtype);
  for (int dim = kDepth; dim <= kCols; ++dim) tiling.axes[dim - kDepth] = filter_along(dim, to, from, how);
  plan.launch(tile_kernel<kernels::pick_pixels>("PickPixels"), spread(tiling.items(), to.numel() + from.numel()),
              {to, from}, tiling);
}

// Resizes the axes from `first` to `last`.
struct Pass {
  int first;
  int last;
  double growth;
};

// Both have the five axes, and differ in shape. They are row-major, but for a source whose pixels are only picked.
void run_passes(Plan& plan, const Tensor& to, Tensor from, const Resampling& how) {
  if (is_best_copied(to, from, how)) return pick_pixels(plan, to, from, how);
  std::optional<AxisTaps> taps[kChannels];
  InlineVector<Pass, 3> passes;
  for (int dim = kDepth; dim <= kCols; ++dim) {
    if (from.size(dim) == to.size(dim)) continue;
    taps[dim] = taps_along(dim, to, from, how);
    passes.push_back({dim, dim, static_cast<double>(to.size(dim)) / static_cast<double>(from.size(dim))});
  }
  const bool doubles = to.dtype == DType::kF64;
  std::optional<PlanesPass> planes;
  if (!doubles && taps[kCols]) {
    planes.emplace(from.shape, taps[kRows] ? &*taps[kRows] : nullptr, *taps[kCols]);
    if (!planes->fits()) planes.reset();
  }
  if (planes && taps[kRows]) {
    const double growth = passes.back().growth;
    passes.pop_back();
    passes.back() = {kRows, kCols, passes.back().growth * growth};
  }
  // So no intermediate result is larger than both tensors.
  std::ranges::stable_sort(passes, {}, &Pass::growth);
  for (const Pass& pass : passes) {
    Dims shape = from.shape;
    for (int dim = pass.first; dim <= pass.last; ++dim) shape[dim] = to.size(dim);
    const Tensor next = &pass == &passes.back() ? to : plan.temporary(shape, simd::lane_of(to.dtype));
    if (planes && pass.last == kCols) {
      planes->launch(plan, next, from);
    } else if (!taps[pass.last]) {
      launch_long_axis(plan, next, from, pass.last, how);
    } else if (doubles) {
      launch_axis<double>(plan, next, from, pass.last, *taps[pass.last]);
    } else {
      launch_axis<float>(plan, next, from, pass.last, *taps[pass.last]);
    }
    from = next;
  }
}

}  // namespace

void resample(Plan& plan, const Tensor& to, const Tensor& from, const Resampling& how) {
  if (to.empty()) return;
  if (to.shape == from.shape) return copy(plan, to, from);
  // If the two lie differently, the smaller one is copied.
  const bool interleaved = interleaves_channels(to.numel() > from.numel() ? to : from);
  const auto arranged = [&](const Tensor& images) { return interleaved ? images.move_dim(1, -1) : images; };
  const auto five_axes = [&](const Dims& images) {
    Dims shape{images[0] * (interleaved ? 1 : images[1]), 1, 1, 1, interleaved ? images[1] : 1};
    for (int dim = 2; dim < images.size(); ++dim) shape[kChannels - images.size() + dim] = images[dim];
    return shape;
  };
  const Tensor view = arranged(from);
  const bool stays = (picks_few(to, from, how) || (only_picks(how) && to.dtype == DType::kF64)) &&
                     view.can_reshape(five_axes(from.shape)) && (!interleaved || view.stride(-1) == 1);
  const Tensor source = apart_from(plan, stays ? view : contiguous(plan, view), to);
  produce_contiguous(plan, arranged(to), to.dtype, [&](const Tensor& target) {
    run_passes(plan, target.reshape(five_axes(to.shape)), source.reshape(five_axes(from.shape)), how);
  });
}

}  // namespace opapi::ops
