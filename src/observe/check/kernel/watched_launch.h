// Runs a user's kernel under the checker.
#pragma once

#include <cstdint>
#include <memory>

#include "runtime/observation/observer.h"

namespace opapi::observe {

class WatchedLaunch {
 public:
  struct State;

  WatchedLaunch(const char* kernel_name, HostMemory host_memory);
  ~WatchedLaunch();

  // Runs the kernel on the current core.
  void run(FunctionRef<void()> kernel);

  // Reports what shows only once all cores have ended.
  void finish();

 private:
  std::unique_ptr<State> state_;
};

// Memory from GmAlloc, which counts as device memory.
void add_debug_allocation(const void* address, uint64_t requested, uint64_t usable);
void remove_debug_allocation(const void* address);

}  // namespace opapi::observe
