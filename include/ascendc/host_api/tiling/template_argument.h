// Tiling keys that select an instantiation of a kernel template.
#pragma once

#include "graph/c_types.h"

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

// How an unsigned parameter lists its values. RANGE and MIX first give the number of ranges, then the ends of each.
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

// The cores of a block.
#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7

// Among a parameter's values, these say that it is the dtype of that input or output.
#define ASCENDC_TPL_INPUT_BIAS 100000000
#define ASCENDC_TPL_OUTPUT_BIAS 900000000
#define ASCENDC_TPL_INPUT(index) (ASCENDC_TPL_INPUT_BIAS + (index))
#define ASCENDC_TPL_OUTPUT(index) (ASCENDC_TPL_OUTPUT_BIAS + (index))

// The host side has read the selection before an operator's kernel is compiled.
#ifdef __OPAPI_OPERATOR_KERNEL__

#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

#else

#include "opapi/custom_registry.h"

#define OPAPI_TEMPLATE_VALUES(kind, name, ...) \
  ::opapi::custom::TemplateValues(::opapi::custom::TemplateValues::Kind::kind, name, __VA_ARGS__)

#define ASCENDC_TPL_DATATYPE_DECL(name, ...) OPAPI_TEMPLATE_VALUES(kType, #name, __VA_ARGS__)
#define ASCENDC_TPL_DTYPE_DECL(name, ...) OPAPI_TEMPLATE_VALUES(kNumber, #name, __VA_ARGS__)
#define ASCENDC_TPL_FORMAT_DECL(name, ...) OPAPI_TEMPLATE_VALUES(kNumber, #name, __VA_ARGS__)
#define ASCENDC_TPL_UINT_DECL(name, ...) OPAPI_TEMPLATE_VALUES(kUnsigned, #name, __VA_ARGS__)
#define ASCENDC_TPL_BOOL_DECL(name, ...) OPAPI_TEMPLATE_VALUES(kBool, #name, __VA_ARGS__)
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) OPAPI_TEMPLATE_VALUES(kKernelType, #name, __VA_ARGS__)

#define ASCENDC_TPL_DATATYPE_SEL ASCENDC_TPL_DATATYPE_DECL
#define ASCENDC_TPL_DTYPE_SEL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_SEL ASCENDC_TPL_FORMAT_DECL
#define ASCENDC_TPL_UINT_SEL ASCENDC_TPL_UINT_DECL
#define ASCENDC_TPL_BOOL_SEL ASCENDC_TPL_BOOL_DECL
#define ASCENDC_TPL_SHARED_KERNEL_TYPE_SEL ASCENDC_TPL_KERNEL_TYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_SEL(type) OPAPI_TEMPLATE_VALUES(kKernelType, "", type)

// The kernel names its tiling struct itself, and results never depend on timing.
#define ASCENDC_TPL_TILING_STRUCT_SEL(...) OPAPI_TEMPLATE_VALUES(kNoParameter, "", 0)
#define ASCENDC_TPL_DETERMINISTIC_SEL(...) OPAPI_TEMPLATE_VALUES(kNoParameter, "", 0)

#define ASCENDC_TPL_ARGS_DECL(name, ...) \
  static const ::opapi::custom::KernelTemplate opapi_kernel_template{#name, __FILE__, {__VA_ARGS__}, {}};
#define ASCENDC_TPL_ARGS_SEL(...) \
  std::vector<::opapi::custom::TemplateValues> { __VA_ARGS__ }
#define ASCENDC_TPL_SEL(...) \
  OPAPI_REGISTRATION =       \
      (::opapi::custom::registry().templates.emplace_back(opapi_kernel_template).selections = {__VA_ARGS__}, true);

namespace opapi::custom {

template <class... Arguments>
uint64_t tiling_key_of(const KernelTemplate& kernel, Arguments... arguments) {
  return tiling_key(kernel, {static_cast<uint64_t>(arguments)...});
}

}  // namespace opapi::custom

#define GET_TPL_TILING_KEY(...) ::opapi::custom::tiling_key_of(opapi_kernel_template, __VA_ARGS__)
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

#endif
