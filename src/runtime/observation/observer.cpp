#include "runtime/observation/observer.h"

#include <algorithm>
#include <mutex>

#include "base/process_lock.h"

namespace opapi::observe {
namespace {

using Observers = std::span<Observer* const>;

// Calls watch(observer, inner) for each, where `inner` goes on with the next and at last with `run`.
template <class Watch>
void nest(Observers rest, const Watch& watch, Observer::Run run) {
  if (rest.empty()) return run();
  watch(*rest.front(), [&] { nest(rest.subspan(1), watch, run); });
}

void nest_on_cores(Observers rest, const char* kernel, HostMemory host_memory, Observer::RunOnCore outer,
                   FunctionRef<void(Observer::RunOnCore)> launch) {
  if (rest.empty()) return launch(outer);
  rest.front()->watch_cores(kernel, host_memory, [&](Observer::RunOnCore inner) {
    const auto both = [&](Observer::Run code) { outer([&] { inner(code); }); };
    nest_on_cores(rest.subspan(1), kernel, host_memory, both, launch);
  });
}

template <class... Parameters, class... Arguments>
void tell_all(void (Observer::*event)(Parameters...), Arguments&... arguments) {
  for (Observer* observer : all_observers()) (observer->*event)(arguments...);
}

class AllObservers final : public Observer {
 public:
  bool configure(const Settings& settings) override {
    return std::ranges::count_if(all_observers(), [&](Observer* each) { return each->configure(settings); }) > 0;
  }

  void watch_task(StreamId stream, const Description& task, Run run) override {
    const auto watch = [&](Observer& each, Run inner) { each.watch_task(stream, task, inner); };
    nest(all_observers(), watch, run);
  }

  void watch_kernel(const KernelDescription& kernel, Run run) override {
    const auto watch = [&](Observer& each, Run inner) { each.watch_kernel(kernel, inner); };
    nest(all_observers(), watch, run);
  }

  void watch_cores(const char* kernel, HostMemory host_memory, FunctionRef<void(RunOnCore)> launch) override {
    const auto directly = [](Run code) { code(); };
    nest_on_cores(all_observers(), kernel, host_memory, directly, launch);
  }

  void read_clock(StreamId stream, Clock& clock) override { tell_all(&Observer::read_clock, stream, clock); }
  void waited(StreamId waiter, const Clock& clock) override { tell_all(&Observer::waited, waiter, clock); }
  void stream_destroyed(StreamId stream) override { tell_all(&Observer::stream_destroyed, stream); }
  void synchronised() override { tell_all(&Observer::synchronised); }

  bool wants_own_pages() override { return std::ranges::any_of(all_observers(), &Observer::wants_own_pages); }
  void allocated(Bytes bytes, Origin origin) override { tell_all(&Observer::allocated, bytes, origin); }
  void releasing(Bytes bytes, const char* call) override { tell_all(&Observer::releasing, bytes, call); }

  void debug_allocated(const void* address, uint64_t requested, uint64_t usable) override {
    tell_all(&Observer::debug_allocated, address, requested, usable);
  }
  void debug_releasing(const void* address) override { tell_all(&Observer::debug_releasing, address); }

  void marked(StreamId stream, const Mark& mark) override { tell_all(&Observer::marked, stream, mark); }
  void finalizing() override { tell_all(&Observer::finalizing); }
};

constinit AllObservers all;
ProcessLock settings_lock;

std::vector<ListHandles>& handle_lists() {
  static auto& lists = *new std::vector<ListHandles>;
  return lists;
}

void apply(const Settings& settings) {
  const bool any = all.configure(settings);
  g_check_level = settings.check;
  g_observing = any;
}

}  // namespace

Observer& observers() { return all; }

void change_settings(FunctionRef<void(Settings&)> change) {
  const std::lock_guard lock(settings_lock);
  static auto& current = *new Settings;
  Settings changed = current;
  change(changed);
  try {
    apply(changed);
  } catch (...) {
    apply(current);
    throw;
  }
  current = std::move(changed);
}

Clock clock_of(StreamId stream) {
  Clock clock;
  if (checking()) all.read_clock(stream, clock);
  return clock;
}

void add_handle_list(ListHandles list) { handle_lists().push_back(list); }

std::vector<std::string> handles_alive() {
  std::vector<std::string> alive;
  for (const ListHandles list : handle_lists()) list(alive);
  return alive;
}

}  // namespace opapi::observe
