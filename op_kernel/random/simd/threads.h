// The order in which a grid of threads takes its random words, as PyTorch's kernels for GPUs do.
#pragma once

#include "op_kernel/random/simd/random.h"

namespace opapi::kernels {

// Thread t takes the counters t * 2^64 + ceil(offset / 4) + n for n = 0, 1, ... The threads take turns, and each gets
// `width` neighbouring elements in its turn.
struct ThreadGrid {
  int64_t threads = 0;  // With none, the elements take the stream's words in order.
  int64_t width = 1;    // 1, 2, 4 or 8. Above 1, a turn starts on a new counter.
};

enum class Share : uint8_t {
  kWord,
  kWordAsLong,  // One word, widened.
  kLong,        // Two words, the high one first.
  kPolar,       // The two words of a pair. For its second element, the angle is a quarter turn on.
};

// Writes what the elements from `first` on get: 32 bits each for kWord, and otherwise 64. Both counts are multiples
// of the width.
void deal_words(void* values, simd::RandomStream stream, ThreadGrid grid, Share share, int64_t first, int64_t count);

}  // namespace opapi::kernels
