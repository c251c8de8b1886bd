#include "runtime/memory/heap.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>
#include <utility>
#include <vector>

#include "acl/acl_base.h"
#include "base/error.h"
#include "base/signal.h"
#include "runtime/config/environment.h"
#include "runtime/config/host_limits.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes)
#endif

namespace opapi::runtime {
namespace {

constexpr uint64_t kAlignment = 128;  // CANN promises 64, but ggml counts on 128.

// Large blocks start at different offsets in their first huge page, so that tensors of one size use different cache
// sets, and a store to one does not look like the next load from another.
constexpr uint64_t kStaggerStep = 9472;
constexpr uint64_t kStaggerSteps = 16;
constexpr uint64_t kSmallStaggerStep = 128;

constexpr uint64_t kArenaBytes = 32 << 20;
// Clearing a block up to this size is cheaper than giving its pages back and faulting them in again.
constexpr uint64_t kMostBytesToClear = 64 << 10;
constexpr size_t kClasses = 4 * 48;  // They reach past any host's memory.

constexpr uint64_t kMaxCachedBytes = 512 << 20;
constexpr size_t kMaxCachedBlocks = 4096;
// Large blocks that leave the cache give up their memory but keep their addresses for a while.
constexpr size_t kMaxEmptiedBlocks = 64;
// A freed block is used again only when this much of its size class waits behind it, so that a stale pointer to a small
// block is still caught after the next few allocations.
constexpr uint64_t kQuarantineBytes = 128 << 10;
constexpr uint64_t kQuarantineBlocks = 64;

constexpr uint64_t kMaxParkedBytes = 1 << 30;

// Reading what the host has left takes far longer than a small allocation.
constexpr uint64_t kLeastBytesToMeasureFor = 1 << 20;
constexpr std::chrono::milliseconds kMeasurementLife{100};

// Four size classes to each power of two.
struct SizeClass {
  explicit SizeClass(uint64_t bytes) {
    const uint64_t last = std::max(bytes, 8 * kAlignment) - 1;
    const auto shift = static_cast<unsigned>(std::bit_width(last) - 3);
    capacity = ((last >> shift) + 1) << shift;
    index = shift * 4 + (last >> shift & 3U);
  }

  bool large() const { return capacity >= kHugePageBytes; }
  uint64_t mapped_bytes() const { return round_up(capacity + kStaggerStep * kStaggerSteps, kLargestHostPage); }
  uint64_t arena_bytes() const { return round_up(capacity + kSmallStaggerStep * kStaggerSteps, getpagesize()); }

  uint64_t capacity;
  size_t index;
};

SizeClass class_of(const Region& region) { return SizeClass(region.allocation().usable); }

void mark_freed(Region& region) {
  Allocation freed = region.allocation();
  freed.kind = MemoryKind::kFreed;
  region.write(freed);
  advance_memory_epoch();
}

// Whole pages for the small blocks. No two blocks share a page, so each can be shared with another process on its own.
class Arenas {
 public:
  // They hold zeros, as a driver's fresh pages do: programs that fill only a part of a buffer get by on that.
  void* take(SizeClass size) {
    const uint64_t bytes = size.arena_bytes();
    if (std::vector<void*>& spare = spare_[size.index]; !spare.empty()) {
      void* pages = spare.back();
      spare.pop_back();
      ASAN_UNPOISON_MEMORY_REGION(pages, bytes);
      return bytes <= kMostBytesToClear ? std::memset(pages, 0, bytes) : pages;
    }
    if (bytes > left_) {
      next_ = static_cast<char*>(map_pages(kArenaBytes, PROT_READ | PROT_WRITE));
      left_ = kArenaBytes;
    }
    left_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }

  void give_back(void* pages, SizeClass size) {
    if (size.arena_bytes() > kMostBytesToClear) madvise(pages, size.arena_bytes(), MADV_DONTNEED);
    ASAN_POISON_MEMORY_REGION(pages, size.arena_bytes());
    spare_[size.index].push_back(pages);
  }

