#include "simd/targets.h"

#include <algorithm>
#include <complex>

#include "opapi/float16.h"
#include "simd/fold.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/fold.cpp"
#include <hwy/foreach_target.h>

#include "simd/combine-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

struct Folding {
  Direction direction;
  Totals totals;
  const Source& source;
  Extent extent;
  int64_t first_index;

  template <class T>
  HWY_INLINE const T* row(int64_t index) const {
    return reinterpret_cast<const T*>(static_cast<const char*>(source.data) + index * source.pitch);
  }
};

// The place of the first element that is `value`, which the row holds.
HWY_INLINE int64_t find_first(const FloatReader& reader, int64_t count, float value) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const Floats x = reader.read(at, std::min(kLanes, count - at));
    const intptr_t lane = hn::FindFirstTrue(kFloats, hn::Or(x == splat(value), hn::IsNaN(x)));
    if (lane >= 0) return at + lane;
  }
  return 0;
}

template <Combine kCombine>
void fold_float_rows(const Folding& job) {
  using R = Rule<kCombine>;
  const int64_t step = job.direction == Direction::kAlongRows ? 1 : 0;
  const Source source = job.source;
  const Extent extent = job.extent;
  for (int64_t row = 0; row < extent.rows; ++row) {
    const FloatReader reader(source, row);
    const double value = fold_row<kCombine>(extent.cols, Itself(), reader);
    double& total = static_cast<double*>(job.totals.values)[row * step];
    if constexpr (R::kIndexed) {
      if (!R::beats(value, total)) continue;
      job.totals.indices[row * step] = job.first_index + find_first(reader, extent.cols, static_cast<float>(value));
    }
    total = R::merge(total, value);
  }
}

// Folds rows [first, end) of kCount vectors of columns, or of the `cols` columns of one partial vector.
template <Combine kCombine, int64_t kCount>
HWY_INLINE void fold_strip(const Folding& job, int64_t first, int64_t end, int64_t at, int64_t cols) {
  using R = Rule<kCombine>;
  Floats parts[kCount];
  Floats places[kCount];
  HWY_UNROLL(4)
  for (int64_t i = 0; i < kCount; ++i) {
    parts[i] = splat(R::template identity<float>());
    places[i] = splat(0);
  }
  const Source source{job.source.data, job.source.dtype, false, job.source.pitch, job.source.ahead};
  for (int64_t row = first; row < end; ++row) {
    Floats x[kCount];
    if constexpr (kCount > 1) {
      FloatReader(source, row).read(at, x);
    } else {
      x[0] = FloatReader(source, row).read(at, cols);
    }
    HWY_UNROLL(4)
    for (int64_t i = 0; i < kCount; ++i) {
      if constexpr (R::kIndexed) {
        places[i] = hn::IfThenElse(R::beats(x[i], parts[i]), splat(static_cast<float>(row)), places[i]);
      }
      parts[i] = R::merge(parts[i], x[i]);
    }
  }
  float values[kCount * kLanes];
  int32_t rows[kCount * kLanes];
  HWY_UNROLL(4)
  for (int64_t i = 0; i < kCount; ++i) {
    hn::StoreU(parts[i], kFloats, values + i * kLanes);
    if constexpr (R::kIndexed) hn::StoreU(hn::ConvertTo(kInts, places[i]), kInts, rows + i * kLanes);
  }
  double* HWY_RESTRICT totals = static_cast<double*>(job.totals.values) + at;
  if constexpr (R::kIndexed) {
    int64_t* HWY_RESTRICT indices = job.totals.indices + at;
    const int64_t first_index = job.first_index;
    for (int64_t i = 0; i < cols; ++i) {
      const int64_t wins = -int64_t{R::template beats<double>(values[i], totals[i])};
      indices[i] = (wins & (first_index + rows[i])) | (~wins & indices[i]);
    }
  }
  for (int64_t i = 0; i < cols; ++i) totals[i] = R::template merge<double>(totals[i], values[i]);
}

