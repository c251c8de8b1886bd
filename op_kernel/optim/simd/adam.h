// One step of Adam on contiguous floats or halves, computed in float.
#pragma once

#include "opapi/dtype.h"

namespace opapi::simd {

// first += gain1 * (g - first) and second = beta2 * second + gain2 * g^2, for
// g = grad * grad_factor + penalty * weight. Then weight = kept * weight - step * first / (sqrt(second) * spread +
// eps).
struct AdamFactors {
  float grad_factor;
  float penalty;
  float gain1;
  float beta2;
  float gain2;
  float kept;
  float step;
  float spread;
  float eps;
  bool nesterov;  // The weight follows a first moment that has moved twice.
};

struct AdamState {
  DType dtype;
  void* weight;
  void* first;
  void* second;
  const void* grad;
  // For AMSGrad, or null: the weight follows the larger of this and the second moment, which goes to `new_largest`.
  const void* largest;
  void* new_largest;
};

// On the elements from `begin` up to `end`.
void adam_step(const AdamState& state, const AdamFactors& factors, int64_t begin, int64_t end);

}  // namespace opapi::simd
