#include "op_kernel/arange/arange.h"

#include <cmath>

#include "op_host/common/tiling.h"
#include "op_host/elementwise/copy.h"
#include "op_host/math/arange.ops.h"
#include "opapi/vector_unit.h"

namespace opapi::ops {
namespace {

// For a range that is not reversed.
template <class T>
double length_of(T start, T end, T step) {
  if constexpr (std::is_integral_v<T>) {
    const auto distance = static_cast<uint64_t>(std::max(start, end)) - static_cast<uint64_t>(std::min(start, end));
    const uint64_t stride = step > 0 ? step : 0 - static_cast<uint64_t>(step);
    const uint64_t length = distance / stride + (distance % stride != 0 ? 1 : 0);
    return static_cast<double>(length);
  } else {
    return std::ceil((end - start) / step);
  }
}

template <class T>
void check_range(T start, T end, T step, const Tensor& out) {
  require(step != 0, "step must not be 0 as ", out.dtype);
  require(step > 0 ? start <= end : start >= end, "step must lead from start to end, got ", step, " from ", start,
          " to ", end);
  const auto size = static_cast<double>(out.numel());
  const double length = length_of(start, end, step);
  // The page asks callers to count in float, and PyTorch counts in double.
  require(size == length || (std::is_floating_point_v<T> && size == length_of<float>(start, end, step)), out,
          " must have ", length, " elements, got ", out.shape);
}

}  // namespace

void Arange(Plan& plan, const Scalar& start, const Scalar& end, const Scalar& step, const Tensor& out) {
  for (const Scalar* bound : {&start, &end, &step}) require_castable(*bound, DType::kF64);
  kernels::ArangeTiling tiling{
      .count = out.numel(), .dtype = out.dtype, .streaming = simd::outgrows_caches(out.bytes())};
  if (is_integer(out.dtype)) {
    tiling.integers = {start.as<int64_t>(), step.as<int64_t>()};
    check_range(tiling.integers.start, end.as<int64_t>(), tiling.integers.step, out);
  } else {
    tiling.reals = {start.as<double>(), step.as<double>()};
    check_range(tiling.reals.start, end.as<double>(), tiling.reals.step, out);
  }
  const Kernel kernel = engine_for(out.dtype) == Engine::kAiCpu ? aicpu_kernel<kernels::arange_aicpu>("Range")
                                                                : core_kernel<kernels::arange>("Range");
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    plan.launch(kernel, {blocks_for(ceil_div(tiling.count, kernels::kArangeTile), 2 * tiling.count)}, {target}, tiling);
  });
}

}  // namespace opapi::ops
