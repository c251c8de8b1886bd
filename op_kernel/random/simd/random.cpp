#include "simd/targets.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "op_kernel/random/simd/random.h"
#include "opapi/arithmetic.h"
#include "opapi/float16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "op_kernel/random/simd/random.cpp"
#include <hwy/foreach_target.h>

#include "simd/vector/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

constexpr hn::ScalableTag<uint64_t> kPairs;
constexpr int64_t kPairLanes = hn::MaxLanes(kPairs);
using Pairs = hn::Vec<hn::ScalableTag<uint64_t>>;

// A counter's four words, each in the low half of a lane. The high halves hold leftovers, which nothing reads.
struct Counters {
  Pairs a, b, c, d;

  HWY_INLINE void mix(Pairs low_key, Pairs high_key) {
    const Pairs first = hn::MulEven(hn::BitCast(kWords, a), hn::Set(kWords, 0xD2511F53));
    const Pairs second = hn::MulEven(hn::BitCast(kWords, c), hn::Set(kWords, 0xCD9E8D57));
    a = hn::Xor(hn::ShiftRight<32>(second), hn::Xor(b, low_key));
    c = hn::Xor(hn::ShiftRight<32>(first), hn::Xor(d, high_key));
    b = second;
    d = first;
  }
};

HWY_INLINE Pairs join(Pairs low, Pairs high) {
  return hn::Or(hn::And(low, hn::Set(kPairs, 0xFFFFFFFF)), hn::ShiftLeft<32>(high));
}

template <bool kAcross>
HWY_INLINE void draw_words(void* words, RandomStream stream, int64_t first, int64_t count) {
  constexpr int kRounds = 10;
  constexpr int kChains = HWY_TARGET <= HWY_AVX3 ? 4 : 2;  // Independent work that hides the multiplier's latency.
  uint64_t keys[kRounds][2];
  for (uint64_t round = 0; round < kRounds; ++round) {
    keys[round][0] = stream.seed + round * 0x9E3779B9;
    keys[round][1] = (stream.seed >> 32U) + round * 0xBB67AE85;
  }
  auto* to = static_cast<uint64_t*>(words);
  Pairs index = hn::Iota(kPairs, 0) + hn::Set(kPairs, first / 4);
  for (const uint64_t* end = to + round_up(count, kRandomGroup) / 2; to < end;) {
    Counters chains[kChains];
    HWY_UNROLL(4)
    for (Counters& chain : chains) {
      chain = {index, hn::ShiftRight<32>(index), hn::Set(kPairs, stream.offset), hn::Set(kPairs, stream.offset >> 32U)};
      if constexpr (kAcross) chain = {chain.c, chain.d, chain.a, chain.b};
      index += hn::Set(kPairs, kPairLanes);
    }
    HWY_UNROLL(10)
    for (const auto& key : keys) {
      HWY_UNROLL(4)
      for (Counters& chain : chains) chain.mix(hn::Set(kPairs, key[0]), hn::Set(kPairs, key[1]));
    }
    HWY_UNROLL(4)
    for (const Counters& chain : chains) {
      hn::StoreInterleaved2(join(chain.a, chain.b), join(chain.c, chain.d), kPairs, to);
      to += 2 * kPairLanes;
    }
  }
}

void words_loop(void* words, RandomStream stream, int64_t first, int64_t count, bool across) {
  across ? draw_words<true>(words, stream, first, count) : draw_words<false>(words, stream, first, count);
}

// Nothing here fuses a multiply with an add, or calls the maths that does: not every target can.
template <class T>
class Shaper {
 public:
  static void uniform(T* values, int bits, int64_t count, const Interval& interval) {
    // In halves, since the width may overflow.
    const Reals start = all(interval.from / 2);
    const Reals width = all(interval.to / 2 - interval.from / 2);
    const Reals lowest = all(interval.lowest);
    const Reals highest = all(interval.highest);
    for (int64_t at = 0; at < count; at += kStep) {
      const Reals half = fraction_of(hn::LoadU(kReals, values + at), bits) * width + start;
      hn::StoreU(hn::Min(hn::Max(half + half, lowest), highest), kReals, values + at);
    }
  }

