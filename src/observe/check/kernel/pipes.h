// Which of a core's instructions are sure to have ended before another begins, and the hazards where none is.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "observe/check/kernel/action.h"
#include "runtime/observation/footprint.h"

namespace opapi::observe {

// The scalar pipe issues every instruction, so whatever it has waited for precedes them all.
class Pipes {
 public:
  // The cube core, while it works for a vector core's Matmul object. No barrier waits for it.
  static constexpr auto kAsyncMatmul = static_cast<pipe_t>(PIPE_ALL + 1);

  static constexpr size_t kCount = 8;
  using Clock = std::array<uint64_t, kCount>;  // For each pipe, the time up to which its instructions have ended.

  // PIPE_FIX takes the place of PIPE_ALL.
  static size_t index_of(pipe_t pipe) { return pipe > kAsyncMatmul ? PIPE_ALL : pipe; }
  static void advance(Clock& clock, const Clock& to);

  void reset(uint64_t start_time, bool has_auto_sync);
  uint64_t tick() { return ++now_; }
  uint64_t now() const { return now_; }
  bool has_auto_sync() const { return has_auto_sync_; }

  // The tile instructions of built-in kernels each wait for the one before them in their pipe.
  void set_built_in() { is_built_in_ = true; }
  bool is_built_in() const { return is_built_in_; }

  // What has ended once the pipe has run dry.
  Clock after(pipe_t pipe) const;
  Clock signal(pipe_t pipe);  // The same, for a flag that the pipe sets.
  void wait(pipe_t pipe, const Clock& clock);
  void order(pipe_t from, pipe_t to) { wait(to, after(from)); }
  void barrier(pipe_t pipe) { clocks_[index_of(pipe)][index_of(pipe)] = now_; }
  void drain() { std::fill_n(clocks_[PIPE_S].begin(), kAsyncMatmul, now_); }

  void set_flag(const Action& action, pipe_t from, pipe_t to, int32_t event);
  void wait_flag(const Action& action, pipe_t from, pipe_t to, int32_t event);
  void report_double_sets() const;  // At a barrier of all pipes.
  void report_open_flags() const;

  // Reports hazards with instructions that may not have ended.
  void check(const Action& action, Use use, const Footprint& footprint) const;

  // The same, and remembers the access.
  void access(const Action& action, Use use, const Footprint& footprint);

  // The vendor's compiler makes scalar code wait for the pipes that use the same tensor.
  void await_users_of(Bytes tensor);

  bool may_overlap(const Action& earlier, pipe_t pipe) const;
  static void report_hazard(const Action& action, Use use, const Action& earlier, Use earlier_use,
                            const std::string& bytes, bool is_warning = false);

 private:
  struct Pending {
    Footprint footprint;
    Action action;
    Use use;
  };

  struct Set {
    Action action;
    Clock clock;
  };

  struct Flag {
    std::vector<Set> sets;  // Those that no wait has taken, oldest first.
    std::optional<Action> early_wait;
  };

  uint64_t ended(size_t other, pipe_t before) const;
  bool needs_barriers(const Action& action, Use use) const;
  void check_own_pipe(const Action& action, Use use, const Footprint& footprint) const;

  uint64_t now_ = 0;
  bool has_auto_sync_ = true;
  bool is_built_in_ = false;
  std::array<Clock, kCount> clocks_{};
  std::array<std::vector<Pending>, kCount> pending_;
  std::map<std::tuple<pipe_t, pipe_t, int32_t>, Flag> flags_;
};

}  // namespace opapi::observe
