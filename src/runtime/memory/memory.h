// What the rest of the library may ask about memory that the runtime handed out.
#pragma once

#include <cstdint>

namespace opapi::runtime {

// The host and the device both reach the last two, at one address.
enum class MemoryKind : uint8_t { kUnknown, kFreed, kDevice, kPinnedHost, kMappedHost, kManaged };

constexpr bool device_reaches(MemoryKind kind) {
  return kind == MemoryKind::kDevice || kind >= MemoryKind::kMappedHost;
}

// For mapped virtual memory, the whole run of adjacent mappings.
struct Allocation {
  uintptr_t begin = 0;
  uint64_t requested = 0;  // Bytes that the caller asked for.
  uint64_t usable = 0;     // With aclrtMalloc's padding.
  MemoryKind kind = MemoryKind::kUnknown;
  int32_t device = 0;
};

// The allocation that holds `address`. Runs for every tensor of every call.
Allocation find_allocation(const void* address);

// Changes whenever memory is freed or unmapped: an earlier answer of find_allocation holds until then.
uint64_t memory_epoch();

// The device's last use has ended. The checker warns of frees that come later.
void note_device_reset(int32_t device);

}  // namespace opapi::runtime
