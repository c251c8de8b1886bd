// The two phases of a call and the routine checks of its arguments. The generated wrappers are their only users.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "aclnn/acl_meta.h"
#include "base/function_ref.h"
#include "executor/executor.h"
#include "executor/plan.h"
#include "executor/scalar.h"
#include "runtime/device/chip.h"

namespace opapi {

// A parameter's part of a catalogue row.
struct Parameter {
  const char* name;
  Role role;
  int max_rank;
  bool fractal;
  DTypeSet dtypes[kArchCount];  // If all are empty, any type that fills whole bytes.
  bool overlapping = false;     // Its elements may share memory although they are written.
};

// An argument as the caller passed it.
struct Argument {
  enum Kind : uint8_t { kValue, kText, kTensor, kTensorList, kScalar, kScalarList, kIntArray, kFloatArray, kBoolArray };

  Argument(const char* text) : Argument(kText, text) {}
  Argument(const aclTensor* handle) : Argument(kTensor, handle) {}
  Argument(const aclTensorList* handle) : Argument(kTensorList, handle) {}
  Argument(const aclScalar* handle) : Argument(kScalar, handle) {}
  Argument(const aclScalarList* handle) : Argument(kScalarList, handle) {}
  Argument(const aclIntArray* handle) : Argument(kIntArray, handle) {}
  Argument(const aclFloatArray* handle) : Argument(kFloatArray, handle) {}
  Argument(const aclBoolArray* handle) : Argument(kBoolArray, handle) {}
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
  Argument(const T& value) {
    std::memcpy(&bits, &value, sizeof(T));
  }

  Kind kind = kValue;
  uint64_t bits = 0;

 private:
  Argument(Kind of, const void* pointer) : kind(of), bits(reinterpret_cast<uintptr_t>(pointer)) {}
};

// `compose` reads the arguments in order, then plans. It is not called if an equal call's plan is remembered;
// a caller that lists no arguments opts out of that.
aclnnStatus phase_one(const OperatorInfo& info, std::initializer_list<Argument> arguments, uint64_t* workspace_size,
                      aclOpExecutor** executor, FunctionRef<void(Plan&)> compose) noexcept;
aclnnStatus phase_two(const OperatorInfo& info, void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                      aclrtStream stream) noexcept;

// Nulls are reported before any other fault, as in CANN.
void require_present(std::initializer_list<const void*> handles, const char* const* names);
void require_chip(std::initializer_list<Arch> supported);

Tensor read(Plan& plan, const aclTensor* handle, const Parameter& parameter);
TensorList read(Plan& plan, const aclTensorList* handle, const Parameter& parameter);
Scalar read(Plan& plan, const aclScalar* handle, const Parameter& parameter);
std::vector<Scalar> read(Plan& plan, const aclScalarList* handle, const Parameter& parameter);
IntArray read(Plan& plan, const aclIntArray* handle, const Parameter& parameter);
FloatArray read(Plan& plan, const aclFloatArray* handle, const Parameter& parameter);
BoolArray read(Plan& plan, const aclBoolArray* handle, const Parameter& parameter);
DType read(Plan& plan, const aclDataType& value, const Parameter& parameter);
inline std::string_view read(Plan& /*plan*/, const char* text, const Parameter& /*parameter*/) { return text; }

template <class Handle>
auto read_optional(Plan& plan, const Handle* handle, const Parameter& parameter) {
  using Value = decltype(read(plan, handle, parameter));
  return handle != nullptr ? std::optional<Value>(read(plan, handle, parameter)) : std::optional<Value>();
}

}  // namespace opapi
