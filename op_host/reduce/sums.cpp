// Sums, products, and the statistics that are built on them.
#include <cmath>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/reduce/statistics.h"
#include "op_host/reduce/sums.ops.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

// Booleans add as "or" and multiply as "and".
Combine for_dtype(Combine combine, DType dtype) {
  if (dtype != DType::kBool) return combine;
  return combine == Combine::kSum ? Combine::kMax : Combine::kMin;
}

// An empty input gives every element of `out` this value, whatever the shape of `out`.
void fill_for_empty(Plan& plan, const Tensor& self, const Tensor& out, double value) {
  require(!is_complex(out.dtype), out, " must not be complex when ", self, " is empty, got ", out.dtype);
  fill(plan, out, value);
}

void total(Plan& plan, Combine combine, const Reduction& over, const Tensor& self, bool keep_dims, DType dtype,
           const Tensor& out) {
  require_dtype_argument(dtype, out);
  if (self.empty()) return fill_for_empty(plan, self, out, combine == Combine::kSum ? 0 : 1);
  over.run(for_dtype(combine, dtype), Term(plan, self, dtype), over.output(out, keep_dims));
}

// A complex input counts by its real part, as the chip casts it to a float.
void norm(Plan& plan, const Tensor& self, const Scalar& order, IntArray dims, const char* parameter, bool keep_dims,
          const Tensor& out) {
  require_castable(order, DType::kF32);
  const auto p = order.as<float>();
  const Reduction over(plan, self.shape, dims, parameter);
  const Tensor target = exact_output(over, dims, out, keep_dims);
  if (widened(self.dtype) == DType::kF32 && widened(out.dtype) == DType::kF32) {
    return vector_norm(plan, over, self, p, target);
  }
  produce_contiguous(plan, target, DType::kF64,
                     [&](const Tensor& wide) { vector_norm(plan, over, Term(plan, self, DType::kF64), p, wide); });
}

void variance(Plan& plan, const Tensor& self, std::optional<IntArray> dim, int64_t correction, bool keep_dims,
              bool root, const Tensor& out, std::optional<Tensor> means = std::nullopt) {
  const Reduction over(plan, self.shape, dim.value_or(IntArray()));
  // Only the deviations take any shape of one element, and only with no dims.
  const auto output = [&](const Tensor& given) {
    const IntArray dims = dim.value_or(IntArray());
    return root && dims.empty() ? over.output(given, keep_dims) : exact_output(over, dims, given, keep_dims);
  };
  const Tensor target = output(out);
  if (means) means = output(*means);
  const Then divide{Op::kDiv, std::max(0.0, static_cast<double>(over.count()) - static_cast<double>(correction))};
  if (root) return over.moments(Term(plan, self), target, means, {divide, {Op::kSqrt}});
  over.moments(Term(plan, self), target, means, {divide});
}

}  // namespace

void vector_norm(Plan& plan, const Reduction& over, Value value, double p, const Tensor& out) {
  if (over.count() == 0) return fill(plan, out, 0);
  if (p == 2) return over.sum(value * value, out, {{Op::kSqrt}});
  if (p == 0) return over.sum(not_equal(value, 0), out);
  const Value size = call(Op::kAbs, value);
  if (p == 1) return over.sum(size, out);
  if (std::isinf(p)) return over.run(p > 0 ? Combine::kMax : Combine::kMin, size, out);
  // In double, these forms are precise enough for a result in float, and faster than a general power.
  const Value term = p == 3 || p == 0.5 ? power(size, (*size.formula)(p)) : call(Op::kExp, call(Op::kLog, size) * p);
  over.sum(term, out, {{Op::kPow, 1 / p}});
}

Reduction over_each_channel(Plan& plan, const Tensor& self, const Tensor& out) {
  require_rank(self, 4, 8);
  require_same_dtype(out, self);
  constexpr int64_t kSpatial[] = {2, 3, 4, 5, 6, 7};
  const Reduction over(plan, self.shape, IntArray(kSpatial, self.rank() - 2));
  require_shape(out, over.kept_shape());
  return over;
}

void ReduceSum(Plan& plan, const Tensor& self, IntArray dims, bool keepDims, DType dtype, const Tensor& out) {
  total(plan, Combine::kSum, Reduction(plan, self.shape, dims, "dims"), self, keepDims, dtype, out);
}

void ReduceNansum(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, DType dtype, const Tensor& out) {
  require_dtype_argument(dtype, out);
  require_convertible(self, dtype);
  if (!is_float(self.dtype) || self.empty()) return ReduceSum(plan, self, dim, keepDim, dtype, out);
  const Reduction over(plan, self.shape, dim);
  Formula f(plan, dtype);
  const Value x = f(self);
  over.sum(where(equal(x, x), x, 0), over.output(out, keepDim));
}

void ReduceLogSum(Plan& plan, const Tensor& data, IntArray axes, bool keepDims, bool noopWithEmptyAxes,
                  const Tensor& reduce) {
  const Reduction over(plan, data.shape, axes, "axes");
  if (data.empty()) return fill(plan, reduce, 0);
  require_same_dtype(reduce, data);
  if (axes.empty() && noopWithEmptyAxes) {
    require_shape(reduce, data.shape);
    return copy(plan, reduce, data);
  }
  over.sum(Term(plan, data), over.output(reduce, keepDims), {{Op::kLog}});
}

