#include "simd/targets.h"

#include <algorithm>

#include "simd/gemm/integer_gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/gemm/integer_gemm.cpp"
#include <hwy/foreach_target.h>

#include "simd/vector/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {

using Quads = hn::Vec<hn::ScalableTag<int32_t>>;  // Four bytes to a lane, or their sum.

constexpr hn::ScalableTag<uint8_t> kBytes;
constexpr int64_t kByteLanes = hn::MaxLanes(kBytes);
constexpr int kPanelVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;
constexpr uint8_t kStagedZero = 0x80;

HWY_INLINE Quads load_quads(const void* from) { return hn::LoadU(kInts, static_cast<const int32_t*>(from)); }

template <bool kVnni>
HWY_INLINE Quads add_dots(Quads unsigned_bytes, Quads signed_bytes, Quads sums) {
#if HWY_TARGET == HWY_AVX3  // Highway 1.0.3 does not know VNNI.
  if constexpr (kVnni) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
    return sums;
  }
#endif
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2  // Only there does a lane get the sum of its own two products.
  constexpr hn::ScalableTag<int16_t> kPairs;
  const auto a = hn::BitCast(hn::ScalableTag<uint16_t>(), unsigned_bytes);
  const auto b = hn::BitCast(kPairs, signed_bytes);
  Quads unused = hn::Zero(kInts);
  sums = hn::ReorderWidenMulAccumulate(kInts, hn::And(hn::BitCast(kPairs, a), hn::Set(kPairs, 0xFF)),
                                       hn::ShiftRight<8>(hn::ShiftLeft<8>(b)), sums, unused);
  return hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(kPairs, hn::ShiftRight<8>(a)), hn::ShiftRight<8>(b), sums,
                                       unused);
#else
  for (int shift = 0; shift < 32; shift += 8) {
    sums = sums + hn::And(hn::ShiftRightSame(unsigned_bytes, shift), hn::Set(kInts, 0xFF)) *
                      hn::ShiftRight<24>(hn::ShiftLeftSame(signed_bytes, 24 - shift));
  }
  return sums;
#endif
}

void unpack_nibbles(uint8_t* to, const uint8_t* from, int64_t count) {
  const auto eight = hn::Set(kBytes, 8);
  const int64_t bytes = ceil_div(count, 2);
  int64_t i = 0;
  for (; i + kByteLanes <= bytes; i += kByteLanes) {
    const auto pairs = hn::LoadU(kBytes, from + i);
    hn::StoreInterleaved2(hn::Xor(hn::And(pairs, hn::Set(kBytes, 15)), eight) - eight,
                          hn::Xor(hn::ShiftRight<4>(pairs), eight) - eight, kBytes, to + 2 * i);
  }
  for (i *= 2; i < count; ++i) to[i] = ((from[i / 2] >> (i % 2 * 4) & 15) ^ 8) - 8;
}

void stage_rows(void* stage, int64_t pitch, const Matrix& source) {
  auto* const to = static_cast<uint8_t*>(stage);
  const int64_t cols = source.cols.size;
  const int64_t width = source.cols.is_plain() ? cols : int64_t{1} << source.cols.fractal_bits;
  for (int64_t col = 0; col < cols; col += width) {
    if (source.dtype == DType::kI4) {
      for (int64_t row = 0; row < source.rows.size; ++row) {
        unpack_nibbles(to + row * pitch + col, source.address(row, col), std::min(width, cols - col));
      }
      continue;
    }
    copy_strided(to + col, {1, pitch}, source.address(0, col), {source.cols.stride, source.rows.stride},
                 {std::min(width, cols - col), source.rows.size}, 1);
  }
}

// `source` itself if it is plain int8 that can be read in whole units, or else a copy that can.
Matrix readable(int8_t* stage, const Matrix& source, int64_t row_unit, int64_t col_unit) {
  if (source.dtype == DType::kI8 && source.cols.is_plain() && source.cols.stride == 1 &&
      source.rows.size % row_unit == 0 && source.cols.size % col_unit == 0 &&
      (source.rows.stride | reinterpret_cast<intptr_t>(source.data)) % 4 == 0) {
    return source;
  }
  const int64_t pitch = round_up(source.cols.size, kIntegerPanel);
  stage_rows(stage, pitch, source);
  return Matrix::strided(stage, DType::kI8, source.rows.size, source.cols.size, pitch);
}

