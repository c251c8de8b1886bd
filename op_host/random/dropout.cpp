// Dropout, whose mask has a bit for each element in row-major order: 1 keeps it.
#include <numeric>

#include "op_host/common/elementwise/copy.h"
#include "op_host/random/dropout.ops.h"
#include "op_host/random/generator.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

int64_t mask_bytes(int64_t elements) { return round_up(elements, 128) / 8; }

void require_mask_for(int64_t elements, const Tensor& mask) {
  const int64_t bytes = mask_bytes(elements);
  require(mask.numel() == bytes, mask, " must have ", bytes, " elements, a bit for each of ", elements,
          " rounded up to 128, got shape ", mask.shape);
}

void require_shapes(const Tensor& input, const Tensor& mask, const Tensor& out) {
  require_shape(out, input.shape);
  require_mask_for(input.numel(), mask);
}

int64_t elements_in(IntArray shape) {
  constexpr int64_t kMost = int64_t{1} << 51;  // The bits of the largest tensor.
  int64_t elements = 1;
  for (const int64_t size : shape) {
    require(size >= 0, "shape must have no negative size, got ", size);
    require(size == 0 || elements <= kMost / size, "shape must have at most 2^51 elements");
    elements *= size;
  }
  return elements;
}

void draw_mask(Plan& plan, const Generator& generator, int64_t elements, double prob, const Tensor& mask,
               kernels::ThreadGrid threads = {}) {
  require_probability("prob", prob);
  require_mask_for(elements, mask);
  generator.draw(
      plan, {.distribution = kernels::Distribution::kBits, .chance = chance_up_to(1 - prob), .grid = threads}, mask);
}

void launch_mask(Plan& plan, const Tensor& input, const Tensor& mask, double scale, bool multiplies,
                 const Tensor& out) {
  if (out.empty()) return;
  const Tensor values = apart_from(plan, contiguous(plan, input), out, input.dtype == out.dtype);
  const Tensor bits = apart_from(plan, contiguous(plan, mask), out);
  const kernels::MaskTiling tiling{out.numel(), input.dtype, static_cast<float>(scale), multiplies,
                                   simd::outgrows_caches(2 * input.bytes())};
  produce_contiguous(plan, out, input.dtype, [&](const Tensor& target) {
    plan.launch(tile_kernel<kernels::apply_mask>("DropOutDoMask"),
                spread(ceil_div(tiling.count, kernels::kRandomTile), tiling.count), {values, bits, target}, tiling);
  });
}

// A scale of 1 keeps all and one of 0 drops all, whatever the mask holds.
void scale_kept(Plan& plan, const Tensor& input, const Tensor& mask, double scale, const Tensor& out) {
  require_shapes(input, mask, out);
  if (scale == 1) return copy(plan, out, input);
  if (scale == 0) return fill(plan, out, 0);
  launch_mask(plan, input, mask, scale, false, out);
}

double rounded_chance(double prob, DType dtype) {
  require_probability("prob", prob);
  return capabilities().random.rounds_mask_chance ? Scalar(prob).to(dtype).as<double>() : prob;
}

void drop(Plan& plan, const Tensor& input, double p, const Generator& generator, kernels::ThreadGrid threads,
          const Tensor& out, const Tensor& mask) {
  const Tensor values = apart_from(plan, input, mask);
  draw_mask(plan, generator, input.numel(), p, mask, threads);
  DropoutDoMask(plan, values, mask, p, out);
}

void drop_by_threads(Plan& plan, const Generator& generator, const Tensor& input,
                     const std::optional<Tensor>& noise_shape, double p, const Tensor& out, const Tensor& mask) {
  require(!noise_shape, "optionalNoiseShape is reserved and must be null");
  require_probability("p", p);
  require_shapes(input, mask, out);
  // A thread takes up to 16 bytes at a time, if that divides the tensor.
  const int64_t width = std::gcd(input.numel(), 16 / size_of(input.dtype));
  drop(plan, input, p, generator, grid_for(input.numel(), width), out, mask);
}

}  // namespace

void DropoutDoMask(Plan& plan, const Tensor& self, const Tensor& mask, double prob, const Tensor& out) {
  if (self.empty()) return;
  require_probability("prob", prob);
  const int64_t bytes = mask_bytes(self.numel());
  const Tensor used = mask.numel() > bytes ? contiguous(plan, mask).reshape({mask.numel()}).narrow(0, 0, bytes) : mask;
  scale_kept(plan, self, used, prob == 1 ? 0 : 1 / (1 - prob), out);
}

void DropoutBackward(Plan& plan, const Tensor& gradOutput, const Tensor& mask, double scale, const Tensor& out) {
  require(scale == 0 || scale >= 1, "scale must be 0, or 1 or more, got ", scale);
  scale_kept(plan, gradOutput, mask, scale, out);
}

void DropoutV3Grad(Plan& plan, const Tensor& gradY, const Tensor& mask, double scale, const Tensor& gradX) {
  require_shapes(gradY, mask, gradX);
  launch_mask(plan, gradY, mask, scale, true, gradX);
}

void Dropout(Plan& plan, const Tensor& input, double p, bool train, int64_t seed, int64_t offset, const Tensor& out,
             const Tensor& maskOut) {
  require_probability("p", p);
  require_shapes(input, maskOut, out);
  if (!train || p == 0 || p == 1) return DropoutDoMask(plan, input, maskOut, train ? p : 0, out);
  drop(plan, input, p, Generator(seed, offset), {}, out, maskOut);
}

void DropoutV3(Plan& plan, const Tensor& input, const std::optional<Tensor>& optionalNoiseShape, double p, int64_t seed,
               int64_t offset, const Tensor& out, const Tensor& maskOut) {
  const Generator generator(seed, offset);
  generator.require_aligned_offset();
  drop_by_threads(plan, generator, input, optionalNoiseShape, p, out, maskOut);
}

void DropoutV3Tensor(Plan& plan, const Tensor& input, const std::optional<Tensor>& optionalNoiseShape, double p,
                     const Tensor& seedTensor, const Tensor& offsetTensor, int64_t offset, const Tensor& out,
                     const Tensor& maskOut) {
  drop_by_threads(plan, Generator(seedTensor, offsetTensor, offset), input, optionalNoiseShape, p, out, maskOut);
}

void DropoutGenMask(Plan& plan, IntArray shape, double prob, int64_t seed, int64_t offset, const Tensor& out) {
  draw_mask(plan, Generator(seed, offset), elements_in(shape), prob, out);
}

void DropoutGenMaskV2(Plan& plan, IntArray shape, double prob, int64_t seed, int64_t offset, DType probDataType,
                      const Tensor& out) {
  DropoutGenMask(plan, shape, rounded_chance(prob, probDataType), seed, offset, out);
}

void DropoutGenMaskV2Tensor(Plan& plan, IntArray shape, double prob, const Tensor& seedTensor,
                            const Tensor& offsetTensor, int64_t offset, DType probDataType, const Tensor& out) {
  draw_mask(plan, Generator(seedTensor, offsetTensor, offset), elements_in(shape), rounded_chance(prob, probDataType),
            out);
}

}  // namespace opapi::ops
