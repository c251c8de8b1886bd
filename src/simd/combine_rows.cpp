// The arithmetic of scatters that accumulate.
#include "simd/targets.h"

#include <algorithm>
#include <cmath>

#include "simd/indexing.h"
#include "simd/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/combine_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "simd/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

template <class From>
void add_rows(Rows to, Rows from, const float* scales, Extent extent) {
  const int64_t rows_ahead = 1 + std::min<int64_t>(512 / extent.cols, 15);
  for (int64_t i = 0; i < extent.rows; ++i) {
    auto* sums = reinterpret_cast<float*>(to[i]);
    const auto* terms = reinterpret_cast<const From*>(from[i]);
    const int64_t ahead = std::min(i + rows_ahead, extent.rows - 1);
    const auto* next_sums = reinterpret_cast<const float*>(to[ahead]);
    const auto* next_terms = reinterpret_cast<const From*>(from[ahead]);
    const Floats scale = splat(scales != nullptr ? scales[i] : 1);
    int64_t at = 0;
    for (; at + kLanes <= extent.cols; at += kLanes) {
      __builtin_prefetch(next_sums + at);
      __builtin_prefetch(next_terms + at);
      store(hn::MulAdd(scale, load(terms + at), load(sums + at)), sums + at);
    }
    if (const int64_t rest = extent.cols % kLanes; rest > 0) {
      store(hn::MulAdd(scale, load(terms + at, rest), load(sums + at, rest)), sums + at, rest);
    }
  }
}

void add_float_rows(Rows to, Rows from, DType from_dtype, const float* scales, Extent extent) {
  if (from_dtype == DType::kF32) return add_rows<float>(to, from, scales, extent);
  if (from_dtype == DType::kF16) return add_rows<Float16>(to, from, scales, extent);
  add_rows<BFloat16>(to, from, scales, extent);
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {
namespace {

HWY_EXPORT(add_float_rows);

template <class T, class Combine>
void combine_elements(Rows to, Rows from, Extent extent, const Combine& combine) {
  const auto update = [&](int64_t i, int64_t col) {
    T& value = reinterpret_cast<T*>(to[i])[col];
    value = static_cast<T>(combine(value, reinterpret_cast<const T*>(from[i])[col]));
  };
  if (extent.cols == 1) {
    HWY_UNROLL(4)
    for (int64_t i = 0; i < extent.rows; ++i) update(i, 0);
    return;
  }
  for (int64_t i = 0; i < extent.rows; ++i) {
    for (int64_t col = 0; col < extent.cols; ++col) update(i, col);
  }
}

// As the instructions: NaN wins, and +0 ranks above -0.
template <bool kLarger, class T>
T extreme_of(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (a == b || std::isunordered(a, b)) [[unlikely]] {
      if (a != b) return a + b;
      return std::signbit(a) == kLarger ? b : a;
    }
  }
  return kLarger ? std::max(a, b) : std::min(a, b);
}

template <class T>
bool combine_as(Op op, Rows to, Rows from, Extent extent) {
  switch (op) {
    case Op::kAdd: combine_elements<T>(to, from, extent, [](T a, T b) { return a + b; }); return true;
    case Op::kMul: combine_elements<T>(to, from, extent, [](T a, T b) { return a * b; }); return true;
    case Op::kMax: combine_elements<T>(to, from, extent, [](T a, T b) { return extreme_of<true>(a, b); }); return true;
    case Op::kMin: combine_elements<T>(to, from, extent, [](T a, T b) { return extreme_of<false>(a, b); }); return true;
    default: return false;
  }
}

// False if there is no such loop.
bool combine_short_rows(Op op, DType dtype, Rows to, Rows from, Extent extent) {
  switch (dtype) {
    case DType::kF32: return combine_as<float>(op, to, from, extent);
    case DType::kF64: return combine_as<double>(op, to, from, extent);
    case DType::kBool: return combine_as<uint8_t>(op == Op::kAdd ? Op::kMax : op, to, from, extent);
    case DType::kI8: return combine_as<int8_t>(op, to, from, extent);
    case DType::kU8: return combine_as<uint8_t>(op, to, from, extent);
    case DType::kI16: return combine_as<int16_t>(op, to, from, extent);
    case DType::kI32: return combine_as<int32_t>(op, to, from, extent);
    case DType::kI64: return combine_as<int64_t>(op, to, from, extent);
    default: return false;
  }
}

}  // namespace

void add_scaled_rows(Rows to, Rows from, DType from_dtype, const float* scales, Extent extent) {
  if (extent.cols > 0) HWY_DYNAMIC_DISPATCH(add_float_rows)(to, from, from_dtype, scales, extent);
}

void combine_rows(Op op, Rows to, DType dtype, Rows from, DType from_dtype, Extent extent) {
  if (op == Op::kAdd && dtype == DType::kF32 && (extent.cols >= kShortestVectorRow || from_dtype != dtype)) {
    return add_scaled_rows(to, from, from_dtype, nullptr, extent);
  }
  const bool is_short = extent.cols < 4 * kShortestVectorRow || dtype == DType::kBool;
  if (is_short && dtype == from_dtype && combine_short_rows(op, dtype, to, from, extent)) return;
  for (int64_t i = 0; i < extent.rows; ++i) {
    const Source sources[] = {{to[i], dtype}, {from[i], from_dtype}};
    apply(op, {to[i], dtype}, sources, {extent.cols});
  }
}

}  // namespace opapi::simd
#endif
