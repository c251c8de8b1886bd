#include "aicore/core/gang.h"

#include <algorithm>
#include <utility>

#include "aicore/core/relief.h"
#include "aicore/core/runner.h"
#include "aicore/core/sync_notes.h"
#include "base/process_lock.h"
#include "base/text.h"
#include "runtime/config/environment.h"
#include "runtime/thread_pool.h"

namespace opapi::aicore {
namespace {

// More than any chip has. Further cores start only when one of these ends, as on the chip.
constexpr int64_t kMostSuspended = 256;

// Ordinary kernels also read memory in the ways that a busy wait does, so a core yields only after this many reads.
constexpr uint32_t kPollsPerYield = 256;

// Unwinds a core after another one has failed.
struct Cancelled {};

// A deadlock's message names this many of the cores that have ended.
constexpr int64_t kMostNamed = 4;

ProcessLock idle_lock;

// For signal handlers.
[[gnu::tls_model("initial-exec")]] thread_local CoreState* resumed = nullptr;

void move_first(auto& from, auto& to) { to.splice(to.end(), from, from.begin()); }

}  // namespace

Gang::Gang(const Grid& grid, int cubes_per_block, int vectors_per_block, Kernel cube_kernel, Kernel vector_kernel)
    : grid_(grid),
      cubes_per_block_(cubes_per_block),
      vectors_per_block_(vectors_per_block),
      cube_kernel_(cube_kernel),
      vector_kernel_(vector_kernel),
      poll_timeout_seconds_(runtime::environment().poll_timeout_seconds) {}

Gang::~Gang() = default;

Gang::Runner* Gang::running_here() { return static_cast<Runner*>(resumed); }

// The most recently used first, whose buffers are still in the host's caches.
std::list<Gang::Runner>& Gang::idle_runners() {
  static auto* const runners = new std::list<Runner>;
  return *runners;
}

void Gang::run() {
  const auto status = [this] {
    const std::lock_guard lock(mutex_);
    look_for_endless_polls();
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
  Worker worker;
  while (take_next(worker)) {
    Runner& runner = worker.current.front();
    make_current(runner);
    resumed = &runner;
    runner.fiber.resume();
    resumed = nullptr;
    if (runner.state == Runner::State::kAbandoned) {
      runner.publish_writes();
      runner.fiber.restart();
      runner.watch = nullptr;
      runner.state = Runner::State::kIdle;
      std::exception_ptr error = error_of_stopped(runner);
      const std::lock_guard lock(mutex_);
      record_failure(id_of(runner), std::move(error));
    }
    file_away(worker.current);
  }
}

bool Gang::take_next(Worker& worker) {
  std::list<Runner>& next = worker.current;
  std::unique_lock lock(mutex_);
  if (!std::exchange(worker.is_linked, true)) worker.next = std::exchange(workers_, &worker);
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
        next.front().sample.store(Runner::Sample::kNew, std::memory_order_relaxed);
      } catch (const std::bad_alloc&) {
        record_failure(size(), std::current_exception());
      }
    } else if (!polling_.empty()) {
      move_first(polling_, next);
    } else if (waiting_.empty()) {
      Worker** link = &workers_;
      while (*link != &worker) link = &(*link)->next;
      *link = worker.next;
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
    runner.id.store(id, std::memory_order_relaxed);
    try {
      runner.begin_block(grid_, id / cores_per_block());
      runner.flags.begin_block();
      runner.kind = kind_of(id);
      if (runner.kind == CoreKind::kVector) {
        runner.sub_block = static_cast<int32_t>(id % cores_per_block() - cubes_per_block_);
        runner.sub_block_count = vectors_per_block_;
      }
      runner.kind == CoreKind::kCube ? cube_kernel_() : vector_kernel_();
      runner.end_block();
      runner.flags.end_block();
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

PipeFlags& Gang::pipe_flags() { return static_cast<Runner&>(core()).flags; }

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

std::string Gang::name_of_core(int64_t id) const {
  const int64_t block = id / cores_per_block();
  if (kind_of(id) == CoreKind::kCube) return concat("cube core ", block);
  return concat("vector core ", block * vectors_per_block_ + id % cores_per_block() - cubes_per_block_);
}

// In a deadlock, each core that has started either waits or has ended.
std::string Gang::ended_among(const Group& group, int64_t self) {
  const std::lock_guard lock(mutex_);
  std::vector<int64_t> waiting{self};
  for (const Runner& runner : waiting_) waiting.push_back(id_of(runner));
  std::string names;
  int64_t count = 0;
  for (int64_t id = group.begin; id < std::min(group.end, next_id_.load()); ++id) {
    if (!holds(group, id) || std::ranges::count(waiting, id) > 0) continue;
    if (++count <= kMostNamed) names += concat(count == 1 ? "; " : ", ", name_of_core(id));
  }
  if (count > kMostNamed) names += concat(" and ", count - kMostNamed, " more");
  return count == 0 ? names : names + " ended without arriving";
}

void Gang::wait(const char* what, int64_t number, const Group& awaited, FunctionRef<bool(Signals*)> try_take) {
  if (const std::lock_guard lock(mutex_); try_take(signals())) return;
  auto& runner = static_cast<Runner&>(core());
  runner.state = Runner::State::kWaiting;
  runner.try_take = &try_take;
  suspend(runner);
  if (runner.verdict != Verdict::kDeadlock) return;
  const std::string call = number < 0 ? what : concat(what, " ", number);
  fault("deadlock: this core waits in %s, and every other core has ended or waits too%s", call.c_str(),
        ended_among(awaited, id_of(runner)).c_str());
}

void Gang::yield(const void* polled) {
  auto& runner = static_cast<Runner&>(core());
  sample_at_poll(runner, polled);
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
  if (is_watched()) note_pause();
  runner.fiber.suspend();
  if (runner.verdict == Verdict::kCancelled) throw Cancelled();
}

void poll(const void* polled) {
  CoreState& state = core_state();
  if (state.gang != nullptr && ++state.registers().polls % kPollsPerYield == 0) state.gang->yield(polled);
}

}  // namespace opapi::aicore
