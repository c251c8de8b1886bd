// The C functions of events.
#include <algorithm>
#include <cstring>
#include <deque>
#include <optional>
#include <thread>

#include "runtime/config/environment.h"
#include "runtime/device/capabilities.h"
#include "runtime/device/context.h"
#include "runtime/stream/event_state.h"
#include "runtime/stream/graph.h"
#include "runtime/stream/shared_handles.h"
#include "runtime/stream/stream_state.h"

using namespace opapi;
using namespace opapi::runtime;
using namespace std::chrono_literals;

namespace {

// As ACL_EVENT_SYNC, but a wait must follow a record. The interface has no name for it.
constexpr uint32_t kSyncAfterRecord = 0x04;
constexpr uint32_t kPlainFlags = kSyncAfterRecord | ACL_EVENT_CAPTURE_STREAM_PROGRESS | ACL_EVENT_TIME_LINE;
constexpr uint32_t kCombinableFlags = kPlainFlags | ACL_EVENT_SYNC;
constexpr uint32_t kNoFlagYet = UINT32_MAX;

std::atomic<uint32_t> events_created{0};

struct Event {
  bool has(uint32_t any_of) const { return (flags & any_of) != 0; }
  bool orders_streams() const { return has(ACL_EVENT_SYNC | kSyncAfterRecord | ACL_EVENT_EXTERNAL | ACL_EVENT_IPC); }

  // It owns one of the chip's bits from the start, for which a stream can wait before any record.
  bool owns_a_bit() const { return !is_ex && has(ACL_EVENT_SYNC | ACL_EVENT_EXTERNAL); }

  bool is_ex = false;
  uint32_t flags = 0;
  int32_t device = 0;
  uint32_t id = events_created++;
  std::thread::id creator = std::this_thread::get_id();
  std::optional<Claim> claim;
  std::shared_ptr<EventState> state;  // Tasks and graphs keep it after the event is destroyed.
  std::shared_ptr<void> wait_receipt;

  // Those of the first record and the first wait.
  std::atomic<uint32_t> record_flag{kNoFlagYet};
  std::atomic<uint32_t> wait_flag{kNoFlagYet};
};

constinit SharedHandles<Event> events(HandleKind::kEvent, "event");
std::atomic<uint32_t> default_wait_seconds{0};

// torch_npu has a thread for each device, and nothing orders them: one records an event and destroys it, while another
// waits for it. On the chip those threads only launch, and stay close together. Here they also compute.
class WaitsAcrossDevices {
 public:
  void remember(aclrtEvent handle, const Event& doomed) {
    if (!doomed.is_ex || environment().devices < 2) return;
    Destroyed entry{handle, doomed.device, std::this_thread::get_id(), doomed.state->latest()};
    const std::lock_guard lock(lock_);
    if (destroyed_.size() == kMostRemembered) destroyed_.pop_front();
    destroyed_.push_back(std::move(entry));
  }

  // The last record of an event that another device's thread has destroyed.
  std::shared_ptr<Mark> mark_of_destroyed(aclrtEvent handle, const Stream& waiter) {
    const std::lock_guard lock(lock_);
    const auto entry = std::ranges::find(destroyed_.rbegin(), destroyed_.rend(), handle, &Destroyed::handle);
    const bool is_late = entry != destroyed_.rend() && entry->device != waiter.device() &&
                         entry->destroyer != std::this_thread::get_id();
    return is_late ? entry->mark : nullptr;
  }

  // Delays the caller while the event has no record and the threads of its device are still launching.
  static void let_record_catch_up(const Event& event, const Stream& waiter) {
    if (event.device == waiter.device() || !event.is_ex || event.has(ACL_EVENT_IPC)) return;
    if (event.creator == std::this_thread::get_id()) return;
    const auto was_recorded = [&] { return event.state->was_recorded(); };
    for (const Deadline end = after(kLongestDelay); !was_recorded() && std::chrono::steady_clock::now() < end;) {
      const Ticket before = launches_on(event.device).so_far;
      await_announcement(was_recorded, after(kQuietTime));
      const Launches now = launches_on(event.device);
      if (now.so_far == before && !now.one_is_running) return;
    }
  }

