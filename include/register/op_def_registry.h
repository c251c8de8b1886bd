// OP_ADD, which makes an OpDef an operator of its library.
#pragma once

#if __cplusplus < 201703L
#include "opapi/needs_cxx17.h"
#endif

#include "graph/operator.h"
#include "register/op_impl_registry.h"
#include "register/tilingdata_base.h"

#define OP_ADD(Type, ...)                                                 \
  OPAPI_REGISTRATION = [] {                                               \
    auto& added = ::opapi::custom::registry().operators[#Type];           \
    added.define = [] { return static_cast<::ops::OpDef>(Type(#Type)); }; \
    return true;                                                          \
  }();
