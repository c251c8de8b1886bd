#include "aclop/recurrent.h"

#include "op_host/common/elementwise/copy.h"
#include "op_host/recurrent/layer.h"
#include "op_host/reduce/sums.ops.h"

namespace opapi::aclop {
namespace {

using namespace ops;

// Where each of simd::Kept stands among a type's operands, counted from the hidden states. -1 is nowhere.
using Places = simd::Trace<int>;
constexpr Places kLstmPlaces{2, 4, 3, 5, 6, 0, 1};
constexpr Places kGruPlaces{2, 1, 3, -1, 4, 0, -1};

// Checks each operand against the sizes that the input and the weights give.
class Network {
 public:
  // With `joined` weights, those of the hidden state are the last rows of inputs[1].
  Network(Operation& op, Cell kind, bool joined) : op_(op), layer_{kind, op.in(0)}, joined_(joined) {
    const std::string order = op.text("gate_order", kind == Cell::kLstm ? "ijfo" : "zrh");
    require(kind == Cell::kLstm ? order == "ifjo" || order == "ifco" : order == "rzh",
            "gate_order must be PyTorch's, ifjo, ifco or rzh, got ", order);
    const std::string direction = op.text("direction", "UNIDIRECTIONAL");
    layer_.reversed = direction == "REDIRECTIONAL";
    require(layer_.reversed || direction == "UNIDIRECTIONAL", "direction must be UNIDIRECTIONAL or REDIRECTIONAL, got ",
            direction);
    op.expect("time_major", int64_t{1});
    op.expect("reset_after", int64_t{1});
    op.expect("use_peephole", int64_t{0});
    op.expect("num_proj", int64_t{0});
    op.expect("forget_bias", 0.0F);
    op.expect("cell_clip", -1.0F);
    op.expect("activation", "tanh");
    require_rank(layer_.input, 2, 3);
    if (layer_.input.rank() == 2) layer_.input = layer_.input.unsqueeze(0);
    require(!layer_.input.empty(), layer_.input, " must have elements, got shape ", layer_.input.shape);
    const Tensor first = op.in(1);
    require_rank(first, 2, 2);
    hidden_ = std::max<int64_t>(first.size(1) / simd::gates_of(kind), 1);
    layer_.weights = weights(first, joined ? first : op.in(2));
  }

  RecurrentWeights weights(const Tensor& of_input, const Tensor& of_hidden) const {
    const int64_t inputs = layer_.input.size(2);
    require_shape(of_input, {inputs + (joined_ ? hidden_ : 0), gates()});
    if (!joined_) require_shape(of_hidden, {hidden_, gates()});
    return {of_input.narrow(0, 0, inputs).transpose(0, 1),
            of_hidden.narrow(0, joined_ ? inputs : 0, hidden_).transpose(0, 1)};
  }

  Tensor bias(const Tensor& tensor) const { return reshaped(tensor, {gates()}); }
  Tensor state(const Tensor& tensor) const { return reshaped(tensor, {layer_.input.size(1), hidden_}); }

  std::optional<Tensor> given_state(size_t input) const {
    return op_.has(input) ? std::optional(state(op_.in(input))) : std::nullopt;
  }

  // The arguments are the places of the inputs.
  void run(std::initializer_list<size_t> biases, size_t lengths, size_t first_state) {
    read_mask(lengths);
    auto* slot = &layer_.weights.input_bias;
    for (const size_t input : biases) {
      if (op_.has(input)) *slot = bias(op_.in(input));
      slot = &layer_.weights.hidden_bias;
    }
    layer_.first = states(first_state);
    run_layer(op_.plan, layer_, steps(op_.out(0)), {}, trace([&](int place) { return op_.out(1 + place); }));
  }

  // The states of all steps follow the first ones; then come the gradients of the output and the last states, then the
  // gates.
  void retrace(size_t first_state, const RecurrentWeights& of_weights, size_t first_other_output) {
    const int count = is_lstm() ? 2 : 1;
    const size_t of_output = first_state + 2 * static_cast<size_t>(count);
    const size_t lengths = of_output + 1 + count + (is_lstm() ? 5 : 4);
    read_mask(lengths);
    layer_.first = states(first_state);
    const RecurrentTrace kept =
        trace([&](int place) { return op_.in(place < count ? first_state + count + place : of_output + 1 + place); });
    LayerGradients out{reshaped(op_.out(first_other_output), layer_.input.shape),
                       false,
                       of_weights,
                       {state(op_.out(first_other_output + 1))}};
    if (is_lstm()) out.first.cell = state(op_.out(first_other_output + 2));
    retrace_layer(op_.plan, layer_, kept, steps(op_.in(of_output)), states(of_output + 1), out);
  }

 private:
  // The mask says which rows take part in each step. A single number stands for none.
  void read_mask(size_t input) {
    if (!op_.has(input)) return;
    const Tensor mask = op_.in(input);
    if (mask.rank() == 0) return;
    const Tensor flags = clone(op_.plan, steps(mask).select(2, 0), DType::kBool);
    layer_.batch_sizes = op_.plan.temporary({flags.size(0)}, DType::kI64);
    ReduceSum(op_.plan, flags, Dims{1}, false, DType::kI64, *layer_.batch_sizes);
  }

  bool is_lstm() const { return layer_.kind == Cell::kLstm; }
  int64_t gates() const { return simd::gates_of(layer_.kind) * hidden_; }
  Tensor steps(const Tensor& tensor) const {
    return reshaped(tensor, {layer_.input.size(0), layer_.input.size(1), hidden_});
  }
  RecurrentState states(size_t input) const {
    return {given_state(input), is_lstm() ? given_state(input + 1) : std::nullopt};
  }

  template <class Operand>
  RecurrentTrace trace(const Operand& operand_at) const {
    RecurrentTrace result;
    const Places& places = is_lstm() ? kLstmPlaces : kGruPlaces;
    for (size_t kept = 0; kept < places.size(); ++kept) {
      if (places[kept] >= 0) result[kept] = steps(operand_at(places[kept]));
    }
    return result;
  }

  Operation& op_;
  RecurrentLayer layer_;
  bool joined_;
  int64_t hidden_ = 0;
};

}  // namespace

void dynamic_rnn(Operation& op) { Network(op, Cell::kLstm, true).run({2}, 3, 4); }
void dynamic_rnn_v2(Operation& op) { Network(op, Cell::kLstm, false).run({3}, 4, 5); }
void dynamic_gru(Operation& op) { Network(op, Cell::kGru, false).run({3, 4}, 5, 6); }

void dynamic_rnn_gradient(Operation& op) {
  Network network(op, Cell::kLstm, true);
  const Tensor joined = op.out(0);
  RecurrentWeights weights = network.weights(joined, joined);
  weights.input_bias = network.bias(op.out(1));
  network.retrace(4, weights, 2);
}

void dynamic_rnn_v2_gradient(Operation& op) {
  Network network(op, Cell::kLstm, false);
  RecurrentWeights weights = network.weights(op.out(0), op.out(1));
  weights.input_bias = network.bias(op.out(2));
  network.retrace(4, weights, 3);
}

void dynamic_gru_gradient(Operation& op) {
  Network network(op, Cell::kGru, false);
  RecurrentWeights weights = network.weights(op.out(0), op.out(1));
  weights.input_bias = network.bias(op.out(2));
  weights.hidden_bias = network.bias(op.out(3));
  network.retrace(4, weights, 4);
}

}  // namespace opapi::aclop
