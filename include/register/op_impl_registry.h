// Registers an operator's InferShape and tiling functions from outside its OpDef.
#pragma once

#include <array>
#include <cmath>
#include <set>
#include <sstream>
#include <unordered_map>

#include "opapi/custom_registry.h"

namespace gert {

enum class TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
 public:
  explicit OpImplRegisterV2(opapi::custom::Operator& op) : op_(&op) {}

  OpImplRegisterV2& InferShape(opapi::custom::InferShapeFunction function) {
    return opapi::custom::with(this, op_->infer_shape, function);
  }
  OpImplRegisterV2& Tiling(opapi::custom::TilingFunction function, size_t /*most_tiling_bytes*/ = 0) {
    return opapi::custom::with(this, op_->tiling, function);
  }
  template <class CompileInfo>
  OpImplRegisterV2& TilingParse(ge::graphStatus (*function)(TilingParseContext*)) {
    op_->new_compile_info = [] { return std::make_shared<CompileInfo>(); };
    return opapi::custom::with(this, op_->parse_compile_info, function);
  }

  // The values of every input that is on the host can be read.
  OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> /*inputs*/) { return *this; }
  OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t> /*inputs*/,
                                               std::initializer_list<TilingPlacement> /*places*/ = {}) {
    return *this;
  }
  OPAPI_FOR_GRAPHS_ONLY(InferDataType)
  OPAPI_FOR_GRAPHS_ONLY(InferShapeRange)

 private:
  opapi::custom::Operator* op_;
};

}  // namespace gert

#define ASCENDC_EXTERN_C

#define IMPL_OP(Type) OPAPI_REGISTRATION = ::gert::OpImplRegisterV2(::opapi::custom::registry().operators[#Type])
#define IMPL_OP_INFERSHAPE(Type) IMPL_OP(Type)
#define IMPL_OP_OPTILING(Type) IMPL_OP(Type)
#define DEVICE_IMPL_OP_OPTILING(Type) IMPL_OP(Type)
