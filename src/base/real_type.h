#pragma once

#include "opapi/dtype.h"

namespace opapi {

// The type of each part of a complex64 or complex128. Any other type is its own.
constexpr DType real_type_of(DType dtype) {
  if (dtype == DType::kC64) return DType::kF32;
  return dtype == DType::kC128 ? DType::kF64 : dtype;
}

}  // namespace opapi
