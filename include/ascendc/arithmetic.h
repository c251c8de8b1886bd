// The elementwise vector instructions. Each has a form with a count, and one with a mask, repeats and strides.
#pragma once

#include "ascendc/admit.h"
#include "ascendc/vector_operand.h"

namespace opapi::aicore {

namespace formula {
Formula add_relu, sub_relu, abs_sub, exp_sub, add_scaled_relu, leaky_relu, reciprocal, rsqrt, relu, bitwise_not,
    shift_right_rounded;
}

// Unlike other instructions, Copy takes a mask in counter mode as the length of each repeat.
void copy_repeats(const Span& span, const Operand& dst, const Operand& src);

void write_sequence(const Span& span, const Operand& dst, const Operand& first_value);

}  // namespace opapi::aicore

// Kernels pass these around as function pointers, so the parameters have the vendor's exact types.
// Declares both forms of an instruction. The trailing arguments order its sources, from `out` and the inputs.
#define OPAPI_UNARY_INSTRUCTION(Name, op)                                                                    \
  template <class T>                                                                                         \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const int32_t& count) {                    \
    namespace ai = opapi::aicore;                                                                            \
    ai::admit<ai::rule::Name, T>();                                                                          \
    ai::execute(#Name, op, ai::first(count), {dst, src});                                                    \
  }                                                                                                          \
  template <class T, bool kSetsMask = true>                                                                  \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, opapi::aicore::Mask mask, uint8_t repeats, \
            const UnaryRepeatParams& params) {                                                               \
    namespace ai = opapi::aicore;                                                                            \
    ai::admit_masked<ai::rule::Name, T>();                                                                   \
    ai::execute(#Name, op, ai::repeated<kSetsMask>(mask, repeats),                                           \
                {ai::dst_of(dst, params), ai::src_of(src, params)});                                         \
  }

