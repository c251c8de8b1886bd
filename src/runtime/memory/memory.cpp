// Device memory and pinned host memory.
#include "runtime/memory/memory.h"

#include <unistd.h>

#include <array>
#include <optional>
#include <span>

#include "runtime/arguments.h"
#include "runtime/config/environment.h"
#include "runtime/device/capabilities.h"
#include "runtime/device/context.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/heap.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {
namespace {

constexpr uint64_t kSizeUnit = 32;

enum class Side : uint8_t { kDevice, kHost };

std::array<std::atomic<uint32_t>, kMaxDevices> resets{};

Side side_of(MemoryKind kind) {
  return kind == MemoryKind::kDevice || kind == MemoryKind::kManaged ? Side::kDevice : Side::kHost;
}

const char* allocator_of(Side side) { return side == Side::kDevice ? "aclrtMalloc" : "aclrtMallocHost"; }

void allocate_by_policy(void** pointer, size_t size, aclrtMemMallocPolicy policy, bool padded) {
  check_not_null(pointer, "devPtr");
  check_size(size);
  check(size <= SIZE_MAX - 2 * kSizeUnit, ACL_ERROR_INVALID_PARAM, "size must not overflow when padded, got ", size);
  const bool has_giant_pages = policy == ACL_MEM_MALLOC_HUGE1G_ONLY || policy == ACL_MEM_MALLOC_HUGE1G_ONLY_P2P;
  *pointer = allocate_on_device(current_context().device, size, padded && !has_giant_pages);
}

// The device that the attributes name, if they do.
std::optional<uint32_t> device_in(const aclrtMallocConfig* config) {
  std::optional<uint32_t> device;
  if (config == nullptr || config->numAttrs == 0) return device;
  for (const aclrtMallocAttribute& each : std::span(&deref(config->attrs, "cfg->attrs"), config->numAttrs)) {
    check(each.attr >= ACL_RT_MEM_ATTR_RSV && each.attr <= ACL_RT_MEM_ATTR_VA_FLAG, ACL_ERROR_RT_PARAM_INVALID,
          "each attr of cfg must be an aclrtMallocAttrType, got ", static_cast<int>(each.attr));
    if (each.attr == ACL_RT_MEM_ATTR_DEVICE_ID) device = each.value.deviceId;
  }
  return device;
}

void allocate_by_config(void** pointer, size_t size, const aclrtMallocConfig* config) {
  check_not_null(pointer, "devPtr");
  check_size(size);
  const uint32_t device = device_in(config).value_or(current_context().device);
  check_device(device, "the deviceId in cfg");
  *pointer = allocate_on_device(static_cast<int32_t>(device), size, false);
}

void* allocate_on_host(size_t size, MemoryKind kind, uint64_t unit) {
  check_size(size);
  current_context();
  const std::lock_guard lock(memory_lock());
  check_room_on_host(size);
  return reinterpret_cast<void*>(take_block({0, size, round_up(size, unit), kind, 0}).allocation().begin);
}

Region& block_at(const void* pointer, Side side, const char* name) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  Region* region = region_at(address);
  check(region != nullptr && region->block != nullptr, ACL_ERROR_RT_PARAM_INVALID, name, " must come from ",
        allocator_of(side), ", got ", pointer);
  const Allocation found = region->allocation();
  check(found.kind != MemoryKind::kFreed, ACL_ERROR_RT_PARAM_INVALID, name, " ", pointer, " was already freed");
  check(side_of(found.kind) == side, ACL_ERROR_RT_PARAM_INVALID, name, " must come from ", allocator_of(side), ", but ",
        pointer, " comes from ", allocator_of(side_of(found.kind)));
  check(found.begin == address, ACL_ERROR_RT_PARAM_INVALID, name, " must be the start of an allocation, but ", pointer,
        " is ", address - found.begin, " bytes into one");
  return *region;
}

