#include "runtime/stream/stream.h"

#include <pthread.h>

#include <cstdlib>
#include <set>
#include <utility>
#include <vector>

#include "base/handle_table.h"
#include "runtime/arguments.h"
#include "runtime/callback_list.h"
#include "runtime/device/capabilities.h"
#include "runtime/device/context.h"
#include "runtime/log.h"
#include "runtime/stream/built_graph.h"
#include "runtime/stream/callback.h"
#include "runtime/stream/capture.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {
namespace {

constinit HandleTable<Stream> streams(HandleKind::kStream, "stream");
std::atomic<int32_t> streams_created{0};
[[gnu::tls_model("initial-exec")]] thread_local Ticket last_launched = 0;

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

template <class Visit>
void for_streams_of(aclrtContext context, const Visit& visit) {
  streams.for_each([&](aclrtStream, Stream& stream) {
    if (stream.context == context) visit(stream);
  });
}

void tell_checker_of_sync(const Stream& stream) {
  tell_checker_of_wait(observe::kHost, observe::clock_of(stream.queue.identity().id));
}

void log_uncollected(const std::exception_ptr& fault) {
  try {
    if (fault) std::rethrow_exception(fault);
  } catch (const std::exception& error) {
    log_message(LogLevel::kError, "no synchronisation collected this fault: ", error.what());
  }
}

// Nothing can stop a kernel that has begun.
void drop_work(Stream& stream) {
  Queue& queue = stream.queue;
  queue.cancel();
  queue.settle(queue.last_ticket());
}

void end_work(Stream& stream) {
  tell_checker_of_sync(stream);
  log_uncollected(stream.queue.take_fault());
}

// Even by force, work that gets on by itself is finished first.
void drain(Stream& stream, bool force) {
  Queue& queue = stream.queue;
  if (!force) {
    queue.drain(kNever);
  } else if (!queue.settle(queue.last_ticket())) {
    drop_work(stream);
  }
  end_work(stream);
}

void wait_until_drained(Stream& stream, Deadline deadline) {
  Queue& queue = stream.queue;
  const Ticket cancelled = queue.last_cancelled_ticket();
  check(queue.drain(deadline), ACL_ERROR_RT_STREAM_SYNC_TIMEOUT, "stream ", queue.identity().id,
        " still has work at the end of the timeout");
  check(queue.last_cancelled_ticket() == cancelled, ACL_ERROR_RT_STREAM_ABORT, "stream ", queue.identity().id,
        " was aborted during the wait");
}

void synchronize_device(Deadline deadline) {
  const aclrtContext context = current_context().handle;
  for_streams_of(context, check_not_captured);
  // A timeout must not use up a fault.
  for_streams_of(context, [&](Stream& stream) { wait_until_drained(stream, deadline); });
  std::exception_ptr first;
  for_streams_of(context, [&](Stream& stream) {
    try {
      if (!first || !stream.failure().has_stopped()) synchronize(stream, deadline);
    } catch (...) {
      if (!first) first = std::current_exception();
    }
  });
  if (first) std::rethrow_exception(first);
}

class DeviceUseOnly final : public Recorder {
 public:
  void add(aclrtStream /*stream*/, const Task& /*task*/) override {
    fail(ACL_ERROR_RT_PARAM_INVALID,
         "stream has the flag ACL_STREAM_DEVICE_USE_ONLY, so the host cannot give it tasks");
  }
};

std::shared_ptr<Recorder> recorder_for(uint32_t flags) {
  if ((flags & ACL_STREAM_DEVICE_USE_ONLY) != 0) {
    check(flags == ACL_STREAM_DEVICE_USE_ONLY, ACL_ERROR_RT_PARAM_INVALID,
          "flag must not combine ACL_STREAM_DEVICE_USE_ONLY with another, got ", flags);
    return std::make_shared<DeviceUseOnly>();
  }
  return (flags & (ACL_STREAM_PERSISTENT | ACL_STREAM_CPU_SCHEDULE)) != 0 ? make_persistent_list() : nullptr;
}

void create_user_stream(aclrtStream* handle, uint32_t priority, uint32_t asked_flags) {
  constexpr uint32_t kKnownFlags = 2 * ACL_STREAM_DEVICE_USE_ONLY - 1;
  check_not_null(handle, "stream");
  std::shared_ptr<Recorder> recorder = recorder_for(asked_flags & kKnownFlags);
  Stream& stream = create_stream(current_context(), false);
  stream.settings.reset(priority, asked_flags & kKnownFlags);
  stream.replace_recorder(nullptr, std::move(recorder));
  *handle = stream.handle;
  tell_program_of_new_stream(stream.handle);
}

void release(Stream& stream, bool force) {
  drain(stream, force);
  call_named_callbacks<aclrtStreamStateCallback>(stream.handle, ACL_RT_STREAM_STATE_DESTROY_PRE);
  if (const std::shared_ptr<Recorder> recorder = stream.recorder()) {
    recorder->abandon();
    stream.replace_recorder(recorder.get(), nullptr);
  }
  forget_subscriptions(stream.handle);
  if (observe::checking()) observe::observers().stream_destroyed(stream.queue.identity().id);
  stream.context = nullptr;
  stream.claim = nullptr;
}

// One that is released already needs no context: ggml destroys its streams after it resets the device.
void destroy_user_stream(aclrtStream handle, bool force) {
  check_not_null(handle, "stream");
  if (live_stream(handle).context != nullptr) {
    Stream& stream = stream_for_work(handle);
    check(!stream.queue.identity().is_default, ACL_ERROR_RT_PARAM_INVALID,
          "stream must not be a context's default stream");
    if (const std::shared_ptr<Recorder> recorder = stream.recorder()) recorder->check_may_destroy_stream();
    release(stream, force);
  }
  streams.destroy(handle);
}

void abort_stream(Stream& stream) {
  check_chip_aborts_tasks();
  drop_work(stream);
  end_work(stream);
}

[[gnu::noinline]] bool give_to_recorder(Stream& stream, const Task& task) {
  const std::shared_ptr<Recorder> recorder = stream.recorder();
  if (recorder) recorder->add(stream.handle, task);
  return recorder != nullptr;
}

void check_not_released(const Stream& stream) {
  check(stream.context != nullptr, ACL_ERROR_RT_STREAM_CONTEXT,
        "stream must be a live stream, but it was released when its device was reset or its context destroyed");
}

[[noreturn, gnu::cold]] void refuse_context(const Stream& stream, const Context& context) {
  check_not_released(stream);
  fail(ACL_ERROR_RT_STREAM_CONTEXT, "stream must belong to the thread's current context, on device ", context.device,
       ", but was created in another");
}

}  // namespace

