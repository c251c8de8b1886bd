#include "aicore/cube_window.h"

#include "aicore/core_state.h"

namespace opapi::cube {

void Mmad(const simd::Taps& taps, const float* weights, int64_t weight_pitch) {
  simd::weighted_sum_of_taps(taps, weights, weight_pitch);
  ++aicore::registers().cube.mmads;
}

void MmadTransposed(const simd::Taps& taps, const float* factors, int64_t factor_pitch) {
  simd::correlate_taps(taps, factors, factor_pitch);
  ++aicore::registers().cube.mmads;
}

void Fixpipe(const simd::Planes& out, const simd::FloatPlanes& sums, int64_t channels, const simd::BoxSizes& size,
             const float* bias) {
  simd::store_box(out, sums, channels, size, bias);
  ++aicore::registers().cube.fixpipes;
}

}  // namespace opapi::cube
