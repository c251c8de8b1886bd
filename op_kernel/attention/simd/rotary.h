#pragma once

#include "opapi/vector_unit.h"

namespace opapi::simd {

// Each pair (a, b) of a row becomes (a cos - b sin, b cos + a sin), with each element's own cos and sin. The two of a
// pair are `distance` apart, so a row is a whole number of groups of twice that. All four have one dtype, and `dest`
// may be exactly `x`.
void rotate_pairs(const Dest& dest, const Source& x, const Source& cos, const Source& sin, Extent extent,
                  int64_t distance);

}  // namespace opapi::simd
