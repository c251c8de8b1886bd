#include "aicore/core/gang.h"

#include <algorithm>
#include <cinttypes>

#include "aicore/core/fiber.h"
#include "aicore/core/relief.h"
#include "aicore/core/sync_notes.h"
#include "base/process_lock.h"
#include "runtime/thread_pool.h"

namespace opapi::aicore {
namespace {

// More than any chip has. Further cores start only when one of these ends, as on the chip.
constexpr int64_t kMostSuspended = 256;

// Ordinary kernels also read memory in the ways that a busy wait does, so a core yields only after this many reads.
constexpr uint32_t kPollsPerYield = 256;

// Unwinds a core after another one has failed.
struct Cancelled {};

ProcessLock idle_lock;

void move_first(auto& from, auto& to) { to.splice(to.end(), from, from.begin()); }

}  // namespace

// A core with a fiber. It runs one block after another, so only a block that waits keeps buffers of its own.
struct Gang::Runner : CoreState {
  enum class State : uint8_t { kIdle, kWaiting, kPolling };

  Fiber fiber{serve, this};
  State state = State::kIdle;
  Verdict verdict = Verdict::kGoOn;
  const FunctionRef<bool(Signals*)>* try_take = nullptr;
};

Gang::Gang(const Grid& grid, int cubes_per_block, int vectors_per_block, Kernel cube_kernel, Kernel vector_kernel)
    : grid_(grid),
      cubes_per_block_(cubes_per_block),
      vectors_per_block_(vectors_per_block),
      cube_kernel_(cube_kernel),
      vector_kernel_(vector_kernel) {}

Gang::~Gang() = default;

// The most recently used first, whose buffers are still in the host's caches.
std::list<Gang::Runner>& Gang::idle_runners() {
  static auto* const runners = new std::list<Runner>;
  return *runners;
}

void Gang::run() {
  const auto status = [this] {
    const std::lock_guard lock(mutex_);
    return Relief::Status{next_id_ + turns_, next_id_ < size() || !ready_.empty() || !polling_.empty()};
  };
  const auto serve_cores = [this] { work(); };
  {
    const Relief relief(status, serve_cores);
    runtime::parallel_for(std::min<int64_t>(size(), runtime::thread_count()), [this](int64_t) { work(); });
  }
  if (error_) std::rethrow_exception(error_);
}

// No worker depends on another having started, so the pool may also run them one after the other.
void Gang::work() {
  std::list<Runner> current;
  while (take_next(current)) {
    make_current(current.front());
    current.front().fiber.resume();
    file_away(current);
  }
}

bool Gang::take_next(std::list<Runner>& next) {
  std::unique_lock lock(mutex_);
  while (next.empty()) {
    const auto suspended = static_cast<int64_t>(waiting_.size() + polling_.size());
    if (!ready_.empty()) {
      move_first(ready_, next);
    } else if (next_id_ < size() && suspended < kMostSuspended) {
      const std::lock_guard pool(idle_lock);
      try {
        if (idle_runners().empty()) idle_runners().emplace_back();
        move_first(idle_runners(), next);
        next.front().gang = this;
      } catch (const std::bad_alloc&) {
        record_failure(size(), std::current_exception());
      }
    } else if (!polling_.empty()) {
      move_first(polling_, next);
    } else if (waiting_.empty()) {
      return false;  // Every core that is left has a worker.
    } else if (running_ == 0) {
      waiting_.sort([this](const Runner& a, const Runner& b) { return id_of(a) < id_of(b); });
      move_first(waiting_, next);
      next.front().verdict = Verdict::kDeadlock;
    } else {
      changed_.wait(lock);
    }
  }
  if (error_) next.front().verdict = Verdict::kCancelled;
  ++running_;
  ++turns_;
  return true;
}

// Only now that the fiber has left its stack may another worker find it.
void Gang::file_away(std::list<Runner>& suspended) {
  Runner& runner = suspended.front();
  const std::lock_guard lock(mutex_);
  --running_;
  if (runner.state == Runner::State::kIdle) {
    const std::lock_guard pool(idle_lock);
    idle_runners().splice(idle_runners().begin(), suspended);
  } else if (runner.state == Runner::State::kPolling) {
    move_first(suspended, polling_);
  } else {
    move_first(suspended, error_ || (*runner.try_take)(signals()) ? ready_ : waiting_);
  }
  if (waiting_.empty() || running_ == 0) changed_.notify_all();
}

void Gang::serve(void* argument) {
  Runner& runner = *static_cast<Runner*>(argument);
  for (;;) {
    runner.gang->run_unstarted(runner);
    runner.state = Runner::State::kIdle;
    runner.fiber.suspend();
  }
}

void Gang::run_unstarted(Runner& runner) {
  for (int64_t id = next_id_++; id < size(); id = next_id_++) {
    runner.verdict = Verdict::kGoOn;
    try {
      runner.begin_block(grid_, id / cores_per_block());
      runner.kind = kind_of(id);
      if (runner.kind == CoreKind::kVector) {
        runner.sub_block = static_cast<int32_t>(id % cores_per_block() - cubes_per_block_);
        runner.sub_block_count = vectors_per_block_;
      }
      runner.kind == CoreKind::kCube ? cube_kernel_() : vector_kernel_();
      runner.end_block();
    } catch (const Cancelled&) {
      return;
    } catch (...) {
      const std::lock_guard lock(mutex_);
      record_failure(id, std::current_exception());
    }
  }
}

void Gang::record_failure(int64_t id, std::exception_ptr error) {
  if (!error_ || id < failed_id_) {
    error_ = std::move(error);
    failed_id_ = id;
  }
  next_id_ = size();
  ready_.splice(ready_.end(), waiting_);
  changed_.notify_all();
}

Signals* Gang::signals() {
  signals_.resize(size());
  return signals_.data();
}

void Gang::signal(FunctionRef<bool(Signals*)> change) {
  core_state().publish_writes();
  const std::lock_guard lock(mutex_);
  if (!change(signals())) return;
  // What one core takes may be what an earlier one in the list waits for.
  for (size_t before = 0; before != waiting_.size();) {
    before = waiting_.size();
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      const auto runner = next++;
      if ((*runner->try_take)(signals())) ready_.splice(ready_.end(), waiting_, runner);
    }
  }
  if (!ready_.empty()) changed_.notify_all();
}

