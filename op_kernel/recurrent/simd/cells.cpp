#include "simd/targets.h"

#include "op_kernel/recurrent/simd/cells.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "op_kernel/recurrent/simd/cells.cpp"
#include <hwy/foreach_target.h>

#include "simd/math/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {
namespace {

// One vector of units of one row.
struct Units {
  int64_t row;
  int64_t at;
  int64_t count;
  int64_t size;  // Of a gate.

  HWY_INLINE Floats get(const FloatRows& rows, int gate = 0) const { return load(rows[row] + gate * size + at, count); }
  HWY_INLINE Floats get(const Source& source) const {
    return source.data != nullptr ? FloatReader(source, row).read(at, count) : splat(0);
  }
  HWY_INLINE void put(Floats value, const FloatRows& rows, int gate = 0) const {
    store(value, rows[row] + gate * size + at, count);
  }
  HWY_INLINE void put(Floats value, const Dest& dest) const {
    if (dest.data != nullptr) FloatWriter(dest, row).write(at, value, count);
  }
};

template <class Visit>
HWY_INLINE void for_each_vector(Extent extent, const Visit& visit) {
  for (int64_t row = 0; row < extent.rows; ++row) {
    for (int64_t at = 0; at < extent.cols; at += kLanes) {
      visit(Units{row, at, std::clamp<int64_t>(extent.cols - at, 1, kLanes), extent.cols});
    }
  }
}

HWY_INLINE Floats lstm_step(const Units& units, const CellState& state, const Trace<Dest>& trace) {
  Floats gates[4];
  HWY_UNROLL(4)
  for (int gate = 0; gate < 4; ++gate) {
    const Floats sum = units.get(state.input_gates, gate) + units.get(state.hidden_gates, gate);
    gates[gate] = gate == 2 ? tanh(sum) : sigmoid(sum);
    units.put(gates[gate], trace[gate]);
  }
  const Floats cell = hn::MulAdd(gates[1], units.get(state.cell), gates[0] * gates[2]);
  const Floats inner = tanh(cell);
  units.put(cell, state.cell);
  units.put(cell, trace[kNewCell]);
  units.put(inner, trace[kInner]);
  return gates[3] * inner;
}

HWY_INLINE Floats gru_step(const Units& units, const CellState& state, const float* bias, const Trace<Dest>& trace) {
  Floats shares[3];
  HWY_UNROLL(3)
  for (int gate = 0; gate < 3; ++gate) {
    shares[gate] = units.get(state.hidden_gates, gate);
    if (bias != nullptr) shares[gate] = shares[gate] + load(bias + gate * units.size + units.at, units.count);
  }
  const Floats reset = sigmoid(units.get(state.input_gates, 0) + shares[0]);
  const Floats update = sigmoid(units.get(state.input_gates, 1) + shares[1]);
  const Floats candidate = tanh(hn::MulAdd(reset, shares[2], units.get(state.input_gates, 2)));
  units.put(reset, trace[0]);
  units.put(update, trace[1]);
  units.put(candidate, trace[2]);
  units.put(shares[2], trace[kInner]);
  return hn::MulAdd(update, units.get(state.hidden) - candidate, candidate);
}

void advance(const CellState& state, const float* hidden_bias, const Dest& output, const Trace<Dest>& trace) {
  for_each_vector(state.extent, [&](const Units& units) HWY_ATTR {
    const Floats hidden =
        state.kind == Cell::kLstm ? lstm_step(units, state, trace) : gru_step(units, state, hidden_bias, trace);
    units.put(hidden, state.hidden);
    units.put(hidden, output);
    units.put(hidden, trace[kNewHidden]);
  });
}

// The derivatives of the two activations, from their results.
HWY_INLINE Floats sigmoid_slope(Floats y) { return y * (splat(1) - y); }
HWY_INLINE Floats tanh_slope(Floats y) { return neg_mul_add(y, y, splat(1)); }

HWY_INLINE void lstm_gradients(const Units& units, const CellState& state, Floats hidden, Floats old_cell,
                               const Trace<Source>& trace) {
  const Floats input = units.get(trace[0]);
  const Floats forget = units.get(trace[1]);
  const Floats candidate = units.get(trace[2]);
  const Floats output = units.get(trace[3]);
  const Floats inner = units.get(trace[kInner]);
  const Floats cell = hn::MulAdd(hidden * output, tanh_slope(inner), units.get(state.cell));
  units.put(cell * candidate * sigmoid_slope(input), state.input_gates, 0);
  units.put(cell * old_cell * sigmoid_slope(forget), state.input_gates, 1);
  units.put(cell * input * tanh_slope(candidate), state.input_gates, 2);
  units.put(hidden * inner * sigmoid_slope(output), state.input_gates, 3);
  units.put(cell * forget, state.cell);
  units.put(splat(0), state.hidden);
}

HWY_INLINE void gru_gradients(const Units& units, const CellState& state, Floats hidden, Floats old_hidden,
                              const Trace<Source>& trace) {
  const Floats reset = units.get(trace[0]);
  const Floats update = units.get(trace[1]);
  const Floats candidate = units.get(trace[2]);
  const Floats of_candidate = hidden * (splat(1) - update) * tanh_slope(candidate);
  const Floats gradients[] = {of_candidate * units.get(trace[kInner]) * sigmoid_slope(reset),
                              hidden * (old_hidden - candidate) * sigmoid_slope(update), of_candidate};
  HWY_UNROLL(3)
  for (int gate = 0; gate < 3; ++gate) {
    units.put(gradients[gate], state.input_gates, gate);
    units.put(gate == 2 ? of_candidate * reset : gradients[gate], state.hidden_gates, gate);
  }
  units.put(hidden * update, state.hidden);
}

void retrace(const CellState& state, const Source& previous, const Source& output_gradient,
             const Trace<Source>& trace) {
  for_each_vector(state.extent, [&](const Units& units) HWY_ATTR {
    const Floats hidden = units.get(state.hidden) + units.get(output_gradient);
    if (state.kind == Cell::kLstm) return lstm_gradients(units, state, hidden, units.get(previous), trace);
    gru_gradients(units, state, hidden, units.get(previous), trace);
  });
}

}  // namespace
}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(advance);
HWY_EXPORT(retrace);

void advance_cells(const CellState& state, const float* hidden_bias, const Dest& output, const Trace<Dest>& trace) {
  HWY_DYNAMIC_DISPATCH(advance)(state, hidden_bias, output, trace);
}

void retrace_cells(const CellState& state, const Source& previous, const Source& output_gradient,
                   const Trace<Source>& trace) {
  HWY_DYNAMIC_DISPATCH(retrace)(state, previous, output_gradient, trace);
}

}  // namespace opapi::simd
#endif
