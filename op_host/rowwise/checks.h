// The checks that norms and losses share.
#pragma once

#include "op_host/rowwise/lines.h"

namespace opapi::ops {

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

// The same for a gamma, which may have leading dims of size 1 that are not normalised.
int gamma_rank(const Tensor& x, const Tensor& gamma);

inline int64_t row_count(const Tensor& x, int rank) { return product(leading(x.shape, x.rank() - rank)); }

// Clients differ in the shapes that they give statistics, so only the count matters.
inline void require_count(const OptionalTensor& tensor, int64_t count) {
  if (tensor) require(tensor->numel() == count, *tensor, " must have ", count, " elements, got shape ", tensor->shape);
}

inline void require_shape_if_given(const OptionalTensor& tensor, const Dims& shape) {
  if (tensor) require_shape(*tensor, shape);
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

// Each is in fp32 or like `x`, and the two are alike.
inline void require_affine_dtypes(const OptionalTensor& weight, const OptionalTensor& bias, const Tensor& x) {
  require_dtype_or_float(weight, x);
  require_dtype_or_float(bias, x);
  if (weight && bias) require_same_dtype(*bias, *weight);
}

inline void require_groups(int64_t channels, int64_t groups) {
  require(groups > 0 && channels % groups == 0, "group must be a positive divisor of the ", channels, " channels, got ",
          groups);
}

// Some chips' kernels need a whole block.
void require_min_row_bytes(const Tensor& tensor, int64_t elements, const char* what);

inline void require_three_flags(BoolArray mask) {
  require(mask.size() == 3, "outputMask must have 3 elements, got ", mask.size());
}

// An output that `flag` asks for must be given; any other is left alone.
inline OptionalTensor output_if(bool wanted, const char* flag, const OptionalTensor& out, const char* name) {
  check(out || !wanted, ACLNN_ERR_PARAM_NULLPTR, name, " must not be null while ", flag, " is true");
  return wanted ? out : std::nullopt;
}

}  // namespace opapi::ops
