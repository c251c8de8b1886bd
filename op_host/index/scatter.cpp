#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/formula.h"
#include "op_host/common/scalars.h"
#include "op_host/common/selection/selection.h"
#include "op_host/index/scatter.ops.h"
#include "op_host/shape/views.h"
#include "op_host/sort/search.ops.h"
#include "op_host/sort/sorting.h"
#include "op_kernel/index/aicpu/index_lists.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

std::optional<Op> reduction(int64_t reduce) {
  constexpr std::optional<Op> kOps[] = {std::nullopt, Op::kAdd, Op::kMul, Op::kMax, Op::kMin};
  require(reduce >= 0 && reduce < std::ssize(kOps),
          "reduce must be 0 (none), 1 (add), 2 (mul), 3 (max) or 4 (min), got ", reduce);
  return kOps[reduce];
}

// The same for a tensor, which must be ordered if it is compared.
std::optional<Op> reduction(int64_t reduce, const Tensor& self) {
  const std::optional<Op> op = reduction(reduce);
  require(reduce < 3 || !is_complex(self.dtype), "reduce ", reduce, " needs a real self, got ", self.dtype);
  return op;
}

void require_same_rank(const Tensor& tensor, const Tensor& self) {
  if (!capabilities().index.scatter_takes_mixed_ranks) require_rank(tensor, self.rank(), self.rank());
}

Selection slices_of(const Tensor& self, int64_t dim, const Tensor& index, Bounds bounds = {}) {
  return {at_least_vector(self).shape, {{at_least_vector(index), wrap_dim(dim, self.rank()), bounds}}};
}

Selection elements_of(const Tensor& self, int64_t dim, const Tensor& index) {
  const Tensor table = at_least_vector(self);
  const int axis = wrap_dim(dim, self.rank());
  if (index.empty()) return Selection::of_elements(table.shape, {index.reshape(Dims(table.rank(), 0)), axis});
  require_rank(at_least_vector(index), table.rank(), table.rank());
  require_same_rank(index, self);
  return Selection::of_elements(table.shape, {at_least_vector(index), axis, {.wraps = true}});
}

// These operators take 0-d tensors as vectors.
template <class Source>
void scatter_into(Plan& plan, const Tensor& out, const Tensor& self, const Selection& selection, const Source& source,
                  std::optional<Op> op = std::nullopt) {
  require_shape(out, self.shape);
  scatter(plan, at_least_vector(out), at_least_vector(self), selection, source, op);
}

void require_slices(const Tensor& source, const Tensor& self, const Selection& selection) {
  require_same_dtype(source, self);
  require_shape(at_least_vector(source), selection.shape);
}

// `src` may be larger than the index.
Tensor part_for(const Selection& selection, const Tensor& src, const Tensor& self) {
  require_same_dtype(src, self);
  Tensor part = at_least_vector(src);
  if (product(selection.shape) > 0) require_same_rank(src, self);
  require_rank(part, selection.shape.size(), selection.shape.size());
  for (int axis = 0; axis < part.rank(); ++axis) {
    require(selection.shape[axis] <= part.size(axis), "index must be no larger than ", src, ", ", src.shape, ", got ",
            selection.shape);
    part = part.narrow(axis, 0, selection.shape[axis]);
  }
  return part;
}

Tensor as_indices(Plan& plan, const Tensor& tensor) {
  return tensor.dtype == DType::kI32 || tensor.dtype == DType::kI64 ? tensor : clone(plan, tensor, DType::kI64);
}

// Reduces into a table that has only the elements that the index names, each at the first of its places in sorted
// order.
void reduce_compactly(Plan& plan, const Tensor& self, const Selection& selection, const Tensor& source, int64_t reduce,
                      bool include_self, const Tensor& out) {
  const int dim = selection.subscripts[0].dim;
  check_indices(plan, self, selection);
  const Tensor index = plan.temporary(selection.shape, DType::kI64);
  Formula f(plan, index.dtype);
  const Value given = f(selection.subscripts[0].index);
  f.write(index, where(given < 0, given + self.size(dim), given));
  const Tensor sorted = plan.temporary(index.shape, index.dtype);
  const Tensor slots = plan.temporary(index.shape, DType::kI64);
  sort_along(plan, {"Sort"}, index, dim, sorted, slots);
  SearchSorted(plan, sorted.move_dim(dim, -1), index.move_dim(dim, -1), false, false, std::nullopt,
               slots.move_dim(dim, -1));
  const Tensor table = plan.temporary(index.shape, self.dtype);
  gather(plan, table, self, elements_of(self, dim, sorted));
  ScatterReduce(plan, table, dim, slots, source, reduce, include_self, table);
  const Tensor results = plan.temporary(index.shape, self.dtype);
  gather(plan, results, table, elements_of(table, dim, slots));
  scatter(plan, out, self, selection, results);
}

}  // namespace

