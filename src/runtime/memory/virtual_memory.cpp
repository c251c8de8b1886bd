// Reserved addresses, and the physical memory that is mapped into them.
#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <span>

#include "runtime/arguments.h"
#include "runtime/device/context.h"
#include "runtime/memory/physical.h"
#include "runtime/observation/observer.h"
#include "runtime/stream/stream_state.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constexpr uint64_t kMaxReservedBytes = uint64_t{1} << 44U;
constexpr int32_t kHost = -1;  // Beside the devices, as one who has access.

struct Mapping {
  // Memory that no one has access to is refused as if it were not mapped.
  MemoryKind kind() const {
    if (access.empty()) return MemoryKind::kFreed;
    if (physical->is_on_device()) return MemoryKind::kDevice;
    return access.rbegin()->first == kHost ? MemoryKind::kPinnedHost : MemoryKind::kMappedHost;
  }

  std::shared_ptr<Physical> physical;
  std::map<int32_t, aclrtMemAccessFlags> access;
};

// Needs memory_lock().
struct Space {
  std::map<uintptr_t, uintptr_t> reservations;  // Begin and end.
  std::map<uintptr_t, Mapping> mappings;
};

Space& space() {
  static auto& only = *new Space;
  return only;
}

uintptr_t address_of(const void* pointer) {
  check_not_null(pointer, "virPtr");
  return reinterpret_cast<uintptr_t>(pointer);
}

void add_run(uintptr_t begin, uintptr_t end, MemoryKind kind, int32_t device) {
  if (begin < end) add_region({begin, end - begin, end - begin, kind, device});
}

// A reservation is tiled with the longest possible runs of one kind, where kFreed is unmapped. This gives
// [begin, end), which lies in one run, a new kind.
void change_kind(uintptr_t begin, uintptr_t end, MemoryKind kind, int32_t device) {
  Region& host = *region_at(begin);
  const Allocation old = host.allocation();
  remove_region(host);
  add_run(old.begin, begin, old.kind, old.device);
  add_run(end, old.begin + old.usable, old.kind, old.device);

  const auto absorb = [&](uintptr_t address) -> uint64_t {
    Region& region = *region_at(address);
    const Allocation neighbour = region.allocation();
    if (neighbour.kind != kind || neighbour.device != device) return 0;
    remove_region(region);
    return neighbour.usable;
  };
  const auto [first, last] = *std::prev(space().reservations.upper_bound(begin));
  if (begin > first) begin -= absorb(begin - 1);
  if (end < last) end += absorb(end);
  add_run(begin, end, kind, device);
  advance_memory_epoch();
}

void update_kind(uintptr_t begin, const Mapping& mapping) {
  const MemoryKind kind = mapping.kind();
  change_kind(begin, begin + mapping.physical->bytes(), kind,
              kind == MemoryKind::kFreed ? 0 : mapping.physical->device());
}

// The end of the reservations or mappings, unless one holds `address`.
auto reservation_holding(uintptr_t address) {
  const auto after = space().reservations.upper_bound(address);
  const bool holds = after != space().reservations.begin() && address < std::prev(after)->second;
  return holds ? std::prev(after) : space().reservations.end();
}

auto mapping_holding(uintptr_t address) {
  auto found = space().mappings.upper_bound(address);
  if (found == space().mappings.begin()) return space().mappings.end();
  --found;
  return address - found->first < found->second.physical->bytes() ? found : space().mappings.end();
}

Mapping& mapping_at(const void* pointer) {
  const auto found = space().mappings.find(address_of(pointer));
  check(found != space().mappings.end(), ACL_ERROR_RT_PARAM_INVALID,
        "virPtr must be an address given to aclrtMapMem, got ", pointer);
  return found->second;
}

void check_place(const void* pointer, size_t size, const Physical& physical) {
  const uintptr_t begin = address_of(pointer);
  check(begin % kGranularity == 0, ACL_ERROR_RT_ADDR_UNALIGNED, "virPtr must be a multiple of ", kGranularity, ", got ",
        pointer);
  check(size == physical.bytes(), ACL_ERROR_RT_PARAM_INVALID, "size must be the handle's ", physical.bytes(),
        " bytes, got ", size);
  const auto reservation = reservation_holding(begin);
  check(reservation != space().reservations.end() && size <= reservation->second - begin, ACL_ERROR_RT_PARAM_INVALID,
        "virPtr and size must lie in a range from aclrtReserveMemAddress, got ", size, " bytes at ", pointer);
  auto& mappings = space().mappings;
  check(mapping_holding(begin) == mappings.end() && mappings.lower_bound(begin) == mappings.lower_bound(begin + size),
        ACL_ERROR_RT_PARAM_INVALID, "some of the ", size, " bytes at virPtr ", pointer, " are already mapped");
  const auto first = mappings.lower_bound(reservation->first);
  if (first == mappings.lower_bound(reservation->second)) return;
  const Physical& other = *first->second.physical;
  check(!other.is_on_device() || !physical.is_on_device() ||
            (other.device() == physical.device() && other.is_imported() == physical.is_imported()),
        ACL_ERROR_RT_PARAM_INVALID, "the range that holds virPtr ", pointer,
        " must not mix memory of two devices, nor imported memory with the process's own");
}

