#include "simd/targets.h"

#include <algorithm>

#include "opapi/arithmetic.h"
#include "simd/dense.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/dense.cpp"
#include <hwy/foreach_target.h>

#include "simd/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

template <class T>
struct Dense {
  using Vector = hn::Vec<hn::ScalableTag<T>>;

  static constexpr hn::ScalableTag<T> kTag{};
  static constexpr int64_t kCount = hn::MaxLanes(kTag);
  static constexpr int kTileCols = 6;
  static constexpr int kMostVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;
  static constexpr int64_t kDepth = 128;    // A panel this deep stays in the host's first cache.
  static constexpr int64_t kFewTerms = 24;  // Partial vectors would wait for the stores before them.

  static HWY_INLINE T* at(const Matrix& matrix, int64_t row, int64_t col) {
    return static_cast<T*>(matrix.data) + row * matrix.rows.stride + col * matrix.cols.stride;
  }

  // to += alpha * value, for at most `count` elements.
  static HWY_INLINE void add_to(T* to, int64_t count, Vector alpha, Vector value) {
    if (count >= kCount) return hn::StoreU(hn::MulAdd(alpha, value, hn::LoadU(kTag, to)), kTag, to);
    if (count > 0) store_lanes(hn::MulAdd(alpha, value, load_lanes(kTag, to, count)), kTag, to, count);
  }

  // `out` and `left` have at most kVectors vectors of rows.
  template <int kVectors>
  static void add_strip(const Matrix out, const Matrix& left, const Matrix right, T alpha) {
    constexpr int64_t kPitch = kVectors * kCount;
    HWY_ALIGN T panel[kDepth * kPitch];
    const int64_t depth = left.cols.size;
    if (out.rows.size < kPitch) std::fill_n(panel, depth * kPitch, T{0});
    copy_strided(panel, {1, kPitch}, left.data, {left.rows.stride, left.cols.stride}, {out.rows.size, depth},
                 sizeof(T));
    for (int64_t col = 0; col < out.cols.size; col += kTileCols) {
      Vector sums[kTileCols * kVectors];
      const T* factors[kTileCols];
      HWY_UNROLL(24)
      for (Vector& sum : sums) sum = hn::Zero(kTag);
      HWY_UNROLL(6)
      for (int j = 0; j < kTileCols; ++j) factors[j] = at(right, 0, std::min(col + j, out.cols.size - 1));
      for (int64_t k = 0; k < depth; ++k) {
        HWY_UNROLL(24)
        for (int i = 0; i < kTileCols * kVectors; ++i) {
          sums[i] = hn::MulAdd(hn::Load(kTag, panel + k * kPitch + i % kVectors * kCount),
                               hn::Set(kTag, factors[i / kVectors][k * right.rows.stride]), sums[i]);
        }
      }
      HWY_UNROLL(24)
      for (int i = 0; i < kTileCols * kVectors; ++i) {
        const int64_t row = i % kVectors * kCount;
        if (col + i / kVectors >= out.cols.size) continue;
        add_to(at(out, 0, col + i / kVectors) + row, out.rows.size - row, hn::Set(kTag, alpha), sums[i]);
      }
    }
  }

  static void add_product(const Matrix& out, const Matrix& left, const Matrix& right, T alpha) {
    for (int64_t begin = 0; begin < left.cols.size; begin += kDepth) {
      const int64_t depth = std::min(kDepth, left.cols.size - begin);
      for (int64_t row = 0; row < out.rows.size; row += kMostVectors * kCount) {
        const int64_t rows = std::min(kMostVectors * kCount, out.rows.size - row);
        (rows <= 2 * kCount ? add_strip<2> : add_strip<kMostVectors>)(out.tile(row, 0, rows, out.cols.size),
                                                                      left.tile(row, begin, rows, depth),
                                                                      right.tile(begin, 0, depth, out.cols.size),
                                                                      alpha);
      }
    }
  }

  template <int kRows>
  static HWY_INLINE void add_dots(const Matrix& out, const Matrix& left, const T* vector, int64_t row, T alpha) {
    Vector sums[kRows];
    HWY_UNROLL(4)
    for (Vector& sum : sums) sum = hn::Zero(kTag);
    const auto step = [&](int64_t k, const auto& read) HWY_ATTR {
      HWY_UNROLL(4)
      for (int i = 0; i < kRows; ++i) sums[i] = hn::MulAdd(read(at(left, row + i, 0) + k), read(vector + k), sums[i]);
    };
    const int64_t rest = left.cols.size % kCount;
    const int64_t whole = left.cols.size - rest;
    for (int64_t k = 0; k < whole; k += kCount) step(k, [](const T* from) HWY_ATTR { return hn::LoadU(kTag, from); });
    if (rest > 0) step(whole, [&](const T* from) HWY_ATTR { return load_lanes(kTag, from, rest); });
    HWY_UNROLL(4)
    for (int i = 0; i < kRows; ++i) *at(out, row + i, 0) += alpha * hn::GetLane(hn::SumOfLanes(kTag, sums[i]));
  }

