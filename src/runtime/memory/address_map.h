// The registry behind find_allocation, for the code that hands memory out.
#pragma once

#include <atomic>
#include <mutex>

#include "base/process_lock.h"
#include "runtime/memory/memory.h"

namespace opapi::runtime {

// A stretch of addresses that the runtime owns. Regions are recycled and never deleted, so any thread may read one
// without a lock, however stale its pointer.
class Region {
 public:
  // False if a write was under way.
  bool read(Allocation& copy) const {
    const uint32_t version = version_.load(std::memory_order_acquire);
    copy = allocation();
    return (version & ~1U) == version_.load(std::memory_order_relaxed);
  }

  // The rest needs memory_lock().
  Allocation allocation() const {
    constexpr auto kAcquire = std::memory_order_acquire;
    return {begin_.load(kAcquire), requested_.load(kAcquire), usable_.load(kAcquire), kind_.load(kAcquire),
            device_.load(kAcquire)};
  }
  void write(const Allocation& allocation);

  void* block = nullptr;       // The heap's pages under it; null for memory from elsewhere.
  bool is_lent = false;        // It may be exported, registered or in a pool, which a free must end.
  uint32_t resets_before = 0;  // Of its device, when it was handed out.
  bool own_pages = false;      // For the checker, which closes them to the host.
  uint64_t freed_at = 0;       // Orders the freed blocks.

 private:
  std::atomic<uint32_t> version_{0};  // Odd during a write.
  std::atomic<MemoryKind> kind_{MemoryKind::kUnknown};
  std::atomic<int32_t> device_{0};
  std::atomic<uintptr_t> begin_{0};
  std::atomic<uint64_t> requested_{0};
  std::atomic<uint64_t> usable_{0};
};

// Guards the regions and all bookkeeping of memory. The functions below need it.
ProcessLock& memory_lock();

Region& add_region(const Allocation& allocation);
void remove_region(Region& region);
Region* region_at(uintptr_t address);
bool has_region_in(uintptr_t begin, uintptr_t end);
void advance_memory_epoch();

}  // namespace opapi::runtime
