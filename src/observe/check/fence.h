// Keeps the host out of device memory, as a real device does. Its pages are inaccessible except while a task uses
// them; a stray access is noted, then allowed, so that the program goes on.
#pragma once

#include <map>
#include <vector>

#include "observe/check/kernel/core_order.h"
#include "runtime/observation/access.h"

namespace opapi::observe {

// A core's first store to the last page of an allocation.
struct EndStore {
  uintptr_t code = 0;
  CoreId core;
};

struct StrayAccess {
  uintptr_t address = 0;
  bool by_host = false;
  EndStore end_store{};
};

// There is one, and its caller has a lock for it.
class Fence {
 public:
  // Each fenced allocation costs the process up to two of its mappings, of which Linux allows 65,530.
  static constexpr size_t kMostAllocations = 8192;

  bool is_full() const { return by_end_.size() >= kMostAllocations; }

  // For memory that has its pages to itself.
  void add(Bytes allocation);
  void remove(Bytes allocation);
  void remove_all();

  // The allocations that `bytes` touch are accessible from each open to its close.
  void open(Bytes bytes);
  void close(Bytes bytes);
  void for_each_open(FunctionRef<void(Bytes)> visit) const;

  // Those since the last call. The allocations that they hit stay accessible until close_after_stray.
  static std::vector<StrayAccess> take_stray_accesses();
  void close_after_stray(Bytes bytes);

 private:
  struct Pages {
    Bytes bytes;
    int64_t users = 0;
  };

  template <class Visit>
  void for_each_in(Bytes bytes, const Visit& visit);

  std::map<uintptr_t, Pages> by_end_;
};

}  // namespace opapi::observe
