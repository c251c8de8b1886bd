#include "op_host/elementwise/copy.h"

#include "op_host/conversion/copy.ops.h"

namespace opapi::ops {

void Cast(Plan& plan, const Tensor& self, DType dtype, const Tensor& out) {
  require_shape(out, self.shape);
  require(out.dtype == dtype, out, " must have the dtype asked for, ", dtype, ", got ", out.dtype);
  copy(plan, out, self);
}

void InplaceCopy(Plan& plan, const Tensor& selfRef, const Tensor& src) {
  if (selfRef.dtype == src.dtype && selfRef.is_contiguous() && plan.overlap(selfRef, src) == Plan::Overlap::kSameView) {
    return plan.forbid_repeat("selfRef and src have equal addresses, so it holds no copy to run");
  }
  copy(plan, selfRef, src.numel() == 1 ? src.reshape({}) : src);
}

void InplaceZero(Plan& plan, const Tensor& selfRef) { fill(plan, selfRef, 0); }

void InplaceFillScalar(Plan& plan, const Tensor& selfRef, const Scalar& value) { fill(plan, selfRef, value); }

}  // namespace opapi::ops
