// Everything that the sources of one library of custom operators register while it loads.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "opapi/custom_kernel.h"
#include "register/op_def.h"

#define OPAPI_JOIN_EXPANDED(a, b) a##b
#define OPAPI_JOIN(a, b) OPAPI_JOIN_EXPANDED(a, b)
#define OPAPI_REGISTRATION [[maybe_unused]] static const auto OPAPI_JOIN(opapi_registration, __COUNTER__)

namespace opapi::custom {

// One ASCENDC_TPL_*_DECL or _SEL: a template parameter and its values, as the macro lists them.
struct TemplateValues {
  enum class Kind : uint8_t { kNumber, kType, kUnsigned, kBool, kKernelType, kNoParameter };

  template <class... Values>
  TemplateValues(Kind of, const char* parameter, Values... listed)
      : kind(of), name(parameter), values{static_cast<uint64_t>(listed)...} {}

  Kind kind;
  std::string name;
  std::vector<uint64_t> values;
};

// The instantiations of a kernel that is a template.
struct KernelTemplate {
  std::string name;
  std::string file;  // That declares it.
  std::vector<TemplateValues> parameters;
  std::vector<std::vector<TemplateValues>> selections;
};

// A class of BEGIN_TILING_DATA_DEF, as the source text that declares it for a kernel.
struct TilingStruct {
  std::string name;
  std::string text;
};

struct Prototype;

struct Operator {
  std::function<::ops::OpDef()> define;  // Run late: a constructor may use globals of its source.
  InferShapeFunction infer_shape = nullptr;
  TilingFunction tiling = nullptr;
  std::function<std::shared_ptr<void>()> new_compile_info;
  ge::graphStatus (*parse_compile_info)(gert::TilingParseContext*) = nullptr;
  std::vector<TilingStruct> tiling_structs;  // Each after those that it contains.

  // The generated source fills these in.
  const char* soc = nullptr;
  std::vector<const KernelEntry*> kernels_by_row;

  mutable std::once_flag resolved;
  mutable std::shared_ptr<const Prototype> prototype;
};

struct Registry {
  std::map<std::string, Operator> operators;
  std::vector<KernelTemplate> templates;
};

// Hidden, so that each library has its own.
[[gnu::visibility("hidden")]] inline Registry& registry() {
  static Registry all;
  return all;
}

// The key under which these arguments select an instantiation, or UINT64_MAX if one of them was not declared.
uint64_t tiling_key(const KernelTemplate& kernel, const std::vector<uint64_t>& arguments);

// Completes an operator for calls on one family of chips.
[[gnu::visibility("hidden")]] inline const Operator& add_kernels(const char* type, const char* soc,
                                                                 std::vector<const KernelEntry*> kernels_by_row) {
  Operator& op = registry().operators[type];
  op.soc = soc;
  op.kernels_by_row = std::move(kernels_by_row);
  return op;
}

// The main function of the program that writes a library's headers and sources.
int generate(const Registry& registry, int argc, char** argv);

}  // namespace opapi::custom
