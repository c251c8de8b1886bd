// The values of an operator's attributes.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gert {

class ContinuousVector {
 public:
  ContinuousVector() = default;
  template <class T>
  ContinuousVector(const T* values, size_t count) : size_(count), words_(count * sizeof(T) / sizeof(uint64_t) + 1) {
    if (count > 0) std::memcpy(words_.data(), values, count * sizeof(T));
  }

  size_t GetSize() const { return size_; }
  size_t GetCapacity() const { return size_; }
  const void* GetData() const { return words_.data(); }

 private:
  size_t size_ = 0;
  std::vector<uint64_t> words_;  // Ends in at least one zero byte.
};

template <class T>
class TypedContinuousVector : public ContinuousVector {
 public:
  const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

}  // namespace gert

namespace opapi::custom {

// An integer is kept as int64_t, a real number as float.
struct Attribute {
  enum class Type : uint8_t { kBool, kInt, kFloat, kString, kListBool, kListInt, kListFloat };

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
  Attribute(T value) {
    using Kept = std::conditional_t<std::is_floating_point_v<T>, float, int64_t>;
    const auto kept = static_cast<Kept>(value);
    type = std::is_same_v<T, bool> ? Type::kBool : std::is_floating_point_v<T> ? Type::kFloat : Type::kInt;
    values = {&kept, 1};
  }
  Attribute(std::string_view text) : type(Type::kString), values(text.data(), text.size()) {}
  template <class T>
  Attribute(const T* list, size_t count) : values(list, count) {
    type = sizeof(T) == 1 ? Type::kListBool : std::is_floating_point_v<T> ? Type::kListFloat : Type::kListInt;
  }

  Type type;
  gert::ContinuousVector values;
};

}  // namespace opapi::custom

namespace gert {

// By position in the OpDef. Null for a position that it does not have.
class RuntimeAttrs : public std::vector<opapi::custom::Attribute> {
 public:
  size_t GetAttrNum() const { return size(); }

  template <class T>
  const T* GetAttrPointer(size_t index) const {
    if (index >= size()) return nullptr;
    const ContinuousVector& values = (*this)[index].values;
    return static_cast<const T*>(std::is_base_of_v<ContinuousVector, T> ? &values : values.GetData());
  }

  const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
  const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
  const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
  const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
  const auto* GetListInt(size_t index) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(index); }
  const auto* GetListFloat(size_t index) const { return GetAttrPointer<TypedContinuousVector<float>>(index); }
};

}  // namespace gert
