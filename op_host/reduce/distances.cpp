// Distances between vectors, and limits on their length.
#include <cmath>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/program.h"
#include "op_host/reduce/distances.ops.h"
#include "op_host/reduce/statistics.h"

namespace opapi::ops {
namespace {

void require_order(float p) { require(p >= 0, "p must be 0 or more, got ", p); }

// Points with few coordinates are compared side by side, so each coordinate gets its own row. Otherwise each point
// does.
Tensor laid_out(Plan& plan, const Tensor& points) {
  if (points.size(-1) < kShortRow) return contiguous(plan, points.transpose(-1, -2)).transpose(-1, -2);
  return points.stride(-1) > 1 ? clone(plan, points) : points;
}

// Between the vectors along the last axis, which `out` lacks.
void distances(Plan& plan, const Tensor& a, const Tensor& b, float p, const Tensor& out) {
  Formula f(plan, norm_dtype(p));
  const Value first = f(a);
  vector_norm(plan, Reduction(plan, broadcast_shape(a, b), -1), first - f(b), p, out.unsqueeze(-1));
}

void require_points(const Tensor& x1, const Tensor& x2) {
  require_rank(x1, 2, 8);
  require_rank(x2, 2, 8);
  require_same_dtype(x2, x1);
  require(x1.size(-1) == x2.size(-1), x2, " must have the last dim of ", x1, ", ", x1.size(-1), ", got ", x2.shape);
}

// The shape of the distances from each row of x1 to each row of x2.
Dims pairs_of(const Tensor& x1, const Tensor& x2) {
  require_points(x1, x2);
  Dims shape = broadcast_shape(x1.unsqueeze(-2), x2.unsqueeze(-3));
  shape.pop_back();
  return shape;
}

}  // namespace

void Cdist(Plan& plan, const Tensor& x1, const Tensor& x2, float p, int64_t compute_mode, const Tensor& out) {
  require_points(x1, x2);
  require_same_dtype(out, x1);
  require_order(p);
  require(p != 2 || compute_mode == 2, "compute_mode must be 2 when p is 2, got ", compute_mode);
  const auto has_no_rows = [](const Tensor& x) { return product(IntArray(x.shape).first(x.rank() - 1)) == 0; };
  if (has_no_rows(x1) || has_no_rows(x2)) return;
  const Dims shape = pairs_of(x1, x2);
  check(out.shape == shape, ACLNN_ERR_INNER_NULLPTR, out, " must have shape ", shape, ", got ", out.shape);
  distances(plan, x1.unsqueeze(-2), laid_out(plan, x2).unsqueeze(-3), p, out);
}

void CdistBackward(Plan& plan, const Tensor& grad, const Tensor& x1, const Tensor& x2, const Tensor& cdist, float p,
                   const Tensor& out) {
  require_shape(grad, pairs_of(x1, x2));
  require_shape(cdist, grad.shape);
  Dims shape = grad.shape;
  shape.back() = x1.size(-1);
  require_shape(x1, shape);
  require_shape(out, shape);
  for (const Tensor* tensor : {&x1, &cdist, &out}) require_same_dtype(*tensor, grad);
  if (p == -1) p = INFINITY;  // As the chip's kernel names it.
  require_order(p);
  if (p == 0) return fill(plan, out, 0);

  const Tensor a = x1.unsqueeze(-2);
  const Tensor b = x2.unsqueeze(-3);
  Tensor weights = grad;
  if (p != 1 && !std::isinf(p)) {
    weights = plan.temporary(grad.shape, DType::kF32);
    Formula f(plan, DType::kF32);
    const Value distance = f(cdist);
    f.write(weights, where(equal(distance, 0), 0, grad / (p == 2 ? distance : call(Op::kPow, distance, p - 1))));
  }
  Formula f(plan, DType::kF32);
  const Value from = f(a);
  const Value gap = from - f(b);
  const Value sign = (gap > 0) - (gap < 0);
  const Value size = call(Op::kAbs, gap);
  Value slope = p == 2 ? gap : sign;
  if (std::isinf(p)) {
    slope = sign * equal(f.round_to(cdist.dtype, size), cdist.unsqueeze(-1));
  } else if (p != 1 && p != 2) {
    slope = where(equal(gap, 0), 0, sign * call(Op::kPow, size, p - 1));
  }
  Reduction(plan, broadcast_shape(a, b), -2).sum(slope * weights.unsqueeze(-1), out.unsqueeze(-2));
}

void Pdist(Plan& plan, const Tensor& self, float p, const Tensor& out) {
  require_rank(self, 2, 2);
  require_same_dtype(out, self);
  require_order(p);
  const int64_t rows = self.size(0);
  require(rows <= INT32_MAX, self, " must have at most ", INT32_MAX, " rows, got ", rows);
  require_shape(out, {rows * (rows - 1) / 2});
  const Tensor x = apart_from(plan, laid_out(plan, self), out);
  for (int64_t row = 0, at = 0; row + 1 < rows; ++row) {
    const int64_t later = rows - row - 1;
    distances(plan, x.narrow(0, row + 1, later), x.narrow(0, row, 1), p, out.narrow(0, at, later));
    at += later;
  }
}

void Renorm(Plan& plan, const Tensor& self, const Scalar& p, int64_t dim, const Scalar& maxNorm, const Tensor& out) {
  require_rank(self, 2, 8);
  require_same_dtype(out, self);
  require_shape(out, self.shape);
  require_order(p.as<float>());
  require(maxNorm.as<float>() >= 0, "maxNorm must be 0 or more, got ", maxNorm.as<float>());
  Dims others;
  for (int axis = 0; axis < self.rank(); ++axis) others.push_back(axis);
  others.erase(wrap_dim(dim, self.rank()));
  const Reduction over(plan, self.shape, others);
  const Tensor scale = over.temporary(DType::kF32);
  vector_norm(plan, over, self, p.as<float>(), scale);
  Formula limit(plan, DType::kF32);
  const Value norm = limit(scale);
  limit.write(scale, where(norm > maxNorm, maxNorm / (norm + 1e-7), 1));
  Formula f(plan, DType::kF32);
  const Value x = f(self);
  f.write(out, x * scale);
}

}  // namespace opapi::ops
