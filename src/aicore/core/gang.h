// The cores of one launch that may wait for each other. They run as fibers, spread over the host threads.
#pragma once

#include <ucontext.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <exception>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "aicore/core/core_state.h"
#include "aicore/core/launch.h"

namespace opapi::aicore {

class PipeFlags;

// The counters through which one core signals and is signalled, by flag.
struct Signals {
  static constexpr int kCount = 64;

  int32_t sent[kCount] = {};  // Not yet matched by the rest of the sending group.
  int32_t received[kCount] = {};
};

// The cores with ids in [begin, end) that are of `kind`, or of any kind.
struct Group {
  int64_t begin;
  int64_t end;
  std::optional<CoreKind> kind;
};

class Gang {
 public:
  using Kernel = FunctionRef<void()>;

  // A block's cores are numbered together: its cube core, if it has one, and then its vector cores.
  Gang(const Grid& grid, int cubes_per_block, int vectors_per_block, Kernel cube_kernel, Kernel vector_kernel);
  ~Gang();

  // From now on, a core that uses a wild pointer or polls for ever fails its launch. That takes signal handlers, so it
  // waits for the first kernel of a user.
  static void catch_runaways();

  // Returns when all cores are done. Throws the fault of the lowest core that had one.
  void run();

  int64_t size() const { return grid_.blocks * cores_per_block(); }
  int cores_per_block() const { return cubes_per_block_ + vectors_per_block_; }
  CoreKind kind_of(int64_t id) const {
    return id % cores_per_block() < cubes_per_block_ ? CoreKind::kCube : CoreKind::kVector;
  }
  bool holds(const Group& group, int64_t id) const { return !group.kind || kind_of(id) == *group.kind; }
  int64_t id_of(const Core& member) const {
    return member.block * cores_per_block() +
           (member.kind == CoreKind::kCube ? 0 : cubes_per_block_ + member.sub_block);
  }

  // The rest is for the running core. Both kinds of callback see every core's signals, under the gang's lock.

  // Applies `change`; if it returns true, looks again at what the waiting cores wait for.
  void signal(FunctionRef<bool(Signals*)> change);

  // Suspends the core until `try_take` returns true. A deadlock's message names the wait by `what` and `number`, and
  // says which of the `awaited` cores have ended.
  void wait(const char* what, int64_t number, const Group& awaited, FunctionRef<bool(Signals*)> try_take);

  static PipeFlags& pipe_flags();

  // Lets every other core that can run go first, while this one reads `polled` in a loop.
  void yield(const void* polled);

 private:
  struct Runner;
  struct Worker;
  enum class Verdict : uint8_t { kGoOn, kDeadlock, kCancelled };

  // The watchdog's record since a core last started. It counts in its own looks.
  struct Vigil {
    int64_t started = 0;
    int64_t looks = 0;
    int64_t round_began = 0;
    int64_t idle_looks = 0;
    std::chrono::nanoseconds own_time{};  // Of the processor: in the gang's threads, and in the rest of the process.
    std::chrono::nanoseconds other_time{};
  };

  static Runner* running_here();
  static std::list<Runner>& idle_runners();
  static void serve(void* runner);

  void work();
  bool take_next(Worker& worker);
  void file_away(std::list<Runner>& suspended);
  void run_unstarted(Runner& runner);
  void suspend(Runner& runner);
  void record_failure(int64_t id, std::exception_ptr error);
  Signals* signals();
  std::string name_of_core(int64_t id) const;
  std::string ended_among(const Group& group, int64_t self);

  // In runaways.cpp.
  static Runner* interrupted_runner(const ucontext_t& context);
  [[noreturn]] static void abandon(Runner& runner, const ucontext_t& context);
  static bool take_sample(const siginfo_t& info, const ucontext_t& context);
  static void sample_at_poll(Runner& runner, const void* polled);
  std::exception_ptr error_of_stopped(const Runner& runner);
  bool has_the_process_been_busy();
  void look_for_endless_polls();

  const Grid& grid_;
  const int cubes_per_block_;
  const int vectors_per_block_;
  const Kernel cube_kernel_;
  const Kernel vector_kernel_;
  const int poll_timeout_seconds_;
  std::atomic<int64_t> next_id_{0};

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Runner> ready_;
  std::list<Runner> polling_;
  std::list<Runner> waiting_;
  Worker* workers_ = nullptr;
  Vigil vigil_;
  int64_t running_ = 0;
  int64_t turns_ = 0;
  std::vector<Signals> signals_;
  std::exception_ptr error_;
  int64_t failed_id_ = 0;
};

}  // namespace opapi::aicore
