#include "runtime/memory/physical.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/handle_table.h"
#include "runtime/arguments.h"
#include "runtime/device/context.h"
#include "runtime/memory/page_move.h"
#include "runtime/observation/observer.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {
namespace {

constexpr const char* kPurpose = "physical";

constinit HandleTable<std::shared_ptr<Physical>> handles(HandleKind::kPhysicalMemory, "physical memory handle");

// By their tokens. An entry goes with its memory.
std::map<uint64_t, const SharedFile*>& exported() {
  static auto& all = *new std::map<uint64_t, const SharedFile*>;
  return all;
}

observe::Bytes bytes_at(const char* address, uint64_t count) {
  return {reinterpret_cast<uintptr_t>(address), reinterpret_cast<uintptr_t>(address) + count};
}

void check_placement(const aclrtPhysicalMemProp* prop) {
  constexpr std::array kOnlyOnHost{ACL_DDR_MEM_HUGE, ACL_DDR_MEM_NORMAL, ACL_DDR_MEM_P2P_HUGE, ACL_DDR_MEM_P2P_NORMAL};
  constexpr std::array kNowhere{ACL_HBM_MEM_P2P_HUGE, ACL_HBM_MEM_P2P_NORMAL, ACL_HBM_MEM_P2P_HUGE1G};
  const aclrtMemLocationType type = deref(prop, "prop").location.type;
  const bool on_device = type == ACL_MEM_LOCATION_TYPE_DEVICE;
  check(on_device || type == ACL_MEM_LOCATION_TYPE_HOST || type == ACL_MEM_LOCATION_TYPE_HOST_NUMA,
        ACL_ERROR_INVALID_PARAM, "prop->location.type must be the device or the host, got ", static_cast<int>(type));
  check_range(prop->memAttr, ACL_DDR_MEM_HUGE, ACL_MEM_P2P_HUGE1G, "prop->memAttr");
  check(std::ranges::count(kNowhere, prop->memAttr) == 0 &&
            (!on_device || std::ranges::count(kOnlyOnHost, prop->memAttr) == 0),
        ACL_ERROR_INVALID_PARAM, "prop->memAttr must be a kind of page that the ", on_device ? "device" : "host",
        " has, such as ACL_MEM_HUGE, got ", static_cast<int>(prop->memAttr));
  if (on_device) check_device(prop->location.id, "prop->location.id");
}

// The other kind is for links between servers.
uint64_t& token_in(void* shareable, aclrtMemSharedHandleType type) {
  check_not_null(shareable, "shareableHandle");
  check(type == ACL_MEM_SHARE_HANDLE_TYPE_DEFAULT,
        type == ACL_MEM_SHARE_HANDLE_TYPE_FABRIC ? ACL_ERROR_RT_FEATURE_NOT_SUPPORT : ACL_ERROR_RT_PARAM_INVALID,
        "shareType must be ACL_MEM_SHARE_HANDLE_TYPE_DEFAULT, got ", static_cast<int>(type));
  return *static_cast<uint64_t*>(shareable);
}

void export_physical(aclrtDrvMemHandle handle, uint64_t flags, uint64_t& token) {
  check(flags <= 1, ACL_ERROR_RT_PARAM_INVALID, "flags must be 0 or 1, got ", flags);
  settle_streams();
  std::unique_lock lock(memory_lock());
  const std::shared_ptr<Physical> physical = live_physical(handle);
  check(!physical->is_exported && !physical->is_imported(), ACL_ERROR_RT_PARAM_INVALID,
        "handle must come from aclrtMallocPhysical and be exported only once");
  const SharedFile& file = physical->share(lock);
  if (flags == ACL_RT_VMM_EXPORT_FLAG_DISABLE_PID_VALIDATION) file.admit_all();
  physical->is_exported = true;
  exported()[token = file.token()] = &file;
}

void admit(uint64_t token, const int32_t* processes, size_t count) {
  check_not_null(processes, "pid");
  const std::lock_guard lock(memory_lock());
  check(exported().contains(token), ACL_ERROR_RT_PARAM_INVALID,
        "shareableHandle must name memory that this process still exports, got ", token);
  exported()[token]->admit({processes, count});
}

void import_physical(uint64_t token, int32_t device, aclrtDrvMemHandle* handle) {
  check_not_null(handle, "handle");
  check_device(device, "deviceId");
  check(!SharedFile::is_from_this_process(token), ACL_ERROR_RT_PARAM_INVALID,
        "shareableHandle must come from another process");
  const aclrtPhysicalMemProp properties{.memAttr = ACL_HBM_MEM_HUGE,
                                        .location = {static_cast<uint32_t>(device), ACL_MEM_LOCATION_TYPE_DEVICE}};
  const std::lock_guard lock(memory_lock());
  *handle = retain(std::make_shared<Physical>(properties, token, "shareableHandle"));
}

}  // namespace

