// Checks of arguments for hand-written aclnn functions. Each reports the fault, then runs its last argument.
#pragma once

#include "opdev/op_utilities.h"

#define OPAPI_TEXT(value) ::op::ToString(value).GetString()
#define OPAPI_REFUSE_UNLESS(condition, leave, ...) \
  if (!(condition)) {                              \
    OP_LOGE(ACLNN_ERR_PARAM_INVALID, __VA_ARGS__); \
    leave;                                         \
  }
#define OPAPI_CHECK_RANK(tensor, comparison, words, rank, leave)                                          \
  OPAPI_REFUSE_UNLESS((tensor)->GetViewShape().GetDimNum() comparison static_cast<size_t>(rank), leave,   \
                      "%s must have rank %zu" words ", got shape %s", #tensor, static_cast<size_t>(rank), \
                      OPAPI_TEXT((tensor)->GetViewShape()))

#define OP_CHECK_NULL(pointer, leave)                                  \
  if ((pointer) == nullptr) {                                          \
    OP_LOGE(ACLNN_ERR_PARAM_NULLPTR, "%s must not be null", #pointer); \
    leave;                                                             \
  }
#define OP_CHECK_COMM_INPUT(workspace_size, executor)           \
  OP_CHECK_NULL(workspace_size, return ACLNN_ERR_PARAM_NULLPTR) \
  OP_CHECK_NULL(executor, return ACLNN_ERR_PARAM_NULLPTR)

#define OP_CHECK_DTYPE_NOT_SUPPORT(tensor, dtypes, leave)                                       \
  OPAPI_REFUSE_UNLESS(::op::CheckType((tensor)->GetDataType(), dtypes), leave,                  \
                      "%s must have one of the dtypes %s, got %s", #tensor, OPAPI_TEXT(dtypes), \
                      OPAPI_TEXT((tensor)->GetDataType()))
#define OP_CHECK_DTYPE_NOT_MATCH(tensor, dtype, leave)                                                     \
  OPAPI_REFUSE_UNLESS((tensor)->GetDataType() == (dtype), leave, "%s must have dtype %s, got %s", #tensor, \
                      OPAPI_TEXT(dtype), OPAPI_TEXT((tensor)->GetDataType()))
#define OP_CHECK_DTYPE_NOT_SAME(tensor, other, leave) OP_CHECK_DTYPE_NOT_MATCH(other, (tensor)->GetDataType(), leave)
#define OP_CHECK_RESULT_DTYPE_CAST_FAILED(dtype, wanted, leave)                                         \
  OPAPI_REFUSE_UNLESS(::op::CanCast(dtype, wanted), leave, "a result of dtype %s cannot be cast to %s", \
                      OPAPI_TEXT(dtype), OPAPI_TEXT(wanted))

#define OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(tensor, shape, leave)                                   \
  OPAPI_REFUSE_UNLESS((tensor)->GetViewShape() == (shape), leave, "%s must have shape %s, got %s", #tensor, \
                      OPAPI_TEXT(shape), OPAPI_TEXT((tensor)->GetViewShape()))
#define OP_CHECK_SHAPE_NOT_EQUAL(tensor, other, leave) \
  OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(other, (tensor)->GetViewShape(), leave)
#define OP_CHECK_BROADCAST_WITH_SHAPE(tensor, shape, leave)                                  \
  OPAPI_REFUSE_UNLESS(::op::CheckBroadcastShape((tensor)->GetViewShape(), shape), leave,     \
                      "%s must broadcast with %s, got shape %s", #tensor, OPAPI_TEXT(shape), \
                      OPAPI_TEXT((tensor)->GetViewShape()))
#define OP_CHECK_BROADCAST(tensor, other, leave) OP_CHECK_BROADCAST_WITH_SHAPE(other, (tensor)->GetViewShape(), leave)
#define OP_CHECK_BROADCAST_AND_INFER_SHAPE(tensor, other, shape, leave) \
  OP_CHECK_BROADCAST(tensor, other, leave)                              \
  ::op::BroadcastInferShape((tensor)->GetViewShape(), (other)->GetViewShape(), shape);

#define OP_CHECK_WRONG_DIMENSION(tensor, rank, leave) OPAPI_CHECK_RANK(tensor, ==, "", rank, leave)
#define OP_CHECK_MAX_DIM(tensor, rank, leave) OPAPI_CHECK_RANK(tensor, <=, " at most", rank, leave)
#define OP_CHECK_MIN_DIM(tensor, rank, leave) OPAPI_CHECK_RANK(tensor, >=, " at least", rank, leave)

// These two leave when the condition holds.
#define OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE(failed, leave, ...) OPAPI_REFUSE_UNLESS(!(failed), leave, __VA_ARGS__)
#define OP_CHECK_INFERSHAPE(failed, leave, ...) OPAPI_REFUSE_UNLESS(!(failed), leave, __VA_ARGS__)
