#include "op_host/recurrent/layer.h"

#include "executor/executor.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/matmul/product.h"
#include "op_host/reduce/reduction.h"
#include "op_kernel/recurrent/aicpu/recurrence.h"
#include "runtime/thread_pool.h"

namespace opapi::ops {
namespace {

using kernels::RecurrenceTiling;
using Slot = RecurrenceTiling::Slot;

// Room for the whole panels that a product writes, with rows that do not share the host's cache sets.
Tensor padded_rows(Plan& plan, int64_t rows, int64_t cols) {
  return plan.temporary({rows, (ceil_div(cols, kFractalSide) | 1) * kFractalSide}, DType::kF32).narrow(1, 0, cols);
}

// [steps, batch, cols] as a matrix.
Tensor flattened(Plan& plan, const Tensor& sequence) {
  const Dims shape{sequence.size(0) * sequence.size(1), sequence.size(2)};
  return (sequence.can_reshape(shape) ? sequence : clone(plan, sequence)).reshape(shape);
}

int64_t shards_for(int64_t items, double work) {
  constexpr double kWorkPerShard = 1 << 17;  // In multiply-adds.
  return static_cast<int64_t>(std::clamp<double>(
      work / kWorkPerShard, 1, static_cast<double>(std::min<int64_t>(items, runtime::thread_count()))));
}

// Collects the kernel's operands, and launches it.
class Recurrence {
 public:
  Recurrence(Plan& plan, Cell kind, bool is_gradient, const Dims& shape, const RecurrentState& state)
      : plan_(plan), tiling_{kind, is_gradient, false, shape[0], shape[1], shape[2]} {
    start(Slot::kHidden, state.hidden);
    if (kind == Cell::kLstm) start(Slot::kCell, state.cell);
  }

  // A tensor of rank 3 has a matrix for each step.
  void read(int slot, const std::optional<Tensor>& tensor) {
    if (tensor) operands_[slot] = has_rows(*tensor) ? *tensor : clone(plan_, *tensor);
  }
  void write(int slot, const std::optional<Tensor>& tensor) {
    if (!tensor) return;
    operands_[slot] = has_rows(*tensor) ? *tensor : plan_.temporary(tensor->shape, tensor->dtype);
    if (!has_rows(*tensor)) to_copy_.emplace_back(*tensor, *operands_[slot]);
  }
  void trace(const RecurrentTrace& trace) {
    for (int kept = 0; kept < simd::kKeptCount; ++kept) {
      tiling_.is_gradient ? read(Slot::kTrace + kept, trace[kept]) : write(Slot::kTrace + kept, trace[kept]);
    }
  }

  // All steps, each with a product by `weights`.
  void run(const RecurrentLayer& layer, const Tensor& weights) {
    if (is_empty()) return;
    if (layer.batch_sizes) operands_[Slot::kBatchSizes] = layer.batch_sizes->unsqueeze(1).unsqueeze(2);
    tiling_.from_last = layer.reversed != tiling_.is_gradient;
    if (is_better_by_steps(weights)) return run_by_steps(weights);
    tiling_.weights =
        Matrix::strided(nullptr, weights.dtype, weights.size(0), weights.size(1), weights.stride(0), weights.stride(1));
    operands_[Slot::kWeights] = plan_.temporary({simd::packed_words(weights.size(1), weights.size(0))}, DType::kF32);
    const auto size = static_cast<double>(weights.numel());
    plan_.launch(aicpu_kernel<kernels::pack_recurrent_weights>("PackWeights"),
                 {shards_for(ceil_div(weights.size(1), kFractalSide), size)}, {operands_[Slot::kWeights], weights},
                 tiling_.weights);
    launch(operands_, tiling_, size);
  }

  // One step, with no product.
  void run() {
    if (!is_empty()) launch(operands_, tiling_, 0);
  }

  void finish(const RecurrentState& state) {
    for (const auto& [to, from] : to_copy_) copy(plan_, to, from);
    if (state.hidden) copy(plan_, *state.hidden, *operands_[Slot::kHidden]);
    if (state.cell) copy(plan_, *state.cell, *operands_[Slot::kCell]);
  }

 private:
  using Operands = std::array<std::optional<Tensor>, Slot::kSlots>;

  static bool has_rows(const Tensor& tensor) { return tensor.stride(-1) == 1 || tensor.size(-1) <= 1; }
  bool is_empty() const { return tiling_.steps == 0 || tiling_.batch == 0 || tiling_.hidden == 0; }

