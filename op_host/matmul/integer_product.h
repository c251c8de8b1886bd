// The exact product of small integers.
#pragma once

#include "op_host/common/operator.h"

namespace opapi::ops {

// An operand of a product, which is `tensor` or its transpose.
struct Factor {
  Tensor tensor;
  bool transposed;

  Tensor view() const { return transposed ? tensor.transpose(-1, -2) : tensor; }
};

// out = left @ right + bias, for views of int8 or int4 that are not empty. `right` may be an argument in FRACTAL_NZ.
// `out` is contiguous int32, and `bias` is int32 that broadcasts to it with one row.
void multiply_integers(Plan& plan, const Tensor& out, const Tensor& left, const Factor& right,
                       const std::optional<Tensor>& bias);

}  // namespace opapi::ops
