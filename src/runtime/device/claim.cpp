#include "runtime/device/claim.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "runtime/config/environment.h"
#include "runtime/device/capabilities.h"

namespace opapi::runtime {
namespace {

struct Limit {
  int64_t Capabilities::Streams::*most;
  int32_t status;
  const char* counted;
};

constexpr std::array kLimits{
    Limit{&Capabilities::Streams::most_streams, ACL_ERROR_RT_NO_STREAM_RESOURCE,
          "streams, which include the default streams and one for each stream of a captured graph"},
    Limit{&Capabilities::Streams::most_events, ACL_ERROR_RT_NO_EVENT_RESOURCE,
          "events from aclrtCreateEventWithFlag that streams can wait for"},
    Limit{&Capabilities::Streams::most_notifies, ACL_ERROR_RT_NO_NOTIFY_RESOURCE, "notifies"}};

std::atomic<int64_t>& claimed(Resource resource, int32_t device) {
  static std::array<std::array<std::atomic<int64_t>, kMaxDevices>, kLimits.size()> counts{};
  return counts[static_cast<int>(resource)][device];
}

}  // namespace

Claim::Claim(Resource resource, int32_t device) : resource_(resource), device_(device) {
  const Limit& limit = kLimits[static_cast<int>(resource)];
  const int64_t most = capabilities().streams.*limit.most;
  if (claimed(resource, device)++ < most) return;
  --claimed(resource, device);
  fail(limit.status, "device ", device, " has used up its ", most, " ", limit.counted);
}

Claim::~Claim() { --claimed(resource_, device_); }

int64_t Claim::available(Resource resource, int32_t device) {
  return std::max<int64_t>(
      0, capabilities().streams.*kLimits[static_cast<int>(resource)].most - claimed(resource, device));
}

}  // namespace opapi::runtime
