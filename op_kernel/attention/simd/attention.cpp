#include "simd/targets.h"

#include <algorithm>
#include <cfloat>
#include <cstring>

#include "op_kernel/attention/simd/attention.h"
#include "opapi/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "op_kernel/attention/simd/attention.cpp"
#include <hwy/foreach_target.h>

#include "simd/math/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

// `hides` maps a vector of elements to a mask, and `hides_one` does so for a single one.
template <class T, class Hides, class HidesOne>
HWY_INLINE void trim_keys(KeyRange& row, const T* elements, Hides hides, HidesOne hides_one) {
  const hn::ScalableTag<T> tag;
  constexpr auto kStep = static_cast<int64_t>(hn::MaxLanes(tag));
  int64_t begin = row.begin;
  int64_t end = row.end;
  while (end - begin >= kStep && hn::AllTrue(tag, hides(hn::LoadU(tag, elements + end - kStep)))) end -= kStep;
  while (end > begin && hides_one(elements[end - 1])) --end;
  while (end - begin >= kStep && hn::AllTrue(tag, hides(hn::LoadU(tag, elements + begin)))) begin += kStep;
  while (end > begin && hides_one(elements[begin])) ++begin;
  row.begin = begin;
  row.end = end;
}

template <class Bits>
HWY_INLINE void trim_equal(KeyRange& row, const void* elements, Bits hidden) {
  trim_keys(
      row, static_cast<const Bits*>(elements),
      [&](auto bits) HWY_ATTR { return bits == hn::Set(hn::ScalableTag<Bits>(), hidden); },
      [&](Bits bits) { return bits == hidden; });
}

KeyRange trim_row(const Source& terms, int64_t count) {
  KeyRange keys{0, count};
  if (terms.dtype == DType::kU8) {
    trim_keys(
        keys, static_cast<const uint8_t*>(terms.data),
        [](auto bytes) HWY_ATTR { return hn::Not(bytes == hn::Zero(hn::ScalableTag<uint8_t>())); },
        [](uint8_t byte) { return byte != 0; });
  } else if (terms.dtype == DType::kF32) {
    trim_equal<uint32_t>(keys, terms.data, 0xFF800000);
  } else {
    trim_equal<uint16_t>(keys, terms.data, terms.dtype == DType::kF16 ? 0xFC00 : 0xFF80);
  }
  return keys;
}

// Replaces each vector of scores by change(scores, position, lanes).
template <class Change>
HWY_INLINE void change_scores(float* scores, int64_t count, const Change& change) {
  int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes) store(change(load(scores + at), at, kLanes), scores + at);
  if (kLanes > 1 && at < count) store(change(load(scores + at, count - at), at, count - at), scores + at, count - at);
}

template <class T>
HWY_INLINE void add_shift(float* scores, const KeyTerms& terms) {
  const auto* const shift = static_cast<const T*>(terms.shift.data);
  const Floats factor = splat(terms.shift_factor);
  change_scores(scores, terms.shift_count,
                [&](Floats own, int64_t at, int64_t lanes) HWY_ATTR { return own + load(shift + at, lanes) * factor; });
}

void add_terms(float* scores, int64_t count, const KeyTerms& terms) {
  if (terms.is_blind) return static_cast<void>(std::fill_n(scores, count, -FLT_MAX));
  if (const float scale = terms.scale; scale != 1) {
    change_scores(scores, count,
                  [&](Floats own, int64_t /*at*/, int64_t /*lanes*/) HWY_ATTR { return own * splat(scale); });
  }
  if (terms.shift.dtype == DType::kF16) add_shift<Float16>(scores, terms);
  if (terms.shift.dtype == DType::kBF16) add_shift<BFloat16>(scores, terms);
  if (terms.shift.dtype == DType::kF32) add_shift<float>(scores, terms);
  if (const Slope slope = terms.slope; slope.slope != 0) {
    change_scores(scores, count, [&](Floats own, int64_t at, int64_t /*lanes*/) HWY_ATTR {
      const Floats distance = hn::Abs(hn::Iota(kFloats, 0) + splat(static_cast<float>(slope.first_distance + at)));
      return own - (slope.takes_root ? hn::Sqrt(distance) : distance) * splat(slope.slope);
    });
  }
  if (const uint8_t* const mask = terms.mask; mask != nullptr) {
    change_scores(scores, count, [&](Floats own, int64_t at, int64_t lanes) HWY_ATTR {
      const auto flags =
          hn::PromoteTo(kInts, load_lanes(hn::Rebind<uint8_t, hn::ScalableTag<float>>(), mask + at, lanes));
      return hn::IfThenElse(hn::RebindMask(kFloats, flags == hn::Zero(kInts)), own, splat(-INFINITY));
    });
  }
}

// The keys of the tile that a row sees, counted from its first.
HWY_INLINE KeyRange keys_of(const ScoreTile& tile, int64_t row) {
  const KeyRange keys = tile.rows[row].within({tile.first_key, tile.first_key + tile.keys});
  return keys.empty() ? KeyRange{} : KeyRange{keys.begin - tile.first_key, keys.end - tile.first_key};
}

