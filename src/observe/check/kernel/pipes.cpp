#include "observe/check/kernel/pipes.h"

#include <string_view>
#include <utility>

namespace opapi::observe {
namespace {

// A pipe's accesses are forgotten in halves of this, which bounds the work for each instruction.
constexpr size_t kMostPending = 2048;

// Sets that no wait takes queue up, as far as this.
constexpr size_t kMostOpenSets = 64;

// An Mmad with fewer sums than ten fractals may start before the last one has stored its own.
constexpr int64_t kSelfOrderingSumBytes = 10 * 16 * 16 * 4;

// Any other vector call is made of several instructions, with barriers of its own.
constexpr std::string_view kSingleInstructions[] = {"Abs",
                                                    "Add",
                                                    "AddRelu",
                                                    "AddReluCast",
                                                    "Adds",
                                                    "And",
                                                    "Axpy",
                                                    "Brcb",
                                                    "Cast",
                                                    "Compare",
                                                    "Copy",
                                                    "DataCopy",
                                                    "Div",
                                                    "Duplicate",
                                                    "Exp",
                                                    "FusedMulAdd",
                                                    "FusedMulAddRelu",
                                                    "Gather",
                                                    "GatherMask",
                                                    "Gatherb",
                                                    "LeakyRelu",
                                                    "Ln",
                                                    "Max",
                                                    "Maxs",
                                                    "Min",
                                                    "Mins",
                                                    "Mul",
                                                    "MulAddDst",
                                                    "MulAddRelu",
                                                    "MulCast",
                                                    "Muls",
                                                    "Not",
                                                    "Or",
                                                    "Reciprocal",
                                                    "ReduceDataBlock",
                                                    "ReduceMax",
                                                    "ReduceMin",
                                                    "ReducePairElem",
                                                    "ReduceRepeat",
                                                    "ReduceSum",
                                                    "Relu",
                                                    "Rsqrt",
                                                    "Select",
                                                    "ShiftLeft",
                                                    "ShiftRight",
                                                    "Sqrt",
                                                    "Sub",
                                                    "SubRelu",
                                                    "SubReluCast",
                                                    "TransDataTo5HD",
                                                    "Transpose"};
static_assert(std::ranges::is_sorted(kSingleInstructions));

bool is_single_instruction(std::string_view name) {
  return name.starts_with("asc_") || std::ranges::binary_search(kSingleInstructions, name);
}

pipe_t pipe_at(size_t index) { return index == PIPE_ALL ? PIPE_FIX : static_cast<pipe_t>(index); }

void report_endless_wait(const Action& wait, const std::string& flag) {
  found("unpaired flag", wait, [&] { return concat(wait, " waits for ever for ", flag, ": no SetFlag comes first"); });
}

void report_second_set(const Action& first, const Action& second, const std::string& flag, bool is_warning,
                       const char* more) {
  const auto details = [&] {
    return concat(second, " sets ", flag, " again before a WaitFlag has taken it from ", first, more);
  };
  is_warning ? caution("flag set twice", second, first, details) : found("flag set twice", second, first, details);
}

void report_lone_set(const Action& set, const std::string& flag) {
  found("unpaired flag", set, [&] { return concat(set, " sets ", flag, ", and no WaitFlag takes it"); });
}

}  // namespace

void Pipes::advance(Clock& clock, const Clock& to) {
  for (size_t pipe = 0; pipe < kCount; ++pipe) clock[pipe] = std::max(clock[pipe], to[pipe]);
}

void Pipes::reset(uint64_t start_time, bool has_auto_sync) {
  now_ = start_time;
  has_auto_sync_ = has_auto_sync;
  is_built_in_ = false;
  clocks_ = {};
  for (std::vector<Pending>& accesses : pending_) accesses.clear();
  flags_.clear();
}

uint64_t Pipes::ended(size_t other, pipe_t before) const {
  return std::max(clocks_[index_of(before)][other], clocks_[PIPE_S][other]);
}

Pipes::Clock Pipes::after(pipe_t pipe) const {
  Clock clock;
  for (size_t other = 0; other < kCount; ++other) clock[other] = ended(other, pipe);
  clock[index_of(pipe)] = now_;
  return clock;
}

Pipes::Clock Pipes::signal(pipe_t pipe) {
  // The two units that compute start nothing after a flag until they have set it.
  if (pipe == PIPE_V || pipe == PIPE_M) barrier(pipe);
  return after(pipe);
}

void Pipes::wait(pipe_t pipe, const Clock& clock) { advance(clocks_[index_of(pipe)], clock); }

void Pipes::set_flag(const Action& action, pipe_t from, pipe_t to, int32_t event) {
  Flag& flag = flags_[{from, to, event}];
  const Clock clock = signal(from);
  // A wait may be issued before its set, unless the set needs the waiting pipe to go on.
  if (const std::optional<Action> early = std::exchange(flag.early_wait, std::nullopt)) {
    if (to != PIPE_S && clock[index_of(to)] < early->time) return wait(to, clock);
    report_endless_wait(*early, flag_text(from, to, event));
  }
  if (!flag.sets.empty()) {
    const Action& first = flag.sets.back().action;
    // Published kernels that work on the chip do this with work between the two.
    const std::vector<Pending>& work = pending_[index_of(from)];
    const bool is_apart = !work.empty() && work.back().action.time > first.time;
    report_second_set(first, action, flag_text(from, to, event), is_apart, "");
  }
  if (flag.sets.size() < kMostOpenSets) flag.sets.push_back({action, clock});
}

void Pipes::wait_flag(const Action& action, pipe_t from, pipe_t to, int32_t event) {
  Flag& flag = flags_[{from, to, event}];
  if (flag.sets.empty()) {
    if (flag.early_wait) report_endless_wait(*flag.early_wait, flag_text(from, to, event));
    flag.early_wait = action;
    return;
  }
  wait(to, flag.sets.front().clock);
  flag.sets.erase(flag.sets.begin());
}

void Pipes::report_double_sets() const {
  for (const auto& [key, flag] : flags_) {
    if (flag.sets.size() < 2) continue;
    report_second_set(flag.sets[0].action, flag.sets[1].action, std::apply(flag_text, key), false,
                      ", so a barrier of all pipes hangs");
  }
}

void Pipes::report_open_flags() const {
  for (const auto& [key, flag] : flags_) {
    if (flag.early_wait) report_endless_wait(*flag.early_wait, std::apply(flag_text, key));
    if (!flag.sets.empty()) report_lone_set(flag.sets.back().action, std::apply(flag_text, key));
  }
}

bool Pipes::needs_barriers(const Action& action, Use use) const {
  if (is_built_in_ || action.site == nullptr || action.pipe == PIPE_S) return false;
  if (action.pipe == PIPE_V) return !has_auto_sync_;
  return use == (action.pipe == PIPE_M ? Use::kRead : Use::kWrite);
}

// A pipe starts its instructions in order, so only a write can come too late.
void Pipes::check_own_pipe(const Action& action, Use use, const Footprint& footprint) const {
  const size_t own = index_of(action.pipe);
  const uint64_t safe = ended(own, action.pipe);
  for (auto at = pending_[own].rbegin(); at != pending_[own].rend() && at->action.time > safe; ++at) {
    if (at->use != Use::kWrite || at->action.time == action.time || (at->footprint.span & footprint.span).size() == 0) {
      continue;
    }
    // One call may note its operands one by one, but the same note again is the next turn of a loop.
    const Site& site = *at->action.site;
    const bool is_next_turn = use == Use::kRead && (action.pipe == PIPE_M || site.key == action.site->key);
    if (site.call == action.site->call && !is_next_turn) continue;
    if (action.pipe == PIPE_M && footprint.span.size() >= kSelfOrderingSumBytes) return;
    const Bytes shared = shared_bytes(at->footprint, footprint);
    if (shared.size() == 0) continue;
    // A call of the API may also be several calls of the emulator.
    if (site.call != action.site->call && line_of(site) == line_of(*action.site)) continue;
    return report_hazard(action, use, at->action, at->use, local_text(shared));
  }
}

void Pipes::check(const Action& action, Use use, const Footprint& footprint) const {
  if (needs_barriers(action, use)) check_own_pipe(action, use, footprint);
  const size_t own = index_of(action.pipe);
  for (size_t other = 0; other < kCount; ++other) {
    if (other == own) continue;
    const uint64_t safe = ended(other, action.pipe);
    for (auto at = pending_[other].rbegin(); at != pending_[other].rend() && at->action.time > safe; ++at) {
      if ((use != Use::kWrite && at->use != Use::kWrite) || (at->footprint.span & footprint.span).size() == 0) continue;
      const Bytes shared = shared_bytes(at->footprint, footprint);
      if (shared.size() == 0) continue;
      // Published kernels that work on the chip count on a scalar store to end while the pipe waits for another.
      const bool has_waited = other == PIPE_S && std::ranges::max(clocks_[own]) >= at->action.time;
      report_hazard(action, use, at->action, at->use, local_text(shared), has_waited);
      break;
    }
  }
}

void Pipes::access(const Action& action, Use use, const Footprint& footprint) {
  if (action.pipe == PIPE_V && !has_auto_sync_ && !is_single_instruction(action.instruction)) barrier(PIPE_V);
  check(action, use, footprint);
  std::vector<Pending>& accesses = pending_[index_of(action.pipe)];
  if (accesses.size() == kMostPending) accesses.erase(accesses.begin(), accesses.begin() + kMostPending / 2);
  accesses.push_back({footprint, action, use});
}

void Pipes::await_users_of(Bytes tensor) {
  for (size_t other = 0; other < kCount; ++other) {
    const uint64_t safe = clocks_[PIPE_S][other];
    for (auto at = pending_[other].rbegin(); at != pending_[other].rend() && at->action.time > safe; ++at) {
      if ((at->footprint.span & tensor).size() == 0) continue;
      order(pipe_at(other), PIPE_S);
      break;
    }
  }
}

bool Pipes::may_overlap(const Action& earlier, pipe_t pipe) const {
  if (earlier.pipe == pipe && (is_built_in_ || pipe == kAsyncMatmul)) return false;
  return earlier.pipe != PIPE_S && earlier.time > ended(index_of(earlier.pipe), pipe);
}

void Pipes::report_hazard(const Action& action, Use use, const Action& earlier, Use earlier_use,
                          const std::string& bytes, bool is_warning) {
  const bool is_within = earlier.pipe == action.pipe;
  const char* const kind = is_within ? "hazard within a pipe" : "hazard between pipes";
  const auto details = [&] {
    const std::string cure = earlier.pipe == kAsyncMatmul ? "WaitIterateAll or WaitIterateBatch"
                             : is_within
                                 ? concat("PipeBarrier<PIPE_", pipe_name(action.pipe), ">")
                                 : concat("queue or ", pipe_name(earlier.pipe), "_", pipe_name(action.pipe), " flag");
    return concat(action, " ", verb_of(use), " ", bytes, " while ", earlier, " ", verb_of(earlier_use), " them; no ",
                  cure, " orders the two");
  };
  is_warning ? caution(kind, action, earlier, details) : found(kind, action, earlier, details);
}

}  // namespace opapi::observe
