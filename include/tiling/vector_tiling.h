// The host's side of the vector library: the tiling of a call, and the scratch that it needs, which here is none.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ascendc/library_tiling.h"
#include "graph/tensor.h"
#include "tiling/platform/platform_ascendc.h"

namespace opapi::aicore {

// Negative axes count from the last. An axis that the shape lacks has size 1.
inline uint32_t size_at(const ge::Shape& shape, int64_t axis) {
  const auto rank = static_cast<int64_t>(shape.GetDimNum());
  return axis < -rank || axis >= rank ? 1 : static_cast<uint32_t>(shape.GetDim(axis < 0 ? axis + rank : axis));
}

inline void tile_softmax(const ge::Shape& shape, uint32_t element_bytes, SoftMaxTiling& tiling) {
  uint32_t rows = 1;
  for (int64_t axis = 0; axis + 1 < static_cast<int64_t>(shape.GetDimNum()); ++axis) rows *= size_at(shape, axis);
  const uint32_t cols = size_at(shape, -1);
  const uint32_t block = 32 / std::max(element_bytes, 1U);
  tiling = {rows, cols, rows * cols, rows, block, rows * block, rows, cols, rows * cols, rows, block, rows * block, 1};
}

inline void tile_rows(const ge::Shape& shape, uint32_t original_cols, LayerNormTiling& tiling) {
  tiling = {size_at(shape, 0), size_at(shape, 1), size_at(shape, 2), original_cols};
}

}  // namespace opapi::aicore

// Each takes a name, then the parameters that come before the results.
#define OPAPI_SCRATCH_RANGE(Name, ...)                                                                               \
  inline bool Get##Name##MaxMinTmpSize(__VA_ARGS__, uint32_t& most, uint32_t& least, bool /*basic_block*/ = false) { \
    most = least = 0;                                                                                                \
    return true;                                                                                                     \
  }
#define OPAPI_SCRATCH_LIMITS(Name, ...)                            \
  inline uint32_t Get##Name##MaxTmpSize(__VA_ARGS__) { return 0; } \
  inline uint32_t Get##Name##MinTmpSize(__VA_ARGS__) { return 0; }
#define OPAPI_SCRATCH_FACTOR(Name, ...) \
  inline void Get##Name##TmpBufferFactorSize(__VA_ARGS__, uint32_t& copies, uint32_t& extra) { copies = extra = 0; }
#define OPAPI_ELEMENTWISE_SCRATCH(Name) \
  OPAPI_SCRATCH_RANGE(Name, const TensorShape&, uint32_t, bool) OPAPI_SCRATCH_FACTOR(Name, uint32_t)
#define OPAPI_AXIS_SCRATCH(Name) \
  OPAPI_SCRATCH_RANGE(Name, const TensorShape&, TensorDataType, ReducePattern, bool, bool)

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;
using platform_ascendc::PlatformAscendC;
struct TransDataConfig;

enum class SortType { RADIX_SORT, MERGE_SORT };

struct SortConfig {
  SortType type = SortType::RADIX_SORT;
  bool isDescend = false;
  bool hasSrcIndex = false;
  bool hasDstIndex = false;
};

