// The host's side of the vector library: the tiling of a call.
#pragma once

#include <algorithm>
#include <cstddef>

#include "ascendc/library_tiling.h"
#include "graph/tensor.h"
#include "tiling/scratch_sizes.h"

namespace opapi::aicore {

inline void tile_softmax(const ge::Shape& shape, uint32_t element_bytes, SoftMaxTiling& tiling) {
  const auto rows = static_cast<uint32_t>(rows_of(shape));
  const uint32_t cols = size_at(shape, -1);
  const uint32_t block = 32 / std::max(element_bytes, 1U);
  tiling = {rows, cols, rows * cols, rows, block, rows * block, rows, cols, rows * cols, rows, block, rows * block, 1};
}

inline void tile_rows(const ge::Shape& shape, uint32_t original_cols, LayerNormTiling& tiling) {
  tiling = {size_at(shape, 0), size_at(shape, 1), size_at(shape, 2), original_cols};
}

}  // namespace opapi::aicore

namespace AscendC {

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
