#include "check/kernel/pipes.h"

namespace opapi::checker {
namespace {

// A pipe's accesses are forgotten in halves of this, which bounds the work for each instruction.
constexpr size_t kMostPending = 1024;

// PIPE_FIX takes the place of PIPE_ALL.
size_t index_of(pipe_t pipe) { return std::min<size_t>(pipe, PIPE_ALL); }
pipe_t pipe_at(size_t index) { return index == PIPE_ALL ? PIPE_FIX : static_cast<pipe_t>(index); }

std::string flag_text(pipe_t from, pipe_t to, int32_t event) {
  return concat(pipe_name(from), "_", pipe_name(to), " ", event);
}

void report_endless_wait(const Action& wait, const std::string& flag) {
  found("unpaired flag", wait, [&] { return concat(wait, " waits for ever for ", flag, ": no SetFlag comes first"); });
}

}  // namespace

void Pipes::reset() {
  now_ = 0;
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

void Pipes::wait(pipe_t pipe, const Clock& clock) {
  Clock& own = clocks_[index_of(pipe)];
  for (size_t other = 0; other < kCount; ++other) own[other] = std::max(own[other], clock[other]);
}

void Pipes::set_flag(const Action& action, pipe_t from, pipe_t to, int32_t event) {
  Flag& flag = flags_[{from, to, event}];
  if (flag.surplus > 0) {
    found("unpaired flag", action, flag.last, [&] {
      return concat(action, " sets ", flag_text(from, to, event), " again, with no WaitFlag since ", flag.last);
    });
  }
  flag.clock = after(from);
  // A wait may be issued before its set, unless the set needs the waiting pipe to go on.
  if (flag.surplus < 0 && (to == PIPE_S || flag.clock[index_of(to)] >= flag.last.time)) {
    report_endless_wait(flag.last, flag_text(from, to, event));
    flag.surplus = 0;
  }
  if (++flag.surplus > 0) flag.last = action;
}

void Pipes::wait_flag(const Action& action, pipe_t from, pipe_t to, int32_t event) {
  Flag& flag = flags_[{from, to, event}];
  wait(to, flag.clock);
  if (--flag.surplus == -1) flag.last = action;
}

void Pipes::report_open_flags() const {
  for (const auto& entry : flags_) {
    const Flag& flag = entry.second;
    if (flag.surplus == 0) continue;
    const std::string name = std::apply(flag_text, entry.first);
    if (flag.surplus < 0) {
      report_endless_wait(flag.last, name);
    } else {
      found("unpaired flag", flag.last,
            [&] { return concat(flag.last, " sets ", name, ", and no WaitFlag takes it"); });
    }
  }
}

void Pipes::access(const Action& action, Use use, const Footprint& footprint) {
  const size_t own = index_of(action.pipe);
  for (size_t other = 0; other < kCount; ++other) {
    if (other == own) continue;
    const uint64_t safe = ended(other, action.pipe);
    for (auto at = pending_[other].rbegin(); at != pending_[other].rend() && at->action.time > safe; ++at) {
      if ((use != Use::kWrite && at->use != Use::kWrite) || (at->footprint.span & footprint.span).size() == 0) continue;
      const Bytes shared = shared_bytes(at->footprint, footprint);
      if (shared.size() == 0) continue;
      report_hazard(action, use, at->action, at->use, local_text(shared));
      break;
    }
  }
  std::vector<Pending>& accesses = pending_[own];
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
  return earlier.pipe != pipe && earlier.pipe != PIPE_S && earlier.time > ended(index_of(earlier.pipe), pipe);
}

void Pipes::report_hazard(const Action& action, Use use, const Action& earlier, Use earlier_use,
                          const std::string& bytes) {
  found("hazard between pipes", action, earlier, [&] {
    return concat(action, " ", verb_of(use), " ", bytes, " while ", earlier, " ", verb_of(earlier_use),
                  " them; no queue or ", pipe_name(earlier.pipe), "_", pipe_name(action.pipe), " flag orders the two");
  });
}

}  // namespace opapi::checker