std::shared_ptr<Recorder> Stream::locked_recorder() const {
  const std::lock_guard lock(recorder_lock_);
  return recorder_;
}

bool Stream::replace_recorder(const Recorder* expected, std::shared_ptr<Recorder> next) {
  const std::lock_guard lock(recorder_lock_);
  if (recorder_.get() != expected) return false;
  has_recorder_ = next != nullptr;
  recorder_.swap(next);
  return true;
}

std::shared_ptr<Capture> Stream::capture() const { return recorder<Capture>(); }

Ticket Stream::submit(const Task& task) {
  failure().repeat_report();
  if (has_recorder() && give_to_recorder(*this, task)) return 0;
  return push(task);
}

Ticket Stream::push(const Task& task) { return last_launched = queue.push(task); }

Stream& create_stream(const Context& context, bool is_default) {
  // Registered this late, it runs before the destructors of what the program made earlier.
  [[maybe_unused]] static const int at_exit = std::atexit([] { settle_streams(); });
  auto claim = std::make_unique<Claim>(Resource::kStream, context.device);
  const auto [handle, stream] = streams.create();
  if (!stream.queue.is_idle()) {  // A kernel has outlived aclrtDestroyStreamForce.
    claim = nullptr;
    Stream& other = create_stream(context, is_default);
    streams.destroy(handle);
    return other;
  }
  const std::lock_guard lock(slots_lock);
  used_slots().insert(&stream);
  stream.handle = handle;
  stream.claim = std::move(claim);
  stream.queue.reset({streams_created++ & INT32_MAX, context.handle, context.device, &context.failure, is_default});
  stream.settings.reset(0, 0);
  stream.context = context.handle;
  return stream;
}

void tell_program_of_new_stream(aclrtStream handle) {
  call_named_callbacks<aclrtStreamStateCallback>(handle, ACL_RT_STREAM_STATE_CREATE_POST);
}

Stream& live_stream(aclrtStream handle) { return streams.get(handle, ACL_ERROR_RT_STREAM_CONTEXT, "stream"); }

Stream* find_stream(aclrtStream handle) { return streams.find(handle); }

Stream& stream_for_work(aclrtStream handle) {
  const Context& context = current_context();
  Stream& stream = live_stream(handle != nullptr ? handle : context.default_stream);
  if (stream.context.load(std::memory_order_relaxed) != context.handle) refuse_context(stream, context);
  return stream;
}

Stream& stream_to_watch(aclrtStream handle) {
  const Context& context = current_context();
  Stream& stream = live_stream(handle != nullptr ? handle : context.default_stream);
  check_not_released(stream);
  return stream;
}

Stream& named_stream_for_work(aclrtStream handle) {
  check_not_null(handle, "stream");
  return stream_for_work(handle);
}

