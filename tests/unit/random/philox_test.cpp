#include "op_kernel/random/simd/random.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <vector>

#include "opapi/float16.h"

namespace opapi::simd {
namespace {

using Block = std::array<uint32_t, 4>;

// As Salmon, Moraes, Dror and Shaw define it.
Block philox(Block counter, std::array<uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * counter[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * counter[2];
    counter = {static_cast<uint32_t>(second >> 32U) ^ counter[1] ^ key[0], static_cast<uint32_t>(second),
               static_cast<uint32_t>(first >> 32U) ^ counter[3] ^ key[1], static_cast<uint32_t>(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

TEST(RandomWords, GiveThePublishedAnswer) {
  std::vector<Block> blocks(kRandomGroup / 4);
  random_words(blocks.data(), {}, 0, 4);
  EXPECT_THAT(blocks[0], testing::ElementsAre(0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8));
}

TEST(RandomWords, CountOnPastThirtyTwoBits) {
  constexpr int64_t kFirst = (int64_t{1} << 32) - 37;
  std::vector<Block> blocks(kRandomGroup);
  random_words(blocks.data(), {0xFEDCBA98F6543210, 0x0123456789ABCDEF}, 4 * kFirst, 4 * kRandomGroup);
  uint64_t index = kFirst;
  for (const Block& block : blocks) {
    const Block counter{static_cast<uint32_t>(index), static_cast<uint32_t>(index >> 32U), 0x89ABCDEF, 0x01234567};
    EXPECT_EQ(block, philox(counter, {0xF6543210, 0xFEDCBA98})) << index;
    ++index;
  }
}

template <class T, class Word>
void expect_box_muller() {
  constexpr int64_t kCount = 64 * kRandomGroup;
  std::vector<Word> words(kCount);
  random_words(words.data(), {1, 2}, 0, kCount * sizeof(Word) / 4);
  words[0] = 0;  // The largest radius, and the smallest.
  words[2] = ~Word{0};
  std::vector<T> values(kCount);
  std::memcpy(values.data(), words.data(), kCount * sizeof(T));
  shape_normal(values.data(), dtype_of<T>(), 23, kCount, 0, 1);
  constexpr long double kUnit = std::numeric_limits<T>::epsilon();
  const auto fraction = [&](Word word) { return word % static_cast<Word>(1 / kUnit) * kUnit; };
  const long double least = sizeof(T) == 4 ? 1e-7F : kUnit / 2;
  for (int64_t at = 0; at < kCount; at += 2) {
    const long double radius = std::sqrt(-2 * std::log(std::max(fraction(words[at]), least)));
    const long double angle = fraction(words[at + 1]) * 2 * std::numbers::pi_v<long double>;
    const long double tolerance = 4 * kUnit * radius;
    ASSERT_LE(std::abs(values[at] - radius * std::sin(angle)), tolerance) << at;
    ASSERT_LE(std::abs(values[at + 1] - radius * std::cos(angle)), tolerance) << at;
  }
}

TEST(ShapeNormal, IsBoxAndMullersTransform) {
  expect_box_muller<float, uint32_t>();
  expect_box_muller<double, uint64_t>();
}

TEST(ShapeBits, AreCertainAtBothEnds) {
  std::vector<uint32_t> words(kRandomGroup, UINT32_MAX);
  words[9] = 0;
  std::vector<uint8_t> bits(kRandomGroup / 8);
  shape_bits(bits.data(), words.data(), kRandomGroup, 1);
  EXPECT_THAT(bits, testing::Each(0xFF));
  shape_bits(bits.data(), words.data(), kRandomGroup, 0);
  EXPECT_THAT(bits, testing::Each(0));
  shape_bits(bits.data(), words.data(), kRandomGroup, 0.5);
  EXPECT_EQ(bits[1], 2);
}

}  // namespace
}  // namespace opapi::simd
