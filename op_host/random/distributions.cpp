// Tensors of independent draws.
#include <cfloat>
#include <cmath>

#include "base/real_type.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/random/distributions.ops.h"
#include "op_host/random/generator.h"
#include "op_host/sort/sorting.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

using kernels::Distribution;

// It holds every int64 and every double.
using Wide = long double;

// The finite values of a real dtype.
class Grid {
 public:
  explicit Grid(DType dtype) : dtype_(dtype), digits_(std::ilogb(static_cast<double>(last_exact_integer(dtype)))) {}

  Wide highest() const {
    if (!is_float(dtype_)) return last_exact_integer(dtype_);
    return std::ldexp(2 - std::ldexp(Wide{2}, -digits_), last_exponent());
  }

  Wide lowest() const {
    if (is_float(dtype_)) return -highest();
    return kSignedTypes.contains(dtype_) ? -highest() - 1 : 0;
  }

  Wide at_or_above(Wide x) const { return std::ceil(x / step_at(x)) * step_at(x); }
  Wide at_or_below(Wide x) const { return -at_or_above(-x); }
  Wide below(Wide x) const { return at_or_below(std::nextafter(x, -HUGE_VALL)); }
  Wide nearest(Wide x) const { return std::rint(x / step_at(x)) * step_at(x); }

 private:
  int last_exponent() const {
    if (dtype_ == DType::kF16) return 15;
    return dtype_ == DType::kF64 ? DBL_MAX_EXP - 1 : FLT_MAX_EXP - 1;
  }

  Wide step_at(Wide x) const {
    if (!is_float(dtype_)) return 1;
    return std::ldexp(Wide{1}, std::max(std::ilogb(x), 1 - last_exponent()) + 1 - digits_);
  }

  DType dtype_;
  int digits_;
};

// `to` itself is never drawn, so it may lie one past the dtype's last value.
bool is_within(const Grid& grid, Wide from, Wide to) {
  return from >= grid.lowest() && from <= grid.highest() && to <= grid.highest() + 1;
}

template <class T>
void require_within(const Grid& grid, T from, T to, const Tensor& out) {
  require(is_within(grid, from, to), "from and to must be within the range of ", out.dtype, ", got ", from, " and ",
          to);
}

void draw_integers(Plan& plan, const Generator& generator, Wide first, Wide last, const Tensor& out,
                   kernels::ThreadGrid threads = {}, bool takes_long_words = false) {
  const auto start = static_cast<uint64_t>(static_cast<int64_t>(first));
  const auto size = static_cast<uint64_t>(std::min<Wide>(last - first + 1, UINT64_MAX));
  generator.draw(plan,
                 {.distribution = Distribution::kIntegers,
                  .first = start,
                  .size = size,
                  .grid = threads,
                  .takes_long_words = takes_long_words},
                 out);
}

// As in PyTorch the bounds are first rounded to the dtype, so a comparison in any precision finds results inside them.
void draw_reals(Plan& plan, const Generator& generator, double from, double to, const Tensor& out) {
  const Grid grid(out.dtype);
  const Wide start = grid.nearest(from);
  const Wide end = grid.nearest(to);
  const Wide lowest = start == end ? start : grid.at_or_above(from);
  const Wide highest = std::max(lowest, grid.below(end));
  const auto narrow = [](Wide x) { return static_cast<double>(x); };
  const simd::Interval interval{narrow(start), narrow(end), narrow(lowest < to ? lowest : start),
                                narrow(lowest < to ? highest : start)};
  generator.draw(plan, {.distribution = Distribution::kUniform, .interval = interval}, out);
}

// Floats in [0, 1), or from a grid of threads in (0, 1].
Tensor draw_fractions(Plan& plan, const Generator& generator, const Dims& shape, int bits,
                      kernels::ThreadGrid threads) {
  const Tensor fractions = plan.temporary(shape, DType::kF32);
  generator.draw(
      plan, {.distribution = Distribution::kUniform, .interval = {0, 1, 0, 1}, .fraction_bits = bits, .grid = threads},
      fractions);
  return fractions;
}

