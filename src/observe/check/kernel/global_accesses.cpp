#include "observe/check/kernel/global_accesses.h"

#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

namespace opapi::observe {
namespace {

using aicore::kBlockBytes;

// A core that reads so small a write of another may be waiting for it.
constexpr uint64_t kSignalBytes = 128;

constexpr size_t kMostMisses = 256;
constexpr Bytes kEverywhere{0, UINTPTR_MAX};

const uint8_t* pointer_to(Bytes bytes) { return reinterpret_cast<const uint8_t*>(bytes.begin); }

// Other cores may be writing it.
[[gnu::no_sanitize_thread]] uint64_t value_in(Bytes element) {
  uint64_t value = 0;
  for (uint64_t at = 0; at < std::min<uint64_t>(element.size(), 8); ++at) {
    value = value << 8U | static_cast<const volatile uint8_t*>(pointer_to(element))[at];
  }
  return value;
}

// A copy moves whole blocks, so the last one of a core's share may reach into the next core's, to no effect.
bool is_rounding(const Footprint& read, Bytes shared) {
  if (read.bytes % kBlockBytes != 0 || shared.size() >= kBlockBytes) return false;
  bool ends_a_run = false;
  read.for_each_run([&](Bytes run) { ends_a_run = ends_a_run || run.end == shared.end; });
  return ends_a_run;
}

}  // namespace

std::string race_text(const Action& action, Use use, const std::string& bytes, const Deed& other, Use other_use) {
  return concat(action, " ", verb_of(use), " ", bytes, " while ", other, " ", verb_of(other_use), " them",
                other.action.pipe == Pipes::kAsyncMatmul ? "; it needs WaitIterateAll before it signals" : "");
}

void GlobalAccesses::reset(DeviceMemory& memory, CoreId core, Bytes stack) {
  memory_ = &memory;
  core_ = core;
  stack_ = stack;
  known_ = {};
  cache_.reset(core);
  recent_ = {};
  last_read_.reset();
  referenced_value_.reset();
  suspect_.reset();
  doubts_.clear();
  saved_.clear();
  last_write_time_ = inspected_ = 0;
  is_writing_ = has_just_cleaned_ = false;
  unexplained_ = {};
}

Target* GlobalAccesses::find(uintptr_t address) {
  for (Target* target : recent_) {
    if (target != nullptr && address >= target->usable.begin && address < target->usable.end) return target;
  }
  Target* const target = memory_->find(address);
  if (target != nullptr) recent_[lookups_++ % recent_.size()] = target;
  return target;
}

void GlobalAccesses::access(const Action& action, Use use, Path path, const Footprint& footprint) {
  const Bytes span = footprint.span;
  if (span.size() == 0) return;
  settle();
  assume_wait_unless_explained(unexplained_.size() == kEverywhere.size() && path != Path::kCached ? Bytes{} : span);
  Target* const target = find(span.begin);
  memory_->check_bounds(target, action, use, span, stack_);
  if (target == nullptr) return;

  const Noted noted{target, action, path, footprint};
  const bool writes = use == Use::kWrite || (use == Use::kUnknown && path == Path::kUncached);
  const bool may_poll = std::exchange(has_just_cleaned_, false) || path == Path::kUncached;
  if (writes) judge_suspect();
  if (writes && path != Path::kCached && span.size() <= kSignalBytes) cache_.signalled(action.time);
  if (path == Path::kCached) cache_.make_room(span, pipes_.now());
  const std::lock_guard lock(target->mutex);
  if (use != Use::kWrite) {
    if (path == Path::kCached) cache_.load(*target, action, span, memory_->writes);
    read(noted);
    last_read_ = noted;
    signals_at_last_read_ = target->signals;
    if (use == Use::kUnknown && !writes && !may_poll && span.end <= target->usable.end)
      referenced_value_ = value_in(span);
    bool has_writer = false;
    if (may_poll) {
      target->for_each_write(span, [&](const Target::Write& write, Bytes) { has_writer |= write.deed.core != core_; });
      if (!has_writer && !writes) unexplained_ = span;
    }
  }
  if (!writes) return;
  write(noted);
  if (last_read_) ++signals_at_last_read_;
  memory_->in_flight[core_.slot()].store(action.time, std::memory_order_release);
  is_writing_ = true;
}

void GlobalAccesses::assume_wait_unless_explained(Bytes next) {
  const Bytes polled = std::exchange(unexplained_, {});
  if (polled.size() > 0 && (polled & next).size() == 0) known_.assume_all_until(memory_->writes);
}

void GlobalAccesses::check_own_write(const Noted& access, Use use, const Target::Write& earlier, Bytes shared) {
  const Action& before = earlier.deed.action;
  if (!pipes_.may_overlap(before, access.action.pipe)) return;
  const bool is_scalar = access.action.pipe == PIPE_S && before.pipe != Pipes::kAsyncMatmul;
  if (is_scalar && pipes_.has_auto_sync()) return pipes_.order(before.pipe, PIPE_S);
  Pipes::report_hazard(access.action, use, before, Use::kWrite, access.target->text_of(shared));
}

void GlobalAccesses::read(const Noted& access) {
  Target& target = *access.target;
  const Action& action = access.action;
  const auto is_unordered = [&](const Target::Write& write) {
    return write.deed.core != core_ && !known_.covers(write.deed);
  };
  Bytes signals;
  bool may_race = false;
  if (!target.plain.empty() || !target.atomic.empty()) {
    access.footprint.for_each_run([&](Bytes run) {
      cache_.check_stores_in(target, action, Use::kRead, access.path, run, known_);
      target.for_each_write(run, [&](const Target::Write& write, Bytes written) {
        const Bytes shared = run & written;
        if (write.deed.core == core_ && write.deed.action.pipe != action.pipe) {
          check_own_write(access, Use::kRead, write, shared);
        }
        if (!is_unordered(write)) return;
        if (write.signal == nullptr) return void(may_race = true);
        const bool is_copy = action.pipe != PIPE_S;
        if (is_copy && !write.is_contested && !is_rounding(access.footprint, shared)) {
          if (suspect_ && inspected_ >= suspect_->action.time) suspect_.reset();
          if (!suspect_) suspect_ = {&target, shared, action, write.deed};
        }
        signals = {signals.size() == 0 ? shared.begin : std::min(signals.begin, shared.begin),
                   std::max(signals.end, shared.end)};
        known_.learn(*write.signal);
      });
    });
  }
  std::erase_if(target.misses, [&](const Target::Miss& miss) {
    return miss.read.core == core_ && (miss.bytes & access.footprint.span).size() > 0;
  });
  if (access.path == Path::kUncached) {
    if (may_race) unexplained_ = access.footprint.span;
    return;
  }
  target.add_read({access.footprint, {action, core_, memory_->writes}, signals, false}, last_write_time_);
  if (!may_race) return;
  access.footprint.for_each_run([&](Bytes run) {
    target.for_each_write(run, [&](const Target::Write& write, Bytes written) {
      if (!is_unordered(write) || write.is_contested || is_rounding(access.footprint, run & written)) return;
      found(kRace, action, write.deed.action,
            [&] { return race_text(action, Use::kRead, target.text_of(run & written), write.deed, Use::kWrite); });
    });
  });
}

void GlobalAccesses::write(const Noted& access, bool has_happened) {
  Target& target = *access.target;
  const Action& action = access.action;
  const Deed deed{action, core_, ++memory_->writes};
  std::shared_ptr<Knowledge> signal;
  if (access.footprint.span.size() <= kSignalBytes) {
    Pipes::Clock ended = pipes_.after(action.pipe);
    ended[PIPE_S] = pipes_.now();
    signal = std::make_shared<Knowledge>(known_.with(core_, ended));
    // So many small writes are data, and what each writer knew would take too much memory.
    if (memory_->is_crowded()) *signal = {}, signal->assume_all_until(deed.writes);
    ++target.signals;
  }
  bool is_contested = false;
  access.footprint.for_each_run([&](Bytes run) {
    cache_.check_stores_in(target, action, Use::kWrite, access.path, run, known_);
    const bool contests = check_earlier_writes(access, run, has_happened, signal.get());
    if (access.path == Path::kCached) cache_.store(*memory_, target, deed, run, known_);
    memory_->remember(target, run.begin, {run.end, deed, access.path, contests, signal}, last_write_time_);
    is_contested |= contests;
  });
  if (!is_contested) check_earlier_reads(access, deed, signal != nullptr);
  last_write_time_ = action.time;
}

// Returns whether another core's write competes with this one.
bool GlobalAccesses::check_earlier_writes(const Noted& access, Bytes run, bool has_happened, Knowledge* signal) {
  const auto is_atomic = [](Path path) { return path == Path::kAtomicCopy || path == Path::kUncached; };
  bool contests = false;
  access.target->for_each_write(run, [&](const Target::Write& earlier, Bytes written) {
    const Bytes shared = run & written;
    const bool combine = is_atomic(access.path) && is_atomic(earlier.path);
    // Whoever sees a counter's new value has seen all its steps.
    if (combine && access.path == Path::kAtomicCopy && signal != nullptr && earlier.signal != nullptr &&
        !memory_->is_crowded()) {
      signal->learn(*earlier.signal);
    }
    const Action& before = earlier.deed.action;
    if (combine || (before.time == access.action.time && earlier.deed.core == core_)) return;
    if (earlier.deed.core != core_) {
      if (known_.covers(earlier.deed)) return;
      contests = true;
    } else if (before.pipe != access.action.pipe) {
      return check_own_write(access, Use::kWrite, earlier, shared);
    } else if (access.path != Path::kPlain || earlier.path != Path::kPlain ||
               !pipes_.may_overlap(before, before.pipe)) {
      return;  // A change of the atomic mode waits for the copies before it.
    }
    const bool adds = access.path == Path::kAtomicCopy || earlier.path == Path::kAtomicCopy;
    if (adds || has_happened || pipes_.is_built_in())
      return judge({access.target, shared, access.action, earlier.deed, 0}, false);
    doubt(access, shared, earlier.deed);
  });
  return contests;
}

void GlobalAccesses::check_earlier_reads(const Noted& access, const Deed& deed, bool is_signal) {
  Target& target = *access.target;
  const Action& action = access.action;
  target.for_each_read(access.footprint.span, [&](const Target::Read& read) {
    const Action& before = read.deed.action;
    const bool is_own = read.deed.core == core_;
    if (is_own ? before.pipe != Pipes::kAsyncMatmul || !pipes_.may_overlap(before, action.pipe)
               : read.is_poll || known_.covers(read.deed)) {
      return;
    }
    const Bytes shared = shared_bytes(read.footprint, access.footprint);
    if (shared.size() == 0 || (shared & read.signals).size() > 0 || is_rounding(read.footprint, shared)) return;
    if (is_own) return Pipes::report_hazard(action, Use::kWrite, before, Use::kRead, target.text_of(shared));
    if (!is_signal) {
      return found(kRace, action, before,
                   [&] { return race_text(action, Use::kWrite, target.text_of(shared), read.deed, Use::kRead); });
    }
    if (target.misses.size() < kMostMisses) target.misses.push_back({shared, read.deed, deed});
  });
}

void GlobalAccesses::doubt(const Noted& access, Bytes bytes, const Deed& earlier) {
  // The other core needs no lock to finish its write. The limit is for one that has been stopped.
  using Time = std::chrono::steady_clock;
  std::atomic<uint64_t>& in_flight = memory_->in_flight[earlier.core.slot()];
  for (const auto end = Time::now() + std::chrono::seconds(2); in_flight == earlier.action.time;) {
    Time::now() < end ? std::this_thread::sleep_for(std::chrono::microseconds(20)) : in_flight.store(0);
  }
  doubts_.push_back({access.target, bytes, access.action, earlier, saved_.size()});
  saved_.insert(saved_.end(), pointer_to(bytes), pointer_to(bytes) + bytes.size());
}

void GlobalAccesses::judge(const Doubt& doubt, bool is_equal) const {
  const auto details = [&] {
    return race_text(doubt.action, Use::kWrite, doubt.target->text_of(doubt.bytes), doubt.earlier, Use::kWrite);
  };
  if (is_equal) return caution("equal bytes written twice", doubt.action, doubt.earlier.action, details);
  if (doubt.earlier.core != core_) return found(kRace, doubt.action, doubt.earlier.action, details);
  Pipes::report_hazard(doubt.action, Use::kWrite, doubt.earlier.action, Use::kWrite,
                       doubt.target->text_of(doubt.bytes));
}

void GlobalAccesses::judge_suspect() {
  const std::optional<Suspect> suspect = std::exchange(suspect_, std::nullopt);
  if (!suspect || inspected_ >= suspect->action.time) return;
  found(kRace, suspect->action, suspect->write.action, [&] {
    return race_text(suspect->action, Use::kRead, suspect->target->text_of(suspect->bytes), suspect->write,
                     Use::kWrite);
  });
}

void GlobalAccesses::settle() {
  if (std::exchange(is_writing_, false)) {
    // A report takes long, and others may be waiting.
    std::vector<bool> are_equal;
    for (const Doubt& doubt : doubts_) {
      are_equal.push_back(std::memcmp(pointer_to(doubt.bytes), &saved_[doubt.first_saved], doubt.bytes.size()) == 0);
    }
    memory_->in_flight[core_.slot()].store(0, std::memory_order_release);
    for (size_t index = 0; index < doubts_.size(); ++index) judge(doubts_[index], are_equal[index]);
    doubts_.clear();
    saved_.clear();
  }
  const std::optional<Noted> last = std::exchange(last_read_, std::nullopt);
  const std::optional<uint64_t> value = std::exchange(referenced_value_, std::nullopt);
  if (!last) return;
  // A flag may have been set between the note and the read.
  if (last->target->signals != signals_at_last_read_) {
    const std::lock_guard lock(last->target->mutex);
    read(*last);
  }
  if (!value || *value == value_in(last->footprint.span)) return;
  const std::lock_guard lock(last->target->mutex);
  bool is_anothers = false;
  last->target->for_each_write(last->footprint.span, [&](const Target::Write& write, Bytes /*written*/) {
    is_anothers |= write.deed.core != core_ && write.deed.writes > cache_.loaded_at(last->footprint.span);
  });
  if (!is_anothers) write(*last, true);
}

void GlobalAccesses::clean_cache(const void* address, bool is_entire) {
  settle();
  const uintptr_t line = reinterpret_cast<uintptr_t>(address) / kCacheLineBytes * kCacheLineBytes;
  const Bytes bytes = is_entire ? kEverywhere : Bytes{line, line + kCacheLineBytes};
  assume_wait_unless_explained(bytes);
  if (!cache_.clean(bytes, pipes_.tick())) unexplained_ = bytes;
  has_just_cleaned_ = true;
}

Knowledge GlobalAccesses::release(pipe_t pipe) {
  settle();
  assume_wait_unless_explained({});
  const uint64_t now = pipes_.tick();
  cache_.signalled(now);
  last_write_time_ = now;  // What comes next continues no earlier access.
  if (pipe == PIPE_ALL) pipes_.drain();
  Pipes::Clock ended = pipes_.after(pipe == PIPE_ALL ? PIPE_S : pipe);
  ended[PIPE_S] = now;
  return known_.with(core_, ended);
}

void GlobalAccesses::finish() {
  settle();
  judge_suspect();
  cache_.finish();
  known_ = {};
}

}  // namespace opapi::observe