void IndexCopy(Plan& plan, const Tensor& selfRef, int64_t dim, const Tensor& index, const Tensor& source,
               const Tensor& outRef) {
  const Selection selection = slices_of(selfRef, dim, index);
  require_slices(source, selfRef, selection);
  scatter_into(plan, outRef, selfRef, selection, source);
}

void IndexFillTensor(Plan& plan, const Tensor& self, int64_t dim, IntArray index, const Scalar& value,
                     const Tensor& out) {
  if (self.empty()) return IndexFill(plan, self, dim, self, value, out);
  const int64_t size = at_least_vector(self).size(wrap_dim(dim, self.rank()));
  for (size_t at = 0; at < index.size(); ++at) {
    require(index[at] >= -size && index[at] < size, "index must hold values in [", -size, ", ", size, "), got ",
            index[at], " at position ", at);
  }
  const Tensor indices = plan.temporary({std::ssize(index)}, DType::kI64);
  auto* words = static_cast<int64_t*>(plan.launch_with_space(aicpu_kernel<kernels::constant_words>("Constant"), {},
                                                             {indices}, sizeof(int64_t) + index.size_bytes()));
  words[0] = std::ssize(index);
  std::ranges::copy(index, words + 1);
  IndexFill(plan, self, dim, indices, value, out);
}

void IndexFill(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
               const Tensor& out) {
  require_complex_fits(value, self);
  if (self.empty()) return require_same_dtype(out, self);
  scatter_into(plan, out, self, slices_of(self, dim, index, {.wraps = true, .skips = true}), value);
}

void IndexAdd(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
              const Scalar& alpha, const Tensor& out) {
  const Selection selection = slices_of(self, dim, index);
  require_slices(source, self, selection);
  Tensor terms = source;
  if (!alpha.equals(1)) {
    require_complex_fits(alpha, self);
    terms = plan.temporary(source.shape, is_half(self.dtype) ? DType::kF32 : self.dtype);
    Formula f(plan, terms.dtype);
    f.write(terms, f(source) * as_element(alpha, terms.dtype));
  }
  scatter_into(plan, out, self, selection, terms, Op::kAdd);
}

void IndexAddV2(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                const Scalar& alpha, int64_t mode, const Tensor& out) {
  constexpr DTypeSet kFastTypes{DType::kF32, DType::kF16, DType::kBF16, DType::kI16, DType::kI32};
  require(mode != 0 || (self.rank() == 2 && wrap_dim(dim, 2) == 0 && kFastTypes.contains(self.dtype)),
          "mode 0 needs dim 0 of a matrix with one of the dtypes ", kFastTypes, ", got dim ", dim, " of ", self.shape,
          " with ", self.dtype);
  require_castable(alpha, self.dtype);
  IndexAdd(plan, self, dim, index, source, alpha, out);
}

void Scatter(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, int64_t reduce,
             const Tensor& out) {
  const Selection selection = elements_of(self, dim, index);
  scatter_into(plan, out, self, selection, part_for(selection, src, self), reduction(reduce, self));
}

void ScatterReduce(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, int64_t reduce,
                   bool includeSelf, const Tensor& out) {
  constexpr int64_t kMean = 5;
  require(reduce >= 0 && reduce <= kMean,
          "reduce must be 0 (none), 1 (add), 2 (mul), 3 (max), 4 (min) or 5 (mean), got ", reduce);
  require(capabilities().index.scatter_reduce_has_all_modes || (reduce == 1 && includeSelf),
          "reduce must be 1 (add) with includeSelf on ", chip().name, ", got ", reduce, " and ", includeSelf);
  if (reduce == 0) return Scatter(plan, self, dim, index, src, reduce, out);
  const Op op = reduce == kMean ? Op::kAdd : *reduction(reduce, self);
  const bool compares = op == Op::kMax || op == Op::kMin;
  require_same_dtype(out, self);
  require_shape(out, self.shape);
  const Selection selection = elements_of(self, dim, apart_from(plan, index, out));
  const Tensor source = part_for(selection, apart_from(plan, src, out), self);
  constexpr int64_t kSparse = 32;  // Elements of self for each index, from which a mean's counts cost more than a sort.
  if (reduce == kMean && index.numel() * kSparse < self.numel()) {
    if (index.empty()) return scatter_into(plan, out, self, selection, source);
    return reduce_compactly(plan, self, selection, source, reduce, includeSelf, out);
  }
  Tensor start = reduce == kMean ? clone(plan, self, is_half(self.dtype) ? DType::kF32 : self.dtype) : self;
  const Tensor totals = reduce == kMean ? start : out;
  if (!includeSelf) {
    // For an extreme, any one of the terms is neutral.
    compares ? scatter_into(plan, totals, start, selection, source)
             : scatter_into(plan, totals, start, selection, Scalar(op == Op::kMul ? 1 : 0));
    start = totals;
  }
  scatter_into(plan, totals, start, selection, source, op);
  if (reduce != kMean) return;
  const Tensor counts = plan.temporary(self.shape, DType::kI64);
  scatter_into(plan, counts, uniform(plan, self.shape, counts.dtype, includeSelf), selection, Scalar(1), Op::kAdd);
  Formula one_at_least(plan, counts.dtype);
  one_at_least.write(counts, maximum(one_at_least(counts), 1));
  const bool exact = !is_float(self.dtype) && !is_complex(self.dtype);
  Formula f(plan, exact ? DType::kI64 : totals.dtype);
  const Value total = f(totals);
  const Value count = f(counts);
  const Value mean = total / count;
  f.store(out, exact ? mean - (total < mean * count) : mean);  // Integers round down.
  f.launch("Mean");
}

