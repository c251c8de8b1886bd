// A stream as events, graphs and contexts see it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/device/claim.h"
#include "runtime/stream/queue.h"

namespace opapi::runtime {

class Capture;
struct Context;

// Takes a stream's tasks in place of its queue: a capture, an update, or the list of a persistent stream.
class Recorder {
 public:
  virtual ~Recorder() = default;

  virtual void add(aclrtStream stream, const Task& task) = 0;

  // Fails while the program must not destroy the stream.
  virtual void check_may_destroy_stream() const {}

  // The stream has gone.
  virtual void abandon() {}
};

inline constexpr int32_t kLeastPriority = 7;

// What a stream keeps only to give it back. The host's threads have no priorities.
struct StreamSettings {
  void reset(uint32_t new_priority, uint32_t new_flags);
  void set_priority(uint32_t asked);

  std::atomic<uint32_t> flags{0};
  std::atomic<uint32_t> priority{0};
  std::atomic<uint32_t> tag{0};
  std::atomic<bool> stops_on_failure{false};  // Its context's FailureStop acts on it.
  std::atomic<bool> checks_overflow{false};
  std::atomic<bool> caches_op_info{false};
};

class Stream {
 public:
  // Null unless the stream has a recorder of that type.
  template <class Type = Recorder>
  std::shared_ptr<Type> recorder() const {
    return has_recorder() ? std::dynamic_pointer_cast<Type>(locked_recorder()) : nullptr;
  }
  bool has_recorder() const { return has_recorder_.load(std::memory_order_acquire); }

  // Sets the recorder if it is now `expected`, and says whether it was.
  bool replace_recorder(const Recorder* expected, std::shared_ptr<Recorder> next);

  // Null unless the stream is being captured.
  std::shared_ptr<Capture> capture() const;
  bool is_captured() const { return has_recorder() && capture() != nullptr; }

  // Returns 0 if a recorder took the task.
  Ticket submit(const Task& task);

  // The last step of that, for a caller that has made its checks and has changed something since.
  Ticket push(const Task& task);

  int32_t device() const { return queue.identity().device; }
  FailureStop& failure() const { return queue.failure(); }

  // Null once the context has released the stream, which can then only be destroyed.
  std::atomic<aclrtContext> context{nullptr};
  aclrtStream handle = nullptr;
  Queue queue;
  StreamSettings settings;
  std::unique_ptr<Claim> claim;

 private:
  std::shared_ptr<Recorder> locked_recorder() const;

  std::atomic<bool> has_recorder_{false};
  mutable ProcessLock recorder_lock_;
  std::shared_ptr<Recorder> recorder_;
};

// The program's callbacks are not told: they must not run under a lock.
Stream& create_stream(const Context& context, bool is_default);
void tell_program_of_new_stream(aclrtStream handle);

// The first fails, and the second gives null, if the stream was destroyed. Neither needs a context.
Stream& live_stream(aclrtStream handle);
Stream* find_stream(aclrtStream handle);

// A stream that the thread may put work on: one of its current context. Null means that context's default stream.
Stream& stream_for_work(aclrtStream handle);

// Waiting and asking reach the streams of every context.
Stream& stream_to_watch(aclrtStream handle);

// The same as stream_for_work, but null is refused.
Stream& named_stream_for_work(aclrtStream handle);

void check_not_captured(const Stream& stream);

// Waits for the stream, then throws its fault.
void synchronize(Stream& stream, Deadline deadline);

// The end of any synchronisation: throws what the checker has found.
void end_synchronisation();

// Waits for a context's streams, or with `force` drops their work, and logs the faults that no synchronisation
// collected.
void drain_streams(const Context& context, bool force);

// Drops the work of a context's streams, and lets them go on if a fault has stopped them.
void abort_streams(const Context& context);
void check_chip_aborts_tasks();

// The end of a context: its streams take no more work. That may happen under a lock, and the rest must not.
std::vector<Stream*> detach_streams(const Context& context);
void release_streams(const std::vector<Stream*>& detached);

// How far the program's threads have got with their launches on a device.
struct Launches {
  Ticket so_far = 0;
  bool one_is_running = false;
};
Launches launches_on(int32_t device);

// Queue::settle for every stream. It comes before a call that a program may have forgotten to synchronise for, and
// that a short kernel on the chip would have beaten. True if all the work that was queued is done.
bool settle_streams();

}  // namespace opapi::runtime
