// The library's conversions between floats and scaled integers.
#pragma once

#include "ascendc/library.h"

namespace AscendC {

// Sizes that the chip's compiler can use; the call's arguments repeat them.
struct AscendQuantConfig {
  uint32_t calcCount = 0;
  uint32_t offsetCount = 0;
  uint32_t scaleCount = 0;
  uint32_t workLocalSize = 0;
};
inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG{};

enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };

// m rows of n elements, of which the first calCount count.
struct DequantParams {
  uint32_t m;
  uint32_t n;
  uint32_t calCount;
};

struct AntiQuantShapeInfo {
  uint32_t offsetHeight = 0;
  uint32_t offsetWidth = 0;
  uint32_t scaleHeight = 0;
  uint32_t scaleWidth = 0;
};

}  // namespace AscendC

namespace opapi::aicore {

// Scales and offsets are scalars, or tensors with an element per column.
void quantise(Local dst, Local src, const Operand& scale, const Operand& offset, int64_t cols, int64_t count);
void dequantise(Local dst, Local src, const Operand& scale, AscendC::DequantParams shape, AscendC::DeQuantMode mode);

// (src + offset) * scale. Groups of the k axis share a scale; that axis is the rows, or if transposed the columns.
void antiquantise(Local dst, Local src, const Operand& offset, const Operand& scale, int64_t k, bool is_transposed,
                  int64_t groups);

template <bool kTransposed, class T>
int64_t groups_of(const AscendC::LocalTensor<T>& scale, const AscendC::AntiQuantShapeInfo& shape) {
  const uint32_t given = kTransposed ? shape.scaleWidth : shape.scaleHeight;
  return given != 0 ? given : scale.shapeInfo_.shapeDim == 2 ? scale.shapeInfo_.shape[kTransposed ? 1 : 0] : 1;
}

}  // namespace opapi::aicore

#define OPAPI_QUANT(after, ...)                                                                                    \
  OPAPI_LIBRARY_CALL(                                                                                              \
      (template <class T, bool kReusesSource = false, const AscendQuantConfig& kConfig = ASCEND_QUANT_DEFAULT_CFG> \
       void AscendQuant),                                                                                          \
      (const LocalTensor<int8_t>& dst, const LocalTensor<T>& src), after,                                          \
      begin_call<rule::AscendQuant, int8_t, T>(scratch, {dst, src}), quantise(dst, src, __VA_ARGS__))
#define OPAPI_DEQUANT_HEAD \
  (template <class T, class Scale, DeQuantMode kMode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW> void AscendDequant)
#define OPAPI_ANTIQUANT(factors, ...)                                                             \
  OPAPI_LIBRARY_CALL((template <class In, class T, bool kTransposed> void AscendAntiQuant),       \
                     (const LocalTensor<T>& dst, const LocalTensor<In>& src, OPAPI_BARE factors), \
                     (uint32_t k, [[maybe_unused]] const AntiQuantShapeInfo& shape = {}),         \
                     begin_call<rule::AscendAntiQuant, T, In>(scratch, {dst, src}),               \
                     antiquantise(dst, src, __VA_ARGS__))

namespace AscendC {

// src * scale + offset, computed in half as on the chip, and rounded to nearest even.
OPAPI_QUANT((float scale, float offset, uint32_t count), scalar(scale), scalar(offset), count, count)
OPAPI_QUANT((float scale, float offset), scalar(scale), scalar(offset), src.GetSize(), src.GetSize())
OPAPI_QUANT((const LocalTensor<T>& scale, PrimT<T> offset, uint32_t cols, uint32_t count), scale, scalar(offset), cols,
            count)
OPAPI_QUANT((const LocalTensor<T>& scale, PrimT<T> offset), scale, scalar(offset), scale.GetSize(), src.GetSize())
OPAPI_QUANT((const LocalTensor<T>& scale, const LocalTensor<T>& offset, uint32_t cols, uint32_t /*offsets*/,
             uint32_t count),
            scale, offset, cols, count)
OPAPI_QUANT((const LocalTensor<T>& scale, const LocalTensor<T>& offset), scale, offset, scale.GetSize(), src.GetSize())

// Each row of dst is padded to whole blocks. A scale of 64 bits has a float in its low half.
OPAPI_LIBRARY_CALL(OPAPI_DEQUANT_HEAD,
                   (const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const LocalTensor<Scale>& scale),
                   (DequantParams shape), begin_call<rule::AscendDequant, T, int32_t>(scratch, {dst, src}),
                   dequantise(dst, src, scale, shape, kMode))
OPAPI_LIBRARY_CALL(OPAPI_DEQUANT_HEAD,
                   (const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const LocalTensor<Scale>& scale),
                   (uint32_t cols), begin_call<rule::AscendDequant, T, int32_t>(scratch, {dst, src}),
                   dequantise(dst, src, scale, {1, src.GetSize(), cols}, DeQuantMode::DEQUANT_WITH_SINGLE_ROW))
OPAPI_LIBRARY_CALL(OPAPI_DEQUANT_HEAD, (const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, Scale scale),
                   (DequantParams shape), begin_call<rule::AscendDequant, T, int32_t>(scratch, {dst, src}),
                   dequantise(dst, src, scalar(scale), shape, kMode))

template <class T, class Scale, DeQuantMode kMode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW>
void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const LocalTensor<Scale>& scale,
                   const LocalTensor<uint8_t>& scratch = {}) {
  AscendDequant(dst, src, scale, scratch, scale.GetSize());
}

OPAPI_ANTIQUANT((const LocalTensor<T>& offset, const LocalTensor<T>& scale), offset, scale, k, kTransposed,
                groups_of<kTransposed>(scale, shape))
OPAPI_ANTIQUANT((const LocalTensor<T>& scale), scalar(0.0F), scale, k, kTransposed,
                groups_of<kTransposed>(scale, shape))
OPAPI_ANTIQUANT((PrimT<T> offset, PrimT<T> scale), scalar(offset), scalar(scale), k, kTransposed, 1)
OPAPI_ANTIQUANT((PrimT<T> scale), scalar(0.0F), scalar(scale), k, kTransposed, 1)

}  // namespace AscendC

#undef OPAPI_QUANT
#undef OPAPI_DEQUANT_HEAD
#undef OPAPI_ANTIQUANT