#define OPAPI_MASKED_BINARY_FORM(Name, MaskType, U, op, ...)                                                       \
  void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1, MaskType mask,      \
            uint8_t repeats, const BinaryRepeatParams& params) {                                                   \
    namespace ai = opapi::aicore;                                                                                  \
    const ai::Operand out = ai::dst_of(dst, params), a = ai::src0_of(src0, params), b = ai::src1_of(src1, params); \
    ai::admit_masked<ai::rule::Name, T, U>();                                                                      \
    ai::execute(#Name, op, ai::repeated<kSetsMask>(mask, repeats), {out, __VA_ARGS__});                            \
  }

#define OPAPI_BINARY_FORMS(Name, Types, U, op, ...)                                                              \
  template <Types>                                                                                               \
  void Name(const LocalTensor<T>& out, const LocalTensor<U>& a, const LocalTensor<U>& b, const int32_t& count) { \
    namespace ai = opapi::aicore;                                                                                \
    ai::admit<ai::rule::Name, T, U>();                                                                           \
    ai::execute(#Name, op, ai::first(count), {out, __VA_ARGS__});                                                \
  }                                                                                                              \
  template <Types, bool kSetsMask = true>                                                                        \
  OPAPI_MASKED_BINARY_FORM(Name, uint64_t, U, op, __VA_ARGS__)                                                   \
  template <Types, bool kSetsMask = true>                                                                        \
  OPAPI_MASKED_BINARY_FORM(Name, opapi::aicore::Mask, U, op, __VA_ARGS__)

#define OPAPI_SCALAR_FORMS(Name, Types, U, op, ...)                                                                \
  template <Types, bool kSetsMask = true>                                                                          \
  void Name(const LocalTensor<T>& out, const LocalTensor<U>& a, const PrimT<U>& value, const int32_t& count) {     \
    namespace ai = opapi::aicore;                                                                                  \
    const ai::Operand b = ai::scalar(value);                                                                       \
    ai::admit<ai::rule::Name, T, U>();                                                                             \
    ai::execute(#Name, op, ai::first<kSetsMask>(count), {out, __VA_ARGS__});                                       \
  }                                                                                                                \
  template <Types, bool kSetsMask = true>                                                                          \
  void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, const PrimT<U>& value, opapi::aicore::Mask mask, \
            uint8_t repeats, const UnaryRepeatParams& params) {                                                    \
    namespace ai = opapi::aicore;                                                                                  \
    const ai::Operand out = ai::dst_of(dst, params), a = ai::src_of(src, params), b = ai::scalar(value);           \
    ai::admit_masked<ai::rule::Name, T, U>();                                                                      \
    ai::execute(#Name, op, ai::repeated<kSetsMask>(mask, repeats), {out, __VA_ARGS__});                            \
  }

#define OPAPI_TWO_TYPES class T, class U
#define OPAPI_BINARY_INSTRUCTION(Name, op) OPAPI_BINARY_FORMS(Name, class T, T, op, a, b)
#define OPAPI_CASTING_INSTRUCTION(Name, op) OPAPI_BINARY_FORMS(Name, OPAPI_TWO_TYPES, U, op, a, b)
#define OPAPI_SCALAR_INSTRUCTION(Name, op) OPAPI_SCALAR_FORMS(Name, class T, T, op, a, b)

namespace AscendC {

OPAPI_UNARY_INSTRUCTION(Abs, opapi::simd::Op::kAbs)
OPAPI_UNARY_INSTRUCTION(Neg, opapi::simd::Op::kNeg)
OPAPI_UNARY_INSTRUCTION(Exp, opapi::simd::Op::kExp)
OPAPI_UNARY_INSTRUCTION(Ln, opapi::simd::Op::kLog)
OPAPI_UNARY_INSTRUCTION(Sqrt, opapi::simd::Op::kSqrt)
OPAPI_UNARY_INSTRUCTION(Rsqrt, ai::formula::rsqrt)
OPAPI_UNARY_INSTRUCTION(Reciprocal, ai::formula::reciprocal)
OPAPI_UNARY_INSTRUCTION(Relu, ai::formula::relu)
OPAPI_UNARY_INSTRUCTION(Not, ai::formula::bitwise_not)

OPAPI_BINARY_INSTRUCTION(Add, opapi::simd::Op::kAdd)
OPAPI_BINARY_INSTRUCTION(Sub, opapi::simd::Op::kSub)
OPAPI_BINARY_INSTRUCTION(Mul, opapi::simd::Op::kMul)
OPAPI_BINARY_INSTRUCTION(Div, opapi::simd::Op::kDiv)
OPAPI_BINARY_INSTRUCTION(Max, opapi::simd::Op::kMax)
OPAPI_BINARY_INSTRUCTION(Min, opapi::simd::Op::kMin)
OPAPI_BINARY_INSTRUCTION(And, opapi::simd::Op::kAnd)
OPAPI_BINARY_INSTRUCTION(Or, opapi::simd::Op::kOr)
OPAPI_BINARY_INSTRUCTION(AddRelu, ai::formula::add_relu)
OPAPI_BINARY_INSTRUCTION(SubRelu, ai::formula::sub_relu)
OPAPI_BINARY_INSTRUCTION(AbsSub, ai::formula::abs_sub)
OPAPI_BINARY_INSTRUCTION(Prelu, ai::formula::leaky_relu)
OPAPI_BINARY_FORMS(MulAddDst, OPAPI_TWO_TYPES, U, opapi::simd::Op::kAddScaled, out, a, b)
OPAPI_BINARY_FORMS(FusedMulAdd, class T, T, opapi::simd::Op::kAddScaled, b, a, out)
OPAPI_BINARY_FORMS(FusedMulAddRelu, class T, T, ai::formula::add_scaled_relu, b, a, out)
OPAPI_BINARY_FORMS(MulAddRelu, class T, T, ai::formula::add_scaled_relu, b, a, out)

OPAPI_CASTING_INSTRUCTION(MulCast, opapi::simd::Op::kMul)
OPAPI_CASTING_INSTRUCTION(AddReluCast, ai::formula::add_relu)
OPAPI_CASTING_INSTRUCTION(SubReluCast, ai::formula::sub_relu)
OPAPI_CASTING_INSTRUCTION(ExpSub, ai::formula::exp_sub)

OPAPI_SCALAR_INSTRUCTION(Adds, opapi::simd::Op::kAdd)
OPAPI_SCALAR_INSTRUCTION(Subs, opapi::simd::Op::kSub)
OPAPI_SCALAR_INSTRUCTION(Muls, opapi::simd::Op::kMul)
OPAPI_SCALAR_INSTRUCTION(Divs, opapi::simd::Op::kDiv)
OPAPI_SCALAR_INSTRUCTION(Maxs, opapi::simd::Op::kMax)
OPAPI_SCALAR_INSTRUCTION(Mins, opapi::simd::Op::kMin)
OPAPI_SCALAR_INSTRUCTION(Ands, opapi::simd::Op::kAnd)
OPAPI_SCALAR_INSTRUCTION(Ors, opapi::simd::Op::kOr)
OPAPI_SCALAR_INSTRUCTION(ShiftLeft, opapi::simd::Op::kShiftLeft)
OPAPI_SCALAR_INSTRUCTION(ShiftRight, opapi::simd::Op::kShiftRight)
OPAPI_SCALAR_INSTRUCTION(LeakyRelu, ai::formula::leaky_relu)
OPAPI_SCALAR_FORMS(Axpy, OPAPI_TWO_TYPES, U, opapi::simd::Op::kAddScaled, out, a, b)

// With `rounds`, a signed result gains the last bit that was shifted out.
template <class T, bool kSetsMask = true>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, const PrimT<T>& bits, opapi::aicore::Mask mask,
                uint8_t repeats, const UnaryRepeatParams& params, bool rounds) {
  namespace ai = opapi::aicore;
  if (!rounds || !std::is_signed_v<PrimT<T>> || bits == 0) {
    return ShiftRight<T, kSetsMask>(dst, src, bits, mask, repeats, params);
  }
  ai::admit_masked<ai::rule::ShiftRight, T>();
  ai::execute("ShiftRight", ai::formula::shift_right_rounded, ai::repeated<kSetsMask>(mask, repeats),
              {ai::dst_of(dst, params), ai::src_of(src, params), ai::scalar(bits)});
}

template <class T>
void Duplicate(const LocalTensor<T>& dst, const PrimT<T>& value, int32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::Duplicate, T>();
  opapi::aicore::move_elements("Duplicate", opapi::aicore::first(count), dst, opapi::aicore::scalar(value));
}
template <class T, bool kSetsMask = true>
void Duplicate(const LocalTensor<T>& dst, const PrimT<T>& value, opapi::aicore::Mask mask, uint8_t repeats,
               uint16_t block_stride, uint8_t repeat_stride) {
  opapi::aicore::admit_masked<opapi::aicore::rule::Duplicate, T>();
  opapi::aicore::move_elements("Duplicate", opapi::aicore::repeated<kSetsMask>(mask, repeats),
                               {dst, block_stride, repeat_stride}, opapi::aicore::scalar(value));
}

// first, first + 1, and so on.
template <class T>
void CreateVecIndex(const LocalTensor<T>& dst, const PrimT<T>& first, uint32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::CreateVecIndex, T>();
  opapi::aicore::write_sequence(opapi::aicore::first(count), dst, opapi::aicore::scalar(first));
}
template <class T>
void CreateVecIndex(const LocalTensor<T>& dst, const PrimT<T>& first, opapi::aicore::Mask mask, uint8_t repeats,
                    uint16_t block_stride, uint8_t repeat_stride) {
  opapi::aicore::admit_masked<opapi::aicore::rule::CreateVecIndex, T>();
  opapi::aicore::write_sequence(opapi::aicore::repeated<true>(mask, repeats), {dst, block_stride, repeat_stride},
                                opapi::aicore::scalar(first));
}

struct CopyRepeatParams {
  CopyRepeatParams() = default;
  CopyRepeatParams(uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat)
      : dstStride(dst_block), srcStride(src_block), dstRepeatSize(dst_repeat), srcRepeatSize(src_repeat) {}

  uint16_t dstStride = 0;
  uint16_t srcStride = 0;
  uint16_t dstRepeatSize = 8;
  uint16_t srcRepeatSize = 8;
};

template <class T, bool kSetsMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::Copy, T>();
  opapi::aicore::move_elements("Copy", opapi::aicore::first<kSetsMask>(count), dst, src);
}
template <class T, bool kSetsMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, opapi::aicore::Mask mask, uint8_t repeats,
          const CopyRepeatParams& params) {
  opapi::aicore::admit_masked<opapi::aicore::rule::Copy, T>();
  opapi::aicore::copy_repeats(opapi::aicore::repeated<kSetsMask>(mask, repeats),
                              {dst, params.dstStride, params.dstRepeatSize},
                              {src, params.srcStride, params.srcRepeatSize});
}

// `dst = a + b` and its kin cover all of dst.
struct TensorArithmetic : opapi::aicore::TensorExpression {
  const char* name;
  opapi::simd::Op op;
  opapi::aicore::Local a;
  opapi::aicore::Local b;

  template <class T>
  void assign_to(const LocalTensor<T>& dst) const {
    namespace ai = opapi::aicore;
    const ai::Local out = ai::viewed_as(a.dtype, dst);
    ai::execute(name, op, ai::first(int64_t{out.bytes} * 8 / opapi::bits_of(a.dtype)), {out, a, b});
  }
};

// The instruction works on elements of type `Lane`.
#define OPAPI_TENSOR_OPERATOR(symbol, Name, Lane)                                      \
  template <class T>                                                                   \
  TensorArithmetic operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
    opapi::aicore::admit<opapi::aicore::rule::Name, T>();                              \
    return {{},                                                                        \
            "operator" #symbol,                                                        \
            opapi::simd::Op::k##Name,                                                  \
            a.template ReinterpretCast<Lane>(),                                        \
            b.template ReinterpretCast<Lane>()};                                       \
  }
OPAPI_TENSOR_OPERATOR(+, Add, T)
OPAPI_TENSOR_OPERATOR(-, Sub, T)
OPAPI_TENSOR_OPERATOR(*, Mul, T)
OPAPI_TENSOR_OPERATOR(/, Div, T)
OPAPI_TENSOR_OPERATOR(&, And, int16_t)
OPAPI_TENSOR_OPERATOR(|, Or, int16_t)
#undef OPAPI_TENSOR_OPERATOR

}  // namespace AscendC
