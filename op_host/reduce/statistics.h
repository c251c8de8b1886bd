// Reductions that several operators share. Their outputs have the reduction's kept shape.
#pragma once

#include "op_host/reduce/reduction.h"

namespace opapi::ops {

// For any p, the infinities and 0 among them.
void vector_norm(Plan& plan, const Reduction& over, const Tensor& x, double p, const Tensor& out);

// For an operator whose `dtype` argument repeats that of its output.
inline void require_dtype_argument(DType dtype, const Tensor& out) {
  require(dtype == out.dtype, "dtype must be that of ", out, ", ", out.dtype, ", got ", dtype);
}

inline void require_convertible(const Tensor& input, DType dtype) {
  require(can_cast(input.dtype, dtype), input, " must have a dtype that can be cast to ", dtype, ", got ", input.dtype);
}

}  // namespace opapi::ops
