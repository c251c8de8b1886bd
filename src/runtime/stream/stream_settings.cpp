// The attributes of a stream.
#include <algorithm>
#include <cstring>
#include <new>

#include "runtime/arguments.h"
#include "runtime/stream/stream_state.h"
#include "runtime/stream/value.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

bool as_switch(uint32_t value, const char* name) {
  check(value <= 1, ACL_ERROR_RT_PARAM_INVALID, name, " must be 0 or 1, got ", value);
  return value == 1;
}

// On the chip these settings are tasks that a graph cannot hold.
StreamSettings& settings_outside_capture(aclrtStream handle) {
  Stream& stream = stream_for_work(handle);
  check_not_captured(stream);
  return stream.settings;
}

StreamSettings& settings_with_priority(aclrtStream handle) {
  check(handle != nullptr, ACL_ERROR_RT_PARAM_INVALID, "stream must not be null for ACL_STREAM_ATTR_PRIORITY");
  return stream_to_watch(handle).settings;
}

void set_failure_mode(aclrtStream handle, uint64_t mode) {
  Stream& stream = stream_for_work(handle);
  if ((mode & ACL_STOP_ON_FAILURE) == 0) {
    return check(!stream.settings.stops_on_failure, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                 "mode cannot go back from ACL_STOP_ON_FAILURE to ACL_CONTINUE_ON_FAILURE");
  }
  stream.settings.stops_on_failure = true;
  stream.failure().arm();
}

// The value may be narrower than its field, which is little-endian.
template <class Field>
void set_field(Field& field, const void* value, size_t bytes) {
  check_not_null(value, "attrValue");
  check_range(static_cast<int64_t>(bytes), sizeof(uint32_t), sizeof(Field), "valueSize");
  field = {};
  std::memcpy(static_cast<void*>(&field), value, bytes);
}

// With inf and NaN as results, the chip flags no overflow.
void check_overflow_is_never_flagged() {
  aclrtFloatOverflowMode mode = ACL_RT_OVERFLOW_MODE_INFNAN;
  aclrtGetDeviceSatMode(&mode);
  check(mode == ACL_RT_OVERFLOW_MODE_INFNAN, ACL_ERROR_FEATURE_UNSUPPORTED,
        "opapi does not detect overflow in ACL_RT_OVERFLOW_MODE_SATURATION; test the results for inf");
}

[[noreturn]] void fail_attribute(aclrtStreamAttr attribute) {
  fail(ACL_ERROR_RT_PARAM_INVALID, "stmAttrType must be an aclrtStreamAttr, got ", static_cast<int>(attribute));
}

void set_attribute(aclrtStream stream, aclrtStreamAttr attribute, const aclrtStreamAttrValue& value) {
  switch (attribute) {
    case ACL_STREAM_ATTR_FAILURE_MODE: return set_failure_mode(stream, value.failureMode);
    case ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK:
      return settings_outside_capture(stream).checks_overflow.store(as_switch(value.overflowSwitch, "overflowSwitch"));
    case ACL_STREAM_ATTR_USER_CUSTOM_TAG: return settings_outside_capture(stream).tag.store(value.userCustomTag);
    case ACL_STREAM_ATTR_CACHE_OP_INFO:
      return stream_to_watch(stream).settings.caches_op_info.store(
          as_switch(value.cacheOpInfoSwitch, "cacheOpInfoSwitch"));
    case ACL_STREAM_ATTR_PRIORITY: return settings_with_priority(stream).set_priority(value.streamPriority);
  }
  fail_attribute(attribute);
}

aclrtStreamAttrValue attribute_of(aclrtStream stream, aclrtStreamAttr attribute) {
  switch (attribute) {
    case ACL_STREAM_ATTR_FAILURE_MODE: return {.failureMode = stream_to_watch(stream).settings.stops_on_failure};
    case ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK:
      return {.overflowSwitch = stream_for_work(stream).settings.checks_overflow};
    case ACL_STREAM_ATTR_USER_CUSTOM_TAG: return {.userCustomTag = stream_for_work(stream).settings.tag};
    case ACL_STREAM_ATTR_CACHE_OP_INFO: return {.cacheOpInfoSwitch = stream_to_watch(stream).settings.caches_op_info};
    case ACL_STREAM_ATTR_PRIORITY: return {.streamPriority = settings_with_priority(stream).priority};
  }
  fail_attribute(attribute);
}

}  // namespace