  void start(int slot, const std::optional<Tensor>& values) {
    const Tensor& state = operands_[slot].emplace(padded_rows(plan_, tiling_.batch, tiling_.hidden));
    values ? copy(plan_, state, *values) : fill(plan_, state, 0);
  }

  // Packing does not pay for a few steps. And if few rows meet weights that outgrow a core's cache, the threads had
  // better share out the weights than the rows.
  bool is_better_by_steps(const Tensor& weights) const {
    constexpr int64_t kLargeWeights = 2 << 20;
    constexpr int64_t kMostSteps = 4096;  // Each adds two launches to the plan.
    return tiling_.steps <= 2 ||
           (weights.numel() >= kLargeWeights && tiling_.batch <= 8 && tiling_.steps <= kMostSteps);
  }

  void run_by_steps(const Tensor& weights) {
    RecurrenceTiling tiling = tiling_;
    tiling.steps = 1;
    for (int64_t done = 0; done < tiling_.steps; ++done) {
      Operands step = operands_;
      for (std::optional<Tensor>& operand : step) {
        if (operand && operand->rank() == 3)
          operand = operand->select(0, tiling.from_last ? tiling_.steps - 1 - done : done);
      }
      const Tensor& hidden = *step[Slot::kHidden];
      if (!tiling.is_gradient) multiply_matrices(plan_, *step[Slot::kHiddenGates], hidden, weights);
      launch(step, tiling, 0);
      if (tiling.is_gradient) multiply_matrices(plan_, hidden, *step[Slot::kHiddenGates], weights, {.addend = &hidden});
    }
  }

  void launch(const Operands& operands, RecurrenceTiling tiling, double products_per_row) {
    constexpr int64_t kLeastRows = 4;  // Fewer use too little of each weight that they load.
    constexpr double kCellCost = 128;  // Of one unit, in multiply-adds.
    for (int slot = 0; slot < Slot::kSlots; ++slot) {
      if (const std::optional<Tensor>& it = operands[slot]) {
        const bool has_batch = it->rank() >= 2 && slot != Slot::kBatchSizes;
        tiling.layouts[slot] = {it->dtype, it->rank() == 3 ? it->stride(0) * size_of(it->dtype) : 0,
                                has_batch ? it->stride(-2) * size_of(it->dtype) : 0};
      }
    }
    const double work = static_cast<double>(tiling.steps) * static_cast<double>(tiling.batch) *
                        (products_per_row + kCellCost * static_cast<double>(tiling.hidden));
    static constexpr Kernel kKernel{"Recurrence", Engine::kAiCpu, kernels::recurrence};
    const std::vector<KernelArgument> arguments(operands.begin(), operands.end());
    new (plan_.executor().add_launch(kKernel, {shards_for(ceil_div(tiling.batch, kLeastRows), work)}, arguments,
                                     sizeof(tiling))) RecurrenceTiling(tiling);
  }

