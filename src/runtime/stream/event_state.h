// What an event stands for, and the tasks that record it and wait for it.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <memory>

#include "runtime/stream/capture.h"
#include "runtime/stream/queue.h"
#include "runtime/stream/shared_words.h"

namespace opapi::runtime {

// The records of an event that several processes have, numbered from 1 in the order of their calls.
class SharedRecords {
 public:
  SharedRecords();
  explicit SharedRecords(uint64_t token);

  uint64_t token() const { return words_.file.token(); }

  uint64_t add() const { return ++words_[0]; }
  uint64_t latest() const { return words_[0]; }
  void reach(uint64_t number) const;
  bool is_reached(uint64_t number) const { return words_[slot_of(number)] >= number; }

 private:
  // So many records may be under way at once.
  static constexpr uint64_t kSlots = 8191;
  static uint64_t slot_of(uint64_t number) { return 1 + number % kSlots; }

  SharedWords words_;
};

// One record of an event.
struct Mark {
  // On the running stream, now.
  void reach();

  bool is_reached() const { return reached || (is_foreign() && shared->is_reached(number)); }

  // Another process made the record, so nothing announces it, and the members below stay empty.
  bool is_foreign() const { return shared && process == 0; }

  // What a waiter learns, once it is reached.
  observe::Clock clock_for_waiter() const { return is_foreign() ? observe::clock_of(observe::kAllStreams) : clock; }

  std::shared_ptr<const SharedRecords> shared;
  uint64_t number = 0;
  int32_t process = 0;

  // These hold once it is reached.
  std::atomic<bool> reached{false};
  std::chrono::steady_clock::time_point time;
  Queue* queue = nullptr;
  FailureStop* failure = nullptr;
  std::exception_ptr fault;
  observe::Clock clock;
};

// A record inside a capture, which only orders the graph's tasks.
struct CapturedMark {
  std::shared_ptr<Capture> capture;
  Progress progress;
};

// Pairs records with waits in the order in which the program makes them, however far its streams lag behind.
class EventState {
 public:
  // `awaits_record` says that a wait before the first record, or after a reset, is for the next record.
  explicit EventState(bool awaits_record, std::shared_ptr<const SharedRecords> shared = nullptr)
      : awaits_record_(awaits_record), shared_(std::move(shared)) {}

  std::shared_ptr<Mark> record();
  void record_in_capture(CapturedMark mark);
  void reset();

  bool was_recorded() const { return was_recorded_; }
  const SharedRecords* shared() const { return shared_.get(); }

  // Null if there is nothing to wait for.
  std::shared_ptr<Mark> mark_to_wait_for();

  // The latest record since a reset is one of these two, if there is any. One in a capture ends with the capture.
  std::shared_ptr<Mark> latest();
  CapturedMark latest_in_capture();

 private:
  void follow_other_processes();

  const bool awaits_record_;
  const std::shared_ptr<const SharedRecords> shared_;
  std::atomic<bool> was_recorded_{false};
  std::shared_ptr<Mark> latest_;
  CapturedMark captured_;
  std::shared_ptr<Mark> awaited_;               // What a wait is for, until the next reset.
  std::deque<std::shared_ptr<Mark>> promised_;  // Waited for, and not yet recorded.
};

class ReachMark final : public Task {
 public:
  explicit ReachMark(std::shared_ptr<Mark> mark) : mark_(std::move(mark)) {}

  void run() const override { mark_->reach(); }
  bool only_orders() const override { return true; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<ReachMark>(*this); }

 private:
  std::shared_ptr<Mark> mark_;
};

class AwaitMark final : public Task {
 public:
  // A timeout of 0 never expires. The task holds `receipt` until it is done, by which its event counts its waits.
  AwaitMark(std::shared_ptr<Mark> mark, uint32_t seconds, std::shared_ptr<void> receipt = nullptr)
      : mark_(std::move(mark)), seconds_(seconds), receipt_(std::move(receipt)) {}

  void run() const override;
  bool may_block() const override { return !mark_->is_reached(); }
  bool only_orders() const override { return true; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<AwaitMark>(*this); }

 private:
  std::shared_ptr<Mark> mark_;
  uint32_t seconds_;
  std::shared_ptr<void> receipt_;
};

// A step of a graph that records, awaits or resets an event outside it, anew in each replay.
class ExternalStep final : public Task {
 public:
  enum Action : uint8_t { kRecord, kWait, kReset };

  // Whether it counts as made when the graph is launched, like a call of the program, or when its turn comes.
  enum Timing : uint8_t { kAtLaunch, kInTurn };

  ExternalStep(std::shared_ptr<EventState> event, Action action, Timing timing, uint32_t seconds = 0)
      : event_(std::move(event)), action_(action), timing_(timing), seconds_(seconds) {}

  bool acts_at_launch() const { return timing_ == kAtLaunch; }

  // Acts on the event, and returns what is left for the stream to do, if anything.
  std::unique_ptr<Task> act() const;

  void run() const override;
  bool may_block() const override { return action_ == kWait; }
  bool only_orders() const override { return true; }
  void describe(observe::Description& description) const override;
  std::unique_ptr<Task> clone() const override { return std::make_unique<ExternalStep>(*this); }

 private:
  std::shared_ptr<EventState> event_;
  Action action_;
  Timing timing_;
  uint32_t seconds_;
};

}  // namespace opapi::runtime
