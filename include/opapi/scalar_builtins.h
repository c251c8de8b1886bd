// The scalar functions that Ascend C has without any header.
#pragma once

#include <type_traits>

// The empty pack lets any other function of the same name go first.
template <class A, class B, class... None>
constexpr std::common_type_t<A, B> min(A a, B b, None... /*none*/) requires(sizeof...(None) == 0) {
  return b < a ? b : a;
}
template <class A, class B, class... None>
constexpr std::common_type_t<A, B> max(A a, B b, None... /*none*/) requires(sizeof...(None) == 0) {
  return a < b ? b : a;
}
template <class T, class... None>
constexpr auto abs(T value, None... /*none*/) requires(sizeof...(None) == 0 && std::is_arithmetic_v<T>) {
  return value <= 0 ? T{0} - value : value;
}
template <class T, class... None>
constexpr auto sqrt(T value, None... /*none*/) requires(sizeof...(None) == 0 && std::is_arithmetic_v<T>) {
  if constexpr (std::is_same_v<T, long double>) return __builtin_sqrtl(value);
  return static_cast<std::conditional_t<std::is_integral_v<T>, double, T>>(__builtin_sqrt(value));
}
