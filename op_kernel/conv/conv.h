// The convolution kernels, and their tiling data. The rows of each product are filters, and its depth runs over the
// channels of a group and their taps. Weights are row-major, and a bias is contiguous floats.
#pragma once

#include "op_kernel/matmul/block_scheduler.h"
#include "op_kernel/window/patch.h"
#include "opapi/cube_unit.h"

namespace opapi::kernels {

// The tiling keys.
inline constexpr uint64_t kConvTiled = 0;
inline constexpr uint64_t kConvSmallGroups = 1;  // A tile has several groups, and all their depth in one stage.
inline constexpr uint64_t kConvWinograd = 2;
inline constexpr uint64_t kConvWinogradFilters = 3;  // The pass before it.
inline constexpr uint64_t kConvWeightGradient = 4;
inline constexpr uint64_t kConvDepthwiseGradient = 5;

// A stage of more taps holds rows of img2col instead of whole channels.
inline constexpr int64_t kMostStageTaps = 256;

struct ConvTiling {
  Window window;
  PlanesLayout input;
  PlanesLayout out;
  DType weight_dtype = DType::kUndefined;
  simd::Precision precision = simd::Precision::kFloat;
  int64_t groups = 1;
  int64_t channels = 1;  // Of one group.
  int64_t filters = 1;

  BoxSizes box{};
  unsigned unrolled = 0;
  int64_t tile_filters = 1;
  int64_t stage_depth = 1;

  // Floats that already lie as a stage would need no copy.
  bool reads_weights_in_place = false;
  bool reads_input_in_place = false;

  int64_t depth() const { return channels * window.taps(); }
  bool has_pairs() const { return precision == simd::Precision::kPairs; }  // Of channels, which share a word.
  int64_t planes_of(int64_t count) const { return simd::words_of(count, precision); }
  int64_t padded_depth() const { return (has_pairs() ? round_up(channels, 2) : channels) * window.taps(); }
  bool stages_channels() const { return window.taps() <= kMostStageTaps; }
  BoxGrid grid() const { return {window.outputs(), box}; }
  Patch largest_patch() const { return {window, {{}, box}, unrolled}; }

  // The columns of the scheduler's tiles count boxes.
  BlockScheduler scheduler() const { return {groups, filters, grid().count(), {tile_filters, 1}}; }

  int64_t stage_words(const Patch& patch) const {
    return stages_channels() ? planes_of(stage_depth / window.taps()) * patch.channel_words()
                             : stage_depth * patch.phase_words();
  }
};

// The bias is optional. With `needed`, an int32 in device memory, nothing happens if that is 0.
void convolution(uint8_t* out, uint8_t* input, uint8_t* weight, uint8_t* bias, uint8_t* needed, uint8_t* tiling);

// The window is that of 2x2 blocks of results over 4x4 inputs, and the depth runs over channels and their slices.
struct WinogradTiling : ConvTiling {
  static constexpr int64_t kMostBlocks = 64;
  static constexpr int64_t kPatchWords = 6144;  // At least one channel's.
  static constexpr int64_t kResultWords = 4096;
  static constexpr int64_t kMostSlices = 8;
  static constexpr int64_t kPointWords = 6400;  // Of one point of a stage, so that all fit L1.

  BoxSizes results{};

  // Boxes of one slice follow each other along the depth, and each keeps the points that it shares with the last.
  bool slides = false;

  int64_t slices() const { return window.axes[1].kernel; }
  int64_t block_pitch() const { return round_up(simd::volume_of(box), kFractalSide); }

  // The transformed filters are [point][filter][depth].
  int64_t filter_pitch() const { return round_up(channels * slices(), 16); }
  int64_t point_pitch() const { return (filters * filter_pitch() / 16 | 1) * 16; }
};

// Infinities would turn into NaN, so `spoilt` becomes 1 if a result is not finite. The pass before clears it.
void winograd(uint8_t* out, uint8_t* input, uint8_t* weight, uint8_t* bias, uint8_t* points, uint8_t* spoilt,
              uint8_t* tiling);

// The rows of the product are filters, its columns are channels and their taps, and its depth runs over the boxes of
// the output's gradient, which is row-major. A box lies in one image, and `stage_depth` counts the columns of a tile.
inline constexpr int64_t kFewFilters = 8;  // So few read img2col where it is, without packing it.
void weight_gradient(uint8_t* grad_weight, uint8_t* input, uint8_t* grad_output, uint8_t* tiling);

}  // namespace opapi::kernels
