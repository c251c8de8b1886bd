// Fills with a byte or a word, blocking and on a stream.
#include <cstring>

#include "opapi/vector_unit.h"
#include "runtime/arguments.h"
#include "runtime/memory/transfer.h"
#include "runtime/observation/observer.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

// `count` elements, which are bytes or words.
template <class Element>
class Fill final : public Task {
 public:
  Fill(void* dst, Element value, size_t count, int32_t status_for_host_memory)
      : dst_(static_cast<Element*>(dst)), value_(value), count_(count) {
    check(check_extent(dst, bytes(), "devPtr").kind != MemoryKind::kUnknown, status_for_host_memory,
          "devPtr must come from aclrtMalloc or aclrtMallocHost, got the host pointer ", dst);
  }

  void run() const override {
    if (epoch_ != memory_epoch()) {
      check(check_extent(dst_, bytes(), "a recorded fill's devPtr", ACL_ERROR_RT_SYS_DMA).kind != MemoryKind::kUnknown,
            ACL_ERROR_RT_SYS_DMA, "a recorded fill's devPtr is in memory that was freed");
    }
    split_over_threads(count_, sizeof(Element), [&](size_t first, size_t count) {
      if constexpr (sizeof(Element) == 1) {
        std::memset(dst_ + first, value_, count);
      } else {
        simd::convert({dst_ + first, DType::kI32}, {&value_, DType::kI32, true}, {static_cast<int64_t>(count)});
      }
    });
  }

  void describe(observe::Description& description) const override {
    description = {.name = "aclrtMemset",
                   .accesses = {observe::Access::of_bytes("devPtr", dst_, bytes(), observe::Access::kNothing, true)}};
  }

  std::unique_ptr<Task> clone() const override { return std::make_unique<Fill>(*this); }

 private:
  size_t bytes() const { return count_ * sizeof(Element); }

  Element* dst_;
  Element value_;
  size_t count_;
  uint64_t epoch_ = memory_epoch();
};

Fill<uint8_t> fill_of_bytes(void* dst, size_t most, int32_t value, size_t count) {
  check_not_null(dst, "devPtr");
  check(count <= most, ACL_ERROR_RT_PARAM_INVALID, "maxCount must be at least count, ", count, ", got ", most);
  return {dst, static_cast<uint8_t>(value), count, ACL_ERROR_RT_PARAM_INVALID};
}

Fill<uint32_t> fill_of_words(void* dst, size_t most_bytes, uint32_t value, size_t count) {
  check_not_null(dst, "ptr");
  check(reinterpret_cast<uintptr_t>(dst) % sizeof value == 0, ACL_ERROR_INVALID_PARAM,
        "ptr must be a multiple of 4, got ", dst);
  check(count <= most_bytes / sizeof value, ACL_ERROR_INVALID_PARAM, "memSize must hold N words, ", count, ", got ",
        most_bytes, " bytes");
  return {dst, value, count, ACL_ERROR_INVALID_PARAM};
}

}  // namespace

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return acl_call(__func__, [&] {
    if (count > 0) run_blocking(fill_of_bytes(devPtr, maxCount, value, count));
  });
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream stream) {
  return acl_call(__func__, [&] {
    if (count > 0) submit(stream, fill_of_bytes(devPtr, maxCount, value, count));
  });
}

aclError aclrtMemsetD32(void* ptr, size_t memSize, uint32_t value, size_t N) {
  return acl_call(__func__, [&] {
    if (N > 0) run_blocking(fill_of_words(ptr, memSize, value, N));
  });
}

// As in CANN, host memory is filled at once.
aclError aclrtMemsetD32Async(void* ptr, size_t memSize, uint32_t value, size_t N, aclrtStream stream) {
  return acl_call(__func__, [&] {
    if (N == 0) return;
    const Fill<uint32_t> fill = fill_of_words(ptr, memSize, value, N);
    device_reaches(find_allocation(ptr).kind) ? submit(stream, fill) : run_blocking(fill);
  });
}
