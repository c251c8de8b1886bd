// Ascend C's pointer interface: copies and elementwise instructions on `__ubuf__` arrays.
#pragma once

#include "ascendc/arithmetic.h"
#include "ascendc/copy.h"
#include "ascendc/scalar.h"
#include "ascendc/sync.h"

namespace opapi::aicore {

template <class T>
Operand pointed_to(const T* address, int32_t block_stride = 1, int32_t repeat_stride = Operand::kDense) {
  Operand operand(Local{0, 0, AscendC::TPosition::VECCALC, kDType<T>}, block_stride, repeat_stride);
  operand.address = reinterpret_cast<uint8_t*>(const_cast<T*>(address));
  return operand;
}

inline void copy_pointed_to(const char* name, pipe_t pipe, void* dst, const void* src, const Bursts& bursts) {
  if (is_watched()) note_pointer_copy(name, pipe, dst, src, bursts);
  pipe == PIPE_MTE3 ? store_bursts(dst, src, bursts) : move_bursts(dst, src, bursts);
}

}  // namespace opapi::aicore

inline void asc_init() { AscendC::InitSocState(); }
inline int64_t asc_get_block_idx() { return get_block_idx(); }
inline int64_t asc_get_block_num() { return get_block_num(); }
inline int64_t asc_get_sub_block_id() { return get_subblockid(); }
inline int64_t asc_get_sub_block_num() { return get_subblockdim(); }

inline void asc_sync() { pipe_barrier(PIPE_ALL); }
inline void asc_sync_pipe(pipe_t pipe) { pipe_barrier(pipe); }
inline void asc_sync_notify(pipe_t from, pipe_t to, int32_t event) { set_flag(from, to, event); }
inline void asc_sync_wait(pipe_t from, pipe_t to, int32_t event) { wait_flag(from, to, event); }

inline void asc_set_mask_count() { AscendC::SetMaskCount(); }
inline void asc_set_mask_norm() { AscendC::SetMaskNorm(); }
inline void asc_set_vector_mask(uint64_t high, uint64_t low) { AscendC::SetVectorMask<half>(high, low); }

// Each call has a form with a size, the same ending in _sync, and a form with repeats or bursts.
#define OPAPI_POINTER_COPY(name, pipe)                                                                                 \
  inline void name(void* dst, const void* src, uint32_t bytes) {                                                       \
    opapi::aicore::copy_pointed_to(#name, pipe, dst, src, opapi::aicore::bursts_of<uint8_t>(bytes));                   \
  }                                                                                                                    \
  inline void name##_sync(void* dst, const void* src, uint32_t bytes) { name(dst, src, bytes), asc_sync(); }           \
  inline void name(void* dst, const void* src, uint16_t bursts, uint16_t blocks, uint16_t src_gap, uint16_t dst_gap) { \
    opapi::aicore::copy_pointed_to(#name, pipe, dst, src,                                                              \
                                   opapi::aicore::bursts_of({bursts, blocks, src_gap, dst_gap}));                      \
  }
OPAPI_POINTER_COPY(asc_copy_gm2ub, PIPE_MTE2)
OPAPI_POINTER_COPY(asc_copy_ub2ub, PIPE_V)
OPAPI_POINTER_COPY(asc_copy_ub2gm, PIPE_MTE3)
#undef OPAPI_POINTER_COPY

#define OPAPI_POINTER_SYNC_FORM(name)        \
  template <class... Arguments>              \
  void name##_sync(Arguments... arguments) { \
    name(arguments...);                      \
    asc_sync();                              \
  }

