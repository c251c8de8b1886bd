// Sorting, and the elements of given ranks.
#include <cmath>
#include <utility>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/selection/selection.h"
#include "op_host/math/arange.ops.h"
#include "op_host/reduce/statistics.h"
#include "op_host/sort/sort.ops.h"
#include "op_host/sort/sorting.h"
#include "op_kernel/sort/aicpu/long_row.h"
#include "opapi/arithmetic.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

using kernels::Ranks;
using kernels::SortTiling;

constexpr int64_t kSortCost = 32;          // Per element, in float additions.
constexpr int64_t kSharedShard = 8192;     // The fewest elements of one row that are worth a shard.
constexpr int64_t kCachedRow = 1 << 17;    // Longer rows are dealt into buckets, and do not fit a thread's scratch.
constexpr int64_t kMostSharedShards = 32;  // Each adds a table that one shard must read.

constexpr int64_t kLongRow = 2 * kCachedRow;
constexpr int64_t kScratchWords = 6 * kCachedRow;

std::optional<Tensor> space_for(Plan& plan, const SortTiling& data, int64_t shards) {
  if (data.words_per_shard <= kScratchWords) return std::nullopt;
  return plan.temporary({shards, data.words_per_shard}, DType::kI64);
}

// Enough to use whole cache lines of a transposed view, if they fit.
int64_t rows_to_stage(const SortTiling& data) {
  constexpr int64_t kCachedBytes = 256 << 10;
  constexpr int64_t kLines = 128;
  const int64_t width = size_of(data.dtype);
  const int64_t fitting = (kScratchWords - 2 * data.length) * 8 / (data.length * width);
  const int64_t wanted = std::max(kLines / width, std::min(kCachedBytes / (data.length * width), data.rows / 16));
  return std::max<int64_t>(std::min({wanted, fitting, data.outer_sizes.back()}), 1);
}

void sort_rows_in_turn(Plan& plan, const char* name, const SortTiling& data, const Tensor& input,
                       const std::optional<Tensor>& values, const Tensor& indices) {
  const int64_t shards = std::min(data.length / kSharedShard & ~int64_t{1}, kMostSharedShards);
  const Tensor spare = plan.temporary({data.length}, DType::kI64);
  const Tensor buckets = plan.temporary({shards, sizeof(kernels::ShardBuckets)}, DType::kU8);
  for (int64_t row = 0; row < data.rows; ++row) {
    const auto row_of = [&](const Tensor& tensor) { return tensor.reshape({data.rows, data.length}).select(0, row); };
    for (uint64_t key = kernels::kSortMeasure; key <= kernels::kSortBuckets; ++key) {
      plan.launch(aicpu_kernel<kernels::sort_shared_row>(name), {key == kernels::kSortPlace ? 1 : shards, key},
                  {row_of(input), values ? std::optional(row_of(*values)) : values, row_of(indices), spare, buckets},
                  kernels::SharedSortTiling{{nullptr, data.length, data.dtype, data.descending}, shards});
    }
  }
}

// Each row of `input` has its last `row_axes` axes. The outputs are row-major.
void sort_rows(Plan& plan, const Ordering& ordering, Tensor input, int row_axes, const std::optional<Tensor>& values,
               const Tensor& indices) {
  const int64_t count = indices.size(-1);
  const int64_t rows = indices.numel() / count;
  const int64_t length = input.numel() / rows;
  SortTiling data{rows, length, input.dtype, ordering.descending, ordering.ranks, ordering.first, count, 2 * length};
  if (count == length && length >= (rows == 1 ? 2 * kSharedShard : kCachedRow)) {
    return sort_rows_in_turn(plan, ordering.kernel, data, contiguous(plan, input), values, indices);
  }
  const bool is_long = length > kLongRow && 4 * count < length;
  if (!is_long && row_axes != 1) input = contiguous(plan, input);
  const int split = input.rank() - row_axes;
  const std::span<const int64_t> shape = input.shape;
  const std::span<const int64_t> strides = input.strides;
  Axes outer{shape.first(split), {row_major_strides(shape.first(split)), strides.first(split)}};
  Axes row{shape.subspan(split), {strides.subspan(split)}};
  outer.simplify(1);
  row.simplify(2);
  data.outer_sizes = outer.shape;
  data.outer_strides = outer.strides[1];
  data.row_sizes = row.shape;
  data.row_strides = row.strides[0];
  if (is_long) {
    data.words_per_shard = kernels::LongRow::words_for(count);
  } else if (data.row_strides.back() != 1) {
    data.staged_rows = rows_to_stage(data);
    data.words_per_shard += ceil_div(data.staged_rows * length * size_of(input.dtype), 8);
  }
  const int64_t items = ceil_div(rows, std::max<int64_t>(data.staged_rows, 1));
  const int64_t shards = blocks_for(items, input.numel() * (8 * count > length ? kSortCost : kSortCost / 8));
  const Kernel kernel = is_long ? aicpu_kernel<kernels::select_from_long_rows>(ordering.kernel)
                                : aicpu_kernel<kernels::sort_rows>(ordering.kernel);
  plan.launch(kernel, {shards}, {input, values, indices, space_for(plan, data, shards)}, data);
}