[[gnu::noinline]] void tell_checker_of_free(const void* pointer, Side side, const char* name) {
  std::unique_lock lock(memory_lock());
  const Region& region = block_at(pointer, side, name);
  const Allocation block = region.allocation();
  const bool follows_reset = block.kind == MemoryKind::kDevice && region.resets_before != resets[block.device];
  lock.unlock();
  observe::observers().releasing(bytes_of(block), side == Side::kDevice ? "aclrtFree" : "aclrtFreeHost");
  if (follows_reset) {
    observe::warn("free after reset", concat("aclrtFree of ", pointer, " comes after the reset of device ",
                                             block.device, ", which on the chip has released it; free it first"));
  }
}

// Needs no context: programs free memory after they reset the device, and from other threads.
void release(const void* pointer, Side side, const char* name) {
  check_not_null(pointer, name);
  const bool may_be_in_use = !settle_streams();
  if (observe::checking()) tell_checker_of_free(pointer, side, name);
  const std::lock_guard lock(memory_lock());
  Region& region = block_at(pointer, side, name);
  const Allocation block = region.allocation();
  if (region.is_lent) [[unlikely]] {
    stop_exporting(block);
    forget_registrations(block);
    leave_pool(block);
    region.is_lent = false;
  }
  if (block.kind == MemoryKind::kDevice) count_in_use(block.device, -static_cast<int64_t>(block.usable));
  give_back_block(region, may_be_in_use);
}

aclError release_after_sync(const char* call, const void* pointer, Side side, const char* name) {
  const aclError status = pointer != nullptr ? aclrtSynchronizeDevice() : ACL_SUCCESS;
  return status != ACL_SUCCESS ? status : acl_call(call, [&] { release(pointer, side, name); });
}

bool is_ddr(aclrtMemAttr attr) {
  return attr == ACL_DDR_MEM || attr == ACL_DDR_MEM_HUGE || attr == ACL_DDR_MEM_NORMAL ||
         attr == ACL_DDR_MEM_P2P_HUGE || attr == ACL_DDR_MEM_P2P_NORMAL;
}

}  // namespace

void* allocate_on_device(int32_t device, uint64_t size, bool padded) {
  padded = padded && capabilities().memory.pads_allocations;
  const bool own_pages = observe::checking() && observe::observers().wants_own_pages();
  std::unique_lock lock(memory_lock());
  check_room(device, size);
  const uint64_t usable = round_up(size, kSizeUnit) + (padded ? kSizeUnit : 0);
  const Allocation wanted{0, size, usable, MemoryKind::kDevice, device};
  Region& region = own_pages ? take_pages(wanted) : take_block(wanted);
  region.resets_before = resets[device].load(std::memory_order_relaxed);
  const uintptr_t begin = region.allocation().begin;
  count_in_use(device, static_cast<int64_t>(usable));
  lock.unlock();
  if (observe::checking()) {
    observe::observers().allocated({begin, begin + usable},
                                   own_pages ? observe::Origin::kOwnPages : observe::Origin::kSharedPages);
  }
  return reinterpret_cast<void*>(begin);
}

void free_on_device(const void* pointer) { release(pointer, Side::kDevice, "devPtr"); }

Region& device_block_at(const void* pointer, const char* name) { return block_at(pointer, Side::kDevice, name); }

aclrtMemLocation location_of(const Allocation& allocation) {
  switch (allocation.kind) {
    case MemoryKind::kDevice: return {static_cast<uint32_t>(allocation.device), ACL_MEM_LOCATION_TYPE_DEVICE};
    case MemoryKind::kPinnedHost:
    case MemoryKind::kMappedHost: return {0, ACL_MEM_LOCATION_TYPE_HOST};
    case MemoryKind::kManaged: return {0, ACL_MEM_LOCATION_TYPE_MANAGED};
    default: return {0, ACL_MEM_LOCATION_TYPE_UNREGISTERED};
  }
}

