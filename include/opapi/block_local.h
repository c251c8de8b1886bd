// The storage behind __BLOCK_LOCAL__. opapi-cc turns each use of such a variable into a call of block_local.
#pragma once

#include <cstdint>
#include <cstring>
#include <new>
#include <type_traits>

#include "ascendc/core.h"

namespace opapi::aicore {

template <class T>
struct CoreCopy {
  const Core* owner;
  CoreCopy* next;
  uint64_t block;  // Which of its owner's blocks the value belongs to.
  alignas(T) unsigned char value[sizeof(T)];
};

// A thread_local would not do: cores share threads, and move between them. Only its owner adds or changes a copy.
template <auto& kVariable>
auto& copy_of_this_core() {
  using Copy = CoreCopy<std::remove_reference_t<decltype(kVariable)>>;
  static Copy* first = nullptr;
  Copy* copy = __atomic_load_n(&first, __ATOMIC_ACQUIRE);
  while (copy != nullptr && copy->owner != &core()) copy = copy->next;
  if (copy == nullptr) {
    // opapi-cc refuses a kernel that reaches the plain form of new.
    copy = new (std::align_val_t{alignof(Copy)}) Copy{&core(), nullptr, 0, {}};
    while (!__atomic_compare_exchange_n(&first, &copy->next, copy, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    }
  }
  return *copy;
}

inline char block_counter;

// A kernel starts with this.
template <auto& kCounter = block_counter>
void forget_block_locals() {
  ++copy_of_this_core<kCounter>().block;
}

template <auto& kVariable>
decltype(kVariable) block_local() {
  auto& copy = copy_of_this_core<kVariable>();
  if (const uint64_t block = copy_of_this_core<block_counter>().block; copy.block != block) {
    std::memcpy(copy.value, __builtin_addressof(kVariable), sizeof(copy.value));
    copy.block = block;
  }
  return reinterpret_cast<decltype(kVariable)>(copy.value);
}

}  // namespace opapi::aicore