void Mean(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, DType dtype, const Tensor& out) {
  require_convertible(self, dtype);
  require_castable(dtype, out);
  const Reduction over(plan, self.shape, dim);
  if (self.empty()) return fill_for_empty(plan, self, out, is_integer(out.dtype) ? 0 : NAN);
  const Tensor target = over.output(out, keepDim);
  const Tensor result = dtype == out.dtype ? target : over.temporary(dtype);
  // A mean of integers is truncated, and their sum must not wrap.
  const bool wraps = is_integer(dtype) && promote_types(self.dtype, dtype) != dtype;
  over.mean(Term(plan, wraps ? clone(plan, self, dtype) : self, is_integer(dtype) ? DType::kF64 : dtype), result);
  if (dtype != out.dtype) copy(plan, target, result);
}

void MeanV2(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, bool noopWithEmptyAxes, const Tensor& out) {
  require_same_dtype(out, self);
  if (!dim.empty() || !noopWithEmptyAxes || self.empty()) return Mean(plan, self, dim, keepDim, self.dtype, out);
  require_shape(out, self.shape);
  copy(plan, out, self);
}

void Prod(Plan& plan, const Tensor& self, DType dtype, const Tensor& out) {
  total(plan, Combine::kProduct, Reduction(plan, self.shape, IntArray()), self, false, dtype, out);
}

void ProdDim(Plan& plan, const Tensor& self, int64_t dim, bool keepDim, DType dtype, const Tensor& out) {
  total(plan, Combine::kProduct, Reduction(plan, self.shape, dim), self, keepDim, dtype, out);
}

void LogSumExp(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, const Tensor& out) {
  const Reduction over(plan, self.shape, dim);
  const Tensor target = exact_output(over, dim, out, keepDim);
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
  norm(plan, self, pScalar, dim, "dim", keepdim, out);
}

void LinalgVectorNorm(Plan& plan, const Tensor& self, const Scalar& ord, IntArray dims, bool keepDims, DType dtype,
                      const Tensor& out) {
  require_dtype_argument(dtype, out);
  require(dtype == self.dtype || dtype == DType::kF32 || capabilities().reduce.casts_any_norm,
          "dtype must be DT_FLOAT or that of ", self, ", got ", dtype);
  norm(plan, self, ord, dims, "dims", keepDims, out);
}

void VarCorrection(Plan& plan, const Tensor& self, std::optional<IntArray> dim, int64_t correction, bool keepdim,
                   const Tensor& out) {
  variance(plan, self, dim, correction, keepdim, false, out);
}

void VarMean(Plan& plan, const Tensor& self, std::optional<IntArray> dim, int64_t correction, bool keepdim,
             const Tensor& varOut, const Tensor& meanOut) {
  variance(plan, self, dim, correction, keepdim, false, varOut, meanOut);
}

void Std(Plan& plan, const Tensor& self, std::optional<IntArray> dim, int64_t correction, bool keepdim,
         const Tensor& out) {
  variance(plan, self, dim, correction, keepdim, true, out);
}

void StdMeanCorrection(Plan& plan, const Tensor& self, std::optional<IntArray> dim, int64_t correction, bool keepdim,
                       const Tensor& stdOut, const Tensor& meanOut) {
  if (!capabilities().reduce.casts_deviation_and_mean) {
    for (const Tensor* out : {&stdOut, &meanOut}) require_same_dtype(*out, self);
  }
  variance(plan, self, dim, correction, keepdim, true, stdOut, meanOut);
}

void Dot(Plan& plan, const Tensor& self, const Tensor& tensor, const Tensor& out) {
  require_rank(self, 1, 1);
  require_shape(tensor, self.shape);
  require_rank(out, 0, 0);
  require_same_dtype(tensor, self);
  require_same_dtype(out, self);
  Formula f(plan, self.dtype);
  const Value x = f(self);
  Reduction(plan, self.shape, 0).sum(x * tensor, out.unsqueeze(0));
}

void Trace(Plan& plan, const Tensor& self, const Tensor& out) {
  require_rank(self, 2, 2);
  require_rank(out, 0, 0);
  const DType dtype = is_float(self.dtype) || is_complex(self.dtype) ? self.dtype : DType::kI64;
  require(out.dtype == dtype, out, " must have dtype ", dtype, ", got ", out.dtype);
  Tensor diagonal = self;
  diagonal.shape = {std::min(self.size(0), self.size(1))};
  diagonal.strides = {self.stride(0) + self.stride(1)};
  Reduction(plan, diagonal.shape, 0).sum(Term(plan, diagonal, dtype), out.unsqueeze(0));
}

void GlobalAveragePool(Plan& plan, const Tensor& self, const Tensor& out) {
  over_each_channel(plan, self, out).mean(Term(plan, self), out);
}

}  // namespace opapi::ops
