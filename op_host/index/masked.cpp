// Operators that choose elements by a mask.
#include "op_host/common/elementwise/formula.h"
#include "op_host/common/scalars.h"
#include "op_host/common/selection/compaction.h"
#include "op_host/index/masked.ops.h"
#include "op_host/shape/views.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

template <class Filler>
void fill_where(Plan& plan, const Tensor& target, const Tensor& mask, const Filler& value) {
  Formula f(plan, target.dtype);
  f.write(target, where(f(mask.broadcast_to(target.shape)), f.round_to(target.dtype, f(value)), target));
}

// `out` has its entries along `axis`, and their coordinates along the other.
void find_nonzero(Plan& plan, const Tensor& out, const Tensor& self, int axis) {
  if (self.empty() && (out.rank() != 2 || out.size(1 - axis) != self.rank())) return;
  require_rank(out, 2, 2);
  require(self.rank() == 0 || out.size(1 - axis) == self.rank(), out, " needs size ", self.rank(), " at dim ", 1 - axis,
          " for self of shape ", self.shape, ", got ", out.shape);
  require(capabilities().index.nonzero_takes_long_dims ||
              std::ranges::all_of(self.shape, [](int64_t size) { return size <= INT32_MAX; }),
          self, " must have sizes below 2^31 on ", chip().name, ", got ", self.shape);
  Tensor list = out.move_dim(axis, 0);
  // The rows of a contiguous result close up. Its own strides still say what it may overlap.
  const Tensor source = apart_from(plan, self, out);
  if (axis == 1 && out.is_contiguous()) list.strides = {1, 0};
  report_size(plan, out, Dims(2, self.rank()), axis, list_coordinates(plan, list, source));
}

}  // namespace

void InplaceMaskedFillScalar(Plan& plan, const Tensor& selfRef, const Tensor& mask, const Scalar& value) {
  require_complex_fits(value, selfRef);
  fill_where(plan, selfRef, mask, as_element(value, selfRef.dtype));
}

void InplaceMaskedFillTensor(Plan& plan, const Tensor& selfRef, const Tensor& mask, const Tensor& value) {
  fill_where(plan, selfRef, mask, value);
}

void InplaceMaskedScatter(Plan& plan, const Tensor& selfRef, const Tensor& mask, const Tensor& source) {
  require_same_dtype(source, selfRef);
  spread_values(plan, selfRef, reshaped(plan, source, {source.numel()}), mask.broadcast_to(selfRef.shape));
}

void MaskedSelect(Plan& plan, const Tensor& self, const Tensor& mask, const Tensor& out) {
  const Dims shape = broadcast_shape(self, mask);
  require_shape(out, {product(shape)});
  const Tensor values = out.dtype == self.dtype ? self : clone(plan, self, out.dtype);
  report_size(plan, out, out.shape, 0, list_values(plan, out, values.broadcast_to(shape), mask.broadcast_to(shape)));
}

void Nonzero(Plan& plan, const Tensor& self, const Tensor& out) { find_nonzero(plan, out, self, 0); }

void NonzeroV2(Plan& plan, const Tensor& self, const Tensor& out) { find_nonzero(plan, out, self, 1); }

}  // namespace opapi::ops
