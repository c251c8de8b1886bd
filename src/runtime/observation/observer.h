// The interface through which the layers tell the checker, the trace and the dump what happens. No layer includes
// those.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runtime/observation/access.h"
#include "runtime/observation/findings.h"

namespace opapi::observe {

using StreamId = int32_t;
inline constexpr StreamId kHost = -1;
inline constexpr StreamId kAllStreams = -2;

// How many tasks of each stream are known to be complete.
using Clock = std::map<StreamId, uint64_t>;

struct DumpSettings {
  std::string folder;  // Empty for no dump.
  bool inputs = false;
  bool outputs = true;
  std::set<std::string> operators;  // Empty for all.
};

struct Settings {
  CheckLevel check = CheckLevel::kOff;
  std::string trace_path;
  std::string profiler_trace_path;  // A second trace, from aclprofStart to aclprofStop.
  DumpSettings dump;
};

// One of an operator's launches.
struct KernelDescription {
  const char* name;
  const char* path;
  uint64_t tiling_key;
  int64_t blocks;
};

// What the program says of its own progress.
struct Mark {
  enum Kind : uint8_t { kInstant, kBegin, kEnd };

  Kind kind = kInstant;
  std::string text;
  std::string domain;
  uint64_t range = 0;  // Pairs an end with its beginning.
};

// What a kernel may do with memory that no allocation holds. An operator's tiling data is such memory.
enum class HostMemory : uint8_t { kForbidden, kReadable, kWritable };

// Who made an allocation's memory, and so what an observer may do with it. An allocation that is exported is
// announced again as kWrittenUnseen: another process, or another address, reaches it too.
enum class Origin : uint8_t { kSharedPages, kOwnPages, kOwnPagesWithContents, kWrittenUnseen };

// Any thread may call any function, and tasks of different streams run at once. An observer holds no lock while it
// calls a Run, which may wait for another task.
class Observer {
 public:
  using Run = FunctionRef<void()>;
  using RunOnCore = FunctionRef<void(Run kernel)>;

  // Returns whether it has anything to do. Fails if it cannot do as it is told.
  virtual bool configure(const Settings& settings) = 0;

  // Around a task of a stream, a step of a graph, or with kHost a call that blocks the host.
  virtual void watch_task(StreamId /*stream*/, const Description& /*task*/, Run run) { run(); }
  virtual void watch_kernel(const KernelDescription& /*kernel*/, Run run) { run(); }

  // Around the cores of a kernel. `launch` gets the function through which each core must run its code.
  virtual void watch_cores(const char* /*kernel*/, HostMemory /*host_memory*/, FunctionRef<void(RunOnCore)> launch) {
    launch([](Run kernel) { kernel(); });
  }

  // What the program's synchronisation guarantees: `clock` gets what a stream knows, and a waiter learns it.
  virtual void read_clock(StreamId /*stream*/, Clock& /*clock*/) {}
  virtual void waited(StreamId /*waiter*/, const Clock& /*clock*/) {}
  virtual void stream_destroyed(StreamId /*stream*/) {}
  virtual void synchronised() {}

  virtual bool wants_own_pages() { return false; }
  virtual void allocated(Bytes /*bytes*/, Origin /*origin*/) {}
  virtual void releasing(Bytes /*bytes*/, const char* /*call*/) {}

  // Memory from GmAlloc, which counts as device memory. These come before the settings are read, too.
  virtual void debug_allocated(const void* /*address*/, uint64_t /*requested*/, uint64_t /*usable*/) {}
  virtual void debug_releasing(const void* /*address*/) {}

  virtual void marked(StreamId /*stream*/, const Mark& /*mark*/) {}
  virtual void finalizing() {}

 protected:
  ~Observer() = default;  // Observers outlive the program's static destructors.
};

// Defined by src/observe. The first is the outermost around a task.
std::span<Observer* const> all_observers();

// All of them as one. Ask observing() first, where speed matters.
Observer& observers();

// Leaves the settings as they were if an observer refuses the change.
void change_settings(FunctionRef<void(Settings&)> change);

// Empty unless checking().
Clock clock_of(StreamId stream);

// Adds a function that lists the handles that are alive, as "2 aclTensor". Call it while the library loads.
using ListHandles = void (*)(std::vector<std::string>& alive);
void add_handle_list(ListHandles list);
std::vector<std::string> handles_alive();

}  // namespace opapi::observe
