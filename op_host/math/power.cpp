#include <cmath>

#include "op_host/elementwise/formula.h"
#include "op_host/math/power.ops.h"

namespace opapi::ops {
namespace {

DType not_bool(DType promoted) {
  require(promoted != DType::kBool, "self and exponent must not both be ", promoted);
  return promoted;
}

// The common exponents have cheaper forms.
Value power(Value x, const Scalar& exponent) {
  if (exponent.equals(2)) return x * x;
  if (exponent.equals(3)) return x * x * x;
  if (exponent.equals(0.5)) return call(Op::kSqrt, x);
  if (exponent.equals(-0.5)) return 1 / call(Op::kSqrt, x);
  if (exponent.equals(-1)) return 1 / x;
  return call(Op::kPow, x, exponent);
}

}  // namespace

void PowScalarTensor(Plan& plan, const Scalar& self, const Tensor& exponent, const Tensor& out) {
  Formula f(plan, promote(exponent, self, out));
  f.write(out, call(Op::kPow, self, f(exponent)));
}

void PowTensorScalar(Plan& plan, const Tensor& self, const Scalar& exponent, const Tensor& out) {
  Formula f(plan, not_bool(promote(self, exponent, out)));
  const auto given = exponent.as<double>();
  const auto held = exponent.to(f.dtype()).as<double>();
  const bool fits = is_integer(f.dtype()) ? held == given : std::isfinite(held) == std::isfinite(given);
  require(fits, "exponent must be in the range of ", f.dtype(), ", got ", given);
  require(!is_integer(f.dtype()) || given >= 0, "exponent must not be negative for integers, got ", given);
  f.write(out, power(f(self), exponent));
}

void PowTensorTensor(Plan& plan, const Tensor& self, const Tensor& exponent, const Tensor& out) {
  Formula f(plan, not_bool(promote(self, exponent)));
  const Value base = f(self);
  f.write(out, call(Op::kPow, base, exponent));
}

}  // namespace opapi::ops
