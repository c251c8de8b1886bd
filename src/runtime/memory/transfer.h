// What copies, fills and reductions share.
#pragma once

#include <algorithm>

#include "acl/acl_base.h"
#include "runtime/memory/memory.h"
#include "runtime/stream/stream.h"
#include "runtime/thread_pool.h"

namespace opapi::runtime {

// Calls body(first, count) on pieces of [0, units). One piece per thread, because the C library picks its fastest
// way, such as streaming stores, from the size that it is given.
template <class Body>
void split_over_threads(size_t units, size_t unit_bytes, const Body& body) {
  constexpr size_t kMinBytesPerThread = 128 << 10;  // Below this, a second thread costs more than it saves.
  if (units * unit_bytes < 2 * kMinBytesPerThread) return body(0, units);
  const size_t pieces = std::min({units, units * unit_bytes / kMinBytesPerThread, static_cast<size_t>(thread_count())});
  parallel_for(static_cast<int64_t>(pieces), [&](size_t piece) {
    const size_t first = units * piece / pieces;
    body(first, units * (piece + 1) / pieces - first);
  });
}

// The allocation at `pointer`. Fails if the runtime knows that `bytes` from there are not the caller's.
Allocation check_extent(const void* pointer, size_t bytes, const char* name,
                        int32_t status = ACL_ERROR_RT_PARAM_INVALID);

// The same, and fails unless the device reaches that memory.
Allocation check_device_extent(const void* pointer, size_t bytes, const char* name,
                               int32_t status = ACL_ERROR_RT_PARAM_INVALID);

// Runs the task on the calling thread, outside any stream.
void run_blocking(const Task& task);

// `height` rows of `width` bytes, neither of which is zero. A plain copy is one row.
class Copy final : public Task {
 public:
  Copy(void* dst, size_t dst_pitch, const void* src, size_t src_pitch, size_t width, size_t height);

  const Allocation& to() const { return to_; }
  const Allocation& from() const { return from_; }
  bool touches(MemoryKind kind) const { return to_.kind == kind || from_.kind == kind; }

  // With ordinary host memory, CANN's asynchronous copy blocks too.
  void submit_to(aclrtStream stream) const;

  void run() const override;
  void describe(observe::Description& description) const override;
  std::unique_ptr<Task> clone() const override { return std::make_unique<Copy>(*this); }

 private:
  size_t extent(size_t pitch, const char* name) const;

  char* dst_;
  const char* src_;
  size_t dst_pitch_;
  size_t src_pitch_;
  size_t width_;
  size_t height_;
  size_t dst_bytes_;
  size_t src_bytes_;
  uint64_t epoch_ = memory_epoch();
  Allocation to_;
  Allocation from_;
};

}  // namespace opapi::runtime
