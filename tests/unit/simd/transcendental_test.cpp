#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "opapi/vector_unit.h"

namespace opapi::simd {
namespace {

using Wide = long double;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <class T>
std::vector<T> run(Op op, DType dtype, const std::vector<T>& a, const std::vector<T>& b) {
  std::vector<T> results(a.size());
  const Source sources[] = {{a.data(), dtype}, {b.data(), dtype}};
  apply(op, {results.data(), dtype}, sources, {static_cast<int64_t>(a.size())});
  return results;
}

// Infinite unless NaN, infinities and the signs of zeros agree.
double ulps_apart(float got, Wide exact) {
  const auto rounded = static_cast<float>(exact);
  if (std::isnan(got) || std::isnan(rounded)) return std::isnan(got) == std::isnan(rounded) ? 0 : kInfinity;
  if (got == rounded) return std::signbit(got) == std::signbit(rounded) ? 0 : kInfinity;
  return static_cast<double>(std::abs(got - exact) / std::ldexp(1.0L, std::max(std::ilogb(exact), -126) - 23));
}

struct Arguments {
  std::vector<float> a;
  std::vector<float> b;
};

// Every pair of edge values, then values of everyday sizes, and any bit pattern.
Arguments arguments() {
  std::vector<float> edges;
  for (const float size : {0.0F, 1e-45F, 1e-38F, 0.5F, 1.0F, 2.0F, 3.0F, 14.0F, 88.7F, 100.0F, 104.0F, 0x1p20F,
                           16777215.0F, 3.4e38F, kInfinity, std::numeric_limits<float>::quiet_NaN()}) {
    edges.insert(edges.end(), {size, -size});
  }
  Arguments all;
  for (const float a : edges) {
    all.a.insert(all.a.end(), edges.size(), a);
    all.b.insert(all.b.end(), edges.begin(), edges.end());
  }
  std::mt19937 random(7);
  std::uniform_real_distribution<float> unit(-1, 1);
  for (int i = 0; i < 8001; ++i) {
    const float any = std::bit_cast<float>(static_cast<uint32_t>(random()));
    all.a.insert(all.a.end(), {2 * unit(random), 16 * unit(random), 120 * unit(random), 2e6F * unit(random), any});
    all.b.insert(all.b.end(), {200 * unit(random), 30 * unit(random), std::rint(20 * unit(random)), 3, unit(random)});
  }
  return all;
}

Wide logistic(Wide x) { return 1 / (1 + std::exp(-x)); }

struct Function {
  const char* name;
  Op op;
  double ulps;
  Wide (*exact)(Wide, Wide);
};

constexpr Function kFunctions[] = {
    {"Exp", Op::kExp, 1.5, [](Wide x, Wide) { return std::exp(x); }},
    {"Expm1", Op::kExpm1, 2, [](Wide x, Wide) { return std::expm1(x); }},
    {"Log", Op::kLog, 1.5, [](Wide x, Wide) { return std::log(x); }},
    {"Log1p", Op::kLog1p, 2, [](Wide x, Wide) { return std::log1p(x); }},
    {"Pow", Op::kPow, 1, [](Wide x, Wide y) { return std::pow(x, y); }},
    {"Sin", Op::kSin, 2.5, [](Wide x, Wide) { return std::sin(x); }},
    {"Cos", Op::kCos, 2.5, [](Wide x, Wide) { return std::cos(x); }},
    {"Tanh", Op::kTanh, 3, [](Wide x, Wide) { return std::tanh(x); }},
    {"Erf", Op::kErf, 2.5, [](Wide x, Wide) { return std::erf(x); }},
    {"Exp2", Op::kExp2, 4, [](Wide x, Wide) { return std::exp2(x); }},
    {"Log2", Op::kLog2, 4, [](Wide x, Wide) { return std::log2(x); }},
    {"Log10", Op::kLog10, 4, [](Wide x, Wide) { return std::log10(x); }},
    {"Tan", Op::kTan, 4, [](Wide x, Wide) { return std::tan(x); }},
    {"Asin", Op::kAsin, 4, [](Wide x, Wide) { return std::asin(x); }},
    {"Acos", Op::kAcos, 4, [](Wide x, Wide) { return std::acos(x); }},
    {"Atan", Op::kAtan, 4, [](Wide x, Wide) { return std::atan(x); }},
    {"Sinh", Op::kSinh, 4, [](Wide x, Wide) { return std::sinh(x); }},
    {"Cosh", Op::kCosh, 4, [](Wide x, Wide) { return std::cosh(x); }},
    {"Asinh", Op::kAsinh, 4, [](Wide x, Wide) { return std::asinh(x); }},
    {"Acosh", Op::kAcosh, 4, [](Wide x, Wide) { return std::acosh(x); }},
    {"Atanh", Op::kAtanh, 4, [](Wide x, Wide) { return std::atanh(x); }},
    {"Erfc", Op::kErfc, 4, [](Wide x, Wide) { return std::erfc(x); }},
    {"Atan2", Op::kAtan2, 4, [](Wide x, Wide y) { return std::atan2(x, y); }},
    {"Lgamma", Op::kLgamma, 1, [](Wide x, Wide) { return std::lgamma(x); }},
    {"Fmod", Op::kFmod, 0, [](Wide x, Wide y) { return std::fmod(x, y); }},
    {"Sigmoid", Op::kSigmoid, 3, [](Wide x, Wide) { return logistic(x); }},
    {"Silu", Op::kSilu, 4, [](Wide x, Wide) { return x * logistic(x); }},
    {"Gelu", Op::kGelu, 4, [](Wide x, Wide) { return x / 2 * std::erfc(-x / std::sqrt(2.0L)); }},
    {"GeluTanh", Op::kGeluTanh, 4,
     [](Wide x, Wide) { return x * logistic(std::sqrt(8 / std::numbers::pi_v<Wide>) * (x + 0.044715L * x * x * x)); }},
};

void check_floats(const Function& function) {
  const auto [a, b] = arguments();
  const std::vector<float> results = run(function.op, DType::kF32, a, b);
  for (size_t i = 0; i < a.size(); ++i) {
    ASSERT_LE(ulps_apart(results[i], function.exact(a[i], b[i])), function.ulps)
        << function.name << " gave " << results[i] << " for " << a[i] << ", " << b[i];
  }
}

class Transcendental : public testing::TestWithParam<Function> {};

TEST_P(Transcendental, FloatsAreWithinAFewUlps) { check_floats(GetParam()); }

// Newton's method on erfc, which keeps its precision in the tails.
Wide inverse_erf(Wide x, Wide /*unused*/) {
  if (!(std::abs(x) < 1)) return std::abs(x) == 1 ? x * kInfinity : std::numeric_limits<Wide>::quiet_NaN();
  Wide y = 0;
  for (Wide step = 1; std::abs(step) > y * 1e-10L; y += step) {
    const Wide excess = std::abs(x) < 0.5L ? std::abs(x) - std::erf(y) : std::erfc(y) - (1 - std::abs(x));
    step = excess * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi_v<Wide>);
  }
  return std::copysign(y, x);
}

Wide softplus(Wide x, Wide /*unused*/) { return std::max(x, 0.0L) + std::log1p(std::exp(-std::abs(x))); }

TEST(FunctionsOfFloatsOnly, AreWithinAFewUlps) {
  check_floats({"Erfinv", Op::kErfinv, 4, inverse_erf});
  check_floats({"Softplus", Op::kSoftplus, 4, softplus});
  check_floats({"Mish", Op::kMish, 4, [](Wide x, Wide) { return x * std::tanh(softplus(x, 0)); }});
}

TEST(Logarithms, OfPowersOfTheirBaseAreExact) {
  const std::vector<float> tens{1, 10, 100, 1e3F, 1e4F, 1e5F, 1e6F, 1e7F, 1e8F, 1e9F, 1e10F};
  const std::vector<float> twos{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024};
  const std::vector<float> exponents{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  EXPECT_EQ(run(Op::kLog10, DType::kF32, tens, tens), exponents);
  EXPECT_EQ(run(Op::kLog2, DType::kF32, twos, twos), exponents);
  EXPECT_EQ(run(Op::kExp2, DType::kF32, exponents, exponents), twos);
}

TEST(IntegerDivision, ByZeroOrMinusOneRaisesNoSignal) {
  const std::vector<int32_t> a{7, -7, INT32_MIN, -7, 7};
  const std::vector<int32_t> b{0, 0, -1, 2, -2};
  EXPECT_EQ(run(Op::kFloorDiv, DType::kI32, a, b), (std::vector<int32_t>{-1, -1, INT32_MIN, -4, -4}));
  EXPECT_EQ(run(Op::kFmod, DType::kI32, a, b), (std::vector<int32_t>{7, -7, 0, -1, 1}));
  EXPECT_EQ(run(Op::kRemainder, DType::kI32, a, b), (std::vector<int32_t>{7, -7, 0, 1, -1}));
}

TEST(IntegerDivision, Of64BitsIsExactAtEveryWidth) {
  std::mt19937_64 random(1);
  for (int shift = 1; shift < 63; ++shift) {
    std::vector<int64_t> a(100);
    std::vector<int64_t> b(a.size());
    std::vector<int64_t> quotients(a.size());
    for (size_t i = 0; i < a.size(); ++i) {
      a[i] = static_cast<int64_t>(random()) >> shift;
      b[i] = static_cast<int64_t>(random()) >> (shift + random() % (63 - shift)) | 1;
      quotients[i] = a[i] / b[i];
    }
    EXPECT_EQ(run(Op::kDiv, DType::kI64, a, b), quotients) << shift;
  }
}

TEST_P(Transcendental, DoublesKeepTheirPrecision) {
  const std::vector<double> a{1e-9, 0.3, 1.7, 6.1};
  const std::vector<double> b{-0.5, 2.2, 9, -3};
  const std::vector<double> results = run(GetParam().op, DType::kF64, a, b);
  for (size_t i = 0; i < a.size(); ++i) {
    const auto exact = static_cast<double>(GetParam().exact(a[i], b[i]));
    EXPECT_THAT(results[i], testing::NanSensitiveDoubleEq(exact)) << a[i];
  }
}

INSTANTIATE_TEST_SUITE_P(All, Transcendental, testing::ValuesIn(kFunctions),
                         [](const auto& row) { return row.param.name; });

TEST(Gates, AreExactAtZeroAndWhenFullyOpen) {
  const std::vector<float> x{0, 18, 1e30F};
  EXPECT_EQ(run(Op::kSigmoid, DType::kF32, x, x), (std::vector<float>{0.5F, 1, 1}));
  for (const Op op : {Op::kSilu, Op::kGelu, Op::kGeluTanh}) EXPECT_EQ(run(op, DType::kF32, x, x), x);
}

TEST(Power, ThatAFloatCanHoldIsExact) {
  EXPECT_EQ(run<float>(Op::kPow, DType::kF32, {2, 3, -7, 10, 81, 0.5F}, {10, 15, 3, 7, 0.5F, -20}),
            (std::vector<float>{1024, 14348907, -343, 1e7F, 9, 1048576}));
}

TEST(Power, OfDoublesHasTheSpecialCasesOfC) {
  for (const double base : {-HUGE_VAL, -2.0, -1.0, -0.0, 0.0, 1.0, 10.0, HUGE_VAL, std::nan("")}) {
    const std::vector<double> exponents{-HUGE_VAL, -3, 0, 0.5, 2, 15, 1e300, HUGE_VAL, std::nan("")};
    const auto results = run(Op::kPow, DType::kF64, std::vector(exponents.size(), base), exponents);
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_THAT(results[i], testing::NanSensitiveDoubleEq(std::pow(base, exponents[i])))
          << base << " " << exponents[i];
    }
  }
}

TEST(Power, OfIntegersWrapsAndTruncates) {
  EXPECT_EQ(run<int8_t>(Op::kPow, DType::kI8, {3, -2, 0, 2, 1, -1, -1, 0}, {5, 7, 0, -1, -5, -3, -128, -1}),
            (std::vector<int8_t>{-13, -128, 1, 0, 1, -1, 1, 0}));
}

TEST(ComplexFunctions, DivideAndTakeRootsAtEveryScale) {
  using Exact = std::complex<double>;
  std::mt19937 random(1);
  std::uniform_real_distribution<float> part(-1, 1);
  std::vector<std::complex<float>> a;
  std::vector<std::complex<float>> b;
  for (int i = 0; i < 5000; ++i) {
    const int scale = static_cast<int>(random() % 201) - 100;
    a.push_back(std::complex{part(random), part(random)} * std::ldexp(1.0F, scale));
    b.push_back(std::complex{part(random), part(random)} * std::ldexp(1.0F, scale + i % 41 - 20));
  }
  const auto expect = [&](Op op, Exact (*exact)(Exact, Exact)) {
    const auto results = run(op, DType::kC64, a, b);
    for (size_t i = 0; i < a.size(); ++i) {
      const Exact wanted = exact(a[i], b[i]);
      ASSERT_LE(std::abs(Exact(results[i]) - wanted), 0x1p-21 * std::abs(wanted)) << a[i] << b[i];
    }
  };
  expect(Op::kDiv, [](Exact x, Exact y) { return x / y; });
  expect(Op::kAbs, [](Exact x, Exact /*y*/) { return Exact(std::abs(x)); });
  expect(Op::kSqrt, [](Exact x, Exact /*y*/) { return std::sqrt(x); });
  expect(Op::kRsqrt, [](Exact x, Exact /*y*/) { return 1.0 / std::sqrt(x); });
}

TEST(ComplexFunctions, KeepTinyArguments) {
  const std::vector<std::complex<double>> tiny{{3e-12, -4e-12}};
  const std::complex<double> second_order = tiny[0] * tiny[0] / 2.0;
  EXPECT_LT(std::abs(run(Op::kExpm1, DType::kC128, tiny, tiny)[0] - (tiny[0] + second_order)), 1e-26);
  EXPECT_LT(std::abs(run(Op::kLog1p, DType::kC128, tiny, tiny)[0] - (tiny[0] - second_order)), 1e-26);
}

}  // namespace
}  // namespace opapi::simd
