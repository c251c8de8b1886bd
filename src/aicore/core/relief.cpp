#include "aicore/core/relief.h"

#include <pthread.h>

#include <algorithm>
#include <ctime>
#include <mutex>
#include <utility>

#include "base/process_lock.h"
#include "base/signal.h"
#include "runtime/own_thread.h"

namespace opapi::aicore {
namespace {

// Time in a debugger does not count: a launch is stuck only while the process computes.
constexpr std::clock_t kLeastProcessorTime = CLOCKS_PER_SEC / 40;

// More than any chip has cores.
constexpr size_t kMostThreads = 128;

ProcessLock watched_lock;
Relief* first_watched = nullptr;
bool has_watchdog = false;
Signal has_watched;

[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] {
  first_watched = nullptr;
  has_watchdog = false;
  std::construct_at(&has_watched);
});

std::atomic<uint64_t> launches{0};

}  // namespace

Relief::Relief(FunctionRef<Status()> status, FunctionRef<void()> work) : status_(status), work_(work) {
  std::unique_lock lock(watched_lock);
  if (!has_watchdog) runtime::start_thread("opapi-watchdog", watch).detach();
  has_watchdog = true;
  next_ = std::exchange(first_watched, this);
  ++launches;
  lock.unlock();
  has_watched.notify();
}

Relief::~Relief() {
  {
    const std::lock_guard lock(watched_lock);
    Relief** link = &first_watched;
    while (*link != nullptr && *link != this) link = &(*link)->next_;
    if (*link == this) *link = next_;
  }
  for (std::thread& thread : threads_) thread.join();
}

// It sleeps for good only after a spell without launches, so that launches seldom have to wake it.
void Relief::watch() {
  for (std::clock_t last_look = std::clock();;) {
    const uint64_t seen = launches;
    std::this_thread::sleep_for(kLookEvery);
    std::unique_lock lock(watched_lock);
    if (first_watched == nullptr) {
      lock.unlock();
      has_watched.sleep([&] { return launches != seen; });
    } else if (std::clock() - last_look >= kLeastProcessorTime) {
      last_look = std::clock();
      for (Relief* each = first_watched; each != nullptr; each = each->next_) each->look();
    }
  }
}

void Relief::look() {
  const Status status = status_();
  const bool is_stuck = std::exchange(progress_, status.progress) == status.progress;
  if (!is_stuck || !status.lacks_threads) return;
  try {
    const size_t wanted = std::min(std::max<size_t>(3 * threads_.size(), 4), kMostThreads);
    threads_.reserve(wanted);
    while (threads_.size() < wanted) threads_.push_back(runtime::start_thread("opapi-relief", [this] { work_(); }));
  } catch (const std::exception&) {
    return;  // The host has no more threads for now. The next look tries again.
  }
}

}  // namespace opapi::aicore
