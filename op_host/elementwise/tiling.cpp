// Turns a formula into the elementwise kernel's program and tiles.
#include <bit>
#include <cstdlib>

#include "executor/executor.h"
#include "op_host/elementwise/copy.h"
#include "op_host/elementwise/formula.h"
#include "op_kernel/elementwise/elementwise.h"

namespace opapi::ops {

using kernels::ElementwiseTiling;
using kernels::Slot;
using kernels::Step;

namespace {

constexpr int64_t kDirectTile = 8192;   // Elements.
constexpr int64_t kStagedTile = 1024;   // Its intermediate values stay in the host's first-level cache.
constexpr int64_t kStreamedTile = 512;  // Memory idles while a tile is in the buffer, so keep that short.
constexpr int64_t kTransposedTile = 4096;
constexpr int64_t kTransposedRows = 64;
constexpr int64_t kShortRow = 16;  // Gathering such rows into one costs less than an instruction per row.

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

// In units of a float addition.
int64_t cost_of(const Step& step, DType dtype) {
  const bool transcendental = step.kind == Step::kApply && step.op >= Op::kExp;
  const int64_t cost = step.kind == Step::kGather || step.kind == Step::kScatter ? 3 : 1;
  return transcendental ? (simd::lane_of(dtype) == DType::kF32 ? 3 : 32) : cost * ceil_div(size_of(dtype), 4);
}

}  // namespace

class ProgramBuilder {
 public:
  explicit ProgramBuilder(Formula& formula)
      : formula_(formula),
        operands_(formula.operands_),
        input_count_(formula.operands_.size() - formula.results_.size()) {}

  void launch(const char* kernel_name) {
    if (!arrange_operands()) return;
    translate();
    const int64_t staged = row_.transposes ? kTransposedTile : streaming_ ? kStreamedTile : kStagedTile;
    const int64_t longest = scratch_count_ == 0 ? kDirectTile : staged;
    const int64_t room = kernels::kMaxElementwiseScratch / std::max<int64_t>(scratch_count_ * scratch_width_, 1);
    emit(kernel_name, choose_tile(whole_, std::min(longest, round_down(room, 64)), row_.transposes));
  }

 private:
  using Node = Formula::Node;

  // False if there is nothing to compute.
  bool arrange_operands() {
    const Tensor& out = operands_.back();
    axes_.shape = out.shape;
    axes_.strides.push_back(out.strides);
    for (int i = 0; i < operands_.size() - 1; ++i) {
      Tensor& operand = operands_[i];
      if (i < input_count_) {
        formula_.plan_.executor().observe_elementwise_read(operand);
        for (const Tensor& written : std::span(operands_).subspan(input_count_)) keep_apart(operand, written);
      }
      axes_.strides.push_back(operand.shape == out.shape ? operand.strides : operand.broadcast_to(out.shape).strides);
    }
    if (out.empty()) return false;
    axes_.simplify(2);
    row_ = choose_row_axis(axes_);
    whole_ = {axes_.shape.back(), axes_.shape[row_.axis]};

    int64_t footprint = 0;
    for (const Tensor& operand : operands_) footprint += operand.bytes();
    streaming_ = simd::outgrows_caches(footprint);
    for (int i = 0; i < operands_.size(); ++i) {
      const Dims& strides = strides_of(i);
      const simd::Steps steps{strides.back(), strides[row_.axis]};
      const bool sequential = whole_.cols >= kDirectTile || steps.row == whole_.cols;
      slots_.push_back({Slot::kOperand,
                        operands_[i].dtype,
                        streaming_ && (i < input_count_ ? sequential : !in_place_),
                        0,
                        steps,
                        {}});
    }
    return true;
  }

  // The walk follows the last operand, which therefore comes first among the axes' strides.
  const Dims& strides_of(int operand) const { return axes_.strides[operand == operands_.size() - 1 ? 0 : operand + 1]; }

  void keep_apart(Tensor& input, const Tensor& written) {
    const Plan::Overlap overlap = formula_.plan_.overlap(written, input);
    if (overlap == Plan::Overlap::kSameView) in_place_ = true;
    if (overlap == Plan::Overlap::kPartial) input = clone(formula_.plan_, input);
  }

