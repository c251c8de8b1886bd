// Comparisons, which give a bit per element, and the instructions that choose elements by such bits.
#pragma once

#include "ascendc/admit.h"
#include "ascendc/vector_operand.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };

// With the first mode, every repeat uses the same bits; with the others, each takes the next ones.
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };

struct GatherMaskParams {
  GatherMaskParams() = default;
  GatherMaskParams(uint8_t block_stride, uint16_t repeats, uint16_t repeat_stride, uint8_t pattern_stride)
      : src0BlockStride(block_stride),
        repeatTimes(repeats),
        src0RepeatStride(repeat_stride),
        src1RepeatStride(pattern_stride) {}

  uint8_t src0BlockStride = 1;
  uint16_t repeatTimes = 0;
  uint16_t src0RepeatStride = 8;
  uint8_t src1RepeatStride = 8;
};

}  // namespace AscendC

namespace opapi::aicore {

template <>
inline constexpr const char* kModeNames<AscendC::CMPMODE> = "LT GT EQ LE GE NE ";

void compare(AscendC::CMPMODE mode, const Span& span, Local bits, const Operand& a, const Operand& b);
void compare_into_register(AscendC::CMPMODE mode, const Span& span, const Operand& a, const Operand& b);
void select(AscendC::SELMODE mode, const Span& span, const Operand& dst, Local bits, const Operand& a,
            const Operand& b);

// The core's compare register stands in for an operand: the bits, their address, or the scalar.
void select_by_register(AscendC::SELMODE mode, const Span& span, const Operand& dst, const Operand& a,
                        const Operand& b);
void select_against_register(const Span& span, const Operand& dst, Local bits, const Operand& a);
void load_compare_register(Local src);
void store_compare_register(Local dst);

// Packs the chosen elements together and counts them. With `counts`, a repeat has `count` elements.
uint64_t compress(Local dst, Local src, Local pattern, bool counts, uint32_t count,
                  const AscendC::GatherMaskParams& params);
uint64_t compress(Local dst, Local src, uint8_t pattern, bool counts, uint32_t count,
                  const AscendC::GatherMaskParams& params);

// Except in the first mode, the chip passes the scalar or the address of the bits through memory.
template <class T, bool kHasCount>
void admit_select(AscendC::SELMODE mode) {
  admit<rule::Select, T, T, kHasCount>();
  if (mode != AscendC::SELMODE::VSEL_CMPMASK_SPR) borrow_end_of_ub("Select");
}

// The chip compares whole repeats, whatever the mask.
template <bool kSetsMask>
constexpr Span whole(Mask mask, int32_t repeats) {
  return {Span::Form::kWhole, repeats, kSetsMask ? mask : Mask(0)};
}

}  // namespace opapi::aicore

namespace AscendC {

template <class T, class U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
             uint32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::Compare, T>(mode);
  opapi::aicore::compare(mode, opapi::aicore::first(count), dst, src0, src1);
}
template <class T, class U, bool kSetsMask = true>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
             opapi::aicore::Mask mask, uint8_t repeats, const BinaryRepeatParams& params) {
  namespace ai = opapi::aicore;
  ai::admit_masked<ai::rule::Compare, T>(mode);
  ai::compare(mode, ai::whole<kSetsMask>(mask, repeats), dst, ai::src0_of(src0, params), ai::src1_of(src1, params));
}
template <class T, bool kSetsMask = true>
void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode, opapi::aicore::Mask mask,
             const BinaryRepeatParams& params) {
  namespace ai = opapi::aicore;
  ai::admit<ai::rule::CompareIntoRegister, T>();
  ai::compare_into_register(mode, ai::repeated<kSetsMask>(mask, 1), ai::src0_of(src0, params),
                            ai::src1_of(src1, params));
}

template <class T, class U>
void Compares(const LocalTensor<U>& dst, const LocalTensor<T>& src, PrimT<T> value, CMPMODE mode, uint32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::Compares, T>(mode);
  opapi::aicore::compare(mode, opapi::aicore::first(count), dst, src, opapi::aicore::scalar(value));
}
template <class T, class U, bool kSetsMask = true>
void Compares(const LocalTensor<U>& dst, const LocalTensor<T>& src, PrimT<T> value, CMPMODE mode,
              opapi::aicore::Mask mask, uint8_t repeats, const UnaryRepeatParams& params) {
  namespace ai = opapi::aicore;
  ai::admit_masked<ai::rule::Compares, T>(mode);
  ai::compare(mode, ai::whole<kSetsMask>(mask, repeats), dst, ai::src_of(src, params), ai::scalar(value));
}
template <class T, class U>
void CompareScalar(const LocalTensor<U>& dst, const LocalTensor<T>& src, PrimT<T> value, CMPMODE mode, uint32_t count) {
  Compares(dst, src, value, mode, count);
}
template <class T, class U, bool kSetsMask = true>
void CompareScalar(const LocalTensor<U>& dst, const LocalTensor<T>& src, PrimT<T> value, CMPMODE mode,
                   opapi::aicore::Mask mask, uint8_t repeats, const UnaryRepeatParams& params) {
  Compares<T, U, kSetsMask>(dst, src, value, mode, mask, repeats, params);
}