 private:
  std::array<std::vector<void*>, kClasses> spare_;
  char* next_ = nullptr;
  uint64_t left_ = 0;
};

class Heap {
 public:
  Region& take(Allocation wanted) {
    const SizeClass size(wanted.usable);
    const size_t quarantined = std::min(kQuarantineBlocks, kQuarantineBytes / size.capacity);
    // torch_npu counts on whole pages of pinned memory starting on a page.
    const bool starts_on_page = wanted.kind == MemoryKind::kPinnedHost && wanted.usable % getpagesize() == 0;
    const auto serves = [&](const Region& region) {
      return !starts_on_page || region.allocation().begin % getpagesize() == 0;
    };
    if (const size_t cached = cached_[size.index].size();
        cached > quarantined && serves(*cached_[size.index][cached - quarantined - 1])) {
      // The newest that may be used is the likeliest to be in the processor's caches.
      Region& region = pop_cached(size.index, cached - quarantined - 1);
      wanted.begin = region.allocation().begin;
      region.write(wanted);
      return region;
    }
    void* block = size.large() ? map_pages(size.mapped_bytes(), PROT_READ | PROT_WRITE) : arenas_.take(size);
    const uint64_t stagger =
        starts_on_page ? 0 : fresh_blocks_++ % kStaggerSteps * (size.large() ? kStaggerStep : kSmallStaggerStep);
    wanted.begin = reinterpret_cast<uintptr_t>(block) + stagger;
    if (!size.large()) {
      ASAN_POISON_MEMORY_REGION(block, size.arena_bytes());
      ASAN_UNPOISON_MEMORY_REGION(static_cast<char*>(block) + stagger, size.capacity);
    }
    Region& region = add_region(wanted);
    region.block = block;
    region.own_pages = false;
    return region;
  }

  void give_back(Region& region, bool may_be_in_use) {
    mark_freed(region);
    if (may_be_in_use) {
      parked_.push_back(&region);
      parked_bytes_ += class_of(region).capacity;
    } else {
      cache(region);
    }
    while (parked_bytes_ > (may_be_in_use ? kMaxParkedBytes : 0)) {
      Region& oldest = *parked_.front();
      parked_.pop_front();
      parked_bytes_ -= class_of(oldest).capacity;
      cache(oldest);
    }
  }

  void retire(Region& region, void* pages, uint64_t bytes) {
    emptied_.push_back({&region, pages, bytes});
    if (emptied_.size() <= kMaxEmptiedBlocks) return;
    const Emptied oldest = emptied_.front();
    emptied_.pop_front();
    munmap(oldest.pages, oldest.bytes);
    remove_region(*oldest.region);
  }

  uint64_t cached_bytes() const { return cached_bytes_; }

 private:
  struct Emptied {
    Region* region;
    void* pages;
    uint64_t bytes;
  };

  void cache(Region& region) {
    const SizeClass size = class_of(region);
    if (size.capacity > kMaxCachedBytes || region.own_pages) return evict(region);
    region.freed_at = memory_epoch();
    cached_[size.index].push_back(&region);
    cached_bytes_ += size.capacity;
    ++cached_blocks_;
    while (cached_bytes_ > kMaxCachedBytes || cached_blocks_ > kMaxCachedBlocks) evict(pop_cached(oldest_class(), 0));
  }

  Region& pop_cached(size_t index, size_t position) {
    const auto entry = cached_[index].begin() + static_cast<ptrdiff_t>(position);
    Region& region = **entry;
    cached_[index].erase(entry);
    cached_bytes_ -= class_of(region).capacity;
    --cached_blocks_;
    return region;
  }

  size_t oldest_class() const {
    const auto age = [](const std::deque<Region*>& queue) { return queue.empty() ? UINT64_MAX : queue[0]->freed_at; };
    return std::ranges::min_element(cached_, {}, age) - cached_.begin();
  }

  void evict(Region& region) {
    if (!class_of(region).large() && !region.own_pages) {
      arenas_.give_back(region.block, class_of(region));
      return remove_region(region);
    }
    madvise(region.block, class_of(region).mapped_bytes(), MADV_DONTNEED);
    retire(region, region.block, class_of(region).mapped_bytes());
  }

