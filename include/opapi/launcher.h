// Launches in a library of ascendc_library, where the host passes any pointer for a pointer, and a struct by its
// address.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ascendc/core.h"

namespace opapi::aicore {

// Of this thread's latest launch on a stream.
int32_t last_launch_status();

template <class Parameter, class Given>
Parameter kernel_argument(const Given& given) {
  if constexpr (std::is_convertible_v<const Given&, Parameter>) {
    return given;
  } else if constexpr (std::is_pointer_v<Parameter>) {
    return (Parameter)given;  // No single named cast takes every pointer, and NULL.
  } else {
    static_assert(std::is_convertible_v<const Parameter*, Given> || std::is_same_v<Parameter*, Given>,
                  "an argument of a launch does not fit its parameter");
    return *static_cast<const Parameter*>(given);
  }
}

template <class... Parameters>
auto launcher_of(void (*kernel)(Parameters...)) {
  return [kernel](const auto&... arguments) -> uint32_t {
    static_assert(sizeof...(arguments) == sizeof...(Parameters), "a launch needs one argument for each parameter");
    kernel(kernel_argument<Parameters>(arguments)...);
    return last_launch_status();
  };
}

// HAVE_WORKSPACE: the system takes the start of the workspace, and the kernel's parameter moves past it.
template <class Pointer>
void split_workspace(Pointer& workspace) {
  static_assert(std::is_pointer_v<Pointer>,
                "HAVE_WORKSPACE needs a pointer as a kernel's last parameter, or with HAVE_TILING as the one before");
  AscendC::SetSysWorkspaceForce(kernel_argument<uint8_t*>(workspace));
  workspace = kernel_argument<Pointer>(AscendC::GetUserWorkspace(GetSysWorkSpacePtr()));
}

}  // namespace opapi::aicore
