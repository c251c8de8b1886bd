// Resizes images by repeating or dropping pixels.
#pragma once

#include <cstdint>

namespace opapi::kernels {

// Both tensors are row-major planes of rows of pixels.
struct NearestTiling {
  int64_t planes;
  int64_t in_height;
  int64_t in_width;
  int64_t out_height;
  int64_t out_width;
  int64_t pixel_bytes;
};

void resize_nearest(uint8_t* out, uint8_t* self, uint8_t* tiling);

}  // namespace opapi::kernels
