#include <numbers>

#include "op_host/common/elementwise/functions.h"
#include "op_host/math/logarithms.ops.h"

namespace opapi::ops {
namespace {

// Zero where x is, unless y is NaN.
template <class X, class Y>
void times_logarithm(Plan& plan, DType dtype, Op logarithm, const X& x, const Y& y, const Dims& shape,
                     const Tensor& out) {
  Formula f(plan, at_least_float(dtype));
  const Value factor = f(x);
  const Value argument = f(y);
  write_cast(out, shape,
             where(factor, factor * call(logarithm, argument), where(equal(argument, argument), 0, argument)));
}

void add_powers(Plan& plan, double log_of_base, const Tensor& self, const Tensor& other, const Tensor& out) {
  Formula f(plan, out.dtype);
  const Value a = f(self);
  const Value b = f(other);
  const Value larger = maximum(a, b);
  const Value smaller = minimum(a, b);
  // Equal infinities have no difference, and a NaN reaches the result through `larger` alone.
  const Value gap = where(smaller < larger, smaller - larger, 0);
  f.write(out, add_scaled(larger, call(Op::kSoftplus, scaled(gap, log_of_base)), f(1 / log_of_base)));
}

}  // namespace

void XLogYTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  times_logarithm(plan, promote(self, other), Op::kLog, self, other, broadcast_shape(self, other), out);
}

void XLogYScalarOther(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  require_castable(other, DType::kF64);
  times_logarithm(plan, promote(self, other, out), Op::kLog, self, other, self.shape, out);
}

void XLogYScalarSelf(Plan& plan, const Scalar& self, const Tensor& other, const Tensor& out) {
  require_castable(self, DType::kF64);
  times_logarithm(plan, promote(other, self, out), Op::kLog, self, other, other.shape, out);
}

void Xlog1py(Plan& plan, const Tensor& x, const Tensor& y, const Tensor& z) {
  require_same_dtype(y, x);
  require_same_dtype(z, x);
  times_logarithm(plan, x.dtype, Op::kLog1p, x, y, broadcast_shape(x, y), z);
}

void LogAddExp(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  add_powers(plan, 1, self, other, out);
}

void LogAddExp2(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  add_powers(plan, std::numbers::ln2, self, other, out);
}

}  // namespace opapi::ops