// The padding is zeros too, so whatever pads the right operand cancels.
void stage_left(uint8_t* to, int8_t* spare, const Matrix& left) {
  const int64_t rows = left.rows.size;
  const int64_t depth = left.cols.size;
  const int64_t pitch = round_up(depth, kIntegerPanel);
  if (left.dtype == DType::kI4 && left.cols.stride != 1) {
    const Matrix columns = readable(spare, left.transposed(), 1, 1);
    stage_rows(to, pitch, columns.transposed());
  } else {
    stage_rows(to, pitch, left);
  }
  for (int64_t row = 0; depth < pitch && row < rows; ++row) std::fill_n(to + row * pitch + depth, pitch - depth, 0);
  for (uint8_t* at = to; at < to + rows * pitch; at += kByteLanes) {
    hn::StoreU(hn::Xor(hn::LoadU(kBytes, at), hn::Set(kBytes, kStagedZero)), kBytes, at);
  }
  std::fill(to + rows * pitch, to + staged_rows(rows) * pitch, kStagedZero);
}

// Panel after panel. In a panel, a word holds four steps of one column.
void stage_right(int8_t* to, int8_t* spare, const Matrix& right) {
  const int64_t steps = ceil_div(right.rows.size, 4);
  const int64_t cols = right.cols.size;
  if (right.rows.stride == 1 && right.cols.stride != 1) {
    const Matrix from = readable(spare, right.transposed(), 1, 4);
    for (int64_t col = 0; col < cols; col += kIntegerPanel) {
      copy_strided(to + col * steps * 4, {1, kIntegerPanel}, from.address(col, 0), {from.rows.stride / 4, 1},
                   {std::min(kIntegerPanel, cols - col), steps}, 4);
    }
    return;
  }
  const Matrix from = readable(spare, right, 4, kIntegerPanel);
  const int64_t pitch = from.rows.stride;
  for (int64_t step = 0; step < steps; ++step) {
    const uint8_t* const row = static_cast<const uint8_t*>(from.data) + 4 * step * pitch;
    for (int64_t col = 0; col < cols; col += kByteLanes) {
      const int64_t word = round_down(col, kIntegerPanel) * steps + step * kIntegerPanel + col % kIntegerPanel;
      const auto read = [&](int i) HWY_ATTR {
        prefetch(row + col, (i + 8) * pitch);
        return hn::LoadU(kBytes, row + i * pitch + col);
      };
      hn::StoreInterleaved4(read(0), read(1), read(2), read(3), kBytes, reinterpret_cast<uint8_t*>(to) + word * 4);
    }
  }
}

struct IntegerTile {
  int32_t* sums;
  int64_t sums_pitch;
  const uint8_t* left;
  int64_t left_pitch;
  bool accumulate;
};

template <bool kVnni, int kRows>
HWY_NOINLINE void multiply_panel(const IntegerTile tile, const int8_t* right, int64_t steps) {
  const auto place = [&](int i) {
    return tile.sums + i / kPanelVectors * tile.sums_pitch + i % kPanelVectors * kLanes;
  };
  Quads sums[kRows * kPanelVectors];
  HWY_UNROLL(24)
  for (Quads& sum : sums) sum = hn::Zero(kInts);
  int64_t step = 0;
  do {
    Quads weights[kPanelVectors];
    HWY_UNROLL(4)
    for (int j = 0; j < kPanelVectors; ++j) weights[j] = load_quads(right + (step * kIntegerPanel + j * kLanes) * 4);
    HWY_UNROLL(6)
    for (int i = 0; i < kRows; ++i) {
      const Quads word = hn::Set(kInts, reinterpret_cast<const int32_t*>(tile.left + i * tile.left_pitch)[step]);
      HWY_UNROLL(4)
      for (int j = 0; j < kPanelVectors; ++j) {
        sums[i * kPanelVectors + j] = add_dots<kVnni>(word, weights[j], sums[i * kPanelVectors + j]);
      }
    }
  } while (++step < steps);
  HWY_UNROLL(24)
  for (int i = 0; i < kRows * kPanelVectors; ++i) {
    hn::StoreU(tile.accumulate ? sums[i] + load_quads(place(i)) : sums[i], kInts, place(i));
  }
}

// Two rows by four columns, whose weights are contiguous.
template <bool kVnni>
HWY_NOINLINE void multiply_lines(const IntegerTile tile, const Matrix& lines, int64_t col) {
  const uint8_t* weights[4];
  for (int j = 0; j < 4; ++j) weights[j] = lines.address(std::min(col + j, lines.rows.size - 1), 0);
  const int64_t ahead = 4 * lines.rows.stride;
  Quads sums[8];
  HWY_UNROLL(8)
  for (Quads& sum : sums) sum = hn::Zero(kInts);
  for (int64_t k = 0; k < lines.cols.size; k += kLanes * 4) {
    HWY_UNROLL(4)
    for (int j = 0; j < 4; ++j) {
      const Quads line = load_quads(weights[j] + k);
      prefetch(weights[j] + k, ahead);
      sums[j] = add_dots<kVnni>(load_quads(tile.left + k), line, sums[j]);
      sums[4 + j] = add_dots<kVnni>(load_quads(tile.left + tile.left_pitch + k), line, sums[4 + j]);
    }
  }
  HWY_UNROLL(8)
  for (int i = 0; i < 8; ++i) {
    int32_t& total = tile.sums[i / 4 * tile.sums_pitch + i % 4];
    total = (tile.accumulate ? total : 0) + hn::GetLane(hn::SumOfLanes(kInts, sums[i]));
  }
}