template <Combine kCombine>
void fold_float_columns(const Folding& job) {
  constexpr int64_t kWide = kGroup * kLanes;
  const int64_t run = Rule<kCombine>::kOrders ? 4 * kRun : kRun;
  const int64_t cols = job.extent.cols;
  for (int64_t first = 0; first < job.extent.rows; first += run) {
    const int64_t end = std::min(job.extent.rows, first + run);
    int64_t at = 0;
    for (; at + kWide <= cols; at += kWide) fold_strip<kCombine, kGroup>(job, first, end, at, kWide);
    for (; at < cols; at += kLanes) fold_strip<kCombine, 1>(job, first, end, at, std::min(kLanes, cols - at));
  }
}

// Adjacent rows that are too short for whole vectors fold kWide at a time, as one long row.
template <Combine kCombine>
void fold_floats(const Folding& job) {
  using R = Rule<kCombine>;
  if (job.direction != Direction::kDownColumns) return fold_float_rows<kCombine>(job);
  constexpr int64_t kWide = kGroup * kLanes;
  const auto [cols, rows] = job.extent;
  const Source& source = job.source;
  if (R::kIndexed || cols >= kLanes || rows < kRun * kWide || source.pitch != cols * size_of(source.dtype)) {
    return fold_float_columns<kCombine>(job);
  }
  double parts[kLanes * kWide];
  std::fill_n(parts, cols * kWide, R::template identity<double>());
  const Source joined{source.data, source.dtype, false, source.pitch * kWide, source.ahead};
  fold_float_columns<kCombine>({job.direction, {parts, nullptr}, joined, {cols * kWide, rows / kWide}, 0});
  const Source rest{job.row<char>(rows - rows % kWide), source.dtype, false, source.pitch};
  fold_float_columns<kCombine>({job.direction, job.totals, rest, {cols, rows % kWide}, 0});
  auto* totals = static_cast<double*>(job.totals.values);
  for (int64_t row = 0; row < kWide; ++row) {
    for (int64_t col = 0; col < cols; ++col) totals[col] = R::merge(totals[col], parts[row * cols + col]);
  }
}

// The other types are plain C++, in chunks whose constant length lets the compiler vectorise them.
template <class T>
inline constexpr int64_t kChunk = std::min<int64_t>(64, 128 / sizeof(T));

template <class R, class T>
HWY_INLINE void merge_into(T* HWY_RESTRICT totals, const T* HWY_RESTRICT x, int64_t count) {
  int64_t at = 0;
  for (; at + kChunk<T> <= count; at += kChunk<T>) {
    for (int64_t i = 0; i < kChunk<T>; ++i) totals[at + i] = R::merge(totals[at + i], x[at + i]);
  }
  for (; at < count; ++at) totals[at] = R::merge(totals[at], x[at]);
}

template <class R, class T>
T fold_run(const T* x, int64_t count) {
  constexpr int64_t kLongest = (std::is_integral_v<T> ? 1024 : kRun) * kChunk<T>;
  if (count > kLongest) {
    const int64_t half = (count / 2 + kChunk<T> - 1) / kChunk<T> * kChunk<T>;
    return R::merge(fold_run<R>(x, half), fold_run<R>(x + half, count - half));
  }
  T total = R::template identity<T>();
  int64_t at = 0;
  if (count >= kChunk<T>) {
    T parts[kChunk<T>];
    std::copy_n(x, kChunk<T>, parts);
    for (at = kChunk<T>; at + kChunk<T> <= count; at += kChunk<T>) merge_into<R>(parts, x + at, kChunk<T>);
    for (const T& part : parts) total = R::merge(total, part);
  }
  for (; at < count; ++at) total = R::merge(total, x[at]);
  return total;
}

template <class R, class T>
void fold_plain_columns(const Folding& job) {
  auto* totals = static_cast<T*>(job.totals.values);
  const auto [cols, rows] = job.extent;
  if constexpr (!std::is_integral_v<T> && !R::kOrders) {
    constexpr int64_t kWidth = 256;
    T parts[kWidth];
    for (int64_t first = 0; first < rows; first += kRun) {
      for (int64_t at = 0; at < cols; at += kWidth) {
        const int64_t count = std::min(kWidth, cols - at);
        std::copy_n(job.row<T>(first) + at, count, parts);
        for (int64_t row = first + 1; row < std::min(rows, first + kRun); ++row) {
          merge_into<R>(parts, job.row<T>(row) + at, count);
        }
        merge_into<R>(totals + at, parts, count);
      }
    }
  } else {
    for (int64_t row = 0; row < rows; ++row) {
      const T* x = job.row<T>(row);
      if constexpr (R::kIndexed) {
        for (int64_t i = 0; i < cols; ++i) {
          job.totals.indices[i] = R::beats(x[i], totals[i]) ? job.first_index + row : job.totals.indices[i];
        }
      }
      merge_into<R>(totals, x, cols);
    }
  }
}

