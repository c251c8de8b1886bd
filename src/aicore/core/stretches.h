// The bytes of strided operands, as the checker takes them.
#pragma once

#include "aicore/core/notes.h"
#include "simd/gemm/matrix.h"

namespace opapi::aicore {

// Elements of `bytes` each along two axes, in either order.
Stretch stretch_of(const void* first, int64_t bytes, Stretch::Axis a, Stretch::Axis b);

// One stretch for a plain matrix, and one for each strip of fractals otherwise.
void for_each_stretch(const Matrix& matrix, FunctionRef<void(const Stretch&)> visit);

}  // namespace opapi::aicore
