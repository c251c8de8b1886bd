// The 950's SIMT mode: a vector function runs once per thread. The threads of a core run one after the other, so
// there is nothing for threads that wait for each other (asc_syncthreads, warp functions).
#pragma once

#include "ascendc/admit.h"
#include "ascendc/global_memory.h"

#define __simt_vf__ __aicore__
#define __simt_callee__ __aicore__
#define __launch_bounds__(...)
#define LAUNCH_BOUND(...)

struct dim3 {
  constexpr dim3(uint32_t x_size = 1, uint32_t y_size = 1, uint32_t z_size = 1) : x(x_size), y(y_size), z(z_size) {}

  uint32_t x;
  uint32_t y;
  uint32_t z;
};

// Valid inside a vector function. Each library has its own, which makes them cheap to reach.
[[gnu::visibility("hidden")]] inline thread_local dim3 threadIdx;
[[gnu::visibility("hidden")]] inline thread_local dim3 blockDim;
[[gnu::visibility("hidden")]] inline thread_local dim3 blockIdx;
[[gnu::visibility("hidden")]] inline thread_local dim3 gridDim;

inline constexpr int32_t warpSize = 32;

// Not inlined into the kernel, which may change host threads between two calls; the function is inlined into this.
template <auto kFunction, class... Args>
[[gnu::noinline, gnu::flatten]] void asc_vf_call(dim3 threads, Args... args) {
  opapi::aicore::admit_compiled<opapi::aicore::rule::asc_vf_call, decltype(kFunction)>();
  constexpr uint64_t kMostThreads = 2048;
  if (uint64_t{threads.x} * threads.y * threads.z > kMostThreads) {
    opapi::aicore::fault("asc_vf_call: a core has 2048 threads, got %u x %u x %u", threads.x, threads.y, threads.z);
  }
  blockDim = threads;
  blockIdx = {static_cast<uint32_t>(AscendC::GetBlockIdx()), 0, 0};
  gridDim = {static_cast<uint32_t>(AscendC::GetBlockNum())};
  for (uint32_t z = 0; z < threads.z; ++z) {
    for (uint32_t y = 0; y < threads.y; ++y) {
      threadIdx = {0, y, z};
      for (uint32_t x = 0; x < threads.x; ++x) {
        threadIdx.x = x;
        kFunction(args...);
      }
    }
  }
}

// Each atomic has a C name and one in AscendC::Simt, and returns the old value.
#define OPAPI_SIMT_ATOMIC(c_name, Name, ...)      \
  template <class T>                              \
  T c_name(T* address, AscendC::PrimT<T> value) { \
    namespace ai = opapi::aicore;                 \
    return __VA_ARGS__;                           \
  }                                               \
  namespace AscendC::Simt {                       \
  template <class T>                              \
  T Name(T* address, PrimT<T> value) {            \
    return c_name(address, value);                \
  }                                               \
  }
#define OPAPI_SIMT_UPDATE(c_name, Name, next) \
  OPAPI_SIMT_ATOMIC(c_name, Name, ai::update_atomically(address, [=]([[maybe_unused]] T old) { return next; }))

OPAPI_SIMT_ATOMIC(asc_atomic_add, AtomicAdd, ai::add_atomically(address, value))
OPAPI_SIMT_UPDATE(asc_atomic_sub, AtomicSub, old - value)
OPAPI_SIMT_UPDATE(asc_atomic_exch, AtomicExch, value)
OPAPI_SIMT_UPDATE(asc_atomic_max, AtomicMax, old < value ? value : old)
OPAPI_SIMT_UPDATE(asc_atomic_min, AtomicMin, value < old ? value : old)
OPAPI_SIMT_UPDATE(asc_atomic_and, AtomicAnd, old& value)
OPAPI_SIMT_UPDATE(asc_atomic_or, AtomicOr, old | value)
OPAPI_SIMT_UPDATE(asc_atomic_xor, AtomicXor, old ^ value)
OPAPI_SIMT_UPDATE(asc_atomic_inc, AtomicInc, old >= value ? T{0} : old + 1)
OPAPI_SIMT_UPDATE(asc_atomic_dec, AtomicDec, old == 0 || old > value ? value : old - 1)
#undef OPAPI_SIMT_UPDATE
#undef OPAPI_SIMT_ATOMIC

template <class T>
T asc_atomic_cas(T* address, AscendC::PrimT<T> expected, AscendC::PrimT<T> value) {
  return opapi::aicore::update_atomically(address, [=](T old) { return old == expected ? value : old; });
}

inline void asc_threadfence() { __sync_synchronize(); }
inline void asc_threadfence_block() {}

constexpr float __half2float(half value) { return value; }
constexpr half __float2half(float value) { return value; }
constexpr float __bfloat162float(bfloat16_t value) { return value; }
constexpr bfloat16_t __float2bfloat16(float value) { return value; }

namespace AscendC {

// For Simt::UintDiv. The divisor is at most half of T's range.
template <class T>
void GetUintDivMagicAndShift(T& magic, T& shift, T divisor) {
  __extension__ using Wide = unsigned __int128;
  if (divisor == 0) opapi::aicore::fault("GetUintDivMagicAndShift: the divisor is 0");
  for (shift = 0; (Wide{1} << shift) < divisor;) ++shift;
  magic = static_cast<T>((((Wide{1} << shift) - divisor) << (8 * sizeof(T))) / divisor + 1);
}

namespace Simt {

using Dim3 = dim3;

template <auto kFunction, class... Args>
void VF_CALL(Dim3 threads, Args... args) {
  asc_vf_call<kFunction>(threads, args...);
}

template <int32_t kDim = 0>
uint32_t GetThreadIdx() {
  return kDim == 0 ? threadIdx.x : kDim == 1 ? threadIdx.y : threadIdx.z;
}
template <int32_t kDim = 0>
uint32_t GetThreadNum() {
  return kDim == 0 ? blockDim.x : kDim == 1 ? blockDim.y : blockDim.z;
}
inline uint32_t GetBlockIdx() { return blockIdx.x; }
inline uint32_t GetBlockNum() { return gridDim.x; }
constexpr int32_t GetWarpSize() { return warpSize; }
inline void ThreadFence() { asc_threadfence(); }

template <class T>
T AtomicCas(T* address, PrimT<T> expected, PrimT<T> value) {
  return asc_atomic_cas(address, expected, value);
}

template <class T>
T UintDiv(T dividend, T magic, T shift) {
  __extension__ using Wide = std::conditional_t<sizeof(T) <= 4, uint64_t, unsigned __int128>;
  return static_cast<T>(((Wide{dividend} * magic >> (8 * sizeof(T))) + dividend) >> shift);
}

}  // namespace Simt
}  // namespace AscendC