 private:
  static constexpr size_t kMostRemembered = 16384;
  static constexpr auto kQuietTime = 50ms;
  static constexpr auto kLongestDelay = 60s;

  struct Destroyed {
    aclrtEvent handle;
    int32_t device;
    std::thread::id destroyer;
    std::shared_ptr<Mark> mark;
  };

  ProcessLock lock_;
  std::deque<Destroyed> destroyed_;
};

WaitsAcrossDevices& waits_across_devices() {
  static auto& only = *new WaitsAcrossDevices;
  return only;
}

void check_chip_shares_events() { check_chip_has(capabilities().streams.shares_events, "IPC events"); }

void check_creation_flags(uint32_t flags, bool is_ex) {
  if (flags != 0 && (flags & ~kCombinableFlags) == 0) return;
  if (is_ex && flags == ACL_EVENT_IPC) return check_chip_shares_events();
  check(!is_ex && (flags == ACL_EVENT_EXTERNAL || flags == ACL_EVENT_DEVICE_USE_ONLY), ACL_ERROR_RT_PARAM_INVALID,
        "flag must combine ACL_EVENT_SYNC, ACL_EVENT_CAPTURE_STREAM_PROGRESS and ACL_EVENT_TIME_LINE, or be ",
        is_ex ? "ACL_EVENT_IPC" : "ACL_EVENT_EXTERNAL or ACL_EVENT_DEVICE_USE_ONLY", " alone, got ", flags);
}

void create_event(aclrtEvent* handle, bool is_ex, uint32_t flags, std::shared_ptr<SharedRecords> imported = nullptr) {
  check_not_null(handle, "event");
  check_creation_flags(flags, is_ex);
  auto event = std::make_shared<Event>();
  event->is_ex = is_ex;
  event->flags = flags;
  event->device = current_context().device;
  if (event->owns_a_bit()) event->claim.emplace(Resource::kEvent, event->device);
  if (!is_ex) event->wait_receipt = std::make_shared<char>();
  if (flags == ACL_EVENT_IPC && !imported) imported = std::make_shared<SharedRecords>();
  event->state = std::make_shared<EventState>(event->owns_a_bit(), std::move(imported));
  *handle = events.add(std::move(event));
}

void check_lacks(const Event& event, uint32_t flag, const char* flag_name, const char* name = "event") {
  check(!event.has(flag), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, name, " must not have the flag ", flag_name);
}

void check_not_ex(const Event& event) {
  check(!event.is_ex, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "event must not come from aclrtCreateEventExWithFlag");
}

void check_for_host_calls(const Event& event) {
  check(!event.has(ACL_EVENT_DEVICE_USE_ONLY), ACL_ERROR_RT_PARAM_INVALID,
        "event has the flag ACL_EVENT_DEVICE_USE_ONLY, so the host cannot use it");
}

void check_orders_streams(const Event& event) {
  check_for_host_calls(event);
  check(event.orders_streams(), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "event must have the flag ACL_EVENT_SYNC, got ",
        event.flags);
}

// `flag` is that of a record or a wait, where 1 means external; `first` is that of the first such call.
void check_call_flag(uint32_t flag, std::atomic<uint32_t>& first, const Event& event, const Stream& stream) {
  check_range(flag, 0, 1, "flag");
  if (flag != 0) {
    check_chip_has(capabilities().streams.has_graph_extensions, "external records and waits");
    check(event.is_ex && event.flags == ACL_EVENT_SYNC, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
          "for an external record or wait, event must come from aclrtCreateEventExWithFlag with ACL_EVENT_SYNC alone");
    check(stream.is_captured(), ACL_ERROR_RT_STREAM_NOT_CAPTURED,
          "stream must be in a capture for an external record or wait");
    check(live_graph(capture_of(stream)->graph())->kind != Graph::Kind::kBranch, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
          "a branch of a condition cannot hold an external record or wait");
  }
  uint32_t earlier = kNoFlagYet;
  check(first.compare_exchange_strong(earlier, flag) || earlier == flag, ACL_ERROR_RT_PARAM_INVALID, "flag must be ",
        earlier, ", as in the first such call for this event, got ", flag);
}

// Gives the call to a stream that does not queue its tasks, unless it only makes an edge of a captured graph.
bool becomes_step(const Event& event, Stream& stream, ExternalStep::Action action, uint32_t flag,
                  uint32_t seconds = 0) {
  if (!stream.has_recorder()) return false;
  if (stream.is_captured() && !event.has(ACL_EVENT_EXTERNAL)) {
    check(event.is_ex, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
          "in a capture, event must come from aclrtCreateEventExWithFlag or have the flag ACL_EVENT_EXTERNAL");
    check_lacks(event, ACL_EVENT_IPC, "ACL_EVENT_IPC in a capture");
    if (flag == 0) return false;
  } else {
    check(!event.is_ex && event.flags != kPlainFlags, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
          "on this stream, event must come from aclrtCreateEventWithFlag");
  }
  stream.submit(
      ExternalStep(event.state, action, flag != 0 ? ExternalStep::kAtLaunch : ExternalStep::kInTurn, seconds));
  return true;
}

void record_event(aclrtEvent handle, aclrtStream on, uint32_t flag) {
  const std::shared_ptr<Event> event = events.get(handle, "event");
  Stream& stream = stream_for_work(on);
  check_for_host_calls(*event);
  check_call_flag(flag, event->record_flag, *event, stream);
  stream.failure().repeat_report();
  if (becomes_step(*event, stream, ExternalStep::kRecord, flag)) return;
  if (const std::shared_ptr<Capture> capture = stream.capture()) {
    if (event->orders_streams()) event->state->record_in_capture({capture, capture->progress_of(stream.handle)});
  } else {
    stream.push(ReachMark(event->state->record()));
  }
}

void wait_in_capture(Stream& stream, const Event& event, const CapturedMark& mark) {
  if (!mark.capture) {
    return check(!event.state->latest(), ACL_ERROR_RT_CAPTURE_DEPENDENCY,
                 "event was recorded outside the capture; wait for it with ACL_EVENT_WAIT_EXTERNAL");
  }
  if (const std::shared_ptr<Capture> own = stream.capture(); own && own != mark.capture) {
    constexpr const char* kAction = "a wait for an event of another capture";
    for (const std::shared_ptr<Capture>& capture : {own, mark.capture}) capture->invalidate(kAction);
    fail(ACL_ERROR_STREAM_CAPTURE_CONFLICT, kAction, " is not allowed, and breaks both");
  }
  check(!stream.queue.identity().is_default, ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT,
        "event was recorded in a capture, which the default stream cannot join");
  mark.capture->wait(stream.handle, mark.progress);
  stream.replace_recorder(nullptr, mark.capture);
}

void wait_on_stream(aclrtStream on, aclrtEvent handle, uint32_t seconds, uint32_t flag = 0) {
  check_not_null(handle, "event");
  Stream& stream = stream_for_work(on);
  std::shared_ptr<Event> event = events.find(handle);
  if (!event) {
    if (std::shared_ptr<Mark> mark = waits_across_devices().mark_of_destroyed(handle, stream)) {
      stream.submit(AwaitMark(std::move(mark), seconds));
      return;
    }
    event = events.get(handle, "event");
  }
  check_orders_streams(*event);
  check_call_flag(flag, event->wait_flag, *event, stream);
  stream.failure().repeat_report();
  if (becomes_step(*event, stream, ExternalStep::kWait, flag, seconds)) return;
  if (const CapturedMark captured = event->state->latest_in_capture(); captured.capture || stream.is_captured()) {
    return wait_in_capture(stream, *event, captured);
  }
  check(event->is_ex || event->owns_a_bit() || event->state->was_recorded(), ACL_ERROR_RT_PARAM_INVALID,
        "event must be recorded before a stream waits for it, unless it was made with ACL_EVENT_SYNC");
  WaitsAcrossDevices::let_record_catch_up(*event, stream);
  if (std::shared_ptr<Mark> mark = event->state->mark_to_wait_for()) {
    stream.push(AwaitMark(std::move(mark), seconds, event->wait_receipt));
  }
}

// Null if the event has no record.
std::shared_ptr<Mark> mark_for_host(const Event& event, const char* name = "event") {
  check_lacks(event, ACL_EVENT_EXTERNAL, "ACL_EVENT_EXTERNAL", name);
  check(!event.state->latest_in_capture().capture, ACL_ERROR_RT_EVENT_CAPTURED, name,
        " was last recorded in a capture, where it only orders the graph's tasks");
  return event.state->latest();
}

// A host that sees this has waited for the mark.
bool host_sees_reached(const Mark& mark) {
  if (!mark.is_reached()) return false;
  tell_checker_of_wait(observe::kHost, mark.clock_for_waiter());
  if (mark.failure != nullptr) mark.failure->report();
  return true;
}

// Collects the fault of a task that came before the record, unless another synchronisation already has.
void wait_on_host(aclrtEvent handle, Deadline deadline) {
  if (const std::shared_ptr<Mark> mark = mark_for_host(*events.get(handle, "event"))) {
    await_or_poll([&] { return mark->is_reached(); }, deadline, mark->is_foreign());
    check(host_sees_reached(*mark), ACL_ERROR_RT_EVENT_SYNC_TIMEOUT, "event is not reached at the end of the timeout");
    if (mark->fault && mark->queue->take_fault(mark->fault)) std::rethrow_exception(mark->fault);
  }
  end_synchronisation();
}

bool is_complete(const Event& event) {
  const std::shared_ptr<Mark> mark = mark_for_host(event);
  return mark ? host_sees_reached(*mark) : event.is_ex;
}

std::chrono::steady_clock::time_point time_of(aclrtEvent handle, const char* name) {
  const std::shared_ptr<Event> event = events.get(handle, name);
  check_lacks(*event, ACL_EVENT_IPC, "ACL_EVENT_IPC", name);
  const std::shared_ptr<Mark> mark = mark_for_host(*event, name);
  check(mark != nullptr, ACL_ERROR_RT_INTERNAL_ERROR, name, " must be recorded first");
  check(event->has(ACL_EVENT_TIME_LINE), ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, name,
        " must have the flag ACL_EVENT_TIME_LINE, got ", event->flags);
  if (!mark->reached) settle_streams();
  check(host_sees_reached(*mark), ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, name,
        " is not reached yet; synchronise it first");
  return mark->time;
}

}  // namespace

