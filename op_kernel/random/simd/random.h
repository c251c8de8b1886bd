// Random words, and the loops that shape them. Every instruction set gives the same bits.
#pragma once

#include <cstdint>

#include "opapi/vector_unit.h"

namespace opapi::simd {

struct RandomStream {
  uint64_t seed = 0;
  uint64_t offset = 0;
};

// All but apply_mask() work on whole groups of this many elements, and their buffers need room for that.
inline constexpr int64_t kRandomGroup = 128;

// Philox4x32-10 keyed by the seed. Words 4n to 4n + 3 of a stream come from the counter offset * 2^64 + n.
// `first` is a multiple of 4. An element of 64 bits below takes two words, the low one first.
void random_words(void* words, RandomStream stream, int64_t first, int64_t count);

// The same from the counters n * 2^64 + offset.
void random_words_across(void* words, RandomStream stream, int64_t first, int64_t count);

// A float's word becomes a fraction of its lowest `bits` bits, in [0, 1). All 32 give the middle of its step, in
// (0, 1]. A double takes the lowest 52 bits of its two words.
inline constexpr int kWholeWord = 32;

struct Interval {
  double from = 0;
  double to = 0;
  double lowest = 0;  // Results are clamped to these two.
  double highest = 0;
};

// These two turn words into floats or doubles, in place.
void shape_uniform(void* values, DType lane, int bits, int64_t count, const Interval& interval);
void shape_normal(void* values, DType lane, int bits, int64_t count, double mean, double deviation);

// A bit for each word, from the lowest bit of each byte up, which is set with the given chance.
void shape_bits(uint8_t* bits, const void* words, int64_t count, double chance);

// Scales the floats or halves whose bit is set. The others become 0, or with `multiplies` are multiplied by 0.
void apply_mask(const Dest& dest, const Source& source, const uint8_t* bits, int64_t count, float scale,
                bool multiplies);

}  // namespace opapi::simd
