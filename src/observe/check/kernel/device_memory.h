// What the cores of a launch have done to each allocation.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "observe/check/kernel/core_order.h"
#include "observe/check/kernel/watched_launch.h"

namespace opapi::observe {

// How an instruction reaches device memory.
enum class Path : uint8_t {
  kPlain,
  kAtomicCopy,
  kCached,    // Scalar code, through its core's cache.
  kUncached,  // Scalar code past the cache: atomic operations and their kin, which cores use to signal.
};

inline constexpr uintptr_t kCacheLineBytes = 64;

// A bit for each of `bytes` that lies in the cache line at `line`.
uint64_t bits_in_line(uintptr_t line, Bytes bytes);

// One allocation. All but its bounds and `signals` is under its lock.
struct Target {
  struct Write {
    uintptr_t end;
    Deed deed;
    Path path;
    bool is_contested;                        // Another core wrote the same bytes, and that has been judged.
    std::shared_ptr<const Knowledge> signal;  // Of a write that is small enough to be a flag.
  };
  using Writes = std::map<uintptr_t, Write>;  // By their first byte. They do not overlap.

  struct Read {
    Footprint footprint;
    Deed deed;
    Bytes signals;  // Where it has seen flags.
    bool is_poll;
  };

  // A read that came before a small write. It is a race unless the reader comes back for the new value.
  struct Miss {
    Bytes bytes;
    Deed read;
    Deed write;
  };

  // A cache line that scalar code has stored to. Times are those of its core.
  struct Line {
    static constexpr uint64_t kNever = UINT64_MAX;

    Deed store;
    uint64_t bits = 0;
    uint64_t signalled = kNever;  // When the core first told others to go on.
    uint64_t cleaned = kNever;
    bool is_contested = false;
  };

  // Two cores' scalar stores into one line.
  struct SharedLine {
    uintptr_t line;
    Deed first;
    Deed second;
  };

  template <class Visit>
  void for_each_write(Bytes bytes, Visit visit) const {
    for (const Writes* known : {&plain, &atomic}) {
      for (auto at = first_reaching(*known, bytes.begin); at != known->end() && at->first < bytes.end; ++at) {
        visit(at->second, Bytes{at->first, at->second.end});
      }
    }
  }
  template <class Map>
  static auto first_reaching(Map& writes, uintptr_t address) -> decltype(writes.begin()) {
    const auto next = writes.upper_bound(address);
    return next != writes.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
  }

  // Visits at least the reads that overlap `bytes`, some of them twice.
  void for_each_read(Bytes bytes, FunctionRef<void(const Read&)> visit) const;

  // A read that repeats one by the same instruction since `last_write_time` makes it a poll.
  void add_read(const Read& read, uint64_t last_write_time);

  // "bytes 0 to 64 of the allocation at 0x..."
  std::string text_of(Bytes bytes) const;

  Bytes usable;
  uintptr_t requested_end = 0;
  std::atomic<uint64_t> signals{0};  // Counts the small writes.
  std::mutex mutex;
  Writes plain;
  Writes atomic;
  std::unordered_map<uintptr_t, std::vector<Read>> reads;  // By region; the newest last.
  std::vector<Miss> misses;
  std::map<uintptr_t, Line> lines;
  std::vector<SharedLine> shared_lines;

  // Lines and the cores that have only kept values of their own there: they read back each store, and never clean it.
  std::set<std::pair<uintptr_t, int64_t>> private_lines;
};

class DeviceMemory {
 public:
  explicit DeviceMemory(HostMemory host_memory) : host_memory_(host_memory) {}

  // Null for memory that no allocation holds.
  Target* find(uintptr_t address);

  // Reports an access that leaves `target`, or has none. One that could harm the process is a fault.
  void check_bounds(const Target* target, const Action& action, Use use, Bytes bytes, Bytes stack) const;

  // Stores that continue the one at `last_write_time` join it. Needs the target's lock.
  void remember(Target& target, uintptr_t begin, const Target::Write& write, uint64_t last_write_time);
  bool is_crowded() const { return remembered_ > kMostRemembered / 16; }
  bool take_room() { return remembered_ < kMostRemembered && ++remembered_ != 0; }

  // Once all cores are done.
  const std::map<uintptr_t, Target>& targets() const { return targets_; }

  std::atomic<uint64_t> writes{1};
  Channels channels;

  // By slot, the time of a write that has been noted and may not have reached memory yet.
  struct alignas(64) InFlight : std::atomic<uint64_t> {};
  std::array<InFlight, CoreId::kSlots> in_flight{};

 private:
  // About 50 MB of them. Later writes are compared with these, and forgotten.
  static constexpr int64_t kMostRemembered = int64_t{1} << 18U;

  const HostMemory host_memory_;
  std::atomic<int64_t> remembered_{0};
  std::mutex mutex_;
  std::map<uintptr_t, Target> targets_;
};

}  // namespace opapi::observe
