#include "observe/check/checker.h"

#include <mutex>
#include <utility>

#include "aicore/core/source_line.h"
#include "aicore/core/traps.h"
#include "base/error.h"
#include "base/process_lock.h"
#include "observe/check/deliveries.h"
#include "observe/check/fence.h"
#include "observe/check/kernel/watched_launch.h"
#include "observe/check/padding.h"
#include "observe/check/written.h"
#include "runtime/memory/memory.h"

namespace opapi::observe {
namespace {

runtime::Allocation allocation_at(uintptr_t address) {
  return runtime::find_allocation(reinterpret_cast<const void*>(address));
}

runtime::MemoryKind kind_at(const Access& access) { return allocation_at(access.span().begin).kind; }

// `first` has an address in the allocation, and perhaps the first store to its last page.
void report_overrun(const char* kernel, Bytes changed, const StrayAccess& first) {
  const runtime::Allocation hit = allocation_at(first.address);
  const EndStore& store = first.end_store;
  const bool has_line = aicore::is_kernel_code(store.code);
  const bool is_exact = has_line && first.address >= hit.begin + hit.requested;
  const std::string line = has_line ? aicore::source_line(std::array{store.code + 1}) : "";
  report("access outside a global allocation",
         concat("kernel ", kernel, is_exact ? concat(", ", store.core) : "", ": a store through a pointer",
                is_exact ? " at " + line : "", " has changed bytes ", changed.begin - hit.begin, " to ",
                changed.end - hit.begin, " of the allocation at ", reinterpret_cast<const void*>(hit.begin),
                ", which has ", hit.requested,
                has_line && !is_exact ? concat("; the first store to its last page was at ", line, " on ", store.core)
                                      : ""));
}

class Checker final : public Observer {
 public:
  bool configure(const Settings& settings) override {
    const std::lock_guard lock(lock_);
    if (settings.check != CheckLevel::kOff) return true;
    deliveries_.deliver_into({0, UINTPTR_MAX});
    fence_.remove_all();
    forget_padding({0, UINTPTR_MAX});
    unfenced_.clear();
    written_ = {};
    ordering_ = {};
    return false;
  }

  void watch_task(StreamId stream, const Description& task, Run run) override {
    if (!checking()) return run();
    const RunningTask running(*this, stream, task);
    if (task.kind != Description::kCopy || stream == kHost) return run();
    const Access& dest = task.accesses[1];
    if (std::ranges::count(task.accesses, runtime::MemoryKind::kUnknown, kind_at) > 0) {
      run();
      return waited(kHost, clock_of(stream));  // With ordinary host memory, a copy returns only when it is done.
    }
    if (kind_at(dest) != runtime::MemoryKind::kPinnedHost) return run();
    const std::vector<uint8_t> stale = dest.read();
    run();
    std::vector<uint8_t> result = dest.read();
    dest.write(stale);
    const std::lock_guard lock(lock_);
    deliveries_.hold(running.moment, dest, std::move(result));
  }

  void watch_cores(const char* kernel, HostMemory host_memory, FunctionRef<void(RunOnCore)> launch) override {
    if (!checking()) return Observer::watch_cores(kernel, host_memory, launch);
    WatchedLaunch watched(kernel, host_memory);
    try {
      launch([&](Run code) { watched.run(code); });
      watched.finish();
      report_overruns(kernel);
    } catch (const Error& fault) {
      report_overruns(kernel);
      // What led up to a fault comes back with it.
      const std::string findings = take_findings();
      fail(fault.status(), fault.what(), findings.empty() ? "" : "\n", findings);
    }
  }

  void read_clock(StreamId stream, Clock& clock) override {
    const std::lock_guard lock(lock_);
    clock = ordering_.clock_of(stream);
  }

  void waited(StreamId waiter, const Clock& clock) override {
    const std::lock_guard lock(lock_);
    ordering_.wait(waiter, clock);
    if (waiter == kHost) deliveries_.deliver_seen(ordering_.clock_of(kHost));
  }

  void stream_destroyed(StreamId stream) override {
    const std::lock_guard lock(lock_);
    ordering_.forget(stream);
  }

  void synchronised() override {
    const std::lock_guard lock(lock_);
    collect_stray_accesses();
  }

  bool wants_own_pages() override {
    const std::lock_guard lock(lock_);
    return checking() && !fence_.is_full();
  }

  void allocated(Bytes bytes, Origin origin) override {
    const std::lock_guard lock(lock_);
    written_.track(bytes);
    if (origin == Origin::kOwnPagesWithContents || origin == Origin::kWrittenUnseen) written_.mark(bytes);
    if (origin == Origin::kWrittenUnseen) return fence_.remove(bytes);
    if (origin == Origin::kSharedPages || fence_.is_full()) {
      unfenced_[bytes.begin] = bytes;
    } else {
      fence_.add(bytes);
      if (origin == Origin::kOwnPages) guard_padding(bytes.begin + allocation_at(bytes.begin).requested, bytes.end);
    }
  }

  void releasing(Bytes bytes, const char* call) override {
    const std::lock_guard lock(lock_);
    collect_stray_accesses();
    ordering_.release(bytes, call);
    deliveries_.deliver_into(bytes);
    fence_.remove(bytes);
    forget_padding({bytes.begin, bytes.end + 1});
    unfenced_.erase(bytes.begin);
    end_stores_.erase(bytes.begin);
    written_.forget(bytes.begin);
  }

