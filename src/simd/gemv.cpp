// Products of a few rows with a large matrix. Memory bounds them, so the weights go from there straight to registers.
#include "simd/targets.h"

#include <algorithm>
#include <array>
#include <utility>

#include "opapi/arithmetic.h"
#include "simd/gemm_elements.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/gemv.cpp"
#include <hwy/foreach_target.h>

#include "simd/gemm_loads-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

template <class T>
constexpr bool kIsQuantised = kElementBits<T> < 16;

#if HWY_TARGET == HWY_SCALAR

template <class T>
void stream_weights(const Accumulator& sums, const Left& left, const Matrix& weights, const Product& product,
                    const Antiquant& antiquant) {
  for (int64_t col = 0; col < product.cols; ++col) {
    for (int64_t k = 0; k < product.depth; ++k) {
      float weight = element_at<T>(weights, k, col, product.precision);
      if constexpr (kIsQuantised<T>) {
        const int64_t at = k / antiquant.group * antiquant.group_stride + col * antiquant.col_stride;
        weight = (weight + (antiquant.offsets != nullptr ? antiquant.offsets[at] : 0)) * antiquant.scales[at];
      }
      for (int64_t row = 0; row < product.rows; ++row) {
        *sums.address(row, col) += left.data[row * left.row_stride + k] * weight;
      }
    }
  }
}

#else

// Rows that share one pass over the weights, as the registers allow.
constexpr int kMaxRows = HWY_TARGET == HWY_AVX2 ? 2 : 4;
constexpr int kGroup = 4;  // Columns of a dot product, or vectors of a row.
constexpr int64_t kPrefetchBytes = 2048;

struct Pass {
  Accumulator sums;
  Left left;
  Matrix weights;
  Precision precision;
  Antiquant antiquant;
};

template <class D>
HWY_INLINE hn::Vec<hn::FixedTag<float, 4> > add_blocks(D /*tag*/, hn::Vec<D> value) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return value;
  } else {
    const hn::Half<D> half;
    return add_blocks(half, hn::LowerHalf(half, value) + hn::UpperHalf(half, value));
  }
}

// The sums of four columns with kRows rows, each spread over the lanes of a vector.
template <class T, int kRows>
class Dots {
 public:
  // Past the last column, that one stands in.
  HWY_INLINE Dots(const Pass& pass, int64_t col) : pass_(pass) {
    HWY_UNROLL(4)
    for (int j = 0; j < kGroup; ++j) {
      const int64_t index = std::min(col + j, pass.weights.cols.size - 1);
      columns_[j] = static_cast<uint8_t*>(pass.weights.data) + element_bytes<T>(index * pass.weights.cols.stride);
      scales_at_[j] = index * pass.antiquant.col_stride;
      HWY_UNROLL(4)
      for (int i = 0; i < kRows; ++i) sums_[i][j] = splat(0);
    }
  }

  HWY_INLINE void begin_group(int64_t at) {
    const Antiquant& antiquant = pass_.antiquant;
    HWY_UNROLL(4)
    for (int j = 0; j < kGroup; ++j) {
      scales_[j] = splat(antiquant.scales[at + scales_at_[j]]);
      shifts_[j] = antiquant.offsets != nullptr ? splat(antiquant.offsets[at + scales_at_[j]]) * scales_[j] : splat(0);
    }
  }

  HWY_INLINE void prefetch(int64_t bytes) const {
    HWY_UNROLL(4)
    for (int j = 0; j < kGroup; ++j) {
      __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(columns_[j]) + bytes));
    }
  }

  // One vector of each column, which starts at depth `k` and `bytes` into it.
  template <class... Count>
  HWY_INLINE void add(int64_t k, int64_t bytes, Count... count) {
    Floats rows[kRows];
    HWY_UNROLL(4)
    for (int i = 0; i < kRows; ++i) rows[i] = load(pass_.left.data + i * pass_.left.row_stride + k);
    HWY_UNROLL(4)
    for (int j = 0; j < kGroup; ++j) {
      Floats weight = round_elements<T>(load_elements<T>(columns_[j] + bytes, count...), pass_.precision);
      if constexpr (kIsQuantised<T>) weight = hn::MulAdd(weight, scales_[j], shifts_[j]);
      HWY_UNROLL(4)
      for (int i = 0; i < kRows; ++i) sums_[i][j] = hn::MulAdd(rows[i], weight, sums_[i][j]);
    }
  }

  HWY_INLINE void finish(int64_t col) {
    const hn::FixedTag<float, 4> four;
    HWY_UNROLL(4)
    for (int i = 0; i < kRows; ++i) {
      transpose_squares(sums_[i]);
      float* const to = pass_.sums.address(i, col);
      const auto totals = add_blocks(kFloats, (sums_[i][0] + sums_[i][1]) + (sums_[i][2] + sums_[i][3]));
      hn::StoreU(hn::LoadU(four, to) + totals, four, to);
    }
  }

 private:
  const Pass& pass_;
  const uint8_t* columns_[kGroup];
  int64_t scales_at_[kGroup];
  Floats scales_[kGroup];
  Floats shifts_[kGroup];
  Floats sums_[kRows][kGroup];
};

