#include "runtime/device/context.h"

#include <array>
#include <mutex>

#include "base/handle_table.h"
#include "base/process_lock.h"
#include "runtime/arguments.h"
#include "runtime/config/environment.h"
#include "runtime/memory/memory.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {
namespace {

struct DefaultContext {
  Context* context = nullptr;
  int64_t uses = 0;  // Calls of aclrtSetDevice that no aclrtResetDevice has matched.
};

constinit HandleTable<Context> contexts(HandleKind::kContext, "context");
ProcessLock defaults_mutex;
std::array<DefaultContext, kMaxDevices> defaults;
std::atomic<int32_t> default_device{kNoDevice};

[[gnu::tls_model("initial-exec")]] thread_local aclrtContext current = nullptr;

Context& create_context(int32_t device) {
  const auto [handle, context] = contexts.create();
  context.handle = handle;
  context.default_stream = create_stream(handle, true);
  context.device = device;
  context.active = true;
  return context;
}

Context& set_device(int32_t device) {
  check_device(device, "deviceId");
  const std::lock_guard lock(defaults_mutex);
  DefaultContext& entry = defaults[device];
  if (entry.context == nullptr) entry.context = &create_context(device);
  ++entry.uses;
  entry.context->active = true;
  current = entry.context->handle;
  return *entry.context;
}

// Streams, events and memory outlive the reset: programs destroy them afterwards.
void reset_device(int32_t device, bool force) {
  check_device(device, "deviceId");
  std::unique_lock lock(defaults_mutex);
  DefaultContext& entry = defaults[device];
  if (entry.uses == 0) return;
  entry.uses = force ? 0 : entry.uses - 1;
  if (entry.uses > 0) return;
  lock.unlock();
  drain_streams(entry.context->handle, force);  // Its callbacks still need the context.
  lock.lock();
  entry.context->active = entry.uses > 0;
  if (entry.uses == 0) note_device_reset(device);
}

[[gnu::noinline]] const Context& missing_context() {
  if (const int32_t device = default_device; device != kNoDevice) return set_device(device);
  const char* cause = current == nullptr                  ? ""
                      : contexts.find(current) != nullptr ? " (its device was reset)"
                                                          : " (its context was destroyed)";
  fail(ACL_ERROR_RT_CONTEXT_NULL, "this thread has no context", cause,
       "; call aclrtSetDevice or aclrtSetCurrentContext on it first");
}

}  // namespace

const Context& current_context() {
  const Context* context = contexts.find(current);
  return context != nullptr && context->active.load(std::memory_order_relaxed) ? *context : missing_context();
}

void enter_context(aclrtContext context) { current = context; }

void check_device(int64_t device, const char* name) {
  const int count = environment().devices;
  check(device >= 0 && device < count, ACL_ERROR_RT_INVALID_DEVICEID, name, " must be below the device count, ", count,
        ", and not negative, got ", device, "; OPAPI_DEVICES and ASCEND_RT_VISIBLE_DEVICES set the count");
}

void set_default_device(int32_t device) { default_device = device; }

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclrtSetDevice(int32_t deviceId) {
  return acl_call(__func__, [&] { set_device(deviceId); });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return acl_call(__func__, [&] { deref(deviceId, "deviceId") = current_context().device; });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return acl_call(__func__, [&] { reset_device(deviceId, false); });
}

aclError aclrtResetDeviceForce(int32_t deviceId) {
  return acl_call(__func__, [&] { reset_device(deviceId, true); });
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  return acl_call(__func__, [&] {
    check_not_null(context, "context");
    check_device(deviceId, "deviceId");
    *context = current = create_context(deviceId).handle;
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return acl_call(__func__, [&] {
    check_not_null(context, "context");
    std::unique_lock lock(defaults_mutex);
    const Context& doomed = contexts.get(context, ACL_ERROR_RT_CONTEXT_NULL, "context");
    check(&doomed != defaults[doomed.device].context, ACL_ERROR_RT_PARAM_INVALID,
          "context must come from aclrtCreateContext; aclrtResetDevice releases a device's default context");
    lock.unlock();
    drain_streams(context, false);
    destroy_stream(doomed.default_stream);
    contexts.destroy(context);
  });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return acl_call(__func__, [&] {
    check_not_null(context, "context");
    check(contexts.get(context, ACL_ERROR_RT_CONTEXT_NULL, "context").active, ACL_ERROR_RT_CONTEXT_NULL,
          "context must be a live context, but its device was reset");
    current = context;
  });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return acl_call(__func__, [&] { deref(context, "context") = current_context().handle; });
}

aclError aclrtCtxGetCurrentDefaultStream(aclrtStream* stream) {
  return acl_call(__func__, [&] { deref(stream, "stream") = current_context().default_stream; });
}
