// FRACTAL_NZ: the last two axes are stored as strips of a few columns, each padded to whole fractals of 16 rows.
#pragma once

#include "op_host/common/operator.h"
#include "simd/gemm/matrix.h"

namespace opapi::ops {

inline bool is_nz(const Tensor& tensor) { return tensor.format == ACL_FORMAT_FRACTAL_NZ; }

// The columns of a strip: C0.
constexpr int64_t nz_width(DType dtype) { return 256 / bits_of(dtype); }

// [..., rows, cols] is stored as [..., strips, rows / 16, 16, width].
Dims nz_shape(const Dims& shape, int64_t width);

// How an argument in FRACTAL_NZ lies in memory. A view with transposed strides is stored as its transpose.
struct NzLayout {
  Matrix matrix;  // Without an address.
  Dims batch_strides;
};

// For int4 that came packed in int32, `view` is the unpacked form of the argument. Any other may be its
// transpose, unless a side is 1.
NzLayout nz_layout(Plan& plan, const Tensor& view);

// The argument's storage shape has the axes of FRACTAL_NZ.
void require_nz_storage(Plan& plan, const Tensor& argument);

}  // namespace opapi::ops
