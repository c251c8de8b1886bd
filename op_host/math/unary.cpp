#include "op_host/elementwise/unary.h"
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

void Cos(Plan& plan, const Tensor& input, const Tensor& out) { apply_inexact(plan, Op::kCos, input, out); }

void Exp(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kExp, self, out); }

void Log(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kLog, self, out); }

void Sin(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kSin, self, out); }

void Sqrt(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kSqrt, self, out); }

void Neg(Plan& plan, const Tensor& self, const Tensor& out) { apply_unary(plan, Op::kNeg, self, out); }

void Sign(Plan& plan, const Tensor& self, const Tensor& result) {
  require_same_dtype(result, self);
  Formula f(plan, self.dtype);
  const Value x = f(self);
  f.write(result, is_complex(self.dtype) ? where(x, x / call(Op::kAbs, x), 0) : (x > 0) - (x < 0));
}

}  // namespace opapi::ops
