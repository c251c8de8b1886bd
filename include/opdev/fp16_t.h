// The 16-bit floats of host code.
#pragma once

#include <algorithm>
#include <cmath>

#include "opapi/float16.h"

namespace op {

struct fp16_t {
  uint16_t val = 0;

  fp16_t() = default;
  constexpr fp16_t(uint16_t bits) : val(bits) {}  // Any other type gives a value.
  template <class T, std::enable_if_t<std::is_convertible_v<T, float>, int> = 0>
  constexpr fp16_t(const T& number) : val(opapi::Float16(number).bits) {}

  constexpr operator float() const { return opapi::HalfFormat::decode(val); }
  constexpr float toFloat() const { return *this; }
  constexpr double toDouble() const { return toFloat(); }

  constexpr fp16_t& operator+=(float other) { return *this = *this + other; }
  constexpr fp16_t& operator-=(float other) { return *this = *this - other; }
  constexpr fp16_t& operator*=(float other) { return *this = *this * other; }
  constexpr fp16_t& operator/=(float other) { return *this = *this / other; }
};

struct bfloat16 {
  struct from_bits_t {};

  uint16_t value = 0;

  bfloat16() = default;
  constexpr bfloat16(uint16_t bits, from_bits_t /*tag*/) : value(bits) {}
  template <class T, std::enable_if_t<std::is_convertible_v<T, float>, int> = 0>
  constexpr bfloat16(const T& number) : value(opapi::BFloat16(number).bits) {}

  static constexpr from_bits_t from_bits() { return {}; }
  static constexpr bfloat16 round_to_bfloat16(float number) { return number; }

  constexpr operator float() const { return opapi::BrainFormat::decode(value); }

  constexpr bfloat16& operator+=(float other) { return *this = *this + other; }
  constexpr bfloat16& operator-=(float other) { return *this = *this - other; }
  constexpr bfloat16& operator*=(float other) { return *this = *this * other; }
  constexpr bfloat16& operator/=(float other) { return *this = *this / other; }
};

// Two operands of one of these types give that type. With any other operand they are floats.
template <class T>
using IfHalf = std::enable_if_t<std::is_same_v<T, fp16_t> || std::is_same_v<T, bfloat16>, T>;

template <class T>
constexpr IfHalf<T> operator+(T a, T b) {
  return a += b;
}
template <class T>
constexpr IfHalf<T> operator-(T a, T b) {
  return a -= b;
}
template <class T>
constexpr IfHalf<T> operator*(T a, T b) {
  return a *= b;
}
template <class T>
constexpr IfHalf<T> operator/(T a, T b) {
  return a /= b;
}

}  // namespace op
