// Operators that choose elements by a mask.
#include "op_host/elementwise/formula.h"
#include "op_host/index/masked.ops.h"
#include "op_host/shape/views.h"

namespace opapi::ops {
namespace {

template <class Filler>
void fill_where(Plan& plan, const Tensor& target, const Tensor& mask, const Filler& value) {
  Formula f(plan, target.dtype);
  f.write(target, where(f(mask.broadcast_to(target.shape)), f.round_to(target.dtype, f(value)), target));
}

}  // namespace

void InplaceMaskedFillScalar(Plan& plan, const Tensor& selfRef, const Tensor& mask, const Scalar& value) {
  require_complex_fits(value, selfRef);
  fill_where(plan, selfRef, mask, value);
}

void InplaceMaskedFillTensor(Plan& plan, const Tensor& selfRef, const Tensor& mask, const Tensor& value) {
  fill_where(plan, selfRef, mask, value);
}

}  // namespace opapi::ops
