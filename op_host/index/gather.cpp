#include "op_host/common/elementwise/copy.h"
#include "op_host/common/selection/selection.h"
#include "op_host/index/gather.ops.h"
#include "op_host/shape/views.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

void gather_slices(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& out,
                   Bounds bounds = {}) {
  const Tensor table = at_least_vector(self);
  // A 0-d index may also count as a vector of one.
  const Tensor chosen = out.rank() == table.rank() ? at_least_vector(index) : index;
  gather(plan, out, table, {table.shape, {{chosen, wrap_dim(dim, self.rank()), bounds}}});
}

}  // namespace

// CANN's own example passes negative indices, against its page.
void GatherV2(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& out) {
  if (self.rank() > 0 || out.rank() > 0) return gather_slices(plan, self, dim, index, out, {.wraps = true});
  wrap_dim(dim, 0);
  require_same_dtype(out, self);
  copy(plan, out, self);
}

void IndexSelect(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& out) {
  wrap_dim(dim, self.rank());
  if (self.empty() || (index.empty() && self.rank() > 0)) return require_same_dtype(out, self);
  require(self.rank() > 0 || index.numel() == 1, index, " must have one element for a 0-d self, got ", index.shape);
  gather_slices(plan, self, dim, at_least_vector(index), self.rank() == 0 ? at_least_vector(out) : out);
}

void Embedding(Plan& plan, const Tensor& weight, const Tensor& indices, const Tensor& out) {
  require_rank(weight, 2, 2);
  gather_slices(plan, weight, 0, indices, out);
}

void Gather(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& out) {
  const Tensor table = at_least_vector(self);
  require_shape(out, index.shape);
  require_rank(at_least_vector(index), table.rank(), table.rank());
  const int axis = wrap_dim(dim, self.rank());
  require(index.empty() || table.size(axis) > 0, self, " must not be empty at dim ", dim, ", got ", self.shape);
  gather(plan, at_least_vector(out), table,
         Selection::of_elements(table.shape, {at_least_vector(index), axis, {.wraps = true}}));
}

void Take(Plan& plan, const Tensor& self, const Tensor& index, const Tensor& out) {
  constexpr Bounds kWraps{.wraps = true};
  require(!self.empty() || index.empty(), index, " must be empty when ", self, " is, got ", index.shape);
  if (self.rank() <= 8 && is_worth_unravelling(self, index))
    return gather(plan, out, self, unravelled(plan, self, index, kWraps));
  const Tensor table = reshaped(plan, self, {self.numel()});
  gather(plan, out, table, {table.shape, {{index, 0, kWraps}}});
}

void GatherV3(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, int64_t batchDims, int64_t mode,
              const Tensor& out) {
  require_rank(self, 1, 8);
  require(mode == 1 || (mode == 0 && capabilities().index.gather_takes_any_dim), "mode must be 1",
          capabilities().index.gather_takes_any_dim ? " or 0" : "", ", got ", mode);
  const int axis = wrap_dim(dim, self.rank());
  require(axis == 0 || capabilities().index.gather_takes_any_dim, "dim must be 0 on ", chip().name, ", got ", dim);
  const int most = std::min(axis, index.rank());
  require(batchDims >= 0 && batchDims <= most, "batchDims must be in [0, ", most, "], got ", batchDims);
  if (batchDims == 0) return gather_slices(plan, self, dim, index, out);
  gather(plan, out, self, Selection::of_batches(self.shape, {index, axis}, static_cast<int>(batchDims)));
}

void GatherNd(Plan& plan, const Tensor& self, const Tensor& indices, bool negativeIndexSupport, const Tensor& out) {
  gather(plan, out, self, Selection::of_coordinates(self.shape, indices, {.wraps = negativeIndexSupport}));
}

}  // namespace opapi::ops