// clang-format off
OPAPI_ELEMENTWISE_SCRATCH(Acos) OPAPI_ELEMENTWISE_SCRATCH(Acosh) OPAPI_ELEMENTWISE_SCRATCH(Asin)
OPAPI_ELEMENTWISE_SCRATCH(Asinh) OPAPI_ELEMENTWISE_SCRATCH(Atan) OPAPI_ELEMENTWISE_SCRATCH(Atanh)
OPAPI_ELEMENTWISE_SCRATCH(Axpy) OPAPI_ELEMENTWISE_SCRATCH(Ceil) OPAPI_ELEMENTWISE_SCRATCH(Clamp)
OPAPI_ELEMENTWISE_SCRATCH(Cos) OPAPI_ELEMENTWISE_SCRATCH(Cosh) OPAPI_ELEMENTWISE_SCRATCH(Digamma)
OPAPI_ELEMENTWISE_SCRATCH(DropOut) OPAPI_ELEMENTWISE_SCRATCH(Erf) OPAPI_ELEMENTWISE_SCRATCH(Erfc)
OPAPI_ELEMENTWISE_SCRATCH(Exp) OPAPI_ELEMENTWISE_SCRATCH(Floor) OPAPI_ELEMENTWISE_SCRATCH(Fmod)
OPAPI_ELEMENTWISE_SCRATCH(Frac) OPAPI_ELEMENTWISE_SCRATCH(GeGLU) OPAPI_ELEMENTWISE_SCRATCH(Hypot)
OPAPI_ELEMENTWISE_SCRATCH(Lgamma) OPAPI_ELEMENTWISE_SCRATCH(Log) OPAPI_ELEMENTWISE_SCRATCH(Log10)
OPAPI_ELEMENTWISE_SCRATCH(Log2) OPAPI_ELEMENTWISE_SCRATCH(ReGlu) OPAPI_ELEMENTWISE_SCRATCH(ReduceXorSum)
OPAPI_ELEMENTWISE_SCRATCH(Sigmoid) OPAPI_ELEMENTWISE_SCRATCH(Sign) OPAPI_ELEMENTWISE_SCRATCH(Sin)
OPAPI_ELEMENTWISE_SCRATCH(Sinh) OPAPI_ELEMENTWISE_SCRATCH(Tan) OPAPI_ELEMENTWISE_SCRATCH(Tanh)
OPAPI_ELEMENTWISE_SCRATCH(Trunc) OPAPI_ELEMENTWISE_SCRATCH(Xor)
OPAPI_AXIS_SCRATCH(ReduceAll) OPAPI_AXIS_SCRATCH(ReduceAny) OPAPI_AXIS_SCRATCH(ReduceMax) OPAPI_AXIS_SCRATCH(ReduceMean)
OPAPI_AXIS_SCRATCH(ReduceMin) OPAPI_AXIS_SCRATCH(ReduceProd) OPAPI_AXIS_SCRATCH(ReduceSum)
    // clang-format on

    OPAPI_SCRATCH_RANGE(AscendAntiQuant, const TensorShape&, const TensorShape&, bool, TensorDataType, TensorDataType);