Physical::Physical(const aclrtPhysicalMemProp& properties, uint64_t bytes) : properties_(properties), bytes_(bytes) {
  if (is_on_device()) count_in_use(device(), static_cast<int64_t>(bytes_));
}

Physical::Physical(const aclrtPhysicalMemProp& properties, uint64_t token, const char* argument)
    : properties_(properties),
      file_(std::in_place, kPurpose, token, argument),
      bytes_(file_->bytes()),
      is_imported_(true) {}

Physical::~Physical() {
  if (is_on_device() && !is_imported_) count_in_use(device(), -static_cast<int64_t>(bytes_));
  if (is_exported && file_)
    std::erase_if(exported(), [file = &*file_](const auto& each) { return each.second == file; });
}

void Physical::map_at(char* address) {
  if (file_) {
    file_->map(address);
  } else {
    check(mprotect(address, bytes_, PROT_READ | PROT_WRITE) == 0, ACL_ERROR_RT_MEMORY_ALLOCATION,
          "the host has no room for ", bytes_, " bytes");
  }
  for (const auto& [offset, granule] : put_aside_) std::memcpy(address + offset, granule.data(), granule.size());
  put_aside_.clear();
  addresses_.insert(address);
}

void Physical::unmap_from(char* address) {
  for (uint64_t offset = 0; !file_ && handle_uses > 0 && offset < bytes_; offset += kGranularity) {
    char* granule = address + offset;
    if (!is_all_zero(granule, kGranularity)) put_aside_[offset].assign(granule, granule + kGranularity);
    madvise(granule, kGranularity, MADV_DONTNEED);
  }
  discard_pages(bytes_at(address, bytes_), PROT_NONE);
  addresses_.erase(address);
}

const SharedFile& Physical::share(std::unique_lock<ProcessLock>& lock) {
  if (!file_ && is_mapped() && is_on_device() && observe::checking()) {
    const observe::Bytes bytes = bytes_at(*addresses_.begin(), bytes_);
    lock.unlock();
    observe::observers().allocated(bytes, observe::Origin::kWrittenUnseen);
    lock.lock();
  }
  if (file_) return *file_;
  const SharedFile& file = file_.emplace(kPurpose, bytes_);
  try {
    auto* fresh = static_cast<char*>(file.map());
    if (is_mapped()) {
      move_contents(bytes_at(*addresses_.begin(), bytes_), fresh);
    } else {
      for (const auto& [offset, granule] : put_aside_) std::memcpy(fresh + offset, granule.data(), granule.size());
      put_aside_.clear();
      munmap(fresh, bytes_);
    }
  } catch (...) {
    file_.reset();
    throw;
  }
  return file;
}

std::shared_ptr<Physical> live_physical(aclrtDrvMemHandle handle) {
  check_not_null(handle, "handle");
  return handles.get(handle, ACL_ERROR_RT_INVALID_HANDLE, "handle");
}

