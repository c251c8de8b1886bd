// Winograd's F(2x2, 3x3): a 2x2 block of results costs 16 products instead of 36. Its coefficients are 1 and 1/2, and
// each result is made only of the inputs under its own window.
#pragma once

#include "simd/boxes.h"

namespace opapi::simd {

inline constexpr int kWinogradPoints = 16;

// Point p of element i is at data[p * point_pitch + i].
struct Points {
  float* data;
  int64_t point_pitch;
};

// The blocks of a tile, as rows of one length. Their points follow each other without gaps.
struct BlockRows {
  int64_t count;
  int64_t length;
  const int32_t* starts;  // In a channel of a patch.
};

// Tap t of filter i is at taps[t * tap_pitch + i]. `count` is a multiple of 16.
void transform_filters(Points to, const float* taps, int64_t tap_pitch, int64_t count);

// `offsets` leads to the 4x4 inputs of a block. Each point has room for a multiple of 16 blocks, and kBoxSlack floats
// after that can be read and written back.
void transform_inputs(Points to, const float* patch, const int32_t* offsets, const BlockRows& rows);

// Each row of blocks gives two of results, which lie `pitch` apart, a multiple of 32. The points of one channel follow
// those of another. Returns whether all the results are finite.
bool transform_results(float* to, int64_t pitch, Points from, int64_t channels, const BlockRows& rows);

}  // namespace opapi::simd
