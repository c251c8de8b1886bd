// A core may wait for another by reading memory in a plain loop, which never gives up its host thread. On the chip the
// other core runs anyway. Here a watchdog gives more threads to a launch that burns time and gets nowhere.
#pragma once

#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

#include "base/function_ref.h"

namespace opapi::aicore {

// Watches a launch for as long as it lives, and then joins the threads that it started.
class Relief {
 public:
  static constexpr std::chrono::milliseconds kLookEvery{50};

  // What the launch has got done, as any number that grows, and whether it has cores that wait for a thread.
  struct Status {
    int64_t progress;
    bool lacks_threads;
  };

  // The callables must outlive this. `work` is what each further thread runs.
  Relief(FunctionRef<Status()> status, FunctionRef<void()> work);
  Relief(const Relief&) = delete;
  ~Relief();

 private:
  [[noreturn]] static void watch();
  void look();

  const FunctionRef<Status()> status_;
  const FunctionRef<void()> work_;
  int64_t progress_ = -1;
  std::vector<std::thread> threads_;
  Relief* next_ = nullptr;
};

}  // namespace opapi::aicore
