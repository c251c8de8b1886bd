#include "runtime/memory/address_map.h"

#include <array>
#include <deque>
#include <map>
#include <vector>

namespace opapi::runtime {
namespace {

struct Regions {
  std::map<uintptr_t, Region*> by_begin;
  std::deque<Region> storage;
  std::vector<Region*> spare;
};

Regions& regions() {
  static auto& all = *new Regions;
  return all;
}

ProcessLock regions_lock;
std::atomic<uint64_t> epoch{1};

// The region where an address of each hash was last found. A hint is checked against the region itself, so freeing a
// workspace after every call does not cost the tensors their hints.
constexpr unsigned kHintBits = 12;
std::array<std::atomic<Region*>, 1U << kHintBits> hints{};

std::atomic<Region*>& hint_for(uintptr_t address) { return hints[address * 0x9E3779B97F4A7C15U >> (64 - kHintBits)]; }

bool holds(const Allocation& allocation, uintptr_t address) { return address - allocation.begin < allocation.usable; }

[[gnu::noinline]] Allocation search(uintptr_t address) {
  const std::lock_guard lock(regions_lock);
  const Region* region = region_at(address);
  return region != nullptr ? region->allocation() : Allocation{};
}

}  // namespace

void Region::write(const Allocation& allocation) {
  constexpr auto kRelease = std::memory_order_release;
  const uint32_t version = version_.load(std::memory_order_relaxed);
  version_.store(version + 1, std::memory_order_relaxed);
  begin_.store(allocation.begin, kRelease);
  requested_.store(allocation.requested, kRelease);
  usable_.store(allocation.usable, kRelease);
  kind_.store(allocation.kind, kRelease);
  device_.store(allocation.device, kRelease);
  version_.store(version + 2, kRelease);
}

ProcessLock& memory_lock() { return regions_lock; }

Region& add_region(const Allocation& allocation) {
  Regions& all = regions();
  if (all.spare.empty()) all.spare.push_back(&all.storage.emplace_back());
  Region& region = *all.spare.back();
  all.by_begin[allocation.begin] = &region;
  all.spare.pop_back();
  region.write(allocation);
  return region;
}

void remove_region(Region& region) {
  // A program that frees host memory while it is registered may get the same address from the heap.
  const auto entry = regions().by_begin.find(region.allocation().begin);
  if (entry != regions().by_begin.end() && entry->second == &region) regions().by_begin.erase(entry);
  region.write({});
  region.block = nullptr;
  regions().spare.push_back(&region);
}

Region* region_at(uintptr_t address) {
  std::atomic<Region*>& hint = hint_for(address);
  Region* region = hint.load(std::memory_order_relaxed);
  if (region != nullptr && holds(region->allocation(), address)) return region;

  const auto after = regions().by_begin.upper_bound(address);
  if (after == regions().by_begin.begin()) return nullptr;
  region = std::prev(after)->second;
  if (!holds(region->allocation(), address)) return nullptr;
  hint.store(region, std::memory_order_release);
  return region;
}

bool has_region_in(uintptr_t begin, uintptr_t end) {
  return region_at(begin) != nullptr || regions().by_begin.lower_bound(begin) != regions().by_begin.lower_bound(end);
}

void advance_memory_epoch() { epoch.store(epoch.load(std::memory_order_relaxed) + 1, std::memory_order_release); }

uint64_t memory_epoch() { return epoch.load(std::memory_order_acquire); }

Allocation find_allocation(const void* address) {
  const auto number = reinterpret_cast<uintptr_t>(address);
  const Region* region = hint_for(number).load(std::memory_order_acquire);
  Allocation found;
  if (region == nullptr || !region->read(found) || !holds(found, number)) [[unlikely]] {
    found = search(number);
  }
  return found;
}

}  // namespace opapi::runtime
