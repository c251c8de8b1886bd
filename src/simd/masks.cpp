#include "simd/targets.h"

#include <bit>

#include "simd/masks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/masks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kMaskWord = 64;

HWY_INLINE uint64_t set_bits(const uint8_t* mask) {
  constexpr hn::CappedTag<uint8_t, kMaskWord> kTag;
  uint64_t word = 0;
  HWY_UNROLL(4)
  for (size_t at = 0; at < kMaskWord; at += hn::Lanes(kTag)) {
    uint64_t zeros = 0;
    hn::StoreMaskBits(kTag, hn::LoadU(kTag, mask + at) == hn::Zero(kTag), reinterpret_cast<uint8_t*>(&zeros));
    word |= zeros << at;
  }
  return ~word;
}

int64_t count_set_loop(const uint8_t* mask, int64_t length) {
  int64_t count = 0;
  int64_t at = 0;
  for (; at + kMaskWord <= length; at += kMaskWord) count += std::popcount(set_bits(mask + at));
  for (; at < length; ++at) count += mask[at] != 0 ? 1 : 0;
  return count;
}

int64_t find_set_loop(int64_t* offsets, const uint8_t* mask, int64_t length, int64_t stride) {
  int64_t* next = offsets;
  int64_t at = 0;
  for (; at + kMaskWord <= length; at += kMaskWord) {
    for (uint64_t word = set_bits(mask + at); word != 0; word &= word - 1) {
      *next++ = (at + std::countr_zero(word)) * stride;
    }
  }
  for (; at < length; ++at) {
    if (mask[at] != 0) *next++ = at * stride;
  }
  return next - offsets;
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(count_set_loop);
HWY_EXPORT(find_set_loop);

int64_t count_set(const uint8_t* mask, int64_t length) { return HWY_DYNAMIC_DISPATCH(count_set_loop)(mask, length); }

int64_t find_set(int64_t* offsets, const uint8_t* mask, int64_t length, int64_t stride) {
  return HWY_DYNAMIC_DISPATCH(find_set_loop)(offsets, mask, length, stride);
}

}  // namespace opapi::simd
#endif
