#include "observe/check/kernel/device_memory.h"

#include <dlfcn.h>

#include "base/process_lock.h"
#include "observe/check/padding.h"
#include "opapi/arithmetic.h"
#include "runtime/memory/memory.h"

namespace opapi::observe {
namespace {

using aicore::kBlockBytes;

constexpr const char* kOutside = "access outside a global allocation";

// Reads are filed under the regions that they touch, or if those are many, under kWideReads.
constexpr uintptr_t kRegionBytes = uintptr_t{128} << 10U;
constexpr uintptr_t kMostRegions = 4;
constexpr uintptr_t kWideReads = 0;

// A region's reads are forgotten in halves of this, and only the newest few are searched for one that is repeated.
constexpr size_t kMostReads = 512;
constexpr size_t kRecentReads = 64;

// A flag for each core of a chip.
constexpr int64_t kMostPolledBytes = 4096;

struct DebugAllocations {
  ProcessLock mutex;
  std::map<uintptr_t, runtime::Allocation> by_begin;
};

DebugAllocations& debug_allocations() {
  static auto& all = *new DebugAllocations;
  return all;
}

runtime::Allocation allocation_holding(uintptr_t address) {
  const runtime::Allocation found = runtime::find_allocation(reinterpret_cast<const void*>(address));
  if (found.kind != runtime::MemoryKind::kUnknown && found.kind != runtime::MemoryKind::kFreed) return found;
  DebugAllocations& all = debug_allocations();
  const std::lock_guard lock(all.mutex);
  auto next = all.by_begin.upper_bound(address);
  if (next == all.by_begin.begin() || address - (--next)->first >= next->second.usable) return {};
  return next->second;
}

void file_read(std::vector<Target::Read>& reads, const Target::Read& read, uint64_t last_write_time) {
  const Bytes span = read.footprint.span;
  const size_t recent = read.footprint.bytes > kMostPolledBytes ? 0 : std::min(reads.size(), kRecentReads);
  for (size_t age = 1; age <= recent; ++age) {
    Target::Read& old = reads[reads.size() - age];
    const Bytes old_span = old.footprint.span;
    if ((old_span.begin != span.begin && old_span.end != span.begin) || old.deed.core != read.deed.core ||
        old.deed.action.site != read.deed.action.site) {
      continue;
    }
    const bool follows = old.deed.action.time > last_write_time;
    if (old_span.begin == span.begin && old_span.end == span.end && old.footprint.bytes == read.footprint.bytes) {
      old.is_poll = old.is_poll || (follows && old.deed.action.time != read.deed.action.time);
      if (read.signals.size() > 0) old.signals = read.signals;
      old.deed = read.deed;
      return;
    }
    // A loop of scalar loads takes one entry.
    if (old_span.end == span.begin && read.deed.action.pipe == PIPE_S &&
        old.deed.action.time + 1 == read.deed.action.time &&
        old_span.size() == static_cast<uint64_t>(old.footprint.bytes) && read.signals.size() == 0 && !old.is_poll) {
      old.footprint = {reinterpret_cast<const void*>(old_span.begin), static_cast<int64_t>(span.end - old_span.begin)};
      old.deed = read.deed;
      return;
    }
  }
  if (reads.size() == kMostReads) reads.erase(reads.begin(), reads.begin() + kMostReads / 2);
  reads.push_back(read);
}

}  // namespace

uint64_t bits_in_line(uintptr_t line, Bytes bytes) {
  const Bytes inside = bytes & Bytes{line, line + kCacheLineBytes};
  return inside.size() == 0 ? 0 : UINT64_MAX >> (kCacheLineBytes - inside.size()) << (inside.begin - line);
}

std::string Target::text_of(Bytes bytes) const {
  return concat("bytes ", bytes.begin - usable.begin, " to ", bytes.end - usable.begin, " of the allocation at ",
                reinterpret_cast<const void*>(usable.begin));
}

void Target::add_read(const Read& read, uint64_t last_write_time) {
  const uintptr_t first = read.footprint.span.begin / kRegionBytes;
  const uintptr_t last = (read.footprint.span.end - 1) / kRegionBytes;
  if (last - first >= kMostRegions) return file_read(reads[kWideReads], read, last_write_time);
  for (uintptr_t region = first; region <= last; ++region) file_read(reads[region], read, last_write_time);
}

void Target::for_each_read(Bytes bytes, FunctionRef<void(const Read&)> visit) const {
  const auto visit_region = [&](uintptr_t region) {
    const auto filed = reads.find(region);
    if (filed == reads.end()) return;
    for (const Read& read : filed->second) {
      if ((read.footprint.span & bytes).size() > 0) visit(read);
    }
  };
  if (reads.empty()) return;
  visit_region(kWideReads);
  for (uintptr_t region = bytes.begin / kRegionBytes; region * kRegionBytes < bytes.end; ++region) visit_region(region);
}

void add_debug_allocation(const void* address, uint64_t requested, uint64_t usable) {
  const auto begin = reinterpret_cast<uintptr_t>(address);
  const std::lock_guard lock(debug_allocations().mutex);
  debug_allocations().by_begin[begin] = {begin, requested, usable};
}

void remove_debug_allocation(const void* address) {
  const std::lock_guard lock(debug_allocations().mutex);
  debug_allocations().by_begin.erase(reinterpret_cast<uintptr_t>(address));
}

Target* DeviceMemory::find(uintptr_t address) {
  const runtime::Allocation allocation = allocation_holding(address);
  if (allocation.usable == 0) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = targets_.try_emplace(allocation.begin);
  if (is_new) {
    entry->second.usable = {allocation.begin, allocation.begin + allocation.usable};
    entry->second.requested_end = allocation.begin + allocation.requested;
  }
  return &entry->second;
}

void DeviceMemory::check_bounds(const Target* target, const Action& action, Use use, Bytes bytes, Bytes stack) const {
  if (target == nullptr) {
    // A kernel's arguments and its `__gm__` variables are in device memory on the chip.
    const auto* const address = reinterpret_cast<const void*>(bytes.begin);
    if (host_memory_ == HostMemory::kWritable || (host_memory_ == HostMemory::kReadable && use != Use::kWrite)) return;
    if (Dl_info module; (bytes & stack).size() > 0 || dladdr(address, &module) != 0) return;
    refuse(kOutside, action, [&] {
      return concat(action, " ", verb_of(use), " ", bytes.size(), " bytes at ", address,
                    ", where no device memory is allocated");
    });
  }
  const uintptr_t start = target->usable.begin;
  // aclrtMalloc pads to whole blocks and one more, so that copies can read them.
  const bool may_use_padding = use != Use::kWrite && action.pipe != PIPE_S;
  const uintptr_t padded_end = start + round_up(target->requested_end - start, kBlockBytes) + kBlockBytes;
  if (bytes.end <= (may_use_padding ? std::min(padded_end, target->usable.end) : target->requested_end)) return;
  const auto details = [&] {
    return concat(action, " ", verb_of(use), " ", target->text_of(bytes), ", which has ",
                  target->requested_end - start);
  };
  if (bytes.end > target->usable.end) refuse(kOutside, action, details);
  found(kOutside, action, details);
  if (use != Use::kRead) forget_padding(bytes);
}

void DeviceMemory::remember(Target& target, uintptr_t begin, const Target::Write& write, uint64_t last_write_time) {
  Target::Writes& known = write.path == Path::kAtomicCopy ? target.atomic : target.plain;
  const auto before = std::ssize(known);
  auto next = Target::first_reaching(known, begin);
  while (next != known.end() && next->first < write.end) {
    if (next->second.end > write.end) known.emplace_hint(std::next(next), write.end, next->second);
    if (next->first < begin) {
      (next++)->second.end = begin;
    } else {
      next = known.erase(next);
    }
  }
  // A loop of scalar stores takes one entry.
  Target::Write* const last = next == known.begin() ? nullptr : &std::prev(next)->second;
  const Action& action = write.deed.action;
  if (last != nullptr && action.pipe == PIPE_S && last->end == begin && last->deed.core == write.deed.core &&
      last->deed.action.site == action.site && last->deed.action.time == last_write_time &&
      last->is_contested == write.is_contested) {
    *last = write;
  } else if (remembered_ < kMostRemembered) {
    known.emplace_hint(next, begin, write);
  }
  remembered_ += std::ssize(known) - before;
}

}  // namespace opapi::observe
