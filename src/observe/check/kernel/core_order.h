// Which instructions of other cores are sure to have ended before a core's next one begins.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "observe/check/kernel/pipes.h"

namespace opapi::observe {

struct CoreId {
  // More than any chip has cores. Further ones share slots and count time from later starts, which orders too much
  // but never too little.
  static constexpr int64_t kSlots = 128;

  aicore::CoreKind kind = aicore::CoreKind::kVector;
  int64_t index = 0;
  int64_t number = 0;  // Among all the cores of the launch.

  size_t slot() const { return number % kSlots; }
  uint64_t start_time() const { return static_cast<uint64_t>(number / kSlots) << 40U; }
  bool operator==(const CoreId& other) const { return number == other.number; }
};

// "vector core 3"
void append_text(std::string& text, CoreId core);

// An instruction of any core.
struct Deed {
  Action action;
  CoreId core;
  uint64_t writes = 0;  // The launch's count of writes by then.
};

// "DataCopy at add.asc:12 on vector core 3"
void append_text(std::string& text, const Deed& deed);

// What a core knows to have ended. Copies are cheap.
class Knowledge {
 public:
  bool covers(const Deed& deed) const {
    return deed.writes <= writes_ || deed.action.time <= time_of(deed.core, deed.action.pipe);
  }
  uint64_t time_of(CoreId core, pipe_t pipe) const;

  // What a core passes on when it signals.
  Knowledge with(CoreId core, const Pipes::Clock& ended) const;
  void learn(const Knowledge& other);

  // For a core that may have waited in a way that nobody saw.
  void assume_all_until(uint64_t writes) { writes_ = writes; }

 private:
  using Clocks = std::vector<Pipes::Clock>;  // By slot.

  void add_to(Clocks& clocks) const;

  std::shared_ptr<const Clocks> shared_;
  size_t latest_slot_ = 0;
  Pipes::Clock latest_{};  // Kept apart, so that a signal need not copy the rest.
  uint64_t writes_ = 0;
};

// Carries knowledge along a launch's flags, barriers and mailboxes.
class Channels {
 public:
  void send(CoreId sender, int flag, Knowledge known);
  void deliver(std::span<const int64_t> senders, int flag, std::span<const int64_t> receivers, int as_flag);
  Knowledge take(CoreId receiver, int flag);

  void fill(uintptr_t mailbox, const Knowledge& known);
  Knowledge look_into(uintptr_t mailbox);

 private:
  using Queues = std::map<std::pair<int64_t, int>, std::deque<Knowledge>>;  // By core and flag.

  static Knowledge pop(Queues& queues, int64_t core, int flag);

  std::mutex mutex_;
  Queues sent_;
  Queues delivered_;
  std::map<uintptr_t, Knowledge> mailboxes_;
};

}  // namespace opapi::observe