void refuse_single_bfloat16(const Tensor& self, int axis) {
  require(self.dtype != DType::kBF16 || self.rank() == 0 || self.size(axis) != 1, self,
          " of DT_BFLOAT16 must not have size 1 at dim ", axis, " on this chip, got ", self.shape);
}

void select_one(Plan& plan, const Ordering& ordering, const Tensor& self, int64_t dim, bool keep_dims,
                const Tensor& values, const Tensor& indices) {
  require_same_dtype(values, self);
  const Reduction over(plan, self.shape, dim);
  if (self.empty()) return;
  sort_along(plan, ordering, self, wrap_dim(dim, self.rank()), over.output(values, keep_dims),
             over.output(indices, keep_dims));
}

void median_along(Plan& plan, Ranks ranks, const Tensor& self, int64_t dim, bool keep_dims, const Tensor& values,
                  const Tensor& indices) {
  refuse_single_bfloat16(self, wrap_dim(dim, self.rank()));
  const int rank = keep_dims ? self.rank() : std::max(self.rank() - 1, 0);
  for (const Tensor* out : {&values, &indices}) require_rank(*out, rank, rank);
  select_one(plan, {.kernel = "Median", .ranks = ranks}, self, dim, keep_dims, values, indices);
}

Scalar median_of_nothing(Ranks ranks, DType dtype) {
  if (is_float(dtype)) return NAN;
  if (ranks != Ranks::kMedian || size_of(dtype) < 4) return 0;
  return dtype == DType::kI64 ? INT64_MIN : INT32_MIN;
}

// Each element and its own place.
void keep_order(Plan& plan, const Tensor& self, int axis, const Tensor& values, const Tensor& indices) {
  const Tensor places = plan.temporary({self.size(axis)}, DType::kI64);
  Arange(plan, 0, self.size(axis), 1, places);
  copy(plan, values, self);
  copy(plan, indices.move_dim(axis, -1), places);
}

void median_of_all(Plan& plan, Ranks ranks, const Tensor& self, const Tensor& out) {
  require_same_dtype(out, self);
  refuse_single_bfloat16(self, self.rank() - 1);
  if (out.empty()) return;
  if (self.empty()) return fill(plan, out, median_of_nothing(ranks, out.dtype));
  require(out.numel() == 1, out, " must have one element, got shape ", out.shape);
  sort_rows(plan, {.kernel = "Median", .ranks = ranks}, apart_from(plan, self, out), self.rank(), out,
            plan.temporary({1}, DType::kI64));
}

}  // namespace

Tensor flattened(Plan& plan, const Tensor& tensor) { return contiguous(plan, tensor).reshape({tensor.numel()}); }

void sort_along(Plan& plan, const Ordering& ordering, const Tensor& self, int axis, const std::optional<Tensor>& values,
                const Tensor& indices) {
  if (indices.empty()) return;
  const auto rows_of = [&](const Tensor& tensor) { return at_least_vector(tensor).move_dim(axis, -1); };
  Tensor input = apart_from(plan, rows_of(self), rows_of(indices));
  if (values) input = apart_from(plan, input, rows_of(*values));
  produce_contiguous(plan, rows_of(indices), DType::kI64, [&](const Tensor& places) {
    if (!values) return sort_rows(plan, ordering, input, 1, std::nullopt, places);
    produce_contiguous(plan, rows_of(*values), self.dtype,
                       [&](const Tensor& sorted) { sort_rows(plan, ordering, input, 1, sorted, places); });
  });
}

void Argsort(Plan& plan, const Tensor& self, int64_t dim, bool descending, const Tensor& out) {
  require_shape(out, self.shape);
  const int axis = wrap_dim(dim, self.rank());
  if (!capabilities().sort.takes_single_bfloat16) refuse_single_bfloat16(self, axis);
  sort_along(plan, {"Sort", descending}, self, axis, std::nullopt, out);
}

