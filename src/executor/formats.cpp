#include "executor/formats.h"

#include <algorithm>

#include "executor/handles.h"
#include "executor/rules.h"

namespace opapi {

std::string format_name(aclFormat format) {
  switch (format) {
    case ACL_FORMAT_ND: return "ND";
    case ACL_FORMAT_NC: return "NC";
    case ACL_FORMAT_NCL: return "NCL";
    case ACL_FORMAT_NCHW: return "NCHW";
    case ACL_FORMAT_NHWC: return "NHWC";
    case ACL_FORMAT_HWCN: return "HWCN";
    case ACL_FORMAT_NCDHW: return "NCDHW";
    case ACL_FORMAT_NDHWC: return "NDHWC";
    case ACL_FORMAT_NC1HWC0: return "NC1HWC0";
    case ACL_FORMAT_NDC1HWC0: return "NDC1HWC0";
    case ACL_FORMAT_FRACTAL_Z: return "FRACTAL_Z";
    case ACL_FORMAT_FRACTAL_NZ: return "FRACTAL_NZ";
    case ACL_FRACTAL_Z_3D: return "FRACTAL_Z_3D";
    default: return std::to_string(format);
  }
}

void require_format(std::span<const Tensor> tensors, std::initializer_list<aclFormat> accepted) {
  for (const Tensor& tensor : tensors) {
    if (std::ranges::find(accepted, tensor.format) != accepted.end()) continue;
    std::string names;
    for (const aclFormat format : accepted) names += (names.empty() ? "" : " or ") + format_name(format);
    fail(ACLNN_ERR_PARAM_INVALID, tensor, " must have the format ", names, ", got format ", format_name(tensor.format));
  }
}

void require_same_format(std::span<const Tensor> tensors, std::span<const Tensor> like) {
  for (const Tensor& tensor : tensors) {
    if (like.empty() || tensor.format == like[0].format) continue;
    fail(ACLNN_ERR_PARAM_INVALID, tensor, " must have the format of ", like[0], ", ", format_name(like[0].format),
         ", got format ", format_name(tensor.format));
  }
}

void view_shared_layout(Plan& plan, std::span<Tensor> tensors) {
  const Tensor& model = tensors.back();
  if (!is_private(model.format) || model.empty()) return;
  const Dims storage = plan.storage_shape(model);
  const auto shares_layout = [&](const Tensor& tensor) {
    const TensorDescriptor* given = g_tensors.find(plan.executor().buffers()[tensor.buffer].handle);
    return given != nullptr && given->storage_shape == storage && given->view.shape == model.shape &&
           tensor.shape == model.shape && tensor.format == model.format && tensor.offset == 0 && tensor.is_contiguous();
  };
  if (storage.size() <= model.rank() || !std::ranges::all_of(tensors, shares_layout)) return;
  for (Tensor& tensor : tensors) tensor = plan.storage_view(tensor, storage);
}

}  // namespace opapi
