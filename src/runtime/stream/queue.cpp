#include "runtime/stream/queue.h"

#include <unistd.h>

#include <mutex>
#include <utility>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "runtime/config/environment.h"
#include "runtime/float_mode.h"
#include "runtime/own_thread.h"

namespace opapi::runtime {
namespace {

using namespace std::chrono_literals;

// A launch waits for room beyond this, as it does on the chip, whose queues are shorter.
constexpr Ticket kMostQueued = 65536;

constexpr auto kThreadLinger = 2s;
constexpr auto kPatience = 1s;
constexpr std::chrono::microseconds kFirstPollInterval = 50us;
constexpr std::chrono::microseconds kLongestPollInterval = 1ms;

[[gnu::tls_model("initial-exec")]] thread_local const RunningOn* running = nullptr;

thread_local uint32_t known_thread_id = 0;

uint32_t thread_id() {
  if (known_thread_id == 0) known_thread_id = gettid();
  return known_thread_id;
}

std::atomic<int64_t> queues_with_entries{0};
std::atomic<uint64_t> announced{1};
Signal announcement;

// Such a task runs even when it is dropped, so that nothing waits for it for ever.
bool is_signal(const Task& task) { return task.only_orders() && !task.may_block(); }

}  // namespace

RunningOn::RunningOn(Queue& queue, const std::atomic<bool>* stop)
    : queue_(queue), stop_(stop), outer_(std::exchange(running, this)) {}

RunningOn::~RunningOn() { running = outer_; }

Queue& RunningOn::queue() { return running->queue_; }

bool RunningOn::is(const Queue& queue) { return running != nullptr && &running->queue_ == &queue; }

bool is_in_task() { return running != nullptr; }

void announce() {
  ++announced;
  announcement.notify();
}

uint64_t announcements() { return announced; }

bool await_announcement(FunctionRef<bool()> ready, Deadline deadline) { return announcement.wait(ready, deadline); }

void await_or_poll(FunctionRef<bool()> ready, Deadline deadline, bool polls) {
  auto interval = kFirstPollInterval;
  const auto next_look = [&] { return polls ? std::min(deadline, after(interval)) : deadline; };
  for (bool ended = announcement.wait(ready, next_look()); !ended && std::chrono::steady_clock::now() < deadline;) {
    interval = std::min(2 * interval, kLongestPollInterval);
    ended = announcement.sleep(ready, next_look());
  }
}

void run_observed(observe::StreamId stream, const Task& task) {
  if (task.only_orders()) return task.run();
  observe::Description description;
  task.describe(description);
  observe::observers().watch_task(stream, description, [&] { task.run(); });
}

void Queue::reset(const Identity& identity) {
  id_ = identity.id;
  context_ = identity.context;
  device_ = identity.device;
  failure_ = identity.failure;
  is_default_ = identity.is_default;
  take_fault();
}

[[gnu::noinline]] void Queue::run_checked(const Task& task, const Entry* entry) const {
  tell_checker_of_wait(id_, entry != nullptr ? entry->host_clock : observe::clock_of(observe::kHost));
  run_observed(id_, task);
  if (!is_default_ || task.only_orders()) return;
  // ggml converts its weights on the default stream, and never waits for that.
  observe::Description description;
  task.describe(description);
  if (description.name == "aclnnTransMatmulWeight") tell_checker_of_wait(observe::kHost, observe::clock_of(id_));
}

[[gnu::noinline]] void Queue::keep_fault(uint32_t launcher) {
  if (finished_ < last_cancelled_ || failure().has_stopped()) return;
  call_exception_callbacks({.task = static_cast<uint32_t>(finished_ + 1),
                            .stream = static_cast<uint32_t>(id_),
                            .thread = launcher,
                            .device = static_cast<uint32_t>(device_)});
  if (failure().stop_for(std::current_exception())) return announce();
  const std::lock_guard lock(lock_);
  if (!fault_) fault_ = std::current_exception();
  has_fault_ = true;
}

[[gnu::always_inline]] inline void Queue::run(const Task& task, const Entry* entry) {
  if (failure().has_stopped() && !is_signal(task)) return;
  const RunningOn here(*this);
  try {
    if (!observe::observing()) return task.run();
    observe::checking() ? run_checked(task, entry) : run_observed(id_, task);
  } catch (...) {
    keep_fault(entry != nullptr ? entry->launcher : thread_id());
  }
}

inline void Queue::finish(Ticket ticket) {
  finished_ = ticket;
  if (ticket < awaited_) return;
  awaited_ = UINT64_MAX;
  progress_.notify();
}

Ticket Queue::push(const Task& task) {
  Ticket ticket = finished_.load(std::memory_order_acquire);
  if (task.may_block() || environment().queues_everything || !submitted_.compare_exchange_strong(ticket, ticket + 1)) {
    return enqueue(task);
  }
  ++ticket;
  const DefaultFloatMode float_mode;
  run(task, nullptr);
  finish(ticket);
  if (first_queued_ != 0) work_.notify();
  return ticket;
}

[[gnu::noinline]] Ticket Queue::enqueue(const Task& task) {
  if (const Ticket last = last_ticket(); last >= finished_ + kMostQueued && !is_in_task()) {
    wait_for(last - kMostQueued / 2, kNever);
  }
  Entry entry{task.clone(), observe::clock_of(observe::kHost), thread_id()};
  std::unique_lock lock(lock_);
  if (!has_thread_) start_thread("opapi-stream", [this] { serve(); }).detach();
  has_thread_ = true;
  entries_.push_back(std::move(entry));
  const Ticket ticket = ++submitted_;
  last_queued_ = ticket;
  if (RunningOn::is(*this)) last_follow_up_ = ticket;
  if (entries_.size() == 1) {
    ++queues_with_entries;
    first_queued_ = ticket;
  }
  lock.unlock();
  work_.notify();
  // Programs rely on work on the default stream being complete when its launch returns.
  if (is_default_ && !is_in_task()) settle(ticket);
  return ticket;
}

void Queue::serve() {
  for (;;) {
    const bool has_turn = work_.wait([&] { return first_queued_ == finished_ + 1; }, after(kThreadLinger));
    std::unique_lock lock(lock_);
    if (entries_.empty()) {
      has_thread_ = false;
      return;
    }
    if (!has_turn) continue;
    const Ticket ticket = first_queued_;
    const Entry& entry = entries_.front();
    lock.unlock();
    const Task& task = *entry.task;
    if (task.may_block()) open_ended_ = ticket;
    if (ticket > last_cancelled_ || is_signal(task)) run(task, &entry);

    lock.lock();
    Entry done = std::move(entries_.front());
    entries_.pop_front();
    first_queued_ = entries_.empty() ? 0 : ticket + 1;
    if (entries_.empty()) --queues_with_entries;
    lock.unlock();
    done = {};  // Its code may be unloaded once the host knows that it is done.
    finish(ticket);
  }
}

// If not, finish() will tell when it does.
bool Queue::reaches(Ticket ticket) {
  if (finished_ >= ticket) return true;
  for (Ticket first = awaited_; first > ticket && !awaited_.compare_exchange_weak(first, ticket);) {
  }
  return finished_ >= ticket;
}

bool Queue::wait_for(Ticket ticket, Deadline deadline) {
  if (finished_ >= ticket) return true;
  check(!RunningOn::is(*this), ACL_ERROR_RT_PARAM_INVALID, "a callback must not wait for its own stream");
  return progress_.wait([&] { return reaches(ticket); }, deadline);
}

bool Queue::drain(Deadline deadline) {
  return wait_for(last_ticket(), deadline) && wait_for(last_follow_up_, deadline);
}

void Queue::cancel() {
  last_cancelled_ = last_ticket();
  announce();
}

std::exception_ptr Queue::fault() {
  const std::lock_guard lock(lock_);
  return fault_;
}

std::exception_ptr Queue::take_fault(const std::exception_ptr& only) {
  const std::lock_guard lock(lock_);
  if (only && fault_ != only) return nullptr;
  has_fault_ = false;
  return std::exchange(fault_, nullptr);
}

bool Queue::any_has_queued_tasks() { return queues_with_entries != 0; }

void Queue::give_up_on(Ticket ticket) {
  given_up_ = ticket;
  progress_.notify();
}

bool Queue::settle(Ticket ticket) {
  const auto is_stuck = [&] { return given_up_ == finished_ + 1 || blocked_at_ == announced; };
  for (;;) {
    const Ticket before = finished_;
    if (progress_.wait([&] { return reaches(ticket) || is_stuck(); }, after(kPatience))) return finished_ >= ticket;
    if (finished_ == before && open_ended_ == before + 1) give_up_on(before + 1);
  }
}

bool Queue::is_cancelled() const {
  const std::atomic<bool>* stop = running->stop_;
  return finished_ < last_cancelled_ || failure().has_stopped() || (stop != nullptr && *stop);
}

void Queue::check_not_cancelled(const char* what) const {
  check(!is_cancelled(), ACL_ERROR_RT_STREAM_ABORT, what, " was cancelled");
}

void Queue::block_until(FunctionRef<bool()> ready, const char* what, Deadline deadline, bool polls) {
  bool is_ready = false;
  const auto ends = [&] {
    const uint64_t seen = announced;
    is_ready = ready();
    if (is_ready || is_cancelled()) return true;
    if (blocked_at_.exchange(seen) != seen) progress_.notify();
    return false;
  };
  await_or_poll(ends, deadline, polls);
  blocked_at_ = 0;
  if (!is_ready) check_not_cancelled("a wait");
  check(is_ready, ACL_ERROR_RT_WAIT_TIMEOUT, "the wait for ", what, " on stream ", id_.load(), " timed out");
}

void Queue::forget_threads() {
  known_thread_id = 0;
  if (RunningOn::is(*this)) return;
  if (!entries_.empty()) --queues_with_entries;
  for (const Entry& entry : std::exchange(entries_, {})) {
    if (is_signal(*entry.task)) run(*entry.task, &entry);
  }
  has_thread_ = false;
  first_queued_ = 0;
  blocked_at_ = 0;
  finished_ = last_ticket();
  std::construct_at(&work_);
  std::construct_at(&progress_);
}

}  // namespace opapi::runtime