  // Whether an instruction can take the operand's tile where it lies.
  bool is_direct(int operand) const {
    const simd::Steps steps = slots_[operand].steps;
    if (whole_.cols < kShortRow && whole_.rows > kShortRow) {
      return (steps.col == 1 && steps.row == whole_.cols) || (steps.col == 0 && steps.row == 0);
    }
    return steps.col == 1 || steps.col == 0;
  }

  uint8_t add_slot(const Slot& slot) {
    slots_.push_back(slot);
    return static_cast<uint8_t>(slots_.size() - 1);
  }

  // Until emit(), scratch_offset is the number of a buffer.
  uint8_t take_scratch(DType dtype) {
    const int buffer = std::countr_one(busy_);
    require(buffer < 64, "the formula keeps more than 64 values at a time");
    busy_ |= uint64_t{1} << buffer;
    scratch_count_ = std::max(scratch_count_, buffer + 1);
    scratch_width_ = std::max(scratch_width_, size_of(dtype));
    return add_slot({Slot::kScratch, dtype, false, buffer, {}, {}});
  }

  void release(uint8_t slot) {
    if (slots_[slot].place == Slot::kScratch) busy_ &= ~(uint64_t{1} << slots_[slot].scratch_offset);
  }

  uint8_t add_step(Step::Kind kind, uint8_t dest, uint8_t source) {
    steps_.push_back({kind, {}, dest, {source, source, source}});
    return dest;
  }

  uint8_t slot_for(const Node& node, const uint8_t* slot_of) {
    if (node.kind == Node::kInput) {
      return is_direct(node.index) ? node.index : add_step(Step::kGather, take_scratch(node.dtype), node.index);
    }
    if (node.kind == Node::kConstant) {
      const uint8_t slot = add_slot({Slot::kConstant, node.dtype, false, 0, {}, {}});
      std::memcpy(slots_[slot].constant, formula_.constants_[node.index].data(), sizeof(Slot::constant));
      return slot;
    }
    Step& step = steps_.emplace_back(node.step);
    for (uint8_t& source : step.sources) source = slot_of[source];
    step.dest = writes_output(node) ? input_count_ : take_scratch(node.dtype);
    return step.dest;
  }

  // The last step of a formula with one result writes it in place, where it can produce the output's dtype.
  bool writes_output(const Node& node) const {
    const DType wanted = operands_.back().dtype;
    const bool narrows = node.step.kind == Step::kApply && node.dtype == DType::kF32 && is_half(wanted);
    return formula_.results_.size() == 1 && &node == &formula_.nodes_[formula_.results_[0]] &&
           is_direct(input_count_) && (node.dtype == wanted || narrows);
  }

  void translate() {
    const auto& nodes = formula_.nodes_;
    constexpr uint8_t kUnused = 0;
    constexpr uint8_t kToTheEnd = UINT8_MAX;
    uint8_t last_use[Formula::kMaxNodes];
    uint8_t slot_of[Formula::kMaxNodes];
    std::fill_n(last_use, sizeof(last_use), kUnused);
    for (const uint8_t result : formula_.results_) last_use[result] = kToTheEnd;
    for (int i = nodes.size() - 1; i > 0; --i) {
      if (nodes[i].kind != Node::kStep || last_use[i] == kUnused) continue;
      for (const uint8_t source : nodes[i].step.sources) last_use[source] = std::max<int>(last_use[source], i);
    }
    for (int i = 0; i < nodes.size(); ++i) {
      if (last_use[i] == kUnused) continue;
      slot_of[i] = slot_for(nodes[i], slot_of);
      // One output may overwrite an input that another is a plain copy of.
      if (last_use[i] == kToTheEnd && formula_.results_.size() > 1 && slot_of[i] < input_count_) {
        slot_of[i] = add_step(Step::kConvert, take_scratch(nodes[i].dtype), slot_of[i]);
      }
      if (nodes[i].kind != Node::kStep) continue;
      for (const uint8_t source : nodes[i].step.sources) {
        if (last_use[source] == i) release(slot_of[source]);
      }
    }
    for (int i = 0; i < formula_.results_.size(); ++i) store(input_count_ + i, slot_of[formula_.results_[i]]);
  }

