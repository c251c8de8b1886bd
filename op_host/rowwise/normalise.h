// The launches behind the norms.
#pragma once

#include "op_host/rowwise/lines.h"

namespace opapi::ops {

// Each has an element per line, in any shape.
struct Statistics {
  OptionalTensor mean;
  OptionalTensor rstd;
  OptionalTensor variance;
};

// A norm over the last `rank` dims, with weights of their shape.
struct LayerNormCall {
  const char* kernel;
  Tensor x;
  int rank;
  double epsilon;
  bool centred;
  OptionalTensor gamma;
  OptionalTensor beta;
  Tensor out;
  Statistics statistics;
  OptionalTensor addend;  // With it, x + addend + bias is normalised before it is rounded, and written to `sum`.
  OptionalTensor bias;
  OptionalTensor sum;
  OptionalTensor wide_out;  // The result in float.
};

void launch_layer_norm(Plan& plan, const LayerNormCall& call);

// A norm of a tensor of shape [N, C, ...], with a weight per channel.
struct ChannelNormCall {
  static constexpr int64_t kAcrossBatch = 0;

  const char* kernel;
  Tensor x;
  int64_t groups;  // The lines of each sample, or kAcrossBatch for a line per channel.
  double epsilon;
  OptionalTensor gamma;
  OptionalTensor beta;
  OptionalTensor out;
  Statistics statistics;
  bool silu = false;
  bool reads_statistics = false;  // The mean and rstd are inputs.
};

void launch_channel_norm(Plan& plan, const ChannelNormCall& call);

// The elements of one channel of one sample.
inline int64_t plane_size(const Tensor& x) { return product(trailing(x.shape, x.rank() - 2)); }

// The gradients of such a norm, from the mean and rstd of each line. `grad_input` may be absent.
struct ChannelGradientCall {
  const char* kernel;
  Tensor grad;
  Tensor x;
  int64_t groups;
  Tensor mean;
  Tensor rstd;
  OptionalTensor gamma;
  OptionalTensor grad_input;
};

// Floats: the sums of grad, and of grad * (x - mean).
struct GradientSums {
  Tensor grad;
  Tensor centred;
};

// Returns the sums over each plane, of shape [N, C].
GradientSums launch_channel_gradient(Plan& plan, const ChannelGradientCall& call);

}  // namespace opapi::ops
