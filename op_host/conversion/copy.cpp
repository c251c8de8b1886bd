#include "op_host/common/elementwise/copy.h"

#include "op_host/common/scalars.h"
#include "op_host/common/tiling.h"
#include "op_host/conversion/copy.ops.h"
#include "op_host/math/promotion.h"
#include "op_kernel/conversion/packed_cast.h"

namespace opapi::ops {
namespace {

bool is_packed(DType dtype) { return bits_of(dtype) == 4; }

// The 950 converts its types of eight and four bits along a few paths only.
bool has_cast(DType from, DType to) {
  if (to == DType::kI4) return from == DType::kI32;
  if (from == DType::kF8E8M0 || to == DType::kF8E8M0) return from == to;
  const bool from_tiny = kTinyFloatTypes.contains(from);
  const bool to_tiny = kTinyFloatTypes.contains(to);
  if (from == to || (!from_tiny && !to_tiny)) return true;
  if (from_tiny && to_tiny) return is_packed(from) != is_packed(to);
  const DType wide = from_tiny ? to : from;
  return wide == DType::kF32 || is_half(wide);
}

// Without the axes along which a view stands still.
Tensor without_repeats(Tensor view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] == 0) view.shape[axis] = std::min<int64_t>(view.shape[axis], 1);
  }
  return view;
}

void require_whole_bytes(const Tensor& tensor) {
  require(tensor.is_contiguous() && tensor.offset % 2 == 0, tensor, " of ", tensor.dtype,
          " must be contiguous and start at an even offset, got strides ", tensor.strides, " and offset ",
          tensor.offset);
}

// `from` has the shape of `to`, or is absent for zeros. Both are contiguous.
void launch_packed(Plan& plan, const Tensor& to, const std::optional<Tensor>& from) {
  const int64_t count = to.numel();
  plan.launch(tile_kernel<kernels::packed_cast>("PackedCast"),
              spread(ceil_div(count, kernels::kPackedCastUnit), 8 * count), {from, to},
              kernels::PackedCastTiling{count, from ? from->dtype : DType::kUndefined, to.dtype});
}

void cast_packed(Plan& plan, const Tensor& self, const Tensor& out) {
  if (is_packed(self.dtype)) require_whole_bytes(self);
  if (is_packed(out.dtype)) require_whole_bytes(out);
  if (out.dtype == DType::kI4) {
    require(self.is_contiguous(), self, " must be contiguous for a cast to ", out.dtype, ", got strides ",
            self.strides);
    check(self.rank() > 0 && self.size(-1) % 2 == 0, ACLNN_ERR_INNER_TILING_ERROR, self,
          " needs an even last size for a cast to ", out.dtype, ", got ", self.shape);
  }
  const Tensor from = contiguous(plan, self);
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) { launch_packed(plan, target, from); });
}

}  // namespace

void Cast(Plan& plan, const Tensor& self, DType dtype, const Tensor& out) {
  require_shape(out, self.shape);
  if (self.empty()) return;
  require(out.dtype == dtype, out, " must have the dtype asked for, ", dtype, ", got ", out.dtype);
  require(has_cast(self.dtype, dtype), "the chip has no cast from ", self, " of ", self.dtype, " to ", dtype);
  if (is_packed(self.dtype) || is_packed(dtype)) return cast_packed(plan, self, out);
  copy(plan, out, self);
}

void InplaceCopy(Plan& plan, const Tensor& selfRef, const Tensor& src) {
  if (selfRef.dtype == DType::kF8E8M0 && src.dtype == selfRef.dtype) {
    return InplaceCopy(plan, selfRef.reinterpret(DType::kU8), src.reinterpret(DType::kU8));
  }
  require(has_cast(src.dtype, selfRef.dtype), "the chip has no copy from ", src, " of ", src.dtype, " to ",
          selfRef.dtype);
  if (selfRef.dtype == src.dtype && selfRef.is_contiguous() && plan.overlap(selfRef, src) == Plan::Overlap::kSameView) {
    return plan.forbid_repeat("selfRef and src have equal addresses, so it holds no copy to run");
  }
  copy(plan, selfRef, src.numel() == 1 ? src.reshape({}) : src);
}

void InplaceZero(Plan& plan, const Tensor& selfRef) {
  check(selfRef.rank() <= 8 || engine_for(selfRef.dtype) == Engine::kVector, ACLNN_ERR_INNER_NULLPTR, selfRef, " of ",
        selfRef.dtype, " must have rank 8 at most, got rank ", selfRef.rank());
  if (!is_packed(selfRef.dtype)) return fill(plan, without_repeats(selfRef), 0);
  require_whole_bytes(selfRef);
  launch_packed(plan, selfRef, std::nullopt);
}

void InplaceFillScalar(Plan& plan, const Tensor& selfRef, const Scalar& value) {
  if (is_argument(value)) promote_by_width(selfRef, value, selfRef);  // The two need a common dtype.
  fill(plan, without_repeats(selfRef), value);
}

void InplaceFillTensor(Plan& plan, const Tensor& selfRef, const Tensor& value) {
  require(value.rank() <= 1 && value.numel() == 1, value, " must have shape [] or [1], got ", value.shape);
  copy(plan, without_repeats(selfRef), value.reshape({}));
}

}  // namespace opapi::ops
