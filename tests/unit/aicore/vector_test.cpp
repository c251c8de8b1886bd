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
  check_random_layouts<uint16_t>();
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

KERNEL_TEST(Arithmetic, MatchesItsFormula) {
  using Tensor = const LocalTensor<float>&;
  struct Row {
    const char* name;
    void (*run)(Tensor dst, Tensor a, Tensor b, int count);
    double (*expect)(double dst, double a, double b);
  };
#define ROW(call, formula)                                                                  \
  Row {                                                                                     \
#call, [](Tensor dst, Tensor a, [[maybe_unused]] Tensor b,                              \
              int n) { call; }, []([[maybe_unused]] double dst, double a,                   \
                                   [[maybe_unused]] double b) -> double { return formula; } \
  }
  const Row rows[] = {
      ROW(Mul(dst, a, b, n), a * b),
      ROW(Div(dst, a, b, n), a / b),
      ROW(Max(dst, a, b, n), std::max(a, b)),
      ROW(Mins(dst, a, 0.5F, n), std::min(a, 0.5)),
      ROW(Exp(dst, a, n), std::exp(a)),
      ROW(Abs(dst, a, n), std::abs(a)),
      ROW(Relu(dst, a, n), std::max(a, 0.0)),
      ROW(Reciprocal(dst, a, n), 1 / a),
      ROW((Ln(dst, b, n), Add(dst, dst, a, n)), std::log(b) + a),
      ROW((Rsqrt(dst, b, n), Add(dst, dst, a, n)), 1 / std::sqrt(b) + a),
      ROW(LeakyRelu(dst, a, 0.25F, n), a < 0 ? a / 4 : a),
      ROW(SubRelu(dst, a, b, n), std::max(a - b, 0.0)),
      ROW(Axpy(dst, a, 3.0F, n), dst + 3 * a),
      ROW(MulAddDst(dst, a, b, n), dst + a * b),
      ROW(FusedMulAdd(dst, a, b, n), dst * a + b),
      ROW(MulAddRelu(dst, a, b, n), std::max(dst * a + b, 0.0)),
  };
#undef ROW
  constexpr int kCount = 1100;
  const auto a = random_values<float>(kCount, -3, 3, 1);
  const auto b = random_values<float>(kCount, 0.1, 3, 2);
  const LocalTensor<float> tensors[] = {ub.filled<float>(kCount), ub.with(a), ub.with(b)};
  for (const Row& row : rows) {
    Duplicate(tensors[0], 1.5F, kCount);
    row.run(tensors[0], tensors[1], tensors[2], kCount);
    for (int index = 0; index < kCount; ++index) {
      const double expected = row.expect(1.5, a[index], b[index]);
      ASSERT_NEAR(tensors[0].GetValue(index), expected, 1e-6 * (1 + std::abs(expected))) << row.name;
    }
  }
}

