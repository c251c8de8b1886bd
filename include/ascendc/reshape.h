// The library's calls that give elements a new shape or format: broadcast, padding and transposes.
#pragma once

#include "ascendc/library.h"
#include "ascendc/library_tiling.h"
#include "ascendc/rearrange.h"
#include "ascendc/std.h"

namespace AscendC {

struct PadParams {
  PadParams() = default;
  PadParams(uint16_t left, uint16_t right, int32_t value) : leftPad(left), rightPad(right), padValue(value) {}

  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
  int32_t padValue = 0;
};

struct UnPadParams {
  UnPadParams() = default;
  UnPadParams(uint16_t left, uint16_t right) : leftPad(left), rightPad(right) {}

  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
};

struct TransDataConfig {
  DataFormat srcFormat;
  DataFormat dstFormat;
};

template <class SrcLayout, class DstLayout>
struct TransDataParams {
  SrcLayout srcLayout;
  DstLayout dstLayout;
};

}  // namespace AscendC

namespace opapi::aicore {

void broadcast(Local dst, Local src, const uint32_t* dst_shape, const uint32_t* src_shape, int32_t rank);
void pad(Local dst, Local src, const AscendC::PadParams& params, const PadTiling& tiling);
void unpad(Local dst, Local src, const AscendC::UnPadParams& params, const UnPadTiling& tiling);
void transpose_heads(Local dst, Local src, AscendC::TransposeType type, const ConfusionTransposeTiling& tiling);

// One side is NCDHW, in which each plane is padded to whole blocks, and the other NDC1HWC0 or FRACTAL_Z_3D.
struct Ncdhw {
  int64_t n, c, d, h, w;
};
void change_format(Local dst, Local src, const AscendC::TransDataConfig& formats, const Ncdhw& shape);

template <const AscendC::TransDataConfig& kFormats, class Params>
Ncdhw plain_shape(const Params& params) {
  const auto sizes = [](auto... each) { return Ncdhw{static_cast<int64_t>(each)...}; };
  if constexpr (kFormats.srcFormat == AscendC::DataFormat::NCDHW) {
    return std::apply(sizes, params.srcLayout.GetShape());
  } else {
    static_assert(kFormats.dstFormat == AscendC::DataFormat::NCDHW, "TransData converts from or to NCDHW");
    return std::apply(sizes, params.dstLayout.GetShape());
  }
}

}  // namespace opapi::aicore

#define OPAPI_BROADCAST(Name)                                                                 \
  template <class T, int32_t kRank, int32_t kAxis, bool kReusesSource = false>                \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t dst_shape[], \
            const uint32_t src_shape[], const LocalTensor<uint8_t>& scratch = {}) {           \
    opapi::aicore::begin_call<opapi::aicore::rule::Broadcast, T>(scratch, {dst, src});        \
    opapi::aicore::broadcast(dst, src, dst_shape, src_shape, kRank);                          \
  }

namespace AscendC {

OPAPI_BROADCAST(Broadcast)
OPAPI_BROADCAST(BroadCast)

OPAPI_LIBRARY_CALL((template <class T> void Pad),
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src, const PadParams& params),
                   (const PadTiling& tiling), begin_call<rule::Pad, T>(scratch, {dst, src}),
                   pad(dst, src, params, tiling))
OPAPI_LIBRARY_CALL((template <class T> void UnPad),
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src, const UnPadParams& params),
                   (const UnPadTiling& tiling), begin_call<rule::UnPad, T>(scratch, {dst, src}),
                   unpad(dst, src, params, tiling))

OPAPI_LIBRARY_CALL((template <class T> void Transpose), (const LocalTensor<T>& dst, const LocalTensor<T>& src),
                   (TransposeType type, const ConfusionTransposeTiling& tiling),
                   begin_call<rule::ConfusionTranspose, T>(scratch, {dst, src}),
                   transpose_heads(dst, src, type, tiling))
OPAPI_LIBRARY_CALL((template <class T> void ConfusionTranspose), (const LocalTensor<T>& dst, const LocalTensor<T>& src),
                   (TransposeType type, const ConfusionTransposeTiling& tiling),
                   begin_call<rule::ConfusionTranspose, T>(scratch, {dst, src}),
                   transpose_heads(dst, src, type, tiling))

OPAPI_LIBRARY_CALL((template <const TransDataConfig& kFormats, class T, class U, class S> void TransData),
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src), (const TransDataParams<U, S>& params),
                   begin_call<rule::TransData, T>(scratch, {dst, src}),
                   change_format(dst, src, kFormats, plain_shape<kFormats>(params)))

}  // namespace AscendC

#undef OPAPI_BROADCAST
