// The library's elementwise functions and activations. They compute in float and round once.
#pragma once

#include "ascendc/arithmetic.h"
#include "ascendc/library.h"

namespace opapi::aicore {

namespace formula {
Formula frac, hypot, swish, faster_gelu, faster_gelu_v2, geglu, reglu, swiglu;
}  // namespace formula

void write_progression(Local dst, const Operand& first, const Operand& step, int32_t count);

}  // namespace opapi::aicore

// A call with and without a scratch tensor, and with a count or over all of `sized`.
#define OPAPI_ELEMENTWISE_CALL(Name, op, parameters, sized, ...)                                                    \
  OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false> void Name), parameters, (uint32_t count),      \
                     elementwise_call<rule::Name, T>(#Name, op, scratch, {dst, __VA_ARGS__}, count, kReusesSource)) \
  template <class T, bool kReusesSource = false>                                                                    \
  void Name(OPAPI_BARE parameters, const LocalTensor<uint8_t>& scratch = {}) {                                      \
    using namespace opapi::aicore;                                                                                  \
    elementwise_call<rule::Name, T>(#Name, op, scratch, {dst, __VA_ARGS__}, sized.GetSize(), kReusesSource);        \
  }
#define OPAPI_UNARY_CALL(Name, op) \
  OPAPI_ELEMENTWISE_CALL(Name, op, (const LocalTensor<T>& dst, const LocalTensor<T>& src), src, src)
#define OPAPI_BINARY_CALL(Name, op)                                                                                  \
  OPAPI_ELEMENTWISE_CALL(Name, op, (const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b), a, \
                         a, b)
#define OPAPI_GELU_CALL(Name, op)                                                               \
  OPAPI_LIBRARY_CALL((template <class T, bool kPrecise = false, bool kFast = false> void Name), \
                     (const LocalTensor<T>& dst, const LocalTensor<T>& src), (uint32_t count),  \
                     elementwise_call<rule::Name, T>(#Name, op, scratch, {dst, src}, count))

namespace AscendC {

OPAPI_UNARY_CALL(Sin, opapi::simd::Op::kSin)
OPAPI_UNARY_CALL(Cos, opapi::simd::Op::kCos)
OPAPI_UNARY_CALL(Tan, opapi::simd::Op::kTan)
OPAPI_UNARY_CALL(Asin, opapi::simd::Op::kAsin)
OPAPI_UNARY_CALL(Acos, opapi::simd::Op::kAcos)
OPAPI_UNARY_CALL(Atan, opapi::simd::Op::kAtan)
OPAPI_UNARY_CALL(Sinh, opapi::simd::Op::kSinh)
OPAPI_UNARY_CALL(Cosh, opapi::simd::Op::kCosh)
OPAPI_UNARY_CALL(Tanh, opapi::simd::Op::kTanh)
OPAPI_UNARY_CALL(Asinh, opapi::simd::Op::kAsinh)
OPAPI_UNARY_CALL(Acosh, opapi::simd::Op::kAcosh)
OPAPI_UNARY_CALL(Atanh, opapi::simd::Op::kAtanh)
OPAPI_UNARY_CALL(Erf, opapi::simd::Op::kErf)
OPAPI_UNARY_CALL(Erfc, opapi::simd::Op::kErfc)
OPAPI_UNARY_CALL(Lgamma, opapi::simd::Op::kLgamma)
OPAPI_UNARY_CALL(Digamma, opapi::simd::Op::kDigamma)
OPAPI_UNARY_CALL(Log, opapi::simd::Op::kLog)
OPAPI_UNARY_CALL(Log2, opapi::simd::Op::kLog2)
OPAPI_UNARY_CALL(Log10, opapi::simd::Op::kLog10)
OPAPI_UNARY_CALL(Floor, opapi::simd::Op::kFloor)
OPAPI_UNARY_CALL(Ceil, opapi::simd::Op::kCeil)
OPAPI_UNARY_CALL(Trunc, opapi::simd::Op::kTrunc)
OPAPI_UNARY_CALL(Round, opapi::simd::Op::kRint)
OPAPI_UNARY_CALL(Frac, formula::frac)
OPAPI_UNARY_CALL(Sign, opapi::simd::Op::kSign)
OPAPI_UNARY_CALL(Sigmoid, opapi::simd::Op::kSigmoid)
OPAPI_UNARY_CALL(Silu, opapi::simd::Op::kSilu)

OPAPI_GELU_CALL(Gelu, opapi::simd::Op::kGeluTanh)
OPAPI_GELU_CALL(FasterGelu, formula::faster_gelu)
OPAPI_GELU_CALL(FasterGeluV2, formula::faster_gelu_v2)

OPAPI_BINARY_CALL(Fmod, opapi::simd::Op::kFmod)
OPAPI_BINARY_CALL(Hypot, formula::hypot)
OPAPI_BINARY_CALL(Xor, opapi::simd::Op::kXor)
OPAPI_BINARY_CALL(Power, opapi::simd::Op::kPow)
OPAPI_ELEMENTWISE_CALL(Power, opapi::simd::Op::kPow,
                       (const LocalTensor<T>& dst, const LocalTensor<T>& base, PrimT<T> exponent), base, base,
                       scalar(exponent))
OPAPI_ELEMENTWISE_CALL(Power, opapi::simd::Op::kPow,
                       (const LocalTensor<T>& dst, PrimT<T> base, const LocalTensor<T>& exponent), exponent,
                       scalar(base), exponent)

// a times the activation of b.
OPAPI_BINARY_CALL(GeGLU, formula::geglu)
OPAPI_BINARY_CALL(ReGlu, formula::reglu)
OPAPI_ELEMENTWISE_CALL(SwiGLU, formula::swiglu,
                       (const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, float beta), a, a,
                       b, scalar(beta))

template <class T, bool kReusesSource = false>
void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, PrimT<T> beta) {
  namespace ai = opapi::aicore;
  ai::elementwise_call<ai::rule::Swish, T>("Swish", ai::formula::swish, ai::kAbsent, {dst, src, ai::scalar(beta)},
                                           count);
}

// The order of the chip's series does not matter here: the result is always accurate.
OPAPI_LIBRARY_CALL((template <class T, uint8_t kTaylorOrder, bool kReusesSource = false> void Exp),
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src), (uint32_t count),
                   elementwise_call<rule::TaylorExp, T>("Exp", opapi::simd::Op::kExp, scratch, {dst, src}, count,
                                                        kReusesSource))

OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false> void ClampMax),
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src), (PrimT<T> limit, uint32_t count),
                   elementwise_call<rule::ClampMax, T>("ClampMax", opapi::simd::Op::kMin, scratch,
                                                       {dst, src, scalar(limit)}, count))
OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false> void ClampMin),
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src), (PrimT<T> limit, uint32_t count),
                   elementwise_call<rule::ClampMin, T>("ClampMin", opapi::simd::Op::kMax, scratch,
                                                       {dst, src, scalar(limit)}, count))

template <class T, class U, bool kReusesSource = false>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, PrimT<U> factor, const LocalTensor<uint8_t>& scratch,
          uint32_t count) {
  opapi::aicore::begin_call<opapi::aicore::rule::PreciseAxpy, T, U>(scratch, {dst, src}, {count});
  Axpy(dst, src, factor, static_cast<int32_t>(count));
}

template <class T>
void Arange(const LocalTensor<T>& dst, PrimT<T> first, PrimT<T> step, int32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::Arange, T>();
  opapi::aicore::write_progression(dst, opapi::aicore::scalar(first), opapi::aicore::scalar(step), count);
}
template <class T>
void ArithProgression(const LocalTensor<T>& dst, PrimT<T> first, PrimT<T> step, int32_t count) {
  Arange(dst, first, step, count);
}

}  // namespace AscendC