void map_memory(void* pointer, size_t size, size_t offset, aclrtDrvMemHandle handle, uint64_t flags, bool accessible) {
  check_size(size);
  check_range(static_cast<int64_t>(offset), 0, 0, "offset");
  check_range(static_cast<int64_t>(flags), 0, 0, "flags");
  std::unique_lock lock(memory_lock());
  Mapping mapping{live_physical(handle)};
  Physical& physical = *mapping.physical;
  check_place(pointer, size, physical);
  if (physical.is_mapped()) {
    physical.share(lock);
    check_place(pointer, size, physical);  // The lock was free for a moment.
  }
  const observe::Origin origin = physical.is_shared()      ? observe::Origin::kWrittenUnseen
                                 : physical.has_contents() ? observe::Origin::kOwnPagesWithContents
                                                           : observe::Origin::kOwnPages;
  const bool on_device = physical.is_on_device();
  physical.map_at(static_cast<char*>(pointer));
  if (accessible) mapping.access[on_device ? physical.device() : kHost] = ACL_RT_MEM_ACCESS_FLAGS_READWRITE;
  const uintptr_t begin = address_of(pointer);
  update_kind(begin, space().mappings[begin] = std::move(mapping));
  lock.unlock();
  if (on_device && observe::checking()) observe::observers().allocated({begin, begin + size}, origin);
}

void unmap_memory(void* pointer) {
  const uintptr_t begin = address_of(pointer);
  settle_streams();
  std::unique_lock lock(memory_lock());
  const uintptr_t end = begin + mapping_at(pointer).physical->bytes();
  if (observe::checking()) {
    lock.unlock();
    observe::observers().releasing({begin, end}, "aclrtUnmapMem");
    lock.lock();
  }
  mapping_at(pointer).physical->unmap_from(static_cast<char*>(pointer));
  change_kind(begin, end, MemoryKind::kFreed, 0);
  space().mappings.erase(begin);
}

int32_t accessor_at(aclrtMemLocation location) {
  if (location.type == ACL_MEM_LOCATION_TYPE_HOST || location.type == ACL_MEM_LOCATION_TYPE_HOST_NUMA) return kHost;
  check(location.type == ACL_MEM_LOCATION_TYPE_DEVICE, ACL_ERROR_RT_PARAM_INVALID,
        "a location's type must be the device or the host, got ", static_cast<int>(location.type));
  check_device(location.id, "a location's id");
  return static_cast<int32_t>(location.id);
}

void set_access(char* pointer, size_t size, std::span<const aclrtMemAccessDesc> changes) {
  for (const aclrtMemAccessDesc& change : changes) {
    accessor_at(change.location);
    check(change.flags == ACL_RT_MEM_ACCESS_FLAGS_NONE || change.flags == ACL_RT_MEM_ACCESS_FLAGS_READ ||
              change.flags == ACL_RT_MEM_ACCESS_FLAGS_READWRITE,
          ACL_ERROR_RT_PARAM_INVALID, "flags must be an aclrtMemAccessFlags, got ", static_cast<int>(change.flags));
  }
  const std::lock_guard lock(memory_lock());
  size_t covered = mapping_at(pointer).physical->bytes();
  while (covered < size && space().mappings.contains(address_of(pointer) + covered)) {
    covered += mapping_at(pointer + covered).physical->bytes();
  }
  check(covered == size, ACL_ERROR_RT_PARAM_INVALID, "size must cover whole mappings from virPtr on, got ", size);
  for (size_t offset = 0; offset < size; offset += mapping_at(pointer + offset).physical->bytes()) {
    Mapping& mapping = mapping_at(pointer + offset);
    for (const aclrtMemAccessDesc& change : changes) mapping.access[accessor_at(change.location)] = change.flags;
    std::erase_if(mapping.access, [](const auto& each) { return each.second == ACL_RT_MEM_ACCESS_FLAGS_NONE; });
    update_kind(address_of(pointer + offset), mapping);
  }
}

uint32_t type_of(const void* pointer) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (reservation_holding(address) != space().reservations.end()) return ACL_RT_MEM_TYPE_RSVD;
  const Region* region = region_at(address);
  return region != nullptr && region->allocation().kind == MemoryKind::kDevice ? ACL_RT_MEM_TYPE_DEV : 0;
}

}  // namespace

aclError aclrtReserveMemAddress(void** virPtr, size_t size, size_t alignment, void* expectPtr, uint64_t flags) {
  return acl_call(__func__, [&] {
    check_not_null(virPtr, "virPtr");
    check(size > 0 && size <= kMaxReservedBytes, ACL_ERROR_INVALID_PARAM, "size must be from 1 to ", kMaxReservedBytes,
          ", got ", size);
    check(alignment == 0 || kGranularity % alignment == 0, ACL_ERROR_INVALID_PARAM, "alignment must be 0 or divide ",
          kGranularity, ", got ", alignment);
    check(expectPtr == nullptr, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "expectPtr must be null, got ", expectPtr);
    check_range(static_cast<int64_t>(flags), 0, 1, "flags");
    const uint64_t bytes = round_up(size, kGranularity);
    *virPtr = map_pages(bytes, PROT_NONE);
    const uintptr_t begin = address_of(*virPtr);
    const std::lock_guard lock(memory_lock());
    space().reservations[begin] = begin + bytes;
    add_run(begin, begin + bytes, MemoryKind::kFreed, 0);
  });
}

