// Where in a kernel's source an instruction is. Noting it is cheap; only a finding turns it into a file and line.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace opapi::observe {

struct Site {
  uint64_t key = 0;
  uint64_t call = 0;               // The same for all the sites inside one call of the emulator.
  std::vector<uintptr_t> returns;  // Innermost first.
};

// "file:line" of the innermost frame that is not opapi's, or without line tables, "module+0xoffset".
std::string line_of(const Site& site);

// Unwinding takes microseconds. But a chain of calls always leaves its return addresses at the same places of the
// stack, so after the first time it is enough to read those.
class Sites {
 public:
  // The calls that are under way below the frame at `base`.
  const Site* here(uintptr_t base);

 private:
  using Slots = std::vector<uint32_t>;  // Words from the top of the stack.

  std::unordered_map<uintptr_t, std::vector<Slots>> slots_by_depth_;
  std::unordered_map<uint64_t, Site> by_key_;
};

}  // namespace opapi::observe