void Sort(Plan& plan, const Tensor& self, bool /*stable*/, int64_t dim, bool descending, const Tensor& valuesOut,
          const Tensor& indicesOut) {
  require_shape(valuesOut, self.shape);
  require_shape(indicesOut, self.shape);
  const int axis = wrap_dim(dim, self.rank());
  sort_along(plan, {"Sort", descending}, self, axis, valuesOut, indicesOut);
}

void Topk(Plan& plan, const Tensor& self, int64_t k, int64_t dim, bool largest, bool sorted, const Tensor& valuesOut,
          const Tensor& indicesOut) {
  require_same_dtype(valuesOut, self);
  const int axis = wrap_dim(dim, self.rank());
  Dims shape = at_least_vector(self).shape;
  require(k >= 0 && k <= shape[axis], "k must lie in [0, ", shape[axis], "], got ", k);
  if (self.empty() || valuesOut.empty() || indicesOut.empty()) return;
  const bool is_all = std::exchange(shape[axis], k) == k;
  require_shape(at_least_vector(valuesOut), shape);
  require_shape(at_least_vector(indicesOut), shape);
  if (is_all && !sorted && self.rank() > 0 && capabilities().sort.top_of_all_keeps_order) {
    return keep_order(plan, self, axis, valuesOut.reshape(shape), indicesOut.reshape(shape));
  }
  sort_along(plan, {"TopK", largest}, self, axis, valuesOut, indicesOut);
}

void Kthvalue(Plan& plan, const Tensor& self, int64_t k, int64_t dim, bool keepdim, const Tensor& valuesOut,
              const Tensor& indicesOut) {
  const int64_t length = at_least_vector(self).size(wrap_dim(dim, self.rank()));
  require(k >= 1 && k <= length, "k must lie in [1, ", length, "], got ", k);
  select_one(plan, {.kernel = "KthValue", .first = k - 1}, self, dim, keepdim, valuesOut, indicesOut);
}

void Median(Plan& plan, const Tensor& self, const Tensor& valuesOut) {
  median_of_all(plan, Ranks::kMedian, self, valuesOut);
}

void NanMedian(Plan& plan, const Tensor& self, const Tensor& out) { median_of_all(plan, Ranks::kNanMedian, self, out); }

void MedianDim(Plan& plan, const Tensor& self, int64_t dim, bool keepDim, const Tensor& valuesOut,
               const Tensor& indicesOut) {
  median_along(plan, Ranks::kMedian, self, dim, keepDim, valuesOut, indicesOut);
}

void NanMedianDim(Plan& plan, const Tensor& self, int64_t dim, bool keepDim, const Tensor& valuesOut,
                  const Tensor& indicesOut) {
  Reduction(plan, self.shape, dim).require_elements(self);
  median_along(plan, Ranks::kNanMedian, self, dim, keepDim, valuesOut, indicesOut);
}

void ApplyTopKTopP(Plan& plan, const Tensor& logits, const std::optional<Tensor>& p, const std::optional<Tensor>& k,
                   const Tensor& out) {
  check(p || k, ACLNN_ERR_PARAM_NULLPTR, "p and k must not both be null");
  require_rank(logits, 2, 2);
  require_same_dtype(out, logits);
  require_shape(out, logits.shape);
  if (p) require_same_dtype(*p, logits);
  const auto per_row = [&](const std::optional<Tensor>& limit, DType dtype) -> std::optional<Tensor> {
    if (!limit) return std::nullopt;
    require_shape(*limit, {logits.size(0)});
    return apart_from(plan, contiguous(plan, *limit, dtype), out);
  };
  const std::optional<Tensor> shares = per_row(p, DType::kF32);
  const std::optional<Tensor> counts = per_row(k, DType::kI32);
  if (out.empty()) return;
  const Tensor input = apart_from(plan, contiguous(plan, logits), out);
  const SortTiling data{
      .rows = out.size(0), .length = out.size(1), .dtype = out.dtype, .words_per_shard = 2 * out.size(1)};
  const int64_t shards = blocks_for(data.rows, out.numel() * kSortCost / 4);
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    plan.launch(aicpu_kernel<kernels::keep_likeliest>("ApplyTopKTopP"), {shards},
                {input, shares, counts, target, space_for(plan, data, shards)}, data);
  });
}

}  // namespace opapi::ops
