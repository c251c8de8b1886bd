// The host's side of the vector library: the tiling of a call, and the scratch that it needs, which here is none.
// A Shape is ge::Shape or any other class with GetDimNum and GetDim.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ascendc/library_tiling.h"

namespace opapi::aicore {

// Negative axes count from the last. An axis that the shape lacks has size 1.
template <class Shape>
uint32_t size_at(const Shape& shape, int64_t axis) {
  const auto rank = static_cast<int64_t>(shape.GetDimNum());
  return axis < -rank || axis >= rank ? 1 : static_cast<uint32_t>(shape.GetDim(axis < 0 ? axis + rank : axis));
}

template <class Shape>
void tile_softmax(const Shape& shape, uint32_t element_bytes, SoftMaxTiling& tiling) {
  uint32_t rows = 1;
  for (int64_t axis = 0; axis + 1 < static_cast<int64_t>(shape.GetDimNum()); ++axis) rows *= size_at(shape, axis);
  const uint32_t cols = size_at(shape, -1);
  const uint32_t block = 32 / std::max(element_bytes, 1U);
  tiling = {rows, cols, rows * cols, rows, block, rows * block, rows, cols, rows * cols, rows, block, rows * block, 1};
}

template <class Shape>
void tile_rows(const Shape& shape, uint32_t original_cols, LayerNormTiling& tiling) {
  tiling = {size_at(shape, 0), size_at(shape, 1), size_at(shape, 2), original_cols};
}

}  // namespace opapi::aicore

// The parameters between the shape and the two results follow the name.
#define OPAPI_SCRATCH_RANGE(Name, ...)                                                        \
  template <class Shape, class Other = Shape>                                                 \
  bool Get##Name##MaxMinTmpSize(const Shape&, __VA_ARGS__, uint32_t& most, uint32_t& least) { \
    most = least = 0;                                                                         \
    return true;                                                                              \
  }
#define OPAPI_SCRATCH_LIMITS(Name, ...)                       \
  template <class Shape, class Other = Shape>                 \
  uint32_t Get##Name##MaxTmpSize(const Shape&, __VA_ARGS__) { \
    return 0;                                                 \
  }                                                           \
  template <class Shape, class Other = Shape>                 \
  uint32_t Get##Name##MinTmpSize(const Shape&, __VA_ARGS__) { \
    return 0;                                                 \
  }
// With the element's size and isReuseSource, and the form that gives scratch per byte of input and in all.
#define OPAPI_ELEMENTWISE_SCRATCH(Name)     \
  OPAPI_SCRATCH_RANGE(Name, uint32_t, bool) \
  inline void Get##Name##TmpBufferFactorSize(uint32_t, uint32_t& copies, uint32_t& extra) { copies = extra = 0; }
#define OPAPI_AXIS_SCRATCH(Name) OPAPI_SCRATCH_RANGE(Name, int, ReducePattern, bool, bool)

namespace AscendC {

// clang-format off
OPAPI_ELEMENTWISE_SCRATCH(Acos) OPAPI_ELEMENTWISE_SCRATCH(Acosh) OPAPI_ELEMENTWISE_SCRATCH(Asin)
OPAPI_ELEMENTWISE_SCRATCH(Asinh) OPAPI_ELEMENTWISE_SCRATCH(Atan) OPAPI_ELEMENTWISE_SCRATCH(Atanh)
OPAPI_ELEMENTWISE_SCRATCH(Axpy) OPAPI_ELEMENTWISE_SCRATCH(Ceil) OPAPI_ELEMENTWISE_SCRATCH(Clamp)
OPAPI_ELEMENTWISE_SCRATCH(Cos) OPAPI_ELEMENTWISE_SCRATCH(Cosh) OPAPI_ELEMENTWISE_SCRATCH(Digamma)
OPAPI_ELEMENTWISE_SCRATCH(DropOut) OPAPI_ELEMENTWISE_SCRATCH(Erf) OPAPI_ELEMENTWISE_SCRATCH(Erfc)
OPAPI_ELEMENTWISE_SCRATCH(Exp) OPAPI_ELEMENTWISE_SCRATCH(Floor) OPAPI_ELEMENTWISE_SCRATCH(Fmod)
OPAPI_ELEMENTWISE_SCRATCH(Frac) OPAPI_ELEMENTWISE_SCRATCH(GeGLU) OPAPI_ELEMENTWISE_SCRATCH(Hypot)
OPAPI_ELEMENTWISE_SCRATCH(Lgamma) OPAPI_ELEMENTWISE_SCRATCH(Log) OPAPI_ELEMENTWISE_SCRATCH(Log10)
OPAPI_ELEMENTWISE_SCRATCH(Log2) OPAPI_ELEMENTWISE_SCRATCH(ReGlu) OPAPI_ELEMENTWISE_SCRATCH(Sigmoid)
OPAPI_ELEMENTWISE_SCRATCH(Sign) OPAPI_ELEMENTWISE_SCRATCH(Sin) OPAPI_ELEMENTWISE_SCRATCH(Sinh)
OPAPI_ELEMENTWISE_SCRATCH(Tan) OPAPI_ELEMENTWISE_SCRATCH(Tanh) OPAPI_ELEMENTWISE_SCRATCH(Trunc)
OPAPI_ELEMENTWISE_SCRATCH(Xor)
OPAPI_AXIS_SCRATCH(ReduceAll) OPAPI_AXIS_SCRATCH(ReduceAny) OPAPI_AXIS_SCRATCH(ReduceMax) OPAPI_AXIS_SCRATCH(ReduceMean)
OPAPI_AXIS_SCRATCH(ReduceMin) OPAPI_AXIS_SCRATCH(ReduceProd) OPAPI_AXIS_SCRATCH(ReduceSum)
    // clang-format on

