// Mmad on the chip's own layouts: L0A in ZZ, L0B in ZN and L0C in NZ.
#include <algorithm>
#include <cmath>
#include <vector>

#include "aicore/core_state.h"
#include "ascendc/cube.h"
#include "opapi/arithmetic.h"
#include "opapi/cube_unit.h"

namespace opapi::aicore {
namespace {

using AscendC::Hardware;
using simd::Precision;

constexpr int64_t kMaxSide = 4095;

// A float holds any sum of this many products of int8 exactly.
constexpr int64_t kExactDepth = 1024;

Matrix left_operand(Local tensor, const AscendC::MmadParams& params) {
  const int64_t width = fractal_width(tensor.dtype);
  const int64_t fractal = width * kFractalSide;
  const auto at = [&](int64_t bytes) {
    return locate_operand("Mmad", "fm", tensor, Hardware::L0A, kFractalBytes, bytes);
  };
  if (params.m == 1 && !params.disableGemv) {
    return Matrix::strided(at(ceil_div(params.k, fractal) * kFractalBytes), tensor.dtype, 1, params.k, 0);
  }
  const int64_t down = ceil_div(params.m, kFractalSide);
  const int64_t across = ceil_div(params.kDirectionAlign ? round_up(params.k, kFractalSide) : params.k, width);
  return {at(down * across * kFractalBytes), tensor.dtype,
          Axis::fractal(params.m, width, kFractalSide, across * fractal), Axis::fractal(params.k, 1, width, fractal)};
}

Matrix right_operand(Local tensor, const AscendC::MmadParams& params) {
  const int64_t width = fractal_width(tensor.dtype);
  const int64_t cols = round_up(params.n, kFractalSide);
  const uint8_t* data = locate_operand("Mmad", "filter", tensor, Hardware::L0B, kFractalBytes,
                                       ceil_div(params.k, width) * cols * kBlockBytes);
  return Matrix::nz(data, tensor.dtype, params.n, params.k, width, cols).transposed();
}

// Room on the host for operands in their packed form. It is free again after each instruction.
float* scratch(int64_t floats) {
  thread_local std::vector<float> words;
  words.resize(std::max<size_t>(words.size(), floats + 16));
  return words.data() + (-reinterpret_cast<uintptr_t>(words.data()) & 63U) / sizeof(float);
}

void round_to_hf32(float* words, int64_t count, bool ties_to_even) {
  const uint32_t unit = chip().arch == Arch::k950 ? 1U << 13U : 1U << 12U;
  for (float* word = words; word != words + count; ++word) {
    const auto bits = bits_as<uint32_t>(*word);
    const uint32_t tie = ties_to_even && (bits & unit) != 0 ? 1 : 0;
    if (!std::isnan(*word)) *word = bits_as<float>((bits + unit / 2 - 1 + tie) & -unit);
  }
}

// Returns where the sums are: `sums`, or if that has no data, scratch in the same layout.
simd::Accumulator multiply(simd::Accumulator sums, const Matrix& left, const Matrix& right, bool accumulate) {
  const CubeRegisters& cube = registers().cube;
  const Precision precision =
      left.dtype == DType::kBF16 && simd::has_pair_products() ? Precision::kPairs : Precision::kFloat;
  const simd::Product product{left.rows.size, right.cols.size, left.cols.size, accumulate, precision};
  const int64_t left_words = simd::packed_words(product.rows, product.depth);
  const int64_t words = left_words + simd::packed_words(product.cols, product.depth);
  float* const packed = scratch(words + ceil_div(product.cols, kFractalSide) * sums.panel_stride);
  if (sums.data == nullptr) sums.data = packed + words;
  const simd::Left rows = simd::pack_left(packed, left, precision);
  const simd::Right cols = simd::pack_right(packed + left_words, right, precision);
  if (cube.hf32 && left.dtype == DType::kF32) round_to_hf32(packed, words, cube.hf32_ties_to_even);
  simd::multiply(sums, rows, cols, product);
  return sums;
}

void add_integer_products(const simd::Accumulator& sums, const Matrix& left, const Matrix& right) {
  const int64_t rows = left.rows.size;
  const int64_t cols = right.cols.size;
  for (int64_t begin = 0; begin < left.cols.size; begin += kExactDepth) {
    const int64_t depth = std::min(kExactDepth, left.cols.size - begin);
    const simd::Accumulator terms =
        multiply({nullptr, sums.row_stride, sums.panel_stride}, left.tile(0, begin, rows, depth),
                 right.tile(begin, 0, depth, cols), false);
    for (int64_t col = 0; col < cols; col += kFractalSide) {
      for (int64_t row = 0; row < rows; ++row) {
        auto* const to = reinterpret_cast<uint32_t*>(sums.address(row, col));
        const float* const from = terms.address(row, col);
        for (int64_t i = 0; i < std::min(kFractalSide, cols - col); ++i) to[i] += static_cast<int32_t>(from[i]);
      }
    }
  }
}

// Every row starts as the bias, or without one as zeros.
void start_sums(const simd::Accumulator& sums, int64_t rows, int64_t cols, const uint8_t* bias) {
  constexpr float kZeros[kFractalSide] = {};
  for (int64_t col = 0; col < cols; col += kFractalSide) {
    const void* const from = bias != nullptr ? static_cast<const void*>(bias + col * sizeof(float)) : kZeros;
    for (int64_t row = 0; row < rows; ++row) std::memcpy(sums.address(row, col), from, sizeof(kZeros));
  }
}

}  // namespace

void mmad(Local dst, Local left, Local right, const Local* bias, const AscendC::MmadParams& params) {
  if (params.m == 0 || params.n == 0 || params.k == 0) return;
  require_range("Mmad", "m", params.m, 0, kMaxSide);
  require_range("Mmad", "n", params.n, 0, kMaxSide);
  require_range("Mmad", "k", params.k, 0, kMaxSide);
  const int64_t strip = round_up(params.m, kFractalSide) * kFractalSide;
  const int64_t strips = ceil_div(params.n, kFractalSide);
  uint8_t* const l0c = locate_operand("Mmad", "dst", dst, Hardware::L0C, 2 * kFractalBytes, strips * strip * 4);
  const simd::Accumulator sums{reinterpret_cast<float*>(l0c), kFractalSide, strip};
  const Matrix rows = left_operand(left, params);
  const Matrix cols = right_operand(right, params);

  const bool from_zero = params.cmatrixInitVal && !params.isBias;
  const bool from_table = !from_zero && (bias != nullptr ? bias->hardware() != Hardware::L0C : params.cmatrixSource);
  if (from_table) {
    const Local table = bias != nullptr ? *bias : Local{0, 0, AscendC::TPosition::C2, dst.dtype};
    start_sums(sums, params.m, params.n, locate_operand("Mmad", "bias", table, Hardware::BIAS, 64, strips * 64));
  }
  if (dst.dtype == DType::kF32) {
    multiply(sums, rows, cols, !from_zero);
  } else {
    if (from_zero) start_sums(sums, params.m, params.n, nullptr);
    add_integer_products(sums, rows, cols);
  }
  ++registers().cube.mmads;
}

}  // namespace opapi::aicore
