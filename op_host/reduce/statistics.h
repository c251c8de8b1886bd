// Reductions that several operators share. Their outputs have the reduction's kept shape.
#pragma once

#include <cmath>

#include "op_host/reduce/reduction.h"

namespace opapi::ops {

// The dtype for the formula of a norm. Powers soon leave the range of float, and only for squares does the kernel see
// to that.
inline DType norm_dtype(double p) { return p == 0 || p == 1 || p == 2 || std::isinf(p) ? DType::kF32 : DType::kF64; }

// For any p, the infinities and 0 among them.
void vector_norm(Plan& plan, const Reduction& over, Value x, double p, const Tensor& out);
inline void vector_norm(Plan& plan, const Reduction& over, const Tensor& x, double p, const Tensor& out) {
  vector_norm(plan, over, Term(plan, x, norm_dtype(p)), p, out);
}

// Checks the arguments of a pool whose window is all of each channel.
Reduction over_each_channel(Plan& plan, const Tensor& self, const Tensor& out);

// For an operator that tells the shapes of one element apart.
inline Tensor exact_output(const Reduction& over, IntArray dims, const Tensor& out, bool keep_dims) {
  const int rank = over.kept_shape().size();
  const int dropped = dims.empty() ? rank : std::min(rank, static_cast<int>(dims.size()));
  const Tensor target = over.output(out, keep_dims);
  if (target.numel() == 1) require_shape(out, Dims(keep_dims ? rank : rank - dropped, 1));
  return target;
}

inline void require_room_for_index(const Tensor& indices, int64_t largest) {
  require(indices.dtype == DType::kI64 || largest <= INT32_MAX, indices, " must be DT_INT64 to hold ", largest);
}

// For an operator whose `dtype` argument repeats that of its output.
inline void require_dtype_argument(DType dtype, const Tensor& out) {
  require(dtype == out.dtype, "dtype must be that of ", out, ", ", out.dtype, ", got ", dtype);
}

inline void require_convertible(const Tensor& input, DType dtype) {
  require(can_cast(input.dtype, dtype), input, " must have a dtype that can be cast to ", dtype, ", got ", input.dtype);
}

}  // namespace opapi::ops
