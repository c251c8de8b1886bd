#include "op_host/common/elementwise/functions.h"
#include "op_host/random/exponential.ops.h"
#include "op_host/random/generator.h"

namespace opapi::ops {
namespace {

void draw_exponential(Plan& plan, const Generator& generator, double rate, const char* parameter, const Tensor& out) {
  require(rate > 0, parameter, " must be positive, got ", rate);
  // Without its ends, so that no draw is infinite or 0: samplers divide by them.
  constexpr simd::Interval kOpen{0, 1, 0x1p-25, 1 - 0x1p-24};
  const Tensor uniform = out.dtype == DType::kF32 ? out : plan.temporary(out.shape, DType::kF32);
  generator.draw(plan, {.distribution = kernels::Distribution::kUniform, .interval = kOpen}, uniform);
  Formula f(plan, DType::kF32);
  write_cast(out, out.shape, call(Op::kLog, f(uniform)) * (-1 / rate));
}

}  // namespace

void SimThreadExponential(Plan& plan, const Tensor& selfRef, int64_t count, double lambda, int64_t seed,
                          int64_t offset) {
  require(count == selfRef.numel(), "count must be the number of elements of ", selfRef, ", ", selfRef.numel(),
          ", got ", count);
  const Generator generator(seed, offset);
  generator.require_aligned_offset();
  draw_exponential(plan, generator, lambda, "lambda", selfRef);
}

void StatelessExponentialTensor(Plan& plan, const Tensor& self, const Tensor& seedTensor, const Tensor& offsetTensor,
                                int64_t offset, double lambd) {
  draw_exponential(plan, Generator(seedTensor, offsetTensor, offset), lambd, "lambd", self);
}

}  // namespace opapi::ops
