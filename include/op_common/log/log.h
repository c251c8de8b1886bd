// Logging and checks for InferShape and tiling functions. `who` is a context or the operator's name.
#pragma once

#include <cinttypes>
#include <sstream>
#include <string>

#include "opapi/host_log.h"
#include "opdev/op_errno.h"
#include "register/op_impl_registry.h"

namespace Ops::Base {

inline const char* GetOpInfo(const char* name) { return name != nullptr ? name : ""; }
inline const char* GetOpInfo(const std::string& name) { return name.c_str(); }
inline const char* GetOpInfo(const gert::ExtendedKernelContext* context) {
  return context != nullptr ? context->GetNodeName() : "";
}

inline std::string ToString(ge::DataType dtype) { return ge::TypeUtils::DataTypeToSerialString(dtype); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }
inline std::string ToString(const gert::Shape& shape) { return opapi::custom::text_of(shape); }

}  // namespace Ops::Base

namespace opapi::custom {

template <class... Parts>
void report_invalid(const char* origin, const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  report(ACLNN_ERR_PARAM_INVALID, origin, "%s", text.str().c_str());
}

}  // namespace opapi::custom

// opdev/op_log.h has macros of the same names, with other arguments.
#undef OP_LOGD
#undef OP_LOGI
#undef OP_LOGW
#undef OP_LOGE
#define OP_LOGD(who, ...) OPAPI_HOST_LOG(0, ::Ops::Base::GetOpInfo(who), __VA_ARGS__)
#define OP_LOGI(who, ...) OPAPI_HOST_LOG(1, ::Ops::Base::GetOpInfo(who), __VA_ARGS__)
#define OP_LOGW(who, ...) OPAPI_HOST_LOG(2, ::Ops::Base::GetOpInfo(who), __VA_ARGS__)
#define OP_LOGE(who, ...) ::opapi::custom::report(ACLNN_ERR_INNER, ::Ops::Base::GetOpInfo(who), __VA_ARGS__)

#define OP_CHECK_IF(condition, log, leave) \
  do {                                     \
    if (condition) {                       \
      log;                                 \
      leave;                               \
    }                                      \
  } while (false)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
  OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s must not be null", #pointer), return ge::GRAPH_FAILED)

#define OPAPI_EXPECTED(what, who, name, got, expected) \
  ::opapi::custom::report_invalid(::Ops::Base::GetOpInfo(who), name, " must have ", what, " ", expected, ", got ", got)
#define OPAPI_BECAUSE(what, who, name, got, reason) \
  ::opapi::custom::report_invalid(::Ops::Base::GetOpInfo(who), name, " cannot have ", what, " ", got, ": ", reason)

#define OP_LOGE_FOR_INVALID_DTYPE(...) OPAPI_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) OPAPI_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) OPAPI_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) OPAPI_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) OPAPI_EXPECTED("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) OPAPI_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) OPAPI_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) OPAPI_EXPECTED("value", __VA_ARGS__)

#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) OPAPI_BECAUSE("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) OPAPI_BECAUSE("dtypes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) OPAPI_BECAUSE("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) OPAPI_BECAUSE("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) OPAPI_BECAUSE("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) OPAPI_BECAUSE("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) OPAPI_BECAUSE("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) OPAPI_BECAUSE("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) OPAPI_BECAUSE("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) OPAPI_BECAUSE("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) OPAPI_BECAUSE("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) OPAPI_BECAUSE("lengths", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) OPAPI_BECAUSE("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) OPAPI_BECAUSE("values", __VA_ARGS__)
