#include "op_kernel/spectral/aicpu/spectra.h"

#include "op_kernel/common/iteration.h"
#include "opapi/arithmetic.h"

namespace opapi::kernels {

void fourier_tables(aicpu::Shard /*shard*/, uint8_t* tables, uint8_t* room, uint8_t* tiling) {
  simd::make_fourier_tables(reinterpret_cast<const SpectraTiling*>(tiling)->fourier, tables, room);
}

void spectra(aicpu::Shard shard, uint8_t* bins, uint8_t* samples, uint8_t* window, uint8_t* tables, uint8_t* rooms,
             uint8_t* tiling_data) {
  const auto& tiling = *reinterpret_cast<const SpectraTiling*>(tiling_data);
  const simd::Fourier& fourier = tiling.fourier;
  const int64_t width = size_of(fourier.real);
  const int64_t reals = fourier.length * (fourier.form == simd::Fourier::kComplex ? 2 : 1);
  uint8_t* const room = rooms + shard.index * fourier.room_size(tiling.together) * width;
  const int64_t groups = ceil_div(tiling.inner, tiling.together);
  const Range share = share_of(tiling.outer * groups, shard.index, shard.count);
  for (int64_t item = share.begin; item < share.end; ++item) {
    const int64_t first = item % groups * tiling.together;
    const int64_t count = std::min(tiling.together, tiling.inner - first);
    const auto offset_in = [&](const SpectraTiling::Layout& it) {
      return item / groups * it.outer + first * it.steps.col;
    };
    simd::copy_strided(room, {1, count}, samples + offset_in(tiling.samples) * width, tiling.samples.steps,
                       {count, tiling.rows}, width);
    std::fill(room + tiling.rows * count * width, room + reals * count * width, uint8_t{0});
    simd::copy_strided(bins + offset_in(tiling.bins) * 2 * width, tiling.bins.steps,
                       simd::transform_signals(fourier, tables, window, room, count), {1, count}, {count, fourier.bins},
                       2 * width);
  }
}

}  // namespace opapi::kernels
