// Settings that a program may set and read back. None changes how opapi computes: docs/reference/runtime.md says why.
#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>

#include "base/per_thread.h"
#include "runtime/arguments.h"
#include "runtime/device/chip.h"
#include "runtime/device/context.h"
#include "runtime/log.h"
#include "runtime/stream/stream_state.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

enum class Setting : uint8_t { kProcessOption, kContextOption, kOverflowMode, kTimeout, kDeviceCores, kStreamCores };

// The setting; the device or handle that has it; and which option or kind of core.
using Key = std::tuple<Setting, uintptr_t, int>;

ProcessLock values_lock;
std::map<Key, int64_t>& values() {
  static auto& all = *new std::map<Key, int64_t>;
  return all;
}

void store(const Key& key, std::optional<int64_t> value) {
  const std::lock_guard lock(values_lock);
  if (value) {
    values()[key] = *value;
  } else {
    values().erase(key);
  }
}

std::optional<int64_t> stored(const Key& key) {
  const std::lock_guard lock(values_lock);
  const auto found = values().find(key);
  return found != values().end() ? std::optional(found->second) : std::nullopt;
}

Key option_key(Setting setting, aclSysParamOpt opt) {
  check_range(opt, ACL_OPT_DETERMINISTIC, ACL_OPT_ENABLE_KERNEL_EARLY_START, "opt");
  return {setting, setting == Setting::kContextOption ? reinterpret_cast<uintptr_t>(current_context().handle) : 0, opt};
}

void set_option(Setting setting, aclSysParamOpt opt, int64_t value) {
  const Key key = option_key(setting, opt);
  check_range(value, 0, opt == ACL_OPT_DETERMINISTIC ? 3 : 1, "value");
  store(key, value);
}

Key overflow_key() { return {Setting::kOverflowMode, current_context().device, 0}; }

// The chip counts 1 to 254 ticks of 2^32 ns.
constexpr uint64_t kTickMicroseconds = 4'294'967;
constexpr uint64_t kLongestTimeout = 254 * kTickMicroseconds;
constexpr Key kTimeoutKey{Setting::kTimeout, 0, 0};

uint64_t set_timeout(uint64_t microseconds) {
  const uint64_t wanted = microseconds == 0 ? kLongestTimeout : std::min(microseconds, kLongestTimeout);
  const uint64_t actual = (wanted + kTickMicroseconds - 1) / kTickMicroseconds * kTickMicroseconds;
  store(kTimeoutKey, actual);
  return actual;
}

int64_t cores_of_chip(aclrtDevResLimitType type) {
  check_range(type, ACL_RT_DEV_RES_CUBE_CORE, ACL_RT_DEV_RES_VECTOR_CORE, "type");
  return type == ACL_RT_DEV_RES_CUBE_CORE ? chip().cube_cores : chip().vector_cores;
}

void limit_cores(Setting setting, uintptr_t owner, aclrtDevResLimitType type, uint32_t value) {
  check_range(value, 0, cores_of_chip(type), "value");
  store({setting, owner, type}, value);
}

void lift_limits(Setting setting, uintptr_t owner) {
  for (const int type : {ACL_RT_DEV_RES_CUBE_CORE, ACL_RT_DEV_RES_VECTOR_CORE}) store({setting, owner, type}, {});
}

int64_t cores_of_device(int32_t device, aclrtDevResLimitType type) {
  return stored({Setting::kDeviceCores, device, type}).value_or(cores_of_chip(type));
}

int64_t cores_of_stream(uintptr_t stream, aclrtDevResLimitType type) {
  return stored({Setting::kStreamCores, stream, type}).value_or(cores_of_device(current_context().device, type));
}

uintptr_t owner_for(aclrtStream stream) { return reinterpret_cast<uintptr_t>(stream_for_work(stream).handle); }

struct ThreadLimits {
  uintptr_t stream = 0;
};

}  // namespace

aclError aclrtSetSysParamOpt(aclSysParamOpt opt, int64_t value) {
  return acl_call(__func__, [&] { set_option(Setting::kProcessOption, opt, value); });
}

aclError aclrtGetSysParamOpt(aclSysParamOpt opt, int64_t* value) {
  return acl_call(__func__,
                  [&] { deref(value, "value") = stored(option_key(Setting::kProcessOption, opt)).value_or(0); });
}

