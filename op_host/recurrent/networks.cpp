// Stacks of recurrent layers. A pass is one direction of one layer, and lists and states hold the passes in order.
#include "executor/formats.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/recurrent/layer.h"
#include "op_host/recurrent/networks.ops.h"

namespace opapi::ops {
namespace {

struct NamedList {
  const char* name = nullptr;
  const TensorList* list = nullptr;
};

NamedList named(const char* name, const std::optional<TensorList>& list) {
  check(list.has_value(), ACLNN_ERR_PARAM_NULLPTR, name, " must be given when train is true");
  return {name, &*list};
}

using TraceLists = simd::Trace<NamedList>;

class Network {
 public:
  template <class Arguments>
  Network(Plan& plan, Cell kind, const Arguments& given)
      : plan_(plan),
        kind_(kind),
        params_(given.params),
        batch_sizes_(given.batch_sizes),
        dtype_(given.input.dtype),
        layers_(given.num_layers),
        directions_(given.bidirectional ? 2 : 1),
        has_bias_(given.has_bias),
        batch_first_(given.batch_first) {
    measure(given.input);
  }

  void run(const RecurrentState& first, const Tensor& output, const RecurrentState& last, const TraceLists& trace) {
    check_states({first, last});
    check_trace(trace);
    const Tensor result = sequence(output, directions_ * hidden_);
    Tensor input = input_;
    for (int64_t layer = 0; layer < layers_; ++layer) {
      const Tensor target = layer + 1 == layers_ ? result : plan_.temporary(result.shape, DType::kF32);
      for (int64_t pass = layer * directions_; pass < (layer + 1) * directions_; ++pass) {
        run_layer(plan_, layer_of(pass, input, first), share_of(pass, target), state_of(pass, last),
                  trace_of(pass, trace));
      }
      input = target;
    }
  }

  struct Gradients {
    std::optional<Tensor> output;
    RecurrentState last;
    Tensor input;
    RecurrentState first;
    const TensorList& params;
  };

  void retrace(const RecurrentState& first, const TraceLists& trace, const Gradients& of) {
    check_states({first, of.last, of.first});
    check_trace(trace);
    check_weights({"dparamsOut", &of.params});
    const Tensor result = sequence(of.input, input_.size(2));
    std::optional<Tensor> of_output;
    if (of.output) of_output = sequence(*of.output, directions_ * hidden_);
    for (int64_t layer = layers_ - 1; layer >= 0; --layer) {
      const Tensor input = layer == 0 ? input_ : output_of(layer - 1, trace);
      const Tensor of_input = plan_.temporary(input.shape, DType::kF32);
      for (int64_t pass = layer * directions_; pass < (layer + 1) * directions_; ++pass) {
        retrace_layer(plan_, layer_of(pass, input, first), trace_of(pass, trace),
                      of_output ? std::optional(share_of(pass, *of_output)) : std::nullopt, state_of(pass, of.last),
                      {of_input, is_reversed(pass), weights_of(pass, of.params), state_of(pass, of.first)});
      }
      of_output = of_input;
    }
    copy(plan_, result, of_output.value());
  }

 private:
  int64_t passes() const { return layers_ * directions_; }
  int64_t params_per_pass() const { return has_bias_ ? 4 : 2; }
  bool is_reversed(int64_t pass) const { return pass % directions_ == 1; }

  void measure(const Tensor& input) {
    require(layers_ >= 1 && layers_ <= std::ssize(params_), "numLayers must be at least 1, and params must hold the ",
            "weights of each layer, got ", layers_, " and a list of ", params_.size());
    if (batch_sizes_) {
      require_rank(*batch_sizes_, 1, 1);
      require_rank(input, 2, 2);
      steps_ = batch_sizes_->numel();
      require(steps_ > 0 && input.size(0) % steps_ == 0, input, " must have a whole batch for each of the ", steps_,
              " steps of ", *batch_sizes_, ", got shape ", input.shape);
      batch_ = input.size(0) / steps_;
    } else {
      require_rank(input, 3, 3);
      steps_ = input.size(batch_first_ ? 1 : 0);
      batch_ = input.size(batch_first_ ? 0 : 1);
    }
    require_rank(params_[0], 2, 2);
    hidden_ = params_[0].size(0) / gates_of(kind_);
    input_ = sequence(input, input.size(-1));
    check_weights({"params", &params_});
  }

  void expect(const Tensor& tensor, const Dims& shape) const {
    require(tensor.dtype == dtype_, tensor, " must have the dtype of input, ", dtype_, ", got ", tensor.dtype);
    require_shape(tensor, shape);
  }

  static void check_length(const NamedList& it, int64_t length) {
    require(std::ssize(*it.list) == length, it.name, " must have ", length, " members, got ", it.list->size());
  }

  void check_weights(const NamedList& weights) const {
    check_length(weights, passes() * params_per_pass());
    const int64_t width = gates_of(kind_) * hidden_;
    for (int64_t pass = 0; pass < passes(); ++pass) {
      const RecurrentWeights own = weights_of(pass, *weights.list);
      expect(own.input, {width, pass < directions_ ? input_.size(2) : directions_ * hidden_});
      expect(own.hidden, {width, hidden_});
      if (own.input_bias) expect(*own.input_bias, {width});
      if (own.hidden_bias) expect(*own.hidden_bias, {width});
    }
  }

  void check_states(std::initializer_list<RecurrentState> states) const {
    for (const RecurrentState& state : states) {
      if (state.hidden) expect(*state.hidden, {passes(), batch_, hidden_});
      if (state.cell) expect(*state.cell, {passes(), batch_, hidden_});
    }
  }