aclError aclrtCreateEvent(aclrtEvent* event) {
  return acl_call(__func__, [&] { create_event(event, false, kPlainFlags); });
}

aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t flag) {
  return acl_call(__func__, [&] { create_event(event, false, flag); });
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag) {
  return acl_call(__func__, [&] { create_event(event, true, flag); });
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return acl_call(__func__, [&] {
    waits_across_devices().remember(event, *events.get(event, "event"));
    events.take(event, "event");
  });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return acl_call(__func__, [&] { record_event(event, stream, ACL_EVENT_RECORD_DEFAULT); });
}

aclError aclrtRecordEventWithFlag(aclrtEvent event, aclrtStream stream, uint32_t flag) {
  return acl_call(__func__, [&] { record_event(event, stream, flag); });
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Event> live = events.get(event, "event");
    Stream& on = stream_for_work(stream);
    check_orders_streams(*live);
    check_not_ex(*live);
    if (!becomes_step(*live, on, ExternalStep::kReset, 0)) live->state->reset();
  });
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return acl_call(__func__, [&] { wait_on_stream(stream, event, default_wait_seconds); });
}

aclError aclrtStreamWaitEventWithTimeout(aclrtStream stream, aclrtEvent event, int32_t timeout) {
  return acl_call(__func__, [&] {
    check(timeout >= 0, ACL_ERROR_RT_PARAM_INVALID, "timeout must not be negative, got ", timeout);
    wait_on_stream(stream, event, timeout);
  });
}

