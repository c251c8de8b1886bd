// The arithmetic of scatters that accumulate.
#include "simd/targets.h"

#include <algorithm>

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
void add_rows(Rows to, Rows from, Extent extent) {
  const int64_t rows_ahead = 1 + std::min<int64_t>(512 / extent.cols, 15);
  for (int64_t i = 0; i < extent.rows; ++i) {
    auto* sums = reinterpret_cast<float*>(to[i]);
    const auto* terms = reinterpret_cast<const From*>(from[i]);
    const int64_t ahead = std::min(i + rows_ahead, extent.rows - 1);
    const auto* next_sums = reinterpret_cast<const float*>(to[ahead]);
    const auto* next_terms = reinterpret_cast<const From*>(from[ahead]);
    int64_t at = 0;
    for (; at + kLanes <= extent.cols; at += kLanes) {
      __builtin_prefetch(next_sums + at);
      __builtin_prefetch(next_terms + at);
      store(load(sums + at) + load(terms + at), sums + at);
    }
    if (const int64_t rest = extent.cols % kLanes; rest > 0) {
      store(load(sums + at, rest) + load(terms + at, rest), sums + at, rest);
    }
  }
}

void add_float_rows(Rows to, Rows from, DType from_dtype, Extent extent) {
  if (from_dtype == DType::kF32) return add_rows<float>(to, from, extent);
  if (from_dtype == DType::kF16) return add_rows<Float16>(to, from, extent);
  add_rows<BFloat16>(to, from, extent);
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

template <class T>
bool combine_as(Op op, Rows to, Rows from, Extent extent) {
  if (op == Op::kAdd) combine_elements<T>(to, from, extent, [](T a, T b) { return a + b; });
  if (op == Op::kMul) combine_elements<T>(to, from, extent, [](T a, T b) { return a * b; });
  return op == Op::kAdd || op == Op::kMul;
}

// False if there is no such loop.
bool combine_short_rows(Op op, DType dtype, Rows to, Rows from, Extent extent) {
  switch (dtype) {
    case DType::kF32: return combine_as<float>(op, to, from, extent);
    case DType::kF64: return combine_as<double>(op, to, from, extent);
    case DType::kBool:
      combine_elements<uint8_t>(to, from, extent,
                                [op](uint8_t a, uint8_t b) { return op == Op::kAdd ? a | b : a & b; });
      return true;
    case DType::kI8:
    case DType::kU8: return combine_as<uint8_t>(op, to, from, extent);
    case DType::kI16: return combine_as<int16_t>(op, to, from, extent);
    case DType::kI32: return combine_as<int32_t>(op, to, from, extent);
    case DType::kI64: return combine_as<int64_t>(op, to, from, extent);
    default: return false;
  }
}

}  // namespace

void combine_rows(Op op, Rows to, DType dtype, Rows from, DType from_dtype, Extent extent) {
  if (op == Op::kAdd && dtype == DType::kF32 && (extent.cols >= kShortestVectorRow || from_dtype != dtype)) {
    return HWY_DYNAMIC_DISPATCH(add_float_rows)(to, from, from_dtype, extent);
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
