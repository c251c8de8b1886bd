#pragma once

#include <algorithm>

#include "aicpu/scheduler.h"

namespace opapi::kernels {

// Puts a host array into device memory. The tiling data is a count, and then that many int64 values.
inline void constant_words(aicpu::Shard /*shard*/, uint8_t* out, uint8_t* tiling_data) {
  const auto* words = reinterpret_cast<const int64_t*>(tiling_data);
  std::copy_n(words + 1, words[0], reinterpret_cast<int64_t*>(out));
}

}  // namespace opapi::kernels
