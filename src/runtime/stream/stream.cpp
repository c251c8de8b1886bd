#include "runtime/stream/stream.h"

#include <pthread.h>

#include <cstdlib>
#include <set>
#include <utility>
#include <vector>

#include "base/handle_table.h"
#include "runtime/arguments.h"
#include "runtime/device/context.h"
#include "runtime/log.h"
#include "runtime/stream/callback.h"
#include "runtime/stream/capture.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {
namespace {

constinit HandleTable<Stream> streams(HandleKind::kStream, "stream");
std::atomic<int32_t> streams_created{0};

// Every slot that a stream ever had: a destroyed stream's thread may linger.
ProcessLock slots_lock;
std::set<Stream*>& used_slots() {
  static auto& slots = *new std::set<Stream*>;
  return slots;
}

void prepare_fork() { settle_streams(); }

void forget_threads() {
  for (Stream* stream : used_slots()) stream->queue.forget_threads();
}

[[maybe_unused]] const int kForkHandler = pthread_atfork(prepare_fork, nullptr, forget_threads);

Stream& live_stream(aclrtStream handle) { return streams.get(handle, ACL_ERROR_RT_STREAM_CONTEXT, "stream"); }

template <class Visit>
void for_streams_of(aclrtContext context, const Visit& visit) {
  streams.for_each([&](aclrtStream, Stream& stream) {
    if (stream.context == context) visit(stream);
  });
}

void tell_checker_of_wait(const Stream& stream) {
  if (observe::checking()) observe::observers().waited(observe::kHost, observe::clock_of(stream.queue.identity().id));
}

void refuse_if_captured(Stream& stream, const char* action) {
  if (const std::shared_ptr<Capture> capture = stream.capture()) capture->refuse(ACL_ERROR_RT_STREAM_CAPTURED, action);
}

// Even by force, work that gets on by itself is finished first.
void drain(Stream& stream, bool force) {
  Queue& queue = stream.queue;
  if (!force) {
    queue.drain(kNever);
  } else if (!queue.settle(queue.last_ticket())) {
    queue.cancel();
    queue.settle(queue.last_ticket());
  }
  tell_checker_of_wait(stream);
  try {
    if (const std::exception_ptr fault = queue.take_fault()) std::rethrow_exception(fault);
  } catch (const std::exception& error) {
    log_message(LogLevel::kError, "no synchronisation collected this fault: ", error.what());
  }
}

void wait_until_drained(Stream& stream, Deadline deadline) {
  check(stream.queue.drain(deadline), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT, "stream ", stream.queue.identity().id,
        " still has work at the end of the timeout");
}

void synchronize_device(Deadline deadline) {
  const aclrtContext context = current_context().handle;
  // A timeout must not use up a fault.
  for_streams_of(context, [&](Stream& stream) { wait_until_drained(stream, deadline); });
  std::exception_ptr first;
  for_streams_of(context, [&](Stream& stream) {
    try {
      synchronize(stream, deadline);
    } catch (...) {
      if (!first) first = std::current_exception();
    }
  });
  if (first) std::rethrow_exception(first);
}

void create_user_stream(aclrtStream* stream) {
  check_not_null(stream, "stream");
  *stream = create_stream(current_context().handle, false);
}

// Needs no context: programs destroy streams after they reset the device.
void destroy_user_stream(aclrtStream handle, bool force) {
  check_not_null(handle, "stream");
  const Stream& stream = live_stream(handle);
  check(!stream.queue.identity().is_default, ACL_ERROR_RT_PARAM_INVALID,
        "stream must not be a context's default stream");
  check(!stream.is_captured(), ACL_ERROR_RT_STREAM_CAPTURED, "stream is being captured; call aclmdlRICaptureEnd first");
  destroy_stream(handle, force);
}

[[gnu::noinline]] bool record_if_captured(Stream& stream, const Task& task) {
  const std::shared_ptr<Capture> capture = stream.capture();
  if (capture) capture->add(stream.handle, task);
  return capture != nullptr;
}

}  // namespace

std::shared_ptr<Capture> Stream::locked_capture() {
  const std::lock_guard lock(capture_lock_);
  return capture_;
}

bool Stream::replace_capture(const std::shared_ptr<Capture>& expected, std::shared_ptr<Capture> next) {
  const std::lock_guard lock(capture_lock_);
  if (capture_ != expected) return false;
  is_captured_ = next != nullptr;
  capture_ = std::move(next);
  return true;
}

Ticket Stream::submit(const Task& task) {
  return is_captured() && record_if_captured(*this, task) ? 0 : queue.push(task);
}

