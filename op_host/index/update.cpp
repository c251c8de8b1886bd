// TensorFlow's scatters, and the one that writes a window of a cache.
#include "op_host/common/selection/selection.h"
#include "op_host/index/update.ops.h"

namespace opapi::ops {
namespace {

Selection rows_of(const Tensor& var, const Tensor& indices) {
  require_rank(var, 1, 8);
  require_rank(indices, 1, 8);
  return {var.shape, {{indices, 0}}};
}

void update(Plan& plan, const Tensor& var, const Selection& selection, const Tensor& updates,
            std::optional<simd::Op> op, int32_t shape_status = ACLNN_ERR_PARAM_INVALID) {
  require_same_dtype(updates, var);
  check(updates.shape == selection.shape, shape_status, updates, " must have shape ", selection.shape, ", got ",
        updates.shape);
  scatter(plan, var, var, selection, updates, op);
}

}  // namespace

void ScatterDiv(Plan& plan, const Tensor& varRef, const Tensor& indices, const Tensor& updates, bool /*useLocking*/) {
  update(plan, varRef, rows_of(varRef, indices), updates, simd::Op::kDiv, ACLNN_ERR_INNER_TILING_ERROR);
}

void ScatterMax(Plan& plan, const Tensor& varRef, const Tensor& indices, const Tensor& updates, bool /*useLocking*/) {
  update(plan, varRef, rows_of(varRef, indices), updates, simd::Op::kMax, ACLNN_ERR_INNER_TILING_ERROR);
}

void ScatterMin(Plan& plan, const Tensor& varRef, const Tensor& indices, const Tensor& updates, bool /*useLocking*/) {
  update(plan, varRef, rows_of(varRef, indices), updates, simd::Op::kMin);
}

void ScatterMul(Plan& plan, const Tensor& varRef, const Tensor& indices, const Tensor& updates, bool /*useLocking*/) {
  update(plan, varRef, rows_of(varRef, indices), updates, simd::Op::kMul, ACLNN_ERR_INNER_TILING_ERROR);
}

void TfScatterAdd(Plan& plan, const Tensor& varRef, const Tensor& indices, const Tensor& updates) {
  require(!varRef.empty() || indices.empty(), indices, " must be empty when ", varRef, " is, got ", indices.shape);
  const Selection rows = rows_of(varRef, indices);
  const int64_t depth = indices.size(-1);
  const bool by_rows = depth < 1 || depth > varRef.rank() || updates.rank() != rows.shape.size() - depth;
  update(plan, varRef, by_rows ? rows : Selection::of_coordinates(varRef.shape, indices), updates, simd::Op::kAdd);
}

void ScatterNd(Plan& plan, const Tensor& data, const Tensor& indices, const Tensor& updates, const Tensor& out) {
  const Selection selection = Selection::of_coordinates(data.shape, indices);
  require_same_dtype(updates, data);
  require_shape(updates, selection.shape);
  scatter(plan, out, data, selection, updates);
}

void ScatterNdUpdate(Plan& plan, const Tensor& varRef, const Tensor& indices, const Tensor& updates) {
  if (varRef.empty() || indices.empty() || updates.empty()) return require_same_dtype(updates, varRef);
  require_rank(indices, 2, 8);
  update(plan, varRef, Selection::of_coordinates(varRef.shape, indices), updates, std::nullopt);
}

void InplaceScatterUpdate(Plan& plan, const Tensor& data, const Tensor& indices, const Tensor& updates, int64_t axis) {
  require_rank(data, 2, 8);
  require_rank(updates, data.rank(), data.rank());
  for (const Tensor* tensor : {&data, &indices, &updates}) {
    require(!tensor->empty(), *tensor, " must not be empty, got ", tensor->shape);
  }
  const int dim = wrap_dim(axis, data.rank(), "axis");
  require(dim != 0, "axis must not be the batch dim, got ", axis);
  const int64_t batch = updates.size(0);
  const int64_t length = updates.size(dim);
  require(batch <= data.size(0) && length <= data.size(dim), updates, " must fit in ", data, ", ", data.shape, ", got ",
          updates.shape);
  require_shape(at_least_vector(indices), indices.rank() == 2 ? Dims{batch, 2} : Dims{batch});

  // A new dim 1 chooses among the windows of that length.
  Tensor windows = data.narrow(dim, 0, length);
  windows.shape.insert(1, data.size(dim) - length + 1);
  windows.strides.insert(1, data.stride(dim));
  if (indices.rank() < 2) windows = windows.narrow(0, 0, batch);
  const Selection selection = indices.rank() == 2
                                  ? Selection::of_coordinates(windows.shape, indices)
                                  : Selection::of_batches(windows.shape, {at_least_vector(indices), 1}, 1);
  update(plan, windows, selection, updates, std::nullopt);
}

}  // namespace opapi::ops
