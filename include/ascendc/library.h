// What the calls of the high-level library share.
#pragma once

#include "ascendc/vector_operand.h"

namespace AscendC {

// A LocalTensor parameter of any element type.
using AnyLocalTensor = opapi::aicore::Local;

}  // namespace AscendC

namespace opapi::aicore {

// `rows` rows of `cols` elements, which start `pitch` elements apart.
struct RowShape {
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t pitch = 0;
};

// The elements of `dtype` in the blocks that `count` of them take.
constexpr int64_t padded(int64_t count, DType dtype) {
  const int64_t per_block = 8 * kBlockBytes / (bits_of(dtype) == 0 ? 8 : bits_of(dtype));
  return (count + per_block - 1) / per_block * per_block;
}

// Stands for an optional tensor that a call leaves out.
inline constexpr Local kAbsent{};

}  // namespace opapi::aicore

#define OPAPI_BARE(...) __VA_ARGS__

// Defines a call twice: without a scratch tensor, and with one between `before` and `after`. The emulator needs none.
#define OPAPI_LIBRARY_CALL(head, before, after, ...)                                              \
  OPAPI_BARE head(OPAPI_BARE before, OPAPI_BARE after) {                                          \
    using namespace opapi::aicore;                                                                \
    __VA_ARGS__;                                                                                  \
  }                                                                                               \
  OPAPI_BARE head(OPAPI_BARE before, const LocalTensor<uint8_t>& /*scratch*/, OPAPI_BARE after) { \
    using namespace opapi::aicore;                                                                \
    __VA_ARGS__;                                                                                  \
  }
