// Connectionist temporal classification. Targets are int64, the rest float or double. All but log_probs are row-major.
#pragma once

#include "aicpu/scheduler.h"
#include "executor/tensor.h"

namespace opapi::kernels {

struct CtcSequence {
  int64_t steps;
  int64_t labels;
  int64_t first_label;  // Its place among the targets.
};

// A CtcSequence for each of the batch follows it.
struct CtcTiling {
  static constexpr int64_t kScratchRows = 7;
  static constexpr int64_t kGuard = 2;  // Unreachable states at both ends of a row.

  int64_t steps;
  int64_t batch;
  int64_t classes;
  int64_t states;  // The last dim of alpha.
  int64_t blank;
  DType dtype;
  bool zero_infinity;
  Name target_name;
  int64_t strides[3];  // Of log_probs, by step, sequence and class.

  int64_t scratch_per_shard() const { return kScratchRows * (states + 2 * kGuard); }
  std::span<CtcSequence> sequences() { return {reinterpret_cast<CtcSequence*>(this + 1), static_cast<size_t>(batch)}; }
};

void ctc_check_targets(aicpu::Shard shard, uint8_t* targets, uint8_t* tiling);
void ctc_forward(aicpu::Shard shard, uint8_t* log_probs, uint8_t* targets, uint8_t* losses, uint8_t* alpha,
                 uint8_t* scratch, uint8_t* tiling);

// `out` starts as the part of the gradient that does not depend on the targets: grad * exp(log_probs).
void ctc_backward(aicpu::Shard shard, uint8_t* log_probs, uint8_t* targets, uint8_t* losses, uint8_t* alpha,
                  uint8_t* grad, uint8_t* out, uint8_t* scratch, uint8_t* tiling);

}  // namespace opapi::kernels
