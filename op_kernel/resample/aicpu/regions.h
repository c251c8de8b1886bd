// RoiAlign on contiguous floats: each bin of a region is the mean of bilinear samples. Shards share out the channels.
#pragma once

#include "aicpu/scheduler.h"
#include "opapi/vector_unit.h"

namespace opapi::kernels {

struct RegionsTiling {
  int64_t images;
  int64_t channels;
  int64_t regions;
  simd::Extent pixels;
  simd::Extent bins;
  int64_t samples;  // Along each side of a bin; or 0, for one in each pixel.
  double scale;
  bool includes_end;  // A region's last coordinate lies inside it.
  bool is_centred;    // Pixels lie at half coordinates, and a region may be smaller than one.
};

// A row of `regions` is an image's index, then left, top, right and bottom. With no such image, its bins are 0.
void pool_regions(aicpu::Shard shard, uint8_t* pooled, uint8_t* images, uint8_t* regions, uint8_t* tiling);

// The gradient, which it adds to images of doubles.
void spread_regions(aicpu::Shard shard, uint8_t* images, uint8_t* pooled, uint8_t* regions, uint8_t* tiling);

}  // namespace opapi::kernels
