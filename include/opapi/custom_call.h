// A call of a custom operator, from its generated aclnn functions or from level-0 code.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "aclnn/acl_meta.h"
#include "opapi/custom_registry.h"

namespace opapi::custom {

// An argument as the caller passed it.
struct Given {
  template <class Handle>
  Given(Handle* handle) : value(static_cast<const Handle*>(handle)) {}
  Given(std::nullptr_t) {}
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
  Given(T number) : value(Attribute(number)) {}
  Given(const std::string& text) : value(Attribute(text)) {}

  std::variant<const aclTensor*, const aclTensorList*, const aclScalar*, const aclIntArray*, const aclFloatArray*,
               const aclBoolArray*, const char*, Attribute>
      value;
};

// Each in the order of the OpDef.
struct Call {
  std::vector<Given> inputs;
  std::vector<Given> outputs;
  std::vector<Given> attributes;
};

aclnnStatus first_phase(const Operator& op, const char* name, const Call& call, uint64_t* workspace_size,
                        aclOpExecutor** executor) noexcept;
aclnnStatus second_phase(const char* name, void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                         aclrtStream stream) noexcept;

}  // namespace opapi::custom