aclError aclrtStreamWaitEventWithFlag(aclrtStream stream, aclrtEvent event, uint32_t timeout, uint32_t flag) {
  return acl_call(__func__, [&] {
    if (flag == ACL_EVENT_WAIT_EXTERNAL) check_range(timeout, 0, 0, "timeout");
    wait_on_stream(stream, event, timeout, flag);
  });
}

aclError aclrtSetOpWaitTimeout(uint32_t timeout) {
  default_wait_seconds = timeout;
  return ACL_SUCCESS;
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return acl_call(__func__, [&] { wait_on_host(event, kNever); });
}

aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout) {
  return acl_call(__func__, [&] { wait_on_host(event, after_milliseconds(timeout)); });
}

aclError aclrtQueryEvent(aclrtEvent event, aclrtEventStatus* status) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Event> live = events.get(event, "event");
    check_not_ex(*live);
    deref(status, "status") = is_complete(*live) ? ACL_EVENT_STATUS_COMPLETE : ACL_EVENT_STATUS_NOT_READY;
  });
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status) {
  return acl_call(__func__, [&] {
    deref(status, "status") = is_complete(*events.get(event, "event")) ? ACL_EVENT_RECORDED_STATUS_COMPLETE
                                                                       : ACL_EVENT_RECORDED_STATUS_NOT_READY;
  });
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent) {
  return acl_call(__func__, [&] {
    const auto start = time_of(startEvent, "startEvent");
    deref(ms, "ms") = std::chrono::duration<float, std::milli>(time_of(endEvent, "endEvent") - start).count();
  });
}

