#include "observe/check/kernel/scalar_cache.h"

#include <bit>
#include <utility>

#include "observe/check/kernel/global_accesses.h"

namespace opapi::observe {
namespace {

constexpr const char* kStale = "stale scalar cache";

uintptr_t line_holding(uintptr_t address) { return address / kCacheLineBytes * kCacheLineBytes; }

// From the first of the bits to the last.
Bytes bytes_of(uintptr_t line, uint64_t bits) { return {line + std::countr_zero(bits), line + std::bit_width(bits)}; }

constexpr size_t kMostSharedLines = 256;

void report_shared_line(const Target& target, uintptr_t line, const Action& action, const Deed& other) {
  found(kRace, action, other.action, [&] { return shared_line_text(target, line, action, other); });
}

}  // namespace

std::string shared_line_text(const Target& target, uintptr_t line, const Action& action, const Deed& other) {
  return concat(action, " and ", other, " write into one cache line, ", target.text_of({line, line + kCacheLineBytes}),
                "; a scalar store writes back the whole line");
}

void ScalarCache::reset(CoreId core) {
  core_ = core;
  for (Entry* entry : used_) *entry = {};
  used_.clear();
}

void ScalarCache::change_line(const Entry& entry, FunctionRef<void(Target::Line&)> change) const {
  const std::lock_guard lock(entry.target->mutex);
  const auto known = entry.target->lines.find(entry.line);
  if (known != entry.target->lines.end() && known->second.store.core == core_) change(known->second);
}

void ScalarCache::evict(Entry& entry, uint64_t now) {
  if (entry.is_dirty) change_line(entry, [&](Target::Line& line) { line.cleaned = now; });
  entry = {.is_listed = entry.is_listed};
}

void ScalarCache::make_room(Bytes bytes, uint64_t now) {
  Entry& entry = entries_[place_of(bytes.begin)];
  if (entry.line != line_holding(bytes.begin)) evict(entry, now);
}

ScalarCache::Entry& ScalarCache::enter(Target& target, const Deed& deed, uintptr_t address) {
  Entry& entry = entries_[place_of(address)];
  if (!entry.is_listed) used_.push_back(&entry);
  if (entry.line != line_holding(address)) entry = {.line = line_holding(address), .target = &target, .load = deed};
  entry.is_listed = true;
  return entry;
}

void ScalarCache::check_fresh(const Entry& entry, const Action& action, Use use, const Target::Write& write,
                              Bytes bytes) const {
  if (write.deed.writes <= entry.load.writes || (write.deed.core == core_ && write.path == Path::kCached)) return;
  found(kStale, action, write.deed.action, [&] {
    return concat(action, use == Use::kRead ? " reads " : " writes back ", entry.target->text_of(bytes),
                  " from the line that ", entry.load.action, " loaded before ", write.deed,
                  " wrote them; call DataCacheCleanAndInvalid first");
  });
}

void ScalarCache::load(Target& target, const Action& action, Bytes bytes, uint64_t writes) {
  Entry& entry = enter(target, {action, core_, writes}, bytes.begin);
  target.for_each_write(bytes, [&](const Target::Write& write, Bytes written) {
    if (!write.is_contested) check_fresh(entry, action, Use::kRead, write, bytes & written);
  });
  entry.read_bits |= bits_in_line(entry.line, bytes);
  entry.unread_bits &= ~bits_in_line(entry.line, bytes);
}

void ScalarCache::store(DeviceMemory& memory, Target& target, const Deed& deed, Bytes bytes, const Knowledge& known) {
  Entry& entry = enter(target, deed, bytes.begin);
  const Bytes whole{entry.line, entry.line + kCacheLineBytes};
  if (!entry.is_dirty) {
    target.for_each_write(whole, [&](const Target::Write& write, Bytes written) {
      if ((written & bytes).size() > 0 || write.is_contested) return;
      if (write.deed.core == core_ || known.covers(write.deed)) {
        check_fresh(entry, deed.action, Use::kWrite, write, whole & written);
      } else if (write.path != Path::kCached) {
        report_shared_line(target, entry.line, deed.action, write.deed);
      }
    });
  }
  entry.is_dirty = entry.is_unsignalled = true;
  entry.unread_bits |= bits_in_line(entry.line, bytes);
  if (!target.lines.contains(entry.line) && !memory.take_room()) return;
  Target::Line& line = target.lines[entry.line];
  const bool is_own = line.bits != 0 && line.store.core == core_;
  const bool contests = line.bits != 0 && !is_own && !known.covers(line.store);
  if (contests && !line.is_contested && (line.bits & bits_in_line(entry.line, bytes)) == 0 &&
      target.shared_lines.size() < kMostSharedLines) {
    target.shared_lines.push_back({entry.line, line.store, deed});
  }
  if (!is_own || line.cleaned != Target::Line::kNever) {
    line = {.bits = is_own ? line.bits : 0, .is_contested = line.is_contested || contests};
  }
  line.store = deed;
  line.bits |= bits_in_line(entry.line, bytes);
}

void ScalarCache::check_stores_in(Target& target, const Action& action, Use use, Path path, Bytes bytes,
                                  const Knowledge& known) const {
  for (auto at = target.lines.lower_bound(line_holding(bytes.begin)); at != target.lines.end() && at->first < bytes.end;
       ++at) {
    const uintptr_t address = at->first;
    const Target::Line& line = at->second;
    const uint64_t shared = line.bits & bits_in_line(address, bytes);
    if (line.is_contested || (use == Use::kRead && shared == 0)) continue;
    bool is_held = path != Path::kCached && line.cleaned == Target::Line::kNever;
    if (line.store.core != core_) {
      if (use == Use::kWrite && path != Path::kCached && shared == 0 && !known.covers(line.store)) {
        report_shared_line(target, address, action, line.store);
      }
      const uint64_t heard = known.time_of(line.store.core, PIPE_S);
      is_held = line.signalled <= heard && heard < line.cleaned;
    }
    if (!is_held) continue;
    found(kStale, action, line.store.action, [&] {
      return concat(
          action, " ", verb_of(use), " ",
          target.text_of(shared != 0 ? bytes_of(address, shared) : bytes & Bytes{address, address + kCacheLineBytes}),
          " while the store of ", line.store,
          " may still be in that core's cache; call "
          "DataCacheCleanAndInvalid after it");
    });
  }
}

bool ScalarCache::has_read(Bytes bytes) const {
  const Entry& entry = entries_[place_of(bytes.begin)];
  return entry.line == line_holding(bytes.begin) && (entry.read_bits & bits_in_line(entry.line, bytes)) != 0;
}

bool ScalarCache::clean(Bytes bytes, uint64_t now) {
  if (bytes.size() > kCacheLineBytes) {
    for (Entry* entry : used_) evict(*entry, now), entry->is_listed = false;
    used_.clear();
    return false;
  }
  Entry& entry = entries_[place_of(bytes.begin)];
  if (entry.line != bytes.begin) return false;
  evict(entry, now);
  return true;
}

void ScalarCache::finish() {
  for (const Entry* entry : used_) {
    if (!entry->is_dirty || entry->unread_bits != 0) continue;
    const std::lock_guard lock(entry->target->mutex);
    entry->target->private_lines.emplace(entry->line, core_.number);
  }
}

void ScalarCache::signalled(uint64_t now) {
  for (Entry* entry : used_) {
    if (!std::exchange(entry->is_unsignalled, false)) continue;
    change_line(*entry, [&](Target::Line& line) { line.signalled = std::min(line.signalled, now); });
  }
}

}  // namespace opapi::observe
