// Operators on runs of positions whose lengths are data: repeats and bags.
#include "op_host/common/elementwise/formula.h"
#include "op_host/common/selection/selection.h"
#include "op_host/common/tiling.h"
#include "op_host/index/runs.ops.h"
#include "op_host/shape/views.h"
#include "op_kernel/index/aicpu/index_lists.h"
#include "op_kernel/index/bag.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

// For each of `total` positions, which of the `runs` it belongs to.
Tensor owners_of_repeats(Plan& plan, const Tensor& repeats, int64_t runs, int64_t total) {
  require_within(Dims{total}, 0, "outputSize");
  const Tensor lengths = at_least_vector(repeats).broadcast_to({runs});
  const Tensor owners = plan.temporary({total}, DType::kI64);
  plan.launch(aicpu_kernel<kernels::owners_by_lengths>("RepeatOwners"), {}, {lengths, owners},
              kernels::RunsTiling{runs, total, runs, lengths.stride(0), lengths.dtype, lengths.name});
  return owners;
}

Tensor at_least_int32(Plan& plan, const Tensor& integers) {
  if (size_of(integers.dtype) >= 4) return integers;
  Tensor wide = clone(plan, integers, DType::kI32);
  wide.name = integers.name;
  return wide;
}

// A matrix of indices has a bag in each row.
Tensor owners_of_bags(Plan& plan, const Tensor& indices, const Tensor& offsets, int64_t bags) {
  const Tensor owners = plan.temporary({indices.numel()}, DType::kI64);
  const bool by_rows = indices.rank() == 2;
  const Tensor starts = at_least_vector(at_least_int32(plan, offsets));
  plan.launch(aicpu_kernel<kernels::owners_by_starts>("BagOwners"), {},
              {by_rows ? std::nullopt : std::optional(starts), owners},
              kernels::RunsTiling{bags, indices.numel(), by_rows ? bags : starts.numel(), starts.stride(0),
                                  starts.dtype, offsets.name});
  return owners;
}

}  // namespace

void RepeatInterleave(Plan& plan, const Tensor& self, const Tensor& repeats, int64_t outputSize, const Tensor& out) {
  RepeatInterleaveWithDim(plan, reshaped(plan, self, {self.numel()}), repeats, 0, outputSize, out);
}

void RepeatInterleaveWithDim(Plan& plan, const Tensor& self, const Tensor& repeats, int64_t dim, int64_t outputSize,
                             const Tensor& out) {
  require_rank(self, 1, 8);
  const int axis = wrap_dim(dim, self.rank());
  if (self.empty() && out.empty() && repeats.numel() <= 1) return;
  gather(plan, out, self, {self.shape, {{owners_of_repeats(plan, repeats, self.size(axis), outputSize), axis}}});
}

void RepeatInterleaveTensor(Plan& plan, const Tensor& repeats, int64_t outputSize, const Tensor& out) {
  require_rank(repeats, 1, 1);
  require_same_dtype(out, repeats);
  require(outputSize <= int64_t{1} << 22, "outputSize must be 2^22 at most, got ", outputSize);
  require_shape(out, {outputSize});
  copy(plan, out, owners_of_repeats(plan, repeats, repeats.numel(), outputSize));
}

void RepeatInterleaveGrad(Plan& plan, const Tensor& yGrad, const Tensor& repeats, int64_t axis, const Tensor& out) {
  require_same_dtype(out, yGrad);
  check(!repeats.empty(), ACLNN_ERR_INNER_TILING_ERROR, repeats, " must not be empty, got ", repeats.shape);
  const int dim = wrap_dim(axis, yGrad.rank(), "axis");
  const Tensor terms = at_least_vector(yGrad);
  if (out.empty() && yGrad.empty()) return;
  const int64_t slice = terms.select(dim, 0).numel();
  Dims shape = terms.shape;
  shape[dim] = repeats.numel() > 1 ? repeats.numel() : out.numel() / std::max<int64_t>(slice, 1);
  require(out.numel() == product(shape), out, " must have as many elements as shape ", shape, ", got ", out.shape);
  const Selection selection(shape, {{owners_of_repeats(plan, repeats, shape[dim], terms.size(dim)), dim}});
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    scatter(plan, target.reshape(shape), uniform(plan, shape, out.dtype, 0), selection, terms, Op::kAdd);
  });
}

