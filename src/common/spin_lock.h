#pragma once

#include <sched.h>

#include <atomic>

namespace opapi {

// For sections of a few instructions on the path of every call, where a mutex would cost more than the section.
class SpinLock {
 public:
  void lock() {
    while (locked_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> locked_{false};
};

}  // namespace opapi