  Arenas arenas_;
  std::array<std::deque<Region*>, kClasses> cached_;  // Oldest first.
  std::deque<Emptied> emptied_;
  std::deque<Region*> parked_;
  uint64_t parked_bytes_ = 0;
  uint64_t cached_bytes_ = 0;
  size_t cached_blocks_ = 0;
  uint64_t fresh_blocks_ = 0;
};

Heap& heap() {
  static auto& only = *new Heap;
  return only;
}

std::array<uint64_t, kMaxDevices> used_on_device{};
uint64_t used_on_all_devices = 0;

uint64_t left_of(uint64_t total, uint64_t used) { return total - std::min(total, used); }

// What the devices together may hold.
uint64_t host_capacity = 0;
Deadline measurement_expires{};

uint64_t room_on_host() { return left_of(host_capacity, used_on_all_devices); }

void measure_before_taking(uint64_t bytes) {
  if (bytes > room_on_host() ||
      (bytes >= kLeastBytesToMeasureFor && std::chrono::steady_clock::now() > measurement_expires)) {
    measure_host_memory();
  }
}

}  // namespace

void* map_pages(uint64_t bytes, int protection) {
  const uint64_t length = round_up(bytes, kLargestHostPage);
  void* mapped = mmap(nullptr, length + kHugePageBytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  check(mapped != MAP_FAILED, ACL_ERROR_RT_MEMORY_ALLOCATION, "the host has no address space for ", bytes, " bytes");
  const auto address = reinterpret_cast<uintptr_t>(mapped);
  const uint64_t skipped = round_up(address, kHugePageBytes) - address;
  char* begin = static_cast<char*>(mapped) + skipped;
  if (skipped > 0) munmap(mapped, skipped);
  munmap(begin + length, kHugePageBytes - skipped);
  madvise(begin, length, MADV_HUGEPAGE);
  return begin;
}

Region& take_block(Allocation wanted) { return heap().take(wanted); }

Region& take_pages(Allocation wanted) {
  void* block = map_pages(SizeClass(wanted.usable).mapped_bytes(), PROT_READ | PROT_WRITE);
  wanted.begin = reinterpret_cast<uintptr_t>(block);
  Region& region = add_region(wanted);
  region.block = block;
  region.own_pages = true;
  return region;
}

void give_back_block(Region& region, bool may_be_in_use) { heap().give_back(region, may_be_in_use); }

void retire_pages(Region& region, void* pages, uint64_t bytes) {
  mark_freed(region);
  heap().retire(region, pages, bytes);
}

// The host counts only the pages of ours that were touched, but the devices have promised the others too.
void measure_host_memory() {
  const HostMemory host = read_host_memory();
  const uint64_t most = host.available + std::min(host.resident, used_on_all_devices + heap().cached_bytes());
  // Programs subtract one reading from another, so the figure keeps a margin and moves only when it must.
  if (host_capacity > most || host_capacity < most - most / 8) host_capacity = most - most / 16;
  measurement_expires = after(kMeasurementLife);
}

uint64_t free_bytes(int32_t device) {
  return std::min(left_of(chip().memory_bytes, used_on_device[device]), room_on_host());
}

void check_room_on_host(uint64_t bytes) {
  measure_before_taking(bytes);
  check(bytes <= room_on_host(), ACL_ERROR_RT_MEMORY_ALLOCATION, "size must fit in the host's ", room_on_host(),
        " free bytes, got ", bytes);
}

void check_room(int32_t device, uint64_t bytes) {
  measure_before_taking(bytes);
  const uint64_t room = free_bytes(device);
  check(bytes <= room, ACL_ERROR_RT_MEMORY_ALLOCATION, "size must fit in the ", room, " bytes free on device ", device,
        ", got ", bytes);
}

void count_in_use(int32_t device, int64_t bytes) {
  used_on_device[device] += bytes;
  used_on_all_devices += bytes;
}

}  // namespace opapi::runtime
