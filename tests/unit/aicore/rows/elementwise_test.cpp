// The elementwise instructions, the maths library and the pointer interface.
#include "aicore/rows/table.h"
#include "c_api/asc_simd.h"

namespace opapi::test {
namespace {

double larger(double x, double y) { return std::isnan(x) || x > y ? x : y; }
double smaller(double x, double y) { return std::isnan(x) || x < y ? x : y; }
double swish(double x, double beta) { return x / (1 + std::exp(-beta * x)); }
double gelu(double x) { return x / (1 + std::exp(-2 * std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))); }

double faster_gelu_v2(double x) {
  return x * (std::copysign(0.5 - 0.1444 * std::pow(std::min(std::abs(0.7071 * x), 1.769) - 1.769, 2), x) + 0.5);
}

// The slope of lgamma.
double digamma(double x) {
  if (x == 0) return std::copysign(HUGE_VAL, -x);
  if (x == std::floor(x) && (x < 0 || std::isinf(x))) return x < 0 ? NAN : x;
  constexpr long double kStep = 0x1p-24L;
  return static_cast<double>((std::lgamma(x + kStep) - std::lgamma(x - kStep)) / (2 * kStep));
}

// Floats start with every pair of edge values. The rest have few bits, so that their sums and products are exact.
template <class T>
std::vector<T> operand(int count, bool is_second) {
  const unsigned seed = is_second ? 2 : 1;
  if constexpr (std::is_integral_v<T>) {
    return random_values<T>(count, std::numeric_limits<T>::min(), std::numeric_limits<T>::max(), seed);
  } else {
    constexpr float kEdges[] = {0,    -0.0F, 1,       -1, 0.5, -0.5,     1.5,       2.5,
                                -2.5, 3,     0x1p-10, 20, -20, INFINITY, -INFINITY, NAN};
    std::vector<T> values;
    values.reserve(count);
    for (int index = 0; index < 256; ++index) values.push_back(kEdges[is_second ? index / 16 : index % 16]);
    for (const float whole : whole_numbers<float>(count - 256, -256, 256, seed)) values.push_back(whole / 64);
    return values;
  }
}

// Stands for either kind of strides, at their defaults.
struct Dense {
  operator UnaryRepeatParams() const { return {}; }
  operator BinaryRepeatParams() const { return {}; }
};

// `formula` gives an element from x and y, those of a and b. An integer result keeps its low bits.
#define EACH_ROW(call, formula, ...)                                                                         \
  ROW(call, each(i, []([[maybe_unused]] Number x, [[maybe_unused]] Number y) -> Number { return formula; }), \
      __VA_ARGS__)

template <class T>
class Tables {
 public:
  Tables(Ub& ub, int count)
      : n(count),
        dst(ub.filled<T>(count + 40)),
        a(ub.with(operand<T>(count, false))),
        b(ub.with(operand<T>(count, true))) {}

