#include <algorithm>
#include <cmath>
#include <numeric>

#include "aicore/on_core.h"
#include "c_api/asc_simd.h"
#include "tiling/vector_tiling.h"

namespace opapi::test {
namespace {

// The matrix of most tests: 5 rows of 21 that are stored 24 apart.
constexpr int kRows = 5;
constexpr int kCols = 21;
constexpr int kPitch = 24;
constexpr int kSize = kRows * kPitch;

double sum_over(int count, FunctionRef<double(int)> term) {
  double sum = 0;
  for (int index = 0; index < count; ++index) sum += term(index);
  return sum;
}

template <class T>
void expect_matrix(const LocalTensor<T>& tensor, FunctionRef<double(int, int)> expected, double tolerance = 2e-5) {
  for (int row = 0; row < kRows; ++row) {
    for (int col = 0; col < kCols; ++col) {
      ASSERT_NEAR(tensor.GetValue(row * kPitch + col), expected(row, col), tolerance) << row << ", " << col;
    }
  }
}

// Random numbers in UB that the oracle can read as x(row, col).
struct Matrix {
  Matrix(Ub& ub, unsigned seed) : values(random_values<float>(kSize, -3, 3, seed)), tensor(ub.with(values)) {}

  double operator()(int row, int col) const { return values[row * kPitch + col]; }
  double mean(int row) const {
    return sum_over(kCols, [&](int col) { return (*this)(row, col); }) / kCols;
  }
  double variance(int row) const {
    return sum_over(kCols, [&](int col) { return std::pow((*this)(row, col) - mean(row), 2); }) / kCols;
  }
  double exp_sum(int row) const {
    return sum_over(kCols, [&](int col) { return std::exp((*this)(row, col)); });
  }

  std::vector<float> values;
  LocalTensor<float> tensor;
};

KERNEL_TEST(Maths, MatchesItsFormula) {
  using Tensor = const LocalTensor<float>&;
  struct Row {
    const char* name;
    void (*run)(Tensor dst, Tensor a, Tensor b);
    double (*expect)(double a, double b);
  };
#define ROW(call, formula)                                                                                             \
  Row {                                                                                                                \
#call, [](Tensor dst, Tensor a,                                                                                    \
              [[maybe_unused]] Tensor b) { call; },                                                                    \
                                                 [](double a, [[maybe_unused]] double b) -> double { return formula; } \
  }
  const Row rows[] = {
      ROW(Tan(dst, a), std::tan(a)),
      ROW(Asin(dst, a, 700), std::asin(a)),
      ROW(Atanh(dst, a, LocalTensor<uint8_t>(), 700), std::atanh(a)),
      ROW(Cosh(dst, a), std::cosh(a)),
      ROW(Erfc(dst, a), std::erfc(a)),
      ROW(Lgamma(dst, a), std::lgamma(a)),
      ROW(Digamma(dst, a), (std::lgamma(a + 1e-8) - std::lgamma(a - 1e-8)) / 2e-8),
      ROW((Log2(dst, b), Add(dst, dst, a, 700)), std::log2(b) + a),
      ROW(Frac(dst, a), a - std::trunc(a)),
      ROW(Sign(dst, a), a < 0 ? -1 : 1),
      ROW(Fmod(dst, b, a), std::fmod(b, a)),
      ROW(Power(dst, b, a), std::pow(b, a)),
      ROW(Power(dst, 2.0F, a, 700), std::exp2(a)),
      ROW(ClampMax(dst, a, 0.5F, 700), std::min(a, 0.5)),
      ROW(Gelu(dst, a, 700), a / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (a + 0.044715 * a * a * a)))),
      ROW(FasterGelu(dst, a, 700), a / (1 + std::exp(-1.702 * a))),
      ROW(SwiGLU(dst, b, a, 2.0F), b * a / (1 + std::exp(-2 * a))),
      ROW(ReGlu(dst, b, a, 700), b * std::max(a, 0.0)),
  };
