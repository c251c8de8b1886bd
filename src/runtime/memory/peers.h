#pragma once

#include <cstdint>

namespace opapi::runtime {

// Whether aclrtDeviceEnablePeerAccess has opened the way between two devices, from either end.
bool are_peers(int32_t one, int32_t other);

}  // namespace opapi::runtime
