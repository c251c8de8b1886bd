// Where an operator's random numbers come from, and the launches that draw them.
#pragma once

#include "op_host/common/tiling.h"
#include "op_kernel/random/random.h"

namespace opapi::ops {

struct Generator {
  Generator(uint64_t seed, uint64_t offset) : stream{seed, offset} {}

  // The kernel reads the tensors, and adds `offset` to the second.
  Generator(const Tensor& seed_tensor, const Tensor& offset_tensor, uint64_t offset);

  // A grid of threads counts its offset in fours.
  void require_aligned_offset() const;

  // Its tensors are copied if writing `out` could change them.
  Generator apart_from(Plan& plan, const Tensor& out) const;

  // Element i in row-major order takes draw i, whatever the strides. `tiling` has its distribution and parameters.
  void draw(Plan& plan, kernels::RandomTiling tiling, const Tensor& out) const;

  simd::RandomStream stream;
  std::optional<Tensor> stored_seed;
  std::optional<Tensor> stored_offset;
};

// Whether Uniform, Random and Normal draw into `out` with a grid of threads, as aclnnSetPytorchRandom may ask.
bool follows_pytorch(const Tensor& out);

kernels::ThreadGrid grid_for(int64_t elements, int64_t width = 1);

// The share of all words whose fraction is at most `limit`, as a float.
double chance_up_to(double limit);

void require_probability(const char* parameter, double value);

// The integers from 0 to this one all have a value of their own in `dtype`.
int64_t last_exact_integer(DType dtype);

}  // namespace opapi::ops
