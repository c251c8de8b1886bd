// Tells a core that polls for ever from one that computes for long: only the first comes back to the same state.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

#include "runtime/observation/access.h"

namespace opapi::aicore {

// Hashes of the running core's state: the host's registers, the stack, UB and the count of the cube unit's work.

// Where a signal has interrupted the core.
uint64_t fingerprint(const ucontext_t& context, observe::Bytes stack);

// Where the kernel has called the emulator to read `polled`, whose contents count too. Zero if that cannot be told.
uint64_t fingerprint(const void* polled, observe::Bytes stack);

class SeenStates {
 public:
  // Returns whether the state was seen before.
  bool add(uint64_t state) {
    uint64_t* const pair = &states_[state % (states_.size() / 2) * 2];
    if (state != 0 && (pair[0] == state || pair[1] == state)) return true;
    pair[1] = pair[0];
    pair[0] = state;
    return false;
  }

 private:
  std::array<uint64_t, 2048> states_{};
};

}  // namespace opapi::aicore
