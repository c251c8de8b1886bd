// The order of one stream's tasks. A task runs on the thread that launches it if the queue is idle and the task cannot
// block. Any other waits for the queue's own thread, which starts on demand and ends when it has had no work for a
// while.
#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <memory>

#include "base/process_lock.h"
#include "base/signal.h"
#include "runtime/observation/observer.h"
#include "runtime/stream/failure.h"
#include "runtime/stream/stream.h"

namespace opapi::runtime {

// Counts a queue's tasks from 1.
using Ticket = uint64_t;

// Never destroyed: its stream's slot is recycled.
class Queue {
 public:
  struct Identity {
    observe::StreamId id = 0;
    aclrtContext context = nullptr;
    int32_t device = 0;
    FailureStop* failure = nullptr;  // The context's.
    bool is_default = false;
  };

  // For a new stream. The queue must be idle.
  void reset(const Identity& identity);
  Identity identity() const { return {id_, context_, device_, failure_, is_default_}; }
  FailureStop& failure() const { return *failure_; }

  Ticket push(const Task& task);

  Ticket last_ticket() const { return submitted_.load(std::memory_order_acquire); }
  bool is_idle() const { return finished_.load(std::memory_order_acquire) >= last_ticket(); }

  // Whether a task is running on the thread that launched it.
  bool holds_a_launcher() const { return !is_idle() && first_queued_ != finished_ + 1; }

  // False at the deadline.
  bool wait_for(Ticket ticket, Deadline deadline);

  // Waits for the tasks so far, and for those that they launch on this queue themselves.
  bool drain(Deadline deadline);

  // Drops the tasks that have not begun, and ends the wait of the one that has.
  void cancel();
  Ticket last_cancelled_ticket() const { return last_cancelled_; }

  // The first fault that no synchronisation has collected.
  bool has_fault() const { return has_fault_.load(std::memory_order_acquire); }
  std::exception_ptr fault();
  // Returns and clears it, unless `only` is another.
  std::exception_ptr take_fault(const std::exception_ptr& only = nullptr);

  // Waits for the queued tasks up to `ticket`, for as long as they get on by themselves: not for one that waits for
  // something, nor for one that has run for so long that it may be polling. True if they are done.
  bool settle(Ticket ticket);
  Ticket last_queued_ticket() const { return last_queued_; }
  static bool any_has_queued_tasks();

  // In a forked child, which has none of the parent's threads.
  void forget_threads();

  // The rest is for the running task.

  // Sleeps until `ready`, which is asked again after each announce() and, if it `polls`, now and then. Fails with
  // `what` in the message at the deadline, or when the task is cancelled.
  void block_until(FunctionRef<bool()> ready, const char* what, Deadline deadline = kNever, bool polls = false);

  // Fails if the task was cancelled, with `what` in the message.
  void check_not_cancelled(const char* what) const;

  // The task is the program's own code, which may wait for the thread that would settle the queue.
  void leave_unsettled() { give_up_on(finished_ + 1); }

 private:
  struct Entry {
    std::unique_ptr<Task> task;
    observe::Clock host_clock;  // What the host had waited for at the launch.
    uint32_t launcher = 0;
  };

  Ticket enqueue(const Task& task);
  // Without an entry, the task was launched just now.
  void run(const Task& task, const Entry* entry);
  void run_checked(const Task& task, const Entry* entry) const;
  void keep_fault(uint32_t launcher);
  bool is_cancelled() const;
  void finish(Ticket ticket);
  void serve();
  bool reaches(Ticket ticket);
  void give_up_on(Ticket ticket);

  // Whoever goes through all of a context's streams may read these while another thread recycles the slot.
  std::atomic<observe::StreamId> id_{0};
  std::atomic<aclrtContext> context_{nullptr};
  std::atomic<int32_t> device_{0};
  std::atomic<FailureStop*> failure_{nullptr};
  std::atomic<bool> is_default_{false};

  std::atomic<bool> has_fault_{false};

  ProcessLock lock_;
  std::deque<Entry> entries_;  // The one that the thread is running stays in front.
  std::exception_ptr fault_;
  bool has_thread_ = false;

  std::atomic<Ticket> submitted_{0};
  std::atomic<Ticket> finished_{0};
  std::atomic<Ticket> first_queued_{0};  // Zero while there are no entries.
  std::atomic<Ticket> last_queued_{0};
  std::atomic<Ticket> last_follow_up_{0};  // The last that one of its own tasks launched.
  std::atomic<Ticket> last_cancelled_{0};
  std::atomic<Ticket> open_ended_{0};  // The latest that began and may block.
  std::atomic<Ticket> given_up_{0};
  std::atomic<Ticket> awaited_{UINT64_MAX};  // The first that someone waits for.
  std::atomic<uint64_t> blocked_at_{0};      // The announcements that the blocked task has seen; else zero.
  Signal work_;
  Signal progress_;
};

// The queue whose task this thread runs, for as long as this lives. A step of a graph also stops when `stop` is set.
class RunningOn {
 public:
  explicit RunningOn(Queue& queue, const std::atomic<bool>* stop = nullptr);
  RunningOn(const RunningOn&) = delete;
  ~RunningOn();

  static Queue& queue();
  static bool is(const Queue& queue);

 private:
  friend class Queue;

  Queue& queue_;
  const std::atomic<bool>* stop_;
  const RunningOn* outer_;
};

// Runs a task or a step of one, under the observers.
void run_observed(observe::StreamId stream, const Task& task);

// From now on, the waiter comes after all that the clock knows of.
inline void tell_checker_of_wait(observe::StreamId waiter, const observe::Clock& clock) {
  if (observe::checking()) observe::observers().waited(waiter, clock);
}

// Tells blocked tasks, and hosts that wait for events or reports, that something has changed.
void announce();
uint64_t announcements();
bool await_announcement(FunctionRef<bool()> ready, Deadline deadline);

// The same, but if it `polls`, `ready` is also asked now and then, for what nothing announces.
void await_or_poll(FunctionRef<bool()> ready, Deadline deadline, bool polls);

}  // namespace opapi::runtime
