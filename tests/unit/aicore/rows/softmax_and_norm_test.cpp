// The softmax family and the norms.
#include "aicore/rows/table.h"
#include "tiling/vector_tiling.h"

namespace opapi::test {
namespace {

constexpr int kRows = 3;
constexpr double kSlack = 1e-6;
constexpr float kEpsilon = 0.5;

// Random rows, with the statistics of each.
template <class T>
struct Matrix : Input<T> {
  Matrix(Ub& ub, int cols, int row_pitch, unsigned seed, double centre = 0)
      : Input<T>(ub.with(random_values<T>(kRows * row_pitch, centre - 3, centre + 3, seed))), pitch(row_pitch) {
    for (int row = 0; row < kRows; ++row) {
      most[row] = this->max(row * pitch, cols);
      weight[row] = sum_over(cols, [&](int col) { return std::exp(of(row, col) - most[row]); });
      mean[row] = this->sum(row * pitch, cols) / cols;
      variance[row] = sum_over(cols, [&](int col) { return std::pow(of(row, col) - mean[row], 2); }) / cols;
    }
  }

  double of(int row, int col) const { return this->at(row * pitch + col); }
  double softmax(int row, int col) const { return std::exp(of(row, col) - most[row]) / weight[row]; }
  double rstd(int row) const { return 1 / std::sqrt(variance[row] + kEpsilon); }
  double normalised(int row, int col) const { return (of(row, col) - mean[row]) * rstd(row); }

