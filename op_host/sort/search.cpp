// Where values lie among others, and how many fall into each bin.
#include "op_kernel/sort/aicpu/search.h"

#include <bit>
#include <cmath>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/selection/selection.h"
#include "op_host/common/slabs.h"
#include "op_host/math/comparison.ops.h"
#include "op_host/reduce/statistics.h"
#include "op_host/sort/search.ops.h"
#include "op_host/sort/sorting.h"

namespace opapi::ops {
namespace {

// Sequences and queries are compared in `dtype`.
void search(Plan& plan, DType dtype, Tensor sequences, const std::optional<Tensor>& sorter, const Tensor& queries,
            bool int32, bool right, const Tensor& out) {
  require(int32 == (out.dtype == DType::kI32), out, " must be DT_INT32 if outInt32 is true and else DT_INT64, got ",
          out.dtype);
  const int64_t length = sequences.size(-1);
  require_room_for_index(out, length);
  if (sorter) require_shape(*sorter, sequences.shape);
  constexpr int64_t kCheapCopy = 65536;
  const int64_t count = out.numel();
  const DType wide = is_float(dtype) ? simd::lane_of(dtype) : size_of(dtype) == 8 ? DType::kI64 : DType::kI32;
  const bool is_ready = !sorter && sequences.is_contiguous() && sequences.dtype == dtype && dtype == wide;
  const bool probes = !is_ready && sequences.numel() > std::max(kCheapCopy, 2 * count);
  if (sorter) {
    const Selection order = Selection::of_elements(sequences.shape, {*sorter, sequences.rank() - 1, {.wraps = true}});
    if (probes) {
      check_indices(plan, sequences, order);
    } else {
      const Tensor sorted = plan.temporary(sequences.shape, sequences.dtype);
      gather(plan, sorted, sequences, order);
      sequences = sorted;
    }
  }
  if (out.empty()) return;
  const Tensor among =
      apart_from(plan, probes ? sequences : contiguous(plan, contiguous(plan, sequences, dtype), wide), out);
  const Tensor values = apart_from(plan, contiguous(plan, queries, dtype), out);
  const auto steps = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(length)));
  const Tiling tiling{blocks_for(count, 4 * count * (steps + 1))};
  const kernels::SearchTiling data{length,    count, among.rank() == 1 ? count : queries.size(-1), wide, dtype,
                                   out.dtype, right};
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    if (!probes) {
      return plan.launch(aicpu_kernel<kernels::search_sorted>("SearchSorted"), tiling, {among, values, target}, data);
    }
    const std::optional<Tensor> order = sorter ? std::optional(apart_from(plan, *sorter, out)) : std::nullopt;
    plan.launch(aicpu_kernel<kernels::probe_sorted>("SearchSorted"), tiling, {among, order, values, target},
                kernels::ProbeTiling{data, among.dtype, among.select(-1, 0).shape, among.strides,
                                     order.value_or(among).strides});
  });
}

class Tally {
 public:
  // For `count` elements in all.
  Tally(Plan& plan, int64_t count, int64_t bins, bool is_weighted)
      : plan_(plan),
        totals_(plan.temporary({std::max<int64_t>(1, blocks_for(count / (2 * bins + 1), 4 * count)), bins},
                               is_weighted ? DType::kF64 : DType::kI64)) {}

  void add(const Tensor& input, const std::optional<Tensor>& weights = std::nullopt) {
    plan_.launch(aicpu_kernel<kernels::histogram>("Histogram"), {totals_.size(0)},
                 {flattened(plan_, input), weights ? flattened(plan_, *weights) : weights, totals_},
                 kernels::HistogramTiling{input.numel(), totals_.size(1), input.dtype,
                                          weights ? weights->dtype : DType::kUndefined, has_begun_});
    has_begun_ = true;
  }

  // As many bins as `out` holds.
  void write(const Tensor& out) const {
    const Tensor wanted = totals_.narrow(1, 0, out.numel());
    Reduction(plan_, wanted.shape, 0).sum(Term(plan_, wanted), out.unsqueeze(0));
  }

 private:
  Plan& plan_;
  Tensor totals_;
  bool has_begun_ = false;
};

// The least and greatest element. If they are equal, each moves out by 1.
std::pair<Tensor, Tensor> limits_of(Plan& plan, const Tensor& self, DType dtype) {
  const Reduction over(plan, self.shape, IntArray());
  const std::pair limits{over.temporary(dtype), over.temporary(dtype)};
  over.run(Combine::kMin, Term(plan, self), limits.first);
  over.run(Combine::kMax, Term(plan, self), limits.second);
  Formula f(plan, dtype);
  const Value low = f(limits.first);
  const Value high = f(limits.second);
  const Value margin = equal(low, high);
  f.store(limits.first, low - margin);
  f.store(limits.second, high + margin);
  f.launch();
  return limits;
}

}  // namespace

void SearchSorted(Plan& plan, const Tensor& sortedSequence, const Tensor& self, bool outInt32, bool right,
                  const std::optional<Tensor>& sorter, const Tensor& out) {
  require_rank(sortedSequence, 1, 8);
  require_shape(out, self.shape);
  const Dims& shape = sortedSequence.shape;
  require(shape.size() == 1 ||
              (self.rank() == shape.size() && std::equal(shape.begin(), shape.end() - 1, self.shape.begin())),
          self, " must have the shape of ", sortedSequence, ", ", shape, ", but for the last dim, got ", self.shape);
  search(plan, promote(sortedSequence, self), sortedSequence, sorter, self, outInt32, right, out);
}