// A draw that rounds to the upper bound becomes the lower one.
void uniform_as_pytorch(Plan& plan, const Generator& generator, double from, double to, const Tensor& out) {
  const Grid grid(out.dtype);
  generator.require_aligned_offset();
  require_within(grid, from, to, out);
  require(to - from <= grid.highest(), "to - from must be within the range of ", out.dtype, ", got ", to - from);
  Formula f(plan, DType::kF32);
  const Value low = f.round_to(out.dtype, f(from));
  const Value high = f.round_to(out.dtype, f(to));
  const Tensor fractions = draw_fractions(plan, generator, out.shape, simd::kWholeWord, grid_for(out.numel()));
  const Value drawn = f.round_to(out.dtype, f(fractions) * f.round_to(out.dtype, high - low) + low);
  write_cast(out, out.shape, where(equal(drawn, high), low, drawn));
}

// In float and with no regard for the bounds of the dtype, from fractions of `precision`.
void scale_fractions(Plan& plan, const Generator& generator, DType precision, double from, double to,
                     const Tensor& out) {
  const int bits = std::ilogb(static_cast<double>(last_exact_integer(precision))) - 1;
  Formula f(plan, DType::kF32);
  const DType step = precision == DType::kF16 ? precision : DType::kF32;
  const Value width = f.round_to(step, f(to) - f(from));
  const Value scaled = f.round_to(step, f(draw_fractions(plan, generator, out.shape, bits, {})) * width);
  write_cast(out, out.shape, scaled + f.round_to(step, f(from)));
}

void uniform(Plan& plan, const Generator& generator, double from, double to, const Tensor& out) {
  require(from <= to, "from must not exceed to, got ", from, " and ", to);
  if (out.empty()) return;
  if (follows_pytorch(out) && is_float(out.dtype)) return uniform_as_pytorch(plan, generator, from, to, out);
  const Grid grid(out.dtype);
  if (is_half(out.dtype) && capabilities().random.draws_narrow_fractions) {
    return scale_fractions(plan, generator, out.dtype, from, to, out);
  }
  if (!is_within(grid, from, to)) return scale_fractions(plan, generator, DType::kF32, from, to, out);
  if (is_float(out.dtype)) return draw_reals(plan, generator, from, to, out);
  if (grid.at_or_above(from) >= to) return fill(plan, out, from);
  draw_integers(plan, generator, grid.at_or_above(from), grid.below(to), out);
}

// The bounds move inwards to values of the dtype, so that rounding takes no draw beyond them.
void random_range(Plan& plan, const Generator& generator, int64_t from, int64_t to, const Tensor& out) {
  constexpr int64_t kLongRange = 1 << 28;
  require(from < to, "from must be less than to, got ", from, " and ", to);
  const Grid grid(real_type_of(out.dtype));
  const Wide first = grid.at_or_above(from);
  const Wide last = grid.at_or_below(to - 1);
  if (!follows_pytorch(out)) {
    const bool fits = is_within(grid, from, to) && first <= last;
    return draw_integers(plan, generator, fits ? first : from, fits ? last : to - 1, out);
  }
  generator.require_aligned_offset();
  require_within(grid, from, to, out);
  require(first <= last, "from and to must enclose a value of ", out.dtype, ", got ", from, " and ", to);
  draw_integers(plan, generator, first, last, out, grid_for(out.numel()), last - first + 1 >= kLongRange);
}

void random_exact(Plan& plan, const Generator& generator, const Tensor& out) {
  generator.require_aligned_offset();
  draw_integers(plan, generator, 0, last_exact_integer(out.dtype), out, grid_for(out.numel()),
                out.dtype == DType::kI64);
}

void normal(Plan& plan, const Generator& generator, float mean, float deviation, const Tensor& out) {
  kernels::RandomTiling tiling{.distribution = Distribution::kNormal, .mean = mean, .deviation = deviation};
  if (follows_pytorch(out)) {
    generator.require_aligned_offset();
    tiling.fraction_bits = simd::kWholeWord;
    tiling.grid = grid_for(out.numel());
  }
  generator.draw(plan, tiling, out);
}

void require_deviation(float deviation) { require(deviation >= 0, "std must not be negative, got ", deviation); }

