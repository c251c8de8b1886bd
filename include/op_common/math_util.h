// The rounding divisions of Ops::Base, for tiling functions and kernels alike. A divisor of zero gives the dividend.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace Ops::Base {

template <class T>
constexpr T FloorDiv(T value, T divisor) {
  return divisor == 0 ? value : value / divisor;
}

template <class T>
constexpr T CeilDiv(T value, T divisor) {
  if (divisor == 0) return value;
  return value / divisor + (value % divisor != 0 && (value > 0) == (divisor > 0) ? 1 : 0);
}

template <class T>
constexpr T FloorAlign(T value, T step) {
  return FloorDiv(value, step) * step;
}

template <class T>
constexpr T CeilAlign(T value, T step) {
  return CeilDiv(value, step) * step;
}

template <class T>
bool IsFloatEqual(T a, T b) {
  return std::abs(a - b) <= std::numeric_limits<T>::epsilon();
}

// A tiling function passes its context, and a kernel nothing.
constexpr uint32_t GetUbBlockSize(const void* /*context*/ = nullptr) { return 32; }
constexpr uint32_t GetVRegSize(const void* /*context*/ = nullptr) { return 256; }

}  // namespace Ops::Base
