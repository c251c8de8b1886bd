#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "executor/tensor.h"
#include "opapi/float16.h"

namespace opapi {

// One value of any element type.
class Scalar {
 public:
  Scalar() = default;
  Scalar(const void* value, DType type) : dtype(type) { std::memcpy(bytes_, value, size_of(type)); }
  template <class T>
  requires std::is_arithmetic_v<T> Scalar(T value) : Scalar(&value, dtype_of<T>()) {}

  // Converts as a tensor's elements do.
  Scalar to(DType type) const;

  template <class T>
  T as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), to(dtype_of<T>()).bytes_, sizeof(T));
    return value;
  }

  bool equals(double value) const;

  const void* data() const { return bytes_; }
  void* data() { return bytes_; }

  DType dtype = DType::kUndefined;
  Name name{"a constant"};

 private:
  alignas(8) std::byte bytes_[16] = {};
};

}  // namespace opapi
