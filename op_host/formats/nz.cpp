#include "op_host/formats/nz.h"

#include "aclnnop/aclnn_trans_matmul_weight.h"
#include "executor/handles.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/formats/formats.ops.h"
#include "op_host/formats/fractals.h"
#include "runtime/boundary.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

constexpr int kMaxWeightRank = 6;

const TensorDescriptor& descriptor_of(Plan& plan, const Tensor& argument) {
  return object_of(g_tensors, plan.executor().buffers()[argument.buffer].handle, argument.name);
}

// By the caller's own strides, since those of an axis of size 1 also tell.
bool is_transposed(const TensorDescriptor& descriptor) {
  const Tensor& view = descriptor.view;
  const bool is_plain = view.stride(-1) == 1 && view.stride(-2) == view.size(-1);
  return !is_plain && view.stride(-2) == 1 && view.stride(-1) == view.size(-2);
}

aclnnStatus weight_size(const char* call, const aclIntArray* handle, aclDataType type, uint64_t* size) {
  return guard(Api::kAclnn, call, [&] {
    const std::vector<int64_t>& shape = object_of(g_int_arrays, handle, {"tensorShape"});
    require_not_null(size, "weightTensorSize");
    require(shape.size() >= 2 && shape.size() <= kMaxWeightRank, "tensorShape must have 2 to 6 dims, got ",
            shape.size());
    Tensor weight;
    weight.name = {"tensorShape"};
    weight.dtype = checked_dtype(type, "dataType");
    weight.shape = std::span(shape);
    weight.strides.resize(weight.rank(), 0);
    require(bits_of(weight.dtype) > 0, "dataType must be numeric, got ", weight.dtype);
    require(checked_extent(weight) > 0, "tensorShape must have no size 0, got ", weight.shape);
    *size = product(nz_shape(weight.shape, nz_width(weight.dtype)));
  });
}

}  // namespace

Dims nz_shape(const Dims& shape, int64_t width) {
  Dims stored = shape;
  const int rows = shape.size() - 2;
  stored[rows] = ceil_div(shape[rows + 1], width);
  stored[rows + 1] = ceil_div(shape[rows], kFractalSide);
  stored.push_back(kFractalSide);
  stored.push_back(width);
  return stored;
}

NzLayout nz_layout(Plan& plan, const Tensor& view) {
  require(view.format == ACL_FORMAT_FRACTAL_NZ, view, " must have the format ND or FRACTAL_NZ, got format ",
          static_cast<int>(view.format));
  const TensorDescriptor& descriptor = descriptor_of(plan, view);
  require_rank(descriptor.view, 2, kMaxWeightRank);
  const bool is_turned = view.dtype == descriptor.view.dtype && view.stride(-1) != descriptor.view.stride(-1);
  const bool transposed = is_transposed(descriptor) != is_turned;
  const Tensor natural = transposed ? view.transpose(-1, -2) : view;

  // The matmul pages give floats strips of 16 columns too, which only the storage shape can tell.
  Dims given = descriptor.storage_shape;
  const bool is_given = given.size() == natural.rank() + 2;
  const int64_t width =
      is_given && view.dtype == DType::kF32 && given.back() == kFractalSide ? kFractalSide : nz_width(view.dtype);
  const Dims stored = nz_shape(natural.shape, width);
  if (is_given) {
    given.back() *= bits_of(descriptor.view.dtype) / bits_of(view.dtype);
    require(product(given) == product(stored) && given.back() == stored.back(), view, " of shape ", view.shape,
            " needs the storage shape ", stored, " in FRACTAL_NZ, got ", given);
  }
  NzLayout layout{Matrix::nz(nullptr, view.dtype, natural.size(-2), natural.size(-1), width,
                             round_up(natural.size(-2), kFractalSide)),
                  plan.storage_view(view, stored).strides};
  if (transposed) layout.matrix = layout.matrix.transposed();
  layout.batch_strides.resize(view.rank() - 2);
  return layout;
}

void require_nz_storage(Plan& plan, const Tensor& argument) {
  const Dims& given = descriptor_of(plan, argument).storage_shape;
  require(given.size() == argument.rank() + 2, argument, " needs a storage shape of rank ", argument.rank() + 2,
          " in FRACTAL_NZ, got ", given);
}

void TransMatmulWeight(Plan& plan, const Tensor& weight) {
  const bool takes_batches = weight.dtype == DType::kI8 || capabilities().formats.packs_batches_of_floats;
  require_rank(weight, 2, takes_batches ? kMaxWeightRank : 2);
  if (weight.empty()) return;
  const TensorDescriptor& descriptor = descriptor_of(plan, weight);
  const bool transposed = is_transposed(descriptor);
  const Tensor natural = transposed ? weight.transpose(-1, -2) : weight;
  const Tensor stored = plan.storage_view(weight, nz_shape(natural.shape, nz_width(weight.dtype)));
  write_fractals(plan, stored, clone(plan, natural), ACL_FORMAT_FRACTAL_NZ);
  plan.forbid_repeat("it changes the format of mmWeightRef");
  plan.executor().change_format(weight, ACL_FORMAT_FRACTAL_NZ,
                                transposed ? descriptor.view.strides : row_major_strides(weight.shape), stored.shape);
}

}  // namespace opapi::ops

aclnnStatus aclnnCalculateMatmulWeightSize(const aclIntArray* tensorShape, uint64_t* weightTensorSize) {
  return opapi::ops::weight_size(__func__, tensorShape, ACL_FLOAT16, weightTensorSize);
}

aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray* tensorShape, aclDataType dataType,
                                             uint64_t* weightTensorSize) {
  return opapi::ops::weight_size(__func__, tensorShape, dataType, weightTensorSize);
}