void EmbeddingBag(Plan& plan, const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                  bool /*scaleGradByFreq*/, int64_t mode, bool /*sparse*/,
                  const std::optional<Tensor>& perSampleWeights, bool includeLastOffset, int64_t paddingIdx,
                  const Tensor& output, const Tensor& offset2bag, const Tensor& bagSize, const Tensor& maxIndices) {
  const Capabilities::Index& rules = capabilities().index;
  const bool is_mean = mode == 1;
  const bool is_max = mode != 0 && !is_mean;
  require_rank(weight, 2, 2);
  require_rank(indices, 0, rules.bag_takes_index_matrix && !includeLastOffset ? 2 : 1);
  require(!includeLastOffset || !offsets.empty(), offsets, " must not be empty with includeLastOffset, got ",
          offsets.shape);
  const int64_t count = indices.numel();
  const int64_t bags = indices.rank() == 2 ? indices.size(0) : offsets.numel() - (includeLastOffset ? 1 : 0);
  const Dims shape{bags, weight.size(1)};
  require_same_dtype(output, weight);
  require_shape(output, shape);
  if (!offset2bag.empty()) require_shape(at_least_vector(offset2bag), {count});
  const Tensor all_sizes = at_least_vector(bagSize);
  require_shape(all_sizes, {rules.bag_sizes_follow_offsets && includeLastOffset ? bags + 1 : bags});
  if (is_max || !rules.bag_indexes_only_maxima) require_shape(at_least_vector(maxIndices), is_max ? shape : Dims{bags});
  require(std::max(size_of(indices.dtype), size_of(offsets.dtype)) >= 4, indices, " or ", offsets,
          " must be int32 or int64, got ", indices.dtype, " and ", offsets.dtype);
  const Tensor rows = at_least_int32(plan, indices);
  std::optional<Tensor> scales;
  if (perSampleWeights) {
    require(mode == 0 || rules.bag_ignores_unused_weights, *perSampleWeights,
            " must be null unless mode is 0 (sum), got mode ", mode);
    require_same_dtype(*perSampleWeights, weight);
    require_shape(at_least_vector(*perSampleWeights), at_least_vector(indices).shape);
    if (mode == 0) scales = apart_from(plan, contiguous(plan, *perSampleWeights, DType::kF32), output);
  }

  check_indices(plan, weight, {weight.shape, {{rows, 0}}});
  const Tensor owners = owners_of_bags(plan, indices, offsets, bags);
  const Tensor table = weight.stride(1) == 1 ? apart_from(plan, weight, output) : clone(plan, weight);
  const Tensor sizes = plan.temporary({bags}, DType::kI64);
  const Tensor winners = plan.temporary(is_max ? shape : Dims{0}, DType::kI64);
  const bool direct = output.dtype == DType::kF32 && output.is_contiguous();
  const Tensor totals = direct ? output : plan.temporary(shape, DType::kF32);
  plan.launch(tile_kernel<kernels::bag>("EmbeddingBag"),
              spread(bags, (count + bags) * shape[1], is_max ? kernels::kBagMax : kernels::kBagSum),
              {table, apart_from(plan, contiguous(plan, rows), output), owners, scales, totals, sizes, winners},
              kernels::BagTiling{bags, shape[1], count, table.stride(0) * size_of(table.dtype), paddingIdx, table.dtype,
                                 rows.dtype});
  if (is_mean) {
    Formula f(plan, DType::kF32);
    f.write(output, f(totals) / maximum(f(sizes.unsqueeze(1)), 1));
  } else if (!direct) {
    copy(plan, output, totals);
  }
  if (!offset2bag.empty()) copy(plan, at_least_vector(offset2bag), owners);
  copy(plan, all_sizes.narrow(0, 0, bags), sizes);
  fill(plan, all_sizes.narrow(0, bags, all_sizes.size(0) - bags), 0);
  is_max ? copy(plan, maxIndices, winners) : fill(plan, maxIndices, 0);
}

}  // namespace opapi::ops