aclrtStream create_stream(aclrtContext context, bool is_default) {
  // Registered this late, it runs before the destructors of what the program made earlier.
  [[maybe_unused]] static const int at_exit = std::atexit([] { settle_streams(); });
  const auto [handle, stream] = streams.create();
  if (!stream.queue.is_idle()) {  // A kernel has outlived aclrtDestroyStreamForce.
    aclrtStream other = create_stream(context, is_default);
    streams.destroy(handle);
    return other;
  }
  {
    const std::lock_guard lock(slots_lock);
    used_slots().insert(&stream);
  }
  stream.handle = handle;
  stream.queue.reset({streams_created++ & INT32_MAX, context, is_default});
  stream.settings.reset(0, 0);
  stream.replace_capture(stream.capture(), nullptr);
  stream.context = context;
  return handle;
}

void destroy_stream(aclrtStream handle, bool force) {
  Stream& stream = live_stream(handle);
  drain(stream, force);
  forget_subscription(handle);
  if (observe::checking()) observe::observers().stream_destroyed(stream.queue.identity().id);
  stream.context = nullptr;
  streams.destroy(handle);
}

Stream* find_stream(aclrtStream handle) { return streams.find(handle); }

Stream& stream_for_work(aclrtStream handle) {
  const Context& context = current_context();
  Stream& stream = live_stream(handle != nullptr ? handle : context.default_stream);
  check(stream.context.load(std::memory_order_relaxed) == context.handle, ACL_ERROR_RT_STREAM_CONTEXT,
        "stream must belong to the thread's current context, on device ", context.device,
        ", but was created in another");
  return stream;
}

Stream& stream_to_watch(aclrtStream handle) {
  const Context& context = current_context();
  return live_stream(handle != nullptr ? handle : context.default_stream);
}

void submit(aclrtStream stream, const Task& task) { stream_for_work(stream).submit(task); }

void submit_and_wait(aclrtStream handle, const Task& task) {
  Stream& stream = stream_for_work(handle);
  // A callback cannot wait for its own stream, which is at the very point where the task belongs.
  if (RunningOn::is(stream.queue)) return run_observed(stream.queue.identity().id, task);
  stream.queue.wait_for(stream.submit(task), kNever);
}

void synchronize(Stream& stream, Deadline deadline) {
  if (stream.queue.is_idle() && !stream.queue.has_fault() && !stream.is_captured() && !observe::checking()) return;
  refuse_if_captured(stream, "synchronising a captured stream");
  wait_until_drained(stream, deadline);
  tell_checker_of_wait(stream);
  if (const std::exception_ptr fault = stream.queue.take_fault()) std::rethrow_exception(fault);
  end_synchronisation();
}

void end_synchronisation() {
  if (!observe::checking()) return;
  observe::observers().synchronised();
  observe::throw_findings();
}

void drain_streams(aclrtContext context, bool force) {
  for_streams_of(context, [&](Stream& stream) { drain(stream, force); });
}

bool settle_streams() {
  if (!Queue::any_has_queued_tasks()) return true;
  if (is_in_task()) return false;
  std::vector<std::pair<Queue*, Ticket>> queued;
  {
    const std::lock_guard lock(slots_lock);
    for (Stream* stream : used_slots()) queued.emplace_back(&stream->queue, stream->queue.last_queued_ticket());
  }
  // What one stream did meanwhile may have ended the wait of another.
  for (uint64_t seen = 0; !queued.empty() && std::exchange(seen, announcements()) != announcements();) {
    std::erase_if(queued, [](const auto& each) { return each.first->settle(each.second); });
  }
  return queued.empty();
}

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclrtCreateStream(aclrtStream* stream) {
  return acl_call(__func__, [&] { create_user_stream(stream); });
}

aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t priority, uint32_t flag) {
  return acl_call(__func__, [&] {
    check((flag & ~(ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC | ACL_STREAM_HUGE)) == 0,
          ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
          "flag may combine ACL_STREAM_FAST_LAUNCH, ACL_STREAM_FAST_SYNC and ACL_STREAM_HUGE, got ", flag);
    create_user_stream(stream);
    live_stream(*stream).settings.reset(priority, flag);
  });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return acl_call(__func__, [&] { destroy_user_stream(stream, false); });
}

aclError aclrtDestroyStreamForce(aclrtStream stream) {
  return acl_call(__func__, [&] { destroy_user_stream(stream, true); });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return acl_call(__func__, [&] { synchronize(stream_to_watch(stream), kNever); });
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout) {
  return acl_call(__func__, [&] { synchronize(stream_to_watch(stream), after_milliseconds(timeout)); });
}

aclError aclrtSynchronizeDevice() {
  return acl_call(__func__, [] { synchronize_device(kNever); });
}

aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout) {
  return acl_call(__func__, [&] { synchronize_device(after_milliseconds(timeout)); });
}

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status) {
  return acl_call(__func__, [&] {
    check_not_null(status, "status");
    Stream& asked = stream_to_watch(stream);
    refuse_if_captured(asked, "querying a captured stream");
    const bool idle = asked.queue.is_idle();
    if (idle) tell_checker_of_wait(asked);
    *status = idle ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
  });
}

aclError aclrtStreamGetId(aclrtStream stream, int32_t* streamId) {
  return acl_call(__func__, [&] { deref(streamId, "streamId") = stream_to_watch(stream).queue.identity().id; });
}
