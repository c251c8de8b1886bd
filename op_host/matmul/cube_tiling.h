// The choices that every operator on the cube unit makes: precision, the shape of a tile, and their way to the blocks.
#pragma once

#include "op_host/common/operator.h"
#include "op_kernel/matmul/block_scheduler.h"
#include "simd/gemm/cube_unit.h"

namespace opapi::ops {

// CANN's cubeMathType.
enum CubeMath : int8_t {
  kKeepWithFp32Result = -1,
  kKeepDType,
  kAllowFp32DownPrecision,
  kUseFp16,
  kUseHf32,
  kUseFp32Add
};

// How this chip multiplies operands of these types. Fails for a mode that it lacks.
simd::Precision cube_precision(int8_t cube_math_type, DType left, DType right);

void require_math_type(int8_t cube_math_type, CubeMath first, CubeMath last);

// The dtype in which the cube unit writes a product, which is then cast to `out`. It is `out` if that cast hides it.
DType cube_result(int8_t cube_math_type, DType left, DType right, DType out);

// The kernels round only floats, so a bfloat16 that is multiplied as a float16 takes a copy.
Tensor at_precision(Plan& plan, const Tensor& operand, simd::Precision precision);

// Lets the checker warn of values that `precision` makes infinite.
void watch_rounding(Plan& plan, simd::Precision precision, const Tensor& left, const Tensor& right);

// `batches` results of rows x cols, each summed over `depth`.
struct ProductSize {
  int64_t batches = 1;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t depth = 0;
};

// For kernels::TileMmad. The rows and columns of a tile, which change no result, depend on the host's threads.
// A tile's columns are whole panels, or all there are.
kernels::TileShape cube_tile(const ProductSize& size, simd::Precision precision,
                             kernels::Shared shared = kernels::Shared::kNeither);

// spread() for tiles that together cost as much as `multiply_adds`. Some parts may get no tile.
Tiling spread_tiles(int64_t tiles, double multiply_adds, uint64_t key = 0, Engine engine = Engine::kCube);

}  // namespace opapi::ops