#undef ROW
  const auto a = random_values<float>(700, -0.99, 0.99, 1);
  const auto b = random_values<float>(700, 0.1, 3, 2);
  const LocalTensor<float> tensors[] = {ub.filled<float>(700), ub.with(a), ub.with(b)};
  for (const Row& row : rows) {
    row.run(tensors[0], tensors[1], tensors[2]);
    for (int index = 0; index < 700; ++index) {
      const double expected = row.expect(a[index], b[index]);
      ASSERT_NEAR(tensors[0].GetValue(index), expected, 2e-6 * (1 + std::abs(expected))) << row.name;
    }
  }
  Arange(tensors[0], 3.0F, 0.5F, 700);
  EXPECT_EQ(tensors[0].GetValue(699), 352.5);
}

KERNEL_TEST(SoftMax, NormalisesTheOriginalColumns) {
  const Matrix x(ub, 1);
  const Matrix grad(ub, 2);
  const auto dst = ub.filled<float>(kSize);
  const auto sum = ub.filled<float>(8 * kRows);
  const auto max = ub.filled<float>(8 * kRows);
  const SoftMaxShapeInfo shape{kRows, kPitch, kRows, kCols};
  const auto softmax = [&](int row, int col) { return std::exp(x(row, col)) / x.exp_sum(row); };
  SoftMax(dst, sum, max, x.tensor, {}, shape);
  expect_matrix(dst, softmax);
  EXPECT_EQ(max.GetValue(15), *std::max_element(&x.values[kPitch], &x.values[kPitch + kCols]));
  LogSoftMax(dst, sum, max, x.tensor, LocalTensor<uint8_t>(), {}, shape);
  expect_matrix(dst, [&](int row, int col) { return std::log10(softmax(row, col)); });
  SimpleSoftMax(dst, sum, max, x.tensor, {}, shape);
  expect_matrix(dst, softmax);
  SoftmaxGrad(dst, grad.tensor, dst, {}, false, shape);
  expect_matrix(dst, [&](int row, int col) {
    return softmax(row, col) *
           (grad(row, col) - sum_over(kCols, [&](int at) { return grad(row, at) * softmax(row, at); }));
  });
}

KERNEL_TEST(SoftMax, FlashTilesCombineToTheWhole) {
  const Matrix first(ub, 1);
  const Matrix second(ub, 2);
  const LocalTensor<float> states[] = {ub.filled<float>(8 * kRows), ub.filled<float>(8 * kRows),
                                       ub.filled<float>(8 * kRows)};
  const auto& [sum, max, rescale] = states;
  const SoftMaxShapeInfo shape{kRows, kPitch, kRows, kCols};
  SoftmaxFlashV2<float, false>(first.tensor, sum, max, first.tensor, rescale, sum, max, {}, shape);
  SoftmaxFlashV2<float, true>(second.tensor, sum, max, second.tensor, rescale, sum, max, LocalTensor<uint8_t>(), {},
                              shape);
  for (int row = 0; row < kRows; ++row) {
    const double total = first.exp_sum(row) + second.exp_sum(row);
    EXPECT_NEAR(first.tensor(row * kPitch) * rescale(8 * row) / sum(8 * row), std::exp(first(row, 0)) / total, 1e-6);
    EXPECT_NEAR(second.tensor(row * kPitch) / sum(8 * row), std::exp(second(row, 0)) / total, 1e-6);
  }
}