  // Box and Muller's transform. Each pair gets the sine and then the cosine.
  static void normal(T* values, int bits, int64_t count, double mean, double deviation) {
    const Reals least = all(kBits == 64 ? kEpsilon / 2 : bits == kWholeWord ? 0 : 1e-7);
    constexpr Series kCosine = wave_series(0);
    constexpr Series kSine = wave_series(1);
    for (int64_t at = 0; at < count; at += 2 * kStep) {
      Reals first;
      Reals second;
      hn::LoadInterleaved2(kReals, values + at, first, second);
      const Reals turns = fraction_of(second, bits);
      // Half a turn only changes the sign, so the series need no more than a quarter either way.
      const Reals halves = hn::Round(turns + turns);
      const Reals angle = (turns - halves * all(0.5)) * all(2 * std::numbers::pi);
      const Reals length = hn::Sqrt(logarithm(hn::Max(fraction_of(first, bits), least)) * all(-2));
      const Reals radius = hn::IfThenElse(halves == all(1), hn::Neg(length), length);
      const Reals x = radius * angle * sum_of(kSine, angle * angle);
      const Reals y = radius * sum_of(kCosine, angle * angle);
      hn::StoreInterleaved2(x * all(deviation) + all(mean), y * all(deviation) + all(mean), kReals, values + at);
    }
  }

 private:
  using Word = hwy::MakeUnsigned<T>;
  using Reals = hn::Vec<hn::ScalableTag<T>>;
  using Words = hn::Vec<hn::ScalableTag<Word>>;

  static constexpr hn::ScalableTag<T> kReals{};
  static constexpr hn::ScalableTag<Word> kUnsigned{};
  static constexpr hn::ScalableTag<hwy::MakeSigned<T>> kSigned{};
  static constexpr int64_t kStep = hn::MaxLanes(kReals);
  static constexpr int kBits = 8 * sizeof(T);
  static constexpr int kDigits = std::numeric_limits<T>::digits;
  static constexpr T kEpsilon = std::numeric_limits<T>::epsilon();
  static constexpr int kTerms = kBits == 32 ? 7 : 11;

  using Series = std::array<double, kTerms>;

  // Taylor's, in x^2: of cos x, or from power 1 of sin(x) / x.
  static constexpr Series wave_series(int power) {
    Series terms{1};
    for (int i = 1; i < kTerms; ++i) terms[i] = -terms[i - 1] / ((2 * i + power) * (2 * i + power - 1));
    return terms;
  }

  // Of 2 atanh(x) / x.
  static constexpr Series atanh_series() {
    Series terms{};
    for (int i = 0; i < kTerms; ++i) terms[i] = 2.0 / (2 * i + 1);
    return terms;
  }

  static HWY_INLINE Reals all(double value) { return hn::Set(kReals, static_cast<T>(value)); }
  static HWY_INLINE Reals to_real(Words words) { return hn::ConvertTo(kReals, hn::BitCast(kSigned, words)); }

  static HWY_INLINE Reals fraction_of(Reals drawn, int bits) {
    const Words words = hn::BitCast(kUnsigned, drawn);
    if (kBits == 32 && bits == kWholeWord) {
      const Reals low = to_real(hn::And(words, hn::Set(kUnsigned, 0xFFFF)));
      return (to_real(hn::ShiftRight<16>(words)) * all(0x1p16) + low) * all(0x1p-32) + all(0x1p-33);
    }
    const Word steps = Word{1} << (kBits == 32 ? bits : kDigits - 1);
    return to_real(hn::And(words, hn::Set(kUnsigned, steps - 1))) * all(1 / static_cast<double>(steps));
  }

  static HWY_INLINE Reals sum_of(const Series& terms, Reals x) {
    Reals sum = all(terms.back());
    HWY_UNROLL(10)
    for (int i = kTerms - 2; i >= 0; --i) sum = sum * x + all(terms[i]);
    return sum;
  }

  // For a normal x in (0, 1], which is m / 2^n with m within a factor of sqrt(2) from 1.
  static HWY_INLINE Reals logarithm(Reals x) {
    constexpr Series kAtanh = atanh_series();
    const Words bits = hn::BitCast(kUnsigned, x);
    const Words n = hn::ShiftRight<kDigits - 1>(hn::BitCast(kUnsigned, all(std::numbers::sqrt2)) - bits);
    const Reals m = hn::BitCast(kReals, bits + hn::ShiftLeft<kDigits - 1>(n));
    const Reals ratio = (m - all(1)) / (m + all(1));
    return ratio * sum_of(kAtanh, ratio * ratio) - to_real(n) * all(std::numbers::ln2);
  }
};