    OPAPI_SCRATCH_RANGE(AscendAntiQuant, const Other&, bool, int,
                        int) OPAPI_SCRATCH_RANGE(AscendDequant, uint32_t) OPAPI_SCRATCH_RANGE(AscendQuant, uint32_t)
        OPAPI_SCRATCH_RANGE(BatchNorm, const Other&, uint32_t, bool) OPAPI_SCRATCH_RANGE(
            BroadCast, const Other&, const Other&, uint32_t,
            bool) OPAPI_SCRATCH_RANGE(ConfusionTranspose, uint32_t, uint32_t) OPAPI_SCRATCH_RANGE(CumSum, uint32_t,
                                                                                                  bool, bool)
            OPAPI_SCRATCH_RANGE(DeepNorm, uint32_t, bool, bool) OPAPI_SCRATCH_RANGE(Gelu, uint32_t) OPAPI_SCRATCH_RANGE(
                GroupNorm, uint32_t, bool,
                uint32_t) OPAPI_SCRATCH_RANGE(LayerNorm, uint32_t, bool) OPAPI_SCRATCH_RANGE(LayerNorm, uint32_t, bool,
                                                                                             bool, bool)
                OPAPI_SCRATCH_RANGE(LayerNormGrad, uint32_t, bool) OPAPI_SCRATCH_RANGE(
                    LayerNormGradBeta, uint32_t, bool) OPAPI_SCRATCH_RANGE(Mean, uint32_t, uint32_t,
                                                                           bool) OPAPI_SCRATCH_RANGE(Normalize,
                                                                                                     uint32_t, uint32_t,
                                                                                                     bool, bool, bool)
                    OPAPI_SCRATCH_RANGE(Pad, uint32_t) OPAPI_SCRATCH_RANGE(Power, const Other&, bool, uint32_t, bool)
                        OPAPI_SCRATCH_RANGE(RmsNorm, uint32_t) OPAPI_SCRATCH_RANGE(Round, const Other&, uint32_t, bool)
                            OPAPI_SCRATCH_RANGE(Select, const Other&, uint32_t, const Other&, uint32_t, bool)
                                OPAPI_SCRATCH_RANGE(
                                    SelectWithBytesMask, const Other&, uint32_t, const Other&, uint32_t,
                                    bool) OPAPI_SCRATCH_RANGE(Sum, uint32_t, bool)
                                    OPAPI_SCRATCH_RANGE(TopK, int32_t, int32_t, bool, bool, TopKMode, bool, uint32_t)
                                        OPAPI_SCRATCH_RANGE(Transpose, uint32_t, uint32_t) OPAPI_SCRATCH_RANGE(
                                            UnPad, const Other&, uint32_t) OPAPI_SCRATCH_RANGE(WelfordFinalize,
                                                                                               uint32_t, bool)
                                            OPAPI_SCRATCH_RANGE(WelfordUpdate, uint32_t, uint32_t, bool, bool)

