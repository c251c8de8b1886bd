#include "runtime/memory/transfer.h"

#include <cstring>

#include "runtime/arguments.h"
#include "runtime/device/context.h"
#include "runtime/observation/observer.h"
#include "runtime/stream/capture.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {

using observe::Access;

Allocation check_extent(const void* pointer, size_t bytes, const char* name, int32_t status) {
  check_not_null(pointer, name);
  const Allocation found = find_allocation(pointer);
  check(found.kind != MemoryKind::kFreed, status, name, " ", pointer, " is in memory that was freed or is not mapped");
  const bool known = found.kind != MemoryKind::kUnknown;
  const uint64_t offset = reinterpret_cast<uintptr_t>(pointer) - found.begin;
  check(!known || bytes <= found.usable - offset, status, name, " needs ", bytes, " bytes at offset ", offset,
        " of an allocation of ", found.requested, " bytes");
  return found;
}

Allocation check_device_extent(const void* pointer, size_t bytes, const char* name, int32_t status) {
  const Allocation found = check_extent(pointer, bytes, name, status);
  check(device_reaches(found.kind), status, name, " must be device memory, got the host pointer ", pointer);
  return found;
}

void run_blocking(const Task& task) {
  current_context();
  Capture::check_blocking_call();
  settle_streams();
  observe::observing() ? run_observed(observe::kHost, task) : task.run();
}

Copy::Copy(void* dst, size_t dst_pitch, const void* src, size_t src_pitch, size_t width, size_t height)
    : dst_(static_cast<char*>(dst)),
      src_(static_cast<const char*>(src)),
      dst_pitch_(dst_pitch),
      src_pitch_(src_pitch),
      width_(width),
      height_(height),
      dst_bytes_(extent(dst_pitch, height == 1 ? "destMax" : "dpitch")),
      src_bytes_(extent(src_pitch, "spitch")),
      to_(check_extent(dst, dst_bytes_, "dst")),
      from_(check_extent(src, src_bytes_, "src")) {}

void Copy::submit_to(aclrtStream stream) const {
  if (!touches(MemoryKind::kUnknown)) return submit(stream, *this);
  Capture::check_blocking_call(ACL_ERROR_RT_CAPTURE_MODE_BLOCK_ASYNC);
  submit_and_wait(stream, *this);
}

void Copy::run() const {
  if (epoch_ != memory_epoch()) {
    check_extent(dst_, dst_bytes_, "a recorded copy's dst", ACL_ERROR_RT_SYS_DMA);
    check_extent(src_, src_bytes_, "a recorded copy's src", ACL_ERROR_RT_SYS_DMA);
  }
  const auto copy_rows = [&](size_t first, size_t count) {
    for (size_t row = first; row < first + count; ++row)
      std::memmove(dst_ + row * dst_pitch_, src_ + row * src_pitch_, width_);
  };
  if (std::less()(static_cast<const char*>(dst_), src_ + src_bytes_) &&
      std::less<const char*>()(src_, dst_ + dst_bytes_)) {
    return copy_rows(0, height_);
  }
  if (dst_bytes_ != width_ * height_ || src_bytes_ != dst_bytes_) return split_over_threads(height_, width_, copy_rows);
  split_over_threads(dst_bytes_, 1,
                     [&](size_t first, size_t count) { std::memcpy(dst_ + first, src_ + first, count); });
}

void Copy::describe(observe::Description& description) const {
  const auto rows = [&](const char* name, const void* start, size_t pitch, bool writes) {
    return Access{name,
                  start,
                  DType::kU8,
                  {static_cast<int64_t>(height_), static_cast<int64_t>(width_)},
                  {static_cast<int64_t>(pitch), 1},
                  writes ? Access::kNothing : Access::kSome,
                  writes};
  };
  description = {"aclrtMemcpy",
                 observe::Description::kCopy,
                 {rows("src", src_, src_pitch_, false), rows("dst", dst_, dst_pitch_, true)}};
}

size_t Copy::extent(size_t pitch, const char* name) const {
  check(width_ <= pitch, ACL_ERROR_RT_PARAM_INVALID, name, " must be at least the ", width_, " bytes to copy, got ",
        pitch);
  size_t bytes = 0;
  check(!__builtin_mul_overflow(pitch, height_ - 1, &bytes) && !__builtin_add_overflow(bytes, width_, &bytes) &&
            bytes <= PTRDIFF_MAX,
        ACL_ERROR_RT_PARAM_INVALID, "the size overflows: ", height_, " rows of ", width_, " bytes, ", name, " ", pitch);
  return bytes;
}

}  // namespace opapi::runtime