void ScatterValue(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value, int64_t reduce,
                  const Tensor& out) {
  require_complex_fits(value, self);
  scatter_into(plan, out, self, elements_of(self, dim, index), value, reduction(reduce, self));
}

void InplacePut(Plan& plan, const Tensor& selfRef, const Tensor& index, const Tensor& source, bool accumulate) {
  require_same_dtype(source, selfRef);
  require(source.numel() == index.numel(), source, " must have as many elements as ", index, ", ", index.numel(),
          ", got ", source.shape);
  require(!accumulate || selfRef.dtype != DType::kBF16, "accumulate must be false for ", selfRef.dtype, ", got true");
  require(!selfRef.empty() || index.empty(), index, " must be empty when ", selfRef, " is, got ", index.shape);
  const Tensor values = reshaped(plan, source, index.shape);
  const std::optional<Op> op = reduction(accumulate ? 1 : 0);
  if (is_worth_unravelling(selfRef, index)) {
    return scatter(plan, selfRef, selfRef, unravelled(plan, selfRef, index, {.wraps = true}), values, op);
  }
  const Tensor table = reshaped(plan, selfRef, {selfRef.numel()});
  scatter(plan, table, table, {table.shape, {{index, 0, {.wraps = true}}}}, values, op);
  if (table.buffer != selfRef.buffer) copy(plan, selfRef, table.reshape(selfRef.shape));
}

void EmbeddingDenseBackward(Plan& plan, const Tensor& grad, const Tensor& indices, uint64_t numWeights,
                            uint64_t paddingIdx, bool scaleGradByFreq, const Tensor& out) {
  require_rank(grad, 1, 8);
  require_shape(out, {static_cast<int64_t>(numWeights), grad.size(-1)});
  const Dims leading = grad.select(-1, 0).shape;
  require(indices.numel() == product(leading), indices, " must have an element for each row of ", grad, ", ", leading,
          ", got ", indices.shape);
  const Subscript rows{reshaped(plan, as_indices(plan, indices), leading), 0};
  const bool direct = !scaleGradByFreq && out.dtype == grad.dtype;
  const Tensor sums = direct ? out : plan.temporary(out.shape, DType::kF32);
  scatter(plan, sums, uniform(plan, out.shape, sums.dtype, 0), {out.shape, {rows}}, grad, Op::kAdd);
  if (scaleGradByFreq) {
    const Tensor counts = plan.temporary({out.size(0)}, DType::kI64);
    fill(plan, counts, 0);
    scatter(plan, counts, counts, {counts.shape, {rows}}, 1, Op::kAdd);
    Formula f(plan, DType::kF32);
    f.write(out, f(sums) / maximum(f(counts.unsqueeze(1)), 1));
  } else if (!direct) {
    copy(plan, out, sums);
  }
  if (paddingIdx < numWeights) fill(plan, out.select(0, static_cast<int64_t>(paddingIdx)), 0);
}

void OneHot(Plan& plan, const Tensor& self, int numClasses, const Tensor& onValue, const Tensor& offValue, int64_t axis,
            const Tensor& out) {
  const int fewest = self.empty() ? 1 : 0;
  require(numClasses >= fewest, "numClasses must be at least ", fewest, " for self of shape ", self.shape, ", got ",
          numClasses);
  require(axis >= -1 && axis <= self.rank(), "axis must be in [-1, ", self.rank(), "], got ", axis);
  const int dim = wrap_dim(axis, self.rank() + 1);
  Dims shape = self.shape;
  shape.insert(dim, numClasses);
  require_shape(out, shape);
  const auto first_of = [&](Tensor value) {
    require_same_dtype(value, out);
    require(!value.empty(), value, " must not be empty, got ", value.shape);
    while (value.rank() > 0) value = value.select(0, 0);
    return value;
  };
  const Subscript classes{as_indices(plan, self).unsqueeze(dim), dim, {.skips = true}};
  scatter(plan, out, first_of(offValue).broadcast_to(shape), Selection::of_elements(shape, classes), first_of(onValue));
}

}  // namespace opapi::ops