  // `span` is a count, or a mask, repeats and strides.
  template <class... Span>
  void of_floats(Span... span) const {
    expect_rows(dst, {
                         EACH_ROW(Abs(dst, a, span...), std::abs(x)),
                         EACH_ROW(Neg(dst, a, span...), -x),
                         EACH_ROW(Exp(dst, a, span...), std::exp(x)),
                         EACH_ROW(Ln(dst, a, span...), std::log(x)),
                         EACH_ROW(Sqrt(dst, a, span...), std::sqrt(x)),
                         EACH_ROW(Rsqrt(dst, a, span...), 1 / std::sqrt(x)),
                         EACH_ROW(Reciprocal(dst, a, span...), 1 / x),
                         EACH_ROW(Relu(dst, a, span...), larger(x, 0)),
                         EACH_ROW(Div(dst, a, b, span...), x / y),
                         EACH_ROW(Divs(dst, a, T(3), span...), x / 3),
                         EACH_ROW(AddRelu(dst, a, b, span...), larger(x + y, 0)),
                         EACH_ROW(SubRelu(dst, a, b, span...), larger(x - y, 0)),
                         EACH_ROW(AbsSub(dst, a, b, span...), std::abs(x - y)),
                         EACH_ROW(ExpSub(dst, a, b, span...), std::exp(x - y)),
                         EACH_ROW(Prelu(dst, a, b, span...), x < 0 ? x * y : x),
                         EACH_ROW(LeakyRelu(dst, a, T(0.25), span...), x < 0 ? x / 4 : x),
                         EACH_ROW(Axpy(dst, a, T(3), span...), kOld + 3 * x),
                         EACH_ROW(MulAddDst(dst, a, b, span...), kOld + x * y),
                         EACH_ROW(FusedMulAdd(dst, a, b, span...), kOld * x + y),
                         EACH_ROW(FusedMulAddRelu(dst, a, b, span...), larger(kOld * x + y, 0)),
                         EACH_ROW(MulAddRelu(dst, a, b, span...), larger(kOld * x + y, 0)),
                     });
  }

  template <class... Span>
  void of_numbers(Span... span) const {
    expect_rows(dst, {
                         EACH_ROW(Add(dst, a, b, span...), x + y),
                         EACH_ROW(Sub(dst, a, b, span...), x - y),
                         EACH_ROW(Mul(dst, a, b, span...), x * y),
                         EACH_ROW(Max(dst, a, b, span...), larger(x, y)),
                         EACH_ROW(Min(dst, a, b, span...), smaller(x, y)),
                         EACH_ROW(Adds(dst, a, T(3), span...), x + 3),
                         EACH_ROW(Subs(dst, a, T(3), span...), x - 3),
                         EACH_ROW(Muls(dst, a, T(3), span...), x * 3),
                         EACH_ROW(Maxs(dst, a, T(1), span...), larger(x, 1)),
                         EACH_ROW(Mins(dst, a, T(1), span...), smaller(x, 1)),
                     });
  }

  template <class... Span>
  void of_bits(Span... span) const {
    expect_rows(dst, {
                         EACH_ROW(Not(dst, a, span...), ~x),
                         EACH_ROW(And(dst, a, b, span...), x & y),
                         EACH_ROW(Or(dst, a, b, span...), x | y),
                         EACH_ROW(ShiftLeft(dst, a, T(3), span...), x * 8),
                         EACH_ROW(ShiftRight(dst, a, T(3), span...), x >> 3),
                         EACH_ROW(ShiftRight(dst, a, T(8 * sizeof(T)), span...), x < 0 ? -1 : 0),
                     });
  }

  template <class... Span>
  void of_shorts(Span... span) const {
    expect_rows(dst, {
                         EACH_ROW(Ands(dst, a, T(0x0FF0), span...), x & 0x0FF0),
                         EACH_ROW(Ors(dst, a, T(0x0FF0), span...), x | 0x0FF0),
                         EACH_ROW(Xor(dst, a, b), x ^ y),
                     });
  }

  void of_integer_calls() const {
    expect_rows(dst, {
                         EACH_ROW(ShiftRight(dst, a, T(3), kLanes, n / kLanes, {}, true),
                                  (std::is_signed_v<T> ? x + 4 : x) >> 3),
                         EACH_ROW(Power(dst, a, T(2), n), x * x),
                         EACH_ROW(asc_not(to, p, n), ~x),
                         EACH_ROW(asc_not_sync(to, p, n), ~x),
                         EACH_ROW(asc_and(to, p, q, n), x & y),
                         EACH_ROW(asc_and_sync(to, p, q, n), x & y),
                         EACH_ROW(asc_or(to, p, q, n), x | y),
                         EACH_ROW(asc_or_sync(to, p, q, n), x | y),
                     });
  }

