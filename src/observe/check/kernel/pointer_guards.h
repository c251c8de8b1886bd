// Stores through plain pointers into local memory. No one reports these, so the bytes after each buffer that a pointer
// was taken from are watched for changes that no instruction made.
#pragma once

#include <array>
#include <vector>

#include "observe/check/kernel/action.h"

namespace opapi::observe {

class PointerGuards {
 public:
  void reset() { guards_.clear(); }

  // The kernel has taken a pointer into `buffer`, and `limit` is the end of the memory that holds it.
  void add(const Action& action, Bytes buffer, uintptr_t limit);

  // An instruction uses `bytes`. One that writes may have done so already.
  void touch(Use use, Bytes bytes) {
    if (!guards_.empty()) touch_guards(use, bytes);
  }

  // Between instructions: reports changes, and takes the bytes as they are now.
  void check();

 private:
  static constexpr size_t kBytes = 256;

  struct Guard {
    Action action;
    Bytes buffer;
    Bytes watched;
    bool is_suspended = true;
    std::array<uint8_t, kBytes> contents{};
  };

  void touch_guards(Use use, Bytes bytes);
  static void report_changes(const Guard& guard, Bytes bytes);

  std::vector<Guard> guards_;
};

}  // namespace opapi::observe