  Plan& plan_;
  RecurrenceTiling tiling_;
  Operands operands_;
  std::vector<std::pair<Tensor, Tensor>> to_copy_;
};

// What an LSTM adds to the input's share of its gates: both biases.
std::optional<Tensor> bias_of_input(Plan& plan, Cell kind, const RecurrentWeights& weights) {
  if (kind == Cell::kGru || !weights.hidden_bias) return weights.input_bias;
  if (!weights.input_bias) return weights.hidden_bias;
  const Tensor both = plan.temporary(weights.input_bias->shape, DType::kF32);
  Formula f(plan, DType::kF32);
  f.write(both, f(*weights.input_bias) + *weights.hidden_bias);
  return both;
}

// The state with which each step began, from those with which they ended.
Tensor states_before(Plan& plan, const Tensor& after, const std::optional<Tensor>& first, bool reversed) {
  const Tensor before = plan.temporary(after.shape, DType::kF32);
  if (before.empty()) return before;
  const int64_t others = after.size(0) - 1;
  copy(plan, before.narrow(0, reversed ? 0 : 1, others), after.narrow(0, reversed ? 1 : 0, others));
  const Tensor start = before.select(0, reversed ? others : 0);
  first ? copy(plan, start, *first) : fill(plan, start, 0);
  return before;
}

GateShares gradients_of_gates(Plan& plan, Cell kind, Dims shape) {
  shape.back() *= gates_of(kind);
  const Tensor input = plan.temporary(shape, DType::kF32);
  return {input, kind == Cell::kLstm ? input : plan.temporary(shape, DType::kF32)};
}

}  // namespace

void run_layer(Plan& plan, const RecurrentLayer& layer, const Tensor& output, const RecurrentState& last,
               const RecurrentTrace& trace) {
  const RecurrentWeights& weights = layer.weights;
  const int64_t width = weights.hidden.size(0);
  const Tensor gates = plan.temporary({output.size(0), output.size(1), width}, DType::kF32);
  const std::optional<Tensor> bias = bias_of_input(plan, layer.kind, weights);
  multiply_matrices(plan, flattened(plan, gates), flattened(plan, layer.input), weights.input.transpose(0, 1),
                    {.addend = bias ? &*bias : nullptr});

  Recurrence steps(plan, layer.kind, false, output.shape, layer.first);
  steps.read(Slot::kInputGates, gates);
  steps.write(Slot::kHiddenGates, padded_rows(plan, output.size(1), width));
  if (layer.kind == Cell::kGru && weights.hidden_bias) {
    steps.read(Slot::kHiddenBias, contiguous(plan, *weights.hidden_bias, DType::kF32));
  }
  steps.write(Slot::kOutput, output);
  steps.trace(trace);
  steps.run(layer, weights.hidden.transpose(0, 1));
  steps.finish(last);
}

void retrace_layer(Plan& plan, const RecurrentLayer& layer, const RecurrentTrace& trace,
                   const std::optional<Tensor>& of_output, const RecurrentState& of_last, const LayerGradients& out) {
  const Tensor hidden = states_before(plan, trace[simd::kNewHidden].value(), layer.first.hidden, layer.reversed);
  const bool is_lstm = layer.kind == Cell::kLstm;
  const GateShares gates = gradients_of_gates(plan, layer.kind, hidden.shape);
  Recurrence steps(plan, layer.kind, true, hidden.shape, of_last);
  steps.write(Slot::kInputGates, gates.input);
  steps.write(Slot::kHiddenGates, gates.hidden);
  steps.read(Slot::kOutput, of_output);
  steps.read(Slot::kPrevious,
             is_lstm ? states_before(plan, trace[simd::kNewCell].value(), layer.first.cell, layer.reversed) : hidden);
  steps.trace(trace);
  steps.run(layer, layer.weights.hidden);
  steps.finish(out.first);

  const Tensor of_input = flattened(plan, gates.input);
  const Tensor of_hidden = flattened(plan, gates.hidden);
  multiply_matrices(plan, out.weights.input, of_input.transpose(0, 1), flattened(plan, layer.input));
  multiply_matrices(plan, out.weights.hidden, of_hidden.transpose(0, 1), flattened(plan, hidden));
  if (out.weights.input_bias) sum_rows(plan, of_input, *out.weights.input_bias);
  if (out.weights.hidden_bias) sum_rows(plan, of_hidden, *out.weights.hidden_bias);
  multiply_matrices(plan, out.input, gates.input, layer.weights.input,
                    {.addend = out.adds_to_input ? &out.input : nullptr});
}

void run_cell(Plan& plan, Cell kind, const GateShares& gates, const RecurrentState& old, const RecurrentState& next,
              const RecurrentTrace& trace) {
  Recurrence step(plan, kind, false, {1, gates.input.size(0), gates.input.size(1) / gates_of(kind)}, old);
  step.read(Slot::kInputGates, gates.input);
  step.read(Slot::kHiddenGates, gates.hidden);
  step.trace(trace);
  step.run();
  step.finish(next);
}

GateShares retrace_cell(Plan& plan, Cell kind, const Tensor& previous, const RecurrentTrace& trace,
                        const RecurrentState& of_next, const RecurrentState& of_old) {
  GateShares gates = gradients_of_gates(plan, kind, previous.shape);
  Recurrence step(plan, kind, true, previous.unsqueeze(0).shape, of_next);
  step.write(Slot::kInputGates, gates.input);
  step.write(Slot::kHiddenGates, gates.hidden);
  step.read(Slot::kPrevious, previous);
  step.trace(trace);
  step.run();
  step.finish(of_old);
  return gates;
}

void sum_rows(Plan& plan, const Tensor& matrix, const Tensor& out) {
  Reduction(plan, matrix.shape, 0).sum(Term(plan, matrix), out.unsqueeze(0));
}

}  // namespace opapi::ops