OPAPI_SCRATCH_RANGE(AscendDequant, const TensorShape&, uint32_t);
OPAPI_SCRATCH_RANGE(AscendQuant, const TensorShape&, uint32_t);
OPAPI_SCRATCH_RANGE(BatchNorm, const TensorShape&, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_RANGE(BroadCast, const PlatformAscendC&, const TensorShape&, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_RANGE(ConfusionTranspose, const TensorShape&, uint32_t, uint32_t);
OPAPI_SCRATCH_RANGE(CumSum, const TensorShape&, uint32_t, bool, bool);
OPAPI_SCRATCH_RANGE(DeepNorm, const TensorShape&, uint32_t, bool, bool);
OPAPI_SCRATCH_RANGE(Gelu, const TensorShape&, uint32_t);
OPAPI_SCRATCH_RANGE(GroupNorm, const TensorShape&, uint32_t, bool, uint32_t);
OPAPI_SCRATCH_RANGE(LayerNorm, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_RANGE(LayerNorm, const TensorShape&, uint32_t, bool, bool, bool);
OPAPI_SCRATCH_RANGE(LayerNormGrad, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_RANGE(LayerNormGradBeta, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_RANGE(Mean, uint32_t, uint32_t, uint32_t, bool);
OPAPI_SCRATCH_RANGE(Normalize, const TensorShape&, uint32_t, uint32_t, bool, bool, bool);
OPAPI_SCRATCH_RANGE(Pad, const TensorShape&, uint32_t);
OPAPI_SCRATCH_RANGE(Power, const TensorShape&, const TensorShape&, bool, uint32_t, bool);
OPAPI_SCRATCH_RANGE(RmsNorm, const TensorShape&, uint32_t);
OPAPI_SCRATCH_RANGE(Round, const PlatformAscendC&, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_RANGE(Select, const TensorShape&, const TensorShape&, uint32_t, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_RANGE(SelectWithBytesMask, const TensorShape&, const TensorShape&, uint32_t, const TensorShape&, uint32_t,
                    bool);
OPAPI_SCRATCH_RANGE(Sort, const TensorShape&, TensorDataType, TensorDataType, bool, const SortConfig&);
OPAPI_SCRATCH_RANGE(Sum, uint32_t, uint32_t, bool);
OPAPI_SCRATCH_RANGE(SwiGLU, const TensorShape&, uint32_t);
OPAPI_SCRATCH_RANGE(TopK, const PlatformAscendC&, int32_t, int32_t, bool, bool, TopKMode, bool, uint32_t);
OPAPI_SCRATCH_RANGE(TransData, const PlatformAscendC&, const TensorShape&, const TensorShape&, TensorDataType,
                    const TransDataConfig&);
OPAPI_SCRATCH_RANGE(Transpose, const TensorShape&, uint32_t, uint32_t);
OPAPI_SCRATCH_RANGE(UnPad, const PlatformAscendC&, const TensorShape&, uint32_t);
OPAPI_SCRATCH_RANGE(WelfordFinalize, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_RANGE(WelfordUpdate, const TensorShape&, uint32_t, uint32_t, bool, bool);

OPAPI_SCRATCH_LIMITS(AscendAntiQuant, const TensorShape&, const TensorShape&, bool, TensorDataType, TensorDataType);
OPAPI_SCRATCH_LIMITS(DropOut, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_LIMITS(Gelu, const TensorShape&, uint32_t);
OPAPI_SCRATCH_LIMITS(LogSoftMax, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_LIMITS(Select, const TensorShape&, const TensorShape&, uint32_t, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_LIMITS(SelectWithBytesMask, const TensorShape&, const TensorShape&, uint32_t, const TensorShape&,
                     uint32_t, bool);
OPAPI_SCRATCH_LIMITS(SoftMax, const TensorShape&, uint32_t, bool);
OPAPI_SCRATCH_LIMITS(SoftMaxFlashV2, const TensorShape&, uint32_t, uint32_t, bool, bool = false, bool = false);
OPAPI_SCRATCH_LIMITS(SoftMaxGrad, const TensorShape&, uint32_t, bool, bool);

OPAPI_SCRATCH_FACTOR(AscendAntiQuant, const TensorShape&, const TensorShape&, bool, TensorDataType, TensorDataType);
OPAPI_SCRATCH_FACTOR(AscendDequant, const TensorShape&);
OPAPI_SCRATCH_FACTOR(Power, bool, bool, bool, uint32_t);
OPAPI_SCRATCH_FACTOR(Round, const PlatformAscendC&, uint32_t);

inline void GetArangeMaxMinTmpSize(uint32_t& most, uint32_t& least) { most = least = 0; }
inline void GetArithProgressionMaxMinTmpSize(uint32_t& most, uint32_t& least) { most = least = 0; }
inline void GetAscendQuantTmpBufferFactorSize(uint32_t& copies, uint32_t& extra) { copies = extra = 0; }
inline void GetSwishTmpSize(const TensorShape&, uint32_t, bool, uint32_t& most, uint32_t& least) { most = least = 0; }
inline void GetSiluTmpSize(const TensorShape&, uint32_t, bool, uint32_t& most, uint32_t& least) { most = least = 0; }
inline void GetSoftMaxFlashV3MaxMinTmpSize(const TensorShape&, uint32_t, uint32_t, uint32_t& most, uint32_t& least,
                                           bool, bool = false) {
  most = least = 0;
}

inline uint32_t GetConcatTmpSize(const PlatformAscendC&, uint32_t /*count*/, uint32_t /*element_bytes*/) { return 0; }
// Kernels also keep sorted records in this scratch, so it has room for them.
inline uint32_t GetSortTmpSize(const PlatformAscendC&, uint32_t count, uint32_t element_bytes) {
  return 4 * count * element_bytes;
}

inline void SoftMaxTilingFunc(const TensorShape& shape, uint32_t element_bytes, uint32_t /*scratch*/,
                              SoftMaxTiling& tiling) {
  opapi::aicore::tile_softmax(shape, element_bytes, tiling);
}
inline void LogSoftMaxTilingFunc(const TensorShape& shape, uint32_t element_bytes, uint32_t /*scratch*/,
                                 LogSoftMaxTiling& tiling) {
  opapi::aicore::tile_softmax(shape, element_bytes, tiling);
}
inline void SoftMaxGradTilingFunc(const TensorShape& shape, uint32_t element_bytes, uint32_t /*scratch*/,
                                  SoftMaxTiling& tiling, bool = false) {
  opapi::aicore::tile_softmax(shape, element_bytes, tiling);
}
inline void SoftMaxFlashV2TilingFunc(const TensorShape& shape, uint32_t, uint32_t state_bytes, uint32_t /*scratch*/,
                                     SoftMaxTiling& tiling, bool, bool = false, bool = false) {
  opapi::aicore::tile_softmax(shape, state_bytes, tiling);
}
inline void SoftMaxFlashV3TilingFunc(const TensorShape& shape, uint32_t, uint32_t state_bytes, uint32_t /*scratch*/,
                                     SoftMaxTiling& tiling, bool, bool = false) {
  opapi::aicore::tile_softmax(shape, state_bytes, tiling);
}
inline bool IsBasicBlockInSoftMax(const SoftMaxTiling& tiling, uint32_t /*element_bytes*/ = 2) {
  return tiling.splitM % 8 == 0 && tiling.srcK % 64 == 0 && tiling.srcK < 2048;
}

// The shape is [B, S, H], and may add H before padding.
inline void GetLayerNormNDTilingInfo(const TensorShape& shape, uint32_t /*scratch*/, uint32_t, bool,
                                     LayerNormTiling& tiling) {
  opapi::aicore::tile_rows(shape, opapi::aicore::size_at(shape, -1), tiling);
}
inline void GetLayerNormGradNDTilingInfo(const TensorShape& shape, uint32_t /*scratch*/, uint32_t, bool,
                                         LayerNormGradTiling& tiling) {
  opapi::aicore::tile_rows(shape, opapi::aicore::size_at(shape, -1), tiling);
}
inline void GetLayerNormGradBetaNDTilingInfo(const TensorShape& shape, uint32_t /*scratch*/, uint32_t, bool,
                                             LayerNormGradBetaTiling& tiling) {
  opapi::aicore::tile_rows(shape, opapi::aicore::size_at(shape, -1), tiling);
}
inline void GetLayerNormNDTilingInfo(const TensorShape& shape, uint32_t /*scratch*/, uint32_t, bool, bool,
                                     LayerNormSeparateTiling& tiling) {
  tiling = {opapi::aicore::size_at(shape, 0), opapi::aicore::size_at(shape, 1)};
}
inline bool GetDeepNormTilingInfo(const TensorShape& shape, const TensorShape& original, uint32_t /*scratch*/, uint32_t,
                                  bool, bool, DeepNormTiling& tiling) {
  opapi::aicore::tile_rows(shape, opapi::aicore::size_at(original, -1), tiling);
  return true;
}
inline bool GetRmsNormTilingInfo(const TensorShape& shape, const TensorShape& original, uint32_t /*scratch*/, uint32_t,
                                 RmsNormTiling& tiling, bool = false) {
  opapi::aicore::tile_rows(shape, opapi::aicore::size_at(original, -1), tiling);
  tiling.reciprocalOfHLength = 1.0F / static_cast<float>(tiling.originalHLength);
  return true;
}
inline bool GetBatchNormNDTilingInfo(const TensorShape& shape, const TensorShape& original, uint32_t /*scratch*/,
                                     uint32_t, bool, BatchNormTiling& tiling, bool = false) {
  using opapi::aicore::size_at;
  tiling = {size_at(original, 0), size_at(shape, 1) * size_at(shape, 2)};
  return true;
}
inline void GetGroupNormNDTilingInfo(const TensorShape& shape, uint32_t /*scratch*/, uint32_t, bool, uint32_t groups,
                                     GroupNormTiling& tiling) {
  using opapi::aicore::size_at;
  tiling = {size_at(shape, 0), size_at(shape, 2) * size_at(shape, 3), groups, size_at(shape, 1) / std::max(groups, 1U)};
}

inline void PadTilingFunc(const TensorShape& shape, const TensorShape& original, uint32_t /*scratch*/, uint32_t,
                          PadTiling& tiling) {
  using opapi::aicore::size_at;
  tiling = {size_at(shape, 0), size_at(shape, 1), size_at(original, 1)};
}
inline void UnPadTilingFunc(const TensorShape& shape, uint32_t scratch, uint32_t element_bytes, UnPadTiling& tiling) {
  PadTilingFunc(shape, shape, scratch, element_bytes, tiling);
}

inline void GetTransposeTilingInfo(const TensorShape& shape, uint32_t /*scratch*/, uint32_t, uint32_t /*type*/,
                                   ConfusionTransposeTiling& tiling) {
  for (int axis = 0; axis < 4; ++axis) tiling.shape[axis] = opapi::aicore::size_at(shape, axis);
}
inline void GetConfusionTransposeTilingInfo(const TensorShape& shape, uint32_t scratch, uint32_t element_bytes,
                                            uint32_t type, ConfusionTransposeTiling& tiling) {
  GetTransposeTilingInfo(shape, scratch, element_bytes, type, tiling);
}

inline bool TopKTilingFunc(const PlatformAscendC&, int32_t inner, int32_t /*rows*/, int32_t k, uint32_t, bool, TopKMode,
                           bool, TopkTiling& tiling) {
  tiling = {};
  return k >= 1 && k <= inner;
}

}  // namespace AscendC

#undef OPAPI_SCRATCH_RANGE
#undef OPAPI_SCRATCH_LIMITS
#undef OPAPI_SCRATCH_FACTOR
#undef OPAPI_ELEMENTWISE_SCRATCH
#undef OPAPI_AXIS_SCRATCH
