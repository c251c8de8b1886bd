#include "aclnn_by_hand.h"

#include "aclnn_kernels/cast.h"
#include "aclnn_kernels/common/op_error_check.h"
#include "opdev/make_op_executor.h"

namespace l0op {

OP_TYPE_REGISTER(Cross);

static const aclTensor* Cross(const aclTensor* a, const aclTensor* b, const std::string& kernel,
                              aclOpExecutor* executor) {
  aclTensor* out = executor->AllocTensor(a->GetViewShape(), a->GetDataType());
  const aclnnStatus status =
      kernel == "Cross" ? ADD_TO_LAUNCHER_LIST_AICORE(Cross, OP_INPUT(a, b), OP_OUTPUT(out), OP_ATTR(1))
                        : ADD_TO_LAUNCHER_LIST_AICPU(Unheard, OP_ATTR_NAMES({"dim"}), OP_INPUT(a), OP_OUTPUT(out));
  return status == ACLNN_SUCCESS ? out : nullptr;
}

static const aclTensor* Doubled(const aclTensor* x, aclOpExecutor* executor) {
  const aclTensorList* list = executor->AllocTensorList(&x, 1);
  aclTensor* out = executor->AllocTensor(x->GetDataType(), op::Format::FORMAT_ND, op::Format::FORMAT_ND);
  CHECK_RET(INFER_SHAPE(Fold, OP_INPUT(list, nullptr), OP_OUTPUT(out), OP_ATTR(2)) == ACLNN_SUCCESS, nullptr);
  CHECK_RET(ADD_TO_LAUNCHER_LIST_AICORE(Fold, OP_INPUT(list), OP_OUTPUT(out), OP_ATTR(2, "sum")) == ACLNN_SUCCESS,
            nullptr);
  return out;
}

}  // namespace l0op

aclnnStatus aclnnByHandGetWorkspaceSize(const aclTensor* x, const aclFloatArray* axis, const char* kernel,
                                        aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor) {
  L2_DFX_PHASE_1(aclnnByHand, DFX_IN(x, axis), DFX_OUT(out));
  OP_CHECK_NULL(x, return ACLNN_ERR_PARAM_NULLPTR);
  OP_CHECK_WRONG_DIMENSION(x, 2, return ACLNN_ERR_PARAM_INVALID);
  auto plan = CREATE_EXECUTOR();
  const int64_t order[] = {1, 0};
  const aclTensor* columns = l0op::Transpose(x, plan->AllocIntArray(order, 2), plan.get());
  columns = l0op::Cast(columns, op::DataType::DT_FLOAT, plan.get());
  const op::ShapeVector dims = op::ToShapeVector(columns->GetViewShape());
  const aclTensor* axes = l0op::BroadcastTo(plan->ConvertToTensor(axis, op::DataType::DT_FLOAT),
                                            plan->AllocIntArray(dims.data(), dims.size()), plan.get());
  const aclTensor* result = l0op::Cross(columns, axes, kernel, plan.get());
  CHECK_RET(result != nullptr, ACLNN_ERR_INNER_NULLPTR);
  result = l0op::Doubled(l0op::Reshape(result, op::Shape{-1}, plan.get()), plan.get());
  CHECK_RET(l0op::ViewCopy(result, out, plan.get()) != nullptr, ACLNN_ERR_INNER_NULLPTR);
  *workspaceSize = plan->GetWorkspaceSize();
  plan.ReleaseTo(executor);
  return ACLNN_SUCCESS;
}

aclnnStatus aclnnByHand(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  L2_DFX_PHASE_2(aclnnByHand);
  return CommonOpExecutorRun(workspace, workspaceSize, executor, stream);
}