aclError aclrtCtxSetSysParamOpt(aclSysParamOpt opt, int64_t value) {
  return acl_call(__func__, [&] { set_option(Setting::kContextOption, opt, value); });
}

aclError aclrtCtxGetSysParamOpt(aclSysParamOpt opt, int64_t* value) {
  return acl_call(__func__, [&] {
    check_not_null(value, "value");
    const std::optional<int64_t> found = stored(option_key(Setting::kContextOption, opt));
    if (!found)
      fail(ACL_ERROR_RT_SYSPARAMOPT_NOT_SET, "opt ", static_cast<int>(opt),
           " has no value in this context before aclrtCtxSetSysParamOpt");
    *value = *found;
  });
}

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode) {
  return acl_call(__func__, [&] {
    check_range(mode, ACL_RT_OVERFLOW_MODE_SATURATION, ACL_RT_OVERFLOW_MODE_INFNAN, "mode");
    store(overflow_key(), mode);
    if (mode == ACL_RT_OVERFLOW_MODE_SATURATION) {
      log_message(LogLevel::kWarning, "aclrtSetDeviceSatMode: results that overflow stay infinite in opapi");
    }
  });
}

aclError aclrtGetDeviceSatMode(aclrtFloatOverflowMode* mode) {
  return acl_call(__func__, [&] {
    deref(mode, "mode") =
        static_cast<aclrtFloatOverflowMode>(stored(overflow_key()).value_or(ACL_RT_OVERFLOW_MODE_INFNAN));
  });
}

aclError aclrtSetOpExecuteTimeOut(uint32_t timeout) {
  return acl_call(__func__, [&] { set_timeout(uint64_t{timeout} * 1'000'000); });
}

aclError aclrtSetOpExecuteTimeOutWithMs(uint32_t timeout) {
  return acl_call(__func__, [&] { set_timeout(uint64_t{timeout} * 1000); });
}

aclError aclrtSetOpExecuteTimeOutV2(uint64_t timeout, uint64_t* actualTimeout) {
  return acl_call(__func__, [&] {
    check_not_null(actualTimeout, "actualTimeout");
    *actualTimeout = set_timeout(timeout);
  });
}

aclError aclrtGetOpExecuteTimeout(uint32_t* timeoutMs) {
  return acl_call(__func__,
                  [&] { deref(timeoutMs, "timeoutMs") = stored(kTimeoutKey).value_or(kLongestTimeout) / 1000; });
}

aclError aclrtGetOpTimeOutInterval(uint64_t* interval) {
  return acl_call(__func__, [&] { deref(interval, "interval") = kTickMicroseconds; });
}

aclError aclrtSetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t value) {
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    limit_cores(Setting::kDeviceCores, deviceId, type, value);
  });
}

aclError aclrtGetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t* value) {
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    deref(value, "value") = cores_of_device(deviceId, type);
  });
}

aclError aclrtResetDeviceResLimit(int32_t deviceId) {
  return acl_call(__func__, [&] {
    check_device(deviceId, "deviceId");
    lift_limits(Setting::kDeviceCores, deviceId);
  });
}

aclError aclrtSetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t value) {
  return acl_call(__func__, [&] { limit_cores(Setting::kStreamCores, owner_for(stream), type, value); });
}

aclError aclrtGetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t* value) {
  return acl_call(__func__, [&] { deref(value, "value") = cores_of_stream(owner_for(stream), type); });
}

aclError aclrtResetStreamResLimit(aclrtStream stream) {
  return acl_call(__func__, [&] { lift_limits(Setting::kStreamCores, owner_for(stream)); });
}

aclError aclrtUseStreamResInCurrentThread(aclrtStream stream) {
  return acl_call(__func__, [&] { per_thread<ThreadLimits>().stream = owner_for(stream); });
}

aclError aclrtUnuseStreamResInCurrentThread(aclrtStream stream) {
  return acl_call(__func__, [&] {
    uintptr_t& used = per_thread<ThreadLimits>().stream;
    if (used == owner_for(stream)) used = 0;
  });
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t* value) {
  return acl_call(__func__, [&] { deref(value, "value") = cores_of_stream(per_thread<ThreadLimits>().stream, type); });
}
