// Sums windows of floats that overlap, one plane at a time.
#pragma once

#include <cstdint>

namespace opapi::kernels {

struct OverlapLoop {
  int64_t count = 1;
  int64_t sum_step = 0;
  int64_t term_step = 0;
};

// Both tensors are a row of planes. Sizes count elements.
struct OverlapsTiling {
  int64_t planes;
  int64_t sums_per_plane;
  int64_t terms_per_plane;
  OverlapLoop loops[4];  // Within a plane, outermost first.
};

void sum_overlaps(uint8_t* sums, uint8_t* terms, uint8_t* tiling);

}  // namespace opapi::kernels
