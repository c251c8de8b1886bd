#include "op_host/elementwise/formula.h"
#include "op_host/math/unary.ops.h"

namespace opapi::ops {

void Abs(Plan& plan, const Tensor& self, const Tensor& out) {
  const DType real = self.dtype == DType::kC64 ? DType::kF32 : self.dtype == DType::kC32 ? DType::kF16 : self.dtype;
  require(out.dtype == real, out, " must have dtype ", real, " for a self of ", self.dtype, ", got ", out.dtype);
  require_shape(out, self.shape);
  Formula f(plan, self.dtype);
  f.store(out, call(Op::kAbs, f(self)));
  f.launch();
}

void Exp(Plan& plan, const Tensor& self, const Tensor& out) {
  Formula f(plan, at_least_float(self.dtype) == self.dtype ? self.dtype : promote_types(out.dtype, DType::kF32));
  f.write(out, call(Op::kExp, f(self)));
}

}  // namespace opapi::ops
