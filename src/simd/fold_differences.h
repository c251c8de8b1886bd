// Distances between two tiles of floats or halves, in one pass.
#pragma once

#include "simd/fold.h"

namespace opapi::simd {

// Sums the sizes of a - b, or their squares.
void fold_differences(Direction direction, Totals totals, const Source& a, const Source& b, Extent extent,
                      bool squared);

}  // namespace opapi::simd
