#include "runtime/stream/event_state.h"

#include <unistd.h>

#include <mutex>
#include <utility>

#include "runtime/arguments.h"

namespace opapi::runtime {
namespace {

constexpr const char* kSharedPurpose = "event";

ProcessLock events_lock;

}  // namespace

SharedRecords::SharedRecords() : words_(kSharedPurpose, 1 + kSlots) { words_.file.admit_all(); }

SharedRecords::SharedRecords(uint64_t token) : words_(kSharedPurpose, token, "handle") {}

void SharedRecords::reach(uint64_t number) const {
  const std::atomic_ref<uint64_t> slot = words_[slot_of(number)];
  for (uint64_t seen = slot; seen < number && !slot.compare_exchange_weak(seen, number);) {
  }
}

// A forked child repeats the task that its parent was running, and runs the records that its parent had queued.
void Mark::reach() {
  if (reached) return;
  queue = &RunningOn::queue();
  failure = &queue->failure();
  time = std::chrono::steady_clock::now();
  if (queue->has_fault()) fault = queue->fault();
  clock = observe::clock_of(queue->identity().id);
  if (shared && process == getpid()) shared->reach(number);
  reached = true;
  announce();
}

std::shared_ptr<Mark> EventState::record() {
  const std::lock_guard lock(events_lock);
  captured_ = {};
  if (promised_.empty()) {
    awaited_ = latest_ = std::make_shared<Mark>();
  } else {
    latest_ = std::move(promised_.front());
    promised_.pop_front();
  }
  if (shared_) {
    latest_->shared = shared_;
    latest_->number = shared_->add();
    latest_->process = getpid();
  }
  was_recorded_ = true;
  return latest_;
}

void EventState::record_in_capture(CapturedMark mark) {
  const std::lock_guard lock(events_lock);
  captured_ = std::move(mark);
  awaited_ = latest_ = nullptr;
}

void EventState::reset() { record_in_capture({}); }

void EventState::follow_other_processes() {
  const uint64_t number = shared_ ? shared_->latest() : 0;
  if (number == 0 || (latest_ && latest_->number == number)) return;
  awaited_ = latest_ = std::make_shared<Mark>();
  latest_->shared = shared_;
  latest_->number = number;
}

std::shared_ptr<Mark> EventState::mark_to_wait_for() {
  const std::lock_guard lock(events_lock);
  follow_other_processes();
  if (!awaited_ && awaits_record_) awaited_ = promised_.emplace_back(std::make_shared<Mark>());
  return awaited_;
}

std::shared_ptr<Mark> EventState::latest() {
  const std::lock_guard lock(events_lock);
  follow_other_processes();
  return latest_;
}

CapturedMark EventState::latest_in_capture() {
  const std::lock_guard lock(events_lock);
  if (captured_.capture && !captured_.capture->open()) captured_ = {};
  return captured_;
}

void AwaitMark::run() const {
  Queue& queue = RunningOn::queue();
  const auto is_reached = [&] { return mark_->is_reached(); };
  if (!is_reached()) queue.block_until(is_reached, "an event", after_seconds(seconds_), mark_->is_foreign());
  tell_checker_of_wait(queue.identity().id, mark_->clock_for_waiter());
}

std::unique_ptr<Task> ExternalStep::act() const {
  if (action_ == kRecord) return std::make_unique<ReachMark>(event_->record());
  if (action_ == kReset) {
    event_->reset();
    return nullptr;
  }
  std::shared_ptr<Mark> mark = event_->mark_to_wait_for();
  return mark ? std::make_unique<AwaitMark>(std::move(mark), seconds_) : nullptr;
}

void ExternalStep::run() const {
  if (const std::unique_ptr<Task> rest = act()) rest->run();
}

void ExternalStep::describe(observe::Description& description) const {
  constexpr const char* kNames[] = {"aclrtRecordEvent", "aclrtStreamWaitEvent", "aclrtResetEvent"};
  description.name = kNames[action_];
}

}  // namespace opapi::runtime
