// Complex numbers and angles, through real views of the two parts.
#include <numbers>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/math/complex.ops.h"

namespace opapi::ops {
namespace {

// A real tensor is its own real part.
Tensor real_part(Tensor z) {
  if (!is_complex(z.dtype)) return z;
  z.dtype = z.dtype == DType::kC32 ? DType::kF16 : z.dtype == DType::kC64 ? DType::kF32 : DType::kF64;
  z.offset *= 2;
  for (int64_t& stride : z.strides) stride *= 2;
  return z;
}

Tensor imaginary_part(const Tensor& z) {
  Tensor part = real_part(z);
  ++part.offset;
  return part;
}

void write_parts(const Tensor& out, const Dims& shape, Value real, Value imaginary) {
  require_shape(out, shape);
  Formula& f = *real.formula;
  f.store(real_part(out), real);
  f.store(imaginary_part(out), imaginary);
  f.launch();
}

}  // namespace

void Complex(Plan& plan, const Tensor& real, const Tensor& imag, const Tensor& out) {
  if (real.empty() || imag.empty()) return;
  require_same_dtype(imag, real);
  require(real_part(out).dtype == real.dtype, out, " must have parts of ", real.dtype, ", got ", out.dtype);
  if (real.dtype == DType::kF64) {
    Formula f(plan, real.dtype);
    return write_parts(out, broadcast_shape(real, imag), f(real), f(imag));
  }
  // As one integer, both parts are written by whole vectors.
  require_shape(out, broadcast_shape(real, imag));
  const DType part = real.dtype == DType::kF32 ? DType::kU32 : DType::kU16;
  const DType whole = simd::lane_of(part);
  Formula f(plan, whole);
  const Value high = call(Op::kShiftLeft, f(imag.reinterpret(part)), bits_of(part));
  f.store(out.reinterpret(whole), call(Op::kOr, high, f(real.reinterpret(part))));
  f.launch();
}

void Polar(Plan& plan, const Tensor& input, const Tensor& angle, const Tensor& out) {
  Formula f(plan, input.dtype);
  const Value radius = f(input);
  const Value phase = f(angle);
  write_parts(out, broadcast_shape(input, angle), radius * call(Op::kCos, phase), radius * call(Op::kSin, phase));
}

void Real(Plan& plan, const Tensor& self, const Tensor& out) {
  const Tensor part = real_part(self);
  require(out.dtype == part.dtype, out, " must have dtype ", part.dtype, " for a self of ", self.dtype, ", got ",
          out.dtype);
  require_shape(out, self.shape);
  copy(plan, out, part);
}

void AngleV2(Plan& plan, const Tensor& x, const Tensor& out) {
  Formula f(plan, DType::kF32);
  const Value real = f(real_part(x));
  if (is_complex(x.dtype)) return f.write(out, call(Op::kAtan2, imaginary_part(x), real));
  if (!is_float(x.dtype)) return f.write(out, where(real < 0, std::numbers::pi, 0));
  f.write(out, call(Op::kMaskAbove, 0, real, maximum(real, std::numbers::pi)));  // The maximum keeps NaN.
}

void Atan2(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  Formula f(plan, at_least_float(promote(self, other)));
  write_cast(out, broadcast_shape(self, other), call(Op::kAtan2, f(self), other));
}

}  // namespace opapi::ops
