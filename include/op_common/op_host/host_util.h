// The helpers of Ops::Base for InferShape and tiling functions.
#pragma once

#include <algorithm>

#include "op_common/log/log.h"
#include "op_common/math_util.h"

namespace Ops::Base {

inline platform_ascendc::PlatformAscendC PlatformOf(const gert::TilingParseContext* context) {
  return platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
}
inline uint32_t GetAivCoreNum(const gert::TilingParseContext* context) { return PlatformOf(context).GetCoreNumAiv(); }
inline uint32_t GetAicCoreNum(const gert::TilingParseContext* context) { return PlatformOf(context).GetCoreNumAic(); }
inline uint32_t GetWorkspaceSize(const gert::TilingParseContext* context) {
  return PlatformOf(context).GetLibApiWorkSpaceSize();
}
inline uint32_t GetUbSize(const gert::TilingParseContext* context) {
  uint64_t bytes = 0;
  PlatformOf(context).GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
  return bytes;
}
inline bool IsRegbaseSocVersion(const gert::TilingParseContext* context) {
  return PlatformOf(context).GetCurNpuArch() == NpuArch::DAV_3510;
}

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
  static const gert::Shape kOneElement{1};
  return shape.IsScalar() ? kOneElement : shape;
}

inline void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }
inline bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }
inline void SetUnknownShape(int64_t rank, gert::Shape& shape) {
  shape.SetScalar();
  for (int64_t axis = 0; axis < rank; ++axis) shape.AppendDim(ge::UNKNOWN_DIM);
}
inline bool IsUnknownShape(const gert::Shape& shape) {
  return std::find(shape.begin(), shape.end(), ge::UNKNOWN_DIM) != shape.end();
}

inline bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* result) {
  return opapi::custom::broadcast(*first, *second, *result);
}

// The first output is the broadcast of the first inputs.
inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs) {
  gert::Shape* result = context->GetOutputShape(0);
  OP_CHECK_NULL_WITH_CONTEXT(context, result);
  result->SetScalar();
  for (size_t index = 0; index < inputs; ++index) {
    const gert::Shape* shape = context->GetInputShape(index);
    OP_CHECK_NULL_WITH_CONTEXT(context, shape);
    OP_CHECK_IF(!BroadcastShape(result, shape, result),
                OP_LOGE(context, "%s does not broadcast with %s", ToString(*shape).c_str(), ToString(*result).c_str()),
                return ge::GRAPH_FAILED);
  }
  return ge::GRAPH_SUCCESS;
}
inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) {
  return InferShape4Broadcast(context, 2);
}
inline ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 1); }

// The values of an integer input that is on the host. False for any other input.
inline bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t input, gert::Shape& values) {
  const gert::Tensor* tensor = context->GetInputTensor(input);
  if (tensor == nullptr || tensor->GetAddr() == nullptr) return false;
  const bool is_wide = tensor->GetDataType() == ge::DT_INT64 || tensor->GetDataType() == ge::DT_UINT64;
  if (!is_wide && tensor->GetDataType() != ge::DT_INT32) return false;
  values.SetScalar();
  for (int64_t i = 0; i < tensor->GetShapeSize(); ++i) {
    values.AppendDim(is_wide ? tensor->GetData<int64_t>()[i] : tensor->GetData<int32_t>()[i]);
  }
  return true;
}

template <class T>
bool GetConstInt(const gert::ExtendedKernelContext* context, int64_t input, T& value) {
  gert::Shape values;
  if (!GetConstIntToShape(context, input, values) || values.IsScalar()) return false;
  value = static_cast<T>(values[0]);
  return true;
}

}  // namespace Ops::Base
