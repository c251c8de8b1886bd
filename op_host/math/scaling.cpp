// Outer products, and scaling by masks, channels and loss scales.
#include <cmath>

#include "op_host/common/elementwise/functions.h"
#include "op_host/common/scalars.h"
#include "op_host/math/scaling.ops.h"

namespace opapi::ops {
namespace {

Dims outer_shape(const Tensor& column, const Tensor& row) {
  require_rank(column, 1, 1);
  require_rank(row, 1, 1);
  return {column.size(0), row.size(0)};
}

Scalar addr_factor(const std::optional<Scalar>& factor, DType dtype) {
  if (!factor) return 1;
  require_castable(*factor, dtype == DType::kBool ? DType::kI64 : dtype);
  require(factor->dtype != DType::kBool || dtype == DType::kBool, factor->name,
          " may be DT_BOOL only if the tensors are, got tensors of ", dtype);
  return as_element(*factor, dtype);
}

}  // namespace

// With a beta of 0, not even a NaN of `self` reaches the result.
void Addr(Plan& plan, const Tensor& self, const Tensor& vec1, const Tensor& vec2,
          const std::optional<Scalar>& betaOptional, const std::optional<Scalar>& alphaOptional, const Tensor& out) {
  const Tensor base = self.broadcast_to(outer_shape(vec1, vec2));
  Formula f(plan, promote_types(self.dtype, promote(vec1, vec2)));
  const Scalar beta = addr_factor(betaOptional, f.dtype());
  const Value column = scaled(f(vec1.unsqueeze(1)), addr_factor(alphaOptional, f.dtype()));
  if (base.empty()) return;
  write_cast(out, base.shape, beta.equals(0) ? column * vec2 : call(Op::kMulAdd, column, vec2, scaled(f(base), beta)));
}

void Ger(Plan& plan, const Tensor& self, const Tensor& vec2, const Tensor& out) {
  require_shape(out, outer_shape(self, vec2));
  apply_binary(plan, promote(self, vec2), Op::kMul, self.unsqueeze(1), vec2, out);
}

void MaskedScale(Plan& plan, const Tensor& self, const Tensor& mask, float scale, const Tensor& out) {
  require_alike(self, {out});
  require_shape(mask, self.shape);
  Formula f(plan, DType::kF32);
  f.write(out, f(self) * mask * scale);
}

void Scale(Plan& plan, const Tensor& x, const Tensor& scale, const std::optional<Tensor>& bias, int64_t axis,
           int64_t numAxes, bool scaleFromBlob, const Tensor& y) {
  require_alike(x, {y});
  require_same_dtype(scale, x);
  if (bias) require_alike(scale, {*bias});
  const int first = wrap_dim(axis, x.rank(), "axis");
  const int room = x.rank() - first;
  require(numAxes >= -1 && (!scaleFromBlob || numAxes <= room), "numAxes must be in [-1, ", room, "] for axis ", axis,
          ", got ", numAxes);
  const bool is_single = scaleFromBlob ? numAxes == 0 : scale.shape == Dims{1};
  const int count = is_single        ? 0
                    : !scaleFromBlob ? std::min(scale.rank(), room)
                    : numAxes == -1  ? room
                                     : static_cast<int>(numAxes);
  Dims shape(std::span<const int64_t>(x.shape).subspan(first, count));
  require_shape(scale, is_single && scale.rank() > 0 ? Dims{1} : shape);
  shape.resize(room, 1);
  Formula f(plan, x.dtype);
  const Value factor = f(scale.reshape(shape));
  f.write(y, bias ? call(Op::kMulAdd, x, factor, bias->reshape(shape)) : factor * x);
}

// Computed in double, which holds the tracker too.
void AmpUpdateScale(Plan& plan, const Tensor& currentScale, const Tensor& growthTracker, const Tensor& foundInf,
                    double growthFactor, double backoffFactor, int64_t growthInterval, const Tensor& updatedScale,
                    const Tensor& updatedGrowthTracker) {
  constexpr aclnnStatus kStatus = ACLNN_ERR_INNER_TILING_ERROR;
  require_same_dtype(foundInf, currentScale);
  require_same_dtype(updatedScale, currentScale);
  check(growthInterval >= 1 && growthInterval <= INT32_MAX, kStatus, "growthInterval must be in [1, ", INT32_MAX,
        "], got ", growthInterval);
  Formula f(plan, DType::kF64);
  const Value scale = f(only_element(currentScale, kStatus));
  const Value count = f(only_element(growthTracker, kStatus)) + 1;
  const Value found = f(only_element(foundInf, kStatus));
  const Value is_due = equal(count, growthInterval);
  const Value grown = f.round_to(currentScale.dtype, scale * static_cast<float>(growthFactor));
  const Value kept = where(is_due * (absolute(grown) < HUGE_VAL), grown, scale);
  f.store(only_element(updatedScale, kStatus), where(found, scale * static_cast<float>(backoffFactor), kept));
  f.store(only_element(updatedGrowthTracker, kStatus), where(found, 0, where(is_due, 0, count)));
  f.launch("AmpUpdateScale");
}

}  // namespace opapi::ops