                                                OPAPI_SCRATCH_LIMITS(AscendAntiQuant, const Other&, bool, int, int)
                                                    OPAPI_SCRATCH_LIMITS(DropOut, uint32_t,
                                                                         bool) OPAPI_SCRATCH_LIMITS(Gelu, uint32_t)
                                                        OPAPI_SCRATCH_LIMITS(LogSoftMax, uint32_t, bool)
                                                            OPAPI_SCRATCH_LIMITS(Select, const Other&, uint32_t,
                                                                                 const Other&, uint32_t,
                                                                                 bool)
                                                                OPAPI_SCRATCH_LIMITS(SelectWithBytesMask, const Other&,
                                                                                     uint32_t, const Other&, uint32_t,
                                                                                     bool)
                                                                    OPAPI_SCRATCH_LIMITS(SoftMax, uint32_t, bool)
                                                                        OPAPI_SCRATCH_LIMITS(SoftMaxFlashV2, uint32_t,
                                                                                             uint32_t, bool,
                                                                                             bool = false, bool = false)
                                                                            OPAPI_SCRATCH_LIMITS(SoftMaxGrad, uint32_t,
                                                                                                 bool, bool)

                                                                                inline void GetArangeMaxMinTmpSize(
                                                                                    uint32_t& most, uint32_t& least) {
  most = least = 0;
}
inline void GetArithProgressionMaxMinTmpSize(uint32_t& most, uint32_t& least) { most = least = 0; }

template <class Shape>
void GetSwiGLUMaxMinTmpSize(const Shape&, uint32_t, uint32_t& most, uint32_t& least, bool) {
  most = least = 0;
}
template <class Shape>
void GetSwishTmpSize(const Shape&, uint32_t, bool, uint32_t& most, uint32_t& least) {
  most = least = 0;
}
template <class Shape>
void GetSiluTmpSize(const Shape&, uint32_t, bool, uint32_t& most, uint32_t& least) {
  most = least = 0;
}
template <class Shape>
void GetSoftMaxFlashV3MaxMinTmpSize(const Shape&, uint32_t, uint32_t, uint32_t& most, uint32_t& least, bool,
                                    bool = false) {
  most = least = 0;
}

template <class Platform>
uint32_t GetConcatTmpSize(const Platform&, uint32_t /*count*/, uint32_t /*element_bytes*/) {
  return 0;
}
// Kernels also keep sorted records in this scratch, so it has room for them.
template <class Platform>
uint32_t GetSortTmpSize(const Platform&, uint32_t count, uint32_t element_bytes) {
  return 4 * count * element_bytes;
}

template <class Shape>
void SoftMaxTilingFunc(const Shape& shape, uint32_t element_bytes, uint32_t /*scratch*/, SoftMaxTiling& tiling) {
  opapi::aicore::tile_softmax(shape, element_bytes, tiling);
}
template <class Shape>
void LogSoftMaxTilingFunc(const Shape& shape, uint32_t element_bytes, uint32_t /*scratch*/, LogSoftMaxTiling& tiling) {
  opapi::aicore::tile_softmax(shape, element_bytes, tiling);
}
template <class Shape>
void SoftMaxGradTilingFunc(const Shape& shape, uint32_t element_bytes, uint32_t /*scratch*/, SoftMaxTiling& tiling,
                           bool = false) {
  opapi::aicore::tile_softmax(shape, element_bytes, tiling);
}
template <class Shape>
void SoftMaxFlashV2TilingFunc(const Shape& shape, uint32_t, uint32_t state_bytes, uint32_t /*scratch*/,
                              SoftMaxTiling& tiling, bool, bool = false, bool = false) {
  opapi::aicore::tile_softmax(shape, state_bytes, tiling);
}
template <class Shape>
void SoftMaxFlashV3TilingFunc(const Shape& shape, uint32_t, uint32_t state_bytes, uint32_t /*scratch*/,
                              SoftMaxTiling& tiling, bool, bool = false) {
  opapi::aicore::tile_softmax(shape, state_bytes, tiling);
}
inline bool IsBasicBlockInSoftMax(const SoftMaxTiling& tiling, uint32_t /*element_bytes*/ = 2) {
  return tiling.splitM % 8 == 0 && tiling.srcK % 64 == 0 && tiling.srcK < 2048;
}

// The shape is [B, S, H], and may add H before padding.
template <class Shape>
void GetLayerNormNDTilingInfo(const Shape& shape, uint32_t /*scratch*/, uint32_t, bool, LayerNormTiling& tiling) {
  opapi::aicore::tile_rows(shape, opapi::aicore::size_at(shape, -1), tiling);
}
template <class Shape>
void GetLayerNormGradNDTilingInfo(const Shape& shape, uint32_t /*scratch*/, uint32_t, bool,
                                  LayerNormGradTiling& tiling) {
  opapi::aicore::tile_rows(shape, opapi::aicore::size_at(shape, -1), tiling);
}
template <class Shape>
void GetLayerNormGradBetaNDTilingInfo(const Shape& shape, uint32_t /*scratch*/, uint32_t, bool,
                                      LayerNormGradBetaTiling& tiling) {
  opapi::aicore::tile_rows(shape, opapi::aicore::size_at(shape, -1), tiling);
}
template <class Shape>
void GetLayerNormNDTilingInfo(const Shape& shape, uint32_t /*scratch*/, uint32_t, bool, bool,
                              LayerNormSeparateTiling& tiling) {
  tiling = {opapi::aicore::size_at(shape, 0), opapi::aicore::size_at(shape, 1)};
}
template <class Shape>
bool GetDeepNormTilingInfo(const Shape& shape, const Shape& original, uint32_t /*scratch*/, uint32_t, bool, bool,
                           DeepNormTiling& tiling) {
  opapi::aicore::tile_rows(shape, opapi::aicore::size_at(original, -1), tiling);
  return true;
}
template <class Shape>
bool GetRmsNormTilingInfo(const Shape& shape, const Shape& original, uint32_t /*scratch*/, uint32_t,
                          RmsNormTiling& tiling, bool = false) {
  opapi::aicore::tile_rows(shape, opapi::aicore::size_at(original, -1), tiling);
  tiling.reciprocalOfHLength = 1.0F / static_cast<float>(tiling.originalHLength);
  return true;
}
template <class Shape>
bool GetBatchNormNDTilingInfo(const Shape& shape, const Shape& original, uint32_t /*scratch*/, uint32_t, bool,
                              BatchNormTiling& tiling, bool = false) {
  using opapi::aicore::size_at;
  tiling = {size_at(original, 0), size_at(shape, 1) * size_at(shape, 2)};
  return true;
}
template <class Shape>
void GetGroupNormNDTilingInfo(const Shape& shape, uint32_t /*scratch*/, uint32_t, bool, uint32_t groups,
                              GroupNormTiling& tiling) {
  using opapi::aicore::size_at;
  tiling = {size_at(shape, 0), size_at(shape, 2) * size_at(shape, 3), groups, size_at(shape, 1) / std::max(groups, 1U)};
}

template <class Shape>
void PadTilingFunc(const Shape& shape, const Shape& original, uint32_t /*scratch*/, uint32_t, PadTiling& tiling) {
  using opapi::aicore::size_at;
  tiling = {size_at(shape, 0), size_at(shape, 1), size_at(original, 1)};
}
template <class Shape>
void UnPadTilingFunc(const Shape& shape, uint32_t scratch, uint32_t element_bytes, UnPadTiling& tiling) {
  PadTilingFunc(shape, shape, scratch, element_bytes, tiling);
}

template <class Shape>
void GetTransposeTilingInfo(const Shape& shape, uint32_t /*scratch*/, uint32_t, uint32_t /*type*/,
                            ConfusionTransposeTiling& tiling) {
  for (int axis = 0; axis < 4; ++axis) tiling.shape[axis] = opapi::aicore::size_at(shape, axis);
}
template <class Shape>
void GetConfusionTransposeTilingInfo(const Shape& shape, uint32_t scratch, uint32_t element_bytes, uint32_t type,
                                     ConfusionTransposeTiling& tiling) {
  GetTransposeTilingInfo(shape, scratch, element_bytes, type, tiling);
}

template <class Platform>
bool TopKTilingFunc(const Platform&, int32_t inner, int32_t /*rows*/, int32_t k, uint32_t, bool, TopKMode, bool,
                    TopkTiling& tiling) {
  tiling = {};
  return k >= 1 && k <= inner;
}

}  // namespace AscendC

#undef OPAPI_SCRATCH_RANGE
#undef OPAPI_SCRATCH_LIMITS
#undef OPAPI_ELEMENTWISE_SCRATCH
#undef OPAPI_AXIS_SCRATCH
