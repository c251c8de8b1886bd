// Cuts a formula's operands into the elementwise kernel's tiles.
#include <cstdlib>

#include "executor/executor.h"
#include "op_host/elementwise/copy.h"
#include "op_host/elementwise/program.h"
#include "op_kernel/elementwise/elementwise.h"

namespace opapi::ops {

namespace {

constexpr int64_t kDirectTile = 8192;   // Elements.
constexpr int64_t kStagedTile = 1024;   // Its intermediate values stay in the host's first-level cache.
constexpr int64_t kStreamedTile = 512;  // Memory idles while a tile is in the buffer, so keep that short.
constexpr int64_t kTransposedTile = 4096;
constexpr int64_t kTransposedRows = 64;

struct RowAxis {
  int axis;
  bool transposes;
};

// The axis that a tile spans besides the last: one along which a transposed input is contiguous, or else the nearest
// that gives the tile some size.
RowAxis choose_row_axis(const Axes& axes) {
  const int last = axes.shape.size() - 1;
  for (const Dims& strides : axes.strides) {
    if (std::abs(strides[last]) <= 1) continue;
    for (int axis = last - 1; axis >= 0; --axis) {
      if (strides[axis] == 1) return {axis, true};
    }
  }
  int best = last - 1;
  for (int axis = last - 2; axis >= 0 && axes.shape[best] * axes.shape[last] < kStagedTile / 4; --axis) {
    if (axes.shape[axis] > axes.shape[best]) best = axis;
  }
  return {best, false};
}

simd::Extent choose_tile(simd::Extent whole, int64_t elements, bool transposes) {
  if (whole.cols * whole.rows <= elements) return whole;
  const int64_t widest = transposes ? std::max(elements / std::min(whole.rows, kTransposedRows), kShortRow) : elements;
  const int64_t cols = std::min(whole.cols, widest >= 64 ? round_down(widest, 64) : widest);
  return {cols, std::min(whole.rows, elements / cols)};
}

// Whether the input is the written view itself. One that overlaps it otherwise becomes a copy.
bool keep_apart(Plan& plan, Tensor& input, const Tensor& written) {
  const Plan::Overlap overlap = plan.overlap(written, input);
  if (overlap == Plan::Overlap::kPartial) input = clone(plan, input);
  return overlap == Plan::Overlap::kSameView;
}

}  // namespace

void Formula::launch(const char* kernel_name) {
  const Tensor& out = operands_.back();
  const int input_count = operands_.size() - results_.size();
  bool in_place = false;
  Walk walk;
  walk.axes.shape = out.shape;
  walk.axes.strides.push_back(out.strides);
  for (int i = 0; i < operands_.size() - 1; ++i) {
    Tensor& operand = operands_[i];
    if (i < input_count) {
      plan_.executor().observe_elementwise_read(operand);
      for (const Tensor& written : std::span(operands_).subspan(input_count)) {
        in_place |= keep_apart(plan_, operand, written);
      }
    }
    walk.axes.strides.push_back(operand.shape == out.shape ? operand.strides : operand.broadcast_to(out.shape).strides);
  }
  if (out.empty()) return;
  walk.axes.simplify(2);
  const RowAxis row = choose_row_axis(walk.axes);
  walk.row_axis = row.axis;
  walk.col_axis = walk.axes.shape.size() - 1;

  Program program(*this, walk, !in_place);
  const int64_t staged = row.transposes ? kTransposedTile : program.streams() ? kStreamedTile : kStagedTile;
  const int64_t elements = program.is_staged() ? std::min(staged, program.largest_tile()) : kDirectTile;
  const simd::Extent tile = choose_tile(walk.whole(), elements, row.transposes);

  const Engine engine = engine_for(out.dtype) == Engine::kAiCpu ? Engine::kAiCpu : engine_;
  const Kernel kernel = forced_engine_.value_or(engine) == Engine::kAiCpu
                            ? aicpu_kernel<kernels::elementwise_aicpu>(kernel_name)
                            : core_kernel<kernels::elementwise>(kernel_name);
  const Dims tiles = walk.tiles(tile);
  const Tiling tiling{blocks_for(product(tiles), product(walk.axes.shape) * program.cost()),
                      program.is_staged() ? kernels::kElementwiseStaged : kernels::kElementwiseDirect};
  program.emit(plan_.launch_with_space(kernel, tiling, {program.operands()}, program.bytes()), tile, tiles);
}

}  // namespace opapi::ops
