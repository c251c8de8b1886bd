// What the host tells the kernel about a call of the high-level library (tiling/vector_tiling.h fills these in). The
// emulator works on whole tensors, so it reads only their shapes.
#pragma once

#include <cstdint>

// Host code reads and writes a field through functions, and kernels directly.
#define OPAPI_TILING_FIELD(Type, name)     \
  Type name = 0;                           \
  Type get_##name() const { return name; } \
  void set_##name(Type value) { name = value; }

namespace AscendC {

enum class ReducePattern : uint32_t { AR, RA };
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };

namespace tiling {

struct SoftMaxTiling {
  OPAPI_TILING_FIELD(uint32_t, srcM)
  OPAPI_TILING_FIELD(uint32_t, srcK)
  OPAPI_TILING_FIELD(uint32_t, srcSize)
  OPAPI_TILING_FIELD(uint32_t, outMaxM)
  OPAPI_TILING_FIELD(uint32_t, outMaxK)
  OPAPI_TILING_FIELD(uint32_t, outMaxSize)
  OPAPI_TILING_FIELD(uint32_t, splitM)
  OPAPI_TILING_FIELD(uint32_t, splitK)
  OPAPI_TILING_FIELD(uint32_t, splitSize)
  OPAPI_TILING_FIELD(uint32_t, reduceM)
  OPAPI_TILING_FIELD(uint32_t, reduceK)
  OPAPI_TILING_FIELD(uint32_t, reduceSize)
  OPAPI_TILING_FIELD(uint32_t, rangeM)
  OPAPI_TILING_FIELD(uint32_t, tailM)
  OPAPI_TILING_FIELD(uint32_t, tailSplitSize)
  OPAPI_TILING_FIELD(uint32_t, tailReduceSize)
};
using LogSoftMaxTiling = SoftMaxTiling;

// [B, S, H], where the first originalHLength elements of H count.
struct LayerNormTiling {
  OPAPI_TILING_FIELD(uint32_t, bLength)
  OPAPI_TILING_FIELD(uint32_t, sLength)
  OPAPI_TILING_FIELD(uint32_t, hLength)
  OPAPI_TILING_FIELD(uint32_t, originalHLength)
};
using LayerNormGradTiling = LayerNormTiling;
using LayerNormGradBetaTiling = LayerNormTiling;
using DeepNormTiling = LayerNormTiling;

struct RmsNormTiling : LayerNormTiling {
  OPAPI_TILING_FIELD(float, reciprocalOfHLength)
  OPAPI_TILING_FIELD(uint32_t, mainBshLength)
  OPAPI_TILING_FIELD(uint32_t, mainBsLength)
  OPAPI_TILING_FIELD(uint32_t, mainBsLengthAlign)
  OPAPI_TILING_FIELD(uint32_t, loopRound)
  OPAPI_TILING_FIELD(uint32_t, inputTailPos)
  OPAPI_TILING_FIELD(uint32_t, tailBshLength)
  OPAPI_TILING_FIELD(uint32_t, tailBsLength)
};

struct LayerNormSeparateTiling {
  OPAPI_TILING_FIELD(uint32_t, aLength)
  OPAPI_TILING_FIELD(uint32_t, rLength)
};

struct BatchNormTiling {
  OPAPI_TILING_FIELD(uint32_t, originalBLength)
  OPAPI_TILING_FIELD(uint32_t, meanVarSize)
};

// g groups of d channels.
struct GroupNormTiling {
  OPAPI_TILING_FIELD(uint32_t, n)
  OPAPI_TILING_FIELD(uint32_t, hw)
  OPAPI_TILING_FIELD(uint32_t, g)
  OPAPI_TILING_FIELD(uint32_t, d)
};

struct PadTiling {
  OPAPI_TILING_FIELD(uint32_t, srcHeight)
  OPAPI_TILING_FIELD(uint32_t, srcWidth)
  OPAPI_TILING_FIELD(uint32_t, srcOriWidth)
};
using UnPadTiling = PadTiling;

struct TopkTiling {
  OPAPI_TILING_FIELD(int32_t, tmpLocalSize)
};

// [B, N, S, H / N], or [H, W] for a plain transpose.
struct ConfusionTransposeTiling {
  uint32_t shape[4] = {};
};

}  // namespace tiling
}  // namespace AscendC

// Kernels name them without a namespace, and host code in optiling.
#define OPAPI_LIBRARY_TILINGS(from)                                                                                   \
  using from::BatchNormTiling, from::ConfusionTransposeTiling, from::DeepNormTiling, from::GroupNormTiling,           \
      from::LayerNormGradBetaTiling, from::LayerNormGradTiling, from::LayerNormSeparateTiling, from::LayerNormTiling, \
      from::LogSoftMaxTiling, from::PadTiling, from::RmsNormTiling, from::SoftMaxTiling, from::TopkTiling,            \
      from::UnPadTiling
OPAPI_LIBRARY_TILINGS(AscendC::tiling);
namespace optiling {
OPAPI_LIBRARY_TILINGS(AscendC::tiling);
}
#undef OPAPI_LIBRARY_TILINGS
