#include "simd/targets.h"

#include "op_kernel/attention/simd/rotary.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "op_kernel/attention/simd/rotary.cpp"
#include <hwy/foreach_target.h>

#include "simd/vector/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

template <class T>
struct RotaryRow {
  T* out;
  const T* x;
  const T* cos;
  const T* sin;
  bool streaming;

  // With a count, part of a vector.
  template <class... Count>
  HWY_INLINE void turn(int64_t at, Floats own, Floats partner, Count... count) const {
    const Floats result = hn::MulAdd(partner, load(sin + at, count...), own * load(cos + at, count...));
    if (sizeof...(Count) == 0 && streaming) return stream(result, out + at);
    store(result, out + at, count...);
  }

  template <class... Count>
  HWY_INLINE void turn_apart(int64_t at, int64_t distance, Count... count) const {
    const Floats first = load(x + at, count...);
    const Floats second = load(x + at + distance, count...);
    turn(at, first, hn::Neg(second), count...);
    turn(at + distance, second, first, count...);
  }

#if HWY_TARGET != HWY_SCALAR
  template <class... Count>
  HWY_INLINE void turn_neighbours(int64_t at, Count... count) const {
    const Floats own = load(x + at, count...);
    turn(at, own, hn::Xor(hn::Reverse2(kFloats, own), hn::OddEven(splat(0.0F), splat(-0.0F))), count...);
  }
#endif

  HWY_INLINE void rotate(int64_t cols, int64_t distance) const {
#if HWY_TARGET != HWY_SCALAR
    if (distance == 1) {
      int64_t at = 0;
      for (; at + kLanes <= cols; at += kLanes) turn_neighbours(at);
      if (at < cols) turn_neighbours(at, cols - at);
      return;
    }
#endif
    for (int64_t group = 0; group < cols; group += 2 * distance) {
      int64_t at = group;
      for (; at + kLanes <= group + distance; at += kLanes) turn_apart(at, distance);
      if (kLanes > 1 && at < group + distance) turn_apart(at, distance, group + distance - at);
    }
  }
};

template <class T>
void rotate_rows_of(const Dest dest, const Source x, const Source cos, const Source sin, Extent extent,
                    int64_t distance) {
  const auto row_of = [](const Source& source, int64_t row) {
    return reinterpret_cast<const T*>(static_cast<const char*>(source.data) + row * source.pitch);
  };
  const int64_t row_bytes = extent.cols * sizeof(T);
  const bool streaming = dest.streaming && (distance == 1 || distance % kLanes == 0) &&
                         (reinterpret_cast<intptr_t>(dest.data) | dest.pitch | row_bytes) % 64 == 0;
  for (int64_t row = 0; row < extent.rows; ++row) {
    for (int64_t line = 0; x.ahead != 0 && line < row_bytes; line += 64) prefetch(row_of(x, row), x.ahead + line);
    auto* const out = reinterpret_cast<T*>(static_cast<char*>(dest.data) + row * dest.pitch);
    RotaryRow<T>{out, row_of(x, row), row_of(cos, row), row_of(sin, row), streaming}.rotate(extent.cols, distance);
  }
}

void rotate_rows(const Dest& dest, const Source& x, const Source& cos, const Source& sin, Extent extent,
                 int64_t distance) {
  if (dest.dtype == DType::kF32) return rotate_rows_of<float>(dest, x, cos, sin, extent, distance);
  if (dest.dtype == DType::kF16) return rotate_rows_of<Float16>(dest, x, cos, sin, extent, distance);
  rotate_rows_of<BFloat16>(dest, x, cos, sin, extent, distance);
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(rotate_rows);

void rotate_pairs(const Dest& dest, const Source& x, const Source& cos, const Source& sin, Extent extent,
                  int64_t distance) {
  HWY_DYNAMIC_DISPATCH(rotate_rows)(dest, x, cos, sin, extent, distance);
}

}  // namespace opapi::simd
#endif
