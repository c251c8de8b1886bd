#include "op_host/common/elementwise/tiling.h"

#include <cstdlib>

#include "executor/executor.h"
#include "executor/formats.h"
#include "op_host/common/elementwise/copy.h"
#include "op_kernel/common/elementwise/elementwise.h"

namespace opapi::ops {

using kernels::ElementwiseTiling;

namespace {

constexpr int64_t kDirectTile = 8192;  // Elements.
constexpr int64_t kSmallTile = 256;
constexpr int64_t kStreamedTile = 512;  // Memory idles while a tile is in the buffer, so keep that short.
constexpr int64_t kTransposedBytes = 32768;
constexpr int64_t kTransposedRows = 64;

// By the widest operand. Longer rows repay the start of each.
int64_t transposed_tile(std::span<const Tensor> operands) {
  int64_t width = 2;
  for (const Tensor& operand : operands) width = std::max(width, size_of(operand.dtype));
  return kTransposedBytes / width;
}

struct RowAxis {
  int axis;
  bool transposes;
};

// The axis that a tile spans besides the last: one along which a transposed input is contiguous, or else the nearest
// that gives the tile some size.
RowAxis choose_row_axis(const Axes& axes) {
  const int last = axes.shape.size() - 1;
  int best = last - 1;
  for (int axis = last - 2; axis >= 0 && axes.shape[best] * axes.shape[last] < kSmallTile; --axis) {
    if (axes.shape[axis] > axes.shape[best]) best = axis;
  }
  for (const Dims& strides : axes.strides) {
    if (std::abs(strides[last]) <= 1) continue;
    for (int axis = last - 1; axis >= 0; --axis) {
      const bool is_tiny = axes.shape[axis] * axes.shape[last] < kSmallTile / 2 && axes.shape[axis] < axes.shape[best];
      if (std::abs(strides[axis]) == 1 && !is_tiny) return {axis, true};
    }
  }
  return {best, false};
}

simd::Extent choose_tile(simd::Extent whole, int64_t elements, bool transposes) {
  if (whole.cols * whole.rows <= elements) return whole;
  const int64_t widest = transposes ? std::max(elements / std::min(whole.rows, kTransposedRows), kShortRow) : elements;
  const int64_t cols = std::min(whole.cols, widest >= 64 ? round_down(widest, 64) : widest);
  return {cols, std::min(whole.rows, elements / cols)};
}

// A transposing tile is narrow, so it may stream only rows that it does not cut in the middle of a cache line.
bool keeps_lines_whole(const Walk& walk, const Tensor& out) {
  if (walk.whole().cols <= kTransposedRows) return true;
  return (walk.axes.strides[0][walk.row_axis] | out.offset) * size_of(out.dtype) % 64 == 0;
}

// Whether the input is the written view itself. One that overlaps it otherwise becomes a copy.
bool keep_apart(Plan& plan, Tensor& input, const Tensor& written) {
  const Plan::Overlap overlap = plan.overlap(written, input);
  if (overlap == Plan::Overlap::kPartial) input = clone(plan, input);
  plan.executor().allow_in_place(input, written);
  return overlap == Plan::Overlap::kSameView;
}

}  // namespace

Walk TiledFormula::arrange(Formula& formula, int64_t bytes_beside) {
  auto& operands = formula.operands_;
  view_shared_layout(formula.plan_, operands);
  const Tensor& out = operands.back();
  const int input_count = operands.size() - formula.results_.size();
  Walk walk;
  walk.bytes_beside = bytes_beside;
  walk.axes.shape = out.shape;
  walk.axes.strides.push_back(out.strides);
  for (int i = 0; i < operands.size() - 1; ++i) {
    Tensor& operand = operands[i];
    if (i < input_count) {
      formula.plan_.executor().observe_elementwise_read(operand);
      for (const Tensor& written : std::span(operands).subspan(input_count)) {
        in_place_ |= keep_apart(formula.plan_, operand, written);
      }
    }
    walk.axes.strides.push_back(operand.shape == out.shape ? operand.strides : operand.broadcast_to(out.shape).strides);
  }
  walk.axes.simplify(2);
  const RowAxis row = choose_row_axis(walk.axes);
  walk.row_axis = row.axis;
  walk.col_axis = walk.axes.shape.size() - 1;
  transposes_ = row.transposes;
  return walk;
}

TiledFormula::TiledFormula(Formula& formula, int64_t bytes_beside)
    : walk_(arrange(formula, bytes_beside)),
      program_(formula, walk_, !in_place_ && (!transposes_ || keeps_lines_whole(walk_, formula.operands_.back()))),
      tiles_{0} {
  const Tensor& out = formula.operands_.back();
  engine_ = formula.forced_engine_.value_or(engine_for(out.dtype) == Engine::kAiCpu ? Engine::kAiCpu : formula.engine_);
  if (out.empty()) return;
  const int64_t staged = transposes_          ? transposed_tile(program_.operands())
                         : program_.streams() ? kStreamedTile
                                              : program_.cached_tile();
  const int64_t elements = std::min(program_.is_staged() ? staged : kDirectTile, program_.largest_tile());
  tile_ = choose_tile(walk_.whole(), elements, transposes_);
  tiles_ = walk_.tiles(tile_);
}

void Formula::launch(const char* kernel_name) {
  const TiledFormula tiled(*this);
  if (tiled.tile_count() == 0) return;
  const Program& program = tiled.program();
  const Kernel kernel = tile_kernel<kernels::elementwise>(kernel_name, tiled.engine());
  const Tiling tiling =
      spread(tiled.tile_count(), tiled.work(),
             program.is_staged() ? kernels::kElementwiseStaged : kernels::kElementwiseDirect, tiled.engine());
  tiled.emit(plan_.launch_with_space(kernel, tiling, {program.operands()}, program.bytes()));
}

// Before its operands are added.
void Batch::add_member(const ElementwiseTiling& program, int64_t work) {
  constexpr int64_t kWorkToStartTile = 256;
  const int64_t offset = reinterpret_cast<const std::byte*>(&program) - programs_.data();
  members_.push_back({header_.work, work / program.tile_count + kWorkToStartTile, offset, std::ssize(operands_)});
  ++header_.member_count;
  header_.work += program.tile_count * members_.back().tile_work;
  header_.scratch_bytes = std::max(header_.scratch_bytes, program.scratch_bytes);
  tile_count_ += program.tile_count;
}

void Batch::add(Formula& formula) {
  const TiledFormula tiled(formula, bytes_);
  if (tiled.tile_count() == 0) return;
  const size_t offset = programs_.size();
  programs_.resize(offset + round_up(static_cast<int64_t>(tiled.program().bytes()), alignof(ElementwiseTiling)));
  tiled.emit(programs_.data() + offset);
  if (offset == 0) {
    first_cost_ = tiled.program().cost();
    first_bytes_ = programs_.size();
  }
  add_member(*reinterpret_cast<const ElementwiseTiling*>(programs_.data() + offset), tiled.work());
  operands_.insert(operands_.end(), tiled.program().operands().begin(), tiled.program().operands().end());
  if (tiled.engine() == Engine::kAiCpu) engine_ = Engine::kAiCpu;
}

bool Batch::is_flat(std::span<const Tensor* const> operands) const {
  const Tensor& out = *operands.back();
  return out.numel() > 1 && out.is_contiguous() &&
         std::all_of(operands.begin(), operands.end() - 1, [&](const Tensor* input) {
           return (input->rank() == 0 || (input->shape == out.shape && input->is_contiguous())) &&
                  plan_.overlap(out, *input) != Plan::Overlap::kPartial;
         });
}

// A flat formula is one row, of which only the length differs.
void Batch::repeat_first(std::span<const Tensor* const> operands) {
  const size_t offset = programs_.size();
  programs_.resize(offset + first_bytes_);
  std::memcpy(programs_.data() + offset, programs_.data(), first_bytes_);
  auto& program = *reinterpret_cast<ElementwiseTiling*>(programs_.data() + offset);
  program.whole.cols = operands.back()->numel();
  program.tile_count = ceil_div(program.whole.cols, program.tile.cols);
  program.tiles_per_axis()[program.col_axis] = program.tile_count;
  add_member(program, program.whole.cols * first_cost_);
  for (const Tensor* operand : operands) {
    operands_.push_back(*operand);
    if (operand == operands.back()) continue;
    plan_.executor().observe_elementwise_read(*operand);
    plan_.executor().allow_in_place(*operand, *operands.back());
  }
}

void Batch::launch(const char* kernel_name) {
  if (members_.empty()) return;
  const Kernel kernel = tile_kernel<kernels::elementwise_batch>(kernel_name, engine_);
  const Tiling tiling =
      spread(tile_count_, header_.work,
             header_.scratch_bytes > 0 ? kernels::kElementwiseStaged : kernels::kElementwiseDirect, engine_);
  const size_t bytes = sizeof(header_) + std::span(members_).size_bytes() + programs_.size();
  auto& data = *new (plan_.launch_with_space(kernel, tiling, {operands_}, bytes)) kernels::BatchTiling(header_);
  std::ranges::copy(members_, data.members().begin());
  std::ranges::copy(programs_, data.programs());
}

}  // namespace opapi::ops