KERNEL_TEST(Norms, MatchTheirDefinitions) {
  const Matrix x(ub, 1);
  const Matrix gamma(ub, 2);
  const Matrix beta(ub, 3);
  const auto dst = ub.filled<float>(kSize);
  const auto mean = ub.filled<float>(kPitch);
  const auto variance = ub.filled<float>(kPitch);
  const auto normalised = [&](int row, int col) {
    return (x(row, col) - x.mean(row)) / std::sqrt(x.variance(row) + 0.5);
  };

  LayerNormTiling tiling;
  GetLayerNormNDTilingInfo(ge::Shape({1, kRows, kPitch, kCols}), 0, sizeof(float), false, tiling);
  LayerNorm(dst, mean, variance, x.tensor, gamma.tensor, beta.tensor, 0.5F, tiling);
  expect_matrix(dst, [&](int row, int col) { return normalised(row, col) * gamma(0, col) + beta(0, col); });
  EXPECT_NEAR(variance(4), x.variance(4), 1e-5);

  const Matrix dy(ub, 4);
  const auto for_gamma = ub.filled<float>(kSize);
  LayerNormGrad(dst, for_gamma, dy.tensor, x.tensor, variance, mean, gamma.tensor, 0.5F, tiling);
  expect_matrix(dst, [&](int row, int col) {
    return sum_over(kCols, [&](int at) {
      const double slope = (at == col ? 1 : 0) - (1 + normalised(row, at) * normalised(row, col)) / kCols;
      return dy(row, at) * gamma(0, at) * slope / std::sqrt(x.variance(row) + 0.5);
    });
  });
  LayerNormGradBeta(mean, variance, for_gamma, dy.tensor, tiling);
  EXPECT_NEAR(mean(7), sum_over(kRows, [&](int row) { return dy(row, 7) * normalised(row, 7); }), 1e-5);

  RmsNormTiling rms;
  GetRmsNormTilingInfo(ge::Shape({1, kRows, kPitch}), ge::Shape({1, kRows, kCols}), 0, sizeof(float), rms);
  RmsNorm(dst, x.tensor, gamma.tensor, 0.5F, rms);
  expect_matrix(dst, [&](int row, int col) {
    return x(row, col) * gamma(0, col) / std::sqrt(x.variance(row) + std::pow(x.mean(row), 2) + 0.5);
  });

  GroupNorm(dst, mean, variance, x.tensor, gamma.tensor, beta.tensor, 0.5F, {1, kCols, kRows, 1});
  expect_matrix(dst, [&](int row, int col) { return normalised(row, col) * gamma(0, row) + beta(0, row); });

  BatchNorm(dst, mean, variance, x.tensor, gamma.tensor, beta.tensor, 0.5F, {kRows, kPitch});
  expect_matrix(dst, [&](int row, int col) {
    const double centre = sum_over(kRows, [&](int at) { return x(at, col); }) / kRows;
    const double spread = sum_over(kRows, [&](int at) { return std::pow(x(at, col) - centre, 2); }) / kRows;
    return (x(row, col) - centre) / std::sqrt(spread + 0.5) * gamma(0, row) + beta(0, row);
  });
}

KERNEL_TEST(Norms, WelfordFindsTheVarianceOfAllTiles) {
  const auto values = ub.with(counting<float>(32));
  const auto means = ub.filled<float>(8);
  const auto squares = ub.filled<float>(8);
  for (int tile = 0; tile < 4; ++tile)
    WelfordUpdate(means, squares, means, squares, values[8 * tile], {1, 8, 8, 1.0F / (tile + 1)});
  WelfordFinalize(values, values[8], means, squares, {4, 8, 4, 8, 0, 0, 1.0F / 8, 1.0F / 32});
  EXPECT_FLOAT_EQ(values(0), 15.5F);
  EXPECT_FLOAT_EQ(values(8), (32 * 32 - 1) / 12.0F);
}

KERNEL_TEST(AxisOps, ReduceAccumulateAndRank) {
  const Matrix x(ub, 1);
  const auto dst = ub.filled<float>(kSize);
  const uint32_t shape[] = {kRows, kCols};
  ReduceMean<float, Pattern::Reduce::AR>(dst, x.tensor, shape, true);
  EXPECT_NEAR(dst(3), x.mean(3), 1e-6);
  ReduceMax<float, Pattern::Reduce::RA>(dst, x.tensor, shape, true);
  EXPECT_EQ(dst(20), std::max({x(0, 20), x(1, 20), x(2, 20), x(3, 20), x(4, 20)}));
  Sum(dst, x.tensor, {kRows, kPitch, kCols});
  EXPECT_NEAR(dst(4), kCols * x.mean(4), 1e-5);
  CumSum(dst, ub.filled<float>(kPitch), x.tensor, {kRows, kPitch});
  expect_matrix(dst, [&](int row, int col) { return sum_over(col + 1, [&](int at) { return x(row, at); }); });

  const auto indices = ub.filled<int32_t>(8 * kRows);
  TopK(dst, indices, x.tensor, {}, {}, 3, {}, {kRows, kPitch, kCols}, false);
  auto order = counting<int32_t>(kCols);
  std::ranges::sort(order, {}, [&](int col) { return x(2, col); });
  EXPECT_THAT(values_of(indices[16], 3), ElementsAre(order[0], order[1], order[2]));
  EXPECT_EQ(dst(17), x(2, order[1]));
}