  void debug_allocated(const void* address, uint64_t requested, uint64_t usable) override {
    add_debug_allocation(address, requested, usable);
  }
  void debug_releasing(const void* address) override { remove_debug_allocation(address); }

  // Sums up what the program left behind.
  void finalizing() override {
    if (!checking()) return;
    synchronised();
    if (const std::string late = take_findings(); !late.empty()) warn("found after the last synchronisation", late);
    std::vector<std::string> alive = handles_alive();
    uint64_t allocations = 0;
    uint64_t bytes = 0;
    const std::lock_guard lock(lock_);
    written_.for_each_allocation([&](Bytes allocation) {
      ++allocations;
      bytes += allocation.size();
    });
    if (allocations > 0) alive.push_back(concat(bytes, " bytes of device memory in ", allocations, " allocations"));
    std::string summary;
    for (const std::string& item : alive) summary += concat(summary.empty() ? "" : ", ", item);
    if (!summary.empty()) warn("alive at aclFinalize", summary);
  }

 private:
  // Checks a task's accesses, and keeps its memory accessible for as long as this lives.
  class RunningTask {
   public:
    RunningTask(Checker& checker, StreamId stream, const Description& task) : checker_(checker), task_(task) {
      const std::lock_guard lock(checker.lock_);
      moment = checker.begin_task(stream, task);
    }
    RunningTask(const RunningTask&) = delete;
    ~RunningTask() {
      const std::lock_guard lock(checker_.lock_);
      checker_.end_task(moment.stream, task_);
    }

    Moment moment;

   private:
    Checker& checker_;
    const Description& task_;
  };

  Moment begin_task(StreamId stream, const Description& task) {
    collect_stray_accesses();
    const Moment moment = ordering_.add_task(stream, task);
    written_.add_task(task);
    for (const Access& access : task.accesses) {
      deliveries_.deliver_into(access.span());
      fence_.open(access.span());
      if (access.writes) forget_padding(access.span());
    }
    if (task.kind == Description::kKernel) {
      kernels_overlap_ = kernels_running_++ > 0;
      aicore::take_over_faults();  // A kernel names no memory, so it gets in by faults.
    }
    if (kernels_running_ > 0) mark_what_kernels_reach_unseen();
    ++tasks_running_;
    return moment;
  }

  void end_task(StreamId stream, const Description& task) {
    --tasks_running_;
    for (const Access& access : task.accesses) fence_.close(access.span());
    collect_stray_accesses();
    if (task.kind != Description::kKernel || --kernels_running_ > 0) return;
    aicore::hand_back_faults();
    end_stores_.clear();
    for (const Bytes allocation : std::exchange(opened_by_kernels_, {})) {
      // A fault does not tell which of several kernels made it.
      if (!kernels_overlap_) ordering_.add_use(stream, task.name, allocation);
      fence_.close_after_stray(allocation);
    }
  }

  void report_overruns(const char* kernel) {
    std::vector<std::pair<Bytes, StrayAccess>> overruns;
    {
      const std::lock_guard lock(lock_);
      collect_stray_accesses();
      const auto look_after = [&](Bytes allocation, const StrayAccess& first) {
        if (const Bytes changed = take_overrun(allocation); changed.size() > 0) overruns.emplace_back(changed, first);
      };
      for (const auto& [begin, first] : end_stores_) look_after({begin, begin + allocation_at(begin).usable}, first);
      fence_.for_each_open([&](Bytes allocation) { look_after(allocation, {allocation.begin}); });
    }
    for (const auto& [changed, first] : overruns) report_overrun(kernel, changed, first);
  }

  void mark_what_kernels_reach_unseen() {
    for (const auto& [begin, allocation] : std::exchange(unfenced_, {})) written_.mark(allocation);
    if (tasks_running_ > 0) fence_.for_each_open([&](Bytes allocation) { written_.mark(allocation); });
  }

  // A kernel names no memory, so its accesses all arrive this way.
  void collect_stray_accesses() {
    for (const StrayAccess& stray : Fence::take_stray_accesses()) {
      const runtime::Allocation hit = allocation_at(stray.address);
      if (!written_.is_tracked(hit.begin)) continue;
      const Bytes allocation{hit.begin, hit.begin + hit.usable};
      written_.mark(allocation);
      if (stray.by_host) {
        report("device memory dereferenced by the host",
               concat("the program touched ", Bytes{stray.address, stray.address + 1}, "; copy it with aclrtMemcpy"));
      }
      if (!stray.by_host && kernels_running_ > 0) {
        opened_by_kernels_.push_back(allocation);
        if (stray.end_store.code != 0) end_stores_.try_emplace(hit.begin, stray);
      } else {
        fence_.close_after_stray(allocation);
      }
    }
  }

  ProcessLock lock_;
  Ordering ordering_;
  WrittenBytes written_;
  Deliveries deliveries_;
  Fence fence_;
  std::map<uintptr_t, Bytes> unfenced_;  // Those that were allocated since the last kernel began.
  std::vector<Bytes> opened_by_kernels_;
  std::map<uintptr_t, StrayAccess> end_stores_;  // By allocation.
  int64_t tasks_running_ = 0;
  int64_t kernels_running_ = 0;
  bool kernels_overlap_ = false;  // Whether two have run at once since none ran.
};

}  // namespace

Observer& the_checker() {
  static auto& only = *new Checker;
  return only;
}

}  // namespace opapi::observe
