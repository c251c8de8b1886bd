// Fills a row-major tensor with independent draws, and applies a mask of bits.
#pragma once

#include "aicore/tile/entry.h"
#include "op_kernel/random/simd/threads.h"

namespace opapi::kernels {

inline constexpr int64_t kRandomTile = 2048;

enum class Distribution : uint8_t {
  kUniform,
  kNormal,
  kIntegers,
  kFlags,  // 1 with some chance, or else 0.
  kBits,   // The same, eight to a byte.
};

struct RandomTiling {
  Distribution distribution;
  simd::Interval interval{};
  double mean = 0;
  double deviation = 0;
  uint64_t first = 0;  // The integers are `size` from this one on.
  uint64_t size = 0;
  double chance = 0;
  int fraction_bits = 23;
  ThreadGrid grid{};
  bool takes_long_words = false;  // For the integers of a grid.

  simd::RandomStream stream{};
  int64_t count = 0;  // Of draws.
  DType dtype = DType::kUndefined;
  bool streaming = false;
};

void random(Block& block, Global seed, Global offset, Global out, const RandomTiling& tiling);

struct MaskTiling {
  int64_t count;
  DType dtype;
  float scale;
  bool multiplies;
  bool streaming;
};

void apply_mask(Block& block, Global input, Global mask, Global out, const MaskTiling& tiling);

}  // namespace opapi::kernels
