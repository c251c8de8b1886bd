// Rounding to a float format of any width, in any direction.
#include <algorithm>
#include <cmath>
#include <limits>

#include "acl/acl_base.h"
#include "common/error.h"
#include "simd/conversions.h"

namespace opapi::simd {
namespace {

struct FloatFormat {
  int mantissa_bits;
  int min_exponent;  // Of a normal number.
  double largest;
};

FloatFormat format_of(DType dtype) {
  switch (dtype) {
    case DType::kF64: return {52, -1022, std::numeric_limits<double>::max()};
    case DType::kF32: return {23, -126, std::numeric_limits<float>::max()};
    case DType::kBF16: return {7, -126, 0x1.FEp127};
    case DType::kF16: return {10, -14, 65504};
    case DType::kF8E5M2: return {2, -14, 57344};
    case DType::kF8E4M3: return {3, -6, 448};
    default: fail(ACL_ERROR_INTERNAL_ERROR, "there is no conversion for ", dtype);
  }
}

constexpr uint8_t kSignBit = 0x80;
constexpr uint8_t kNanBits = 0x7F;
constexpr uint8_t kE5M2Infinity = 0x7C;  // E4M3 has none.

}  // namespace

double round_to_integer(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kDown: return std::floor(value);
    case Rounding::kUp: return std::ceil(value);
    case Rounding::kNearestAway: return std::round(value);
    case Rounding::kTowardZero: return std::trunc(value);
    case Rounding::kOdd: return value == std::trunc(value) ? value : 2 * std::floor(value / 2) + 1;
    default: return std::rint(value);
  }
}

double round_to_format(double value, DType dtype, Rounding rounding) {
  const FloatFormat format = format_of(dtype);
  if (!std::isfinite(value) || value == 0) return value;
  const int unit = std::max(std::ilogb(value), format.min_exponent) - format.mantissa_bits;
  const double rounded = std::ldexp(round_to_integer(std::ldexp(value, -unit), rounding), unit);
  if (std::abs(rounded) <= format.largest) return rounded;
  const bool inward = rounding == Rounding::kTowardZero || rounding == Rounding::kOdd ||
                      rounding == (value > 0 ? Rounding::kDown : Rounding::kUp);
  return std::copysign(inward ? format.largest : HUGE_VAL, value);
}

float decode_tiny_float(uint8_t bits, DType dtype) {
  const FloatFormat format = format_of(dtype);
  const int code = bits & ~kSignBit;
  const int exponent = std::max(code >> format.mantissa_bits, 1) - 1;
  const int significand = code - (exponent << format.mantissa_bits);
  double magnitude = std::ldexp(significand, exponent + format.min_exponent - format.mantissa_bits);
  if (magnitude > format.largest) magnitude = code == kE5M2Infinity ? HUGE_VAL : NAN;
  return static_cast<float>((bits & kSignBit) != 0 ? -magnitude : magnitude);
}

uint8_t encode_tiny_float(float value, DType dtype) {
  const FloatFormat format = format_of(dtype);
  const uint8_t sign = std::signbit(value) ? kSignBit : 0;
  const double magnitude = round_to_format(std::abs(value), dtype, Rounding::kNearestEven);
  if (std::isinf(magnitude) && dtype == DType::kF8E5M2) return sign | kE5M2Infinity;
  if (!std::isfinite(magnitude)) return sign | kNanBits;
  const int exponent = std::max(std::ilogb(magnitude), format.min_exponent);
  const auto significand = static_cast<int>(std::ldexp(magnitude, format.mantissa_bits - exponent));
  return sign | (((exponent - format.min_exponent) << format.mantissa_bits) + significand);
}

}  // namespace opapi::simd
