// The ways in which single operators depart from promote(), and what they make of a scalar.
#pragma once

#include "op_host/common/operator.h"

namespace opapi::ops {

// A half keeps its dtype on every chip, whatever the scalar's value.
DType promote_by_kind(const Tensor& tensor, const Scalar& scalar, const Tensor& out);

// The scalar's own dtype counts, as a tensor's would. An integer tensor keeps its dtype where `out` cannot tell.
DType promote_by_width(const Tensor& tensor, const Scalar& scalar, const Tensor& out);

// By kind on the 950, and by width on the older chips.
DType promote_by_chip(const Tensor& tensor, const Scalar& scalar, const Tensor& out);

// On the 950, a 0-d tensor beside one with dims counts as a scalar does.
DType promote_by_rank(const Tensor& a, const Tensor& b);

// A formula takes its scalars at float's precision. This is for one that the chip first makes a tensor of `dtype`.
Scalar rounded_to(DType dtype, const Scalar& scalar);

// The same, for one that only the older chips round.
Scalar as_operand(DType dtype, const Scalar& scalar);

}  // namespace opapi::ops
