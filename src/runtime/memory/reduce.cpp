// The copy engine's reduction: it combines one buffer into another.
#include <algorithm>
#include <mutex>

#include "opapi/vector_unit.h"
#include "runtime/arguments.h"
#include "runtime/device/capabilities.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/transfer.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constexpr size_t kStepBytes = 64 << 10;

// Each element changes atomically, so several streams may reduce into one buffer.
ProcessLock step_lock;

class Reduce final : public Task {
 public:
  Reduce(void* dst, const void* src, size_t bytes, simd::Op op, DType dtype)
      : dst_(static_cast<char*>(dst)), src_(static_cast<const char*>(src)), bytes_(bytes), op_(op), dtype_(dtype) {
    check_operands(ACL_ERROR_RT_PARAM_INVALID);
  }

  void run() const override {
    check_operands(ACL_ERROR_RT_SYS_DMA);
    for (size_t done = 0; done < bytes_; done += kStepBytes) {
      const std::lock_guard lock(step_lock);
      combine(dst_ + done, src_ + done, static_cast<int64_t>(std::min(kStepBytes, bytes_ - done)) / size_of(dtype_));
    }
  }

  // The checker is told only of the read, because reductions into one buffer need no order.
  void describe(observe::Description& description) const override {
    using observe::Access;
    description = {.name = "aclrtReduceAsync",
                   .accesses = {Access::of_bytes("src", src_, bytes_, Access::kAll, false),
                                Access::of_bytes("dst", dst_, bytes_, Access::kAll, false)}};
  }

  std::unique_ptr<Task> clone() const override { return std::make_unique<Reduce>(*this); }

 private:
  void check_operands(int32_t status) const {
    check_device_extent(dst_, bytes_, "dst", status);
    check_device_extent(src_, bytes_, "src", status);
  }

  void combine(void* dst, const void* src, int64_t count) const {
    if (dtype_ != DType::kU32) {
      const simd::Source sources[] = {{dst, dtype_}, {src, dtype_}};
      return simd::apply(op_, {dst, dtype_}, sources, {count});
    }
    auto* words = static_cast<uint32_t*>(dst);  // The vector unit has no such lane.
    std::transform(words, words + count, static_cast<const uint32_t*>(src), words, [&](uint32_t a, uint32_t b) {
      return op_ == simd::Op::kAdd ? a + b : op_ == simd::Op::kMax ? std::max(a, b) : std::min(a, b);
    });
  }

  char* dst_;
  const char* src_;
  size_t bytes_;
  simd::Op op_;
  DType dtype_;
};

DType checked_dtype(aclDataType type) {
  DTypeSet taken{DType::kF32, DType::kF16, DType::kI16};
  const DTypeSet wide{DType::kI8, DType::kI32, DType::kBF16};
  const DTypeSet named = taken | wide | kUnsignedTypes | DTypeSet{DType::kI4};
  const auto dtype = static_cast<DType>(type);
  check(type >= ACL_FLOAT && type <= ACL_INT4 && type != ACL_UINT64 && named.contains(dtype), ACL_ERROR_INVALID_PARAM,
        "type must be a real type of at most 32 bits, got ", static_cast<int>(type));
  if (capabilities().memory.has_full_reductions) taken = taken | wide;
  if (capabilities().memory.reduces_uint32) taken = taken | DTypeSet{DType::kU32};
  check(taken.contains(dtype), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "type must be one of ", taken, " on this chip, got ",
        dtype);
  return dtype;
}

simd::Op checked_op(aclrtReduceKind kind) {
  check(kind >= ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM && kind <= ACL_RT_MEMCPY_SDMA_AUTOMATIC_MIN,
        ACL_ERROR_RT_PARAM_INVALID, "kind must be a sum, a maximum or a minimum, got ", static_cast<int>(kind));
  if (kind == ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM) return simd::Op::kAdd;
  check_chip_has(capabilities().memory.has_full_reductions, "reductions other than sums");
  return kind == ACL_RT_MEMCPY_SDMA_AUTOMATIC_MAX ? simd::Op::kMax : simd::Op::kMin;
}

}  // namespace

aclError aclrtReduceAsync(void* dst, const void* src, uint64_t count, aclrtReduceKind kind, aclDataType type,
                          aclrtStream stream, void* reserve) {
  return acl_call(__func__, [&] {
    check_not_null(dst, "dst");
    check_not_null(src, "src");
    check(reserve == nullptr, ACL_ERROR_INVALID_PARAM, "reserve must be null, got ", reserve);
    const DType dtype = checked_dtype(type);
    const auto width = static_cast<uint64_t>(size_of(dtype));
    check(count > 0 && count % width == 0, ACL_ERROR_RT_PARAM_INVALID, "count must be a positive multiple of ", width,
          " bytes, got ", count);
    check((reinterpret_cast<uintptr_t>(dst) | reinterpret_cast<uintptr_t>(src)) % width == 0,
          ACL_ERROR_RT_ADDR_UNALIGNED, "dst and src must be multiples of ", width, ", got ", dst, " and ", src);
    submit(stream, Reduce(dst, src, count, checked_op(kind), dtype));
  });
}