  void check_trace(const TraceLists& trace) const {
    for (const NamedList& it : trace) {
      if (it.list == nullptr) continue;
      check_length(it, passes());
      for (const Tensor& member : *it.list) expect(member, {steps_, batch_, hidden_});
    }
  }

  // Checks an argument, and gives it as [steps, batch, width].
  Tensor sequence(const Tensor& tensor, int64_t width) const {
    if (batch_sizes_ && tensor.rank() == 2) {
      expect(tensor, {steps_ * batch_, width});
      return tensor.empty() ? tensor.reshape({steps_, batch_, width}) : tensor.split_dim(0, batch_);
    }
    const bool is_turned = batch_first_ && !batch_sizes_;
    expect(tensor, is_turned ? Dims{batch_, steps_, width} : Dims{steps_, batch_, width});
    return is_turned ? tensor.transpose(0, 1) : tensor;
  }

  RecurrentWeights weights_of(int64_t pass, const TensorList& list) const {
    const Tensor* own = &list[pass * params_per_pass()];
    return has_bias_ ? RecurrentWeights{own[0], own[1], own[2], own[3]} : RecurrentWeights{own[0], own[1]};
  }

  RecurrentLayer layer_of(int64_t pass, const Tensor& input, const RecurrentState& first) const {
    return {kind_, input, weights_of(pass, params_), state_of(pass, first), is_reversed(pass), batch_sizes_};
  }

  static RecurrentState state_of(int64_t pass, RecurrentState all) {
    if (all.hidden) all.hidden = all.hidden->select(0, pass);
    if (all.cell) all.cell = all.cell->select(0, pass);
    return all;
  }

  static RecurrentTrace trace_of(int64_t pass, const TraceLists& lists) {
    RecurrentTrace trace;
    for (size_t kept = 0; kept < trace.size(); ++kept) {
      if (lists[kept].list != nullptr) trace[kept] = (*lists[kept].list)[pass];
    }
    return trace;
  }

  // A layer's output holds its directions side by side.
  Tensor share_of(int64_t pass, const Tensor& output) const {
    return output.narrow(2, pass % directions_ * hidden_, hidden_);
  }

  Tensor output_of(int64_t layer, const TraceLists& trace) const {
    const TensorList& hidden = *trace[simd::kNewHidden].list;
    if (directions_ == 1) return hidden[layer];
    const Tensor output = plan_.temporary({steps_, batch_, 2 * hidden_}, dtype_);
    for (const int64_t pass : {2 * layer, 2 * layer + 1}) copy(plan_, share_of(pass, output), hidden[pass]);
    return output;
  }

  Plan& plan_;
  Cell kind_;
  const TensorList& params_;
  std::optional<Tensor> batch_sizes_;
  DType dtype_;
  int64_t layers_;
  int64_t directions_;
  bool has_bias_;
  bool batch_first_;
  int64_t steps_ = 0;
  int64_t batch_ = 0;
  int64_t hidden_ = 0;
  Tensor input_;
};

RecurrentState lstm_state(const TensorList& hx) {
  require(hx.size() == 2, "hx must have 2 members, the hidden state and the cell, got ", hx.size());
  return {hx[0], hx[1]};
}

void require_whole_sequences(const std::optional<Tensor>& batch_sizes) {
  require(!batch_sizes, "batchSizes must be null: a GRU takes no packed sequences");
}

}  // namespace

void Lstm(Plan& plan, const LstmArguments& given) {
  TraceLists trace;
  if (given.train) {
    trace = {named("iOut", given.i_out), named("fOut", given.f_out),          named("jOut", given.j_out),
             named("oOut", given.o_out), named("tanhCOut", given.tanh_c_out), named("hOut", given.h_out),
             named("cOut", given.c_out)};
  }
  Network network(plan, Cell::kLstm, given);
  require_rank(given.output, 3, 3);
  network.run(given.hx ? lstm_state(*given.hx) : RecurrentState(), given.output, {given.hy, given.cy}, trace);
}

void LstmBackward(Plan& plan, const LstmBackwardArguments& given) {
  if (!given.batch_sizes) {
    require_format(given.input, {ACL_FORMAT_NCL});
    require_same_format(given.dx_out, given.input);
    if (given.dy) require_same_format(*given.dy, given.input);
  }
  const TraceLists trace{{{"i", &given.i},
                          {"f", &given.f},
                          {"g", &given.g},
                          {"o", &given.o},
                          {"tanhc", &given.tanhc},
                          {"h", &given.h},
                          {"c", &given.c}}};
  Network(plan, Cell::kLstm, given)
      .retrace(
          lstm_state(given.hx), trace,
          {given.dy, {given.dh, given.dc}, given.dx_out, {given.dh_prev_out, given.dc_prev_out}, given.dparams_out});
}

void Gru(Plan& plan, const GruArguments& given) {
  require_whole_sequences(given.batch_sizes);
  TraceLists trace;
  if (given.train) {
    trace = {named("rOut", given.r_out),   named("zOut", given.z_out), named("nOut", given.n_out), NamedList(),
             named("hnOut", given.hn_out), named("hOut", given.h_out)};
  }
  Network(plan, Cell::kGru, given).run({given.hx}, given.output, {given.hy}, trace);
}

void GruBackward(Plan& plan, const GruBackwardArguments& given) {
  require_whole_sequences(given.batch_sizes);
  require(!given.input.empty(), given.input, " must not be empty, got shape ", given.input.shape);
  const TraceLists trace{{{"r", &given.r}, {"z", &given.z}, {"n", &given.n}, {}, {"hn", &given.hn}, {"h", &given.h}}};
  Network(plan, Cell::kGru, given)
      .retrace({given.hx}, trace, {given.dy, {given.dh}, given.dx_out, {given.dh_prev_out}, given.dparams_out});
}

}  // namespace opapi::ops
