// One step of Adam or AdamW on any number of contiguous tensors. Each block takes an equal share of all elements.
#pragma once

#include <cstdint>
#include <span>

#include "aicore/tile/entry.h"

namespace opapi::kernels {

// A hyperparameter: a constant, or the one element of a tensor in the list `settings`.
struct AdamSetting {
  double constant = 0;
  int32_t tensor = -1;
  DType dtype = DType::kUndefined;
};

struct AdamMember {
  int64_t end;  // The elements up to and including this member's.
  AdamSetting steps_taken;
};

// The members follow the struct.
struct AdamTiling {
  // Where the powers of the betas come from. With kCurrent, eps is added before the second moment's correction.
  enum Powers : uint8_t { kCurrent, kPrevious, kCounted };
  enum Largest : uint8_t { kNone, kIntoSecond, kUpdated };

  Powers powers;
  Largest largest = kNone;
  DType dtype = DType::kUndefined;
  bool maximize = false;
  bool nesterov = false;
  AdamSetting lr;
  AdamSetting beta1;
  AdamSetting beta2;
  AdamSetting weight_decay;
  AdamSetting penalty;  // A decay that joins the gradient.
  AdamSetting eps;
  AdamSetting power1;
  AdamSetting power2;
  AdamSetting grad_scale{1};
  AdamSetting found_inf;
  int64_t member_count = 0;

  std::span<AdamMember> members() {
    return {reinterpret_cast<AdamMember*>(this + 1), static_cast<size_t>(member_count)};
  }
};

// `largest` is empty without AMSGrad.
void adam(Block& block, GlobalList weights, GlobalList firsts, GlobalList seconds, GlobalList grads, GlobalList largest,
          GlobalList settings, AdamTiling& tiling);

}  // namespace opapi::kernels
