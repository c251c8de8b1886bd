// The operators that convert between plain and private formats.
#include "aclnnop/aclnn_npu_format_cast.h"
#include "aclnnop/aclnn_trans_convolution_weight.h"
#include "executor/handles.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/formats/formats.ops.h"
#include "op_host/formats/fractals.h"
#include "runtime/boundary.h"
#include "runtime/device/capabilities.h"
#include "runtime/log.h"
#include "simd/gemm/matrix.h"

namespace opapi::ops {
namespace {

constexpr int kDhwcn = 31;  // A format that aclFormat has no name for.

bool is_fractal(aclFormat format) { return is_nz(format) || convolution_rank(format) > 0; }

bool is_filter(aclFormat format) { return format == ACL_FORMAT_FRACTAL_Z || format == ACL_FRACTAL_Z_3D; }

bool is_channels_first(int format) {
  return format == ACL_FORMAT_ND || format == ACL_FORMAT_NCL || format == ACL_FORMAT_NCHW || format == ACL_FORMAT_NCDHW;
}

// Whether `plain` has the axes that the format `fractal` starts from, with the channels last.
bool is_permuted(int plain, aclFormat fractal) {
  const int rank = convolution_rank(fractal);
  if (is_filter(fractal)) return plain == (rank == 4 ? int{ACL_FORMAT_HWCN} : kDhwcn);
  return rank > 0 && plain == (rank == 4 ? ACL_FORMAT_NHWC : ACL_FORMAT_NDHWC);
}

bool converts(int plain, aclFormat fractal) {
  return (is_permuted(plain, fractal) || is_channels_first(plain)) &&
         (is_nz(fractal) || (convolution_rank(fractal) > 0 && capabilities().formats.casts_to_convolution_formats));
}

// Whether the operator has this conversion. Callers ask in order to find out, and take another way if not.
bool is_offered(const Tensor& source, aclFormat format) {
  const aclFormat fractal = is_fractal(format) ? format : source.format;
  const int rank = convolution_rank(fractal);
  return capabilities().formats.has_format_cast && (format == ACL_FORMAT_FRACTAL_NZ || !is_nz(format)) &&
         converts(is_fractal(format) ? source.format : format, fractal) && (rank == 0 || source.rank() == rank) &&
         !(source.empty() && capabilities().formats.casts_to_convolution_formats);
}

// `view` has the axes of the format `plain`. Gives them in the order that the format `fractal` starts from.
Tensor channels_first(const Tensor& view, int plain, aclFormat fractal) {
  const int rank = convolution_rank(fractal);
  require(converts(plain, fractal), view, " cannot be converted between format ", plain, " and format ",
          static_cast<int>(fractal), " on ", chip().name);
  require_rank(view, rank > 0 ? rank : 2, rank > 0 ? rank : 6);
  if (!is_permuted(plain, fractal)) return view;
  return is_filter(fractal) ? view.move_dim(-1, 0).move_dim(-1, 1) : view.move_dim(-1, 1);
}

// Elements of 4 bits move in pairs.
Tensor in_whole_bytes(Tensor tensor) {
  if (bits_of(tensor.dtype) >= 8) return tensor;
  require(tensor.is_contiguous() && (tensor.size(-1) | tensor.offset) % 2 == 0, tensor, " of ", tensor.dtype,
          " must be contiguous, with an even last size and offset, got shape ", tensor.shape, " and offset ",
          tensor.offset);
  tensor.shape.back() /= 2;
  tensor.strides = row_major_strides(tensor.shape);
  tensor.offset /= 2;
  tensor.dtype = DType::kU8;
  return tensor;
}

void require_filter_options(bool transposed, int64_t groups) {
  require(!transposed, "transposed must be false, got true");
  require(groups >= 1 && groups <= 65535, "groups must be in [1, 65535], got ", groups);
}

}  // namespace

void NpuFormatCast(Plan& plan, const Tensor& source, const Tensor& target) {
  require_same_dtype(target, source);
  const bool packs = is_fractal(target.format);
  const Tensor& plain = packs ? source : target;
  const Tensor& fractal = packs ? target : source;
  const Tensor ordered = channels_first(plain, plain.format, fractal.format);
  require_shape(target, source.shape);
  const Tensor stored = in_whole_bytes(stored_view(plan, fractal, ordered.shape));
  const Tensor elements = in_whole_bytes(ordered);
  if (packs) return write_fractals(plan, stored, apart_from(plan, elements, stored), fractal.format);
  read_fractals(plan, elements, apart_from(plan, stored, elements), fractal.format);
}

void TransConvolutionWeight(Plan& plan, const Tensor& weight, bool transposed, int64_t groups, const Tensor& out) {
  require_filter_options(transposed, groups);
  require_rank(weight, 4, 4);
  require(is_channels_first(weight.format), weight, " must have the format NCHW, got format ",
          static_cast<int>(weight.format));
  require_shape(out, weight.shape);
  const Tensor stored = plan.storage_view(out, stored_shape(ACL_FORMAT_FRACTAL_Z, weight.shape, kFractalSide));
  write_fractals(plan, stored, apart_from(plan, weight, stored), ACL_FORMAT_FRACTAL_Z);
  plan.forbid_repeat("it changes the format of weightOut");
  plan.executor().change_format(out, ACL_FORMAT_FRACTAL_Z, row_major_strides(out.shape), stored.shape);
}

}  // namespace opapi::ops

aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor* srcTensor, const int dstFormat,
                                                     int additionalDtype, int64_t** dstShape, uint64_t* dstShapeSize,
                                                     int* actualFormat) {
  using namespace opapi;
  bool offered = true;
  const aclnnStatus status = guard(Api::kAclnn, __func__, [&] {
    Tensor source = object_of(g_tensors, srcTensor, {"srcTensor"}).view;
    source.name = {"srcTensor"};
    require_not_null(dstShape, "dstShape");
    require_not_null(dstShapeSize, "dstShapeSize");
    require_not_null(actualFormat, "actualFormat");
    checked_extent(source);
    offered = dstFormat >= 0 && dstFormat <= ACL_FORMAT_FRACTAL_NZ_C0_8 &&
              ops::is_offered(source, static_cast<aclFormat>(dstFormat));
    if (!offered) {
      return log_message(LogLevel::kInfo, "aclnnNpuFormatCast does not convert shape ", source.shape, " from format ",
                         static_cast<int>(source.format), " to format ", dstFormat, " on ", chip().name);
    }
    require(!source.empty(), source, " must not be empty, got shape ", source.shape);
    require(bits_of(source.dtype) <= 32 && source.dtype != DType::kBool && source.dtype != DType::kI16, source,
            " must have a dtype that aclnnNpuFormatCast takes, got ", source.dtype);
    const int64_t bits = bits_of(additionalDtype == -1                          ? source.dtype
                                 : additionalDtype >= 0 && additionalDtype < 64 ? static_cast<DType>(additionalDtype)
                                                                                : DType::kUndefined);
    require(bits == 4 || bits == 8 || bits == 16 || bits == 32,
            "additionalDtype must be a dtype of 4, 8, 16 or 32 bits, or -1 for srcTensor's, got ", additionalDtype);

    auto format = static_cast<aclFormat>(dstFormat);
    Dims shape = source.shape;
    if (ops::is_fractal(format)) {
      shape = ops::stored_shape(format, ops::channels_first(source, source.format, format).shape, 256 / bits);
      if (capabilities().formats.names_c0_in_nz_format && bits_of(source.dtype) == 32 && (bits == 16 || bits == 8)) {
        format = bits == 16 ? ACL_FORMAT_FRACTAL_NZ_C0_16 : ACL_FORMAT_FRACTAL_NZ_C0_32;
      }
    } else {
      ops::channels_first(source, format, source.format);
    }
    *dstShape = new int64_t[shape.size()];  // The caller's to delete.
    std::ranges::copy(shape, *dstShape);
    *dstShapeSize = shape.size();
    *actualFormat = format;
  });
  return offered ? status : ACLNN_ERR_RUNTIME_ERROR;
}

aclnnStatus aclnnCalculateConvolutionWeightSize(const aclIntArray* tensorShape, bool transposed, int64_t groups,
                                                aclDataType dataType, uint64_t* weightTensorSize) {
  using namespace opapi;
  return guard(Api::kAclnn, __func__, [&] {
    const std::vector<int64_t>& shape = object_of(g_int_arrays, tensorShape, {"tensorShape"});
    require_not_null(weightTensorSize, "weightTensorSize");
    ops::require_filter_options(transposed, groups);
    require(shape.size() == 4, "tensorShape must have 4 dims, got ", shape.size());
    const Tensor weight{std::span(shape), Dims(4, 0), 0, {"tensorShape"}, -1, checked_dtype(dataType, "dataType")};
    require(weight.dtype == DType::kF16, "dataType must be ", DType::kF16, ", got ", weight.dtype);
    checked_extent(weight);
    *weightTensorSize = product(ops::stored_shape(ACL_FORMAT_FRACTAL_Z, weight.shape, kFractalSide));
  });
}
