#include "op_host/math/promotion.h"

#include "op_host/common/scalars.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {

DType promote_by_kind(const Tensor& tensor, const Scalar& scalar, const Tensor& out) {
  return is_half(tensor.dtype) && !is_complex(scalar.dtype) ? tensor.dtype : promote(tensor, scalar, out);
}

DType promote_by_width(const Tensor& tensor, const Scalar& scalar, const Tensor& out) {
  const DType wide = promote(tensor, Tensor{.name = scalar.name, .dtype = scalar.dtype});
  const bool stays = is_integer(wide) && is_integer(tensor.dtype) && out.dtype == tensor.dtype &&
                     side_of(scalar, tensor.dtype) == Side::kWithin;
  return stays ? tensor.dtype : wide;
}

DType promote_by_chip(const Tensor& tensor, const Scalar& scalar, const Tensor& out) {
  return (capabilities().promotion.ranks_scalars_by_kind ? promote_by_kind : promote_by_width)(tensor, scalar, out);
}

DType promote_by_rank(const Tensor& a, const Tensor& b) {
  if ((a.rank() == 0) == (b.rank() == 0) || !capabilities().promotion.ranks_0d_tensors_by_kind) return promote(a, b);
  const DType single = a.rank() == 0 ? a.dtype : b.dtype;
  const DType many = a.rank() == 0 ? b.dtype : a.dtype;
  return can_cast(single, many) ? many : promote(a, b);
}

Scalar rounded_to(DType dtype, const Scalar& scalar) { return is_half(dtype) ? scalar.to(dtype) : scalar; }

Scalar as_operand(DType dtype, const Scalar& scalar) {
  return capabilities().promotion.rounds_operands_to_half ? rounded_to(dtype, scalar) : scalar;
}

}  // namespace opapi::ops