void Gang::wait(const char* what, int64_t number, FunctionRef<bool(Signals*)> try_take) {
  if (const std::lock_guard lock(mutex_); try_take(signals())) return;
  auto& runner = static_cast<Runner&>(core());
  runner.state = Runner::State::kWaiting;
  runner.try_take = &try_take;
  suspend(runner);
  if (runner.verdict != Verdict::kDeadlock) return;
  constexpr const char* kCause = "and every other core has ended or waits too";
  if (number < 0) fault("deadlock: this core waits in %s, %s", what, kCause);
  fault("deadlock: this core waits in %s %" PRId64 ", %s", what, number, kCause);
}

void Gang::yield() {
  auto& runner = static_cast<Runner&>(core());
  runner.state = Runner::State::kPolling;
  suspend(runner);
}

void Gang::suspend(Runner& runner) {
  // The exception in flight belongs to this host thread, and a destructor could not throw another.
  if (std::uncaught_exceptions() > 0) {
    runner.verdict = Verdict::kGoOn;
    return;
  }
  runner.publish_writes();
  runner.fiber.suspend();
  if (runner.verdict == Verdict::kCancelled) throw Cancelled();
}

void share_thread() {
  CoreState& state = core_state();
  if (state.gang != nullptr && ++state.registers().polls % kPollsPerYield == 0) state.gang->yield();
}

void poll(const void* /*address*/) {
  share_thread();
  if (is_watched()) note_poll();
}

}  // namespace opapi::aicore
