#include "op_host/common/elementwise/copy.h"
#include "op_host/common/selection/selection.h"
#include "op_host/index/coalesce.ops.h"

namespace opapi::ops {

// Entry i of a sparse tensor joins entry uniqueIndices[i] of the result. Only the length of uniqueLen counts.
void CoalesceSparse(Plan& plan, const Tensor& uniqueLen, const Tensor& uniqueIndices, const Tensor& indices,
                    const Tensor& values, const Tensor& newIndicesOut, const Tensor& newValuesOut) {
  require_same_dtype(uniqueIndices, uniqueLen);
  require_rank(uniqueLen, 1, 1);
  require_rank(uniqueIndices, 1, 1);
  require_rank(indices, 2, 2);
  require_rank(values, 1, 8);
  const auto merge = [&](const Tensor& entries, const Tensor& out, std::optional<simd::Op> op) {
    Dims shape = entries.shape;
    shape[0] = uniqueIndices.size(0);
    require_shape(entries, shape);
    shape[0] = uniqueLen.size(0);
    require_shape(out, shape);
    require_same_dtype(out, entries);
    fill(plan, out, 0);
    scatter(plan, out, out, Selection(shape, {{uniqueIndices, 0}}), entries, op);
  };
  merge(indices, newIndicesOut, std::nullopt);
  merge(values, newValuesOut, simd::Op::kAdd);
}

}  // namespace opapi::ops
