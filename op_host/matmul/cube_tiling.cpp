#include "op_host/matmul/cube_tiling.h"
#include "op_host/common/elementwise/copy.h"

#include <algorithm>

#include "executor/executor.h"
#include "op_host/common/tiling.h"
#include "runtime/device/capabilities.h"
#include "runtime/thread_pool.h"

namespace opapi::ops {
namespace {

using simd::Precision;

// The smallest L0C of the chips. A larger tile would push the stages out of the host's second cache.
constexpr int64_t kTileSums = 32768;
constexpr int64_t kMaxTileSide = 256;
constexpr int64_t kStageWords = 128;

// The sides of the host's register tile.
constexpr int64_t kRowUnit = 6;
constexpr int64_t kColUnit = 64;

// In multiply-adds: loading an element of an operand or of a shared one, starting a tile, and the least work worth
// another thread.
constexpr double kLoadCost = 12;
constexpr double kSharedCost = 2;
constexpr double kTileCost = 4096;
constexpr double kWorkPerThread = 1 << 17;

int64_t even_part(int64_t size, int64_t parts, int64_t unit) {
  return std::min(size, round_up(ceil_div(size, parts), unit));
}

}  // namespace

void require_math_type(int8_t cube_math_type, CubeMath first, CubeMath last) {
  require(cube_math_type >= first && cube_math_type <= last, "cubeMathType must be in [", int{first}, ", ", int{last},
          "] on ", chip().name, ", got ", int{cube_math_type});
}

Precision cube_precision(int8_t cube_math_type, DType left, DType right) {
  require_math_type(cube_math_type, capabilities().matmul.takes_fp32_result_mode ? kKeepWithFp32Result : kKeepDType,
                    kUseFp32Add);
  const Capabilities::Cube& cube = capabilities().cube;
  if (left == DType::kBF16 && right == DType::kBF16 && simd::has_pair_products()) return Precision::kPairs;
  if (left != DType::kF32 && right != DType::kF32) {
    return left != right && cube_math_type == kUseFp16 ? Precision::kHalf : Precision::kFloat;
  }
  if (!cube.multiplies_fp32) {
    require(cube_math_type > kKeepDType && cube_math_type != kUseHf32, "cubeMathType ", int{cube_math_type},
            cube_math_type == kUseHf32 ? " (USE_HF32)" : " (KEEP_DTYPE)", " cannot multiply DT_FLOAT on ", chip().name);
    return Precision::kHalf;
  }
  switch (cube_math_type) {
    case kAllowFp32DownPrecision:
    case kUseHf32: return cube.hf32_mantissa_bits == 10 ? Precision::kShortHf32 : Precision::kHf32;
    case kUseFp16: return Precision::kHalf;
    default: return Precision::kFloat;
  }
}

DType cube_result(int8_t cube_math_type, DType left, DType right, DType out) {
  if (cube_math_type == kKeepWithFp32Result) return out;
  if (!capabilities().cube.multiplies_fp32) return DType::kF16;
  if (left == right && is_half(left)) return out == DType::kF32 ? out : left;
  return cube_math_type == kUseFp16 ? DType::kF16 : out;
}

Tensor at_precision(Plan& plan, const Tensor& operand, Precision precision) {
  if (precision != Precision::kHalf || operand.dtype != DType::kBF16 || is_private(operand.format)) return operand;
  plan.executor().observe_rounding_to_half(operand);
  return clone(plan, operand, DType::kF16);
}

void watch_rounding(Plan& plan, Precision precision, const Tensor& left, const Tensor& right) {
  if (precision != Precision::kHalf) return;
  plan.executor().observe_rounding_to_half(left);
  plan.executor().observe_rounding_to_half(right);
}

kernels::TileShape cube_tile(const ProductSize& size, Precision precision, kernels::Shared shared) {
  const double row_cost = shared == kernels::Shared::kLeft ? kSharedCost : kLoadCost;
  const double col_cost = shared == kernels::Shared::kRight ? kSharedCost : kLoadCost;
  const auto depth = static_cast<double>(std::max<int64_t>(size.depth, 1));
  const double work = depth * static_cast<double>(size.batches * size.rows * round_up(size.cols, kFractalSide));
  const auto threads = static_cast<int64_t>(std::clamp<double>(work / kWorkPerThread, 1, runtime::thread_count()));

  // The tile with which the busiest thread finishes first.
  kernels::TileShape best{size.rows, size.cols};
  double least = -1;
  const bool is_one_tile = threads == 1 && size.rows <= 128 && size.cols <= kMaxTileSide;
  for (int64_t width = std::min(kMaxTileSide, round_up(size.cols, kColUnit)); !is_one_tile && width > 0;
       width -= kColUnit) {
    const int64_t cols = std::min(width, size.cols);
    const int64_t across = ceil_div(size.cols, cols);
    const int64_t tallest = std::min(kMaxTileSide, kTileSums / width);
    const int64_t fewest = ceil_div(size.rows, tallest);
    for (const int64_t parts : {fewest, fewest + 1, round_up(fewest, threads)}) {
      const int64_t rows = std::min(tallest, even_part(size.rows, parts, kRowUnit));
      const int64_t count = size.batches * ceil_div(size.rows, rows) * across;
      const double each = depth * (static_cast<double>(rows * cols) + row_cost * static_cast<double>(rows) +
                                   col_cost * static_cast<double>(cols));
      const double time = static_cast<double>(ceil_div(count, threads)) * (each + kTileCost);
      if (least >= 0 && time >= least) continue;
      least = time;
      best = {rows, cols};
    }
  }

  const int64_t stage = kStageWords * (precision == Precision::kPairs ? 2 : 1);
  const int64_t whole_depth = std::max<int64_t>(size.depth, 1);
  best.depth = even_part(whole_depth, ceil_div(whole_depth, stage), 64);
  return best;
}

Tiling spread_tiles(int64_t tiles, double multiply_adds, uint64_t key, Engine engine) {
  constexpr double kMultiplyAddsPerAddition = 8;
  const auto work = static_cast<int64_t>(std::min(multiply_adds / kMultiplyAddsPerAddition, 0x1p60));
  const int64_t blocks = blocks_for(tiles, work, engine);
  if (blocks <= 1) return {blocks, key};
  // Tiles are few and long, so the blocks with one more than the others need a part for it.
  const Tiling even = spread(round_up(tiles, blocks), work, key, engine);
  return {blocks, key, even.blocks * even.parts_per_block / blocks};
}

}  // namespace opapi::ops
