// A stream as events, graphs and contexts see it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "runtime/stream/queue.h"

namespace opapi::runtime {

class Capture;

// What a stream keeps only to give it back. The host's threads have no priorities.
struct StreamSettings {
  void reset(uint32_t new_priority, uint32_t new_flags);
  void set_priority(uint32_t asked);

  std::atomic<uint32_t> flags{0};
  std::atomic<uint32_t> priority{0};
  std::atomic<uint32_t> tag{0};
  std::atomic<bool> checks_overflow{false};
  std::atomic<bool> caches_op_info{false};
};

class Stream {
 public:
  // Null unless the stream is being captured.
  std::shared_ptr<Capture> capture() { return is_captured() ? locked_capture() : nullptr; }
  bool is_captured() const { return is_captured_.load(std::memory_order_acquire); }

  // Sets the capture if it is now `expected`, and says whether it was.
  bool replace_capture(const std::shared_ptr<Capture>& expected, std::shared_ptr<Capture> next);

  // Returns 0 if the task was recorded in a capture.
  Ticket submit(const Task& task);

  std::atomic<aclrtContext> context{nullptr};
  aclrtStream handle = nullptr;
  Queue queue;
  StreamSettings settings;

 private:
  std::shared_ptr<Capture> locked_capture();

  std::atomic<bool> is_captured_{false};
  ProcessLock capture_lock_;
  std::shared_ptr<Capture> capture_;
};

aclrtStream create_stream(aclrtContext context, bool is_default);
void destroy_stream(aclrtStream handle, bool force = false);

// Null if the stream was destroyed.
Stream* find_stream(aclrtStream handle);

// A stream that the thread may put work on: one of its current context. Null means that context's default stream.
Stream& stream_for_work(aclrtStream handle);

// Waiting and asking reach the streams of every context.
Stream& stream_to_watch(aclrtStream handle);

// Waits for the stream, then throws its fault, once.
void synchronize(Stream& stream, Deadline deadline);

// The end of any synchronisation: throws what the checker has found.
void end_synchronisation();

// Waits for a context's streams, or with `force` drops their work, and logs the faults that no synchronisation
// collected.
void drain_streams(aclrtContext context, bool force);

// Queue::settle for every stream. It comes before a call that a program may have forgotten to synchronise for, and
// that a short kernel on the chip would have beaten. True if all the work that was queued is done.
bool settle_streams();

}  // namespace opapi::runtime
