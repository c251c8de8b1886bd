// The distinct elements or slices of a tensor. All find runs of equal neighbours, and most sort first.
#include "op_kernel/sort/aicpu/unique.h"

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/selection/compaction.h"
#include "op_host/common/selection/selection.h"
#include "op_host/reduce/statistics.h"
#include "op_host/sort/sorting.h"
#include "op_host/sort/unique.ops.h"

namespace opapi::ops {
namespace {

constexpr int64_t kNoDim = 1000;

// Bytes have so few values that a tally stands in for the sort.
enum class Method : uint8_t { kNeighbours, kTally };

struct RunOutputs {
  Tensor values;
  std::optional<Tensor> inverse;
  std::optional<Tensor> counts;
};

std::optional<Tensor> wanted_if(bool is_wanted, const Tensor& out) {
  return is_wanted ? std::optional(out) : std::nullopt;
}

// An output that only gives room, and gets its shape later.
Tensor as_room(const Tensor& out) {
  require(out.is_contiguous(), out, " must be contiguous, got strides ", out.strides);
  return out.reshape({out.numel()});
}

Tensor with_shape(Plan& plan, const Tensor& out, const Dims& shape) {
  if (out.shape == shape) return out;
  require(out.numel() >= product(shape), out, " must have room for shape ", shape, ", got ", out.shape);
  if (!shape.empty()) {
    const Tensor size = plan.temporary({}, DType::kI64);
    fill(plan, size, shape[0]);
    report_size(plan, out, shape, 0, size);
  }
  return as_room(out).narrow(0, 0, product(shape)).reshape(shape);
}

// Whether each slice of [outer, length, inner] but the last differs from the next.
Tensor ends_a_run(Plan& plan, const Tensor& slices) {
  const int64_t length = slices.size(1);
  const Tensor target = plan.temporary({1, std::max<int64_t>(length - 1, 0), 1}, DType::kBool);
  if (length < 2) return target;
  const Tensor later = slices.narrow(1, 1, length - 1);
  const Tensor differs = later.shape == target.shape ? target : plan.temporary(later.shape, DType::kBool);
  Formula f(plan, slices.dtype);
  const Value x = f(later);
  f.store(differs, not_equal(x, slices.narrow(1, 0, length - 1)));
  f.launch("NotEqual");
  if (later.empty()) {
    fill(plan, target, false);
  } else if (later.shape != target.shape) {
    Reduction(plan, later.shape, Dims{0, 2}).run(Combine::kMax, Term(plan, differs), target);
  }
  return target;
}

// `order` says where each slice along the axis came from, and `inverse_shape` how the caller sees them.
void find_runs(Plan& plan, Tensor input, int axis, const std::optional<Tensor>& order, const Dims& inverse_shape,
               RunOutputs out, Method method = Method::kNeighbours) {
  require_same_dtype(out.values, input);
  const Dims shape = input.shape;
  const int64_t length = shape[axis];
  const Tensor values = as_room(out.values);
  input = apart_from(plan, contiguous(plan, input), values);
  std::optional<Tensor> counts;
  if (out.counts) {
    counts = out.counts->rank() == 1 ? *out.counts : as_room(*out.counts);
    require_room_for_index(*counts, length);
    input = apart_from(plan, input, *counts);
  }
  if (out.inverse) {
    require_room_for_index(*out.inverse, length - 1);
    input = apart_from(plan, input, *out.inverse);
  }
  const kernels::UniqueTiling data{.outer = product(std::span(shape).first(axis)),
                                   .length = length,
                                   .inner = product(std::span(shape).subspan(axis + 1)),
                                   .dtype = input.dtype,
                                   .inverse_dtype = out.inverse ? out.inverse->dtype : DType::kUndefined,
                                   .count_dtype = counts ? counts->dtype : DType::kUndefined,
                                   .value_room = values.numel(),
                                   .count_room = counts ? counts->numel() : length,
                                   .count_step = counts ? counts->stride(0) : 0};
  const Tensor total = plan.temporary({}, DType::kI64);
  const auto write = [&](const std::optional<Tensor>& inverse) {
    if (method == Method::kTally) {
      return plan.launch(aicpu_kernel<kernels::tally_bytes>("Unique"), {}, {input, total, values, inverse, counts},
                         data);
    }
    const Tensor ends = ends_a_run(plan, input.reshape({data.outer, length, data.inner}));
    const int64_t shards = blocks_for(std::max<int64_t>(ends.numel(), 1), 2 * input.numel());
    plan.launch(aicpu_kernel<kernels::write_runs>("Unique"), {shards},
                {input, ends, count_shares(plan, ends, shards), order, total, values, inverse, counts}, data);
  };
  if (out.inverse) {
    produce_contiguous(plan, with_shape(plan, *out.inverse, inverse_shape), out.inverse->dtype, write);
  } else {
    write(std::nullopt);
  }
  report_size(plan, out.values, shape, axis, total);
  if (out.counts) report_size(plan, *out.counts, {0}, 0, total);
}

void distinct_elements(Plan& plan, const Tensor& self, const RunOutputs& out) {
  if (out.inverse) require_shape(*out.inverse, self.shape);
  if (size_of(self.dtype) == 1)
    return find_runs(plan, flattened(plan, self), 0, std::nullopt, self.shape, out, Method::kTally);
  Tensor sorted = plan.temporary({self.numel()}, self.dtype);
  sorted.name = self.name;
  const Tensor order = plan.temporary(sorted.shape, DType::kI64);
  sort_along(plan, {"Sort"}, flattened(plan, self), 0, sorted, order);
  find_runs(plan, sorted, 0, order, self.shape, out);
}

}  // namespace

void Unique(Plan& plan, const Tensor& self, bool /*sorted*/, bool returnInverse, const Tensor& valueOut,
            const Tensor& inverseOut) {
  distinct_elements(plan, self, {valueOut, wanted_if(returnInverse, inverseOut)});
}

void Unique2(Plan& plan, const Tensor& self, bool /*sorted*/, bool returnInverse, bool returnCounts,
             const Tensor& valueOut, const Tensor& inverseOut, const Tensor& countsOut) {
  if (returnCounts) require_shape(countsOut, valueOut.shape);
  const bool inverts = returnInverse || returnCounts;
  distinct_elements(plan, self, {valueOut, wanted_if(inverts, inverseOut), wanted_if(returnCounts, countsOut)});
}

void UniqueConsecutive(Plan& plan, const Tensor& self, bool returnInverse, bool returnCounts, int64_t dim,
                       const Tensor& valueOut, const Tensor& inverseOut, const Tensor& countsOut) {
  const RunOutputs out{valueOut, wanted_if(returnInverse, inverseOut), wanted_if(returnCounts, countsOut)};
  if (dim == kNoDim) return find_runs(plan, flattened(plan, self), 0, std::nullopt, self.shape, out);
  const int axis = wrap_dim(dim, self.rank());
  const Tensor input = at_least_vector(self);
  find_runs(plan, input, axis, std::nullopt, {input.size(axis)}, out);
}

void UniqueDim(Plan& plan, const Tensor& self, bool /*sorted*/, bool returnInverse, int64_t dim, const Tensor& valueOut,
               const Tensor& inverseOut, const Tensor& countsOut) {
  require_rank(self, 1, 8);
  const int axis = wrap_dim(dim, self.rank());
  const int64_t length = self.size(axis);
  const Tensor packed = contiguous(plan, self);
  constexpr int64_t kLongSlice = 1024;
  const bool is_long = self.numel() >= kLongSlice * length;
  const Tensor order = plan.temporary({length}, DType::kI64);
  plan.launch(aicpu_kernel<kernels::sort_slices>("SortSlices"), {std::min<int64_t>(length, 1)},
              {contiguous(plan, packed.move_dim(axis, 0)), order,
               is_long ? std::nullopt : std::optional(plan.temporary(self.shape, DType::kI64))},
              kernels::UniqueTiling{1, length, self.numel() / std::max<int64_t>(length, 1), self.dtype});
  Tensor sorted = plan.temporary(self.shape, self.dtype);
  sorted.name = self.name;
  if (!self.empty()) gather(plan, sorted, packed, {packed.shape, {{order, axis}}});
  find_runs(plan, sorted, axis, order, {length}, {valueOut, wanted_if(returnInverse, inverseOut), countsOut});
}

}  // namespace opapi::ops
