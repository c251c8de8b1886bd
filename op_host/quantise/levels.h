// The narrow types that quantisers write and read. A tensor of int32 may stand for eight int4 in each element.
#pragma once

#include "op_host/common/elementwise/formula.h"

namespace opapi::ops {

// The finite values of an integer or 8-bit float type.
struct Levels {
  double lowest;
  double highest;
};

Levels levels_of(DType dtype);
Value saturated(Value value, DType dtype);

// The type of the elements, for an operator whose int32 stands for int4.
inline DType unpacked_type(DType dtype) { return dtype == DType::kI32 ? DType::kI4 : dtype; }

// `narrow` holds the elements of `wide`, perhaps in pairs or eights along the last dim.
void require_packing(const Tensor& narrow, const Tensor& wide);

// Launches a formula in float whose results become `dtype`, which is out's own or unpacked type. Integers are rounded
// by `rounding` and saturate, and NaN gives 0. Floats go to the nearest value, and overflow as a cast does.
void write_levels(Plan& plan, const Tensor& out, DType dtype, Value value, Op rounding = Op::kRint);

// The elements of a tensor, in a type that a formula reads.
Tensor read_levels(Plan& plan, const Tensor& narrow);

// A vector of one factor, or of one for each index along `axis`, as a view that broadcasts to `x`.
Tensor along_axis(const Tensor& factors, const Tensor& x, int axis);

// For an attribute that repeats the dtype of `out` as a number.
void require_type_code(int64_t code, const Tensor& out);

}  // namespace opapi::ops
