// The launches behind every norm's forward pass, and the checks that the norms share.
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
};

void launch_channel_norm(Plan& plan, const ChannelNormCall& call);

// The elements of one channel of one sample.
inline int64_t plane_size(const Tensor& x) { return product(trailing(x.shape, x.rank() - 2)); }

// For the operators whose shapes CANN checks while it tiles, and so refuses with 561002.
template <class Checks>
auto as_tiling_checks(const Checks& checks) {
  try {
    return checks();
  } catch (const Error& error) {
    fail(ACLNN_ERR_INNER_TILING_ERROR, error.what());
  }
}

// Returns how many of x's last dims `shape` covers. `name` is the argument that gives it.
int require_trailing(const Tensor& x, const Dims& shape, const Name& name);

// Clients differ in the shapes that they give statistics, so only the count matters.
inline void require_count(const OptionalTensor& tensor, int64_t count) {
  if (tensor) require(tensor->numel() == count, *tensor, " must have ", count, " elements, got shape ", tensor->shape);
}

inline void require_like(const OptionalTensor& tensor, const Tensor& like) {
  if (!tensor) return;
  require_same_dtype(*tensor, like);
  require_shape(*tensor, like.shape);
}

inline void require_dtype_or_float(const OptionalTensor& tensor, const Tensor& like) {
  if (!tensor || tensor->dtype == DType::kF32) return;
  require(tensor->dtype == like.dtype, *tensor, " must be DT_FLOAT or have the dtype of ", like, ", ", like.dtype,
          ", got ", tensor->dtype);
}

inline void require_groups(int64_t channels, int64_t groups) {
  require(groups > 0 && channels % groups == 0, "group must be a positive divisor of the ", channels, " channels, got ",
          groups);
}

// The 310P's kernels need a whole block of 32 bytes.
void require_block_on_310p(const Tensor& tensor, int64_t elements, const char* what);

}  // namespace opapi::ops
