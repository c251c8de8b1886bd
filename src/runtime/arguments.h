// What the runtime's C functions share: the boundary and the routine checks of arguments.
#pragma once

#include "acl/acl.h"
#include "base/error.h"
#include "base/signal.h"
#include "runtime/boundary.h"
#include "runtime/device/chip.h"

namespace opapi::runtime {

template <class Body>
aclError acl_call(const char* call, const Body& body) noexcept {
  return guard(Api::kAcl, call, body);
}

inline void check_not_null(const void* pointer, const char* name) {
  check(pointer != nullptr, ACL_ERROR_INVALID_PARAM, name, " must not be null");
}

template <class T>
T& deref(T* pointer, const char* name) {
  check_not_null(pointer, name);
  return *pointer;
}

inline void check_range(int64_t value, int64_t least, int64_t most, const char* name) {
  if (least == most) check(value == least, ACL_ERROR_INVALID_PARAM, name, " must be ", least, ", got ", value);
  check(value >= least && value <= most, ACL_ERROR_INVALID_PARAM, name, " must be from ", least, " to ", most, ", got ",
        value);
}

inline void check_size(size_t size) { check(size > 0, ACL_ERROR_INVALID_PARAM, "size must be greater than 0, got 0"); }

// Fails with 207000 unless the chip has the feature.
inline void check_chip_has(bool has_feature, const char* feature) {
  if (!has_feature) fail(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "the ", chip().name, " does not have ", feature);
}

// The timeout of a host that waits, where -1 is none.
inline Deadline after_milliseconds(int32_t timeout, int32_t status = ACL_ERROR_RT_PARAM_INVALID) {
  check(timeout == -1 || timeout > 0, status, "timeout must be -1 or positive, got ", timeout);
  return timeout == -1 ? kNever : after(std::chrono::milliseconds(timeout));
}

// The timeout of a task that waits, where 0 is none.
inline Deadline after_seconds(uint32_t timeout) { return timeout == 0 ? kNever : after(std::chrono::seconds(timeout)); }

}  // namespace opapi::runtime
