// The forms of the cube instructions that convolutions need beside those of ascendc/cube_fused.h.
#pragma once

#include "simd/windows.h"

namespace opapi::cube {

// The depthwise mode: each row of the weights meets only its own channel of the feature map.
void Mmad(const simd::Taps& taps, const float* weights, int64_t weight_pitch);

// The same, summing over the positions instead of the taps.
void MmadTransposed(const simd::Taps& taps, const float* factors, int64_t factor_pitch);

// Writes sums as a box of a feature map. The bias is optional.
void Fixpipe(const simd::Planes& out, const simd::FloatPlanes& sums, int64_t channels, const simd::BoxSizes& size,
             const float* bias);

}  // namespace opapi::cube