// Hides what else lies in the whole vectors that cover [begin, end).
HWY_INLINE void hide_margins(float* scores, int64_t begin, int64_t end) {
  const int64_t first = round_down(begin, kLanes);
  const int64_t last = round_down(end, kLanes);
  const Floats hidden = splat(-INFINITY);
  if (first < begin) {
    store(hn::IfThenElse(hn::FirstN(kFloats, begin - first), hidden, load(scores + first)), scores + first);
  }
  if (last < end) store(hn::IfThenElse(hn::FirstN(kFloats, end - last), load(scores + last), hidden), scores + last);
}

// It may miss a NaN, which reaches the sum all the same.
HWY_INLINE float largest_score(const float* scores, int64_t begin, int64_t end) {
  Floats front = splat(-INFINITY);
  Floats back = front;
  for (end -= kLanes; begin <= end; begin += kLanes, end -= kLanes) {
    front = hn::Max(load(scores + begin), front);
    back = hn::Max(load(scores + end), back);
  }
  return hn::GetLane(hn::MaxOfLanes(kFloats, hn::Max(front, back)));
}

// exp(x) for x <= 0, to 2e-7, and 0 where that is subnormal. Its chain of steps is half as long as exp's.
HWY_INLINE Floats weight_of(Floats x) {
  const Floats log2_e = splat(1.44269504F);
  const Floats shifter = splat(0x1.8p23F + 127);
  const Floats shifted = hn::MulAdd(x, log2_e, shifter);
  const Floats rest = hn::MulAdd(x, log2_e, shifter - shifted);
  const Floats whole = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kWords, shifted)));
  const Floats part = polynomial(rest, 1.0F, 0.693147004F, 0.240222424F, 0.0555073358F, 0.00967151299F, 0.00132647273F);
  return hn::IfThenZeroElse(x < splat(-87.0F), whole * part);
}

// Returns the sum of the weights. Several vectors at once keep the host's pipes full.
template <int kVectors>
HWY_INLINE Floats weigh_vectors(float* scores, Floats scale, Floats max) {
  Floats weights[kVectors];
  HWY_UNROLL(4)
  for (int i = 0; i < kVectors; ++i) weights[i] = weight_of(load(scores + i * kLanes) * scale - max);
  HWY_UNROLL(4)
  for (int i = 0; i < kVectors; ++i) store(weights[i], scores + i * kLanes);
  HWY_UNROLL(4)
  for (int i = 1; i < kVectors; ++i) weights[0] = weights[0] + weights[i];
  return weights[0];
}

void weigh_rows(const ScoreTile& shared_tile, RunningSoftmax* softmaxes, const Accumulator values, int64_t depth) {
  const ScoreTile tile = shared_tile;
  // The maxima come first, so that no row's exponentials wait for its own.
  for (int64_t index = 0; index < std::ssize(tile.rows); ++index) {
    RunningSoftmax& row = softmaxes[index];
    const auto [begin, end] = keys_of(tile, index);
    float* const scores = tile.scores.address(index, 0);
    hide_margins(scores, begin, end);
    const float max = tile.scale * largest_score(scores, round_down(begin, kLanes), round_up(end, kLanes));
    if (!(max > row.max)) continue;
    if (row.max > -INFINITY) {
      const Floats decay = weight_of(splat(row.max - max));
      float* const sums = values.address(index, 0);
      for (int64_t at = 0; at < depth; at += kLanes) store(load(sums + at) * decay, sums + at);
      row.sum *= hn::GetLane(decay);
    }
    row.max = max;
  }
  const int64_t padded = round_up(tile.keys, kWeightPadding);
  const Floats scale = splat(tile.scale);
  for (int64_t index = 0; index < std::ssize(tile.rows); ++index) {
    RunningSoftmax& row = softmaxes[index];
    const auto [begin, end] = keys_of(tile, index);
    float* const scores = tile.scores.address(index, 0);
    const Floats base = splat(row.max > -INFINITY ? row.max : 0);
    Floats sum = splat(0);
    int64_t at = 0;
    for (; at + kLanes <= begin; at += kLanes) store(splat(0), scores + at);
    for (; at + 3 * kLanes < end; at += 4 * kLanes) sum = sum + weigh_vectors<4>(scores + at, scale, base);
    for (; at < end; at += kLanes) sum = sum + weigh_vectors<1>(scores + at, scale, base);
    for (; at < padded; at += kLanes) store(splat(0), scores + at);
    row.sum += hn::GetLane(hn::SumOfLanes(kFloats, sum));
  }
}