void note_device_reset(int32_t device) { ++resets[device]; }

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return acl_call(__func__, [&] { allocate_by_policy(devPtr, size, policy, true); });
}

aclError aclrtMallocAlign32(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return acl_call(__func__, [&] { allocate_by_policy(devPtr, size, policy, false); });
}

aclError aclrtMallocCached(void** devPtr, size_t size, aclrtMemMallocPolicy policy) {
  return acl_call(__func__, [&] { allocate_by_policy(devPtr, size, policy, true); });
}

aclError aclrtMallocWithCfg(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/, aclrtMallocConfig* cfg) {
  return acl_call(__func__, [&] { allocate_by_config(devPtr, size, cfg); });
}

aclError aclrtMallocForTaskScheduler(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/,
                                     aclrtMallocConfig* cfg) {
  return acl_call(__func__, [&] { allocate_by_config(devPtr, size, cfg); });
}

aclError aclrtMemAllocManaged(void** ptr, uint64_t size, uint32_t flag) {
  return acl_call(__func__, [&] {
    check_not_null(ptr, "ptr");
    check_range(flag, ACL_RT_MEM_ATTACH_GLOBAL, ACL_RT_MEM_ATTACH_GLOBAL, "flag");
    check_chip_has(capabilities().memory.has_pools, "managed memory");  // The two come together.
    *ptr = allocate_on_host(size, MemoryKind::kManaged, kHugePageBytes);
  });
}

aclError aclrtFree(void* devPtr) {
  return acl_call(__func__, [&] { release(devPtr, Side::kDevice, "devPtr"); });
}

aclError aclrtFreeWithDevSync(void* devPtr) { return release_after_sync(__func__, devPtr, Side::kDevice, "devPtr"); }

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  return acl_call(__func__, [&] {
    check_not_null(hostPtr, "hostPtr");
    *hostPtr = allocate_on_host(size, MemoryKind::kPinnedHost, kSizeUnit);
  });
}

aclError aclrtMallocHostWithCfg(void** ptr, uint64_t size, aclrtMallocConfig* cfg) {
  return acl_call(__func__, [&] {
    check_not_null(ptr, "ptr");
    check(!device_in(cfg), ACL_ERROR_RT_PARAM_INVALID, "cfg must not have ACL_RT_MEM_ATTR_DEVICE_ID for host memory");
    *ptr = allocate_on_host(size, MemoryKind::kPinnedHost, kSizeUnit);
  });
}

aclError aclrtFreeHost(void* hostPtr) {
  return acl_call(__func__, [&] { release(hostPtr, Side::kHost, "hostPtr"); });
}

aclError aclrtFreeHostWithDevSync(void* hostPtr) {
  return release_after_sync(__func__, hostPtr, Side::kHost, "hostPtr");
}

aclError aclrtGetMemInfo(aclrtMemAttr attr, size_t* free, size_t* total) {
  return acl_call(__func__, [&] {
    check_not_null(free, "free");
    check_not_null(total, "total");
    check(attr >= ACL_DDR_MEM && attr <= ACL_MEM_P2P_HUGE1G, ACL_ERROR_RT_INVALID_MEMORY_TYPE,
          "attr must be an aclrtMemAttr, got ", static_cast<int>(attr));
    const int32_t device = current_context().device;
    const bool exists = !is_ddr(attr) || !capabilities().memory.has_hbm;
    const std::lock_guard lock(memory_lock());
    measure_host_memory();
    *free = exists ? free_bytes(device) : 0;
    *total = exists ? chip().memory_bytes : 0;
  });
}

aclError aclrtPointerGetAttributes(const void* ptr, aclrtPtrAttributes* attributes) {
  return acl_call(__func__, [&] {
    check_not_null(ptr, "ptr");
    deref(attributes, "attributes") = {location_of(find_allocation(ptr)), static_cast<uint32_t>(getpagesize())};
  });
}
