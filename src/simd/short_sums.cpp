// Sums along many short rows. One transpose takes the place of a sum across the lanes for each.
#include "simd/targets.h"

#include <algorithm>

#include "opapi/arithmetic.h"
#include "simd/short_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/short_sums.cpp"
#include <hwy/foreach_target.h>

#include "simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

// The last vector of a row overlaps the one before, which loads faster than part of one.
template <class T>
void add_sums_of(double* totals, const Source source, const Extent extent) {
  const int64_t last = extent.cols - kLanes;
  const FloatMask seen = hn::FirstN(kFloats, round_up(extent.cols, kLanes) - extent.cols);
  for (int64_t first = 0; first < extent.rows; first += kLanes) {
    const int64_t count = std::min(kLanes, extent.rows - first);
    HWY_ALIGN float parts[kLanes][kLanes];
    for (int64_t i = 0; i < kLanes; ++i) {
      const auto* const row = reinterpret_cast<const T*>(static_cast<const char*>(source.data) +
                                                         (first + std::min(i, count - 1)) * source.pitch);
      Floats sum = last >= 0 ? hn::IfThenZeroElse(seen, load(row + last)) : load(row, extent.cols);
      for (int64_t at = 0; at < last; at += kLanes) {
        prefetch(row + at, source.ahead);
        sum = sum + load(row + at);
      }
      prefetch(row + last, source.ahead);
      store(sum, parts[i]);
    }
    Floats lines[kLanes];
    HWY_UNROLL(16)
    for (int i = 0; i < kLanes; ++i) lines[i] = load(parts[i]);
    transpose_lanes(lines);
    HWY_UNROLL(16)
    for (int i = kLanes - 1; i > 0; --i) lines[i & (i - 1)] = lines[i & (i - 1)] + lines[i];  // Pairwise.
    store(lines[0], parts[0]);
    for (int64_t i = 0; i < count; ++i) totals[first + i] += parts[0][i];
  }
}

void add_any_sums(double* totals, const Source& source, Extent extent) {
  if (source.dtype == DType::kF32) return add_sums_of<float>(totals, source, extent);
  if (source.dtype == DType::kF16) return add_sums_of<Float16>(totals, source, extent);
  add_sums_of<BFloat16>(totals, source, extent);
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(add_any_sums);

void add_short_sums(double* totals, const Source& source, Extent extent) {
  HWY_DYNAMIC_DISPATCH(add_any_sums)(totals, source, extent);
}

}  // namespace opapi::simd
#endif
