// One direction of one layer of an LSTM or a GRU, or one step of it, for any operator that is made of those.
// Tensors are any views of f32, f16 or bf16, whose shapes the caller has checked. All sums and states are in float.
#pragma once

#include "op_host/common/operator.h"
#include "op_kernel/recurrent/simd/cells.h"

namespace opapi::ops {

using simd::Cell;

// Each is [batch, hidden], and a GRU has no cell. An absent input is zeros, and an absent output is not wanted.
struct RecurrentState {
  std::optional<Tensor> hidden;
  std::optional<Tensor> cell;
};

// Each is [steps, batch, hidden], or for one step [batch, hidden]. simd::Kept gives their order.
using RecurrentTrace = simd::Trace<std::optional<Tensor>>;

// As in PyTorch: [gates * hidden, inputs], [gates * hidden, hidden], and twice [gates * hidden].
struct RecurrentWeights {
  Tensor input;
  Tensor hidden;
  std::optional<Tensor> input_bias;
  std::optional<Tensor> hidden_bias;
};

struct RecurrentLayer {
  Cell kind;
  Tensor input;  // [steps, batch, inputs]. With one step, the layer is a cell such as torch.nn.LSTMCell.
  RecurrentWeights weights;
  RecurrentState first;
  bool reversed = false;
  std::optional<Tensor> batch_sizes;  // Of int64: how many rows take part in each step.
};

// `output` is [steps, batch, hidden].
void run_layer(Plan& plan, const RecurrentLayer& layer, const Tensor& output, const RecurrentState& last,
               const RecurrentTrace& trace = {});

struct LayerGradients {
  Tensor input;
  bool adds_to_input = false;
  RecurrentWeights weights;
  RecurrentState first;
};

// From the gradients of the output and of the last state, and the whole trace.
void retrace_layer(Plan& plan, const RecurrentLayer& layer, const RecurrentTrace& trace,
                   const std::optional<Tensor>& of_output, const RecurrentState& of_last, const LayerGradients& out);

// The two shares of a step's gates, or their gradients: row-major floats of [batch, gates * hidden].
struct GateShares {
  Tensor input;
  Tensor hidden;
};

// One step whose products, with their biases, the caller has made.
void run_cell(Plan& plan, Cell kind, const GateShares& gates, const RecurrentState& old, const RecurrentState& next,
              const RecurrentTrace& trace);

// `previous` is an LSTM's old cell or a GRU's old hidden state. Returns temporaries, which for an LSTM are one.
GateShares retrace_cell(Plan& plan, Cell kind, const Tensor& previous, const RecurrentTrace& trace,
                        const RecurrentState& of_next, const RecurrentState& of_old);

// The gradient of a bias, from that of the gates to which it was added.
void sum_rows(Plan& plan, const Tensor& matrix, const Tensor& out);

}  // namespace opapi::ops
