// The two 16-bit float formats as C++ types. They compute in float and round to nearest even.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "opapi/dtype.h"

namespace opapi {

// std::bit_cast for kernels, which may be C++17.
template <class To, class From>
constexpr To bits_as(const From& value) {
  return __builtin_bit_cast(To, value);
}

struct HalfFormat {
  static constexpr float decode(uint16_t bits) {
    const uint32_t magnitude = (bits & 0x7FFFU) << 13U;
    // Scaling moves the exponent's bias, and normalises subnormals on the way.
    const uint32_t wide =
        magnitude >= 0x0F800000U ? magnitude | 0x7F800000U : bits_as<uint32_t>(bits_as<float>(magnitude) * 0x1p112F);
    return bits_as<float>(wide | (bits & 0x8000U) << 16U);
  }

  static constexpr uint16_t encode(float value) {
    const uint32_t sign = bits_as<uint32_t>(value) >> 16U & 0x8000U;
    const uint32_t magnitude = bits_as<uint32_t>(value) & 0x7FFFFFFFU;
    if (magnitude > 0x7F800000U) return static_cast<uint16_t>(sign | 0x7E00U);
    if (magnitude >= 0x47800000U) return static_cast<uint16_t>(sign | 0x7C00U);
    // Adding one half leaves a subnormal's rounded bits at the bottom of the mantissa.
    if (magnitude < 0x38800000U) {
      return static_cast<uint16_t>(sign | (bits_as<uint32_t>(bits_as<float>(magnitude) + 0.5F) & 0x7FFU));
    }
    return static_cast<uint16_t>(sign | (magnitude - 0x38000000U + 0xFFFU + (magnitude >> 13U & 1U)) >> 13U);
  }
};

struct BrainFormat {
  static constexpr float decode(uint16_t bits) { return bits_as<float>(static_cast<uint32_t>(bits) << 16U); }

  static constexpr uint16_t encode(float value) {
    const auto bits = bits_as<uint32_t>(value);
    if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return static_cast<uint16_t>(bits >> 16U | 0x40U);
    return static_cast<uint16_t>((bits + 0x7FFFU + (bits >> 16U & 1U)) >> 16U);
  }
};

// Converts implicitly both ways, because Ascend C's half does.
template <class Format>
struct Float16Of {
  uint16_t bits;

  Float16Of() = default;
  template <class T, std::enable_if_t<std::is_convertible_v<T, float>, int> = 0>
  constexpr Float16Of(const T& value) : bits(Format::encode(static_cast<float>(value))) {}
  constexpr operator float() const { return Format::decode(bits); }

  constexpr Float16Of operator-() const { return bits_as<Float16Of>(static_cast<uint16_t>(bits ^ 0x8000U)); }
  constexpr Float16Of& operator+=(float other) { return *this = *this + other; }
  constexpr Float16Of& operator-=(float other) { return *this = *this - other; }
  constexpr Float16Of& operator*=(float other) { return *this = *this * other; }
  constexpr Float16Of& operator/=(float other) { return *this = *this / other; }
};

using Float16 = Float16Of<HalfFormat>;
using BFloat16 = Float16Of<BrainFormat>;

// The DType of a real C++ element type.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, Float16>) return DType::kF16;
  if constexpr (std::is_same_v<T, BFloat16>) return DType::kBF16;
  if constexpr (std::is_same_v<T, float>) return DType::kF32;
  if constexpr (std::is_same_v<T, double>) return DType::kF64;
  if constexpr (std::is_same_v<T, bool>) return DType::kBool;
  if constexpr (std::is_integral_v<T>) {
    constexpr bool kSigned = std::is_signed_v<T>;
    if (sizeof(T) == 1) return kSigned ? DType::kI8 : DType::kU8;
    if (sizeof(T) == 2) return kSigned ? DType::kI16 : DType::kU16;
    if (sizeof(T) == 4) return kSigned ? DType::kI32 : DType::kU32;
    return kSigned ? DType::kI64 : DType::kU64;
  }
  return DType::kUndefined;
}

}  // namespace opapi