  void store(uint8_t output, uint8_t slot) {
    if (slot == output) return;
    if (is_direct(output)) {
      add_step(Step::kConvert, output, slot);
      return;
    }
    const DType dtype = slots_[output].dtype;
    if (slots_[slot].place != Slot::kScratch || slots_[slot].dtype != dtype) {
      slot = add_step(Step::kConvert, take_scratch(dtype), slot);
    }
    add_step(Step::kScatter, output, slot);
  }

  void emit(const char* kernel_name, simd::Extent tile) {
    const int rank = axes_.shape.size();
    const auto tile_size = [&](int axis) { return axis == rank - 1 ? tile.cols : axis == row_.axis ? tile.rows : 1; };
    Dims tiles = axes_.shape;
    for (int axis = 0; axis < rank; ++axis) {
      tiles[axis] = tiles[axis] == tile_size(axis) ? 1 : ceil_div(tiles[axis], tile_size(axis));
    }
    int64_t cost = 0;
    for (const Step& step : steps_) cost += cost_of(step, slots_[step.dest].dtype);

    Engine engine = formula_.engine_;
    if (engine_for(operands_.back().dtype) == Engine::kAiCpu) engine = Engine::kAiCpu;
    const Kernel kernel = formula_.forced_engine_.value_or(engine) == Engine::kAiCpu
                              ? aicpu_kernel<kernels::elementwise_aicpu>(kernel_name)
                              : core_kernel<kernels::elementwise>(kernel_name);
    const Tiling tiling{blocks_for(product(tiles), product(axes_.shape) * cost),
                        scratch_count_ == 0 ? kernels::kElementwiseDirect : kernels::kElementwiseStaged};
    void* space = formula_.plan_.launch_with_space(
        kernel, tiling, {std::span<const Tensor>(operands_)},
        ElementwiseTiling::bytes_for(rank, operands_.size(), slots_.size(), steps_.size()));

    const auto buffer_bytes = static_cast<int32_t>(round_up(tile.cols * tile.rows * scratch_width_, 64));
    auto& data = *new (space) ElementwiseTiling{.rank = rank,
                                                .row_axis = row_.axis,
                                                .operand_count = operands_.size(),
                                                .slot_count = slots_.size(),
                                                .step_count = steps_.size(),
                                                .scratch_bytes = scratch_count_ * buffer_bytes,
                                                .whole = whole_,
                                                .tile = tile,
                                                .tile_count = product(tiles),
                                                .streaming = streaming_};
    for (int axis = 0; axis < rank; ++axis) {
      data.tiles_per_axis()[axis] = tiles[axis];
      for (int i = 0; i < operands_.size(); ++i) {
        data.tile_strides(i)[axis] = strides_of(i)[axis] * tile_size(axis) * size_of(operands_[i].dtype);
      }
    }
    for (int i = 0; i < slots_.size(); ++i) {
      data.slots()[i] = slots_[i];
      data.slots()[i].scratch_offset *= buffer_bytes;
    }
    std::ranges::copy(steps_, data.steps().begin());
  }

  Formula& formula_;
  InlineVector<Tensor, kMaxOperands>& operands_;
  uint8_t input_count_;
  Axes axes_;
  RowAxis row_{};
  simd::Extent whole_;
  bool in_place_ = false;
  bool streaming_ = false;
  InlineVector<Slot, kernels::kMaxElementwiseSlots> slots_;
  InlineVector<Step, kernels::kMaxElementwiseSlots> steps_;
  uint64_t busy_ = 0;  // A bit per scratch buffer.
  int scratch_count_ = 0;
  int64_t scratch_width_ = 0;
};

void Formula::launch(const char* kernel_name) { ProgramBuilder(*this).launch(kernel_name); }

}  // namespace opapi::ops
