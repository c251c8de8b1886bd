// The largest and smallest elements, their places, and All and Any.
#include "op_host/common/elementwise/copy.h"
#include "op_host/reduce/extremes.ops.h"
#include "op_host/reduce/statistics.h"

namespace opapi::ops {
namespace {

void extreme(Plan& plan, Combine combine, const Tensor& self, IntArray dims, bool keep_dims, const Tensor& out,
             const char* parameter = "dim") {
  require_same_dtype(out, self);
  const Reduction over(plan, self.shape, dims, parameter);
  if (!dims.empty()) over.require_elements(self);
  const Tensor target = exact_output(over, dims, out, keep_dims);
  if (!self.empty()) over.run(combine, Term(plan, self), target);
}

void extreme_of_all(Plan& plan, Combine combine, const Tensor& self, const Tensor& out) {
  if (self.empty() || out.empty()) return;
  const Reduction over(plan, self.shape, IntArray());
  produce_contiguous(plan, over.output(out, false), self.dtype,
                     [&](const Tensor& target) { over.run(combine, Term(plan, self), target); });
}

void both_extremes(Plan& plan, const Reduction& over, const Tensor& self, bool keep_dims, const Tensor& least,
                   const Tensor& most) {
  require_same_dtype(least, self);
  require_same_dtype(most, self);
  if (self.empty()) return;
  const Tensor input = apart_from(plan, self, least);
  over.run(Combine::kMin, Term(plan, input), over.output(least, keep_dims));
  over.run(Combine::kMax, Term(plan, input), over.output(most, keep_dims));
}

void locate(Plan& plan, Combine combine, const Tensor& self, int64_t dim, bool keep_dims, std::optional<Tensor> values,
            const Tensor& indices) {
  const Reduction over(plan, self.shape, dim);
  if (values) require_same_dtype(*values, self);
  if (self.empty()) return;
  require_room_for_index(indices, over.count() - 1);
  if (values) values = over.output(*values, keep_dims);
  over.find(combine, Term(plan, self), values, over.output(indices, keep_dims));
}

}  // namespace

void Amax(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, const Tensor& out) {
  extreme(plan, Combine::kMax, self, dim, keepDim, out);
}

void Amin(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, const Tensor& out) {
  extreme(plan, Combine::kMin, self, dim, keepDim, out);
}

void Max(Plan& plan, const Tensor& self, const Tensor& out) { extreme_of_all(plan, Combine::kMax, self, out); }

void Min(Plan& plan, const Tensor& self, const Tensor& out) { extreme_of_all(plan, Combine::kMin, self, out); }

void MaxV2(Plan& plan, const Tensor& self, IntArray dims, bool keepDims, bool noopWithEmptyDims, const Tensor& out) {
  if (!dims.empty() || !noopWithEmptyDims) return extreme(plan, Combine::kMax, self, dims, keepDims, out, "dims");
  require_same_dtype(out, self);
  require_shape(out, self.shape);
  copy(plan, out, self);
}

void Aminmax(Plan& plan, const Tensor& self, IntArray dim, bool keepDim, const Tensor& minOut, const Tensor& maxOut) {
  const Reduction over(plan, self.shape, dim);
  over.require_elements(self);
  require(dim.size() == 1 || !self.empty(), "dim must hold one dim for an empty self, got ", dim);
  both_extremes(plan, over, self, keepDim, minOut, maxOut);
}

void AminmaxAll(Plan& plan, const Tensor& self, const Tensor& minOut, const Tensor& maxOut) {
  both_extremes(plan, Reduction(plan, self.shape, IntArray()), self, false, minOut, maxOut);
}

void MaxDim(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Tensor& out, const Tensor& indices) {
  locate(plan, Combine::kArgMax, self, dim, keepdim, out, indices);
}

void MinDim(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Tensor& out, const Tensor& indices) {
  locate(plan, Combine::kArgMin, self, dim, keepdim, out, indices);
}

void ArgMax(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Tensor& out) {
  locate(plan, Combine::kArgMax, self, dim, keepdim, std::nullopt, out);
}

void ArgMin(Plan& plan, const Tensor& self, int64_t dim, bool keepdim, const Tensor& out) {
  Reduction(plan, self.shape, dim).require_elements(self);
  locate(plan, Combine::kArgMin, self, dim, keepdim, std::nullopt, out);
}

void All(Plan& plan, const Tensor& self, IntArray dim, bool keepdim, const Tensor& out) {
  const Reduction over(plan, self.shape, dim);
  const Tensor target = exact_output(over, dim, out, keepdim);
  if (self.empty()) return fill(plan, out, true);
  over.run(Combine::kMin, Term(plan, self, DType::kBool), target);
}

void Any(Plan& plan, const Tensor& self, IntArray dim, bool keepdim, const Tensor& out) {
  Dims distinct;
  for (const int64_t given : dim) {
    const int axis = wrap_dim(given, self.rank());
    if (std::ranges::find(distinct, axis) == distinct.end()) distinct.push_back(axis);
  }
  if (self.empty()) return fill(plan, out, false);
  const Reduction over(plan, self.shape, distinct);
  over.run(Combine::kMax, Term(plan, self, DType::kBool), over.output(out, keepdim));
}

void GlobalMaxPool(Plan& plan, const Tensor& self, const Tensor& out) {
  const Reduction over = over_each_channel(plan, self, out);
  over.require_elements(self);
  over.run(Combine::kMax, Term(plan, self), out);
}

void Equal(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  Formula f(plan, promote(self, other));
  const Reduction over(plan, self.shape, IntArray());
  require_shape(out, {1});
  const Tensor target = over.output(out, false);
  if (self.shape != other.shape || self.empty()) return fill(plan, target, self.shape == other.shape);
  const Value x = f(self);
  over.run(Combine::kMin, equal(x, other), target);
}

}  // namespace opapi::ops
