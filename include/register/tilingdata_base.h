// Tiling data that the host declares with macros. The kernel gets a plain struct with the same fields and layout.
#pragma once

#if __cplusplus < 201703L
#include "opapi/needs_cxx17.h"
#endif

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "kernel_tiling/kernel_tiling.h"
#include "opapi/custom_registry.h"

namespace opapi::custom {

// Each field declares an overload of opapi_describe for its own number, which first calls that of the field before.
template <int kNumber>
struct FieldNumber : FieldNumber<kNumber - 1> {};
template <>
struct FieldNumber<0> {};

class StructWriter {
 public:
  explicit StructWriter(std::vector<TilingStruct>& structs) : structs_(structs) {}

  // Adds a class of BEGIN_TILING_DATA_DEF to the list, once. Kernels know any other type already.
  template <class Struct>
  auto declare(int /*preferred*/) -> decltype(void(Struct::kOpapiName)) {
    const auto is_same = [](const TilingStruct& each) { return each.name == Struct::kOpapiName; };
    if (std::any_of(structs_.begin(), structs_.end(), is_same)) return;
    StructWriter fields(structs_);
    Struct::opapi_describe(fields, FieldNumber<Struct::kOpapiFieldCount>());
    const std::string name = Struct::kOpapiName;
    structs_.push_back({name, "struct alignas(8) " + name + " {\n" + fields.text_ + "};\n"});
  }
  template <class Other>
  void declare(...) {}

  template <class Type>
  void field(const std::string& type, const char* name, size_t count = 0) {
    declare<Type>(0);
    text_ += "  alignas(" + std::to_string(alignof(Type)) + ") " + type + " " + name;
    text_ += count > 0 ? "[" + std::to_string(count) + "];\n" : ";\n";
  }

 private:
  std::vector<TilingStruct>& structs_;
  std::string text_;
};

}  // namespace opapi::custom

#define OPAPI_DESCRIBE_FIELD(counter, Type, ...)                                           \
  static void opapi_describe(::opapi::custom::StructWriter& out,                           \
                             ::opapi::custom::FieldNumber<(counter)-kOpapiFirstCounter>) { \
    opapi_describe(out, ::opapi::custom::FieldNumber<(counter)-kOpapiFirstCounter - 1>()); \
    out.field<Type>(#Type, __VA_ARGS__);                                                   \
  }

#define BEGIN_TILING_DATA_DEF(Name)                                                                \
  struct alignas(8) Name {                                                                         \
    static constexpr const char* kOpapiName = #Name;                                               \
    static constexpr int kOpapiFirstCounter = __COUNTER__;                                         \
    static void opapi_describe(::opapi::custom::StructWriter&, ::opapi::custom::FieldNumber<0>) {} \
    size_t GetDataSize() const { return sizeof(Name); }                                            \
    void SaveToBuffer(void* buffer, size_t capacity) const { memcpy_s(buffer, capacity, this, sizeof(Name)); }

#define TILING_DATA_FIELD_DEF(Type, name)          \
  Type name##_{};                                  \
  void set_##name(Type value) { name##_ = value; } \
  Type get_##name() const { return name##_; }      \
  OPAPI_DESCRIBE_FIELD(__COUNTER__, Type, #name)

#define TILING_DATA_FIELD_DEF_ARR(Type, count, name)                           \
  Type name##_[count]{};                                                       \
  void set_##name(const Type* values) { std::copy_n(values, count, name##_); } \
  Type* get_##name() { return name##_; }                                       \
  OPAPI_DESCRIBE_FIELD(__COUNTER__, Type, #name, count)

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) \
  Type name{};                                   \
  OPAPI_DESCRIBE_FIELD(__COUNTER__, Type, #name)

#define END_TILING_DATA_DEF                                                     \
  static constexpr int kOpapiFieldCount = __COUNTER__ - kOpapiFirstCounter - 1; \
  }                                                                             \
  ;

// `Type` is an operator, or an operator, an underscore and a tiling key.
#define REGISTER_TILING_DATA_CLASS(Type, Struct)                                                                      \
  OPAPI_REGISTRATION =                                                                                                \
      (::opapi::custom::StructWriter(::opapi::custom::registry().operators[#Type].tiling_structs).declare<Struct>(0), \
       true);
