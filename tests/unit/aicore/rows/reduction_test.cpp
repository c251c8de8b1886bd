// Reductions, running sums and sorting.
#include "aicore/rows/table.h"

namespace opapi::test {
namespace {

using Pattern::Reduce::AR;
using Pattern::Reduce::RA;
using enum ReduceOrder;
using enum ReduceType;

template <class T>
void expect_vector_reductions(Ub& ub) {
  constexpr int kLanes = 256 / sizeof(T);
  constexpr int kBlock = kLanes / 8;
  constexpr int kCount = 3 * kLanes - 5;
  const auto dst = ub.filled<T>(2 * kLanes);
  const auto spare = ub.filled<T>(kLanes);
  const Input<T> x = ub.with(whole_numbers<T>(3 * kLanes, -40, 40));
  expect_rows(dst,
              {
                  ROW(PairReduceSum(dst, x, 2, kLanes, 1, 1, 8), i < kLanes ? x.sum(2 * i, 2) : kOld),
                  ROW(ReducePairElem<SUM>(dst, x, 6, 1, 1, 1, 8), i < 3 ? x.sum(2 * i, 2) : kOld),
                  ROW(BlockReduceSum(dst, x, 3, kLanes, 1, 1, 8), i < 24 ? x.sum(i * kBlock, kBlock) : kOld),
                  ROW(BlockReduceMax(dst, x, 1, kLanes, 1, 2, 8), i < 8 ? x.max(2 * i * kBlock, kBlock) : kOld),
                  ROW(BlockReduceMin(dst, x, 2, kLanes, 2, 1, 8),
                      i < 32 && i % 16 < 8 ? x.min((i / 16 * 8 + i % 8) * kBlock, kBlock) : kOld),
                  ROW(ReduceDataBlock<SUM>(dst, x, kBlock + 3, 1, 1, 1, 8),
                      i < 2 ? x.sum(i * kBlock, i == 0 ? kBlock : 3) : kOld),
                  ROW(WholeReduceSum(dst, x, 50, 3, 2, 1, 8), i < 6 && i % 2 == 0 ? x.sum(i / 2 * kLanes, 50) : kOld),
                  ROW(RepeatReduceSum(dst, x, 3, 50, 0, 1, 1, 4), i < 3 ? x.sum(i * kLanes / 2, 50) : kOld),
                  ROW(WholeReduceMax(dst, x, 9, 3, 1, 1, 8, ORDER_ONLY_VALUE), i < 3 ? x.max(i * kLanes, 9) : kOld),
                  ROW(WholeReduceMin(dst, x, 9, 3, 1, 1, 8, ORDER_ONLY_VALUE), i < 3 ? x.min(i * kLanes, 9) : kOld),
                  ROW(ReduceRepeat<SUM>(dst, x, kLanes, 3, 1, 1, 8), i < 3 ? x.sum(i * kLanes, kLanes) : kOld),
                  ROW(ReduceSum(dst, x, spare, kCount), i == 0 ? x.sum(0, kCount) : kOld),
                  ROW(ReduceSum(dst, x, spare, 1, 3, 8), i == 0 ? x.sum(0, 3, kLanes) : kOld),
                  ROW(ReduceMax(dst, x, spare, kCount), i == 0 ? x.max(0, kCount) : kOld),
                  ROW(ReduceMin(dst, x, spare, 1, 3, 8), i == 0 ? x.min(0, 3, kLanes) : kOld),
              });

  using Index = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
  const auto indices = dst.template ReinterpretCast<Index>();
  T value;
  T index;
  expect_values({
      VALUE_ROW((ReduceMax(dst, x, spare, kCount, true), indices.GetValue(1)), x.extreme(1, 0, kCount)),
      VALUE_ROW((ReduceMin(dst, x, spare, kCount, true), indices.GetValue(1)), x.extreme(-1, 0, kCount)),
      VALUE_ROW((ReduceRepeat<ReduceType::MIN>(dst, x, 50, 2, 1, 1, 8, ORDER_INDEX_VALUE), indices.GetValue(2)),
                x.extreme(-1, kLanes, 50)),
      VALUE_ROW((WholeReduceMax(dst, x, kLanes, 3, 1, 1, 8), indices.GetValue(5)), x.extreme(1, 2 * kLanes, kLanes)),
      VALUE_ROW((GetReduceMaxMinCount(value), value), x.max(0, 3 * kLanes)),
      VALUE_ROW((GetReduceRepeatMaxMinSpr(value, index), bits_as<Index>(index)), x.extreme(1, 0, 3 * kLanes)),
      VALUE_ROW((ReduceSum(dst, x, spare, kCount), GetReduceRepeatSumSpr<T>()), x.sum(0, kCount)),
      VALUE_ROW((ReduceSum(dst, x, spare, 9), GetAccVal<T>()), x.sum(0, 9)),
  });
}

KERNEL_TEST(ReductionRows, OfTheVectorUnit) {
  expect_vector_reductions<float>(ub);
  expect_vector_reductions<half>(ub);
}

// 11 rows of 13 that are stored 16 apart.
KERNEL_TEST(ReductionRows, AlongAnAxis) {
  constexpr int kSize = 11 * 16;
  const uint32_t shape[] = {11, 13};
  const auto dst = ub.filled<float>(kSize);
  const auto spare = ub.filled<float>(kSize);
  const Input<float> x = ub.with(whole_numbers<float>(kSize, -40, 40));
  const Input<float> twos = ub.with(whole_numbers<float>(kSize, 1, 3));
  const Input<float> truths = ub.with(whole_numbers<float>(kSize, 0, 2));
  const uint32_t narrow[] = {11, 2};
  static constexpr CumSumConfig kDownwards{false, false, true};
  expect_rows(
      dst,
      {
          ROW((ReduceSum<float, AR>(dst, x, shape, true)), i < 11 ? x.sum(16 * i, 13) : kOld),
          ROW((ReduceSum<float, RA>(dst, x, shape, true)), i < 13 ? x.sum(i, 11, 16) : kOld),
          ROW((ReduceMean<float, AR>(dst, x, shape, true)), i < 11 ? x.sum(16 * i, 13) / 13 : kOld),
          ROW((ReduceMean<float, RA>(dst, x, shape, true)), i < 13 ? x.sum(i, 11, 16) / 11 : kOld),
          ROW((ReduceProd<float, AR>(dst, twos, shape, true)), i < 11 ? std::exp2(twos.sum(16 * i, 13) - 13) : kOld),
          ROW((ReduceProd<float, RA>(dst, twos, shape, true)), i < 13 ? std::exp2(twos.sum(i, 11, 16) - 11) : kOld),
          ROW((ReduceMax<float, AR>(dst, x, shape, false)), i < 11 ? x.max(13 * i, 13) : kOld),
          ROW((ReduceMin<float, RA>(dst, x, shape, true)), i < 13 ? x.min(i, 11, 16) : kOld),
          ROW((ReduceAny<float, AR>(dst, truths, narrow, true)), i < 11 ? truths.sum(8 * i, 2) > 0 : kOld),
          ROW((ReduceAll<float, AR>(dst, truths, narrow, true)), i < 11 ? truths.sum(8 * i, 2) == 2 : kOld),
          ROW(Sum(dst, x, {11, 16, 13}), i < 11 ? x.sum(16 * i, 13) : kOld),
          ROW(Mean(dst, x, {11, 16, 13}), i < 11 ? x.sum(16 * i, 13) / 13 : kOld),
          ROW(CumSum(dst, spare, x, {11, 16}), x.sum(i / 16 * 16, i % 16 + 1)),
          ROW((CumSum<float, kDownwards>(dst, spare, x, {11, 16})), x.sum(i % 16, i / 16 + 1, 16)),
          ROW((CumSum<float, kDownwards>(spare, dst, x, {11, 16})), i < 16 ? x.sum(i, 11, 16) : kOld),
      });
  for (uint32_t rows = 1; rows <= 11; ++rows) {
    const uint32_t top[] = {rows, 16};
    expect_rows(dst, {ROW((ReduceSum<float, RA>(dst, x, top, true)), i < 16 ? x.sum(i, rows, 16) : kOld)});
  }
}

// Adding these terms one by one would be off by hundreds of ulps.
KERNEL_TEST(ReductionRows, LongSumsKeepTheirDigits) {
  constexpr uint32_t kRows = 2501;
  constexpr uint32_t kCount = 8 * kRows;
  constexpr double kTerm = 0.1F;
  const auto dst = ub.filled<float>(8);
  const auto other = ub.filled<float>(8);
  const auto x = ub.filled<float>(kCount, kTerm);
  const auto spare = ub.filled<float>(kCount);
  const uint32_t shape[] = {kRows, 8};
  expect_rows(dst,
              {
                  ROW((ReduceSum<float, RA>(dst, x, shape, true)), kRows * kTerm),
                  ROW((ReduceMean<float, RA>(dst, x, shape, true)), kTerm),
                  ROW(Sum(dst, x, {1, kCount, kCount}), i == 0 ? kCount * kTerm : kOld),
                  ROW(ReduceSum(dst, x, spare, 64, kCount / 64, 8), i == 0 ? (kCount - kCount % 64) * kTerm : kOld),
                  ROW(LayerNormGradBeta(other, dst, x, x, {1, kRows, 8, 8}), kRows * kTerm),
                  ROW(BatchNorm(spare, dst, other, x, x, x, 1.0F, {kRows, 8}), kTerm),
                  ROW(GroupNorm(spare, dst, other, x, x, x, 1.0F, {1, 8, 1, kRows}), i == 0 ? kTerm : kOld),
                  ROW(LayerNorm(spare, dst, other, x, x, x, 1.0F, {1, 1, kCount, kCount}), i == 0 ? kTerm : kOld),
              });
}

// Of four repeats, whose first two lanes hold these.
float sum_on(const char* soc, const std::array<std::array<float, 2>, 4>& repeats, int count) {
  float sum = 0;
  with_chip(soc, [&] {
    on_core([&](Ub& ub) {
      const auto x = ub.filled<float>(count);
      for (int at = 0; at < 8; ++at) x.SetValue(at / 2 * 64 + at % 2, repeats[at / 2][at % 2]);
      ReduceSum(x, x, x, count);
      sum = x.GetValue(0);
    });
  });
  return sum - 0x1p24F;
}

// A 1 that is added to 2^24 is lost, unless it has first met another.
TEST(ReductionRows, EachChipAddsRepeatsInItsOwnOrder) {
  for (const auto& [soc, gain] : {std::pair("Ascend910B3", 0), {"Ascend950", 2}, {"Ascend310P3", 2}}) {
    for (const int count : {256, 512}) EXPECT_EQ(sum_on(soc, {{{0x1p24F}, {0}, {1}, {1}}}, count), gain) << soc;
  }
  // Up to 1,024 bytes, the 950 adds each lane before it adds the lanes.
  EXPECT_EQ(sum_on("Ascend950", {{{0x1p24F, 1}, {0, 1}}}, 256), 2);
  EXPECT_EQ(sum_on("Ascend950", {{{0x1p24F, 1}, {0, 1}}}, 512), 0);
}

template <class T>
void expect_sorting(Ub& ub) {
  const auto dst = ub.filled<uint32_t>(128);
  const auto signed_dst = dst.template ReinterpretCast<int32_t>();
  const Input<T> x = ub.with(whole_numbers<T>(128, -20, 20));
  const auto places = ub.with(counting<uint32_t>(128));
  const auto scores = ub.filled<T>(128);
  const auto runs = ub.filled<T>(GetSortLen<T>(128));
  const auto merged = ub.filled<T>(GetSortLen<T>(128));
  LocalTensor<T> prepared;
  // The index of the element that comes `i`th if each run of `length` is sorted. Equal scores keep their order.
  const auto sorted = [&](int i, int length, int sign = 1) {
    auto order = counting<int>(length, i / length * length);
    std::ranges::stable_sort(order, {}, [&](int at) { return -sign * x.at(at); });
    return order[i % length];
  };
  const uint32_t run = GetSortOffset<T>(32);
  const MrgSortSrcList<T> lists{runs, runs[run], runs[2 * run], runs[3 * run]};
  const uint16_t lengths[] = {32, 32, 32, 32};
  expect_rows(
      dst, {
               ROW((Concat(prepared, x, merged, 4), Sort<T, true>(runs, prepared, places, merged, 4),
                    Extract(scores, dst, runs, 4)),
                   sorted(i, 128)),
               ROW((Sort32(runs, x, places, 4), Extract(scores, dst, runs, 4)), sorted(i, 32)),
               ROW((MrgSort(merged, lists, {lengths, false, 15, 1}), Extract(scores, dst, merged, 4)), sorted(i, 128)),
               ROW((MrgSort(merged, lists, {lengths, false, 3, 1}), Extract(scores, dst, merged, 2)),
                   i < 64 ? sorted(i, 64) : kOld),
               ROW(TopK(scores, signed_dst, x, {}, {}, 8, {}, {2, 64, 64}),
                   i < 16 ? sorted(i / 8 * 64 + i % 8, 64) % 64 : kOld),
               ROW(TopK(scores, signed_dst, x, {}, {}, 3, {}, {1, 128, 100}, false), i < 3 ? sorted(i, 100, -1) : kOld),
           });
  expect_rows(scores,
              {
                  ROW(Extract(scores, dst, runs, 4), x.at(sorted(i, 32))),
                  ROW(TopK(scores, signed_dst, x, {}, {}, 16, {}, {1, 128, 128}), i < 16 ? x.at(sorted(i, 128)) : kOld),
              });

  // A merge of two parts of one sorted list stops at the end of the first.
  uint16_t taken[4];
  const uint16_t parts[] = {10, 16, 0, 0};
  expect_values({
      VALUE_ROW(GetSortLen<T>(10), 80.0 / sizeof(T)),
      VALUE_ROW(GetSortOffset<T>(3), 24.0 / sizeof(T)),
      VALUE_ROW((MrgSort(merged, {runs, runs[GetSortOffset<T>(16)], runs, runs}, {parts, true, 3, 1}),
                 GetMrgSortResult(taken[0], taken[1], taken[2], taken[3]), taken[0] + 100 * taken[1]),
                10),
  });
}

KERNEL_TEST(ReductionRows, Sorting) {
  expect_sorting<float>(ub);
  expect_sorting<half>(ub);
}

KERNEL_TEST_ON_950(ReductionRows, TopKTellsLargeIntegersApart) {
  const auto dst = ub.filled<int32_t>(1);
  const auto x = ub.with(counting<int32_t>(32, 1 << 30));
  expect_rows(dst, {ROW(TopK(dst, ub.filled<int32_t>(8), x, {}, {}, 1, {}, {1, 32, 32}), (1 << 30) + 31)});
}

}  // namespace
}  // namespace opapi::test
