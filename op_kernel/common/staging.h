// Moves tiles between any view of global memory and a packed buffer of another type.
#pragma once

#include "opapi/vector_unit.h"

namespace opapi::kernels {

struct StridedTile {
  uint8_t* data;
  DType dtype;
  simd::Steps steps;
};

// In both, `spare` has room for the tile in the view's dtype.

inline void load_tile(void* to, DType dtype, const StridedTile& from, simd::Extent extent, void* spare) {
  const int64_t width = size_of(from.dtype);
  if (from.dtype == dtype) return simd::copy_strided(to, {1, extent.cols}, from.data, from.steps, extent, width);
  simd::Source source{from.data, from.dtype, false, from.steps.row * width};
  if (from.steps.col != 1) {
    simd::copy_strided(spare, {1, extent.cols}, from.data, from.steps, extent, width);
    source = {spare, from.dtype, false, extent.cols * width};
  }
  simd::convert({to, dtype, false, extent.cols * size_of(dtype)}, source, extent);
}

inline void store_tile(const StridedTile& to, const void* from, DType dtype, simd::Extent extent, void* spare) {
  const int64_t width = size_of(to.dtype);
  const simd::Source source{from, dtype, false, extent.cols * size_of(dtype)};
  if (to.steps.col == 1) return simd::convert({to.data, to.dtype, false, to.steps.row * width}, source, extent);
  if (to.dtype != dtype) {
    simd::convert({spare, to.dtype, false, extent.cols * width}, source, extent);
    from = spare;
  }
  simd::copy_strided(to.data, to.steps, from, {1, extent.cols}, extent, width);
}

}  // namespace opapi::kernels
