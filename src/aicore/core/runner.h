// The inside of a Gang: its cores and the host threads that run them.
#pragma once

#include <pthread.h>

#include <vector>

#include "aicore/core/fiber.h"
#include "aicore/core/gang.h"
#include "aicore/core/pipe_flags.h"
#include "aicore/core/spin.h"

namespace opapi::aicore {

// A core with a fiber. It runs one block after another, so only a block that waits keeps buffers of its own.
struct Gang::Runner : CoreState {
  // An abandoned core was stopped by a signal, where no exception can be thrown.
  enum class State : uint8_t { kIdle, kWaiting, kPolling, kAbandoned };

  // The watchdog asks the first two, and the core answers. At kLastChance, a core that repeats itself stops.
  enum class Sample : uint8_t { kWanted, kLastChance, kNew, kRepeated };

  // Why and where a core was stopped.
  struct Stop {
    bool is_timeout = false;
    const void* address = nullptr;  // Of a wild access.
    std::array<uintptr_t, 24> returns{};
    size_t depth = 0;
  };

  bool is_asked() const { return sample.load(std::memory_order_relaxed) <= Sample::kLastChance; }

  // Answers the watchdog, and returns whether the core must stop.
  bool answer(uint64_t fingerprint);

  Fiber fiber{serve, this};
  State state = State::kIdle;
  Verdict verdict = Verdict::kGoOn;
  const FunctionRef<bool(Signals*)>* try_take = nullptr;
  std::atomic<int64_t> id{0};  // For the watchdog.
  std::atomic<Sample> sample{Sample::kNew};
  std::atomic<bool> needs_signal{false};  // It did not answer by itself last time.
  SeenStates seen;
  Stop stop;
  PipeFlags flags;
};

// Its links are under the gang's lock.
struct Gang::Worker {
  std::list<Runner> current;  // At most one.
  pthread_t thread = pthread_self();
  Worker* next = nullptr;
  bool is_linked = false;
};

}  // namespace opapi::aicore
