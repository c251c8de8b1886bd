// The forms of the cube instructions that convolutions need beside those of ascendc/cube_fused.h.
#pragma once

#include "simd/windows.h"

namespace opapi::cube {

// The depthwise mode: each row of the weights meets only its own channel of the feature map.
void Mmad(const simd::Taps& taps, const float* weights, int64_t weight_pitch);

// Writes sums as a box of a feature map. The bias is optional.
void Fixpipe(const simd::Planes& out, const simd::FloatPlanes& sums, int64_t channels, const simd::BoxSizes& size,
             const float* bias);

}  // namespace opapi::cube
