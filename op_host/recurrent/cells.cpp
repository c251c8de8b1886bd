// Single steps, whose products the caller has made. `storage` holds the trace, side by side: an LSTM's gates, or a
// GRU's gates, its old hidden state and the hidden share of its candidate.
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/recurrent/cells.ops.h"
#include "op_host/recurrent/layer.h"

namespace opapi::ops {
namespace {

constexpr int kOldHiddenPart = 3;
constexpr int kInnerPart = 4;

// Checks tensors against a state of [batch, hidden].
class Sizes {
 public:
  Sizes(Cell kind, const Tensor& state) : kind_(kind), state_(state) { require_rank(state, 2, 2); }

  void require_state(const std::optional<Tensor>& tensor) const { require_parts(tensor, 1); }
  void require_gates(const Tensor& tensor) const { require_parts(tensor, gates_of(kind_)); }
  void require_bias(const Tensor& tensor) const {
    require_same_dtype(tensor, state_);
    require_shape(tensor, {gates_of(kind_) * state_.size(1)});
  }

  Tensor part(const Tensor& storage, int64_t index) const {
    return storage.narrow(1, index * state_.size(1), state_.size(1));
  }

  RecurrentTrace trace(const Tensor& storage) const {
    require_parts(storage, kind_ == Cell::kLstm ? gates_of(kind_) : kInnerPart + 1);
    RecurrentTrace trace;
    for (int64_t gate = 0; gate < gates_of(kind_); ++gate) trace[gate] = part(storage, gate);
    if (kind_ == Cell::kGru) trace[simd::kInner] = part(storage, kInnerPart);
    return trace;
  }

  Tensor biased(Plan& plan, const Tensor& gates, const std::optional<Tensor>& bias) const {
    require_gates(gates);
    if (!bias) return contiguous(plan, gates, DType::kF32);
    require_bias(*bias);
    const Tensor sum = plan.temporary(gates.shape, DType::kF32);
    Formula f(plan, DType::kF32);
    f.write(sum, f(gates) + *bias);
    return sum;
  }

  void bias_gradient(Plan& plan, const Tensor& of_gates, const std::optional<Tensor>& out, const char* name) const {
    check(out.has_value(), ACLNN_ERR_PARAM_NULLPTR, name, " must be given when hasBias is true");
    require_bias(*out);
    sum_rows(plan, of_gates, *out);
  }

 private:
  void require_parts(const std::optional<Tensor>& tensor, int64_t parts) const {
    if (!tensor) return;
    require_same_dtype(*tensor, state_);
    require_shape(*tensor, {state_.size(0), parts * state_.size(1)});
  }

  Cell kind_;
  const Tensor& state_;
};

}  // namespace

void ThnnFusedLstmCell(Plan& plan, const ThnnFusedLstmCellArguments& given) {
  check(given.input_bias.has_value() == given.hidden_bias.has_value(), ACLNN_ERR_PARAM_NULLPTR,
        "inputBiasOptional and hiddenBiasOptional must both be given or both be null");
  const Sizes sizes(Cell::kLstm, given.cx);
  require_alike(given.cx, {given.hy_out, given.cy_out});
  const GateShares gates{sizes.biased(plan, given.input_gates, given.input_bias),
                         sizes.biased(plan, given.hidden_gates, given.hidden_bias)};
  run_cell(plan, Cell::kLstm, gates, {.cell = given.cx}, {given.hy_out, given.cy_out}, sizes.trace(given.storage_out));
}

void ThnnFusedLstmCellBackward(Plan& plan, const ThnnFusedLstmCellBackwardArguments& given) {
  const Sizes sizes(Cell::kLstm, given.cx);
  require(!given.cx.empty(), given.cx, " must not be empty, got shape ", given.cx.shape);
  require_alike(given.cx, {given.cy, given.grad_cx_out});
  sizes.require_state(given.grad_hy);
  sizes.require_state(given.grad_c);
  sizes.require_gates(given.grad_gates_out);
  RecurrentTrace trace = sizes.trace(given.storage);
  Formula f(plan, DType::kF32);
  f.write(trace[simd::kInner].emplace(plan.temporary(given.cy.shape, DType::kF32)), call(Op::kTanh, f(given.cy)));
  const GateShares gates =
      retrace_cell(plan, Cell::kLstm, given.cx, trace, {given.grad_hy, given.grad_c}, {.cell = given.grad_cx_out});
  copy(plan, given.grad_gates_out, gates.input);
  if (given.has_bias) sizes.bias_gradient(plan, gates.input, given.grad_bias_out, "gradBiasOut");
}

void ThnnFusedGruCell(Plan& plan, const ThnnFusedGruCellArguments& given) {
  const Sizes sizes(Cell::kGru, given.hx);
  sizes.require_state(given.hy_out);
  const GateShares gates{sizes.biased(plan, given.input_gates, given.input_bias),
                         sizes.biased(plan, given.hidden_gates, given.hidden_bias)};
  run_cell(plan, Cell::kGru, gates, {given.hx}, {given.hy_out}, sizes.trace(given.storage_out));
  copy(plan, sizes.part(given.storage_out, kOldHiddenPart), given.hx);
}

void ThnnFusedGruCellBackward(Plan& plan, const ThnnFusedGruCellBackwardArguments& given) {
  const Sizes sizes(Cell::kGru, given.grad_hy);
  sizes.require_state(given.grad_hx_out);
  sizes.require_gates(given.grad_input_gates_out);
  sizes.require_gates(given.grad_hidden_gates_out);
  const RecurrentTrace trace = sizes.trace(given.storage);
  const GateShares gates = retrace_cell(plan, Cell::kGru, sizes.part(given.storage, kOldHiddenPart), trace,
                                        {given.grad_hy}, {given.grad_hx_out});
  copy(plan, given.grad_input_gates_out, gates.input);
  copy(plan, given.grad_hidden_gates_out, gates.hidden);
  if (!given.has_bias) return;
  sizes.bias_gradient(plan, gates.input, given.grad_input_bias_out, "gradInputBiasOutOptional");
  sizes.bias_gradient(plan, gates.hidden, given.grad_hidden_bias_out, "gradHiddenBiasOutOptional");
}

}  // namespace opapi::ops