void check_not_captured(const Stream& stream) {
  check(!stream.is_captured(), ACL_ERROR_RT_STREAM_CAPTURED, "stream ", stream.queue.identity().id,
        " is being captured; call aclmdlRICaptureEnd first");
}

void submit(aclrtStream stream, const Task& task) { stream_for_work(stream).submit(task); }

void submit_and_wait(aclrtStream handle, const Task& task) {
  Stream& stream = stream_for_work(handle);
  // A callback cannot wait for its own stream, which is at the very point where the task belongs.
  if (RunningOn::is(stream.queue)) return run_observed(stream.queue.identity().id, task);
  stream.queue.wait_for(stream.submit(task), kNever);
  stream.failure().report();  // The task was then skipped.
}

void synchronize(Stream& stream, Deadline deadline) {
  if (stream.queue.is_idle() && !stream.queue.has_fault() && !stream.has_recorder() && !observe::checking()) {
    return stream.failure().report();
  }
  check_not_captured(stream);
  wait_until_drained(stream, deadline);
  tell_checker_of_sync(stream);
  if (const std::exception_ptr fault = stream.queue.take_fault()) std::rethrow_exception(fault);
  stream.failure().report();
  end_synchronisation();
}

void end_synchronisation() {
  if (!observe::checking()) return;
  observe::observers().synchronised();
  observe::throw_findings();
}

void drain_streams(const Context& context, bool force) {
  for_streams_of(context.handle, [&](Stream& stream) { drain(stream, force); });
  log_uncollected(context.failure.resume());
}

void check_chip_aborts_tasks() { check_chip_has(capabilities().streams.aborts_tasks, "a way to abort tasks"); }

void abort_streams(const Context& context) {
  // First all of them, so that none goes on because another's events are released.
  for_streams_of(context.handle, [](Stream& stream) { stream.queue.cancel(); });
  for_streams_of(context.handle, abort_stream);
  log_uncollected(context.failure.resume());
}

std::vector<Stream*> detach_streams(const Context& context) {
  std::vector<Stream*> detached;
  for_streams_of(context.handle, [&](Stream& stream) {
    detached.push_back(&stream);
    stream.context = nullptr;
  });
  context.failure.disarm();
  return detached;
}

void release_streams(const std::vector<Stream*>& detached) {
  for (Stream* stream : detached) {
    release(*stream, true);
    if (stream->queue.identity().is_default) streams.destroy(stream->handle, "its context has ended");
  }
}

Launches launches_on(int32_t device) {
  Launches launches;
  const std::lock_guard lock(slots_lock);
  for (const Stream* stream : used_slots()) {
    if (stream->context == nullptr || stream->device() != device) continue;
    launches.so_far += stream->queue.last_ticket();
    launches.one_is_running |= stream->queue.holds_a_launcher();
  }
  return launches;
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
  return acl_call(__func__, [&] { create_user_stream(stream, 0, 0); });
}

aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t priority, uint32_t flag) {
  return acl_call(__func__, [&] { create_user_stream(stream, priority, flag); });
}

aclError aclrtCreateStreamV2(aclrtStream* stream, const aclrtStreamConfigHandle* handle) {
  return acl_call(__func__, [&] {
    const aclrtStreamConfigHandle& config = deref(handle, "handle");
    create_user_stream(stream, config.priority, config.flag);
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
    check_not_captured(asked);
    const bool idle = asked.queue.is_idle();
    asked.failure().report();
    if (idle) tell_checker_of_sync(asked);
    *status = idle ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
  });
}

// A stream's state callback asks this of one that its context is releasing.
aclError aclrtStreamGetId(aclrtStream stream, int32_t* streamId) {
  return acl_call(__func__, [&] {
    deref(streamId, "streamId") =
        (stream != nullptr ? live_stream(stream) : stream_to_watch(stream)).queue.identity().id;
  });
}

aclError aclrtStreamAbort(aclrtStream stream) {
  return acl_call(__func__, [&] { abort_stream(stream_for_work(stream)); });
}

aclError aclrtStreamStop(aclrtStream stream) {
  return acl_call(__func__, [&] {
    check(stream != nullptr, ACL_ERROR_RT_PARAM_INVALID, "stream must not be null");
    abort_stream(stream_for_work(stream));
  });
}

aclError aclrtGetStreamAvailableNum(uint32_t* streamCount) {
  return acl_call(__func__, [&] {
    deref(streamCount, "streamCount") = Claim::available(Resource::kStream, current_context().device);
  });
}

aclError aclrtGetThreadLastTaskId(uint32_t* taskId) {
  return acl_call(__func__, [&] { deref(taskId, "taskId") = last_launched; });
}

aclError aclrtRegStreamStateCallback(const char* regName, aclrtStreamStateCallback callback, void* args) {
  return acl_call(__func__, [&] { set_named_callback(regName, callback, args); });
}
