// The arguments of an aclnn call as C++ classes, for hand-written host code.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <vector>

#include "acl/acl.h"
#include "opapi/float16.h"
#include "opapi/level0.h"
#include "opdev/bfloat16.h"
#include "opdev/fp16_t.h"
#include "opdev/op_log.h"

namespace op {

using DataType = ge::DataType;
using Format = ge::Format;
using Shape = gert::Shape;

inline constexpr uint64_t MAX_DIM_NUM = 25;

template <class T, size_t kUsualSize = 8>
using FVector = std::vector<T>;
using Strides = FVector<int64_t>;
using ShapeVector = FVector<int64_t>;

inline void ToContiguousStrides(const Shape& shape, Strides& strides) {
  strides.assign(shape.GetDimNum(), 1);
  for (size_t axis = strides.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
}

}  // namespace op

// A tensor has one format, which is that of its view, its storage and its origin.
struct aclTensor {
  const op::Shape& GetViewShape() const { return facts().shape; }
  const op::Shape& GetOriginalShape() const { return facts().shape; }
  const op::Shape& GetStorageShape() const { return facts().storage_shape; }
  const op::Strides& GetViewStrides() const { return facts().strides; }
  int64_t GetViewOffset() const { return facts().offset; }
  op::DataType GetDataType() const { return facts().dtype; }
  op::Format GetViewFormat() const { return facts().format; }
  op::Format GetStorageFormat() const { return facts().format; }
  op::Format GetOriginalFormat() const { return facts().format; }
  void* GetStorageAddr() const { return facts().address; }
  int64_t Numel() const { return GetViewShape().GetShapeSize(); }
  int64_t Size() const { return Numel(); }
  bool IsEmpty() const { return Numel() == 0; }

  ge::AscendString ToString() const {
    return ge::AscendString(ge::TypeUtils::DataTypeToSerialString(GetDataType()) +
                            opapi::custom::text_of(GetViewShape()));
  }

  // The view becomes row-major.
  void SetViewShape(const op::Shape& shape) const {
    op::Strides strides;
    op::ToContiguousStrides(shape, strides);
    opapi::custom::TensorFacts changed = facts();
    changed.shape = shape;
    changed.strides = strides;
    opapi::custom::change(this, changed);
  }
  void SetOriginalShape(const op::Shape& /*shape*/) const {}
  void SetStorageShape(const op::Shape& shape) const { set(&opapi::custom::TensorFacts::storage_shape, shape); }
  void SetViewStrides(const op::Strides& strides) const { set(&opapi::custom::TensorFacts::strides, strides); }
  void SetViewOffset(int64_t offset) const { set(&opapi::custom::TensorFacts::offset, offset); }
  void SetDataType(op::DataType dtype) const { set(&opapi::custom::TensorFacts::dtype, dtype); }
  void SetStorageFormat(op::Format format) const { set(&opapi::custom::TensorFacts::format, format); }
  void SetViewFormat(op::Format format) const { SetStorageFormat(format); }
  void SetOriginalFormat(op::Format format) const { SetStorageFormat(format); }

 private:
  const opapi::custom::TensorFacts& facts() const { return opapi::custom::facts_of(this); }

  template <class T>
  void set(T opapi::custom::TensorFacts::*member, const T& value) const {
    opapi::custom::TensorFacts changed = facts();
    changed.*member = value;
    opapi::custom::change(this, changed);
  }
};

namespace opapi::custom {

template <class Handle, class T>
struct ArrayHandle {
  uint64_t Size() const { return elements().count; }
  const T* GetData() const { return static_cast<const T*>(elements().data); }
  const T& operator[](uint64_t index) const { return GetData()[index]; }

 private:
  Elements elements() const { return elements_of(static_cast<const Handle*>(this)); }
};

}  // namespace opapi::custom

struct aclIntArray : opapi::custom::ArrayHandle<aclIntArray, int64_t> {};
struct aclFloatArray : opapi::custom::ArrayHandle<aclFloatArray, float> {};
struct aclBoolArray : opapi::custom::ArrayHandle<aclBoolArray, bool> {};
struct aclTensorList : opapi::custom::ArrayHandle<aclTensorList, aclTensor*> {};

struct aclScalar {
  op::DataType GetDataType() const { return opapi::custom::elements_of(this).dtype; }
  const void* GetData() const { return opapi::custom::elements_of(this).data; }

  bool ToBool() const { return as<bool>(); }
  int8_t ToInt8() const { return as<int8_t>(); }
  int16_t ToInt16() const { return as<int16_t>(); }
  int32_t ToInt32() const { return as<int32_t>(); }
  int64_t ToInt64() const { return as<int64_t>(); }
  uint8_t ToUint8() const { return as<uint8_t>(); }
  uint16_t ToUint16() const { return as<uint16_t>(); }
  uint32_t ToUint32() const { return as<uint32_t>(); }
  uint64_t ToUint64() const { return as<uint64_t>(); }
  op::fp16_t ToFp16() const { return ToFloat(); }
  op::bfloat16 ToBf16() const { return ToFloat(); }
  float ToFloat() const { return as<float>(); }
  double ToDouble() const { return as<double>(); }

 private:
  template <class T>
  T as() const {
    T value{};
    opapi::custom::convert_element(this, &value, static_cast<op::DataType>(opapi::dtype_of<T>()));
    return value;
  }
};
