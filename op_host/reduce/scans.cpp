// Running sums, products and extremes.
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/selection/selection.h"
#include "op_host/reduce/scans.ops.h"
#include "op_host/reduce/statistics.h"
#include "op_kernel/reduce/scan.h"
#include "runtime/thread_pool.h"

namespace opapi::ops {
namespace {

using kernels::ScanTiling;

constexpr int64_t kDirectScanBytes = 64 << 10;
constexpr int64_t kStagedScanTile = 2048;  // Elements.
constexpr int64_t kShortScan = 32;         // Shorter ones run faster side by side.
constexpr int64_t kFewLanes = 16;
constexpr int64_t kFewestColumns = 256;
constexpr int64_t kMostColumns = 1024;

// The axes other than the scanned one. The last holds the lanes.
Axes lanes_of(std::span<const Tensor* const> views, int axis) {
  Axes axes{views[0]->shape, {}};
  const int64_t length = std::exchange(axes.shape[axis], 1);
  for (const Tensor* view : views) axes.strides.push_back(view->strides);
  axes.simplify(1);
  if (length * axes.shape.back() < kFewestColumns) {
    const auto longest = std::ranges::max_element(axes.shape) - axes.shape.begin();
    std::swap(axes.shape[longest], axes.shape.back());
    for (Dims& strides : axes.strides) std::swap(strides[longest], strides.back());
  }
  return axes;
}

void choose_scan_tile(ScanTiling& data, int64_t elements, int64_t outer) {
  if (data.direction == simd::Direction::kAlongRows) {
    // Lanes that interleave share their tiles.
    data.tile_length = std::min(
        data.length, elements / (data.values.steps.col > data.values.steps.row ? std::min(data.lanes, kFewLanes) : 1));
    data.tile_lanes = std::min(data.lanes, elements / data.tile_length);
  } else {
    const int64_t share = round_up(ceil_div(data.lanes, ceil_div(4, outer)), 64);
    const int64_t widest = elements / std::min<int64_t>(data.length, 8);
    data.tile_lanes = std::min({data.lanes, std::clamp(share, kFewestColumns, kMostColumns), widest});
    data.tile_length = std::min(data.length, elements / data.tile_lanes);
  }
}

// Columns do not affect each other, so a host with more threads than groups gets narrower ones, as parts of the same
// blocks. Wide ones run faster on each thread.
void narrow_for_threads(ScanTiling& data, Tiling& tiling, int64_t outer, int64_t most_parts) {
  constexpr int64_t kNarrowest = 64;
  const int64_t parts = std::min<int64_t>(runtime::thread_count(), most_parts);
  if (parts <= data.groups) return;
  data.tile_lanes = std::min(data.tile_lanes, round_up(ceil_div(data.lanes, ceil_div(parts, outer)), kNarrowest));
  data.groups = outer * ceil_div(data.lanes, data.tile_lanes);
  tiling.parts_per_block = ceil_div(data.groups, tiling.blocks);
}

struct Scan {
  const char* name;
  Combine combine;
  bool reverse = false;
};

// All have one shape, of rank 1 or more, and `input` is apart from the outputs or is `values` itself.
void launch_scan(Plan& plan, Scan scan, int axis, const Tensor& input, const Tensor& values,
                 const std::optional<Tensor>& indices = std::nullopt) {
  if (input.empty()) return;
  const Tensor* const views[] = {&values, &input, indices ? &*indices : &values};
  const Axes axes = lanes_of(views, axis);
  DType total = simd::total_of(values.dtype);
  if (total == DType::kU8 || (indices && total == DType::kI32)) total = indices ? DType::kI64 : DType::kI32;
  ScanTiling data{.staged = simd::lane_of(values.dtype) == DType::kF32 ? DType::kF32 : total};
  data.length = input.size(axis);
  data.lanes = axes.shape.back();
  const bool along = data.lanes < kFewLanes ? data.length >= data.lanes
                                            : data.length >= kShortScan && values.stride(axis) < axes.strides[0].back();
  data.direction = along ? simd::Direction::kAlongRows : simd::Direction::kDownColumns;

  kernels::ScanView* const described[] = {&data.values, &data.input, &data.indices};
  const int64_t sign = scan.reverse ? -1 : 1;
  for (int i = 0; i < 3; ++i) {
    const DType dtype = views[i]->dtype;
    const auto [col, row] = data.oriented(sign * views[i]->stride(axis), axes.strides[i].back());
    const bool direct =
        col == 1 && (dtype == data.staged || (is_half(dtype) && data.staged == DType::kF32 && !indices));
    const int64_t start = scan.reverse ? (data.length - 1) * views[i]->stride(axis) * size_of(dtype) : 0;
    *described[i] = {dtype, direct, start, {col, row}, {}};
  }
  const int64_t outer = product(axes.shape) / data.lanes;
  const bool stays = data.input.direct && data.values.direct && !indices;
  choose_scan_tile(data, stays ? kDirectScanBytes / size_of(data.staged) : kStagedScanTile, outer);
  data.groups = outer * ceil_div(data.lanes, data.tile_lanes);
  const int64_t work = 2 * input.numel();
  const int64_t wanted = blocks_for(input.numel(), work);
  // Sharing the scanned axis costs a second pass over the input.
  const bool splits = data.groups == 1 && scan.combine == Combine::kSum && wanted >= 8;
  data.splits = splits ? std::min(wanted, ceil_div(data.length, data.tile_length)) : 1;
  const Engine engine = engine_for(values.dtype);
  Tiling tiling = spread(data.groups * data.splits, work, kernels::kScanWrite, engine);
  if (!along && !splits) {
    const Tiling finest = spread(input.numel(), work, 0, engine);
    narrow_for_threads(data, tiling, outer, finest.blocks * finest.parts_per_block);
  }
  const bool compensates = scan.combine == Combine::kSum && (data.staged == DType::kF64 || is_complex(data.staged));
  data.totals = {scan.combine, total, compensates, data.tile_lanes};

  const int lane_axis = axes.shape.size() - 1;
  data.rank = lane_axis + 2;
  std::ranges::copy(axes.shape, data.tiles);
  data.tiles[lane_axis] = ceil_div(data.lanes, data.tile_lanes);
  data.tiles[lane_axis + 1] = ceil_div(data.length, data.tile_length);
  for (int i = 0; i < 3; ++i) {
    const int64_t width = size_of(views[i]->dtype);
    int64_t* strides = described[i]->tile_strides;
    std::ranges::transform(axes.strides[i], strides, [&](int64_t stride) { return stride * width; });
    strides[lane_axis] *= data.tile_lanes;
    strides[lane_axis + 1] = sign * views[i]->stride(axis) * data.tile_length * width;
  }
  if (simd::outgrows_caches(input.bytes() + values.bytes())) {
    data.streaming = plan.overlap(values, input) == Plan::Overlap::kNone;
    const int64_t next_row = data.input.steps.row * size_of(input.dtype);
    data.ahead = along || std::abs(next_row) < simd::kPrefetchBytes || std::abs(next_row) > INT32_MAX
                     ? simd::kPrefetchBytes
                     : static_cast<int32_t>(next_row);
  }

  const Kernel kernel = tile_kernel<kernels::scan>(scan.name, engine);
  std::optional<Tensor> parts;
  if (data.splits > 1) {
    parts = plan.temporary({data.groups * data.splits * data.totals.record_bytes()}, DType::kU8);
    const std::optional<Tensor> none;
    plan.launch(kernel, {tiling.blocks, kernels::kScanTotals, tiling.parts_per_block}, {input, none, none, parts},
                data);
  }
  plan.launch(kernel, tiling, {input, values, indices, parts}, data);
}

void accumulate_along(Plan& plan, Scan scan, const Tensor& self, int64_t dim, bool exclusive, const Tensor& out) {
  require_shape(out, self.shape);
  const int axis = wrap_dim(dim, self.rank());
  if (self.empty()) return;
  // The input is cast to the output's dtype first. Wrapping integers need no such pass.
  const bool casts = self.dtype != out.dtype && !(is_integer(out.dtype) && can_cast(self.dtype, out.dtype)) &&
                     !(is_half(self.dtype) && out.dtype == DType::kF32);
  const Tensor input = at_least_vector(casts ? clone(plan, self, out.dtype) : apart_from(plan, self, out, !exclusive));
  const Tensor target = at_least_vector(out);
  if (!exclusive) return launch_scan(plan, scan, axis, input, target);
  const int64_t rest = input.size(axis) - 1;
  const int64_t ahead = scan.reverse ? 1 : 0;
  launch_scan(plan, scan, axis, input.narrow(axis, ahead, rest), target.narrow(axis, 1 - ahead, rest));
  fill(plan, target.select(axis, ahead * rest), 0);
}

void running_extreme(Plan& plan, Scan scan, const Tensor& self, int64_t dim, const Tensor& values,
                     const Tensor& indices) {
  require_shape(values, self.shape);
  require_shape(indices, self.shape);
  const int axis = wrap_dim(dim, self.rank());
  const Tensor input = at_least_vector(apart_from(plan, apart_from(plan, self, values, true), indices));
  require_room_for_index(indices, input.size(axis) - 1);
  if (values.dtype == self.dtype) {
    return launch_scan(plan, scan, axis, input, at_least_vector(values), at_least_vector(indices));
  }
  const Tensor found = plan.temporary(input.shape, self.dtype);
  launch_scan(plan, scan, axis, input, found, at_least_vector(indices));
  copy(plan, at_least_vector(values), found);
}

}  // namespace

void Cumsum(Plan& plan, const Tensor& self, int64_t dim, DType dtype, const Tensor& out) {
  require_dtype_argument(dtype, out);
  accumulate_along(plan, {"Cumsum", Combine::kSum}, self, dim, false, out);
}

void CumsumV2(Plan& plan, const Tensor& self, int64_t dim, bool exclusive, bool reverse, const Tensor& out) {
  require_same_dtype(out, self);
  accumulate_along(plan, {"Cumsum", Combine::kSum, reverse}, self, dim, exclusive, out);
}

void Cumprod(Plan& plan, const Tensor& input, const Scalar& dim, DType dtype, const Tensor& out) {
  require(dim.dtype == DType::kI32 || dim.dtype == DType::kI64, "dim must be an integer of 32 or 64 bits, got ",
          dim.dtype);
  if (dtype != DType::kUndefined) require_dtype_argument(dtype, out);
  accumulate_along(plan, {"Cumprod", Combine::kProduct}, input, dim.as<int64_t>(), false, out);
}

void Cummax(Plan& plan, const Tensor& self, int64_t dim, const Tensor& valuesOut, const Tensor& indicesOut) {
  require_rank(self, 1, 8);
  running_extreme(plan, {"Cummax", Combine::kArgMax}, self, dim, valuesOut, indicesOut);
}

void Cummin(Plan& plan, const Tensor& self, int64_t dim, const Tensor& valuesOut, const Tensor& indicesOut) {
  running_extreme(plan, {"Cummin", Combine::kArgMin}, self, dim, valuesOut, indicesOut);
}

}  // namespace opapi::ops
