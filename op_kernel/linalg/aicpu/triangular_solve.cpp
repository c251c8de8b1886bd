#include "op_kernel/linalg/aicpu/triangular_solve.h"

#include <cstring>

#include "op_kernel/common/iteration.h"
#include "opapi/arithmetic.h"

namespace opapi::kernels {

void solve_panel(uint8_t* x, simd::Steps x_steps, const uint8_t* b, simd::Steps b_steps, simd::Extent extent,
                 const simd::LowerTriangle& a) {
  const int64_t width = size_of(a.dtype);
  const int64_t pitch = simd::substitution_panel(a.dtype);
  const int64_t bytes = extent.rows * pitch * width;
  uint8_t* panel = aicpu::scratch(bytes);
  if (extent.cols < pitch) std::memset(panel, 0, bytes);
  simd::copy_strided(panel, {1, pitch}, b, b_steps, extent, width);
  simd::substitute(panel, extent, a);
  simd::copy_strided(x, x_steps, panel, {1, pitch}, extent, width);
}

void triangular_solve(aicpu::Shard shard, uint8_t* x, uint8_t* a, uint8_t* b, uint8_t* tiling_data) {
  const auto& tiling = *reinterpret_cast<const TriangularSolveTiling*>(tiling_data);
  const int64_t width = size_of(tiling.dtype);
  const int64_t panel_cols = simd::substitution_panel(tiling.dtype);
  const int64_t panels = ceil_div(tiling.cols, panel_cols);
  const Range share = share_of(product(tiling.batch) * panels, shard.index, shard.count);
  for (int64_t item = share.begin; item < share.end; ++item) {
    const Odometer matrix(tiling.batch, item / panels);
    const int64_t first = item % panels * panel_cols;
    const auto start = [&](uint8_t* data, const MatrixBatch& layout, int64_t col) {
      return data + (matrix.offset(layout.strides.data()) + col * layout.steps.col) * width;
    };
    const simd::Extent extent{std::min(panel_cols, tiling.cols - first), tiling.size};
    solve_panel(start(x, tiling.x, first), tiling.x.steps, start(b, tiling.b, first), tiling.b.steps, extent,
                {start(a, tiling.a, 0), tiling.a.steps, tiling.dtype, tiling.unit});
  }
}

}  // namespace opapi::kernels
