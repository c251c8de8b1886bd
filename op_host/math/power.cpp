#include <cmath>

#include "op_host/common/elementwise/functions.h"
#include "op_host/math/power.ops.h"
#include "op_host/math/promotion.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

DType not_bool(DType promoted) {
  require(promoted != DType::kBool, "self and exponent must not both be ", promoted);
  return promoted;
}

void require_valid_exponent(const Scalar& exponent, DType dtype) {
  const auto given = exponent.as<double>();
  const auto held = exponent.to(dtype).as<double>();
  require(is_integer(dtype) || std::isfinite(held) == std::isfinite(given), "exponent must be in the range of ", dtype,
          ", got ", given);
  require(!is_integer(dtype) || given >= 0, "exponent must not be negative for integers, got ", given);
}

}  // namespace

void PowScalarTensor(Plan& plan, const Scalar& self, const Tensor& exponent, const Tensor& out) {
  require_castable(promote_by_width(exponent, self, out), out);
  Formula f(plan, not_bool(promote_by_kind(exponent, self, out)));
  f.write(out, power(f(rounded_to(f.dtype(), self)), f(exponent)));
}

void PowTensorScalar(Plan& plan, const Tensor& self, const Scalar& exponent, const Tensor& out) {
  require_castable(promote_by_width(self, exponent, out), out);
  Formula f(plan, not_bool(promote_by_kind(self, exponent, out)));
  if (capabilities().math.checks_exponents && !self.empty()) require_valid_exponent(exponent, f.dtype());
  f.write(out, power(f(self), f(rounded_to(f.dtype(), exponent))));
}

void PowTensorTensor(Plan& plan, const Tensor& self, const Tensor& exponent, const Tensor& out) {
  Formula f(plan, not_bool(promote(self, exponent)));
  const Value base = f(self);
  f.write(out, call(Op::kPow, base, exponent));
}

}  // namespace opapi::ops
