// Copies of parts of the tiling data, and branches for two tiling keys.
#pragma once

#include "ascendc/core.h"

#define TILING_KEY_LIST(key, other) (TILING_KEY_IS(key) || TILING_KEY_IS(other))

#define COPY_TILING_WITH_STRUCT(Struct, source, name)               \
  const Struct name##_copy = ::opapi::aicore::load<Struct>(source); \
  const Struct* name = &name##_copy;
#define COPY_TILING_WITH_ARRAY(Element, count, source, name) \
  Element name##_copy[count];                                \
  std::memcpy(name##_copy, source, sizeof(name##_copy));     \
  const Element(*name)[count] = &name##_copy;