void SearchSorteds(Plan& plan, const Tensor& sortedSequence, const Scalar& self, bool outInt32, bool right,
                   const std::optional<Tensor>& sorter, const Tensor& out) {
  require_rank(sortedSequence, 1, 1);
  require(!is_complex(self.dtype), "self must be real, got ", self.dtype);
  require(out.numel() == 1, out, " must have one element, got shape ", out.shape);
  const DType dtype =
      is_float(sortedSequence.dtype) ? sortedSequence.dtype : promote_types(sortedSequence.dtype, self.dtype);
  require(dtype != DType::kUndefined, "self must have a dtype in common with ", sortedSequence, ", got ", self.dtype);
  const Tensor query = plan.temporary({}, dtype);
  fill(plan, query, self);
  search(plan, dtype, sortedSequence, sorter, query, outInt32, right, out);
}

void Bucketize(Plan& plan, const Tensor& self, const Tensor& boundaries, bool outInt32, bool right, const Tensor& out) {
  require_rank(boundaries, 1, 1);
  SearchSorted(plan, boundaries, self, outInt32, right, std::nullopt, out);
}

void IsInTensorScalar(Plan& plan, const Tensor& element, const Scalar& testElement, bool /*assumeUnique*/, bool invert,
                      const Tensor& out) {
  require(is_float(testElement.dtype) || kSignedTypes.contains(testElement.dtype) || testElement.dtype == DType::kU8,
          testElement.name, " must be a float, a signed integer or DT_UINT8, got ", testElement.dtype);
  (invert ? NeScalar : EqScalar)(plan, element, testElement, out);
}

void IsInScalarTensor(Plan& plan, const Scalar& element, const Tensor& testElements, bool assumeUnique, bool invert,
                      const Tensor& out) {
  require_rank(out, 0, 0);
  if (testElements.empty()) return fill(plan, out, invert);
  const auto summarise = [&](const Tensor& flags, const Tensor& to) {
    const Reduction over(plan, flags.shape, IntArray());
    over.run(invert ? Combine::kMin : Combine::kMax, Term(plan, flags), over.output(to, false));
  };
  const std::vector<Slab> slabs = slabs_of(testElements.shape, testElements.numel());
  const Tensor parts = plan.temporary({std::ssize(slabs)}, DType::kBool);
  for (int64_t i = 0; i < parts.size(0); ++i) {
    const Tensor elements = slabs[i](testElements);
    const Tensor each = plan.temporary(elements.shape, DType::kBool);
    IsInTensorScalar(plan, elements, element, assumeUnique, invert, each);
    summarise(each, slabs.size() == 1 ? out : parts.select(0, i));
  }
  if (slabs.size() > 1) summarise(parts, out);
}

void Histc(Plan& plan, const Tensor& self, int64_t bins, const Scalar& min, const Scalar& max, const Tensor& out) {
  require(bins > 0, "bins must be positive, got ", bins);
  require_shape(out, {bins});
  require(can_cast(out.dtype, self.dtype), out, " must have a dtype that can be cast to that of ", self, ", ",
          self.dtype, ", got ", out.dtype);
  require_castable(min, DType::kF32);
  require_castable(max, DType::kF32);
  const auto least = min.as<double>();
  const auto most = max.as<double>();
  require(least <= most, "min must not exceed max, ", most, ", got ", least);
  require(least == most || std::isfinite(most - least), "min and max must be finite, got ", least, " and ", most);
  if (self.empty()) return fill(plan, out, 0);
  constexpr int64_t kExactInFloat = 1 << 24;
  const DType dtype = is_float(self.dtype) && bins <= kExactInFloat ? DType::kF32 : DType::kF64;
  const auto limits = least == most ? std::optional(limits_of(plan, self, dtype)) : std::nullopt;
  const DType narrowest = bins <= UINT8_MAX ? DType::kU8 : bins <= INT32_MAX ? DType::kI32 : DType::kI64;
  Tally tally(plan, self.numel(), bins + 1, false);  // One more bin takes what lies outside.
  for (const Slab& slab : slabs_of(self.shape, self.numel() * size_of(narrowest))) {
    const Tensor elements = slab(self);
    Formula f(plan, dtype);
    const Value x = f(elements);
    const Value low = limits ? f(limits->first) : f(min);
    const Value high = limits ? f(limits->second) : f(max);
    const Value above = x - low;
    const Value place = minimum(above * bins / (high - low), bins - 1);
    const Tensor places = plan.temporary(elements.shape, narrowest);
    f.store(places, where((place >= 0) * (x >= low) * (x <= high), place, bins));
    f.launch("Bucketize");
    tally.add(places);
  }
  tally.write(out);
}

void Bincount(Plan& plan, const Tensor& self, const std::optional<Tensor>& weights, int64_t minlength,
              const Tensor& out) {
  require_rank(self, 1, 1);
  require_rank(out, 1, 1);
  if (weights) require_shape(*weights, self.shape);
  if (self.empty()) return fill(plan, out, 0);
  require(minlength <= out.numel(), "minlength must not exceed the size of ", out, ", ", out.numel(), ", got ",
          minlength);
  Tally tally(plan, self.numel(), out.numel(), weights.has_value());
  tally.add(self, weights);
  tally.write(out);
}

}  // namespace opapi::ops
