#include "op_kernel/math/assertion.h"

#include "op_host/common/elementwise/functions.h"
#include "op_host/math/assertion.ops.h"

namespace opapi::ops {

void AssertAsync(Plan& plan, const Tensor& inputCondition, std::optional<std::string_view> assertMsg) {
  const Tensor condition = only_element(inputCondition);
  const std::string_view message = assertMsg.value_or("");
  kernels::AssertionTiling tiling{condition.dtype};
  require(message.size() < sizeof(tiling.message), "assertMsg must have fewer than ", sizeof(tiling.message),
          " bytes, got ", message.size());
  message.copy(tiling.message, message.size());
  plan.launch(tile_kernel<kernels::assert_nonzero>("AssertAsync"), {1}, {condition}, tiling);
}

}  // namespace opapi::ops
