// Gathers, scatters and transposes, by element width.
#include "simd/targets.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "opapi/vector_unit.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/copy_strided.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

struct Sixteen {
  uint64_t words[2];
};

template <class T>
void copy_elements(T* to, Steps to_steps, const T* from, Steps from_steps, Extent extent) {
  if (extent.cols < 8 && extent.rows > extent.cols) {  // The longer loop goes inside.
    std::swap(to_steps.col, to_steps.row);
    std::swap(from_steps.col, from_steps.row);
    std::swap(extent.cols, extent.rows);
  }
  for (int64_t row = 0; row < extent.rows; ++row) {
    T* line = to + row * to_steps.row;
    const T* source = from + row * from_steps.row;
    HWY_UNROLL(4)
    for (int64_t col = 0; col < extent.cols; ++col) {
      std::memcpy(line + col * to_steps.col, source + col * from_steps.col, sizeof(T));
    }
  }
}

#if HWY_TARGET != HWY_SCALAR

// Each 16-byte block of the vector comes from its own place, `gap` elements after the last.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D tag, const hn::TFromD<D>* from, [[maybe_unused]] int64_t gap) {
  constexpr int64_t kBlocks = hn::MaxLanes(D()) * sizeof(*from) / 16;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(tag, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, load_blocks(half, from + kBlocks / 2 * gap, gap), load_blocks(half, from, gap));
  }
}

// to[row][col] = from[col][row], for as many rows as fit 16 bytes and a whole vector of columns.
template <class D, class T>
HWY_INLINE void transpose_strip(D tag, T* to, int64_t to_pitch, const T* from, int64_t from_pitch) {
  constexpr int kSide = 16 / sizeof(T);
  hn::Vec<D> lines[kSide];
  HWY_UNROLL(16)
  for (int i = 0; i < kSide; ++i) lines[i] = load_blocks(tag, from + i * from_pitch, kSide * from_pitch);
  HWY_UNROLL(4)
  for (int round = 1; round < kSide; round *= 2) {  // Perfect shuffles.
    hn::Vec<D> mixed[kSide];
    HWY_UNROLL(8)
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(tag, lines[i], lines[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(tag, lines[i], lines[i + kSide / 2]);
    }
    HWY_UNROLL(16)
    for (int i = 0; i < kSide; ++i) lines[i] = mixed[i];
  }
  HWY_UNROLL(16)
  for (int i = 0; i < kSide; ++i) hn::StoreU(lines[i], tag, to + i * to_pitch);
}

// Strips at the edges overlap their neighbours instead of being cut short.
template <class D, class T>
void transpose(D tag, T* to, int64_t to_pitch, const T* from, int64_t from_pitch, Extent extent) {
  constexpr int64_t kSide = 16 / sizeof(T);
  constexpr int64_t kCols = hn::MaxLanes(D());
  if (extent.cols < kCols || extent.rows < kSide) {
    if constexpr (kCols > kSide) {
      return transpose(hn::Half<D>(), to, to_pitch, from, from_pitch, extent);
    } else {
      return copy_elements(to, {1, to_pitch}, from, {from_pitch, 1}, extent);
    }
  }
  for (int64_t next_col = 0; next_col < extent.cols; next_col += kCols) {
    const int64_t col = std::min(next_col, extent.cols - kCols);
    for (int64_t next_row = 0; next_row < extent.rows; next_row += kSide) {
      const int64_t row = std::min(next_row, extent.rows - kSide);
      transpose_strip(tag, to + row * to_pitch + col, to_pitch, from + col * from_pitch + row, from_pitch);
    }
  }
}

#endif

template <class T>
void copy_as(void* to_bytes, Steps to_steps, const void* from_bytes, Steps from_steps, Extent extent) {
  auto* to = static_cast<T*>(to_bytes);
  const auto* from = static_cast<const T*>(from_bytes);
  if (to_steps.col == 1 && from_steps.col == 1 && extent.cols >= 8) {
    for (int64_t row = 0; row < extent.rows; ++row) {
      std::memmove(to + row * to_steps.row, from + row * from_steps.row, extent.cols * sizeof(T));
    }
    return;
  }
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) < 16) {
    // Many lines at a time would evict each other when their pitch is a power of two.
    constexpr hn::CappedTag<T, std::min<size_t>(16, 32 / sizeof(T))> kTag;
    if (to_steps.col == 1 && from_steps.row == 1) {
      return transpose(kTag, to, to_steps.row, from, from_steps.col, extent);
    }
    if (to_steps.row == 1 && from_steps.col == 1) {
      return transpose(kTag, to, to_steps.col, from, from_steps.row, {extent.rows, extent.cols});
    }
  }
#endif
  copy_elements(to, to_steps, from, from_steps, extent);
}

void copy_by_width(void* to, Steps to_steps, const void* from, Steps from_steps, Extent extent, int64_t width) {
  switch (width) {
    case 1: return copy_as<uint8_t>(to, to_steps, from, from_steps, extent);
    case 2: return copy_as<uint16_t>(to, to_steps, from, from_steps, extent);
    case 4: return copy_as<uint32_t>(to, to_steps, from, from_steps, extent);
    case 8: return copy_as<uint64_t>(to, to_steps, from, from_steps, extent);
    default: return copy_as<Sixteen>(to, to_steps, from, from_steps, extent);
  }
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(copy_by_width);

void copy_strided(void* to, Steps to_steps, const void* from, Steps from_steps, Extent extent, int64_t width) {
  HWY_DYNAMIC_DISPATCH(copy_by_width)(to, to_steps, from, from_steps, extent, width);
}

}  // namespace opapi::simd
#endif