  int pitch;
  double most[kRows];
  double weight[kRows];
  double mean[kRows];
  double variance[kRows];
};

// `formula` gives the element at row r and column c. The padding stays as it is.
#define MATRIX_ROW(call, formula)                                                                                      \
  ROW(call,                                                                                                            \
      i % pitch < cols ? [&]([[maybe_unused]] int r, [[maybe_unused]] int c) { return formula; }(i / pitch, i % pitch) \
                       : kOld,                                                                                         \
      kSlack)

// `formula` gives the statistic of row r, which is stored `width` times.
#define STATISTIC_ROW(call, width, formula) \
  ROW(call, i < kRows * (width) ? [&](int r) { return formula; }(i / (width)) : kOld, kSlack)

template <class T>
void expect_softmaxes(Ub& ub, const int cols) {
  const int pitch = static_cast<int>(AlignUp(cols, 16));
  const Matrix<T> x(ub, cols, pitch, 1);
  const Matrix<T> y(ub, cols, pitch, 2);
  const auto dst = ub.filled<T>(kRows * pitch);
  const auto sum = ub.filled<float>(8 * kRows);
  const auto max = ub.filled<float>(8 * kRows);
  const auto rescale = ub.filled<float>(8 * kRows);
  const auto out = ub.filled<float>(8 * kRows);
  const auto sums = ub.filled<T>(32 / sizeof(T) * kRows);
  const SoftMaxShapeInfo shape{kRows, static_cast<uint32_t>(pitch), kRows, static_cast<uint32_t>(cols)};
  const SoftMaxTiling tiling = SoftMaxFlashV2TilingFunc(shape, sizeof(T), sizeof(float), 0);
  const auto dot = [&](int r) { return sum_over(cols, [&](int c) { return x.of(r, c) * y.of(r, c); }); };
  const auto in_place = [&] {
    for (int r = 0; r < kRows; ++r) Copy(dst[r * pitch], x[r * pitch], cols);
    return dst;
  };
  // The state after a first tile, y.
  const auto start = [&] {
    for (int i = 0; i < 8 * kRows; ++i) {
      sum.SetValue(i, y.weight[i / 8]);
      max.SetValue(i, y.most[i / 8]);
    }
  };
  const auto most = [&](int r) { return std::max(x.most[r], y.most[r]); };
  const auto total = [&](int r) {
    return x.weight[r] * std::exp(x.most[r] - most(r)) + y.weight[r] * std::exp(y.most[r] - most(r));
  };
  expect_rows(
      dst,
      {
          MATRIX_ROW(SoftMax(dst, sum, max, x, tiling, shape), x.softmax(r, c)),
          MATRIX_ROW(SoftMax(dst, in_place(), tiling, shape), x.softmax(r, c)),
          MATRIX_ROW(LogSoftMax(dst, sum, max, x, LocalTensor<uint8_t>(), tiling, shape), std::log10(x.softmax(r, c))),
          MATRIX_ROW((start(), SimpleSoftMax(dst, sum, max, x, tiling, shape)),
                     std::exp(x.of(r, c) - y.most[r]) / y.weight[r]),
          MATRIX_ROW(SoftmaxFlashV2(dst, sum, max, in_place(), rescale, sum, max, tiling, shape),
                     std::exp(x.of(r, c) - x.most[r])),
          MATRIX_ROW((start(), SoftmaxFlashV2<T, true>(dst, sum, max, x, rescale, sum, max, tiling, shape)),
                     std::exp(x.of(r, c) - most(r))),
          ROW(SoftmaxGrad(dst, y, x, tiling, false, shape),
              i % pitch < cols ? (y.at(i) - dot(i / pitch)) * x.at(i) : kOld, 30 * kSlack),
          ROW((start(), AdjustSoftMaxRes(dst, max, bits_as<uint32_t>(max.GetValue(8)), T(1), shape)),
              y.most[i / pitch] == y.most[1] ? 1 : kOld),
      });
  expect_rows(
      out, {
               // The exponentials behind a result in half have 18 bits.
               ROW(SoftMax(dst, out, max, x, tiling, shape), x.weight[i / 8], sizeof(T) == 2 ? 0x1p-18 : kSlack),
               STATISTIC_ROW(SoftMax(dst, sum, out, x, tiling, shape), 8, x.most[r]),
               STATISTIC_ROW(LogSoftMax(dst, out, max, x, tiling, shape), 8, x.weight[r]),
               STATISTIC_ROW((start(), SoftmaxFlashV2<T, true>(dst, out, max, x, rescale, sum, max, tiling, shape)), 8,
                             total(r)),
               STATISTIC_ROW((start(), SoftmaxFlashV2<T, true>(dst, sum, out, x, rescale, sum, max, tiling, shape)), 8,
                             most(r)),
               STATISTIC_ROW((start(), SoftmaxFlashV2<T, true>(dst, sum, max, x, out, sum, max, tiling, shape)), 8,
                             std::exp(y.most[r] - most(r))),
               STATISTIC_ROW((start(), SoftmaxFlashV2<T, true>(dst, out, sum, max, x, rescale, sum,
                                                               max.template ReinterpretCast<T>(), tiling, shape)),
                             8, x.most[r]),
           });
  expect_rows(sums, {ROW(SoftmaxGradFront(sums, y, x, tiling, shape), dot(i / (32 / sizeof(T))), 10 * kSlack)});
  expect_values({VALUE_ROW(SoftMaxFlashV2TilingFunc(shape, sizeof(T), sizeof(float), 0).srcSize, kRows * pitch)});
}

KERNEL_TEST(SoftmaxRows, OfShortAndLongRows) {
  for (const int cols : {1, 21, 150}) {
    expect_softmaxes<float>(ub, cols);
    expect_softmaxes<half>(ub, cols);
  }
}

KERNEL_TEST(SoftmaxRows, MasksVanishAndNanSpreads) {
  const auto dst = ub.filled<float>(80);
  const auto state = ub.filled<float>(8);
  const auto spare = ub.filled<float>(8);
  const auto x = ub.filled<float>(80, -INFINITY);
  const SoftMaxShapeInfo shape{1, 80, 1, 80};
  x.SetValue(70, 1e30F);
  expect_rows(dst, {
                       ROW(SoftMax(dst, x, {}, shape), i == 70),
                       ROW(SoftmaxFlashV2(dst, state, spare, x, spare, state, spare, {}, shape), i == 70),
                   });
  x.SetValue(3, NAN);
  expect_rows(state, {
                         ROW(SoftMax(dst, spare, state, x, {}, shape), NAN),
                         ROW(SoftmaxFlashV2(dst, spare, state, x, spare, spare, spare, {}, shape), NAN),
                     });
}

// Each eighth of a row is shifted by its own mean, and the row by the running mean of all tiles.
KERNEL_TEST(SoftmaxRows, FlashV3) {
  constexpr int kCols = 512;
  const Matrix<half> x(ub, kCols, kCols, 1);
  const auto dst = ub.filled<half>(kRows * kCols);
  const auto out = ub.filled<float>(8 * kRows);
  const auto spare = ub.filled<float>(8 * kRows);
  const auto old_mean = ub.filled<float>(8 * kRows, 0.25F);
  const auto old_sum = ub.filled<float>(8 * kRows, 40);
  const auto old_max = ub.filled<float>(8 * kRows, 2);
  const SoftMaxParams third{kRows, kCols, kRows, kCols, 3, 8, 0.75F};
  constexpr double kGain = 0.75 / (1 - 0.75);
  std::vector<double> scores;
  double mean[kRows];
  double most[kRows];
  double rescale[kRows];
  for (int r = 0; r < kRows; ++r) {
    mean[r] = (x.mean[r] + 2 * 0.25) / 3;
    for (int c = 0; c < kCols; ++c)
      scores.push_back(x.of(r, c) + kGain * (x.sum(r * kCols + c / 64 * 64, 64) / 64 - mean[r]));
    const double earlier = 2 + kGain * (0.25 - mean[r]);
    most[r] = std::max(earlier, *std::max_element(scores.end() - kCols, scores.end()));
    rescale[r] = std::exp(earlier - most[r]);
  }
  const auto weight = [&](int i) { return std::exp(scores[i] - most[i / kCols]); };
  const auto step = [&](const auto& means, const auto& sums, const auto& maxima, const auto& rescales) {
    SoftmaxFlashV3<half, float, true>(dst, means, sums, maxima, x, rescales, old_mean, old_sum, old_max, {}, third);
  };
  expect_rows(
      dst,
      {ROW((SoftmaxFlashV3<half, float, true>(dst, out, spare, spare, x, spare, old_mean, old_sum, old_max, {}, third)),
           weight(i))});
  expect_rows(out, {
                       STATISTIC_ROW(step(out, spare, spare, spare), 8, mean[r]),
                       STATISTIC_ROW(step(spare, out, spare, spare), 8,
                                     40 * rescale[r] + sum_over(kCols, [&](int c) { return weight(r * kCols + c); })),
                       STATISTIC_ROW(step(spare, spare, out, spare), 8, most[r]),
                       STATISTIC_ROW(step(spare, spare, spare, out), 8, rescale[r]),
                   });
}

template <class T>
void expect_norms(Ub& ub, const int cols) {
  const int pitch = static_cast<int>(AlignUp(cols, 32 / sizeof(T)));
  const Matrix<T> x(ub, cols, pitch, 1, 2);
  const Matrix<T> y(ub, cols, pitch, 2);
  const Matrix<T> gamma(ub, cols, pitch, 3);
  const Matrix<T> beta(ub, cols, pitch, 4);
  const Matrix<float> wide(ub, cols, pitch, 5);
  const Input<T> mean = ub.with<T>({0.5, -1, 2});
  const Input<T> variance = ub.with<T>({0.5, 3.5, 15.5});
  const auto dst = ub.filled<T>(kRows * pitch);
  const auto big = ub.filled<T>(kRows * pitch);
  const auto out = ub.filled<T>(pitch);
  const auto spare = ub.filled<T>(pitch);
  const T eps = kEpsilon;
  const LayerNormPara shape{kRows, static_cast<uint32_t>(cols), static_cast<uint32_t>(pitch)};
  LayerNormTiling tiling;
  GetLayerNormNDTilingInfo(ge::Shape({1, kRows, pitch, cols}), 0, sizeof(T), false, tiling);
  RmsNormTiling rms;
  GetRmsNormTilingInfo(ge::Shape({1, kRows, pitch}), ge::Shape({1, kRows, cols}), 0, sizeof(T), rms);
  const BatchNormTiling batch{kRows, shape.rLengthWithPadding};
  const GroupNormTiling one_group{1, shape.rLength, 1, kRows};
  const GroupNormTiling own_groups{1, shape.rLength, kRows, 1};
  static constexpr NormalizeConfig kNoBeta = GetNormalizeConfig(true, false);

  const auto given = [&](int r, int c) { return (x.of(r, c) - mean.at(r)) / std::sqrt(variance.at(r) + kEpsilon); };
  const auto deep = [&](int r, int c) { return 2 * (x.of(r, c) - x.mean[r]) + y.of(r, c) - y.mean[r]; };
  const auto deep_variance = [&](int r) {
    return sum_over(cols, [&](int c) { return std::pow(deep(r, c), 2); }) / cols;
  };
  const auto column_mean = [&](int c) { return x.sum(c, kRows, pitch) / kRows; };
  const auto column_variance = [&](int c) {
    return sum_over(kRows, [&](int r) { return std::pow(x.of(r, c) - column_mean(c), 2); }) / kRows;
  };
  const double group_mean = sum_over(kRows, [&](int r) { return x.mean[r]; }) / kRows;
  const double group_variance =
      sum_over(kRows, [&](int r) { return x.variance[r] + std::pow(x.mean[r] - group_mean, 2); }) / kRows;
  // The page's formula, which does not take the given mean for the row's own.
  const auto gradient = [&](int r, int c) {
    const double rstd = 1 / std::sqrt(variance.at(r) + kEpsilon);
    const auto by_x = [&](int at) { return y.of(r, at) * gamma.at(at); };
    const double by_variance = sum_over(cols, [&](int at) { return -0.5 * by_x(at) * given(r, at) * rstd * rstd; });
    const double by_mean = -rstd * sum_over(cols, by_x) - 2 * by_variance * (x.mean[r] - mean.at(r));
    return by_x(c) * rstd + (2 * by_variance * (x.of(r, c) - mean.at(r)) + by_mean) / cols;
  };

  expect_rows(
      dst, {
               MATRIX_ROW(LayerNorm(dst, out, spare, x, gamma, beta, eps, tiling),
                          x.normalised(r, c) * gamma.at(c) + beta.at(c)),
               MATRIX_ROW(LayerNorm(dst, out, spare, x, wide, wide, kEpsilon, shape, {}),
                          (x.normalised(r, c) + 1) * wide.at(c)),
               MATRIX_ROW(Normalize(dst, out, mean, variance, x, gamma, beta, kEpsilon, shape),
                          given(r, c) * gamma.at(c) + beta.at(c)),
               MATRIX_ROW((Normalize<T, T, false, kNoBeta>(dst, out, mean, variance, x, gamma, beta, kEpsilon, shape)),
                          given(r, c) * gamma.at(c)),
               MATRIX_ROW(DeepNorm(dst, out, spare, x, y, beta, gamma, T(2), eps, tiling),
                          deep(r, c) / std::sqrt(deep_variance(r) + kEpsilon) * gamma.at(c) + beta.at(c)),
               MATRIX_ROW(RmsNorm(dst, x, gamma, eps, rms),
                          x.of(r, c) * gamma.at(c) / std::sqrt(x.variance[r] + x.mean[r] * x.mean[r] + kEpsilon)),
               MATRIX_ROW(GroupNorm(dst, out, spare, x, gamma, beta, eps, own_groups),
                          x.normalised(r, c) * gamma.at(r) + beta.at(r)),
               MATRIX_ROW(GroupNorm(dst, out, spare, x, gamma, beta, eps, one_group),
                          (x.of(r, c) - group_mean) / std::sqrt(group_variance + kEpsilon) * gamma.at(r) + beta.at(r)),
               ROW(BatchNorm(dst, out, spare, x, gamma, beta, eps, batch),
                   (x.at(i) - column_mean(i % pitch)) / std::sqrt(column_variance(i % pitch) + kEpsilon) *
                           gamma.at(i / pitch) +
                       beta.at(i / pitch),
                   2 * kSlack),
               MATRIX_ROW(LayerNormGrad(dst, big, y, x, variance, mean, gamma, eps, tiling), gradient(r, c)),
               MATRIX_ROW(LayerNormGrad(big, dst, y, x, variance, mean, gamma, eps, tiling), given(r, c)),
           });
  expect_rows(out,
              {
                  STATISTIC_ROW(LayerNorm(dst, out, spare, x, gamma, beta, eps, tiling), 1, x.mean[r]),
                  STATISTIC_ROW(LayerNorm(dst, spare, out, x, gamma, beta, eps, tiling), 1, x.variance[r]),
                  STATISTIC_ROW(LayerNorm(dst, spare, out, x, gamma, beta, kEpsilon, shape, {}), 1, x.rstd(r)),
                  STATISTIC_ROW(Normalize(dst, out, mean, variance, x, gamma, beta, kEpsilon, shape), 1, std::exp2(-r)),
                  // The page calls it rstd, but its example shows the variance.
                  STATISTIC_ROW(DeepNorm(dst, spare, out, x, y, beta, gamma, T(2), eps, tiling), 1, deep_variance(r)),
                  STATISTIC_ROW(GroupNorm(dst, spare, out, x, gamma, beta, eps, own_groups), 1, x.variance[r]),
                  ROW(BatchNorm(dst, out, spare, x, gamma, beta, eps, batch), column_mean(i), kSlack),
                  ROW(BatchNorm(dst, spare, out, x, gamma, beta, eps, batch), column_variance(i), kSlack),
                  ROW(LayerNormGradBeta(out, spare, x, y, tiling),
                      i < cols ? sum_over(kRows, [&](int r) { return x.of(r, i) * y.of(r, i); }) : kOld, kSlack),
                  ROW(LayerNormGradBeta(spare, out, x, y, tiling), i < cols ? y.sum(i, kRows, pitch) : kOld, kSlack),
              });
  expect_values({VALUE_ROW(GetNormalizeConfig(false, true).isNoGamma, true)});
}

KERNEL_TEST(NormRows, OfShortAndLongRows) {
  for (const int cols : {21, 150}) {
    expect_norms<float>(ub, cols);
    expect_norms<half>(ub, cols);
  }
}

KERNEL_TEST(NormRows, ALargeMeanLeavesTheVariance) {
  const Matrix<float> x(ub, 96, 96, 1, 1e4);
  const auto dst = ub.filled<float>(kRows * 96);
  const auto out = ub.filled<float>(8);
  expect_rows(out, {STATISTIC_ROW(LayerNorm(dst, ub.filled<float>(8), out, x, x, x, kEpsilon, {1, kRows, 96, 96}), 1,
                                  x.variance[r])});
}

KERNEL_TEST(NormRows, Welford) {
  const auto dst = ub.filled<float>(16);
  const auto spare = ub.filled<float>(16);
  const Input<float> x = ub.with(random_values<float>(16, -3, 3, 1));
  const Input<float> means = ub.with(random_values<float>(16, -3, 3, 2));
  const Input<float> squares = ub.with(random_values<float>(16, 0, 9, 3));
  const Input<int32_t> counts = ub.with<int32_t>({4, 4, 4, 3, 3, 3, 3, 3});
  const auto moved = [&](int i) { return means.at(i) + (x.at(i) - means.at(i)) / 4; };
  const double mean = sum_over(8, [&](int i) { return means.at(i) * counts.at(i); }) / 27;
  const double spread =
      sum_over(8, [&](int i) { return squares.at(i) + counts.at(i) * std::pow(means.at(i) - mean, 2); });
  const WelfordFinalizePara ragged{3, 8, 4, 3, 3, 5, 1.0F / 8, 1.0F / 27};
  expect_rows(dst,
              {
                  ROW(WelfordUpdate(dst, spare, means, squares, x, {1, 16, 13, 0.25F}), i < 13 ? moved(i) : means.at(i),
                      kSlack),
                  ROW(WelfordUpdate(spare, dst, means, squares, x, {1, 16, 16, 0.25F}),
                      squares.at(i) + (x.at(i) - means.at(i)) * (x.at(i) - moved(i)), kSlack),
                  ROW(WelfordFinalize(dst, spare, means, squares, {4, 8, 4, 8, 0, 0, 1.0F / 8, 1.0F / 32}),
                      i == 0 ? means.sum(0, 8) / 8 : kOld, kSlack),
                  ROW(WelfordFinalize(dst, spare, means, squares, ragged), i == 0 ? mean : kOld, kSlack),
                  ROW(WelfordFinalize(spare, dst, means, squares, ragged), i == 0 ? spread / 27 : kOld, kSlack),
                  ROW(WelfordFinalize(spare, dst, means, squares, counts, ragged), i == 0 ? spread / 27 : kOld, kSlack),
              });
}

TEST(NormRows, IntegersAreRefused) {
  const LocalTensor<int32_t> x(TPosition::VECCALC, 0, 64);
  EXPECT_THAT(fault_of([&](Ub&) { SoftMax(x, x, SoftMaxTiling{1, 8}); }), HasSubstr("SoftMax got int32_t"));
  EXPECT_THAT(fault_of([&](Ub&) {
                RmsNorm(x.ReinterpretCast<float>(), x, x, 1, {{1, 1, 8, 8}});
              }),
              HasSubstr("RmsNorm does not take DT_INT32"));
}

}  // namespace
}  // namespace opapi::test