  template <int kCols>
  static HWY_INLINE void add_columns(const Matrix& out, const Matrix& left, const Matrix& right, int64_t col, T alpha) {
    Vector factors[kCols];
    HWY_UNROLL(4)
    for (int j = 0; j < kCols; ++j) factors[j] = hn::Set(kTag, *at(right, col + j, 0));
    const auto step = [&](int64_t row, int64_t count) HWY_ATTR {
      Vector sum = hn::Zero(kTag);
      HWY_UNROLL(4)
      for (int j = 0; j < kCols; ++j) {
        sum = hn::MulAdd(load_lanes(kTag, at(left, 0, col + j) + row, count), factors[j], sum);
      }
      add_to(at(out, 0, 0) + row, count, hn::Set(kTag, alpha), sum);
    };
    const int64_t rest = out.rows.size % kCount;
    const int64_t whole = out.rows.size - rest;
    for (int64_t row = 0; row < whole; row += kCount) step(row, kCount);
    if (rest > 0) step(whole, rest);
  }

  [[gnu::flatten]] static void add_matvec(const Matrix out, const Matrix left, const Matrix right, T alpha) {
    int64_t i = 0;
    if (left.rows.size * left.cols.size <= kFewTerms) {
      for (; i < out.rows.size; ++i) {
        T sum = 0;
        for (int64_t k = 0; k < left.cols.size; ++k) sum += *at(left, i, k) * *at(right, k, 0);
        *at(out, i, 0) += alpha * sum;
      }
    } else if (left.cols.stride == 1 && right.rows.stride == 1) {
      for (; i + 4 <= out.rows.size; i += 4) add_dots<4>(out, left, at(right, 0, 0), i, alpha);
      for (; i < out.rows.size; ++i) add_dots<1>(out, left, at(right, 0, 0), i, alpha);
    } else {
      for (; i + 4 <= left.cols.size; i += 4) add_columns<4>(out, left, right, i, alpha);
      for (; i < left.cols.size; ++i) add_columns<1>(out, left, right, i, alpha);
    }
  }
};

void add_dense_product(const Matrix& out, const Matrix& left, const Matrix& right, double alpha) {
  if (out.dtype == DType::kF64) return Dense<double>::add_product(out, left, right, alpha);
  Dense<float>::add_product(out, left, right, static_cast<float>(alpha));
}

void add_dense_matvec(const Matrix& out, const Matrix& left, const Matrix& right, double alpha) {
  if (out.dtype == DType::kF64) return Dense<double>::add_matvec(out, left, right, alpha);
  Dense<float>::add_matvec(out, left, right, static_cast<float>(alpha));
}

void rotate_lines(double* x, double* y, int64_t count, double cosine, double sine) {
  const auto turn = [&](auto tag, int64_t i) HWY_ATTR {
    const auto a = hn::LoadU(tag, x + i);
    const auto b = hn::LoadU(tag, y + i);
    hn::StoreU(hn::MulAdd(hn::Set(tag, cosine), a, hn::Set(tag, sine) * b), tag, x + i);
    hn::StoreU(hn::NegMulAdd(hn::Set(tag, sine), a, hn::Set(tag, cosine) * b), tag, y + i);
  };
  int64_t i = 0;
  for (; i + Dense<double>::kCount <= count; i += Dense<double>::kCount) turn(Dense<double>::kTag, i);
  for (; i < count; ++i) turn(hn::CappedTag<double, 1>(), i);
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(add_dense_product);
HWY_EXPORT(add_dense_matvec);
HWY_EXPORT(rotate_lines);

void add_product(const Matrix& out, const Matrix& left, const Matrix& right, double alpha) {
  HWY_DYNAMIC_DISPATCH(add_dense_product)(out, left, right, alpha);
}

void add_matvec(const Matrix& out, const Matrix& left, const Matrix& right, double alpha) {
  HWY_DYNAMIC_DISPATCH(add_dense_matvec)(out, left, right, alpha);
}

void rotate(double* x, double* y, int64_t count, double cosine, double sine) {
  HWY_DYNAMIC_DISPATCH(rotate_lines)(x, y, count, cosine, sine);
}

}  // namespace opapi::simd
#endif
