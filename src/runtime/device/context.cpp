#include "runtime/device/context.h"

#include <array>
#include <mutex>
#include <vector>

#include "base/handle_table.h"
#include "base/process_lock.h"
#include "runtime/arguments.h"
#include "runtime/callback_list.h"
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

void tell_program(int32_t device, aclrtDeviceState state) {
  call_named_callbacks<aclrtDeviceStateCallback>(device, state);
}

Context& create_context(int32_t device) {
  const auto [handle, context] = contexts.create();
  context.handle = handle;
  context.device = device;
  return context;
}

// These two need defaults_mutex.

void activate(Context& context) {
  context.default_stream = create_stream(context, true).handle;
  context.active = true;
}

std::vector<Stream*> deactivate(Context& context) {
  context.active = false;
  return detach_streams(context);
}

bool is_set(int32_t device) {
  check_device(device, "deviceId");
  const std::lock_guard lock(defaults_mutex);
  return defaults[device].uses > 0;
}

Context& set_device(int32_t device) {
  check_device(device, "deviceId");
  std::unique_lock lock(defaults_mutex);
  DefaultContext& entry = defaults[device];
  if (entry.context == nullptr) entry.context = &create_context(device);
  Context& context = *entry.context;
  const bool is_new = !context.active;
  if (is_new) activate(context);
  ++entry.uses;
  current = context.handle;
  lock.unlock();
  if (is_new) tell_program_of_new_stream(context.default_stream);
  tell_program(device, ACL_RT_DEVICE_STATE_SET_POST);
  return context;
}

// Events and memory outlive the reset, and streams can still be destroyed: programs do that afterwards.
void reset_device(int32_t device, bool force) {
  check_device(device, "deviceId");
  std::unique_lock lock(defaults_mutex);
  DefaultContext& entry = defaults[device];
  check(entry.uses > 0, ACL_ERROR_RT_CONTEXT_RELEASE_ERROR, "device ", device,
        " has not been set with aclrtSetDevice, or has been reset already");
  entry.uses = force ? 0 : entry.uses - 1;
  if (entry.uses > 0) return;
  Context& context = *entry.context;
  lock.unlock();
  tell_program(device, ACL_RT_DEVICE_STATE_RESET_PRE);
  drain_streams(context, force);  // Its callbacks still need the context.
  lock.lock();
  if (entry.uses > 0 || !context.active) return;  // Another thread came between.
  const std::vector<Stream*> streams = deactivate(context);
  note_device_reset(device);
  lock.unlock();
  release_streams(streams);
  tell_program(device, ACL_RT_DEVICE_STATE_RESET_POST);
}

void abort_device(int32_t device, uint32_t timeout) {
  check_device(device, "deviceId");
  check_chip_aborts_tasks();
  std::vector<const Context*> doomed;
  std::unique_lock lock(defaults_mutex);
  contexts.for_each([&](aclrtContext, const Context& context) {
    if (context.active && context.device == device) doomed.push_back(&context);
  });
  lock.unlock();
  call_named_callbacks<aclrtDeviceTaskAbortCallback>(device, ACL_RT_DEVICE_TASK_ABORT_PRE, timeout);
  for (const Context* context : doomed) abort_streams(*context);
  call_named_callbacks<aclrtDeviceTaskAbortCallback>(device, ACL_RT_DEVICE_TASK_ABORT_POST, timeout);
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
  return context != nullptr && context->active.load(std::memory_order_acquire) ? *context : missing_context();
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
  return acl_call(__func__, [&] {
    if (!is_set(deviceId)) tell_program(deviceId, ACL_RT_DEVICE_STATE_SET_PRE);
    set_device(deviceId);
  });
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
    std::unique_lock lock(defaults_mutex);
    Context& created = create_context(deviceId);
    try {
      activate(created);
    } catch (...) {
      contexts.destroy(created.handle);
      throw;
    }
    lock.unlock();
    *context = current = created.handle;
    tell_program_of_new_stream(created.default_stream);
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return acl_call(__func__, [&] {
    check_not_null(context, "context");
    std::unique_lock lock(defaults_mutex);
    Context& doomed = contexts.get(context, ACL_ERROR_RT_CONTEXT_NULL, "context");
    check(&doomed != defaults[doomed.device].context, ACL_ERROR_RT_CONTEXT_NULL,
          "context must come from aclrtCreateContext; aclrtResetDevice releases a device's default context");
    lock.unlock();
    drain_streams(doomed, false);
    lock.lock();
    const std::vector<Stream*> streams = deactivate(doomed);
    lock.unlock();
    release_streams(streams);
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

aclError aclrtGetPrimaryCtxState(int32_t deviceId, uint32_t* flags, int32_t* active) {
  return acl_call(__func__, [&] {
    check(flags == nullptr, ACL_ERROR_INVALID_PARAM, "flags must be null");
    deref(active, "active") = is_set(deviceId) ? 1 : 0;
  });
}

aclError aclrtRegDeviceStateCallback(const char* regName, aclrtDeviceStateCallback callback, void* args) {
  return acl_call(__func__, [&] { set_named_callback(regName, callback, args); });
}

aclError aclrtDeviceTaskAbort(int32_t deviceId, uint32_t timeout) {
  return acl_call(__func__, [&] { abort_device(deviceId, timeout); });
}

aclError aclrtSetDeviceTaskAbortCallback(const char* regName, aclrtDeviceTaskAbortCallback callback, void* args) {
  return acl_call(__func__, [&] { set_named_callback(regName, callback, args); });
}
