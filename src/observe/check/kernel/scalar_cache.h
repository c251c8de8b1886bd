// The cache through which a core's scalar code reaches device memory. Nothing keeps it coherent with the copy engine or
// with other cores: it goes on giving what it has loaded, and it writes back whole lines, at any time.
#pragma once

#include "observe/check/kernel/device_memory.h"

namespace opapi::observe {

// Functions that take a target need its lock. The others must be called without any.
class ScalarCache {
 public:
  void reset(CoreId core);

  // Evicts whatever has the place of the line that holds `bytes`.
  void make_room(Bytes bytes, uint64_t now);
  void load(Target& target, const Action& action, Bytes bytes, uint64_t writes);
  void store(DeviceMemory& memory, Target& target, const Deed& deed, Bytes bytes, const Knowledge& known);

  // Reports stores that an access misses, or that may land on top of it, because they are still in some core's cache.
  void check_stores_in(Target& target, const Action& action, Use use, Path path, Bytes bytes,
                       const Knowledge& known) const;

  bool has_read(Bytes bytes) const;
  uint64_t loaded_at(Bytes bytes) const { return entries_[place_of(bytes.begin)].load.writes; }

  // Returns whether it held any line of `bytes`.
  bool clean(Bytes bytes, uint64_t now);

  // The core has told others to go on.
  void signalled(uint64_t now);

  // The chip writes the cache back when the kernel ends.
  void finish();

 private:
  // The chip's has 32 KiB.
  static constexpr size_t kLines = 512;

  struct Entry {
    uintptr_t line = 0;
    Target* target = nullptr;
    Deed load;
    uint64_t read_bits = 0;
    uint64_t unread_bits = 0;  // Stored, and not loaded since.
    bool is_dirty = false;
    bool is_unsignalled = false;
    bool is_listed = false;
  };

  static size_t place_of(uintptr_t address) { return address / kCacheLineBytes % kLines; }
  Entry& enter(Target& target, const Deed& deed, uintptr_t address);
  void check_fresh(const Entry& entry, const Action& action, Use use, const Target::Write& write, Bytes bytes) const;
  void change_line(const Entry& entry, FunctionRef<void(Target::Line&)> change) const;
  void evict(Entry& entry, uint64_t now);

  CoreId core_;
  std::array<Entry, kLines> entries_{};
  std::vector<Entry*> used_;
};

std::string shared_line_text(const Target& target, uintptr_t line, const Action& action, const Deed& other);

}  // namespace opapi::observe
