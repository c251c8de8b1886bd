// An operator's prototype: its inputs, outputs and attributes, and the chips that it has a kernel for.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exe_graph/runtime/contexts.h"

namespace opapi::custom {

using InferShapeFunction = ge::graphStatus (*)(gert::InferShapeContext*);
using TilingFunction = ge::graphStatus (*)(gert::TilingContext*);

// A builder's method, which stores a value and returns the builder.
template <class Builder, class Member, class Value>
Builder& with(Builder* builder, Member& member, const Value& value) {
  member = value;
  return *builder;
}

// Entries keep their order, which is that of the kernel's parameters.
template <class Entry>
Entry& entry_named(std::vector<Entry>& entries, const char* name) {
  for (Entry& entry : entries) {
    if (entry.name == name) return entry;
  }
  return entries.emplace_back(name);
}

}  // namespace opapi::custom

// Methods that only steer a graph compiler take their arguments and return the builder.
#define OPAPI_FOR_GRAPHS_ONLY(Method)         \
  template <class... Arguments>               \
  auto& Method(const Arguments&... /*all*/) { \
    return *this;                             \
  }

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC };
enum class DependScope : uint32_t { ALL, TILING };

class OpParamDef {
 public:
  explicit OpParamDef(const char* parameter) : name(parameter) {}

  OpParamDef& ParamType(Option value) { return opapi::custom::with(this, option, value); }

  // The lists of all parameters are the columns of one table, each row of which is a supported combination.
  OpParamDef& DataType(const std::vector<ge::DataType>& column) { return opapi::custom::with(this, dtypes, column); }
  OpParamDef& Format(const std::vector<ge::Format>& column) { return opapi::custom::with(this, formats, column); }

  // Any of these, in any row.
  OpParamDef& DataTypeList(const std::vector<ge::DataType>& choices) {
    any_dtype = true;
    return DataType(choices);
  }
  OpParamDef& FormatList(const std::vector<ge::Format>& choices) {
    any_format = true;
    return Format(choices);
  }

  // The caller gives the values on the host, as an array or as a scalar, and tiling may read them.
  OpParamDef& ValueDepend(Option /*option*/, DependScope /*scope*/ = DependScope::ALL) {
    return opapi::custom::with(this, is_array, true);
  }
  OpParamDef& Scalar() { return opapi::custom::with(this, is_scalar, true); }

  // An output with the dtype and format of that input.
  OpParamDef& Follow(const char* input) { return opapi::custom::with(this, followed, input); }

  // The output is filled with this before the kernel starts.
  OpParamDef& InitValue(uint64_t value) { return opapi::custom::with(this, initial_value, value); }

  // Every tensor reaches a kernel contiguous.
  OpParamDef& AutoContiguous() { return *this; }
  OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>& /*column*/) { return *this; }
  OPAPI_FOR_GRAPHS_ONLY(Comment)

  std::string name;
  std::string followed;
  Option option = REQUIRED;
  std::vector<ge::DataType> dtypes;
  std::vector<ge::Format> formats;
  bool any_dtype = false;
  bool any_format = false;
  bool is_array = false;
  bool is_scalar = false;
  std::optional<uint64_t> initial_value;
};

// The value given with the type is the default, for an optional array or string that the caller leaves null.
class OpAttrDef {
 public:
  explicit OpAttrDef(const char* attribute) : name(attribute) {}

  OpAttrDef& AttrType(Option value) { return opapi::custom::with(this, option, value); }
  OpAttrDef& Bool(bool value = false) { return set(value); }
  OpAttrDef& Int(int64_t value = 0) { return set(value); }
  OpAttrDef& Float(float value = 0) { return set(value); }
  OpAttrDef& String(const char* value = "") { return set(std::string_view(value)); }
  OpAttrDef& ListInt(const std::vector<int64_t>& values = {}) { return set({values.data(), values.size()}); }
  OpAttrDef& ListFloat(const std::vector<float>& values = {}) { return set({values.data(), values.size()}); }
  OpAttrDef& ListBool(const std::vector<bool>& values = {}) {
    const std::vector<uint8_t> bytes(values.begin(), values.end());
    return set({bytes.data(), bytes.size()});
  }
  OPAPI_FOR_GRAPHS_ONLY(Comment)

  std::string name;
  Option option = REQUIRED;
  opapi::custom::Attribute fallback{0};

 private:
  OpAttrDef& set(const opapi::custom::Attribute& value) { return opapi::custom::with(this, fallback, value); }
};

// What differs on one chip. A parameter named here replaces the OpDef's.
class OpAICoreConfig {
 public:
  OpAICoreConfig() = default;
  explicit OpAICoreConfig(const char* /*soc*/) {}

  OpParamDef& Input(const char* name) { return opapi::custom::entry_named(inputs, name); }
  OpParamDef& Output(const char* name) { return opapi::custom::entry_named(outputs, name); }

  // "opFile.value" names the kernel's source, and "opInterface.value" its function.
  OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value) {
    return opapi::custom::with(this, settings[key], value);
  }

  OPAPI_FOR_GRAPHS_ONLY(DynamicCompileStaticFlag)
  OPAPI_FOR_GRAPHS_ONLY(DynamicFormatFlag)
  OPAPI_FOR_GRAPHS_ONLY(DynamicRankSupportFlag)
  OPAPI_FOR_GRAPHS_ONLY(DynamicShapeSupportFlag)
  OPAPI_FOR_GRAPHS_ONLY(NeedCheckSupportFlag)
  OPAPI_FOR_GRAPHS_ONLY(PrecisionReduceFlag)

  std::vector<OpParamDef> inputs;
  std::vector<OpParamDef> outputs;
  std::map<std::string, std::string> settings;
};

class OpAICoreDef {
 public:
  OpAICoreDef& SetTiling(opapi::custom::TilingFunction function) { return opapi::custom::with(this, tiling, function); }
  OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config = {}) {
    return opapi::custom::with(this, configs[soc], config);
  }
  OPAPI_FOR_GRAPHS_ONLY(SetCheckSupport)
  OPAPI_FOR_GRAPHS_ONLY(SetOpSelectFormat)
  std::nullptr_t GetCheckSupport() const { return nullptr; }

  opapi::custom::TilingFunction tiling = nullptr;
  std::map<std::string, OpAICoreConfig> configs;
};

class OpDef {
 public:
  explicit OpDef(const char* type) { definition.type = type; }

  OpParamDef& Input(const char* name) { return opapi::custom::entry_named(definition.inputs, name); }
  OpParamDef& Output(const char* name) { return opapi::custom::entry_named(definition.outputs, name); }
  OpAttrDef& Attr(const char* name) { return opapi::custom::entry_named(definition.attributes, name); }
  OpAICoreDef& AICore() { return definition.core; }
  OpDef& SetInferShape(opapi::custom::InferShapeFunction function) {
    return opapi::custom::with(this, definition.infer_shape, function);
  }
  OPAPI_FOR_GRAPHS_ONLY(SetInferDataType)
  OPAPI_FOR_GRAPHS_ONLY(SetInferShapeRange)

  // One member, so that no name of ours hides one of the user's inside a derived class.
  struct Definition {
    std::string type;
    std::vector<OpParamDef> inputs;
    std::vector<OpParamDef> outputs;
    std::vector<OpAttrDef> attributes;
    OpAICoreDef core;
    opapi::custom::InferShapeFunction infer_shape = nullptr;
  } definition;
};

}  // namespace ops