  void of_maths() const {
    const LocalTensor<uint8_t> scratch;
    expect_rows(dst, {
                         EACH_ROW(Sin(dst, a), std::sin(x)),
                         EACH_ROW(Cos(dst, a, n), std::cos(x)),
                         EACH_ROW(Tan(dst, a, scratch), std::tan(x)),
                         EACH_ROW(Asin(dst, a, scratch, n), std::asin(x)),
                         EACH_ROW(Acos(dst, a), std::acos(x)),
                         EACH_ROW(Atan(dst, a), std::atan(x)),
                         EACH_ROW(Sinh(dst, a), std::sinh(x)),
                         EACH_ROW(Cosh(dst, a), std::cosh(x)),
                         EACH_ROW(Tanh(dst, a), std::tanh(x)),
                         EACH_ROW(Asinh(dst, a), std::asinh(x)),
                         EACH_ROW(Acosh(dst, a), std::acosh(x)),
                         EACH_ROW(Atanh(dst, a), std::atanh(x)),
                         EACH_ROW(Erf(dst, a), std::erf(x)),
                         EACH_ROW(Erfc(dst, a), std::erfc(x)),
                         EACH_ROW(Lgamma(dst, a), std::lgamma(x)),
                         EACH_ROW(Digamma(dst, a), digamma(x)),
                         EACH_ROW((Exp<T, 10>(dst, a, scratch, n)), std::exp(x)),
                         EACH_ROW(Log(dst, a), std::log(x)),
                         EACH_ROW(Log2(dst, a), std::log2(x)),
                         EACH_ROW(Log10(dst, a), std::log10(x)),
                         EACH_ROW(Floor(dst, a), std::floor(x)),
                         EACH_ROW(Ceil(dst, a), std::ceil(x)),
                         EACH_ROW(Trunc(dst, a), std::trunc(x)),
                         EACH_ROW(Round(dst, a), std::nearbyint(x)),
                         EACH_ROW(Frac(dst, a), x - std::trunc(x)),
                         EACH_ROW(Sign(dst, a), (x > 0) - (x < 0)),
                         EACH_ROW(Fmod(dst, a, b), std::fmod(x, y)),
                         EACH_ROW(Hypot(dst, a, b), std::hypot(x, y)),
                         EACH_ROW(Power(dst, a, b), std::pow(x, y)),
                         EACH_ROW(Power(dst, a, T(3), n), x * x * x),
                         EACH_ROW(Power(dst, T(2), a, n), std::exp2(x)),
                         EACH_ROW(ClampMax(dst, a, T(0.5), n), smaller(x, 0.5)),
                         EACH_ROW(ClampMin(dst, a, scratch, T(0.5), n), larger(x, 0.5)),
                         EACH_ROW(Axpy(dst, a, T(3), scratch, n), kOld + 3 * x),
                         EACH_ROW(Sigmoid(dst, a), 1 / (1 + std::exp(-x))),
                         EACH_ROW(Silu(dst, a, n), swish(x, 1)),
                         EACH_ROW(Swish(dst, a, n, T(2)), swish(x, 2)),
                         EACH_ROW(Gelu(dst, a, n), gelu(x)),
                         EACH_ROW(FasterGelu(dst, a, n), swish(x, 1.702), 1e-7),
                         EACH_ROW(FasterGeluV2(dst, a, n), faster_gelu_v2(x), 2e-7),
                         EACH_ROW(GeGLU(dst, a, b), x * static_cast<float>(gelu(y)), 1e-7),
                         EACH_ROW(ReGlu(dst, a, b), x * larger(y, 0)),
                         EACH_ROW(SwiGLU(dst, a, b, 2.0F), x * swish(y, 2), 1e-7),
                         ROW(Arange(dst, T(3), T(-0.5), n), i < n ? 3 - i / 2.0 : kOld),
                         ROW(ArithProgression(dst, T(-9), T(2), 600), i < 600 ? 2 * i - 9 : kOld),
                     });
  }

