#include "simd/targets.h"

#include <algorithm>

#include "opapi/arithmetic.h"
#include "simd/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/winograd.cpp"
#include <hwy/foreach_target.h>

#include "simd/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

// Each transform is one of these along the rows, and again along the columns.

HWY_INLINE void filter_points(Floats a, Floats b, Floats c, Floats (&points)[4]) {
  points[0] = a;
  points[1] = ((a + c) + b) * splat(0.5F);
  points[2] = ((a + c) - b) * splat(0.5F);
  points[3] = c;
}

HWY_INLINE void input_points(Floats a, Floats b, Floats c, Floats d, Floats (&points)[4]) {
  points[0] = a - c;
  points[1] = b + c;
  points[2] = c - b;
  points[3] = b - d;
}

HWY_INLINE void result_pair(Floats a, Floats b, Floats c, Floats d, Floats (&results)[2]) {
  results[0] = a + (b + c);
  results[1] = (b - c) - d;
}

HWY_INLINE void store_column(const Floats (&points)[4], float* to, int64_t point_pitch, int64_t room = kLanes) {
  if (HWY_LIKELY(kLanes == 1 || room >= kLanes)) {
    HWY_UNROLL(4)
    for (int row = 0; row < 4; ++row) store(points[row], to + 4 * row * point_pitch);
    return;
  }
  // Blends with what lies beyond the room, which is another slot's.
  const FloatMask inside = hn::FirstN(kFloats, room);
  HWY_UNROLL(4)
  for (int row = 0; row < 4; ++row) {
    float* const place = to + 4 * row * point_pitch;
    store(hn::IfThenElse(inside, points[row], load(place)), place);
  }
}

void filters_to_points(Points to, const float* taps, int64_t tap_pitch, int64_t count) {
  for (int64_t at = 0; at < count; at += kLanes) {
    Floats rows[3][4];
    HWY_UNROLL(3)
    for (int row = 0; row < 3; ++row) {
      const float* const first = taps + 3 * row * tap_pitch + at;
      filter_points(load(first), load(first + tap_pitch), load(first + 2 * tap_pitch), rows[row]);
    }
    HWY_UNROLL(4)
    for (int col = 0; col < 4; ++col) {
      Floats points[4];
      filter_points(rows[0][col], rows[1][col], rows[2][col], points);
      store_column(points, to.data + col * to.point_pitch + at, to.point_pitch);
    }
  }
}

void inputs_to_points(Points to, const float* patch, const int32_t* offsets, const BlockRows& given) {
  const BlockRows blocks = given;
  const float* const end = to.data + round_up(blocks.count * blocks.length, 16);
  for (int64_t line = 0; line < blocks.count; ++line, to.data += blocks.length) {
    for (int64_t at = 0; at < blocks.length; at += kLanes) {
      const float* const first = patch + blocks.starts[line] + at;
      Floats rows[4][4];
      HWY_UNROLL(4)
      for (int row = 0; row < 4; ++row) {
        const float* const values = first + offsets[4 * row];
        input_points(load(values), load(values + offsets[1]), load(values + offsets[2]), load(values + offsets[3]),
                     rows[row]);
      }
      HWY_UNROLL(4)
      for (int col = 0; col < 4; ++col) {
        Floats points[4];
        input_points(rows[0][col], rows[1][col], rows[2][col], rows[3][col], points);
        store_column(points, to.data + col * to.point_pitch + at, to.point_pitch, end - (to.data + at));
      }
    }
  }
}

bool points_to_results(float* to, int64_t pitch, Points from, int64_t channels, const BlockRows& given) {
  const BlockRows blocks = given;
  const int64_t apart = from.point_pitch;
  Floats poison = splat(0);  // Zero times anything that is not finite.
  for (int64_t channel = 0; channel < channels; ++channel, from.data += kWinogradPoints * apart) {
    for (int64_t line = 0; line < blocks.count; ++line, to += 2 * pitch) {
      for (int64_t at = 0; at < blocks.length; at += kLanes) {
        const int64_t block = line * blocks.length + at;
        Floats rows[4][2];
        HWY_UNROLL(4)
        for (int row = 0; row < 4; ++row) {
          const float* const points = from.data + 4 * row * apart + block;
          const bool ends_buffer = kLanes > 1 && row == 3 && channel + 1 == channels && block + kLanes > apart;
          result_pair(load(points), load(points + apart), load(points + 2 * apart),
                      HWY_UNLIKELY(ends_buffer) ? load(points + 3 * apart, apart - block) : load(points + 3 * apart),
                      rows[row]);
        }
        Floats left[2];
        Floats right[2];
        result_pair(rows[0][0], rows[1][0], rows[2][0], rows[3][0], left);
        result_pair(rows[0][1], rows[1][1], rows[2][1], rows[3][1], right);
        hn::StoreInterleaved2(left[0], right[0], kFloats, to + 2 * at);
        hn::StoreInterleaved2(left[1], right[1], kFloats, to + pitch + 2 * at);
        const Floats all = (left[0] + right[0]) + (left[1] + right[1]);
        poison = hn::MulAdd(hn::IfThenElseZero(hn::FirstN(kFloats, blocks.length - at), all), splat(0), poison);
      }
    }
  }
  return hn::AllFalse(kFloats, hn::IsNaN(poison));
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(filters_to_points);
HWY_EXPORT(inputs_to_points);
HWY_EXPORT(points_to_results);

void transform_filters(Points to, const float* taps, int64_t tap_pitch, int64_t count) {
  HWY_DYNAMIC_DISPATCH(filters_to_points)(to, taps, tap_pitch, count);
}

void transform_inputs(Points to, const float* patch, const int32_t* offsets, const BlockRows& rows) {
  HWY_DYNAMIC_DISPATCH(inputs_to_points)(to, patch, offsets, rows);
}

bool transform_results(float* to, int64_t pitch, Points from, int64_t channels, const BlockRows& rows) {
  return HWY_DYNAMIC_DISPATCH(points_to_results)(to, pitch, from, channels, rows);
}

}  // namespace opapi::simd
#endif
