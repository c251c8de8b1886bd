// What a program can ask about the devices.
#include <array>

#include "runtime/arguments.h"
#include "runtime/config/environment.h"
#include "runtime/device/capabilities.h"
#include "runtime/device/context.h"
#include "runtime/device/identity.h"
#include "runtime/memory/heap.h"
#include "runtime/stream/stream_state.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

int64_t attribute(int32_t device, aclrtDevAttr attr) {
  const Chip& part = chip();
  const Capabilities::Threads& threads = capabilities().threads;
  switch (attr) {
    case ACL_DEV_ATTR_AICPU_CORE_NUM: return part.aicpu_cores;
    case ACL_DEV_ATTR_AICORE_CORE_NUM:
    case ACL_DEV_ATTR_CUBE_CORE_NUM: return part.cube_cores;
    case ACL_DEV_ATTR_VECTOR_CORE_NUM: return part.vector_cores;
    case ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE: return threads.per_core > 0 ? part.ub_bytes : 0;
    case ACL_DEV_ATTR_WARP_SIZE: return threads.per_warp;
    case ACL_DEV_ATTR_MAX_THREAD_PER_VECTOR_CORE:
    case ACL_DEV_ATTR_MAX_THREADS_PER_BLOCK:
    case ACL_DEV_ATTR_MAX_BLOCK_DIM_X:
    case ACL_DEV_ATTR_MAX_BLOCK_DIM_Y:
    case ACL_DEV_ATTR_MAX_BLOCK_DIM_Z: return threads.per_core;
    case ACL_DEV_ATTR_MAX_GRID_DIM_X:
    case ACL_DEV_ATTR_MAX_GRID_DIM_Y:
    case ACL_DEV_ATTR_MAX_GRID_DIM_Z:
    case ACL_DEV_ATTR_MAX_BLOCK_PER_GRID: return threads.most_blocks;
    case ACL_DEV_ATTR_PHY_CHIP_ID:
    case ACL_DEV_ATTR_SUPER_POD_DEVICE_ID: return installed_number(device);
    case ACL_DEV_ATTR_HD_CONNECT_TYPE: return ACL_HOST_DEVICE_CONNECT_TYPE_PCIE;
    case ACL_DEV_ATTR_DEVICE_FORM_FACTOR: return ACL_DEVICE_FORM_FACTOR_PCIE_CARD;
    case ACL_DEV_ATTR_SMP_ID:
    case ACL_DEV_ATTR_SUPER_POD_SERVER_ID:
    case ACL_DEV_ATTR_SUPER_POD_ID:
    case ACL_DEV_ATTR_CUST_OP_PRIVILEGE:
    case ACL_DEV_ATTR_MAINBOARD_ID:
    case ACL_DEV_ATTR_IS_VIRTUAL: return 0;
    case ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE: return part.memory_bytes;
    case ACL_DEV_ATTR_L2_CACHE_SIZE: return part.l2_bytes;
    case ACL_DEV_ATTR_NPU_ARCH: return part.npu_arch;
  }
  fail(ACL_ERROR_RT_PARAM_INVALID, "attr must be an aclrtDevAttr, got ", static_cast<int>(attr));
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
    deref(value, "value") = attribute(deviceId, attr);
  });
}

aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo deviceInfo, int64_t* value) {
  constexpr std::array kAttributes{ACL_DEV_ATTR_AICORE_CORE_NUM, ACL_DEV_ATTR_VECTOR_CORE_NUM,
                                   ACL_DEV_ATTR_L2_CACHE_SIZE};
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    check_range(deviceInfo, ACL_DEVICE_INFO_AI_CORE_NUM, ACL_DEVICE_INFO_L2_SIZE, "deviceInfo");
    deref(value, "value") = attribute(deviceId, kAttributes[deviceInfo]);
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

aclError aclrtGetDeviceCapability(int32_t deviceId, aclrtDevFeatureType devFeatureType, int32_t* value) {
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    const bool asks_for_updates = devFeatureType == ACL_FEATURE_TSCPU_TASK_UPDATE_SUPPORT_AIC_AIV;
    check(asks_for_updates || devFeatureType == ACL_FEATURE_SYSTEM_MEMQ_EVENT_CROSS_DEV, ACL_ERROR_RT_PARAM_INVALID,
          "devFeatureType must be an aclrtDevFeatureType, got ", static_cast<int>(devFeatureType));
    deref(value, "value") = asks_for_updates ? ACL_DEV_FEATURE_SUPPORT : ACL_DEV_FEATURE_NOT_SUPPORT;
  });
}

aclError aclrtQueryDeviceStatus(int32_t deviceId, aclrtDeviceStatus* deviceStatus) {
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    deref(deviceStatus, "deviceStatus") = ACL_RT_DEVICE_STATUS_NORMAL;
  });
}

aclError aclrtGetErrorVerbose(int32_t deviceId, aclrtErrorInfo* errorInfo) {
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    deref(errorInfo, "errorInfo") = {};
  });
}

// The host's cores do the work, and the chip's stay idle. CANN gives no figure for memory either.
aclError aclrtGetDeviceUtilizationRate(int32_t deviceId, aclrtUtilizationInfo* utilizationInfo) {
  return acl_call(__func__, [&] {
    check(deref(utilizationInfo, "utilizationInfo").utilizationExtend == nullptr, ACL_ERROR_INVALID_PARAM,
          "utilizationInfo->utilizationExtend must be null");
    check_device(deviceId, "deviceId");
    *utilizationInfo = {0, 0, 0, -1, nullptr};
  });
}

aclError aclrtDeviceGetStreamPriorityRange(int32_t* leastPriority, int32_t* greatestPriority) {
  if (leastPriority != nullptr) *leastPriority = kLeastPriority;
  if (greatestPriority != nullptr) *greatestPriority = 0;
  return ACL_SUCCESS;
}

aclError aclrtGetDevicesTopo(uint32_t deviceId, uint32_t otherDeviceId, uint64_t* value) {
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    check_device(otherDeviceId, "otherDeviceId");
    deref(value, "value") = ACL_RT_DEVS_TOPOLOGY_HCCS;
  });
}

aclError aclrtCheckArchCompatibility(const char* socVersion, int32_t* canCompatible) {
  return acl_call(__func__, [&] {
    check_not_null(socVersion, "socVersion");
    deref(canCompatible, "canCompatible") = chip_named(socVersion).npu_arch == chip().npu_arch ? 1 : 0;
  });
}

// These chips have one scheduler, which serves whatever is asked for.
aclError aclrtSetTsDevice(aclrtTsId tsId) {
  return acl_call(__func__, [&] { check_range(tsId, ACL_TS_ID_AICORE, ACL_TS_ID_AIVECTOR, "tsId"); });
}