template <bool kVnni>
void multiply_staged(int32_t* sums, const uint8_t* left, const IntegerWeights right, const IntegerProduct product) {
  const int64_t rows = staged_rows(product.rows);
  const int64_t cols = product.cols;
  const int64_t left_pitch = round_up(product.depth, kIntegerPanel);
  const int64_t sums_pitch = round_up(cols, kIntegerPanel);
  const auto tile = [&](int64_t row, int64_t col) {
    return IntegerTile{sums + row * sums_pitch + col, sums_pitch, left + row * left_pitch, left_pitch,
                       product.accumulate};
  };
  if (right.are_lines) {
    const Matrix lines = Matrix::strided(right.data, DType::kI8, cols, product.depth, right.line_pitch);
    for (int64_t col = 0; col < cols; col += 4) {
      for (int64_t row = 0; row < rows; row += 2) multiply_lines<kVnni>(tile(row, col), lines, col);
    }
    return;
  }
  const int64_t steps = ceil_div(product.depth, 4);
  for (int64_t col = 0; col < cols; col += kPanelVectors * kLanes) {
    const int8_t* const panel = right.data + (round_down(col, kIntegerPanel) * steps + col % kIntegerPanel) * 4;
    int64_t row = 0;
    for (; row + 6 <= rows; row += 6) multiply_panel<kVnni, 6>(tile(row, col), panel, steps);
    for (; row < rows; row += 2) multiply_panel<kVnni, 2>(tile(row, col), panel, steps);
  }
}

void multiply_bytes(int32_t* sums, const uint8_t* left, const IntegerWeights& right, const IntegerProduct& product) {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) return multiply_staged<true>(sums, left, right, product);
#endif
  multiply_staged<false>(sums, left, right, product);
}

void store_exact(const Matrix& out, const int32_t* sums, const int32_t* bias) {
  const int64_t cols = out.cols.size;
  const int64_t pitch = round_up(cols, kIntegerPanel);
  const int32_t* const excess = sums + out.rows.size * pitch;
  for (int64_t row = 0; row < out.rows.size; ++row) {
    int32_t* const to = static_cast<int32_t*>(out.data) + row * out.rows.stride;
    const auto exact = [&](int64_t col, int64_t count) HWY_ATTR {
      const Quads sum = load_quads(sums + row * pitch + col) - load_quads(excess + col);
      if (bias == nullptr) return sum;
      return sum + (count == kLanes ? load_quads(bias + col) : load_lanes(kInts, bias + col, count));
    };
    const int64_t rest = cols % kLanes;
    for (int64_t col = 0; col < cols - rest; col += kLanes) hn::StoreU(exact(col, kLanes), kInts, to + col);
    if (rest > 0) store_lanes(exact(cols - rest, rest), kInts, to + cols - rest, rest);
  }
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(stage_left);
HWY_EXPORT(stage_right);
HWY_EXPORT(stage_rows);
HWY_EXPORT(multiply_bytes);
HWY_EXPORT(store_exact);

void pack_integer_left(uint8_t* to, int8_t* spare, const Matrix& left) {
  HWY_DYNAMIC_DISPATCH(stage_left)(to, spare, left);
}

void pack_integer_right(int8_t* to, int8_t* spare, const Matrix& right) {
  HWY_DYNAMIC_DISPATCH(stage_right)(to, spare, right);
}

void pack_integer_rows(int8_t* to, int64_t pitch, const Matrix& source) {
  HWY_DYNAMIC_DISPATCH(stage_rows)(to, pitch, source);
}

void multiply_integers(int32_t* sums, const uint8_t* left, const IntegerWeights& right, const IntegerProduct& product) {
  HWY_DYNAMIC_DISPATCH(multiply_bytes)(sums, left, right, product);
}

void store_integers(const Matrix& out, const int32_t* sums, const int32_t* bias) {
  HWY_DYNAMIC_DISPATCH(store_exact)(out, sums, bias);
}

}  // namespace opapi::simd
#endif
