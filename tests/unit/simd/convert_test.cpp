// Conversions and strided copies, against documented values and plain loops.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "opapi/float16.h"
#include "opapi/vector_unit.h"

namespace opapi::simd {
namespace {

using testing::ElementsAre;

template <class To, class From>
std::vector<To> converted(const std::vector<From>& values) {
  std::vector<To> result(values.size());
  convert({result.data(), dtype_of<To>()}, {values.data(), dtype_of<From>()}, {std::ssize(values)});
  return result;
}

template <class To, class From>
std::vector<double> rounded(const std::vector<From>& values, Rounding rounding) {
  std::vector<To> result(values.size());
  convert_rounded({result.data(), dtype_of<To>()}, {values.data(), dtype_of<From>()}, {std::ssize(values)}, rounding);
  return {result.begin(), result.end()};
}

// Every finite value, in increasing order, from the format's definition.
std::vector<float> values_of_format(int mantissa_bits, int exponent_bits) {
  const int bias = (1 << (exponent_bits - 1)) - 1;
  std::vector<float> values;
  for (int exponent = 0; exponent < (1 << exponent_bits) - 1; ++exponent) {
    for (int mantissa = 0; mantissa < 1 << mantissa_bits; ++mantissa) {
      const int significand = exponent == 0 ? mantissa : mantissa + (1 << mantissa_bits);
      values.push_back(std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - mantissa_bits));
    }
  }
  return values;
}

template <class T>
void expect_exact_and_ties_to_even(const std::vector<float>& values) {
  std::vector<float> ties;
  for (size_t i = 0; i + 1 < values.size(); ++i) ties.push_back(values[i] + (values[i + 1] - values[i]) / 2);
  const std::vector<T> exact = converted<T>(values);
  const std::vector<T> even = converted<T>(ties);
  const std::vector<double> away = rounded<T>(ties, Rounding::kNearestAway);
  EXPECT_EQ(converted<float>(exact), values);
  for (size_t i = 0; i < ties.size(); ++i) {
    ASSERT_EQ(exact[i].bits, i);
    ASSERT_EQ(even[i].bits, i + i % 2);
    ASSERT_EQ(T(ties[i]).bits, i + i % 2);
    ASSERT_EQ(away[i], values[i + 1]);
  }
  const std::vector<float> special = converted<float>(converted<T>(std::vector{-INFINITY, NAN, 3.4e38F}));
  EXPECT_THAT(special, ElementsAre(-INFINITY, testing::IsNan(), INFINITY));
}

TEST(Convert, EveryHalfAndEveryTie) {
  expect_exact_and_ties_to_even<Float16>(values_of_format(10, 5));
  expect_exact_and_ties_to_even<BFloat16>(values_of_format(7, 8));
}

TEST(Convert, FloatsTruncateAndIntegersWrap) {
  EXPECT_THAT(converted<int32_t>(std::vector{-1.9F, NAN, 3e9F, -INFINITY}), ElementsAre(-1, 0, INT32_MAX, INT32_MIN));
  EXPECT_THAT(converted<uint64_t>(std::vector{0x1p63, 1e30}), ElementsAre(uint64_t{1} << 63, UINT64_MAX));
  EXPECT_THAT(converted<int8_t>(std::vector{200, -129}), ElementsAre(-56, 127));
}

TEST(Convert, EachRoundingMode) {
  const struct {
    Rounding rounding;
    std::vector<double> integers;
    std::vector<double> halves;
  } rows[] = {
      {Rounding::kNearestEven, {2, -2, 127}, {2048, -2052, INFINITY}},
      {Rounding::kNearestAway, {3, -2, 127}, {2050, -2052, INFINITY}},
      {Rounding::kDown, {2, -2, 127}, {2048, -2052, 65504}},
      {Rounding::kUp, {3, -1, 127}, {2050, -2050, INFINITY}},
      {Rounding::kTowardZero, {2, -1, 127}, {2048, -2050, 65504}},
      {Rounding::kOdd, {3, -1, 127}, {2050, -2050, 65504}},
  };
  for (const auto& row : rows) {
    EXPECT_EQ(rounded<int8_t>(std::vector{2.5F, -1.5F, 1e6F}, row.rounding), row.integers);
    EXPECT_EQ(rounded<Float16>(std::vector{2049.0F, -2051.0F, 1e6F}, row.rounding), row.halves);
  }
  EXPECT_THAT(rounded<float>(std::vector{(int64_t{1} << 60) + 1}, Rounding::kUp), ElementsAre(0x1p60 + 0x1p37));
}

TEST(CopyStrided, TransposesTilesOfAnySizeAndWidth) {
  std::mt19937 random(3);
  for (int round = 0; round < 300; ++round) {
    const int64_t width = int64_t{1} << random() % 5;
    const Extent extent{1 + static_cast<int64_t>(random() % 50), 1 + static_cast<int64_t>(random() % 50)};
    Steps to{1, extent.cols + 1};
    Steps from{extent.rows + 2, 1};
    if (round % 2 == 0) std::swap(to, from);
    std::vector<uint8_t> source(52 * 52 * width);
    std::generate(source.begin(), source.end(), std::ref(random));
    std::vector<uint8_t> expected(source.size());
    std::vector<uint8_t> result(source.size());
    for (int64_t i = 0; i < extent.rows * extent.cols; ++i) {
      const auto at = [&](Steps steps) { return (i / extent.cols * steps.row + i % extent.cols * steps.col) * width; };
      std::copy_n(&source[at(from)], width, &expected[at(to)]);
    }
    copy_strided(result.data(), to, source.data(), from, extent, width);
    ASSERT_EQ(result, expected) << "round " << round;
  }
}

}  // namespace
}  // namespace opapi::simd
