// Random indices: permutations, and samples by weight.
#include "op_kernel/random/aicpu/sampling.h"

#include "op_host/common/elementwise/copy.h"
#include "op_host/random/generator.h"
#include "op_host/random/sampling.ops.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

constexpr int64_t kCategoryCost = 8;  // In float additions.
constexpr int64_t kSampleCost = 128;

void sample(Plan& plan, const Generator& generator, const Tensor& self, int64_t samples, bool replacement,
            const Tensor& out) {
  require_rank(self, 1, 2);
  const int64_t categories = self.size(-1);
  require(samples > 0, "numsamples must be positive, got ", samples);
  require(categories <= kernels::kMostCategories, self, " must have at most 2^24 categories in its last dim, got ",
          self.shape);
  require(replacement || samples <= categories, "numsamples must not exceed the ", categories,
          " categories without replacement, got ", samples);
  Dims shape = self.shape;
  shape[self.rank() - 1] = samples;
  require_shape(out, shape);
  if (self.empty()) return;

  const int64_t rows = self.numel() / categories;
  // Each part sums the row's weights again, so it must have enough samples to pay for that.
  const int64_t affordable = replacement ? std::max<int64_t>(samples / std::max<int64_t>(categories, 1024), 1) : 1;
  const int64_t parts = std::min(affordable, ceil_div(chip().vector_cores, rows));
  const kernels::MultinomialTiling tiling{generator.stream, rows, categories, samples, parts, self.dtype, replacement};
  const int64_t shards = blocks_for(rows * parts, kCategoryCost * self.numel() + kSampleCost * out.numel());
  const Tensor weights = apart_from(plan, contiguous(plan, self), out);
  const Generator source = generator.apart_from(plan, out);
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    plan.launch(aicpu_kernel<kernels::multinomial>("Multinomial"), {shards},
                {weights, source.stored_seed, source.stored_offset, target}, tiling);
  });
}

}  // namespace

void Randperm(Plan& plan, int64_t n, int64_t seed, int64_t offset, const Tensor& out) {
  require(n >= 0, "n must not be negative, got ", n);
  require_shape(out, {n});
  require(n - 1 <= last_exact_integer(out.dtype), "n must be at most 1 + ", last_exact_integer(out.dtype), " for ",
          out.dtype, " to hold every value, got ", n);
  require(!capabilities().random.limits_permutations || out.dtype == DType::kF64 || n <= INT32_MAX,
          "n must be at most ", INT32_MAX, " on ", chip().name, ", got ", n);
  if (n == 0) return;
  // The narrower type misses the caches less.
  const kernels::PermutationTiling tiling{Generator(seed, offset).stream, n,
                                          n <= INT32_MAX ? DType::kI32 : DType::kI64};
  produce_contiguous(plan, out, tiling.dtype, [&](const Tensor& target) {
    plan.launch(aicpu_kernel<kernels::permutation>("Randperm"), {}, {target}, tiling);
  });
}

void Multinomial(Plan& plan, const Tensor& self, int64_t numsamples, bool replacement, int64_t seed, int64_t offset,
                 const Tensor& out) {
  const Generator generator(seed, offset);
  generator.require_aligned_offset();
  sample(plan, generator, self, numsamples, replacement, out);
}

void MultinomialTensor(Plan& plan, const Tensor& self, int64_t numsamples, bool replacement, const Tensor& seedTensor,
                       const Tensor& offsetTensor, int64_t offset, const Tensor& out) {
  sample(plan, Generator(seedTensor, offsetTensor, offset), self, numsamples, replacement, out);
}

}  // namespace opapi::ops
