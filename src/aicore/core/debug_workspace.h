// The system workspace of the vendor's CPU mode. It lies apart, so a kernel's own workspace starts at its argument.
#pragma once

#include <atomic>
#include <cstdint>

namespace opapi::aicore {

inline std::atomic<uint8_t*> debug_workspace{nullptr};

}  // namespace opapi::aicore
