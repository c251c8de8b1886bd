// Words of device memory that tasks write, wait for, or decide by.
#pragma once

#include "runtime/stream/stream.h"

namespace opapi::runtime {

// An int32, or one or more words of 64 bits.
class DeviceValue {
 public:
  // Fails, under the argument's name, unless it is aligned device memory.
  DeviceValue(void* address, size_t bytes, const char* name);

  bool is_allocated() const;
  void check_not_freed(const char* call) const;

  int64_t load() const;
  void fill(uint64_t word) const;

  // As a step of the running task, which the observers see.
  int64_t read_in_task() const;

  observe::Description described_as(const char* call, bool writes) const;

 private:
  void* address_;
  size_t bytes_;
  const char* name_;
};

class WriteValue final : public Task {
 public:
  WriteValue(DeviceValue place, uint64_t word) : place_(place), word_(word) {}

  void run() const override;
  void describe(observe::Description& description) const override;
  std::unique_ptr<Task> clone() const override { return std::make_unique<WriteValue>(*this); }

 private:
  static constexpr const char* kCall = "aclrtValueWrite";

  DeviceValue place_;
  uint64_t word_;
};

}  // namespace opapi::runtime