template <Combine kCombine, class T>
void fold_plain(const Folding& job) {
  using R = Rule<kCombine>;
  if (job.direction == Direction::kDownColumns) return fold_plain_columns<R, T>(job);
  const int64_t step = job.direction == Direction::kAlongRows ? 1 : 0;
  for (int64_t row = 0; row < job.extent.rows; ++row) {
    const T* x = job.row<T>(row);
    const T value = fold_run<R>(x, job.extent.cols);
    T& total = static_cast<T*>(job.totals.values)[row * step];
    if constexpr (R::kIndexed) {
      if (!R::beats(value, total)) continue;
      int64_t at = 0;
      while (at + 1 < job.extent.cols && R::beats(value, x[at])) ++at;
      job.totals.indices[row * step] = job.first_index + at;
    }
    total = R::merge(total, value);
  }
}

template <Combine kCombine>
void fold_by(const Folding& job) {
  switch (job.source.dtype) {
    case DType::kBool:
    case DType::kU8: return fold_plain<kCombine, uint8_t>(job);
    case DType::kI32: return fold_plain<kCombine, int32_t>(job);
    case DType::kI64: return fold_plain<kCombine, int64_t>(job);
    case DType::kF64: return fold_plain<kCombine, double>(job);
    case DType::kC128:
      if constexpr (!Rule<kCombine>::kOrders) fold_plain<kCombine, std::complex<double>>(job);
      return;
    default: return fold_floats<kCombine>(job);
  }
}

void fold_tile(Combine combine, Direction direction, Totals totals, const Source& source, Extent extent,
               int64_t first_index) {
  constexpr void (*kLoops[])(const Folding&) = {fold_by<Combine::kSum>,    fold_by<Combine::kProduct>,
                                                fold_by<Combine::kMax>,    fold_by<Combine::kMin>,
                                                fold_by<Combine::kArgMax>, fold_by<Combine::kArgMin>};
  kLoops[static_cast<int>(combine)]({direction, totals, source, extent, first_index});
}

template <class T>
void start_as(Combine combine, void* totals, int64_t count) {
  T identity = T(combine == Combine::kProduct ? 1 : 0);
  if constexpr (std::is_arithmetic_v<T>) {
    if (combine == Combine::kMax || combine == Combine::kArgMax) identity = Rule<Combine::kMax>::identity<T>();
    if (combine == Combine::kMin || combine == Combine::kArgMin) identity = Rule<Combine::kMin>::identity<T>();
  }
  auto* values = static_cast<T*>(totals);
  int64_t at = 0;
  for (; at + kChunk<T> <= count; at += kChunk<T>) {
    for (int64_t i = 0; i < kChunk<T>; ++i) values[at + i] = identity;
  }
  std::fill(values + at, values + count, identity);
}

void start_values(Combine combine, DType total, void* totals, int64_t count) {
  switch (total) {
    case DType::kU8: return start_as<uint8_t>(combine, totals, count);
    case DType::kI32: return start_as<int32_t>(combine, totals, count);
    case DType::kI64: return start_as<int64_t>(combine, totals, count);
    case DType::kC128: return start_as<std::complex<double>>(combine, totals, count);
    default: return start_as<double>(combine, totals, count);
  }
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(fold_tile);
HWY_EXPORT(start_values);

void start_totals(Combine combine, DType total, Totals totals, int64_t count) {
  HWY_DYNAMIC_DISPATCH(start_values)(combine, total, totals.values, count);
  if (combine >= Combine::kArgMax) std::fill_n(totals.indices, count, 0);
  if (combine == Combine::kMoments) std::fill_n(totals.means, count, 0);
}

void fold(Combine combine, Direction direction, Totals totals, const Source& source, Extent extent,
          int64_t first_index) {
  if (combine == Combine::kMoments) return fold_moments(direction, totals, source, extent);
  HWY_DYNAMIC_DISPATCH(fold_tile)(combine, direction, totals, source, extent, first_index);
}

}  // namespace opapi::simd
#endif