template <class T>
void GetCmpMask(const LocalTensor<T>& dst) {
  opapi::aicore::store_compare_register(dst);
}
template <class T>
void SetCmpMask(const LocalTensor<T>& src) {
  opapi::aicore::load_compare_register(src);
}

// A set bit chooses src0.
template <class T, class U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, uint32_t count) {
  opapi::aicore::admit_select<T, true>(mode);
  opapi::aicore::select(mode, opapi::aicore::first(count), dst, bits, src0, src1);
}
template <class T, class U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, PrimT<T> src1,
            SELMODE mode, uint32_t count) {
  opapi::aicore::admit_select<T, true>(mode);
  opapi::aicore::select(mode, opapi::aicore::first(count), dst, bits, src0, opapi::aicore::scalar(src1));
}
template <class T, class U, bool kSetsMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, opapi::aicore::Mask mask, uint8_t repeats,
            const BinaryRepeatParams& params) {
  namespace ai = opapi::aicore;
  ai::admit_select<T, false>(mode);
  ai::select(mode, ai::repeated<kSetsMask>(mask, repeats), ai::dst_of(dst, params), bits, ai::src0_of(src0, params),
             ai::src1_of(src1, params));
}
template <class T, class U, bool kSetsMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, PrimT<T> src1,
            SELMODE mode, opapi::aicore::Mask mask, uint8_t repeats, const BinaryRepeatParams& params) {
  namespace ai = opapi::aicore;
  ai::admit_select<T, false>(mode);
  ai::select(mode, ai::repeated<kSetsMask>(mask, repeats), ai::dst_of(dst, params), bits, ai::src0_of(src0, params),
             ai::scalar(src1));
}
template <class T, SELMODE kMode>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, uint8_t repeats,
            const BinaryRepeatParams& params) {
  namespace ai = opapi::aicore;
  ai::admit_masked<ai::rule::Select, T>();
  ai::select_by_register(kMode, ai::repeated<false>(0, repeats), ai::dst_of(dst, params), ai::src0_of(src0, params),
                         ai::src1_of(src1, params));
}
template <class T, class U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, uint8_t repeats,
            const BinaryRepeatParams& params) {
  namespace ai = opapi::aicore;
  ai::admit_masked<ai::rule::Select, T>();
  ai::select_against_register(ai::repeated<false>(0, repeats), ai::dst_of(dst, params), bits,
                              ai::src0_of(src0, params));
}

template <class T, class U, GatherMaskMode kMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern, bool counts,
                uint32_t count, const GatherMaskParams& params, uint64_t& kept) {
  opapi::aicore::admit<opapi::aicore::rule::GatherMask, T>();
  kept = opapi::aicore::compress(dst, src, pattern, counts, count, params);
}
// Patterns 1 and 2 keep the even and the odd elements, 3 to 6 one of every four, and 7 all.
template <class T, GatherMaskMode kMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern, bool counts, uint32_t count,
                const GatherMaskParams& params, uint64_t& kept) {
  opapi::aicore::admit<opapi::aicore::rule::GatherMask, T>();
  kept = opapi::aicore::compress(dst, src, pattern, counts, count, params);
}

// `bits = a < b` and its kin cover all of a.
struct TensorComparison : opapi::aicore::TensorExpression {
  CMPMODE mode;
  uint32_t count;
  opapi::aicore::Local a;
  opapi::aicore::Local b;

  void assign_to(opapi::aicore::Local bits) const {
    opapi::aicore::compare(mode, opapi::aicore::first(count), bits, a, b);
  }
};

#define OPAPI_TENSOR_COMPARISON(symbol, mode)                                          \
  template <class T>                                                                   \
  TensorComparison operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
    opapi::aicore::admit<opapi::aicore::rule::Compare, T>(CMPMODE::mode);              \
    return {{}, CMPMODE::mode, a.GetSize(), a, b};                                     \
  }
OPAPI_TENSOR_COMPARISON(<, LT)
OPAPI_TENSOR_COMPARISON(>, GT)
OPAPI_TENSOR_COMPARISON(==, EQ)
OPAPI_TENSOR_COMPARISON(<=, LE)
OPAPI_TENSOR_COMPARISON(>=, GE)
OPAPI_TENSOR_COMPARISON(!=, NE)
#undef OPAPI_TENSOR_COMPARISON

}  // namespace AscendC
