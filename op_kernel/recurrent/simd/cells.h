// One step of an LSTM or a GRU on some rows of a batch, and its gradient, computed in float.
#pragma once

#include <array>

#include "opapi/vector_unit.h"

namespace opapi::simd {

enum class Cell : uint8_t { kLstm, kGru };

// In PyTorch's order: input, forget, candidate and output; or reset, update and candidate.
constexpr int64_t gates_of(Cell cell) { return cell == Cell::kLstm ? 4 : 3; }

// What a step keeps for its gradient. The activated gates come first. kInner is an LSTM's tanh of the new cell, or the
// hidden state's share of a GRU's candidate before the reset gate scales it.
enum Kept : uint8_t { kInner = 4, kNewHidden, kNewCell, kKeptCount };

template <class T>
using Trace = std::array<T, kKeptCount>;

struct FloatRows {
  float* data = nullptr;
  int64_t pitch = 0;  // In floats.

  float* operator[](int64_t row) const { return data + row * pitch; }
};

// A row of gates holds them side by side. A GRU has no `cell`.
struct CellState {
  Cell kind;
  Extent extent;  // Of the hidden state.
  FloatRows input_gates;
  FloatRows hidden_gates;
  FloatRows hidden;
  FloatRows cell;
};

// From the two shares of the gates to the new state. Only a GRU takes `hidden_bias`. It and any Dest may be null.
void advance_cells(const CellState& state, const float* hidden_bias, const Dest& output, const Trace<Dest>& trace);

// The state holds gradients: it comes with those of the new state, and leaves with those of both shares of the gates,
// which for an LSTM are one, and of the old state. That of the old hidden state still lacks the part that passes
// through the weights. `previous` is an LSTM's old cell or a GRU's old hidden state. `output_gradient` may be null.
void retrace_cells(const CellState& state, const Source& previous, const Source& output_gradient,
                   const Trace<Source>& trace);

}  // namespace opapi::simd