  void of_pointers() const {
    expect_rows(
        dst, {
                 EACH_ROW(asc_abs(to, p, n), std::abs(x)),
                 EACH_ROW(asc_abs_sync(to, p, n), std::abs(x)),
                 EACH_ROW(asc_exp(to, p, n), std::exp(x)),
                 EACH_ROW(asc_exp_sync(to, p, n), std::exp(x)),
                 EACH_ROW(asc_log(to, p, n), std::log(x)),
                 EACH_ROW(asc_log_sync(to, p, n), std::log(x)),
                 EACH_ROW(asc_sqrt(to, p, n), std::sqrt(x)),
                 EACH_ROW(asc_sqrt_sync(to, p, n), std::sqrt(x)),
                 EACH_ROW(asc_rsqrt(to, p, n), 1 / std::sqrt(x)),
                 EACH_ROW(asc_rsqrt_sync(to, p, n), 1 / std::sqrt(x)),
                 EACH_ROW(asc_rcp(to, p, n), 1 / x),
                 EACH_ROW(asc_rcp_sync(to, p, n), 1 / x),
                 EACH_ROW(asc_relu(to, p, n), larger(x, 0)),
                 EACH_ROW(asc_relu_sync(to, p, n), larger(x, 0)),
                 EACH_ROW(asc_add(to, p, q, n), x + y),
                 EACH_ROW(asc_add_sync(to, p, q, n), x + y),
                 EACH_ROW(asc_sub(to, p, q, n), x - y),
                 EACH_ROW(asc_sub_sync(to, p, q, n), x - y),
                 EACH_ROW(asc_mul(to, p, q, n), x * y),
                 EACH_ROW(asc_mul_sync(to, p, q, n), x * y),
                 EACH_ROW(asc_div(to, p, q, n), x / y),
                 EACH_ROW(asc_div_sync(to, p, q, n), x / y),
                 EACH_ROW(asc_max(to, p, q, n), larger(x, y)),
                 EACH_ROW(asc_max_sync(to, p, q, n), larger(x, y)),
                 EACH_ROW(asc_min(to, p, q, n), smaller(x, y)),
                 EACH_ROW(asc_min_sync(to, p, q, n), smaller(x, y)),
                 EACH_ROW(asc_add_scalar(to, p, T(3), n), x + 3),
                 EACH_ROW(asc_add_scalar_sync(to, p, T(3), n), x + 3),
                 EACH_ROW(asc_sub_scalar(to, p, T(3), n), x - 3),
                 EACH_ROW(asc_sub_scalar_sync(to, p, T(3), n), x - 3),
                 EACH_ROW(asc_mul_scalar(to, p, T(3), n), x * 3),
                 EACH_ROW(asc_mul_scalar_sync(to, p, T(3), n), x * 3),
                 EACH_ROW(asc_max_scalar(to, p, T(1), n), larger(x, 1)),
                 EACH_ROW(asc_max_scalar_sync(to, p, T(1), n), larger(x, 1)),
                 EACH_ROW(asc_min_scalar(to, p, T(1), n), smaller(x, 1)),
                 EACH_ROW(asc_min_scalar_sync(to, p, T(1), n), smaller(x, 1)),
                 EACH_ROW(asc_duplicate(to, T(3), n), 3),
                 EACH_ROW(asc_duplicate_sync(to, T(3), n), 3),
                 ROW(asc_abs(to, p, 2, 1, 2, 8, 3), i < 2 * kLanes ? std::abs(a.at(place(i, 2, 3))) : kOld),
                 ROW(asc_sub(to, p, q, 2, 1, 2, 3, 8, 4, 5),
                     i < 2 * kLanes ? a.at(place(i, 2, 4)) - b.at(place(i, 3, 5)) : kOld),
                 ROW(asc_mul_scalar(to, p, T(3), 2, 1, 2, 8, 3), i < 2 * kLanes ? 3 * a.at(place(i, 2, 3)) : kOld),
                 ROW(asc_duplicate(to, T(3), 2, 2, 16), i < 4 * kLanes && i / (kLanes / 8) % 2 == 0 ? 3 : kOld),
                 ROW((asc_set_vector_mask(0, 0b101), asc_duplicate(to, T(3), 1, 1, 8)), i == 0 || i == 2 ? 3 : kOld),
                 ROW((asc_set_mask_count(), asc_set_vector_mask(0, 200), asc_duplicate(to, T(3), 1, 1, 8)),
                     i < 200 ? 3 : kOld),
                 ROW((SetMaskCount(), asc_set_mask_norm(), asc_set_vector_mask(0, 2), asc_duplicate(to, T(3), 1, 1, 8)),
                     i == 1 ? 3 : kOld),
                 ROW((asc_set_vector_mask(0, 2), asc_init(), asc_duplicate(to, T(3), 1, 1, 8)), i < kLanes ? 3 : kOld),
             });
  }

