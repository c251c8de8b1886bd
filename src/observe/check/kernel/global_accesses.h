// Judges one core's accesses to device memory against its own earlier ones and those of the other cores.
//
// Cores also signal through memory. So whoever reads a small write learns what its writer knew, and it is a race only
// if the reader does not act like one that waits: scalar code looks at the value, and a read that came too early is
// tried again.
#pragma once

#include <optional>

#include "observe/check/kernel/scalar_cache.h"

namespace opapi::observe {

class GlobalAccesses {
 public:
  explicit GlobalAccesses(Pipes& pipes) : pipes_(pipes) {}

  void reset(DeviceMemory& memory, CoreId core, Bytes stack);
  CoreId core() const { return core_; }
  Bytes stack() const { return stack_; }

  // Use::kUnknown reads and writes on Path::kUncached. On Path::kCached, it writes if the bytes turn out to change.
  void access(const Action& action, Use use, Path path, const Footprint& footprint);

  // Whether the core has read these bytes since they entered its cache.
  bool reads_again(Bytes bytes) const { return cache_.has_read(bytes); }
  void clean_cache(const void* address, bool is_entire);

  // Scalar code has looked at local memory, as it must to leave a loop that polls with copies.
  void inspected() { inspected_ = pipes_.now(); }

  // What the core tells others when it signals that `pipe` has run dry, and what it learns from theirs.
  Knowledge release(pipe_t pipe);
  void acquire(const Knowledge& known) { known_.learn(known); }

  // An access is noted before it happens. This judges the last one by what it really read or wrote.
  void settle();
  void finish();

 private:
  struct Noted {
    Target* target;
    Action action;
    Path path;
    Footprint footprint;
  };

  // A write to bytes that an unordered one has written. It is harmless if it leaves them as they were.
  struct Doubt {
    const Target* target;
    Bytes bytes;
    Action action;
    Deed earlier;
    size_t first_saved;
  };

  // A copy that has read what may be a flag.
  struct Suspect {
    const Target* target;
    Bytes bytes;
    Action action;
    Deed write;
  };

  Target* find(uintptr_t address);
  void check_own_write(const Noted& access, Use use, const Target::Write& earlier, Bytes shared);
  void read(const Noted& access);
  void write(const Noted& access, bool has_happened = false);
  bool check_earlier_writes(const Noted& access, Bytes run, bool has_happened, Knowledge* signal);
  void check_earlier_reads(const Noted& access, const Deed& deed, bool is_signal);
  void doubt(const Noted& access, Bytes bytes, const Deed& earlier);
  void judge(const Doubt& doubt, bool is_equal) const;
  void judge_suspect();
  void assume_wait_unless_explained(Bytes next);

  Pipes& pipes_;
  DeviceMemory* memory_ = nullptr;
  CoreId core_;
  Bytes stack_;
  Knowledge known_;
  ScalarCache cache_;
  std::array<Target*, 4> recent_{};
  size_t lookups_ = 0;

  std::optional<Noted> last_read_;
  uint64_t signals_at_last_read_ = 0;
  std::optional<uint64_t> referenced_value_;  // What the last read found, if it may have been a write.
  uint64_t last_write_time_ = 0;
  bool is_writing_ = false;
  std::vector<Doubt> doubts_;
  std::vector<uint8_t> saved_;
  std::optional<Suspect> suspect_;
  uint64_t inspected_ = 0;

  // What the core seemed to poll with no write to show for it. A plain pointer may have set or read a flag there.
  Bytes unexplained_;
  bool has_just_cleaned_ = false;
};

// "DataCopy at … reads bytes … while DataCopy at … on vector core 1 writes them"
std::string race_text(const Action& action, Use use, const std::string& bytes, const Deed& other, Use other_use);
inline constexpr const char* kRace = "race between cores";

}  // namespace opapi::observe
