#include "runtime/device/identity.h"

#include <strings.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstdio>
#include <cstring>

#include "runtime/arguments.h"
#include "runtime/config/environment.h"
#include "runtime/device/context.h"

namespace opapi::runtime {
namespace {

int32_t visible_number(int32_t installed, const char* name) {
  const uint32_t visible = environment().visible_mask;
  check(installed >= 0 && installed < kMaxDevices && (visible >> installed & 1U) != 0, ACL_ERROR_RT_INVALID_DEVICEID,
        name, " must be a device that is installed and visible, got ", installed);
  return std::popcount(visible & ((1U << installed) - 1));
}

using BusId = std::array<char, sizeof "0000:00:00.0">;

BusId bus_id(int32_t device) {
  BusId text{};
  std::snprintf(text.data(), text.size(), "0000:%02x:00.0", static_cast<uint8_t>(1 + installed_number(device)));
  return text;
}

}  // namespace

int32_t installed_number(int32_t device, const char* name) {
  check_device(device, name);
  uint32_t visible = environment().visible_mask;
  for (int32_t earlier = 0; earlier < device; ++earlier) visible &= visible - 1;
  return std::countr_zero(visible);
}

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclrtGetLogicDevIdByUserDevId(int32_t userDevid, int32_t* logicDevId) {
  return acl_call(__func__, [&] { deref(logicDevId, "logicDevId") = installed_number(userDevid, "userDevid"); });
}

aclError aclrtGetUserDevIdByLogicDevId(int32_t logicDevId, int32_t* userDevid) {
  return acl_call(__func__, [&] { deref(userDevid, "userDevid") = visible_number(logicDevId, "logicDevId"); });
}

aclError aclrtGetPhyDevIdByUserDevId(int32_t userDevId, int32_t* phyDevId) {
  return acl_call(__func__, [&] { deref(phyDevId, "phyDevId") = installed_number(userDevId, "userDevId"); });
}

aclError aclrtGetUserDevIdByPhyDevId(int32_t phyDevId, int32_t* userDevId) {
  return acl_call(__func__, [&] { deref(userDevId, "userDevId") = visible_number(phyDevId, "phyDevId"); });
}

aclError aclrtGetPhyDevIdByLogicDevId(int32_t logicDevId, int32_t* phyDevId) {
  return acl_call(__func__, [&] { deref(phyDevId, "phyDevId") = installed_number(logicDevId, "logicDevId"); });
}

aclError aclrtGetLogicDevIdByPhyDevId(int32_t phyDevId, int32_t* logicDevId) {
  return acl_call(__func__, [&] { deref(logicDevId, "logicDevId") = visible_number(phyDevId, "phyDevId"); });
}

aclError aclrtDeviceGetUuid(int32_t deviceId, aclrtUuid* uuid) {
  return acl_call(__func__, [&] {
    aclrtUuid made{"opapi device"};
    made.bytes[sizeof made.bytes - 1] = static_cast<char>(installed_number(deviceId));
    deref(uuid, "uuid") = made;
  });
}

aclError aclrtDeviceGetPCIBusId(int32_t deviceId, char* pciBusId, int32_t len) {
  return acl_call(__func__, [&] {
    check_not_null(pciBusId, "pciBusId");
    const BusId text = bus_id(deviceId);
    check_range(len, text.size(), INT32_MAX, "len");
    std::memcpy(pciBusId, text.data(), text.size());
  });
}

aclError aclrtDeviceGetByPCIBusId(const char* pciBusId, int32_t* deviceId) {
  return acl_call(__func__, [&] {
    check_not_null(pciBusId, "pciBusId");
    int32_t device = 0;
    while (device < environment().devices && strcasecmp(bus_id(device).data(), pciBusId) != 0) ++device;
    check(device < environment().devices, ACL_ERROR_RT_PARAM_INVALID, "pciBusId must be that of a visible device, got ",
          pciBusId);
    deref(deviceId, "deviceId") = device;
  });
}

aclError aclrtDeviceGetBareTgid(int32_t* pid) {
  return acl_call(__func__, [&] { deref(pid, "pid") = getpid(); });
}
