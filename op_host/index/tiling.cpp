// Cuts a gather or scatter into tiles, and shares them among cores.
#include "op_host/index/tiling.h"

#include <bit>

#include "op_host/common/tiling.h"

namespace opapi::ops {
namespace {

using kernels::IndexedSteps;
using kernels::IndexedTiling;

constexpr int64_t kTileBytes = int64_t{64} << 10;
constexpr int64_t kRowPartBytes = int64_t{16} << 10;
constexpr int64_t kShortLine = 16;
constexpr int64_t kLeastStripe = 1024;  // Bytes. Cores that write neighbouring cache lines slow each other down.
constexpr int64_t kWidestStripe = int64_t{64} << 10;  // Narrow ones use few of a cache's sets; wide ones share badly.

enum Operand { kOrder, kDense, kTable, kIndex, kPosition };

class Tiler {
 public:
  explicit Tiler(const IndexedLaunch& launch) : launch_(launch), scatters_(launch.mode >= kernels::kScatter) {
    axes_.shape = launch.dense.shape;
    axes_.strides = {scatters_ ? row_major_strides(axes_.shape) : launch.dense.strides, launch.dense.strides,
                     launch.table.strides, launch.index.strides, launch.positions};
    axes_.simplify(2);
    if (stride(kDense, last()) != 1 || stride(kTable, last()) != 1 || stride(kIndex, last()) != 0) {
      axes_.shape.push_back(1);
      for (Dims& strides : axes_.strides) strides.push_back(0);
    }
  }

  void launch(Plan& plan) const {
    IndexedTiling tiling = cut();
    const int64_t elements = product(axes_.shape);
    const int64_t row_bytes = tiling.row.part * size_of(launch_.table.dtype);
    const int64_t rows = elements / tiling.row.whole;
    const int64_t work = launch_.mode == kernels::kCheckIndices ? rows : launch_.dense.bytes() / 4 + 2 * rows;
    const int64_t wanted = blocks_for(INT64_MAX, work);
    // Every owner reads all indices of its groups, which only wide rows make up for.
    const int64_t most_owners = row_bytes <= 8 ? 1 : std::clamp<int64_t>(row_bytes / 256, 2, 16);
    if (tiling.group > 1) {
      tiling.owners = std::bit_floor<uint64_t>(std::clamp<int64_t>(tiling.groups < 8 ? wanted : 1, 1, most_owners));
    }
    const int64_t quarter_share = tiling.range.size * tiling.stride / (4 * tiling.owners);
    tiling.stripe = std::bit_floor<uint64_t>(
        std::max({tiling.stride, row_bytes, std::clamp(quarter_share, kLeastStripe, kWidestStripe)}));
    tiling.streaming = launch_.mode <= kernels::kScatter && simd::outgrows_caches(2 * launch_.dense.bytes());

    constexpr const char* kNames[] = {"", "CheckIndices", "Gather", "Scatter", "Scatter"};
    const Kernel kernel = engine_for(launch_.table.dtype) == Engine::kAiCpu
                              ? aicpu_kernel<kernels::indexed_aicpu>(kNames[launch_.mode])
                              : core_kernel<kernels::indexed>(kNames[launch_.mode]);
    plan.launch(kernel, {std::min(tiling.groups, wanted / tiling.owners) * tiling.owners, launch_.mode},
                {launch_.dense, launch_.table, launch_.index}, tiling);
  }

 private:
  int last() const { return axes_.shape.size() - 1; }
  int64_t stride(Operand operand, int axis) const { return axes_.strides[operand][axis]; }

  // Whether two positions along the axis may write the same element.
  bool collides(int axis) const { return scatters_ && axis != last() && stride(kTable, axis) == 0; }

  IndexedSteps steps(int axis, int64_t count) const {
    return {stride(kDense, axis) * count * size_of(launch_.dense.dtype),
            stride(kTable, axis) * count * size_of(launch_.table.dtype),
            stride(kIndex, axis) * count * size_of(launch_.index.dtype), stride(kPosition, axis) * count};
  }

  // The innermost axis before the row, or a longer one if that is short and the order of duplicates allows it.
  int choose_line() const {
    int best = last() - 1;
    bool passed_collisions = false;
    for (int axis = best - 1; axis >= 0 && axes_.shape[best] * axes_.shape[last()] < kShortLine; --axis) {
      passed_collisions = passed_collisions || collides(axis + 1);
      if (axes_.shape[axis] > axes_.shape[best] && !(passed_collisions && collides(axis))) best = axis;
    }
    return best;
  }

  IndexedTiling cut() const {
    const int line = choose_line();
    const int64_t width = size_of(launch_.table.dtype);
    const int64_t cols = std::min(axes_.shape[last()], kRowPartBytes / width);
    const int64_t length = std::min(
        {axes_.shape[line], kernels::kMaxIndexedLine, collides(line) ? INT64_MAX : kTileBytes / (cols * width)});
    IndexedTiling tiling{.rank = 0,
                         .tiles = {},
                         .tile_steps = {},
                         .line = {0, axes_.shape[line], length},
                         .row = {0, axes_.shape[last()], cols},
                         .line_step = steps(line, 1),
                         .groups = 1,
                         .group = 1,
                         .owners = 1,
                         .stripe = 0,
                         .range = launch_.range,
                         .stride = launch_.stride * width,
                         .skips_outside = launch_.skips_outside,
                         .streaming = false,
                         .op = launch_.op,
                         .dense_dtype = launch_.dense.dtype,
                         .table_dtype = launch_.table.dtype,
                         .index_dtype = launch_.index.dtype,
                         .index_name = launch_.index.name};
    for (const bool colliding : {false, true}) {
      for (int axis = 0; axis <= last(); ++axis) {
        if (collides(axis) != colliding) continue;
        const int at = tiling.rank++;
        const int64_t part = axis == line ? length : axis == last() ? cols : 1;
        if (axis == line) tiling.line.axis = at;
        if (axis == last()) tiling.row.axis = at;
        tiling.tiles[at] = ceil_div(axes_.shape[axis], part);
        tiling.tile_steps[at] = steps(axis, part);
        (colliding ? tiling.group : tiling.groups) *= tiling.tiles[at];
      }
    }
    return tiling;
  }

  const IndexedLaunch& launch_;
  bool scatters_;
  Axes axes_;  // The last is the row, which may have size 1.
};

}  // namespace

void launch_indexed(Plan& plan, const IndexedLaunch& launch) {
  if (!launch.dense.empty()) Tiler(launch).launch(plan);
}

}  // namespace opapi::ops
