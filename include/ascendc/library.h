// What the calls of the high-level library share.
#pragma once

#include "ascendc/admit.h"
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

// The elements of a call's source, or of one row if the chip must have a whole row at a time.
struct CallSize {
  int64_t count = 1;
  bool is_row = false;
  bool reuses_source = false;  // As one of its temporaries.
};

constexpr CallSize row_of(int64_t cols, bool reuses_source = false) { return {cols, true, reuses_source}; }

// Without a scratch tensor, the chip takes what the pipe has left of UB. The first operand is the destination.
void begin_call(const Rule& rule, Local scratch, Operands operands, const CallSize& size);

template <class Call, class To, class From = To>
void begin_call(Local scratch, Operands operands, const CallSize& size = {}) {
  admit<Call, To, From>();
  begin_call(Call::kRule, scratch, operands, size);
}

// `op` is a simd::Op or a Formula.
template <class Call, class To, class From = To, class Op>
void elementwise_call(const char* name, Op op, Local scratch, Operands operands, int64_t count,
                      bool reuses_source = false) {
  begin_call<Call, To, From>(scratch, operands, {count, false, reuses_source});
  execute(name, op, first(count), operands);
}

}  // namespace opapi::aicore

#define OPAPI_BARE(...) __VA_ARGS__

// Defines a call twice: without a scratch tensor, and with one between `before` and `after`.
#define OPAPI_LIBRARY_CALL(head, before, after, ...)                                          \
  OPAPI_BARE head(OPAPI_BARE before, OPAPI_BARE after) {                                      \
    using namespace opapi::aicore;                                                            \
    constexpr Local scratch = kAbsent;                                                        \
    __VA_ARGS__;                                                                              \
  }                                                                                           \
  OPAPI_BARE head(OPAPI_BARE before, const LocalTensor<uint8_t>& scratch, OPAPI_BARE after) { \
    using namespace opapi::aicore;                                                            \
    __VA_ARGS__;                                                                              \
  }
