// Questions about shapes, dtypes, formats and the chip, for hand-written host code.
#pragma once

#include <string>
#include <tuple>

#include "opdev/common_types.h"

namespace op {

inline ShapeVector ToShapeVector(const Shape& shape) { return {shape.begin(), shape.end()}; }
inline void ToShape(const int64_t* dims, uint64_t rank, Shape& shape) {
  shape.SetScalar();
  for (uint64_t axis = 0; axis < rank; ++axis) shape.AppendDim(dims[axis]);
}
inline void ToShape(const ShapeVector& dims, Shape& shape) { ToShape(dims.data(), dims.size(), shape); }

inline bool BroadcastInferShape(const Shape& a, const Shape& b, Shape& result) {
  return opapi::custom::broadcast(a, b, result);
}
inline bool CheckBroadcastShape(const Shape& a, const Shape& b) {
  Shape result;
  return BroadcastInferShape(a, b, result);
}

inline bool IsContiguous(const aclTensor* tensor) {
  const Shape& shape = tensor->GetViewShape();
  Strides dense;
  ToContiguousStrides(shape, dense);
  for (size_t axis = 0; axis < dense.size() && !tensor->IsEmpty(); ++axis) {
    if (shape[axis] != 1 && tensor->GetViewStrides()[axis] != dense[axis]) return false;
  }
  return true;
}

// Whether the view lies within the storage shape.
inline bool Validate(const aclTensor* tensor) {
  const Shape& shape = tensor->GetViewShape();
  int64_t last = tensor->GetViewOffset();
  for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) last += (shape[axis] - 1) * tensor->GetViewStrides()[axis];
  return tensor->IsEmpty() || last < tensor->GetStorageShape().GetShapeSize();
}

inline DataType ToOpDataType(aclDataType dtype) { return static_cast<DataType>(dtype); }
inline aclDataType ToAclDataType(DataType dtype) { return static_cast<aclDataType>(dtype); }
inline Format ToOpFormat(aclFormat format) { return static_cast<Format>(format); }
inline aclFormat ToAclFormat(Format format) { return static_cast<aclFormat>(format); }

inline bool CheckType(DataType dtype, const std::initializer_list<DataType>& accepted) {
  return std::find(accepted.begin(), accepted.end(), dtype) != accepted.end();
}
inline bool IsFloatingType(DataType dtype) { return opapi::is_float(static_cast<opapi::DType>(dtype)); }
inline bool IsComplexType(DataType dtype) { return opapi::is_complex(static_cast<opapi::DType>(dtype)); }
inline bool IsIntegralType(DataType dtype, bool includes_bool = false) {
  return opapi::is_integer(static_cast<opapi::DType>(dtype)) || (includes_bool && dtype == DataType::DT_BOOL);
}
inline size_t TypeSize(DataType dtype) { return ge::GetSizeByDataType(dtype); }
inline DataType PromoteType(DataType a, DataType b) { return opapi::custom::promoted_type(a, b); }
inline bool CanCast(DataType from, DataType to) { return opapi::custom::is_castable(from, to); }

inline Format GetPrimaryFormat(Format format) { return static_cast<Format>(ge::GetPrimaryFormat(format)); }
inline bool IsPrivateFormat(Format format) { return opapi::custom::is_private_format(format); }

inline ge::AscendString ToString(DataType dtype) { return ge::TypeUtils::DataTypeToAscendString(dtype); }
inline ge::AscendString ToString(Format format) { return ge::TypeUtils::FormatToAscendString(format); }
inline ge::AscendString ToString(const Shape& shape) { return ge::AscendString(opapi::custom::text_of(shape)); }
inline ge::AscendString ToString(const Strides& strides) {
  Shape shape;
  ToShape(strides, shape);
  return ToString(shape);
}
inline ge::AscendString ToString(const std::initializer_list<DataType>& dtypes) {
  std::string text;
  for (const DataType dtype : dtypes) text += (text.empty() ? "" : ", ") + ge::TypeUtils::DataTypeToSerialString(dtype);
  return ge::AscendString("[" + text + "]");
}

// Code compares these with < and >, so their order counts.
enum class SocVersion {
  // clang-format off
  ASCEND910, ASCEND910B, ASCEND910_93, ASCEND910_95, ASCEND950 = ASCEND910_95, ASCEND910E, ASCEND310, ASCEND310P,
  ASCEND310B, ASCEND310C, ASCEND610LITE, KIRINX90, KIRIN9030, ASCEND350, RESERVED_VERSION = 99999,
  // clang-format on
};

class PlatformInfo {
 public:
  NpuArch GetCurNpuArch() const { return chip_.GetCurNpuArch(); }
  SocVersion GetSocVersion() const {
    if (GetCurNpuArch() == NpuArch::DAV_2002) return SocVersion::ASCEND310P;
    if (GetCurNpuArch() == NpuArch::DAV_3002) return SocVersion::ASCEND310B;
    if (GetCurNpuArch() == NpuArch::DAV_3510) return SocVersion::ASCEND950;
    return GetSocLongVersion().rfind("Ascend910_93", 0) == 0 ? SocVersion::ASCEND910_93 : SocVersion::ASCEND910B;
  }
  std::string GetSocLongVersion() const { return aclrtGetSocName(); }
  uint32_t GetVectorCoreNum() const { return chip_.GetCoreNumAiv(); }
  uint32_t GetCubeCoreNum() const { return chip_.GetCoreNumAic(); }
  int64_t GetBlockSize() const { return 32; }

 private:
  platform_ascendc::PlatformAscendC chip_{nullptr};
};

inline const PlatformInfo& GetCurrentPlatformInfo() {
  static const PlatformInfo platform;
  return platform;
}

inline ge::AscendString ToString(SocVersion soc) {
  if (soc == SocVersion::ASCEND310B) return "Ascend310B";
  if (soc == SocVersion::ASCEND910_93) return "Ascend910_93";
  return soc == SocVersion::ASCEND310P ? "Ascend310P" : soc == SocVersion::ASCEND950 ? "Ascend950" : "Ascend910B";
}

}  // namespace op
