#include "op_kernel/math/arange.h"

#include <cmath>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/common/scalars.h"
#include "op_host/math/arange.ops.h"
#include "op_host/math/promotion.h"

namespace opapi::ops {
namespace {

// For a range that is not reversed.
template <class T>
double length_of(T start, T end, T step, bool includes_end) {
  if constexpr (std::is_integral_v<T>) {
    const auto distance = static_cast<uint64_t>(std::max(start, end)) - static_cast<uint64_t>(std::min(start, end));
    const uint64_t stride = step > 0 ? step : 0 - static_cast<uint64_t>(step);
    const uint64_t length = distance / stride + (!includes_end && distance % stride != 0 ? 1 : 0);
    return static_cast<double>(length) + (includes_end ? 1 : 0);
  } else {
    return includes_end ? std::floor((end - start) / step) + 1 : std::ceil((end - start) / step);
  }
}

template <class T>
kernels::Progression<T> checked_range(T start, T end, T step, bool includes_end, const Tensor& out) {
  require(step != 0, "step must not be 0 as ", out.dtype);
  require(step > 0 ? start <= end : start >= end, "step must lead from start to end, got ", step, " from ", start,
          " to ", end);
  const auto size = static_cast<double>(out.numel());
  const double length = length_of(start, end, step, includes_end);
  // The page asks callers to count in float, and PyTorch counts in double.
  const bool fits_float = std::is_floating_point_v<T> && size == length_of<float>(start, end, step, includes_end);
  require(size == length || fits_float || size == length_of(start, end, step, false), out, " must have ", length,
          " elements, got ", out.shape);
  return {start, step};
}

// `tiling` has its progression.
void launch_progression(Plan& plan, kernels::ArangeTiling tiling, const Tensor& out) {
  tiling.count = out.numel();
  tiling.dtype = out.dtype;
  tiling.streaming = simd::outgrows_caches(out.bytes());
  const Kernel kernel = tile_kernel<kernels::arange>("Range", engine_for(out.dtype));
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    plan.launch(kernel, spread(ceil_div(tiling.count, kernels::kArangeTile), 2 * tiling.count, 0, kernel.engine),
                {target}, tiling);
  });
}

void require_elements_fit(const Scalar& start, kernels::Progression<int64_t> range, const Tensor& out) {
  require_holds(out.dtype, start);
  // The product may wrap, but the sum lies between start and end.
  const auto last = static_cast<int64_t>(range.start + static_cast<uint64_t>(out.numel() - 1) * range.step);
  require(side_of(last, out.dtype) == Side::kWithin, "end must keep the elements in the range of ", out.dtype,
          ", got a last element of ", last);
}

void write_range(Plan& plan, const Scalar& start, const Scalar& end, const Scalar& step, bool includes_end,
                 const Tensor& out) {
  for (const Scalar* bound : {&start, &end, &step}) require_castable(*bound, DType::kF64);
  kernels::ArangeTiling tiling{.is_integral = is_integer(out.dtype)};
  if (tiling.is_integral) {
    for (const Scalar* bound : {&start, &end, &step}) require_holds(DType::kI64, *bound);
    tiling.integers = checked_range(start.as<int64_t>(), end.as<int64_t>(), step.as<int64_t>(), includes_end, out);
    if (!out.empty()) require_elements_fit(start, tiling.integers, out);
  } else {
    tiling.reals = checked_range(start.as<double>(), end.as<double>(), step.as<double>(), includes_end, out);
  }
  launch_progression(plan, tiling, out);
}

void require_steps(int64_t steps, const Tensor& out) {
  require(steps >= 0, "steps must not be negative, got ", steps);
  require(out.numel() == steps, out, " must have ", steps, " elements, as many as steps, got ", out.shape);
}

}  // namespace

void Arange(Plan& plan, const Scalar& start, const Scalar& end, const Scalar& step, const Tensor& out) {
  write_range(plan, start, end, step, false, out);
}

void Range(Plan& plan, const Scalar& start, const Scalar& end, const Scalar& step, const Tensor& out) {
  write_range(plan, start, end, step, true, out);
}

// The second half counts back from `end`, so that both ends are exact.
void Linspace(Plan& plan, const Scalar& start, const Scalar& end, int64_t steps, const Tensor& out) {
  for (const Scalar* bound : {&start, &end}) require_castable(*bound, DType::kF64);
  for (const Scalar* bound : {&start, &end}) require_holds(out.dtype, *bound);
  require_steps(steps, out);
  const auto first = rounded_to(out.dtype, start).as<double>();
  const auto last = rounded_to(out.dtype, end).as<double>();
  const double step = steps > 1 ? (last - first) / static_cast<double>(steps - 1) : 0;
  const int64_t half = steps == 1 ? 1 : steps / 2;
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    const Tensor points = target.reshape({steps});
    launch_progression(plan, {.reals = {first, step}}, points.narrow(0, 0, half));
    launch_progression(plan, {.origin = half + 1 - steps, .reals = {last, step}}, points.narrow(0, half, steps - half));
  });
}

// The base and the exponents are rounded to the dtype of the result.
void LogSpace(Plan& plan, const Scalar& start, const Scalar& end, int64_t steps, double base, const Tensor& result) {
  if (steps == 0) return;
  require_steps(steps, result);
  const Tensor exponents = plan.temporary(result.shape, result.dtype);
  Linspace(plan, start, end, steps, exponents);
  base = Scalar(base).to(result.dtype).as<double>();
  Formula f(plan, DType::kF64);
  const Value exponent = f(exponents);
  const bool is_ordinary = base > 0 && std::isfinite(base);
  f.write(result, is_ordinary ? call(Op::kExp2, exponent * std::log2(base)) : call(Op::kPow, base, exponent));
}

}  // namespace opapi::ops
