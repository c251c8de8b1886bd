// Access from one device to the memory of another.
#include "runtime/memory/peers.h"

#include <array>
#include <atomic>

#include "runtime/arguments.h"
#include "runtime/config/environment.h"
#include "runtime/device/context.h"

namespace opapi::runtime {
namespace {

std::array<std::array<std::atomic<bool>, kMaxDevices>, kMaxDevices> enabled{};

void check_pair(int32_t device, int32_t peer) {
  check(device != peer, ACL_ERROR_INVALID_PARAM, "peerDeviceId must be another device than ", device, ", got ", peer);
  check_device(device, "deviceId");
  check_device(peer, "peerDeviceId");
}

void set_access(int32_t peer, bool is_enabled) {
  const int32_t device = current_context().device;
  check_pair(device, peer);
  enabled[device][peer] = is_enabled;
}

}  // namespace

bool are_peers(int32_t one, int32_t other) { return enabled[one][other] || enabled[other][one]; }

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclrtDeviceCanAccessPeer(int32_t* canAccessPeer, int32_t deviceId, int32_t peerDeviceId) {
  return acl_call(__func__, [&] {
    check_pair(deviceId, peerDeviceId);
    deref(canAccessPeer, "canAccessPeer") = 1;
  });
}

aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags) {
  return acl_call(__func__, [&] {
    check(flags == 0, ACL_ERROR_FEATURE_UNSUPPORTED, "flags must be 0, got ", flags);
    set_access(peerDeviceId, true);
  });
}

aclError aclrtDeviceDisablePeerAccess(int32_t peerDeviceId) {
  return acl_call(__func__, [&] { set_access(peerDeviceId, false); });
}

aclError aclrtDevicePeerAccessStatus(int32_t deviceId, int32_t peerDeviceId, int32_t* status) {
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    check_device(peerDeviceId, "peerDeviceId");
    deref(status, "status") = enabled[deviceId][peerDeviceId] ? 1 : 0;
  });
}
