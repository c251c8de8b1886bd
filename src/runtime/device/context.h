// Contexts: which device, and which default stream, a thread's calls mean.
#pragma once

#include <atomic>
#include <cstdint>

#include "acl/acl_base.h"
#include "runtime/stream/failure.h"

namespace opapi::runtime {

inline constexpr int32_t kNoDevice = -1;

struct Context {
  aclrtContext handle = nullptr;
  aclrtStream default_stream = nullptr;
  int32_t device = 0;
  // A device's default context rests between its last aclrtResetDevice and the next aclrtSetDevice.
  std::atomic<bool> active{false};
  mutable FailureStop failure;
};

// Fails if the thread has none.
const Context& current_context();

// Makes it the thread's current context.
void enter_context(aclrtContext context);

// Fails unless the device exists and is visible.
void check_device(int64_t device, const char* name);

// The device that a thread without a context gets, or kNoDevice.
void set_default_device(int32_t device);

}  // namespace opapi::runtime
