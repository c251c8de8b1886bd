// Names from inside the vendor's headers that published kernels use. Their pointers come from GetPhyAddr.
#pragma once

#include "ascendc/copy.h"
#include "ascendc/rearrange.h"
#include "ascendc/scalar.h"
#include "ascendc/sync.h"

// The emulator has no instruction cache to fill.
#define PRELOAD(length) void(length)

#define __tiling_data_ptr__ const

// The scalar unit's instructions.
inline int64_t clz(uint64_t value) { return AscendC::CountLeadingZero(value); }
inline int64_t bcnt0(uint64_t value) { return AscendC::GetBitCount<0>(value); }
inline int64_t bcnt1(uint64_t value) { return AscendC::GetBitCount<1>(value); }
inline int64_t sff0(uint64_t value) { return AscendC::GetSFFValue<0>(value); }
inline int64_t sff1(uint64_t value) { return AscendC::GetSFFValue<1>(value); }

namespace opapi::aicore {

template <class T>
AscendC::LocalTensor<T> local_at(const T* address) {
  const Buffer& buffer = core().buffer(AscendC::Hardware::UB);
  const uint64_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(buffer.data);
  if (offset > buffer.bytes) fault("a __ubuf__ pointer must point into UB, got %p", static_cast<const void*>(address));
  return {AscendC::TPosition::VECCALC, static_cast<uint32_t>(offset),
          static_cast<uint32_t>(count_of<T>(buffer.bytes - offset))};
}

template <class T>
AscendC::GlobalTensor<T> global_at(const T* address) {
  AscendC::GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(const_cast<T*>(address));
  return tensor;
}

}  // namespace opapi::aicore

namespace AscendC {

template <class T>
void DataCopyGM2UBImpl(T* dst, const T* src, const DataCopyParams& params) {
  DataCopy(opapi::aicore::local_at(dst), opapi::aicore::global_at(src), params);
}
template <class T>
void DataCopyUB2GMImpl(T* dst, const T* src, const DataCopyParams& params) {
  DataCopy(opapi::aicore::global_at(dst), opapi::aicore::local_at(src), params);
}
template <class T>
void DataCopyPadGm2UBImpl(T* dst, const T* src, const DataCopyParams& params, const DataCopyPadParams& pad) {
  DataCopyPad(opapi::aicore::local_at(dst), opapi::aicore::global_at(src), params, pad);
}
template <class T>
void DataCopyPadGm2UBImpl(T* dst, const T* src, const DataCopyExtParams& params,
                          const DataCopyPadExtParams<PrimT<T>>& pad) {
  DataCopyPad(opapi::aicore::local_at(dst), opapi::aicore::global_at(src), params, pad);
}
template <class T, class Params = DataCopyExtParams>
void DataCopyPadUB2GMImpl(T* dst, const T* src, const Params& params) {
  DataCopyPad(opapi::aicore::global_at(dst), opapi::aicore::local_at(src), params);
}

template <class T>
void TransDataTo5HDImpl(T* const* dst, T* const* src, const TransDataTo5HDParams& params) {
  LocalTensor<T> rows[2][NCHW_CONV_ADDR_LIST_SIZE];
  for (int32_t row = 0; row < NCHW_CONV_ADDR_LIST_SIZE; ++row) {
    rows[0][row] = opapi::aicore::local_at(dst[row]);
    rows[1][row] = opapi::aicore::local_at(src[row]);
  }
  TransDataTo5HD(rows[0], rows[1], params);
}

template <class T>
uint64_t GetScalarBitcodeValue(T value) {
  return opapi::aicore::bits_of_value(value);
}

// Between a cube core and its vector cores.
template <pipe_t kPipe, uint8_t kMode = 2>
void NotifyEvent(uint16_t flag) {
  CrossCoreSetFlag<kMode, kPipe>(flag);
}
template <pipe_t kPipe = PIPE_S, uint8_t kMode = 0>
void WaitEvent(uint16_t flag) {
  CrossCoreWaitFlag<kMode, kPipe>(flag);
}

// Keeps the compiler from moving accesses to memory across it.
inline void Barrier() { __asm__ volatile("" ::: "memory"); }

}  // namespace AscendC