aclError aclrtEventGetTimestamp(aclrtEvent event, uint64_t* timestamp) {
  return acl_call(__func__, [&] {
    check_not_null(timestamp, "timestamp");
    *timestamp = time_of(event, "event").time_since_epoch() / 1us;
  });
}

aclError aclrtQueryEventWaitStatus(aclrtEvent event, aclrtEventWaitStatus* status) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Event> live = events.get(event, "event");
    check_not_ex(*live);
    mark_for_host(*live);
    deref(status, "status") =
        live->wait_receipt.use_count() == 1 ? ACL_EVENT_WAIT_STATUS_COMPLETE : ACL_EVENT_WAIT_STATUS_NOT_READY;
  });
}

aclError aclrtGetEventId(aclrtEvent event, uint32_t* eventId) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Event> live = events.get(event, "event");
    check_not_null(eventId, "eventId");
    check_lacks(*live, ACL_EVENT_IPC, "ACL_EVENT_IPC");
    check(live->owns_a_bit() || live->has(ACL_EVENT_DEVICE_USE_ONLY) || live->state->was_recorded(),
          ACL_ERROR_RT_INTERNAL_ERROR, "event gets its id when it is recorded");
    *eventId = live->id;
  });
}

aclError aclrtGetEventAvailNum(uint32_t* eventCount) {
  return acl_call(__func__, [&] {
    deref(eventCount, "eventCount") = Claim::available(Resource::kEvent, current_context().device);
  });
}

aclError aclrtIpcGetEventHandle(aclrtEvent event, aclrtIpcEventHandle* handle) {
  return acl_call(__func__, [&] {
    check_not_null(handle, "handle");
    const std::shared_ptr<Event> live = events.get(event, "event");
    check_chip_shares_events();
    check(live->has(ACL_EVENT_IPC), ACL_ERROR_RT_PARAM_INVALID, "event must have the flag ACL_EVENT_IPC, got ",
          live->flags);
    const uint64_t token = live->state->shared()->token();
    *handle = {};
    std::memcpy(handle->reserved, &token, sizeof token);
  });
}

aclError aclrtIpcOpenEventHandle(aclrtIpcEventHandle handle, aclrtEvent* event) {
  return acl_call(__func__, [&] {
    check_not_null(event, "event");
    check_chip_shares_events();
    uint64_t token = 0;
    std::memcpy(&token, handle.reserved, sizeof token);
    create_event(event, true, ACL_EVENT_IPC, std::make_shared<SharedRecords>(token));
  });
}
