// The steps of a recurrent layer, or of its gradient. The rows of a batch never meet, so each shard takes some of them
// through all steps, with weights that were packed once.
#pragma once

#include "aicpu/scheduler.h"
#include "op_kernel/recurrent/simd/cells.h"
#include "simd/gemm/matrix.h"

namespace opapi::kernels {

struct RecurrenceTiling {
  // The kernel's arguments, as simd/cells.h describes them. Those that a cell does not need are null.
  enum Slot : uint8_t {
    kInputGates,
    kHiddenGates,
    kHidden,
    kCell,
    kHiddenBias,
    kWeights,     // Packed. Without them there is one step, and other launches multiply.
    kBatchSizes,  // How many rows take part in each step. The others keep their state, and give zeros.
    kOutput,      // Or its gradient.
    kPrevious,
    kTrace,
    kSlots = kTrace + static_cast<uint8_t>(simd::kKeptCount),
  };

  // Distances in bytes. The columns are adjacent.
  struct Layout {
    DType dtype;
    int64_t step;
    int64_t row;
  };

  simd::Cell kind;
  bool is_gradient;
  bool from_last;
  int64_t steps;
  int64_t batch;
  int64_t hidden;
  Matrix weights;  // The right operand of each step's product, before packing.
  Layout layouts[kSlots];
};

void pack_recurrent_weights(aicpu::Shard shard, uint8_t* packed, uint8_t* weights, uint8_t* layout);

// The arguments are the slots, and then the tiling.
void recurrence(uint8_t* const* arguments, const aicpu::Shard* shard);

}  // namespace opapi::kernels
