#include <cmath>

#include "op_host/common/elementwise/functions.h"
#include "op_host/math/unary.ops.h"
#include "simd/math/fused.h"

namespace opapi::ops {
namespace {

// A real `out` takes the real part of a complex result.
void apply_and_cast(Plan& plan, Op op, const Tensor& self, const Tensor& out) {
  Formula f(plan, inexact_dtype(self, out));
  write_cast(out, self.shape, call(op, f(self)));
}

}  // namespace

void Abs(Plan& plan, const Tensor& self, const Tensor& out) {
  const DType real = self.dtype == DType::kC64 ? DType::kF32 : self.dtype == DType::kC32 ? DType::kF16 : self.dtype;
  require(out.dtype == real, out, " must have dtype ", real, " for a self of ", self.dtype, ", got ", out.dtype);
  require_shape(out, self.shape);
  if (is_half(self.dtype)) {  // Clearing the sign needs no conversion.
    return apply_binary(plan, DType::kI16, Op::kAnd, self.reinterpret(DType::kI16), Scalar(INT16_MAX),
                        out.reinterpret(DType::kI16));
  }
  Formula f(plan, self.dtype);
  f.store(out, call(Op::kAbs, f(self)));
  f.launch();
}

void Cos(Plan& plan, const Tensor& input, const Tensor& out) { apply_and_cast(plan, Op::kCos, input, out); }

void Exp(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kExp, self, out); }

void Log(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kLog, self, out); }

void Sin(Plan& plan, const Tensor& self, const Tensor& out) { apply_and_cast(plan, Op::kSin, self, out); }

void Sqrt(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kSqrt, self, out); }

void Neg(Plan& plan, const Tensor& self, const Tensor& out) { apply_unary(plan, Op::kNeg, self, out); }

void Sign(Plan& plan, const Tensor& self, const Tensor& result) {
  require_same_dtype(result, self);
  if (self.dtype == DType::kBool) {
    return apply_binary(plan, DType::kU8, Op::kNotEqual, self.reinterpret(DType::kU8), Scalar(0),
                        result.reinterpret(DType::kU8));
  }
  Formula f(plan, self.dtype);
  const Value x = f(self);
  f.write(result, is_complex(self.dtype) ? where(x, x / call(Op::kAbs, x), 0) : call(Op::kSign, x));
}

void Acos(Plan& plan, const Tensor& input, const Tensor& out) { apply_inexact(plan, Op::kAcos, input, out); }

void Acosh(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kAcosh, self, out); }

void Asin(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kAsin, self, out); }

void Asinh(Plan& plan, const Tensor& input, const Tensor& out) { apply_and_cast(plan, Op::kAsinh, input, out); }

void Atan(Plan& plan, const Tensor& input, const Tensor& out) { apply_inexact(plan, Op::kAtan, input, out); }

void Atanh(Plan& plan, const Tensor& input, const Tensor& out) { apply_and_cast(plan, Op::kAtanh, input, out); }

void Cosh(Plan& plan, const Tensor& self, const Tensor& out) { apply_and_cast(plan, Op::kCosh, self, out); }

void Digamma(Plan& plan, const Tensor& self, const Tensor& out) {
  require_same_dtype(out, self);
  apply_unary(plan, Op::kDigamma, self, out);
}

void Erf(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kErf, self, out); }

void Erfc(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kErfc, self, out); }

void Exp2(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kExp2, self, out); }

void Expm1(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kExpm1, self, out); }

void Log10(Plan& plan, const Tensor& self, const Tensor& out) {
  const DType dtype = at_least_float(self.dtype);
  require(out.dtype == dtype, out, " must have dtype ", dtype, " for a self of ", self.dtype, ", got ", out.dtype);
  apply_inexact(plan, Op::kLog10, self, out);
}

void Log1p(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kLog1p, self, out); }

void Log2(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kLog2, self, out); }

void Rsqrt(Plan& plan, const Tensor& self, const Tensor& out) { apply_and_cast(plan, Op::kRsqrt, self, out); }

void Sinc(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kSinc, self, out); }

void Sinh(Plan& plan, const Tensor& self, const Tensor& out) { apply_and_cast(plan, Op::kSinh, self, out); }

void Tan(Plan& plan, const Tensor& self, const Tensor& out) { apply_inexact(plan, Op::kTan, self, out); }

void Erfinv(Plan& plan, const Tensor& self, const Tensor& out) {
  Formula f(plan, at_least_float(self.dtype));
  f.write(out, call(Op::kErfinv, f(self)));
}

void Lgamma(Plan& plan, const Tensor& self, const Tensor& out) {
  require_same_dtype(out, self);
  apply_unary(plan, Op::kLgamma, self, out);
}

void Reciprocal(Plan& plan, const Tensor& self, const Tensor& out) {
  Formula f(plan, inexact_dtype(self, out));
  write_cast(out, self.shape, reciprocal(f(self)));
}

void Square(Plan& plan, const Tensor& self, const Tensor& out) {
  require_same_dtype(out, self);
  Formula f(plan, self.dtype);
  const Value x = f(self);
  f.write(out, x * x);
}

void NanToNum(Plan& plan, const Tensor& self, float nan, float posinf, float neginf, const Tensor& out) {
  require_same_dtype(out, self);
  Formula f(plan, self.dtype);
  const Value x = f(self);
  f.write(out, is_float(self.dtype) ? call(simd::fused::kNanToNum, x, nan, posinf, neginf) : x);
}

}  // namespace opapi::ops