void StreamSettings::reset(uint32_t new_priority, uint32_t new_flags) {
  set_priority(new_priority);
  flags = new_flags;
  tag = 0;
  stops_on_failure = checks_overflow = caches_op_info = false;
}

void StreamSettings::set_priority(uint32_t asked) {
  priority = std::clamp(static_cast<int32_t>(asked), 0, kLeastPriority);
}

aclError aclrtSetStreamFailureMode(aclrtStream stream, uint64_t mode) {
  return acl_call(__func__, [&] { set_failure_mode(stream, mode); });
}

aclError aclrtSetStreamAttribute(aclrtStream stream, aclrtStreamAttr stmAttrType, aclrtStreamAttrValue* value) {
  return acl_call(__func__, [&] { set_attribute(stream, stmAttrType, deref(value, "value")); });
}

aclError aclrtGetStreamAttribute(aclrtStream stream, aclrtStreamAttr stmAttrType, aclrtStreamAttrValue* value) {
  return acl_call(__func__, [&] { deref(value, "value") = attribute_of(stream, stmAttrType); });
}

aclError aclrtSetStreamOverflowSwitch(aclrtStream stream, uint32_t flag) {
  return acl_call(__func__, [&] {
    check_range(flag, 0, 1, "flag");
    settings_outside_capture(stream).checks_overflow = flag == 1;
  });
}

aclError aclrtGetStreamOverflowSwitch(aclrtStream stream, uint32_t* flag) {
  return acl_call(__func__, [&] { deref(flag, "flag") = stream_for_work(stream).settings.checks_overflow; });
}

aclError aclrtStreamGetPriority(aclrtStream stream, uint32_t* priority) {
  return acl_call(__func__, [&] { deref(priority, "priority") = stream_to_watch(stream).settings.priority; });
}

aclError aclrtStreamGetFlags(aclrtStream stream, uint32_t* flags) {
  return acl_call(__func__, [&] { deref(flags, "flags") = stream_to_watch(stream).settings.flags; });
}

aclError aclrtGetOverflowStatus(void* outputAddr, size_t outputSize, aclrtStream stream) {
  return acl_call(__func__, [&] {
    constexpr int64_t kBytes = 64;
    check_range(static_cast<int64_t>(outputSize), kBytes, kBytes, "outputSize");
    Stream& on = stream_for_work(stream);
    check_overflow_is_never_flagged();
    on.submit(WriteValue(DeviceValue(outputAddr, kBytes, "outputAddr"), 0));
  });
}

aclError aclrtResetOverflowStatus(aclrtStream stream) {
  return acl_call(__func__, [&] { stream_for_work(stream); });
}

aclrtStreamConfigHandle* aclrtCreateStreamConfigHandle() { return new (std::nothrow) aclrtStreamConfigHandle{}; }

aclError aclrtDestroyStreamConfigHandle(aclrtStreamConfigHandle* handle) {
  return acl_call(__func__, [&] { delete &deref(handle, "handle"); });
}

aclError aclrtSetStreamConfigOpt(aclrtStreamConfigHandle* handle, aclrtStreamConfigAttr attr, const void* attrValue,
                                 size_t valueSize) {
  return acl_call(__func__, [&] {
    aclrtStreamConfigHandle& config = deref(handle, "handle");
    check_range(attr, ACL_RT_STREAM_WORK_ADDR_PTR, ACL_RT_STREAM_PRIORITY, "attr");
    switch (attr) {
      case ACL_RT_STREAM_WORK_ADDR_PTR: return set_field(config.workptr, attrValue, valueSize);
      case ACL_RT_STREAM_WORK_SIZE: return set_field(config.workSize, attrValue, valueSize);
      case ACL_RT_STREAM_FLAG: return set_field(config.flag, attrValue, valueSize);
      case ACL_RT_STREAM_PRIORITY: return set_field(config.priority, attrValue, valueSize);
    }
  });
}
