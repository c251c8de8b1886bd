#include "runtime/stream/value.h"

#include <algorithm>
#include <atomic>
#include <span>

#include "runtime/arguments.h"
#include "runtime/memory/memory.h"
#include "runtime/stream/queue.h"

namespace opapi::runtime {
namespace {

class ReadValue final : public Task {
 public:
  ReadValue(DeviceValue place, int64_t& value) : place_(place), value_(&value) {}

  void run() const override {
    place_.check_not_freed(kCall);
    *value_ = place_.load();
  }
  void describe(observe::Description& description) const override { description = place_.described_as(kCall, false); }
  std::unique_ptr<Task> clone() const override { return std::make_unique<ReadValue>(*this); }

 private:
  static constexpr const char* kCall = "a condition";

  DeviceValue place_;
  int64_t* value_;
};

class AwaitValue final : public Task {
 public:
  AwaitValue(DeviceValue word, uint64_t value, uint32_t test) : word_(word), value_(value), test_(test) {}

  // It polls, because a kernel or a copy may write the word too. So the checker cannot know what was waited for.
  void run() const override {
    Queue& queue = RunningOn::queue();
    queue.block_until([&] { return !word_.is_allocated() || passes(word_.load()); }, "a value", kNever, true);
    word_.check_not_freed(kCall);
    tell_checker_of_wait(queue.identity().id, observe::clock_of(observe::kAllStreams));
  }
  bool may_block() const override { return true; }
  void describe(observe::Description& description) const override { description = word_.described_as(kCall, false); }
  std::unique_ptr<Task> clone() const override { return std::make_unique<AwaitValue>(*this); }

 private:
  static constexpr const char* kCall = "aclrtValueWait";

  bool passes(uint64_t word) const {
    switch (test_) {
      case ACL_STREAM_WAIT_VALUE_GEQ: return static_cast<int64_t>(word - value_) >= 0;
      case ACL_STREAM_WAIT_VALUE_EQ: return word == value_;
      case ACL_STREAM_WAIT_VALUE_AND: return (word & value_) != 0;
      default: return ~(word | value_) != 0;
    }
  }

  DeviceValue word_;
  uint64_t value_;
  uint32_t test_;
};

}  // namespace

DeviceValue::DeviceValue(void* address, size_t bytes, const char* name)
    : address_(address), bytes_(bytes), name_(name) {
  check_not_null(address, name);
  const size_t alignment = std::min(bytes, sizeof(uint64_t));
  check(reinterpret_cast<uintptr_t>(address) % alignment == 0, ACL_ERROR_RT_ADDR_UNALIGNED, name,
        " must be a multiple of ", alignment, ", got ", address);
  check(is_allocated(), ACL_ERROR_RT_PARAM_INVALID, name, " must be ", bytes, " bytes of device memory, got ", address);
}

bool DeviceValue::is_allocated() const {
  const Allocation found = find_allocation(address_);
  return found.kind == MemoryKind::kDevice &&
         reinterpret_cast<uintptr_t>(address_) + bytes_ <= found.begin + found.usable;
}

void DeviceValue::check_not_freed(const char* call) const {
  check(is_allocated(), ACL_ERROR_RT_SYS_DMA, call, ": ", name_, " ", address_, " was freed");
}

int64_t DeviceValue::load() const {
  if (bytes_ == sizeof(int32_t)) return std::atomic_ref(*static_cast<int32_t*>(address_));
  return std::atomic_ref(*static_cast<int64_t*>(address_));
}

void DeviceValue::fill(uint64_t word) const {
  for (uint64_t& each : std::span(static_cast<uint64_t*>(address_), bytes_ / sizeof word))
    std::atomic_ref(each).store(word);
}

int64_t DeviceValue::read_in_task() const {
  int64_t value = 0;
  run_observed(RunningOn::queue().identity().id, ReadValue(*this, value));
  return value;
}

observe::Description DeviceValue::described_as(const char* call, bool writes) const {
  return {.name = call,
          .accesses = {observe::Access::of_bytes(name_, address_, bytes_, observe::Access::kNothing, writes)}};
}

void WriteValue::run() const {
  place_.check_not_freed(kCall);
  place_.fill(word_);
  announce();
}

void WriteValue::describe(observe::Description& description) const { description = place_.described_as(kCall, true); }

}  // namespace opapi::runtime

using namespace opapi::runtime;

aclError aclrtValueWrite(void* devAddr, uint64_t value, uint32_t flag, aclrtStream stream) {
  return acl_call(__func__, [&] {
    check_range(flag, 0, 0, "flag");
    submit(stream, WriteValue(DeviceValue(devAddr, sizeof value, "devAddr"), value));
  });
}

aclError aclrtValueWait(void* devAddr, uint64_t value, uint32_t flag, aclrtStream stream) {
  return acl_call(__func__, [&] {
    check_range(flag, ACL_STREAM_WAIT_VALUE_GEQ, ACL_STREAM_WAIT_VALUE_NOR, "flag");
    submit(stream, AwaitValue(DeviceValue(devAddr, sizeof value, "devAddr"), value, flag));
  });
}