aclError aclrtReleaseMemAddress(void* virPtr) {
  return acl_call(__func__, [&] {
    const std::lock_guard lock(memory_lock());
    const auto reservation = space().reservations.find(address_of(virPtr));
    check(reservation != space().reservations.end(), ACL_ERROR_RT_PARAM_INVALID,
          "virPtr must come from aclrtReserveMemAddress, got ", virPtr);
    const auto [begin, end] = *reservation;
    check(space().mappings.lower_bound(begin) == space().mappings.lower_bound(end), ACL_ERROR_RT_PARAM_INVALID,
          "the range at virPtr ", virPtr, " still has mappings; call aclrtUnmapMem on each first");
    remove_region(*region_at(begin));
    space().reservations.erase(reservation);
    munmap(virPtr, end - begin);
  });
}

aclError aclrtMapMem(void* virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle, uint64_t flags) {
  return acl_call(__func__, [&] { map_memory(virPtr, size, offset, handle, flags, true); });
}

aclError aclrtMemMapNoAccess(void* virPtr, size_t size, size_t offset, aclrtDrvMemHandle handle, uint64_t flags) {
  return acl_call(__func__, [&] { map_memory(virPtr, size, offset, handle, flags, false); });
}

aclError aclrtUnmapMem(void* virPtr) {
  return acl_call(__func__, [&] { unmap_memory(virPtr); });
}

aclError aclrtMemSetAccess(void* virPtr, size_t size, aclrtMemAccessDesc* desc, size_t count) {
  return acl_call(__func__, [&] { set_access(static_cast<char*>(virPtr), size, {&deref(desc, "desc"), count}); });
}

aclError aclrtMemGetAccess(void* virPtr, aclrtMemLocation* location, uint64_t* flag) {
  return acl_call(__func__, [&] {
    const int32_t accessor = accessor_at(deref(location, "location"));
    const std::lock_guard lock(memory_lock());
    const auto& access = mapping_at(virPtr).access;
    deref(flag, "flag") = access.contains(accessor) ? access.at(accessor) : ACL_RT_MEM_ACCESS_FLAGS_NONE;
  });
}

aclError aclrtMemRetainAllocationHandle(void* virPtr, aclrtDrvMemHandle* handle) {
  return acl_call(__func__, [&] {
    check_not_null(handle, "handle");
    const std::lock_guard lock(memory_lock());
    *handle = retain(mapping_at(virPtr).physical);
  });
}

aclError aclrtMemGetAddressRange(void* ptr, void** pbase, size_t* psize) {
  return acl_call(__func__, [&] {
    check_not_null(ptr, "ptr");
    check(pbase != nullptr || psize != nullptr, ACL_ERROR_RT_PARAM_INVALID, "pbase and psize must not both be null");
    Allocation found = find_allocation(ptr);
    const std::lock_guard lock(memory_lock());
    if (const auto mapping = mapping_holding(address_of(ptr)); mapping != space().mappings.end()) {
      found = {.begin = mapping->first, .usable = mapping->second.physical->bytes()};
    } else {
      check(found.kind != MemoryKind::kUnknown && found.kind != MemoryKind::kFreed, ACL_ERROR_RT_PARAM_INVALID,
            "ptr must be in memory that is allocated or mapped, got ", ptr);
    }
    if (pbase != nullptr) *pbase = reinterpret_cast<void*>(found.begin);
    if (psize != nullptr) *psize = found.usable;
  });
}

aclError aclrtCheckMemType(void** addrList, uint32_t size, uint32_t memType, uint32_t* checkResult, uint32_t reserve) {
  return acl_call(__func__, [&] {
    check_not_null(addrList, "addrList");
    check_not_null(checkResult, "checkResult");
    check(reserve == 0, ACL_ERROR_RT_PARAM_INVALID, "reserve must be 0, got ", reserve);
    check(size > 0, ACL_ERROR_RT_PARAM_INVALID, "size must be greater than 0, got 0");
    check((memType & ~(ACL_RT_MEM_TYPE_DEV | ACL_RT_MEM_TYPE_DVPP | ACL_RT_MEM_TYPE_RSVD)) == 0,
          ACL_ERROR_RT_PARAM_INVALID, "memType must combine ACL_RT_MEM_TYPE_ values, got ", memType);
    current_context();
    const std::lock_guard lock(memory_lock());
    const auto matches = [&](const void* pointer) { return (type_of(pointer) & memType) != 0; };
    *checkResult = std::all_of(addrList, addrList + size, matches) ? 1 : 0;
  });
}