void uniform_loop(void* values, DType lane, int bits, int64_t count, const Interval& interval) {
  if (lane == DType::kF64) return Shaper<double>::uniform(static_cast<double*>(values), bits, count, interval);
  Shaper<float>::uniform(static_cast<float*>(values), bits, count, interval);
}

void normal_loop(void* values, DType lane, int bits, int64_t count, double mean, double deviation) {
  if (lane == DType::kF64) return Shaper<double>::normal(static_cast<double*>(values), bits, count, mean, deviation);
  Shaper<float>::normal(static_cast<float*>(values), bits, count, mean, deviation);
}

// Masks go in runs of 64 bits, since a vector may have less than a byte of them.
constexpr int64_t kRun = 64;

void bits_loop(uint8_t* bits, const void* words, int64_t count, double chance) {
  const auto limit = hn::Set(kWords, static_cast<uint32_t>(std::min(chance * 0x1p32, 0x1p32 - 1)));
  for (int64_t at = 0; at < round_up(count, kRandomGroup); at += kRun) {
    uint64_t run = chance == 1 ? ~uint64_t{0} : 0;
    HWY_UNROLL(8)
    for (int64_t lane = 0; lane < kRun; lane += kLanes) {
      uint64_t part = 0;
      const auto drawn = hn::LoadU(kWords, static_cast<const uint32_t*>(words) + at + lane);
      hn::StoreMaskBits(kWords, drawn < limit, reinterpret_cast<uint8_t*>(&part));
      run |= part << lane;
    }
    std::memcpy(bits + at / 8, &run, sizeof(run));
  }
}

void mask_loop(const Dest& dest, const Source& source, const uint8_t* bits, int64_t count, float scale,
               bool multiplies) {
  const FloatReader reader(source, 0);
  const FloatWriter writer(dest, 0);
  const auto masked = [&](Floats x, int64_t at) HWY_ATTR {
    uint64_t part = 0;
    std::memcpy(&part, bits + at / 8, ceil_div(kLanes, int64_t{8}));
    if constexpr (kLanes < 8) part = (part >> (at % 8)) & ((1U << kLanes) - 1);
    const FloatMask kept = hn::LoadMaskBits(kFloats, reinterpret_cast<const uint8_t*>(&part));
    return multiplies ? x * hn::IfThenElseZero(kept, splat(scale)) : hn::IfThenElseZero(kept, x * splat(scale));
  };
  int64_t at = 0;
  for (; at + 4 * kLanes <= count; at += 4 * kLanes) {
    Floats values[4];
    reader.read(at, values);
    HWY_UNROLL(4)
    for (int i = 0; i < 4; ++i) values[i] = masked(values[i], at + i * kLanes);
    writer.write(at, values);
  }
  for (; at < count; at += kLanes) {
    const int64_t lanes = std::min(kLanes, count - at);
    writer.write(at, masked(reader.read(at, lanes), at), lanes);
  }
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(words_loop);
HWY_EXPORT(uniform_loop);
HWY_EXPORT(normal_loop);
HWY_EXPORT(bits_loop);
HWY_EXPORT(mask_loop);

void random_words(void* words, RandomStream stream, int64_t first, int64_t count) {
  HWY_DYNAMIC_DISPATCH(words_loop)(words, stream, first, count, false);
}

void random_words_across(void* words, RandomStream stream, int64_t first, int64_t count) {
  HWY_DYNAMIC_DISPATCH(words_loop)(words, stream, first, count, true);
}

void shape_uniform(void* values, DType lane, int bits, int64_t count, const Interval& interval) {
  HWY_DYNAMIC_DISPATCH(uniform_loop)(values, lane, bits, count, interval);
}

void shape_normal(void* values, DType lane, int bits, int64_t count, double mean, double deviation) {
  HWY_DYNAMIC_DISPATCH(normal_loop)(values, lane, bits, count, mean, deviation);
}

void shape_bits(uint8_t* bits, const void* words, int64_t count, double chance) {
  HWY_DYNAMIC_DISPATCH(bits_loop)(bits, words, count, chance);
}

void apply_mask(const Dest& dest, const Source& source, const uint8_t* bits, int64_t count, float scale,
                bool multiplies) {
  HWY_DYNAMIC_DISPATCH(mask_loop)(dest, source, bits, count, scale, multiplies);
}

}  // namespace opapi::simd
#endif