KERNEL_TEST(Arithmetic, WorksOnBits) {
  const auto bits = ub.with<uint16_t>({0x8001, 0x00F0});
  const auto dst = ub.filled<uint16_t>(2);
  ShiftRight(dst, bits, 4, 2);
  EXPECT_THAT(values_of(dst), ElementsAre(0x0800, 0x000F));
  ShiftLeft(dst, bits, 1, 2);
  EXPECT_THAT(values_of(dst), ElementsAre(0x0002, 0x01E0));
  Not(dst, bits, 2);
  EXPECT_THAT(values_of(dst), ElementsAre(0x7FFE, 0xFF0F));
  const auto values = ub.with<int16_t>({17, -64});
  ShiftRight(values, values, 5, 2, 1, {}, true);
  EXPECT_THAT(values_of(values), ElementsAre(1, -2));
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

KERNEL_TEST(Cast, RoundsByItsMode) {
  const auto source = ub.with<float>({0.5F, 1.5F, -2.5F, 2.7F, 3e10F});
  const auto result = ub.filled<int32_t>(5);
  const std::pair<RoundMode, std::vector<int32_t>> rows[] = {
      {RoundMode::CAST_RINT, {0, 2, -2, 3, INT32_MAX}},  {RoundMode::CAST_FLOOR, {0, 1, -3, 2, INT32_MAX}},
      {RoundMode::CAST_CEIL, {1, 2, -2, 3, INT32_MAX}},  {RoundMode::CAST_ROUND, {1, 2, -3, 3, INT32_MAX}},
      {RoundMode::CAST_TRUNC, {0, 1, -2, 2, INT32_MAX}},
  };
  for (const auto& [mode, expected] : rows) {
    Cast(result, source, mode, 5);
    EXPECT_EQ(values_of(result), expected);
  }
  Cast(source, source, RoundMode::CAST_RINT, 4);
  EXPECT_THAT(values_of(source, 4), ElementsAre(0, 2, -2, 3));
  const auto narrow = ub.filled<half>(2);
  Cast(narrow, ub.with<float>({2048.5F, 2052}), RoundMode::CAST_ODD, 2);
  EXPECT_THAT(values_of<float>(narrow), ElementsAre(2050, 2052));
}

KERNEL_TEST(Cast, RepeatsByTheWiderType) {
  const auto wide = ub.filled<float>(128, -1);
  Cast(wide, ub.with(counting<half>(128)), RoundMode::CAST_NONE, 64, 2, {1, 1, 8, 4});
  EXPECT_EQ(values_of(wide), counting<float>(128));
}

KERNEL_TEST(Cast, PacksNibblesAndScalesIntegers) {
  const auto halves = ub.with<half>({1, -2, 100, -100});
  const auto packed = ub.filled<uint8_t>(2);
  Cast(packed.ReinterpretCast<int4b_t>(), halves, RoundMode::CAST_NONE, 4);
  EXPECT_THAT(values_of(packed), ElementsAre(0xE1, 0x87));
  Cast(halves, packed.ReinterpretCast<int4b_t>(), RoundMode::CAST_NONE, 4);
  EXPECT_THAT(values_of<float>(halves), ElementsAre(1, -2, 7, -8));

  SetDeqScale(half(0.25));
  Cast(halves, ub.with<int32_t>({4, 200000}), RoundMode::CAST_NONE, 2);
  EXPECT_THAT(values_of<float>(halves, 2), ElementsAre(1, 49984));
  const auto bytes = ub.filled<int8_t>(32);
  SetDeqScale(0.5F, -3, true);
  CastDeq<int8_t, int16_t, false, false>(bytes, ub.with<int16_t>({10, 1000}), 2);
  EXPECT_THAT(values_of(bytes, 2), ElementsAre(2, 127));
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
  check_compare_and_select<int32_t>(ub);
}

KERNEL_TEST(Compare, SelectsThroughTheRegister) {
  const auto rising = ub.with(counting<float>(128));
  const auto limit = ub.filled<float>(128, 1.5F);
  const auto dst = ub.filled<float>(128);
  Compare(rising, limit, CMPMODE::LT, 64, {});
  Select<float, SELMODE::VSEL_CMPMASK_SPR>(dst, rising, limit, 2, {});
  EXPECT_THAT(values_of(dst[63], 4), ElementsAre(1.5F, 64, 65, 1.5F));
}

KERNEL_TEST(GatherMask, PacksTheChosenElements) {
  const auto source = ub.with(counting<int32_t>(128));
  const auto dst = ub.filled<int32_t>(128);
  uint64_t kept = 0;
  GatherMask(dst, source, 4, false, 0, {1, 2, 8, 0}, kept);
  EXPECT_EQ(kept, 32);
  EXPECT_THAT(values_of(dst[15], 2), ElementsAre(61, 65));
  GatherMask(dst, source, ub.filled<uint32_t>(8, 0b1000101), true, 5, {1, 2, 1, 0}, kept);
  EXPECT_THAT(values_of(dst, kept), ElementsAre(0, 2, 8, 10));
}

KERNEL_TEST(Reduce, CoversPairsBlocksRepeatsAndAll) {
  const auto source = ub.with(counting<float>(200));
  const auto dst = ub.filled<float>(64, -1);
  BlockReduceSum(dst, source, 2, 10, 1, 1, 8);
  EXPECT_THAT(values_of(dst, 10), ElementsAre(28, 17, -1, -1, -1, -1, -1, -1, 540, 145));
  PairReduceSum(dst, source, 1, 4, 1, 1, 8);
  EXPECT_THAT(values_of(dst, 3), ElementsAre(1, 5, -1));
  WholeReduceSum(dst, source, 3, 2, 2, 1, 1);
  EXPECT_THAT(values_of(dst, 3), ElementsAre(3, 5, 27));
  EXPECT_EQ(GetAccVal<float>(), 30);
  ReduceSum(dst, source, dst, 200);
  EXPECT_EQ(dst.GetValue(0), 19900);
  ReduceSum(dst, source, dst, 2, 3, 8);
  EXPECT_EQ(dst.GetValue(0), 0 + 1 + 64 + 65 + 128 + 129);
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

KERNEL_TEST(Rearrange, GathersScattersAndBroadcasts) {
  const auto source = ub.filled<int32_t>(64);
  CreateVecIndex(source, 10, 64);
  const auto dst = ub.filled<int32_t>(64);
  const auto offsets = ub.with<uint32_t>({8, 0, 4});
  Gather(dst, source, offsets, 4, 3);
  EXPECT_THAT(values_of(dst, 4), ElementsAre(13, 11, 12, 0));
  Scatter(dst, source, offsets, 0, 3);
  EXPECT_THAT(values_of(dst, 4), ElementsAre(11, 12, 10, 0));
  Gatherb(dst, source, ub.with<uint32_t>({64, 0, 0, 0, 0, 0, 0, 0}), 1, {});
  EXPECT_THAT(values_of(dst[7], 2), ElementsAre(33, 10));
  Brcb(dst, source, 1, {});
  for (int index = 0; index < 64; ++index) ASSERT_EQ(dst.GetValue(index), 10 + index / 8);
  Interleave(dst, dst[8], source, source[32], 8);
  EXPECT_THAT(values_of(dst[6], 4), ElementsAre(13, 45, 14, 46));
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

template <class T>
void check_sort(Ub& ub) {
  std::vector<T> scores;
  for (const int value : random_values<int>(128, -20, 20)) scores.push_back(value);
  auto expected = counting<uint32_t>(128);
  std::ranges::stable_sort(expected, [&](uint32_t a, uint32_t b) { return scores[a] > scores[b]; });

  const LocalTensor<T> values = ub.with(scores);
  const auto indices = ub.with(counting<uint32_t>(128));
  const LocalTensor<T> runs = ub.filled<T>(GetSortLen<T>(128));
  const LocalTensor<T> merged = ub.filled<T>(GetSortLen<T>(128));
  const uint32_t run = GetSortOffset<T>(32);
  const uint16_t lengths[] = {32, 32, 32, 32};
  Sort32(runs, values, indices, 4);
  MrgSort(merged, {runs, runs[run], runs[2 * run], runs[3 * run]}, {lengths, false, 15, 1});
  Sort<T, true>(runs, values, indices, {}, 4);
  for (const LocalTensor<T>& records : {merged, runs}) {
    Extract(values, indices, records, 4);
    EXPECT_EQ(values_of(indices), expected);
    EXPECT_EQ(values.GetValue(127), scores[expected[127]]);
  }

  uint32_t taken[4];
  MrgSort<T, true>(merged, {runs, runs[run], {}, {}}, lengths, taken, 3, 1);
  EXPECT_THAT(taken, ElementsAre(32, 0, 0, 0));
}

KERNEL_TEST(Sort, IsDescendingAndStable) {
  check_sort<float>(ub);
  check_sort<half>(ub);
}

}  // namespace
}  // namespace opapi::test
