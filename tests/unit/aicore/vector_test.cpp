#include <algorithm>
#include <cmath>
#include <numeric>

#include "aicore/on_core.h"

namespace opapi::test {
namespace {

using testing::Each;

// Where the chip's manual puts an element.
template <class T>
size_t place_of(int repeat, int lane, int block_stride, int repeat_stride) {
  constexpr int kPerBlock = 32 / sizeof(T);
  return (repeat * repeat_stride + lane / kPerBlock * block_stride) * kPerBlock + lane % kPerBlock;
}

template <class T>
void check_random_layouts() {
  constexpr int kPerRepeat = 256 / sizeof(T);
  constexpr size_t kSize = 16 * kPerRepeat;
  std::mt19937_64 random(sizeof(T));
  const auto below = [&](int limit) { return static_cast<uint8_t>(random() % limit); };
  const auto a = random_values<T>(kSize, 100, 200, 1);
  const auto b = random_values<T>(kSize, 0, 100, 2);
  for (int trial = 0; trial < 200; ++trial) {
    on_core([&](Ub& ub) {
      const uint8_t dst_block = 1 + below(2);
      BinaryRepeatParams params(dst_block, below(3), below(3), 8 * dst_block + below(3), below(12), below(12));
      if (trial % 2 == 0) params.dstBlkStride = params.src0BlkStride = params.src1BlkStride = 1;
      const uint64_t bits[] = {random(), random()};
      const int leading = 1 + below(kPerRepeat);
      const int total = 1 + static_cast<int>(random() % (4 * kPerRepeat));
      const int form = trial % 3;
      const auto dst = ub.filled<T>(kSize);
      if (form == 0) Sub(dst, ub.with(a), ub.with(b), bits, 4, params);
      if (form == 1) Sub(dst, ub.with(a), ub.with(b), leading, 4, params);
      if (form == 2) {
        SetMaskCount();
        SetVectorMask<T, MaskMode::COUNTER>(total);
        Sub<T, false>(dst, ub.with(a), ub.with(b), MASK_PLACEHOLDER, 1, params);
      }

      std::vector<T> expected(kSize, 0);
      for (int repeat = 0; repeat < 4; ++repeat) {
        for (int lane = 0; lane < kPerRepeat; ++lane) {
          const bool is_active[] = {(bits[lane / 64] >> lane % 64 & 1U) != 0, lane < leading,
                                    repeat * kPerRepeat + lane < total};
          if (!is_active[form]) continue;
          expected[place_of<T>(repeat, lane, params.dstBlkStride, params.dstRepStride)] =
              a[place_of<T>(repeat, lane, params.src0BlkStride, params.src0RepStride)] -
              b[place_of<T>(repeat, lane, params.src1BlkStride, params.src1RepStride)];
        }
      }
      ASSERT_EQ(values_of(dst), expected) << "trial " << trial;
    });
  }
}

TEST(Masks, EveryFormAndStrideMatchesAPlainLoop) {
  check_random_layouts<float>();
  check_random_layouts<half>();
  check_random_layouts<int16_t>();
}

KERNEL_TEST(Masks, PersistUntilACountFormResetsThem) {
  const auto x = ub.filled<float>(64);
  Adds(x, x, 1.0F, 2, 1, {});
  Adds<float, false>(x, x, 1.0F, MASK_PLACEHOLDER, 1, {});
  Adds(x, x, 1.0F, 1);
  Adds<float, false>(x, x, 1.0F, MASK_PLACEHOLDER, 1, {});
  EXPECT_THAT(values_of(x, 3), ElementsAre(4, 3, 1));
}

KERNEL_TEST(Masks, ARepeatStrideOfZeroAccumulates) {
  const auto sum = ub.filled<float>(64);
  Add(sum, ub.filled<float>(640, 1), sum, 64, 10, {1, 1, 1, 0, 8, 0});
  EXPECT_THAT(values_of(sum), Each(10));
}

KERNEL_TEST(Arithmetic, SaturatesHalvesOnlyWhenAsked) {
  const auto large = ub.with<half>({60000, -60000, NAN});
  const auto sum = ub.filled<half>(3);
  Add(sum, large, large, 3);
  EXPECT_THAT(values_of<float>(sum), ElementsAre(INFINITY, -INFINITY, testing::IsNan()));
  SetSaturationFlag<SaturationMode::FLOAT>(true);
  Add(sum, large, large, 3);
  EXPECT_THAT(values_of<float>(sum), ElementsAre(65504, -65504, 0));
}

KERNEL_TEST(Cast, RepeatsByTheWiderType) {
  const auto wide = ub.filled<float>(128, -1);
  Cast(wide, ub.with(counting<half>(128)), RoundMode::CAST_NONE, 64, 2, {1, 1, 8, 4});
  EXPECT_EQ(values_of(wide), counting<float>(128));
}

template <class T>
void check_compare_and_select(Ub& ub) {
  constexpr int kCount = 1280;
  const auto a = random_values<T>(kCount, -9, 9, 1);
  const auto b = random_values<T>(kCount, -9, 9, 2);
  const LocalTensor<T> left = ub.with(a);
  const LocalTensor<T> right = ub.with(b);
  const LocalTensor<T> dst = ub.filled<T>(kCount);
  const auto bits = ub.filled<uint8_t>(kCount / 8);
  for (int mode = 0; mode < 6; ++mode) {
    Compare(bits, left, right, static_cast<CMPMODE>(mode), 1, kCount * sizeof(T) / 256, {});
    Select(dst, bits, left, T(50), SELMODE::VSEL_TENSOR_SCALAR_MODE, kCount - 3);
    for (int at = 0; at < kCount - 3; ++at) {
      const bool holds[] = {a[at]<b[at], a[at]> b[at], a[at] == b[at], a[at] <= b[at], a[at] >= b[at], a[at] != b[at]};
      ASSERT_EQ(bits.GetValue(at / 8) >> at % 8 & 1, holds[mode]);
      ASSERT_EQ(dst.GetValue(at), holds[mode] ? a[at] : T(50));
    }
  }
}

KERNEL_TEST(Compare, GivesTheBitsThatSelectReads) {
  check_compare_and_select<float>(ub);
  check_compare_and_select<half>(ub);
}

KERNEL_TEST(Compare, SelectsThroughTheRegister) {
  const auto rising = ub.with(counting<float>(128));
  const auto limit = ub.filled<float>(128, 1.5F);
  const auto dst = ub.filled<float>(128);
  Compare(rising, limit, CMPMODE::LT, 64, {});
  Select<float, SELMODE::VSEL_CMPMASK_SPR>(dst, rising, limit, 2, {});
  EXPECT_THAT(values_of(dst[63], 4), ElementsAre(1.5F, 64, 65, 1.5F));
}

KERNEL_TEST(Reduce, AddsHalvesPairwiseInHalfPrecision) {
  const auto dst = ub.filled<half>(16);
  WholeReduceSum(dst, ub.with<half>({2048, 1, 1, 1}), 4, 1, 1, 1, 8);
  EXPECT_EQ(dst.GetValue(0), 2050);  // 2048 + 1 rounds to 2048 before 1 + 1 joins it.
}

KERNEL_TEST(Reduce, FindsTheFirstExtreme) {
  auto values = random_values<half>(300, -5, 5);
  values[140] = values[290] = 9;
  const auto source = ub.with(values);
  const auto dst = ub.filled<half>(16);
  ReduceMax(dst, source, dst, 300, true);
  EXPECT_EQ(dst.GetValue(0), 9);
  EXPECT_EQ(dst.GetValue(1).bits, 140);
  WholeReduceMin(dst, source, 128, 2, 1, 1, 8, ReduceOrder::ORDER_INDEX_VALUE);
  const auto lowest = std::min_element(&values[128], &values[256]);
  EXPECT_EQ(dst.GetValue(2).bits, lowest - &values[128]);
  EXPECT_EQ(dst.GetValue(3), *lowest);
  source.SetValue(7, NAN);
  ReduceMin(dst, source, dst, 300);
  EXPECT_TRUE(std::isnan(dst.GetValue(0)));
}

template <class T>
void check_block_transpose(Ub& ub) {
  constexpr int kPerBlock = 32 / sizeof(T);
  constexpr int kColumns = 2 * kPerBlock;
  const auto source = ub.with(counting<T>(16 * kColumns));
  const auto dst = ub.filled<T>(16 * kColumns);
  uint64_t to[16];
  uint64_t from[16];
  for (int row = 0; row < 16; ++row) {
    to[row] = reinterpret_cast<uint64_t>(dst.GetPhyAddr(row * kPerBlock));
    from[row] = reinterpret_cast<uint64_t>(source.GetPhyAddr(row * kColumns));
  }
  TransDataTo5HD<T>(to, from, {false, false, 2, 16, 1});
  for (int at = 0; at < 16 * kColumns; ++at) ASSERT_EQ(dst.GetValue(at), at % 16 * kColumns + at / 16);
}

KERNEL_TEST(Rearrange, Transposes) {
  check_block_transpose<int16_t>(ub);
  check_block_transpose<float>(ub);
  const auto square = ub.with(counting<int16_t>(256));
  Transpose(square, square);
  for (int at = 0; at < 256; ++at) ASSERT_EQ(square.GetValue(at), at % 16 * 16 + at / 16);
  const auto image = ub.filled<int16_t>(96);
  Transpose(image, ub.with(counting<int16_t>(96)), {}, {2, 3, 4, 4, TransposeType::TRANSPOSE_NCHW2NHWC});
  EXPECT_THAT(values_of(image[48], 4), ElementsAre(48, 64, 80, 49));
}

}  // namespace
}  // namespace opapi::test