KERNEL_TEST(Reshape, BroadcastsPadsAndChangesFormat) {
  const auto source = ub.with(counting<int16_t>(1024));
  const auto dst = ub.filled<int16_t>(1024);
  const uint32_t shapes[][2] = {{2, 3}, {2, 1}, {1, 3}};
  Broadcast<int16_t, 2, 1>(dst, source, shapes[0], shapes[1]);
  EXPECT_THAT(values_of(dst, 6), ElementsAre(0, 0, 0, 1, 1, 1));
  Broadcast<int16_t, 2, 0>(dst, source, shapes[0], shapes[2]);
  EXPECT_THAT(values_of(dst, 6), ElementsAre(0, 1, 2, 0, 1, 2));
  Pad(dst, source, {1, 1, -7}, {2, 14, 14});
  EXPECT_THAT(values_of(dst[14], 4), ElementsAre(13, -7, -7, 14));
  UnPad(dst, source, {0, 2}, {2, 16, 16});
  EXPECT_THAT(values_of(dst[13], 2), ElementsAre(13, 16));

  Transpose(dst, source, TransposeType::TRANSPOSE_NZ2ND_0213, {{1, 2, 16, 32}});
  const int position = 3;
  EXPECT_EQ(dst((position * 2 + 1) * 32 + 17), 512 + 256 + position * 16 + 1);  // Head 1, column 17.

  static constexpr TransDataConfig kPacks{DataFormat::NCDHW, DataFormat::NDC1HWC0};
  const auto layout = MakeLayout(MakeShape(1, 3, 2, 4, 4), MakeStride());
  TransData<kPacks>(dst, source, TransDataParams<decltype(layout), int>{layout, 0});
  EXPECT_THAT(values_of(dst[(16 + 5) * 16], 4), ElementsAre(21, 53, 85, 0));  // Depth 1, pixel 5.
}

KERNEL_TEST(Quantise, ScalesBothWays) {
  const auto bytes = ub.filled<int8_t>(4);
  AscendQuant(bytes, ub.with<float>({1.25F, 1.75F, -100, 3}), 2.0F, 1.0F, 4);
  EXPECT_THAT(values_of(bytes), ElementsAre(4, 4, -128, 7));
  const auto halves = ub.filled<half>(4);
  AscendAntiQuant<int8_t, half, false>(halves, bytes, ub.with<half>({1, 2}), ub.with<half>({0.5, 2}), 2);
  EXPECT_THAT(values_of<float>(halves), ElementsAre(2.5, 12, -63.5, 18));
  AscendAntiQuant<int8_t, half, true>(halves, bytes, ub.with<half>({1, 2}), ub.with<half>({0.5, 2}), 2);
  EXPECT_THAT(values_of<float>(halves), ElementsAre(2.5, 2.5, -252, 18));
  const auto floats = ub.filled<float>(16);
  AscendDequant(floats, ub.with(counting<int32_t>(16)), ub.with<uint64_t>({0x3F000000, 0x40000000}),
                DequantParams{2, 8, 2});
  EXPECT_THAT(values_of(floats[8], 3), ElementsAre(4, 18, 0));
}

KERNEL_TEST(Filter, ChoosesByBytesOrBits) {
  const auto source = ub.with(counting<float>(16, 1));
  const auto dst = ub.filled<float>(16);
  const auto mask = ub.with<uint8_t>({0b101, 0, 9, 0b110, 7, 9});
  SelectWithBytesMask(dst, source, -1.0F, mask, {}, {2, 2, 3});
  EXPECT_THAT(values_of(dst, 4), ElementsAre(-1, 2, -1, -1));
  DropOut(dst, source, mask, 0.5F, {2, 8, 3});
  EXPECT_THAT(values_of(dst), ElementsAre(2, 0, 6, 0, 0, 0, 0, 0, 0, 20, 22, 0, 0, 0, 0, 0));
}

KERNEL_TEST(PointerInterface, ComputesOnArrays) {
  std::vector<float> values = counting<float>(128);
  __ubuf__ float local[128];
  asc_copy_gm2ub(local, values.data(), sizeof(local));
  asc_add(local, local, local + 64, 1, 1, 1, 1, 8, 8, 8);
  asc_mul_scalar_sync(local, local, 0.5F, 64);
  asc_copy_ub2gm(values.data(), local, 1, 8, 0, 0);
  EXPECT_THAT(std::vector(&values[62], &values[65]), ElementsAre(94, 95, 64));
}

}  // namespace
}  // namespace opapi::test
