// What a program can ask about the devices.
#include <array>

#include "runtime/arguments.h"
#include "runtime/config/environment.h"
#include "runtime/device/context.h"
#include "runtime/memory/heap.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

int64_t attribute(aclrtDevAttr attr) {
  const Chip& part = chip();
  switch (attr) {
    case ACL_DEV_ATTR_AICPU_CORE_NUM: return part.aicpu_cores;
    case ACL_DEV_ATTR_AICORE_CORE_NUM:
    case ACL_DEV_ATTR_CUBE_CORE_NUM: return part.cube_cores;
    case ACL_DEV_ATTR_VECTOR_CORE_NUM: return part.vector_cores;
    case ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE: return part.ub_bytes;
    case ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE: return part.memory_bytes;
    case ACL_DEV_ATTR_L2_CACHE_SIZE: return part.l2_bytes;
    case ACL_DEV_ATTR_NPU_ARCH: return part.npu_arch;
  }
  fail(ACL_ERROR_INVALID_PARAM, "attr must be an aclrtDevAttr, got ", static_cast<int>(attr));
}

}  // namespace

const char* aclrtGetSocName() {
  const char* name = nullptr;
  acl_call(__func__, [&] { name = chip().name.c_str(); });
  return name;
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return acl_call(__func__, [&] { deref(count, "count") = environment().devices; });
}

aclError aclrtGetDeviceInfo(uint32_t deviceId, aclrtDevAttr attr, int64_t* value) {
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    deref(value, "value") = attribute(attr);
  });
}

aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo deviceInfo, int64_t* value) {
  constexpr std::array kAttributes{ACL_DEV_ATTR_AICORE_CORE_NUM, ACL_DEV_ATTR_VECTOR_CORE_NUM,
                                   ACL_DEV_ATTR_L2_CACHE_SIZE};
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    check_range(deviceInfo, ACL_DEVICE_INFO_AI_CORE_NUM, ACL_DEVICE_INFO_L2_SIZE, "deviceInfo");
    deref(value, "value") = attribute(kAttributes[deviceInfo]);
  });
}

// Kernels pass this address to SetSyncBaseAddr. The emulator keeps the flags of its cores elsewhere.
aclError aclrtGetHardwareSyncAddr(void** addr) {
  return acl_call(__func__, [&] {
    constexpr uint64_t kBytes = 4096;
    static std::array<uintptr_t, kMaxDevices> areas{};
    check_not_null(addr, "addr");
    const int32_t device = current_context().device;
    const std::lock_guard lock(memory_lock());
    if (areas[device] == 0)
      areas[device] = take_block({0, kBytes, kBytes, MemoryKind::kDevice, device}).allocation().begin;
    *addr = reinterpret_cast<void*>(areas[device]);
  });
}