// A score may have been summed in another order than its maximum was, so it is held below that.
template <int kVectors>
HWY_INLINE void differentiate_vectors(float* scores, float* gradients, float scale, const KnownSoftmax& softmax) {
  Floats weights[kVectors];
  HWY_UNROLL(4)
  for (int i = 0; i < kVectors; ++i) {
    const Floats below = load(scores + i * kLanes) * splat(scale) - splat(softmax.max);
    weights[i] = weight_of(hn::IfThenZeroElse(below > splat(0), below)) * splat(softmax.inverse_sum);
  }
  HWY_UNROLL(4)
  for (int i = 0; i < kVectors; ++i) {
    const Floats gradient = weights[i] * (load(gradients + i * kLanes) - splat(softmax.mean_gradient));
    store(weights[i], scores + i * kLanes);
    store(hn::IfThenZeroElse(weights[i] == splat(0), gradient), gradients + i * kLanes);
  }
}

void differentiate_rows(const ScoreTile& shared_tile, const KnownSoftmax* softmaxes, const Accumulator all_gradients) {
  const ScoreTile tile = shared_tile;
  const int64_t padded = round_up(tile.keys, kFractalSide);
  for (int64_t index = 0; index < std::ssize(tile.rows); ++index) {
    const KnownSoftmax softmax = softmaxes[index];
    const auto [begin, end] = keys_of(tile, index);
    float* const scores = tile.scores.address(index, 0);
    float* const gradients = all_gradients.address(index, 0);
    const auto clear = [&](int64_t at) HWY_ATTR {
      store(splat(0), scores + at);
      store(splat(0), gradients + at);
    };
    hide_margins(scores, begin, end);
    int64_t at = 0;
    for (; at + kLanes <= begin; at += kLanes) clear(at);
    for (; at + 3 * kLanes < end; at += 4 * kLanes)
      differentiate_vectors<4>(scores + at, gradients + at, tile.scale, softmax);
    for (; at < end; at += kLanes) differentiate_vectors<1>(scores + at, gradients + at, tile.scale, softmax);
    for (; at < padded; at += kLanes) clear(at);
  }
}

void dequantise_panels(const Accumulator words, Extent extent, const Dequantisation factors) {
  for (int64_t col = 0; col < extent.cols; col += kLanes) {
    const int64_t lanes = std::min(kLanes, extent.cols - col);
    const auto factor = [&](const float* table, int64_t row) HWY_ATTR {
      return table == nullptr ? splat(0) : factors.by_row ? splat(table[row]) : load(table + col, lanes);
    };
    float* word = words.address(0, col);
    for (int64_t row = 0; row < extent.rows; ++row, word += words.row_stride) {
      store((load(word) + factor(factors.offsets, row)) * factor(factors.scales, row), word);
    }
  }
}

bool find_nan(const Source& rows, Extent extent) {
  const int64_t whole = round_down(extent.cols, kLanes);
  const FloatMask in_last = hn::FirstN(kFloats, extent.cols - whole);
  FloatMask found = hn::FirstN(kFloats, 0);
  for (int64_t row = 0; row < extent.rows; ++row) {
    const float* const values = static_cast<const float*>(rows.data) + row * rows.pitch / 4;
    for (int64_t at = 0; at < whole; at += kLanes) found = hn::Or(found, hn::IsNaN(load(values + at)));
    if (whole < extent.cols) found = hn::Or(found, hn::And(in_last, hn::IsNaN(load(values + whole))));
  }
  return !hn::AllFalse(kFloats, found);
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(trim_row);
HWY_EXPORT(add_terms);
HWY_EXPORT(weigh_rows);
HWY_EXPORT(differentiate_rows);
HWY_EXPORT(dequantise_panels);
HWY_EXPORT(find_nan);

KeyRange trim_hidden_keys(const Source& terms, int64_t count) { return HWY_DYNAMIC_DISPATCH(trim_row)(terms, count); }

void apply_terms(float* scores, int64_t count, const KeyTerms& terms) {
  HWY_DYNAMIC_DISPATCH(add_terms)(scores, count, terms);
}

void weigh_scores(const ScoreTile& tile, RunningSoftmax* softmaxes, const Accumulator& sums, int64_t depth) {
  HWY_DYNAMIC_DISPATCH(weigh_rows)(tile, softmaxes, sums, depth);
}

void differentiate_scores(const ScoreTile& tile, const KnownSoftmax* softmaxes, const Accumulator& gradients) {
  HWY_DYNAMIC_DISPATCH(differentiate_rows)(tile, softmaxes, gradients);
}

void copy_bits(uint8_t* to, const uint8_t* from, int64_t first, int64_t count) {
  const int64_t bytes = (count + 7) / 8;
  if (first == 0) return static_cast<void>(std::memcpy(to, from, bytes));
  const int64_t last = (first + count - 1) / 8;
  for (int64_t at = 0; at < bytes; ++at) to[at] = (from[at] | (at < last ? from[at + 1] << 8 : 0)) >> first;
}

void dequantise(const Accumulator& words, Extent extent, const Dequantisation& factors) {
  HWY_DYNAMIC_DISPATCH(dequantise_panels)(words, extent, factors);
}

bool has_nan(const Source& rows, Extent extent) { return HWY_DYNAMIC_DISPATCH(find_nan)(rows, extent); }

}  // namespace opapi::simd
#endif
