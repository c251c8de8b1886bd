// What each instruction computes, written once for every lane type.
#if defined(OPAPI_SIMD_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPAPI_SIMD_FORMULAS_INL_H
#undef OPAPI_SIMD_FORMULAS_INL_H
#else
#define OPAPI_SIMD_FORMULAS_INL_H
#endif

#include "simd/math-inl.h"
#include "simd/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

inline constexpr DTypeSet kIntegers = kSignedTypes | kUnsignedTypes;
inline constexpr DTypeSet kReals = kFloatTypes | kIntegers;
inline constexpr DTypeSet kInexact = kFloatTypes | kComplexTypes;
inline constexpr DTypeSet kNumbers = kReals | kComplexTypes;

template <Op>
struct Formula {
  static constexpr DTypeSet kLaneTypes{};
};

#define OPAPI_FORMULA(op, arity, lane_types, expression)                        \
  template <>                                                                   \
  struct Formula<Op::op> {                                                      \
    static constexpr int kArity = arity;                                        \
    static constexpr DTypeSet kLaneTypes = lane_types;                          \
    template <class V>                                                          \
    static HWY_INLINE V eval(V a, [[maybe_unused]] V b, [[maybe_unused]] V c) { \
      return static_cast<V>(expression);                                        \
    }                                                                           \
  }

// clang-format off
OPAPI_FORMULA(kAdd,         2, kNumbers,    a + b);
OPAPI_FORMULA(kSub,         2, kNumbers,    a - b);
OPAPI_FORMULA(kMul,         2, kNumbers,    times(a, b));
OPAPI_FORMULA(kDiv,         2, kNumbers,    divide(a, b));
OPAPI_FORMULA(kMax,         2, kReals,      maximum(a, b));
OPAPI_FORMULA(kMin,         2, kReals,      minimum(a, b));
OPAPI_FORMULA(kMulAdd,      3, kNumbers,    mul_add(a, b, c));
OPAPI_FORMULA(kAddScaled,   3, kFloatTypes, a + b * c);
OPAPI_FORMULA(kNeg,         1, kNumbers,    negate(a));
OPAPI_FORMULA(kAbs,         1, kNumbers,    magnitude(a));
OPAPI_FORMULA(kEqual,       2, kNumbers,    flag(a == b));
OPAPI_FORMULA(kNotEqual,    2, kNumbers,    flag_not(a == b));
OPAPI_FORMULA(kLess,        2, kReals,      flag(a < b));
OPAPI_FORMULA(kLessEqual,   2, kReals,      flag(a <= b));
OPAPI_FORMULA(kSelect,      3, kNumbers,    select(a, b, c));
OPAPI_FORMULA(kAnd,         2, kIntegers,   a & b);
OPAPI_FORMULA(kOr,          2, kIntegers,   a | b);
OPAPI_FORMULA(kXor,         2, kIntegers,   a ^ b);
OPAPI_FORMULA(kShiftLeft,   2, kIntegers,   shift_left(a, b));
OPAPI_FORMULA(kShiftRight,  2, kIntegers,   shift_right(a, b));
OPAPI_FORMULA(kFloor,       1, kFloatTypes, floor(a));
OPAPI_FORMULA(kCeil,        1, kFloatTypes, ceil(a));
OPAPI_FORMULA(kTrunc,       1, kFloatTypes, trunc(a));
OPAPI_FORMULA(kRint,        1, kFloatTypes, rint(a));
OPAPI_FORMULA(kClamp,       3, kReals,      clamp(a, b, c));
OPAPI_FORMULA(kLeakyRelu,   2, kFloatTypes, if_above(a, 0, a, a * b));
OPAPI_FORMULA(kHardSigmoid, 1, kFloatTypes, hard_sigmoid(a));
OPAPI_FORMULA(kHardSwish,   1, kFloatTypes, a * hard_sigmoid(a));
OPAPI_FORMULA(kSqrt,        1, kInexact,    sqrt(a));
OPAPI_FORMULA(kExp,         1, kInexact,    exp(a));
OPAPI_FORMULA(kExpm1,       1, kInexact,    expm1(a));
OPAPI_FORMULA(kLog,         1, kInexact,    log(a));
OPAPI_FORMULA(kLog1p,       1, kInexact,    log1p(a));
OPAPI_FORMULA(kPow,         2, kNumbers,    power(a, b));
OPAPI_FORMULA(kSin,         1, kInexact,    sin(a));
OPAPI_FORMULA(kCos,         1, kInexact,    cos(a));
OPAPI_FORMULA(kTanh,        1, kInexact,    tanh(a));
OPAPI_FORMULA(kErf,         1, kFloatTypes, erf(a));
OPAPI_FORMULA(kSigmoid,     1, kInexact,    sigmoid(a));
OPAPI_FORMULA(kSilu,        1, kFloatTypes, silu(a));
OPAPI_FORMULA(kSiluTimes,   2, kFloatTypes, silu(a) * b);
OPAPI_FORMULA(kGelu,        1, kFloatTypes, gelu(a));
OPAPI_FORMULA(kGeluTanh,    1, kFloatTypes, gelu_tanh(a));
// clang-format on

#undef OPAPI_FORMULA

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
