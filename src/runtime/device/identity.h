// The numbers and names by which a device is known outside the process.
#pragma once

#include <cstdint>

namespace opapi::runtime {

// Its number among the installed devices, whatever ASCEND_RT_VISIBLE_DEVICES hides. Fails unless it is visible.
int32_t installed_number(int32_t device, const char* name = "deviceId");

}  // namespace opapi::runtime