// Each column of the weights is contiguous.
template <class T, int kRows>
void dot_columns(const Pass& pass, int64_t first_col, int64_t last_col) {
  constexpr int64_t kStep = kIsQuantised<T> ? 32 : kFractalSide;
  const Axis depth = pass.weights.rows;
  const int64_t group = kIsQuantised<T> ? pass.antiquant.group : depth.size;
  const int64_t group_bytes = kGroup * element_bytes<T>(pass.weights.cols.stride);
  const int64_t ahead =
      group_bytes > 0 && group_bytes < 8 * kPrefetchBytes ? round_up(kPrefetchBytes, group_bytes) : kPrefetchBytes / 2;
  for (int64_t col = first_col; col < last_col; col += kGroup) {
    Dots<T, kRows> dots(pass, col);
    for (int64_t k = 0, at = 0; k < depth.size; at += pass.antiquant.group_stride) {
      if constexpr (kIsQuantised<T>) dots.begin_group(at);
      const int64_t end = std::min(k + group, depth.size);
      for (; k + kStep <= end; k += kStep) {
        const int64_t bytes = element_bytes<T>(depth.offset(k));
        dots.prefetch(bytes + ahead);
        HWY_UNROLL(2)
        for (int64_t part = 0; part < kStep; part += kLanes) dots.add(k + part, bytes + element_bytes<T>(part));
      }
      for (; k < end; k += kLanes) dots.add(k, element_bytes<T>(depth.offset(k)), std::min(kLanes, end - k));
    }
    dots.finish(col);
  }
}

// kVectors whole vectors of columns, or with a count, one partial vector.
template <class T, int kRows, int kVectors, class... Count>
HWY_INLINE void add_scaled_vectors(const Pass& pass, int64_t begin, int64_t end, int64_t col, Count... count) {
  const Matrix& weights = pass.weights;
  const T* columns[kVectors];
  Floats sums[kRows][kVectors];
  HWY_UNROLL(4)
  for (int j = 0; j < kVectors; ++j) {
    columns[j] = static_cast<const T*>(weights.data) + weights.cols.offset(col + j * kLanes);
    HWY_UNROLL(4)
    for (int i = 0; i < kRows; ++i) sums[i][j] = load(pass.sums.address(i, col + j * kLanes));
  }
  for (int64_t k = begin; k < end; ++k) {
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) {
      const Floats weight = round_elements<T>(load(columns[j] + k * weights.rows.stride, count...), pass.precision);
      HWY_UNROLL(4)
      for (int i = 0; i < kRows; ++i) {
        sums[i][j] = hn::MulAdd(splat(pass.left.data[i * pass.left.row_stride + k]), weight, sums[i][j]);
      }
    }
  }
  HWY_UNROLL(16)
  for (int i = 0; i < kRows * kVectors; ++i) {
    store(sums[i / kVectors][i % kVectors], pass.sums.address(i / kVectors, col + i % kVectors * kLanes));
  }
}

// Each row of the weights is contiguous.
template <class T, int kRows>
void add_scaled_rows(const Pass& pass, int64_t begin, int64_t end) {
  const int64_t cols = pass.weights.cols.size;
  int64_t col = 0;
  for (; col + kGroup * kLanes <= cols; col += kGroup * kLanes) {
    add_scaled_vectors<T, kRows, kGroup>(pass, begin, end, col);
  }
  for (; col < cols; col += kLanes)
    add_scaled_vectors<T, kRows, 1>(pass, begin, end, col, std::min(kLanes, cols - col));
}

using PassFunction = void (*)(const Pass&, int64_t, int64_t);

template <class T, int... kIndex>
PassFunction pass_function(bool by_columns, int64_t rows, std::integer_sequence<int, kIndex...> /*indices*/) {
  if constexpr (!kIsQuantised<T>) {
    if (!by_columns) return std::array{add_scaled_rows<T, kIndex + 1>...}[rows - 1];
  }
  return std::array{dot_columns<T, kIndex + 1>...}[rows - 1];
}

// The weights go by in parts that stay in the cache until all the rows have used them.
template <class T>
void stream_weights(const Accumulator& sums, const Left& left, const Matrix& weights, const Product& product,
                    const Antiquant& antiquant) {
  const bool by_columns = weights.rows.stride == 1;
  const int64_t length = by_columns ? product.cols : product.depth;
  // The host's prefetcher follows about eight rows at a time. Short rows, and strips of fractals, are one stream.
  const int64_t rows_at_once = element_bytes<T>(weights.rows.stride) > 512 ? 8 : 64;
  const int64_t part = !by_columns ? rows_at_once : product.rows <= kMaxRows ? length : kGroup;
  Pass pass{sums, left, weights, product.precision, antiquant};
  for (int64_t begin = 0; begin < length; begin += part) {
    for (int64_t row = 0; row < product.rows; row += kMaxRows) {
      pass.sums.data = sums.address(row, 0);
      pass.left.data = left.data + row * left.row_stride;
      const int64_t rows = std::min<int64_t>(kMaxRows, product.rows - row);
      pass_function<T>(by_columns, rows, std::make_integer_sequence<int, kMaxRows>())(pass, begin,
                                                                                      std::min(begin + part, length));
    }
  }
}

#endif

void stream_any(const Accumulator& sums, const Left& left, const Matrix& weights, const Product& product,
                const Antiquant& antiquant) {
  for (int64_t row = 0; !product.accumulate && row < product.rows; ++row) {
    for (int64_t col = 0; col < product.cols; col += kLanes) store(splat(0), sums.address(row, col));
  }
  with_element_type(weights.dtype, [&]<class T>(T) { stream_weights<T>(sums, left, weights, product, antiquant); });
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(stream_any);

void multiply_streamed(const Accumulator& sums, const Left& left, const Matrix& weights, const Product& product,
                       const Antiquant& antiquant) {
  HWY_DYNAMIC_DISPATCH(stream_any)(sums, left, weights, product, antiquant);
}

}  // namespace opapi::simd
#endif
