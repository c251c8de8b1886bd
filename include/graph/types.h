// Element types, formats and statuses, as an operator's host side spells them.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "graph/c_types.h"
#include "opapi/dtype.h"

namespace ge {

using char_t = char;
using float32_t = float;
using graphStatus = uint32_t;
using Status = uint32_t;

inline constexpr graphStatus GRAPH_SUCCESS = 0;
inline constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
inline constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
inline constexpr Status SUCCESS = GRAPH_SUCCESS;
inline constexpr Status FAILED = GRAPH_FAILED;

inline constexpr int64_t UNKNOWN_DIM = -1;
inline constexpr int64_t UNKNOWN_DIM_NUM = -2;

#define OPAPI_GE_DATA_TYPE(name, number) DT_##name = number,
#define OPAPI_GE_FORMAT(name, number) FORMAT_##name = number,
enum DataType : int32_t { OPAPI_GE_DATA_TYPES(OPAPI_GE_DATA_TYPE) };
enum Format : int32_t { OPAPI_GE_FORMATS(OPAPI_GE_FORMAT) };

// A type narrower than a byte has this plus its bits as its size.
inline constexpr int kDataTypeSizeBitOffset = 1000;

// -1 for a type without a size.
inline int GetSizeByDataType(DataType type) {
  const int bits = opapi::bits_of(static_cast<opapi::DType>(type));
  if (bits == 0) return -1;
  return bits < 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}

inline int64_t GetSizeInBytes(int64_t count, DataType type) {
  const int bits = opapi::bits_of(static_cast<opapi::DType>(type));
  return bits == 0 || count < 0 ? -1 : (count * bits + 7) / 8;
}

inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }

class AscendString {
 public:
  AscendString(const char* text = "") : text_(text) {}
  explicit AscendString(std::string text) : text_(std::move(text)) {}

  const char* GetString() const { return text_.c_str(); }
  size_t GetLength() const { return text_.size(); }

 private:
  std::string text_;
};

class TypeUtils {
 public:
  static bool GetDataTypeLength(DataType type, uint32_t& bytes) {
    const int size = GetSizeByDataType(type);
    if (size > 0) bytes = size;
    return size > 0;
  }

#define OPAPI_GE_NAME(name, number) \
  case number: return #name;
  static std::string DataTypeToSerialString(DataType type) { return std::string("DT_") + name_of(type); }
  static std::string FormatToSerialString(Format format) { return name_of(format); }
  static AscendString DataTypeToAscendString(DataType type) { return AscendString(DataTypeToSerialString(type)); }
  static AscendString FormatToAscendString(Format format) { return name_of(format); }

 private:
  static const char* name_of(DataType type) {
    switch (int32_t{type}) { OPAPI_GE_DATA_TYPES(OPAPI_GE_NAME) }
    return "UNDEFINED";
  }
  static const char* name_of(Format format) {
    switch (int32_t{format}) { OPAPI_GE_FORMATS(OPAPI_GE_NAME) }
    return "RESERVED";
  }
};

}  // namespace ge