// Each thread has one turn, for four elements.
kernels::ThreadGrid grid_of_flags(const Generator& generator, const Tensor& out) {
  generator.require_aligned_offset();
  return {capabilities().random.draws_in_threads ? round_up(out.numel(), simd::kRandomGroup) : 0, 4};
}

// The type in which a formula takes its draws.
DType precision_of(const Tensor& tensor) { return tensor.dtype == DType::kF64 ? DType::kF64 : DType::kF32; }

// Each of `mean` and `deviation` is a tensor of out's shape, or a number.
template <class Mean, class Deviation>
void shifted_normal(Plan& plan, const Generator& generator, const Mean& mean, const Deviation& deviation,
                    const Tensor& out) {
  const Tensor standard = plan.temporary(out.shape, precision_of(out));
  normal(plan, generator, 0, 1, standard);
  Formula f(plan, standard.dtype);
  f.write(out, f(standard) * deviation + mean);
}

// The first `count` elements in row-major order, as a view or a copy.
Tensor leading(Plan& plan, const Tensor& tensor, int64_t count) { return flattened(plan, tensor).narrow(0, 0, count); }

bool broadcasts_to(const Tensor& tensor, const Dims& shape) {
  const auto fits = [](int64_t own, int64_t wanted) { return own == wanted || own == 1; };
  return tensor.rank() <= shape.size() &&
         std::equal(tensor.shape.begin(), tensor.shape.end(), shape.end() - tensor.rank(), fits);
}

// Shapes that do not broadcast pair up in row-major order. Elements left without a chance get 0.
Tensor chances_for(Plan& plan, const Tensor& prob, const Tensor& out) {
  if (broadcasts_to(prob, out.shape)) return prob;
  if (prob.numel() >= out.numel()) return leading(plan, prob, out.numel()).reshape(out.shape);
  const Tensor padded = plan.temporary({out.numel()}, prob.dtype);
  fill(plan, padded, 0);
  copy(plan, padded.narrow(0, 0, prob.numel()).reshape(prob.shape), prob);
  return padded.reshape(out.shape);
}

}  // namespace

void InplaceUniform(Plan& plan, const Tensor& selfRef, double from, double to, uint64_t seed, uint64_t offset) {
  uniform(plan, Generator(seed, offset), from, to, selfRef);
}

void InplaceUniformTensor(Plan& plan, const Tensor& selfRef, double from, double to, const Tensor& seedTensor,
                          const Tensor& offsetTensor, uint64_t offset) {
  uniform(plan, Generator(seedTensor, offsetTensor, offset), from, to, selfRef);
}

void InplaceRandom(Plan& plan, const Tensor& selfRef, int64_t from, int64_t to, int64_t seed, int64_t offset) {
  random_range(plan, Generator(seed, offset), from, to, selfRef);
}

void InplaceRandomTensor(Plan& plan, const Tensor& selfRef, int64_t from, int64_t to, const Tensor& seedTensor,
                         const Tensor& offsetTensor, int64_t offset) {
  random_range(plan, Generator(seedTensor, offsetTensor, offset), from, to, selfRef);
}

void InplaceRandomWithoutFromTo(Plan& plan, const Tensor& selfRef, int64_t seed, int64_t offset) {
  random_exact(plan, Generator(seed, offset), selfRef);
}

void InplaceRandomWithoutFromToTensor(Plan& plan, const Tensor& selfRef, const Tensor& seedTensor,
                                      const Tensor& offsetTensor, int64_t offset) {
  random_exact(plan, Generator(seedTensor, offsetTensor, offset), selfRef);
}

void InplaceNormal(Plan& plan, const Tensor& selfRef, float mean, float std, int64_t seed, int64_t offset) {
  require_deviation(std);
  normal(plan, Generator(seed, offset), mean, std, selfRef);
}

void InplaceNormalTensor(Plan& plan, const Tensor& selfRef, float mean, float std, const Tensor& seedTensor,
                         const Tensor& offsetTensor, int64_t offset) {
  require_deviation(std);
  const Generator generator(seedTensor, offsetTensor, offset);
  for (const Tensor* stored : {&seedTensor, &offsetTensor}) require_shape(*stored, {1});
  normal(plan, generator, mean, std, selfRef);
}

