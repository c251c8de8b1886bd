#include "op_kernel/resample/nearest.h"

#include <cstring>

#include "op_kernel/common/iteration.h"
#include "op_kernel/window/buffers.h"
#include "simd/indexing.h"

namespace opapi::kernels {
namespace {

// In single precision, as on the chip.
int64_t nearest_source(int64_t position, int64_t in, int64_t out) {
  const float scale = static_cast<float>(in) / static_cast<float>(out);
  return std::min(static_cast<int64_t>(static_cast<float>(position) * scale), in - 1);
}

}  // namespace

void resize_nearest(GM_ADDR out, GM_ADDR self, GM_ADDR tiling_data) {
  GET_TILING_DATA_WITH_STRUCT(NearestTiling, tiling, tiling_data);
  constexpr int64_t kChunk = 2048;
  AscendC::TPipe pipe;
  auto* const targets = claim<int64_t>(pipe, kChunk);
  auto* const sources = claim<int64_t>(pipe, kChunk);
  const int64_t pixel = tiling.pixel_bytes;
  const int64_t pitch = tiling.out_width * pixel;
  const Range rows = share_of(tiling.planes * tiling.out_height, AscendC::GetBlockIdx(), AscendC::GetBlockNum());
  for (int64_t begin = 0; begin < tiling.out_width; begin += kChunk) {
    const int64_t count = std::min(kChunk, tiling.out_width - begin);
    for (int64_t i = 0; i < count; ++i) {
      targets[i] = i * pixel;
      sources[i] = nearest_source(begin + i, tiling.in_width, tiling.out_width) * pixel;
    }
    for (int64_t row = rows.begin, previous = -1; row < rows.end; ++row) {
      const int64_t source = row / tiling.out_height * tiling.in_height +
                             nearest_source(row % tiling.out_height, tiling.in_height, tiling.out_height);
      uint8_t* const to = out + row * pitch + begin * pixel;
      if (source == previous) {
        std::memcpy(to, to - pitch, count * pixel);
      } else {
        simd::move_rows({to, targets}, {self + source * tiling.in_width * pixel, sources}, count, pixel, false);
      }
      previous = source;
    }
  }
}

}  // namespace opapi::kernels
