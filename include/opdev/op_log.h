// Logging and checks for hand-written aclnn functions and level-0 operators.
#pragma once

#include <cinttypes>

#include "opapi/host_log.h"
#include "opdev/op_errno.h"

// op_common/log/log.h has macros of the same names, with other arguments.
#undef OP_LOGD
#undef OP_LOGI
#undef OP_LOGW
#undef OP_LOGE
#define OP_LOGD(...) OPAPI_HOST_LOG(0, __func__, __VA_ARGS__)
#define OP_LOGI(...) OPAPI_HOST_LOG(1, __func__, __VA_ARGS__)
#define OP_LOGW(...) OPAPI_HOST_LOG(2, __func__, __VA_ARGS__)
#define OP_LOGE(status, ...) ::opapi::custom::report(status, __func__, __VA_ARGS__)

#define OP_CHECK(condition, log, leave) \
  do {                                  \
    if (!(condition)) {                 \
      log;                              \
      leave;                            \
    }                                   \
  } while (false)
#define OP_CHECK_NO_RETURN(condition, log) OP_CHECK(condition, log, )
#define CHECK_RET(condition, result) OP_CHECK(condition, OP_LOGI("%s does not hold", #condition), return result)
#define CHECK_COND(condition, status, ...) OP_CHECK(condition, OP_LOGE(status, __VA_ARGS__), return status)
#define CHECK_RET_CODE(call, ...)                                         \
  do {                                                                    \
    const aclnnStatus opapi_status = (call);                              \
    CHECK_COND(opapi_status == ACLNN_SUCCESS, opapi_status, __VA_ARGS__); \
  } while (false)
#define OP_CHECK_NOTNULL(pointer) \
  CHECK_COND((pointer) != nullptr, ACLNN_ERR_PARAM_NULLPTR, "%s must not be null", #pointer)
