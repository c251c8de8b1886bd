#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "opapi/vector_unit.h"

namespace opapi::simd {
namespace {

struct Encoding {
  DType dtype;
  float value;
  uint8_t code;
  bool is_exact = true;
};

// From the formats' definitions.
constexpr Encoding kEncodings[] = {
    {DType::kHiF8, 1, 0x08},
    {DType::kHiF8, 14, 0x2E},
    {DType::kHiF8, -0.5F, 0x98},
    {DType::kHiF8, 32768, 0x6E},
    {DType::kHiF8, 0x1p-15F, 0x7E},
    {DType::kHiF8, 0x1p-22F, 0x01},
    {DType::kHiF8, INFINITY, 0x6F},
    {DType::kHiF8, NAN, 0x80, false},
    {DType::kHiF8, -0.0F, 0x00, false},
    {DType::kHiF8, 1.0625F, 0x09, false},
    {DType::kHiF8, 40959, 0x6E, false},
    {DType::kHiF8, -40960, 0xEF, false},
    {DType::kF8E4M3, 448, 0x7E},
    {DType::kF8E4M3, 1.0625F, 0x38, false},
    {DType::kF8E4M3, 1.0625001F, 0x39, false},
    {DType::kF8E5M2, -INFINITY, 0xFC},
    {DType::kF4E2M1, 0.5F, 0x1},
    {DType::kF4E2M1, -6, 0xF},
    {DType::kF4E2M1, 2.5F, 0x4, false},
    {DType::kF4E2M1, INFINITY, 0x7, false},
    {DType::kF4E2M1, NAN, 0x0, false},
    {DType::kF4E1M2, 1.25F, 0x5},
    {DType::kF4E1M2, -100, 0xF, false},
    {DType::kI4, -8, 0x8},
    {DType::kI4, 7, 0x7},
};

TEST(TinyFormats, EncodeAndDecode) {
  for (const Encoding& row : kEncodings) {
    uint8_t code = 0;
    convert({&code, row.dtype}, {&row.value, DType::kF32}, {1});
    EXPECT_EQ(code, row.code) << row.value;
    float value = 0;
    convert({&value, DType::kF32}, {&row.code, row.dtype}, {1});
    EXPECT_TRUE(!row.is_exact || value == row.value) << row.value << " came back as " << value;
  }
}

TEST(TinyFormats, AnOddRowKeepsItsNeighbour) {
  const std::vector<int32_t> values{1, -2, 19};
  std::vector<uint8_t> pairs{0xAA, 0xAA};
  convert({pairs.data(), DType::kI4}, {values.data(), DType::kI32}, {3});
  EXPECT_EQ(pairs, (std::vector<uint8_t>{0xE1, 0xA3}));
}

}  // namespace
}  // namespace opapi::simd
