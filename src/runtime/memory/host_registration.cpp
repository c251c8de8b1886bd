// Host memory that the program pins, or maps for the device. The device sees it at the host's own address.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "runtime/arguments.h"
#include "runtime/device/capabilities.h"
#include "runtime/device/context.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/page_move.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {
namespace {

constexpr uint32_t kMappingFlags = ACL_HOST_REG_MAPPED | ACL_HOST_REG_IOMEMORY | ACL_HOST_REG_READONLY;
constexpr uintptr_t kMappingAlignment = 4096;

struct Registration {
  uintptr_t end;
  bool is_mapped;
  Region* region;  // Its own, or that of the pinned block which holds it.
};

// By their first address. They need memory_lock().
std::map<uintptr_t, Registration>& registrations() {
  static auto& all = *new std::map<uintptr_t, Registration>;
  return all;
}

// The first that ends after `address`.
auto registration_from(uintptr_t address) {
  const auto after = registrations().upper_bound(address);
  return after != registrations().begin() && std::prev(after)->second.end > address ? std::prev(after) : after;
}

// The device reaches the whole of a pinned block for as long as any part of it is mapped.
void update_kind(Region& pinned) {
  Allocation block = pinned.allocation();
  const bool is_mapped =
      std::any_of(registrations().lower_bound(block.begin), registrations().lower_bound(block.begin + block.usable),
                  [](const auto& each) { return each.second.is_mapped; });
  block.kind = is_mapped ? MemoryKind::kMappedHost : MemoryKind::kPinnedHost;
  pinned.write(block);
}

Region& region_for_own_memory(void* pointer, uint64_t size, bool is_mapped) {
  const auto begin = reinterpret_cast<uintptr_t>(pointer);
  check(!is_mapped || begin % kMappingAlignment == 0, ACL_ERROR_RT_PARAM_INVALID, "ptr must be a multiple of ",
        kMappingAlignment, " to be mapped, got ", pointer);
  const uintptr_t skipped = begin % getpagesize();
  check(msync(reinterpret_cast<void*>(begin - skipped), size + skipped, MS_ASYNC) == 0 &&
            !has_region_in(begin, begin + size),
        ACL_ERROR_RT_PARAM_INVALID, "ptr and size must be host memory of the program, got ", size, " bytes at ",
        pointer);
  return add_region({begin, size, size, is_mapped ? MemoryKind::kMappedHost : MemoryKind::kPinnedHost, 0});
}

void register_memory(void* pointer, uint64_t size, uint32_t flags) {
  const auto begin = reinterpret_cast<uintptr_t>(pointer);
  const bool is_mapped = (flags & kMappingFlags) != 0;
  check(size <= UINTPTR_MAX - begin, ACL_ERROR_RT_PARAM_INVALID, "size must not overflow ptr, got ", size);
  current_context();
  check_chip_has(capabilities().memory.registers_host_memory, "registration of host memory");
  const std::lock_guard lock(memory_lock());
  const auto next = registration_from(begin);
  check(next == registrations().end() || next->first >= begin + size, ACL_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
        "some of the ", size, " bytes at ptr ", pointer, " are already registered");
  Region* pinned = region_at(begin);
  if (pinned == nullptr) {
    registrations()[begin] = {begin + size, is_mapped, &region_for_own_memory(pointer, size, is_mapped)};
    return;
  }
  const Allocation block = pinned->allocation();
  check(pinned->block != nullptr && location_of(block).type == ACL_MEM_LOCATION_TYPE_HOST &&
            begin + size <= pages_of(bytes_of(block)).end,  // torch_npu rounds the size up to pages.
        ACL_ERROR_RT_PARAM_INVALID, "ptr and size must lie in one live allocation of host memory, got ", size,
        " bytes at ", pointer);
  registrations()[begin] = {begin + size, is_mapped, pinned};
  pinned->is_lent = true;
  update_kind(*pinned);
}

auto registration_at(const void* pointer) {
  const auto found = registrations().find(reinterpret_cast<uintptr_t>(pointer));
  check(found != registrations().end(), ACL_ERROR_HOST_MEMORY_NOT_REGISTERED,
        "ptr must be the start of registered memory, got ", pointer);
  return found;
}

void unregister_memory(const void* pointer) {
  settle_streams();
  std::unique_lock lock(memory_lock());
  if (const auto found = registration_at(pointer); observe::checking() && found->second.region->block == nullptr) {
    const observe::Bytes bytes{found->first, found->second.end};
    lock.unlock();
    observe::observers().releasing(bytes, "aclrtHostUnregister");
    lock.lock();
  }
  Region& region = *registrations().extract(registration_at(pointer)).mapped().region;
  region.block != nullptr ? update_kind(region) : remove_region(region);
  advance_memory_epoch();
}

}  // namespace

void forget_registrations(const Allocation& block) {
  std::erase_if(registrations(), [&](const auto& each) {
    return each.second.region->block != nullptr && each.first - block.begin < block.usable;
  });
}

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclrtHostRegister(void* ptr, uint64_t size, aclrtHostRegisterType type, void** devPtr) {
  return acl_call(__func__, [&] {
    check_not_null(ptr, "ptr");
    check_not_null(devPtr, "devPtr");
    check_size(size);
    check((type & ~(ACL_HOST_REGISTER_IOMEMORY | ACL_HOST_REGISTER_READONLY)) == 0, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
          "type must be an aclrtHostRegisterType, got ", static_cast<int>(type));
    register_memory(ptr, size, ACL_HOST_REG_MAPPED);
    *devPtr = ptr;
  });
}

aclError aclrtHostRegisterV2(void* ptr, uint64_t size, uint32_t flag) {
  return acl_call(__func__, [&] {
    check_not_null(ptr, "ptr");
    check_size(size);
    check(flag != 0 && (flag & ~(kMappingFlags | ACL_HOST_REG_PINNED)) == 0, ACL_ERROR_RT_PARAM_INVALID,
          "flag must combine one or more ACL_HOST_REG_ values, got ", flag);
    register_memory(ptr, size, flag);
  });
}

aclError aclrtHostGetDevicePointer(void* pHost, void** pDevice, uint32_t flag) {
  return acl_call(__func__, [&] {
    check_not_null(pHost, "pHost");
    check_not_null(pDevice, "pDevice");
    check_range(flag, 0, 0, "flag");
    current_context();
    const auto address = reinterpret_cast<uintptr_t>(pHost);
    const std::lock_guard lock(memory_lock());
    const auto found = registration_from(address);
    check(found != registrations().end() && found->first <= address && found->second.is_mapped,
          ACL_ERROR_RT_PARAM_INVALID, "pHost must be in memory that is registered as mapped, got ", pHost);
    *pDevice = pHost;
  });
}

aclError aclrtHostUnregister(void* ptr) {
  return acl_call(__func__, [&] {
    check_not_null(ptr, "ptr");
    unregister_memory(ptr);
  });
}
