// The 910B's scalar unit does not compute in half. These operators leave a comment in a core's assembly, which opapi-cc
// refuses if a kernel reaches it. They are global and come last, so that the library's own templates do not find them.
#pragma once

#include "ascendc/core.h"

#if defined(__OPAPI_CHIP__) && __OPAPI_CHIP__ == 2201

namespace opapi::aicore {

template <class T, class Result>
using IfHalf = std::enable_if_t<std::is_same_v<T, half>, Result>;

[[gnu::always_inline]] inline void mark_half_arithmetic() { __asm__ volatile("/* opapi_half_arithmetic */"); }

}  // namespace opapi::aicore

#define OPAPI_HALF_OPERATOR(sign)                                                                          \
  template <class T>                                                                                       \
  [[gnu::always_inline]] constexpr opapi::aicore::IfHalf<T, float> operator sign(const T& a, const T& b) { \
    if (!__builtin_is_constant_evaluated()) opapi::aicore::mark_half_arithmetic();                         \
    return static_cast<float>(a) sign static_cast<float>(b);                                               \
  }                                                                                                        \
  template <class T>                                                                                       \
  [[gnu::always_inline]] constexpr opapi::aicore::IfHalf<T, T&> operator sign##=(T& a, const T& b) {       \
    return a = a sign b;                                                                                   \
  }

OPAPI_HALF_OPERATOR(+)
OPAPI_HALF_OPERATOR(-)
OPAPI_HALF_OPERATOR(*)
OPAPI_HALF_OPERATOR(/)

#undef OPAPI_HALF_OPERATOR
#endif
