// Shapes and tensors, as shape inference and tiling see them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>

#include "graph/types.h"

namespace gert {

class Shape {
 public:
  static constexpr size_t kMaxDimNum = 25;
  static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

  Shape() = default;
  Shape(std::initializer_list<int64_t> dims) {
    for (const int64_t dim : dims) AppendDim(dim);
  }

  size_t GetDimNum() const { return rank_; }
  void SetDimNum(size_t rank) { rank_ = std::min(rank, kMaxDimNum); }
  bool IsScalar() const { return rank_ == 0; }
  void SetScalar() { rank_ = 0; }

  int64_t GetDim(size_t axis) const { return axis < kMaxDimNum ? dims_[axis] : kInvalidDimValue; }
  void SetDim(size_t axis, int64_t size) {
    if (axis >= kMaxDimNum) return;
    dims_[axis] = size;
    rank_ = std::max(rank_, axis + 1);
  }
  Shape& AppendDim(int64_t size) {
    SetDim(rank_, size);
    return *this;
  }
  int64_t& operator[](size_t axis) { return dims_[axis]; }
  const int64_t& operator[](size_t axis) const { return dims_[axis]; }

  // The number of elements, or kInvalidDimValue if it overflows.
  int64_t GetShapeSize() const {
    int64_t count = 1;
    for (const int64_t dim : *this) {
      if (__builtin_mul_overflow(count, dim, &count)) return kInvalidDimValue;
    }
    return count;
  }

  const int64_t* begin() const { return dims_; }
  const int64_t* end() const { return dims_ + rank_; }

  bool operator==(const Shape& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }
  bool operator!=(const Shape& other) const { return !(*this == other); }

 private:
  size_t rank_ = 0;
  int64_t dims_[kMaxDimNum] = {};
};

// A tensor's logical shape, and the shape in which its format stores it.
class StorageShape {
 public:
  StorageShape() = default;
  StorageShape(const Shape& origin, const Shape& storage) : origin_(origin), storage_(storage) {}

  const Shape& GetShape() const { return origin_; }
  const Shape& GetOriginShape() const { return origin_; }
  const Shape& GetStorageShape() const { return storage_; }
  Shape& MutableOriginShape() { return origin_; }
  Shape& MutableStorageShape() { return storage_; }

 private:
  Shape origin_;
  Shape storage_;
};

class StorageFormat {
 public:
  explicit StorageFormat(ge::Format format) : format_(format) {}

  ge::Format GetOriginFormat() const { return format_; }
  ge::Format GetStorageFormat() const { return format_; }

 private:
  ge::Format format_;
};

class CompileTimeTensorDesc {
 public:
  CompileTimeTensorDesc(ge::DataType dtype, ge::Format format) : dtype_(dtype), format_(format) {}

  ge::DataType GetDataType() const { return dtype_; }
  void SetDataType(ge::DataType dtype) { dtype_ = dtype; }
  const StorageFormat& GetFormat() const { return format_; }
  ge::Format GetOriginFormat() const { return format_.GetOriginFormat(); }
  ge::Format GetStorageFormat() const { return format_.GetStorageFormat(); }

 private:
  ge::DataType dtype_;
  StorageFormat format_;
};

class Tensor : public CompileTimeTensorDesc {
 public:
  Tensor(const StorageShape& shape, ge::DataType dtype, ge::Format format, const void* values)
      : CompileTimeTensorDesc(dtype, format), shape_(shape), values_(values) {}

  const StorageShape& GetShape() const { return shape_; }
  StorageShape& GetShape() { return shape_; }
  const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
  const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
  int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
  size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), GetDataType()); }

  // Null unless the values are on the host: an array, a scalar or the result of ConvertToTensor.
  template <class T>
  const T* GetData() const {
    return static_cast<const T*>(values_);
  }
  const void* GetAddr() const { return values_; }

 private:
  StorageShape shape_;
  const void* values_;
};

}  // namespace gert

namespace opapi::custom {

// "[2, 3]"
inline std::string text_of(const gert::Shape& shape) {
  std::string text;
  for (const int64_t dim : shape) text += (text.empty() ? "" : ", ") + std::to_string(dim);
  return "[" + text + "]";
}

// NumPy's rule. False if the shapes do not allow it.
inline bool broadcast(const gert::Shape& first, const gert::Shape& second, gert::Shape& result) {
  const bool first_is_longer = first.GetDimNum() >= second.GetDimNum();
  gert::Shape longer = first_is_longer ? first : second;
  const gert::Shape& shorter = first_is_longer ? second : first;
  size_t axis = longer.GetDimNum() - shorter.GetDimNum();
  for (const int64_t size : shorter) {
    if (longer[axis] == 1) longer[axis] = size;
    if (size != 1 && size != longer[axis]) return false;
    ++axis;
  }
  result = longer;
  return true;
}

}  // namespace opapi::custom
