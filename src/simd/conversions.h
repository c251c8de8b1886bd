// The single-pass conversions, from which convert() and convert_rounded() build the rest.
#pragma once

#include "simd/tiles.h"

namespace opapi::simd {

// Between float, fp16 and bf16, or between two types that C++ has. Otherwise the loop is null.
Instruction direct_conversion(DType to, DType from);

// From float to a half, with ties away from zero.
Instruction narrowing_away_from_zero();

// The float formats of one byte.
float decode_tiny_float(uint8_t bits, DType dtype);
uint8_t encode_tiny_float(float value, DType dtype);

// The value of the float format that `rounding` chooses; past its range, infinity or its largest value.
double round_to_format(double value, DType dtype, Rounding rounding);

double round_to_integer(double value, Rounding rounding);

}  // namespace opapi::simd