 private:
  using Number = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
  static constexpr int kLanes = 256 / sizeof(T);

  double each(int i, Number (*formula)(Number, Number)) const {
    if (i >= n) return kOld;
    return static_cast<std::conditional_t<std::is_integral_v<T>, T, double>>(formula(a.at(i), b.at(i)));
  }

  // Where element `i` of an instruction lies in an operand with these strides.
  static int place(int i, int block_stride, int repeat_stride) {
    constexpr int kPerBlock = kLanes / 8;
    return (i / kLanes * repeat_stride + i % kLanes / kPerBlock * block_stride) * kPerBlock + i % kPerBlock;
  }

  const int n;
  const LocalTensor<T> dst;
  const Input<T> a;
  const Input<T> b;
  T* const to = dst.GetPhyAddr();
  T* const p = a.GetPhyAddr();
  T* const q = b.GetPhyAddr();
};

constexpr int kRagged = 1101;
constexpr int kWhole = 1152;

template <class T>
void expect_floats(Ub& ub) {
  const Tables<T> ragged(ub, kRagged);
  ragged.of_floats(kRagged);
  ragged.of_numbers(kRagged);
  ragged.of_maths();
  ragged.of_pointers();
}

KERNEL_TEST_ON_950(ElementwiseRows, Floats) { expect_floats<float>(ub); }
KERNEL_TEST_ON_950(ElementwiseRows, Halves) { expect_floats<half>(ub); }

template <class T>
void expect_integers(Ub& ub) {
  const Tables<T> whole(ub, kWhole);
  if constexpr (std::is_signed_v<T>) whole.of_numbers(kWhole);
  if constexpr (sizeof(T) == 2) whole.of_shorts(kWhole);
  whole.of_bits(kWhole);
  whole.of_integer_calls();
}

KERNEL_TEST_ON_950(ElementwiseRows, Integers) {
  expect_integers<uint16_t>(ub);
  expect_integers<int32_t>(ub);
}

KERNEL_TEST_ON_950(ElementwiseRows, WithMasks) {
  Tables<float>(ub, kWhole).of_floats(uint64_t{64}, kWhole / 64, Dense());
  const Tables<int16_t> shorts(ub, kWhole);
  const uint64_t all[] = {UINT64_MAX, UINT64_MAX};
  shorts.of_numbers(+all, kWhole / 128, Dense());
  shorts.of_bits(+all, kWhole / 128, Dense());
  shorts.of_shorts(+all, kWhole / 128, Dense());
}

KERNEL_TEST_ON_950(ElementwiseRows, HypotSpansTheRangeOfFloats) {
  const auto dst = ub.filled<float>(2);
  const Input<float> sides = ub.with<float>({1e38F, 1e-38F});
  expect_rows(dst, {ROW(Hypot(dst, sides, sides), std::sqrt(2) * sides.at(i))});
}

}  // namespace
}  // namespace opapi::test
