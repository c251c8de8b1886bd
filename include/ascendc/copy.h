// The copy engine: bursts between device memory and a core's buffers. A "stride" is the gap between two bursts.
#pragma once

#include "ascendc/admit.h"
#include "ascendc/tensor.h"

namespace AscendC {

// DataCopy counts in 32-byte blocks. DataCopyPad counts the length, and gaps in device memory, in bytes.
struct DataCopyParams {
  DataCopyParams() = default;
  DataCopyParams(uint16_t count, uint16_t length, uint16_t src_gap, uint16_t dst_gap)
      : blockCount(count), blockLen(length), srcStride(src_gap), dstStride(dst_gap) {}

  uint16_t blockCount = 1;
  uint16_t blockLen = 0;
  union {
    uint16_t srcStride = 0;
    uint16_t srcGap;
  };
  union {
    uint16_t dstStride = 0;
    uint16_t dstGap;
  };
};

struct DataCopyExtParams {
  DataCopyExtParams() = default;
  DataCopyExtParams(uint16_t count, uint32_t bytes, int64_t src_gap, int64_t dst_gap, uint32_t reserved)
      : blockCount(count), blockLen(bytes), srcStride(src_gap), dstStride(dst_gap), rsv(reserved) {}

  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  int64_t srcStride = 0;
  int64_t dstStride = 0;
  uint32_t rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
  DataCopyPadExtParams() = default;
  DataCopyPadExtParams(bool use_value, uint8_t left, uint8_t right, T value)
      : isPad(use_value), leftPadding(left), rightPadding(right), paddingValue(value) {}

  bool isPad = false;
  uint8_t leftPadding = 0;  // Elements.
  uint8_t rightPadding = 0;
  T paddingValue{};
};

// Its paddingValue holds the element's bits.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
  using DataCopyPadExtParams::DataCopyPadExtParams;
};

// Compact bursts follow each other in the local buffer without rounding to blocks.
enum class PaddingMode : uint8_t { Normal, Compact };

}  // namespace AscendC

namespace opapi::aicore {

// All in bytes.
struct Bursts {
  int64_t count = 1;
  int64_t bytes = 0;
  int64_t src_gap = 0;
  int64_t dst_gap = 0;
};

struct Padding {
  int64_t element_bytes = 1;
  int64_t left = 0;  // Bytes.
  int64_t right = 0;
  bool has_value = false;
  uint64_t value = 0;
};

void copy_in(Local dst, const void* src, const Bursts& bursts);
void copy_in_padded(Local dst, const void* src, const Bursts& bursts, const Padding& padding);
void copy_out(void* dst, Local src, const Bursts& bursts);  // Obeys the core's atomic mode.
void copy_local(Local dst, Local src, const Bursts& bursts);
void copy_local(Local dst, Local src, const AscendC::DataCopyParams& params);

// The same on plain addresses.
void move_bursts(void* dst, const void* src, const Bursts& bursts);
void store_bursts(void* global, const void* src, const Bursts& bursts);

[[gnu::cold]] void note_pointer_copy(const char* instruction, pipe_t pipe, void* dst, const void* src,
                                     const Bursts& bursts);

void set_pad_value(uint64_t bits);

template <class T>
uint64_t bits_of_value(const T& value) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T) < sizeof(bits) ? sizeof(T) : sizeof(bits));
  return bits;
}

inline Bursts bursts_of(const AscendC::DataCopyParams& params) {
  return {params.blockCount, params.blockLen * kBlockBytes, params.srcStride * kBlockBytes,
          params.dstStride * kBlockBytes};
}

// The chip drops what does not fill a block.
template <class T>
Bursts bursts_of(uint32_t count) {
  return {1, static_cast<int64_t>(bytes_of<T>(count)) / kBlockBytes * kBlockBytes};
}

template <class T, AscendC::PaddingMode kMode>
void admit_padding() {
  admit<std::conditional_t<kMode == AscendC::PaddingMode::Compact, rule::CompactDataCopyPad, rule::DataCopyPad>, T>();
}

template <class T, AscendC::PaddingMode kMode, class Params, class Pad>
void copy_in_padded(Local dst, const void* src, const Params& params, const Pad& pad) {
  admit_padding<T, kMode>();
  if constexpr (kMode == AscendC::PaddingMode::Compact) {
    copy_in(dst, src, {params.blockCount, params.blockLen, params.srcStride, 0});
  } else {
    constexpr int64_t kWidth = sizeof(AscendC::PrimT<T>);
    copy_in_padded(
        dst, src, {params.blockCount, params.blockLen, params.srcStride, params.dstStride * kBlockBytes},
        {kWidth, pad.leftPadding * kWidth, pad.rightPadding * kWidth, pad.isPad, bits_of_value(pad.paddingValue)});
  }
}

template <class T, AscendC::PaddingMode kMode, class Params>
void copy_out_unpadded(void* dst, Local src, const Params& params) {
  admit_padding<T, kMode>();
  const int64_t bytes = params.blockLen;
  const int64_t gap = kMode == AscendC::PaddingMode::Compact ? 0 : params.srcStride * kBlockBytes + (-bytes & 31);
  copy_out(dst, src, {params.blockCount, bytes, gap, params.dstStride});
}

}  // namespace opapi::aicore

namespace AscendC {

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params) {
  opapi::aicore::copy_in(dst, src.GetPhyAddr(), opapi::aicore::bursts_of(params));
}
template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count) {
  opapi::aicore::copy_in(dst, src.GetPhyAddr(), opapi::aicore::bursts_of<T>(count));
}

template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
  opapi::aicore::copy_out(dst.GetPhyAddr(), src, opapi::aicore::bursts_of(params));
}
template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  opapi::aicore::copy_out(dst.GetPhyAddr(), src, opapi::aicore::bursts_of<T>(count));
}

template <class T, class U>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params) {
  opapi::aicore::copy_local(dst, src, params);
}
template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  opapi::aicore::copy_local(dst, src, opapi::aicore::bursts_of<T>(count));
}

template <class T, PaddingMode kMode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
                 const DataCopyPadParams& pad) {
  opapi::aicore::copy_in_padded<T, kMode>(dst, src.GetPhyAddr(), params, pad);
}
template <class T, PaddingMode kMode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<PrimT<T>>& pad) {
  opapi::aicore::copy_in_padded<T, kMode>(dst, src.GetPhyAddr(), params, pad);
}

template <class T, PaddingMode kMode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
  opapi::aicore::copy_out_unpadded<T, kMode>(dst.GetPhyAddr(), src, params);
}
template <class T, PaddingMode kMode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params) {
  opapi::aicore::copy_out_unpadded<T, kMode>(dst.GetPhyAddr(), src, params);
}

// The filler of a DataCopyPad whose isPad is false.
template <class T, TPosition kPosition = TPosition::MAX>
void SetPadValue(T value) {
  opapi::aicore::admit<opapi::aicore::rule::SetPadValue, T>();
  opapi::aicore::set_pad_value(opapi::aicore::bits_of_value(value));
}

}  // namespace AscendC
