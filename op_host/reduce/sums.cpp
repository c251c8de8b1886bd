// Sums, products, and the statistics that are built on them.
#include <cmath>

#include "op_host/elementwise/copy.h"
#include "op_host/reduce/statistics.h"
#include "op_host/reduce/sums.ops.h"

namespace opapi::ops {
namespace {

// Booleans add as "or" and multiply as "and".
Combine for_dtype(Combine combine, DType dtype) {
  if (dtype != DType::kBool) return combine;
  return combine == Combine::kSum ? Combine::kMax : Combine::kMin;
}

void total(Plan& plan, Combine combine, const Reduction& over, Value term, const Tensor& out) {
  if (over.count() == 0) return fill(plan, out, combine == Combine::kSum ? 0 : 1);
  over.run(for_dtype(combine, out.dtype), term, out);
}

void require_real_if_empty(const Tensor& self, const Tensor& out) {
  require(!self.empty() || !is_complex(out.dtype), out, " must not be complex when ", self, " is empty, got ",
          out.dtype);
}

void product_over(Plan& plan, const Tensor& self, IntArray dims, bool keep_dims, DType dtype, const Tensor& out) {
  require_dtype_argument(dtype, out);
  require_convertible(self, dtype);
  const Reduction over(plan, self.shape, dims);
  total(plan, Combine::kProduct, over, Term(plan, self, dtype), over.output(out, keep_dims));
}

}  // namespace

void vector_norm(Plan& plan, const Reduction& over, const Tensor& x, double p, const Tensor& out) {
  if (over.count() == 0) return fill(plan, out, 0);
  Formula f(plan, DType::kF32);
  const Value value = f(x);
  if (p == 2) return over.sum(value * value, out, {{Op::kSqrt}});
  if (p == 0) return over.sum(not_equal(value, 0), out);
  const Value size = call(Op::kAbs, value);
  if (p == 1) return over.sum(size, out);
  if (std::isinf(p)) return over.run(p > 0 ? Combine::kMax : Combine::kMin, size, out);
  over.sum(call(Op::kPow, size, p), out, {{Op::kPow, 1 / p}});
}

void ReduceSum(Plan& plan, const Tensor& self, IntArray dims, bool keepDims, DType dtype, const Tensor& out) {
  require_dtype_argument(dtype, out);
  require_real_if_empty(self, out);
  const Reduction over(plan, self.shape, dims, "dims");
  total(plan, Combine::kSum, over, Term(plan, self, dtype), over.output(out, keepDims));
}

void ReduceNansum(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, DType dtype, const Tensor& out) {
  if (!is_float(self.dtype)) return ReduceSum(plan, self, dim, keepDim, dtype, out);
  require_dtype_argument(dtype, out);
  require_convertible(self, dtype);
  const Reduction over(plan, self.shape, dim);
  Formula f(plan, dtype);
  const Value x = f(self);
  over.sum(where(equal(x, x), x, 0), over.output(out, keepDim));
}

void ReduceLogSum(Plan& plan, const Tensor& data, IntArray axes, bool keepDims, bool noopWithEmptyAxes,
                  const Tensor& reduce) {
  require_same_dtype(reduce, data);
  if (axes.empty() && noopWithEmptyAxes) {
    require_shape(reduce, data.shape);
    return copy(plan, reduce, data);
  }
  const Reduction over(plan, data.shape, axes, "axes");
  over.sum(Term(plan, data), over.output(reduce, keepDims), {{Op::kLog}});
}

void Mean(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, DType dtype, const Tensor& out) {
  require_convertible(self, dtype);
  require_castable(dtype, out);
  require_real_if_empty(self, out);
  const Reduction over(plan, self.shape, dim);
  const Tensor target = over.output(out, keepDim);
  const Tensor result = dtype == out.dtype ? target : over.temporary(dtype);
  // A mean of integers is truncated, and their sum must not wrap.
  const bool wraps = is_integer(dtype) && promote_types(self.dtype, dtype) != dtype;
  over.mean(Term(plan, wraps ? clone(plan, self, dtype) : self, is_integer(dtype) ? DType::kF64 : dtype), result);
  if (dtype != out.dtype) copy(plan, target, result);
}

void MeanV2(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, bool noopWithEmptyAxes, const Tensor& out) {
  require_same_dtype(out, self);
  if (!dim.empty() || !noopWithEmptyAxes) return Mean(plan, self, dim, keepDim, self.dtype, out);
  require_shape(out, self.shape);
  copy(plan, out, self);
}

void Prod(Plan& plan, const Tensor& self, DType dtype, const Tensor& out) {
  product_over(plan, self, {}, false, dtype, out);
}

void ProdDim(Plan& plan, const Tensor& self, int64_t dim, bool keepDim, DType dtype, const Tensor& out) {
  product_over(plan, self, {&dim, 1}, keepDim, dtype, out);
}

void LogSumExp(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, const Tensor& out) {
  const Reduction over(plan, self.shape, dim);
  const Tensor target = over.output(out, keepDim);
  const Tensor shift = over.temporary(DType::kF32);
  const Tensor logarithm = over.temporary(DType::kF32);
  over.run(Combine::kMax, Term(plan, self, DType::kF32), shift);
  Formula finite(plan, DType::kF32);
  const Value largest = finite(shift);
  finite.write(shift, where(call(Op::kAbs, largest) < INFINITY, largest, 0));
  Formula f(plan, DType::kF32);
  const Value x = f(self);
  over.sum(call(Op::kExp, x - f(shift)), logarithm, {{Op::kLog}});
  Formula sum(plan, DType::kF32);
  sum.write(target, sum(logarithm) + shift);
}

void Norm(Plan& plan, const Tensor& self, const Scalar& pScalar, IntArray dim, bool keepdim, const Tensor& out) {
  require_castable(pScalar, DType::kF32);
  const Reduction over(plan, self.shape, dim);
  vector_norm(plan, over, self, pScalar.as<float>(), over.output(out, keepdim));
}

void LinalgVectorNorm(Plan& plan, const Tensor& self, const Scalar& ord, IntArray dims, bool keepDims, DType dtype,
                      const Tensor& out) {
  require_dtype_argument(dtype, out);
  require(dtype == self.dtype || dtype == DType::kF32, "dtype must be DT_FLOAT or that of ", self, ", got ", dtype);
  require_castable(ord, DType::kF32);
  const Reduction over(plan, self.shape, dims, "dims");
  vector_norm(plan, over, self, ord.as<float>(), over.output(out, keepDims));
}

}  // namespace opapi::ops