#define OPAPI_POINTER_UNARY(name, Call, op)                                                                     \
  template <class T>                                                                                            \
  void name(T* dst, const T* src, uint32_t count) {                                                             \
    using namespace opapi::aicore;                                                                              \
    admit<rule::Call, T>();                                                                                     \
    execute(#name, op, first(count), {pointed_to(dst), pointed_to(src)});                                       \
  }                                                                                                             \
  template <class T>                                                                                            \
  void name(T* dst, const T* src, uint8_t repeats, uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat, \
            uint16_t src_repeat) {                                                                              \
    using namespace opapi::aicore;                                                                              \
    admit_masked<rule::Call, T>();                                                                              \
    execute(#name, op, repeated<false>(0, repeats),                                                             \
            {pointed_to(dst, dst_block, dst_repeat), pointed_to(src, src_block, src_repeat)});                  \
  }                                                                                                             \
  OPAPI_POINTER_SYNC_FORM(name)

#define OPAPI_POINTER_BINARY(name, Call, op)                                                                           \
  template <class T>                                                                                                   \
  void name(T* dst, const T* a, const T* b, uint32_t count) {                                                          \
    using namespace opapi::aicore;                                                                                     \
    admit<rule::Call, T>();                                                                                            \
    execute(#name, opapi::simd::Op::op, first(count), {pointed_to(dst), pointed_to(a), pointed_to(b)});                \
  }                                                                                                                    \
  template <class T>                                                                                                   \
  void name(T* dst, const T* a, const T* b, uint8_t repeats, uint8_t dst_block, uint8_t a_block, uint8_t b_block,      \
            uint8_t dst_repeat, uint8_t a_repeat, uint8_t b_repeat) {                                                  \
    using namespace opapi::aicore;                                                                                     \
    admit_masked<rule::Call, T>();                                                                                     \
    execute(                                                                                                           \
        #name, opapi::simd::Op::op, repeated<false>(0, repeats),                                                       \
        {pointed_to(dst, dst_block, dst_repeat), pointed_to(a, a_block, a_repeat), pointed_to(b, b_block, b_repeat)}); \
  }                                                                                                                    \
  OPAPI_POINTER_SYNC_FORM(name)

#define OPAPI_POINTER_SCALAR(name, Call, op)                                                                        \
  template <class T>                                                                                                \
  void name(T* dst, const T* src, AscendC::PrimT<T> value, uint32_t count) {                                        \
    using namespace opapi::aicore;                                                                                  \
    admit<rule::Call, T>();                                                                                         \
    execute(#name, opapi::simd::Op::op, first(count), {pointed_to(dst), pointed_to(src), scalar(value)});           \
  }                                                                                                                 \
  template <class T>                                                                                                \
  void name(T* dst, const T* src, AscendC::PrimT<T> value, uint8_t repeats, uint16_t dst_block, uint16_t src_block, \
            uint16_t dst_repeat, uint16_t src_repeat) {                                                             \
    using namespace opapi::aicore;                                                                                  \
    admit_masked<rule::Call, T>();                                                                                  \
    execute(#name, opapi::simd::Op::op, repeated<false>(0, repeats),                                                \
            {pointed_to(dst, dst_block, dst_repeat), pointed_to(src, src_block, src_repeat), scalar(value)});       \
  }                                                                                                                 \
  OPAPI_POINTER_SYNC_FORM(name)

OPAPI_POINTER_UNARY(asc_abs, Abs, opapi::simd::Op::kAbs)
OPAPI_POINTER_UNARY(asc_exp, Exp, opapi::simd::Op::kExp)
OPAPI_POINTER_UNARY(asc_log, Ln, opapi::simd::Op::kLog)
OPAPI_POINTER_UNARY(asc_sqrt, Sqrt, opapi::simd::Op::kSqrt)
OPAPI_POINTER_UNARY(asc_rsqrt, Rsqrt, formula::rsqrt)
OPAPI_POINTER_UNARY(asc_rcp, Reciprocal, formula::reciprocal)
OPAPI_POINTER_UNARY(asc_relu, Relu, formula::relu)
OPAPI_POINTER_UNARY(asc_not, Not, formula::bitwise_not)
OPAPI_POINTER_BINARY(asc_add, Add, kAdd)
OPAPI_POINTER_BINARY(asc_sub, Sub, kSub)
OPAPI_POINTER_BINARY(asc_mul, Mul, kMul)
OPAPI_POINTER_BINARY(asc_div, Div, kDiv)
OPAPI_POINTER_BINARY(asc_max, Max, kMax)
OPAPI_POINTER_BINARY(asc_min, Min, kMin)
OPAPI_POINTER_BINARY(asc_and, And, kAnd)
OPAPI_POINTER_BINARY(asc_or, Or, kOr)
OPAPI_POINTER_SCALAR(asc_add_scalar, Adds, kAdd)
OPAPI_POINTER_SCALAR(asc_sub_scalar, Adds, kSub)
OPAPI_POINTER_SCALAR(asc_mul_scalar, Muls, kMul)
OPAPI_POINTER_SCALAR(asc_max_scalar, Maxs, kMax)
OPAPI_POINTER_SCALAR(asc_min_scalar, Mins, kMin)

template <class T>
void asc_duplicate(T* dst, AscendC::PrimT<T> value, uint32_t count) {
  using namespace opapi::aicore;
  admit<rule::Duplicate, T>();
  move_elements("asc_duplicate", first(count), pointed_to(dst), scalar(value));
}
template <class T>
void asc_duplicate(T* dst, AscendC::PrimT<T> value, uint8_t repeats, uint16_t dst_block, uint16_t dst_repeat) {
  using namespace opapi::aicore;
  admit_masked<rule::Duplicate, T>();
  move_elements("asc_duplicate", repeated<false>(0, repeats), pointed_to(dst, dst_block, dst_repeat), scalar(value));
}
OPAPI_POINTER_SYNC_FORM(asc_duplicate)

#undef OPAPI_POINTER_UNARY
#undef OPAPI_POINTER_BINARY
#undef OPAPI_POINTER_SCALAR
#undef OPAPI_POINTER_SYNC_FORM
