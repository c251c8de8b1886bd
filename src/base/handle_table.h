// Handles that can be checked. A handle is a number, never an address: the kind of object, a slot, and that slot's
// generation. A destroyed, foreign or made-up handle is therefore told apart without touching freed memory.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "base/process_lock.h"

namespace opapi {

enum class HandleKind : uint8_t {
  kContext = 0x51,
  kStream,
  kEvent,
  kGraph,
  kPhysicalMemory,
  kTensor,
  kScalar,
  kIntArray,
  kFloatArray,
  kBoolArray,
  kTensorList,
  kScalarList,
  kExecutor,
  kNotify,
  kDataBuffer,
  kTensorDescription,
  kAttributes,
  kMemoryPool,
  kAllocatorDescription,
  kBinaryImage,
  kBinary,
  kKernelFunction,
  kKernelArguments,
  kProfileConfig,
  kStamp,
  kStep,
  kMarkDomain,
  kCountingNotify,
  kTaskGroup,
  kCondition,
  kLabel,
  kLabelList,
};

// Slots and their objects are recycled, not destroyed, so an object's buffers keep their capacity and a steady
// program allocates nothing. A table is trivially destructible: handles may be used during process exit.
template <class T>
class HandleTable {
 public:
  static constexpr uint32_t kCapacity = 1U << 22U;

  struct Created {
    void* handle;
    T& object;  // As its last user left it.
  };

  constexpr HandleTable(HandleKind kind, const char* noun) : kind_(kind), noun_(noun) {}

  const char* noun() const { return noun_; }

  Created create() {
    const std::lock_guard guard(lock_);
    if (first_free_ == kCapacity) grow();
    const uint32_t index = first_free_;
    Slot& slot = *slot_at(index);
    first_free_ = slot.next_free;
    const uint32_t generation = slot.generation.load(std::memory_order_relaxed) + 1;
    slot.generation.store(generation, std::memory_order_release);
    return {encode(index, generation), slot.object};
  }

  T* find(const void* handle) const {
    Slot* slot = slot_of(handle);
    const bool alive = slot != nullptr && slot->generation.load(std::memory_order_acquire) == generation_of(handle);
    return alive ? &slot->object : nullptr;
  }

  // Fails with `status` unless the handle is alive. `argument` names it in the message.
  template <class Name>
  T& get(const void* handle, int32_t status, const Name& argument) const {
    T* object = find(handle);
    if (object == nullptr) [[unlikely]] {
      fail(status, argument, " ", complaint(handle));
    }
    return *object;
  }

  // False if the handle was not alive. `cause`, a string that lives for ever, explains later uses of the handle.
  bool destroy(const void* handle, const char* cause = "it was already destroyed") {
    const std::lock_guard guard(lock_);
    if (find(handle) == nullptr) return false;
    Slot& slot = *slot_of(handle);
    slot.cause = cause;
    slot.generation.store(generation_of(handle) + 1, std::memory_order_release);
    slot.next_free = first_free_;
    first_free_ = index_of(handle);
    return true;
  }

  // Calls visit(handle, object) for each live handle. The visitor may destroy handles.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (uint32_t index = 0; index < kCapacity && slot_at(index) != nullptr; ++index) {
      const uint32_t generation = slot_at(index)->generation.load(std::memory_order_acquire);
      if (generation % 2 == 1) visit(encode(index, generation), slot_at(index)->object);
    }
  }

 private:
  static constexpr uint32_t kChunkSlots = 256;

  struct Slot {
    std::atomic<uint32_t> generation{0};  // Odd while alive.
    uint32_t next_free = 0;
    const char* cause = nullptr;
    T object{};
  };

  void* encode(uint32_t index, uint32_t generation) const {
    return reinterpret_cast<void*>(static_cast<uint64_t>(kind_) << 56U | uint64_t{index} << 32U | generation);
  }
  static uint32_t generation_of(const void* handle) { return reinterpret_cast<uint64_t>(handle) & UINT32_MAX; }
  static uint32_t index_of(const void* handle) { return reinterpret_cast<uint64_t>(handle) >> 32U & (kCapacity - 1); }

  Slot* slot_at(uint32_t index) const {
    Slot* chunk = chunks_[index / kChunkSlots].load(std::memory_order_acquire);
    return chunk != nullptr ? chunk + index % kChunkSlots : nullptr;
  }

  Slot* slot_of(const void* handle) const {
    const bool ours = handle == encode(index_of(handle), generation_of(handle) | 1U);
    return ours ? slot_at(index_of(handle)) : nullptr;
  }

  void grow() {
    check(size_ < kCapacity, ACL_ERROR_RT_MEMORY_ALLOCATION, "at most ", kCapacity, " of ", noun_, " may be alive");
    auto* chunk = new Slot[kChunkSlots];
    for (uint32_t i = 0; i < kChunkSlots; ++i) chunk[i].next_free = i + 1 < kChunkSlots ? size_ + i + 1 : kCapacity;
    chunks_[size_ / kChunkSlots].store(chunk, std::memory_order_release);
    first_free_ = size_;
    size_ += kChunkSlots;
  }

  [[gnu::cold]] std::string complaint(const void* handle) const {
    if (handle == nullptr) return "must not be null";
    const std::lock_guard guard(lock_);
    const Slot* slot = slot_of(handle);
    if (slot == nullptr) return concat("must be a live ", noun_, ", got ", handle, ", which never was one");
    // A slot remembers only its latest death.
    const bool latest = slot->generation.load(std::memory_order_relaxed) - generation_of(handle) <= 2;
    return concat("must be a live ", noun_, ", but ", latest ? slot->cause : "it was already destroyed or consumed");
  }

  HandleKind kind_;
  const char* noun_;
  mutable ProcessLock lock_;
  uint32_t first_free_ = kCapacity;
  uint32_t size_ = 0;
  std::array<std::atomic<Slot*>, kCapacity / kChunkSlots> chunks_{};
};

}  // namespace opapi
