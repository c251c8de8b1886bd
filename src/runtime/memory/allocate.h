// Handing out blocks of the heap, and taking them back.
#pragma once

#include "acl/acl_rt.h"
#include "runtime/memory/address_map.h"
#include "runtime/observation/observer.h"

namespace opapi::runtime {

void* allocate_on_device(int32_t device, uint64_t size, bool padded);

// What aclrtFree does.
void free_on_device(const void* pointer);

// A live block of the device's heap that starts at `pointer`. Needs memory_lock().
Region& device_block_at(const void* pointer, const char* name);

// These end what a block was lent for, just before it is freed. They need memory_lock().
void stop_exporting(const Allocation& block);
void forget_registrations(const Allocation& block);
void leave_pool(const Allocation& block);

inline observe::Bytes bytes_of(const Allocation& allocation) {
  return {allocation.begin, allocation.begin + allocation.usable};
}

aclrtMemLocation location_of(const Allocation& allocation);

}  // namespace opapi::runtime