aclrtDrvMemHandle retain(const std::shared_ptr<Physical>& physical) {
  if (physical->handle_uses == 0) {
    const auto [handle, slot] = handles.create();
    slot = physical;
    physical->handle = handle;
  }
  ++physical->handle_uses;
  return physical->handle;
}

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp* prop, aclrtMemGranularityOptions option,
                                          size_t* granularity) {
  return acl_call(__func__, [&] {
    check_placement(prop);
    check_range(option, ACL_RT_MEM_ALLOC_GRANULARITY_MINIMUM, ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED, "option");
    deref(granularity, "granularity") = kGranularity;
  });
}

aclError aclrtMallocPhysical(aclrtDrvMemHandle* handle, size_t size, const aclrtPhysicalMemProp* prop, uint64_t flags) {
  return acl_call(__func__, [&] {
    check_not_null(handle, "handle");
    check_size(size);
    check_placement(prop);
    check_range(prop->handleType, ACL_MEM_HANDLE_TYPE_NONE, ACL_MEM_HANDLE_TYPE_NONE, "prop->handleType");
    check_range(prop->allocationType, ACL_MEM_ALLOCATION_TYPE_PINNED, ACL_MEM_ALLOCATION_TYPE_PINNED,
                "prop->allocationType");
    check_range(static_cast<int64_t>(flags), 0, 0, "flags");
    const bool on_device = prop->location.type == ACL_MEM_LOCATION_TYPE_DEVICE;
    const std::lock_guard lock(memory_lock());
    on_device ? check_room(static_cast<int32_t>(prop->location.id), size) : check_room_on_host(size);
    *handle = retain(std::make_shared<Physical>(*prop, round_up(size, kGranularity)));
  });
}

aclError aclrtFreePhysical(aclrtDrvMemHandle handle) {
  return acl_call(__func__, [&] {
    const std::lock_guard lock(memory_lock());
    if (--live_physical(handle)->handle_uses > 0) return;
    *handles.find(handle) = nullptr;
    handles.destroy(handle, "it was already freed");
  });
}

aclError aclrtMemGetAllocationPropertiesFromHandle(aclrtDrvMemHandle handle, aclrtPhysicalMemProp* prop) {
  return acl_call(__func__, [&] {
    const std::lock_guard lock(memory_lock());
    deref(prop, "prop") = live_physical(handle)->properties();
  });
}

aclError aclrtMemExportToShareableHandle(aclrtDrvMemHandle handle, aclrtMemHandleType handleType, uint64_t flags,
                                         uint64_t* shareableHandle) {
  return acl_call(__func__, [&] {
    check_range(handleType, ACL_MEM_HANDLE_TYPE_NONE, ACL_MEM_HANDLE_TYPE_NONE, "handleType");
    export_physical(handle, flags, deref(shareableHandle, "shareableHandle"));
  });
}

aclError aclrtMemExportToShareableHandleV2(aclrtDrvMemHandle handle, uint64_t flags, aclrtMemSharedHandleType shareType,
                                           void* shareableHandle) {
  return acl_call(__func__, [&] { export_physical(handle, flags, token_in(shareableHandle, shareType)); });
}

aclError aclrtMemSetPidToShareableHandle(uint64_t shareableHandle, int32_t* pid, size_t pidNum) {
  return acl_call(__func__, [&] { admit(shareableHandle, pid, pidNum); });
}

aclError aclrtMemSetPidToShareableHandleV2(void* shareableHandle, aclrtMemSharedHandleType shareType, int32_t* pid,
                                           size_t pidNum) {
  return acl_call(__func__, [&] { admit(token_in(shareableHandle, shareType), pid, pidNum); });
}

aclError aclrtMemImportFromShareableHandle(uint64_t shareableHandle, int32_t deviceId, aclrtDrvMemHandle* handle) {
  return acl_call(__func__, [&] { import_physical(shareableHandle, deviceId, handle); });
}

aclError aclrtMemImportFromShareableHandleV2(void* shareableHandle, aclrtMemSharedHandleType shareType, uint64_t flags,
                                             aclrtDrvMemHandle* handle) {
  return acl_call(__func__, [&] {
    check_range(static_cast<int64_t>(flags), 0, 0, "flags");
    import_physical(token_in(shareableHandle, shareType), current_context().device, handle);
  });
}
