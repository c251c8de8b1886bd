#include "op_kernel/recurrent/aicpu/recurrence.h"

#include "op_kernel/common/iteration.h"
#include "opapi/arithmetic.h"
#include "simd/gemm/cube_unit.h"

namespace opapi::kernels {
namespace {

using Slot = RecurrenceTiling::Slot;

constexpr int64_t kMostRows = 48;  // Their gates should stay in the host's second cache, beside the weights.
constexpr float kZero = 0;
constexpr simd::Source kZeros{&kZero, DType::kF32, true};

// The operands of one step, from some row on.
class Step {
 public:
  Step(uint8_t* const* arguments, const RecurrenceTiling& tiling, int64_t step, int64_t first_row)
      : arguments_(arguments), tiling_(tiling), step_(step), first_row_(first_row) {}

  void run(int64_t rows) const {
    const auto* limit = reinterpret_cast<const int64_t*>(address(Slot::kBatchSizes));
    const int64_t active = limit != nullptr ? std::clamp(*limit, first_row_, first_row_ + rows) - first_row_ : rows;
    if (active > 0) tiling_.is_gradient ? retrace(active) : advance(active);
    if (active < rows) Step(arguments_, tiling_, step_, first_row_ + active).rest(rows - active);
  }

 private:
  uint8_t* address(int slot) const {
    const RecurrenceTiling::Layout& layout = tiling_.layouts[slot];
    return arguments_[slot] != nullptr ? arguments_[slot] + step_ * layout.step + first_row_ * layout.row : nullptr;
  }
  simd::FloatRows floats(int slot) const {
    return {reinterpret_cast<float*>(address(slot)), tiling_.layouts[slot].row / size_of(DType::kF32)};
  }
  simd::Dest dest(int slot) const {
    return {address(slot), tiling_.layouts[slot].dtype, false, tiling_.layouts[slot].row};
  }
  simd::Source source(int slot) const {
    return {address(slot), tiling_.layouts[slot].dtype, false, tiling_.layouts[slot].row};
  }
  simd::CellState state(int64_t rows) const {
    return {tiling_.kind,          {tiling_.hidden, rows}, floats(Slot::kInputGates), floats(Slot::kHiddenGates),
            floats(Slot::kHidden), floats(Slot::kCell)};
  }

  // The cells would otherwise wait for memory. They follow the product, or for a gradient precede the next one.
  simd::Lookahead operands_to_fetch(int64_t rows) const {
    constexpr int64_t kLeastRows = 4;  // With fewer, the host follows the sequences by itself.
    simd::Lookahead lookahead;
    const int64_t step = step_ + (!tiling_.is_gradient ? 0 : tiling_.from_last ? -1 : 1);
    if (rows < kLeastRows || step < 0 || step >= tiling_.steps) return lookahead;
    for (int slot = 0; slot < Slot::kSlots; ++slot) {
      const RecurrenceTiling::Layout& layout = tiling_.layouts[slot];
      if (layout.step == 0 || layout.row == 0) continue;
      const int64_t bytes =
          (slot <= Slot::kHiddenGates ? gates_of(tiling_.kind) : 1) * tiling_.hidden * size_of(layout.dtype);
      const uint8_t* const first = address(slot) + (step - step_) * layout.step;
      for (int64_t row = 0; row < rows; ++row) lookahead.add(first + row * layout.row, bytes);
    }
    return lookahead;
  }

  void multiply(simd::FloatRows sums, simd::FloatRows left, int64_t rows) const {
    if (arguments_[Slot::kWeights] == nullptr) return;
    const Matrix& weights = tiling_.weights;
    const simd::Lookahead lookahead = operands_to_fetch(rows);
    simd::multiply({sums.data, sums.pitch}, {left.data, left.pitch},
                   simd::packed_right(floats(Slot::kWeights).data, weights, simd::Precision::kFloat),
                   {rows, weights.cols.size, weights.rows.size, tiling_.is_gradient}, &lookahead);
  }

  void advance(int64_t rows) const {
    multiply(floats(Slot::kHiddenGates), floats(Slot::kHidden), rows);
    simd::Trace<simd::Dest> trace;
    for (int kept = 0; kept < simd::kKeptCount; ++kept) trace[kept] = dest(Slot::kTrace + kept);
    simd::advance_cells(state(rows), floats(Slot::kHiddenBias).data, dest(Slot::kOutput), trace);
  }

  void retrace(int64_t rows) const {
    simd::Trace<simd::Source> trace;
    for (int kept = 0; kept < simd::kKeptCount; ++kept) trace[kept] = source(Slot::kTrace + kept);
    simd::retrace_cells(state(rows), source(Slot::kPrevious), source(Slot::kOutput), trace);
    multiply(floats(Slot::kHidden), floats(Slot::kHiddenGates), rows);
  }

  // For rows whose sequences do not reach this step.
  void rest(int64_t rows) const {
    const auto write = [&](int slot, const simd::Source& values, int64_t cols) {
      if (arguments_[slot] != nullptr) simd::convert(dest(slot), values, {cols, rows});
    };
    if (tiling_.is_gradient) {
      for (const int slot : {Slot::kInputGates, Slot::kHiddenGates})
        write(slot, kZeros, gates_of(tiling_.kind) * tiling_.hidden);
      return;
    }
    write(Slot::kOutput, kZeros, tiling_.hidden);
    for (int kept = 0; kept < simd::kKeptCount; ++kept) {
      const bool is_state = kept == simd::kNewHidden || kept == simd::kNewCell;
      write(Slot::kTrace + kept, is_state ? source(kept == simd::kNewHidden ? Slot::kHidden : Slot::kCell) : kZeros,
            tiling_.hidden);
    }
  }

  uint8_t* const* arguments_;
  const RecurrenceTiling& tiling_;
  int64_t step_;
  int64_t first_row_;
};

}  // namespace

void pack_recurrent_weights(aicpu::Shard shard, uint8_t* packed, uint8_t* weights, uint8_t* layout) {
  Matrix matrix = *reinterpret_cast<const Matrix*>(layout);
  matrix.data = weights;
  auto* const words = reinterpret_cast<float*>(packed);
  const int64_t panel_stride = simd::packed_right(words, matrix, simd::Precision::kFloat).panel_stride;
  const Range panels = share_of(ceil_div(matrix.cols.size, kFractalSide), shard.index, shard.count);
  const int64_t first = panels.begin * kFractalSide;
  const int64_t cols = std::min(panels.end * kFractalSide, matrix.cols.size) - first;
  simd::pack_right(words + panels.begin * panel_stride, matrix.tile(0, first, matrix.rows.size, cols),
                   simd::Precision::kFloat);
}

void recurrence(uint8_t* const* arguments, const aicpu::Shard* shard) {
  const auto& tiling = *reinterpret_cast<const RecurrenceTiling*>(arguments[Slot::kSlots]);
  const Range share = share_of(tiling.batch, shard->index, shard->count);
  const int64_t groups = ceil_div(share.end - share.begin, kMostRows);
  for (int64_t group = 0; group < groups; ++group) {
    const Range rows = share_of(share.end - share.begin, group, groups);
    for (int64_t done = 0; done < tiling.steps; ++done) {
      const int64_t step = tiling.from_last ? tiling.steps - 1 - done : done;
      Step(arguments, tiling, step, share.begin + rows.begin).run(rows.end - rows.begin);
    }
  }
}

}  // namespace opapi::kernels
