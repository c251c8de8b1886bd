// Device memory that several cores share: atomic copies, scalar atomics, the scalar cache, and filling.
#pragma once

#include "ascendc/admit.h"
#include "ascendc/tensor.h"

namespace opapi::aicore {

enum class Atomic : uint8_t { kNone, kAdd, kMax, kMin };

void set_atomic(Atomic mode, DType dtype);
void set_atomic_type(DType dtype);
void fill_global(void* dst, uint64_t count, const void* element, DType dtype);

// Called for each read that may be part of a busy wait, so that the core it waits for gets its turn.
void poll(const void* address);

// Scalar code reaches device memory past its cache. Use::kUnknown reads and writes in one step.
[[gnu::cold]] void note_uncached(const char* instruction, const void* global, uint64_t bytes, Use use);

// The line at `global` leaves the scalar cache, or with `is_entire` every line.
[[gnu::cold]] void note_cache_cleaned(const void* global, bool is_entire);

template <class T>
T* uncached(const char* instruction, T* address, Use use = Use::kUnknown) {
  if (use != Use::kWrite) poll(const_cast<std::remove_cv_t<T>*>(address));
  if (is_watched()) note_uncached(instruction, const_cast<std::remove_cv_t<T>*>(address), sizeof(T), use);
  return address;
}

// Replaces *address by change(*address) in one step, and returns what it was.
template <class T, class Change>
T update_atomically(T* address, Change change) {
  T seen;
  __atomic_load(address, &seen, __ATOMIC_ACQUIRE);
  for (;;) {
    T next = static_cast<T>(change(seen));
    if (std::memcmp(&next, &seen, sizeof(T)) == 0) return seen;
    if (__atomic_compare_exchange(address, &seen, &next, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) return seen;
  }
}

template <class T>
T add_atomically(T* address, T value) {
  if constexpr (std::is_integral_v<T>) {
    return __atomic_fetch_add(address, value, __ATOMIC_ACQ_REL);
  } else {
    return update_atomically(address, [=](T old) { return old + value; });
  }
}

}  // namespace opapi::aicore

namespace AscendC {

// From now on, copies to device memory combine with what is there, as elements of T.
template <class T>
void SetAtomicAdd() {
  opapi::aicore::set_atomic(opapi::aicore::Atomic::kAdd, opapi::aicore::kDType<T>);
}
template <class T>
void SetAtomicMax() {
  opapi::aicore::set_atomic(opapi::aicore::Atomic::kMax, opapi::aicore::kDType<T>);
}
template <class T>
void SetAtomicMin() {
  opapi::aicore::set_atomic(opapi::aicore::Atomic::kMin, opapi::aicore::kDType<T>);
}
template <class T>
void SetAtomicType() {
  opapi::aicore::set_atomic_type(opapi::aicore::kDType<T>);
}
inline void DisableDmaAtomic() { opapi::aicore::set_atomic(opapi::aicore::Atomic::kNone, opapi::DType::kUndefined); }
inline void SetAtomicNone() { DisableDmaAtomic(); }

// Each returns the old value.
template <class T>
T AtomicAdd(T* address, PrimT<T> value) {
  opapi::aicore::admit_compiled<opapi::aicore::rule::AtomicAdd, T>();
  return opapi::aicore::add_atomically(opapi::aicore::uncached("AtomicAdd", address), value);
}
template <class T>
T AtomicMax(T* address, PrimT<T> value) {
  opapi::aicore::admit_compiled<opapi::aicore::rule::AtomicMax, T>();
  return opapi::aicore::update_atomically(opapi::aicore::uncached("AtomicMax", address),
                                          [=](T old) { return old < value ? value : old; });
}
template <class T>
T AtomicMin(T* address, PrimT<T> value) {
  opapi::aicore::admit_compiled<opapi::aicore::rule::AtomicMin, T>();
  return opapi::aicore::update_atomically(opapi::aicore::uncached("AtomicMin", address),
                                          [=](T old) { return value < old ? value : old; });
}
template <class T>
T AtomicExch(T* address, PrimT<T> value) {
  opapi::aicore::admit_compiled<opapi::aicore::rule::AtomicExch, T>();
  return opapi::aicore::update_atomically(opapi::aicore::uncached("AtomicExch", address), [=](T) { return value; });
}
template <class T>
T AtomicCas(T* address, PrimT<T> expected, PrimT<T> value) {
  opapi::aicore::admit_compiled<opapi::aicore::rule::AtomicCas, T>();
  return opapi::aicore::update_atomically(opapi::aicore::uncached("AtomicCas", address),
                                          [=](T old) { return old == expected ? value : old; });
}

template <class T>
void WriteGmByPassDCache(T* address, PrimT<T> value) {
  __atomic_store(opapi::aicore::uncached("WriteGmByPassDCache", address, opapi::aicore::Use::kWrite), &value,
                 __ATOMIC_RELEASE);
}
template <class T>
T ReadGmByPassDCache(T* address) {
  T value;
  __atomic_load(opapi::aicore::uncached("ReadGmByPassDCache", address, opapi::aicore::Use::kRead), &value,
                __ATOMIC_ACQUIRE);
  return value;
}

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

// The host's caches are coherent, so these only matter to the checker, and to a kernel that waits for another core.
template <class T, CacheLine kLines, DcciDst kTarget = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor) {
  opapi::aicore::poll(tensor.GetPhyAddr());
  if (kTarget != DcciDst::CACHELINE_UB && opapi::aicore::is_watched()) {
    opapi::aicore::note_cache_cleaned(tensor.GetPhyAddr(), kLines == CacheLine::ENTIRE_DATA_CACHE);
  }
}
template <class T, CacheLine kLines, DcciDst kTarget>
void DataCacheCleanAndInvalid(const LocalTensor<T>& /*tensor*/) {}

template <class Offset>
void DataCachePreload(const GlobalTensor<uint64_t>& tensor, Offset bytes) {
  __builtin_prefetch(reinterpret_cast<const uint8_t*>(tensor.GetPhyAddr()) + bytes);
}

// The emulator has no instruction cache to wait for: a preload is done at once.
inline void ICachePreLoad(int64_t /*length*/) {}
inline int64_t GetICachePreloadStatus() { return 0; }

template <class T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, PrimT<T> value) {
  opapi::aicore::fill_global(dst.GetPhyAddr(), count, &value, opapi::aicore::kDType<T>);
}
template <class T>
void InitOutput(const GlobalTensor<T>& dst, uint32_t count, PrimT<T> value = 0) {
  InitGlobalMemory(dst, count, value);
}
template <class T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, PrimT<T> value) {
  InitGlobalMemory(dst, count, value);
}

}  // namespace AscendC