void NormalFloatFloat(Plan& plan, float mean, float std, int64_t seed, int64_t offset, const Tensor& out) {
  normal(plan, Generator(seed, offset), mean, std, out);
}

void NormalFloatTensor(Plan& plan, float mean, const Tensor& std, int64_t seed, int64_t offset, const Tensor& out) {
  require(!std.empty(), std, " must not be empty, got shape ", std.shape);
  if (std.numel() == 1 && out.empty() && out.rank() == std.rank()) return;
  require_shape(out, std.shape);
  shifted_normal(plan, Generator(seed, offset), mean, std, out);
}

void NormalTensorFloat(Plan& plan, const Tensor& mean, float std, int64_t seed, int64_t offset, const Tensor& out) {
  if (mean.empty() && out.empty() && out.rank() == mean.rank()) return;
  shifted_normal(plan, Generator(seed, offset), mean.broadcast_to(out.shape), std, out);
}

void NormalTensorTensor(Plan& plan, const Tensor& mean, const Tensor& std, int64_t seed, int64_t offset,
                        const Tensor& out) {
  if ((mean.empty() || std.empty()) && out.empty()) return;
  require_shape(out, broadcast_shape(mean, std));
  shifted_normal(plan, Generator(seed, offset), mean, std, out);
}

void Bernoulli(Plan& plan, const Tensor& self, const Scalar& prob, int64_t seed, int64_t offset, const Tensor& out) {
  const Generator generator(seed, offset);
  require_alike(self, {out});
  require_probability("prob", prob.as<double>());
  generator.draw(plan,
                 {.distribution = Distribution::kFlags,
                  .chance = chance_up_to(prob.as<double>()),
                  .grid = grid_of_flags(generator, out)},
                 out);
}

void BernoulliTensor(Plan& plan, const Tensor& self, const Tensor& prob, int64_t seed, int64_t offset,
                     const Tensor& out) {
  const Generator generator(seed, offset);
  require_alike(self, {out});
  if (out.empty() || prob.empty()) return;
  const Tensor chances = chances_for(plan, prob, out);
  const Tensor fractions = draw_fractions(plan, generator, out.shape, simd::kWholeWord, grid_of_flags(generator, out));
  Formula f(plan, DType::kF32);
  write_cast(out, out.shape, f(fractions) <= chances);
}

void RReluWithNoise(Plan& plan, const Tensor& self, const Tensor& noise, const Scalar& lower, const Scalar& upper,
                    bool training, int64_t seed, int64_t offset, const Tensor& out) {
  require_alike(self, {out});
  require_same_dtype(noise, self);
  require(!training || noise.numel() >= self.numel(), noise, " must have at least as many elements as ", self, ", ",
          self.numel(), ", got shape ", noise.shape);
  for (const Scalar* bound : {&lower, &upper})
    require(is_float(bound->dtype), bound->name, " must be a float, got ", bound->dtype);
  if (self.empty() || noise.empty()) return;
  const auto [from, to] = std::minmax({lower.as<double>(), upper.as<double>()});
  Formula f(plan, self.dtype);
  const Value x = f(self);
  if (!training) return f.write(out, call(Op::kLeakyRelu, x, (from + to) / 2));

  const Grid grid(self.dtype);
  require(grid.lowest() <= from && from <= to && to <= grid.highest(), "lower and upper must be within the range of ",
          self.dtype, ", got ", from, " and ", to);
  const Tensor slopes = plan.temporary(self.shape, self.dtype);
  draw_reals(plan, Generator(seed, offset), from, to, slopes);
  const bool is_alike = noise.shape == self.shape;
  const Tensor whole = is_alike ? noise : contiguous(plan, noise);
  const Value factor = where(x < 0, slopes, 1);
  f.store(is_alike ? noise : leading(plan, whole, self.numel()).reshape(self.shape), factor);
  f.store(out, x * factor);
  f.launch();
  if (!is_alike && !noise.is_contiguous()) copy(plan, noise, whole);
}

}  // namespace opapi::ops
