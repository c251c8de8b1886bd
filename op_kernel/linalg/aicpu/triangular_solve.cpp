#include "op_kernel/linalg/aicpu/triangular_solve.h"

#include <cstring>

#include "op_kernel/common/iteration.h"
#include "opapi/arithmetic.h"

namespace opapi::kernels {

void triangular_solve(aicpu::Shard shard, uint8_t* x, uint8_t* a, uint8_t* b, uint8_t* tiling_data) {
  const auto& tiling = *reinterpret_cast<const TriangularSolveTiling*>(tiling_data);
  const int64_t width = size_of(tiling.dtype);
  const int64_t panel_cols = simd::substitution_panel(tiling.dtype);
  const int64_t panels = ceil_div(tiling.cols, panel_cols);
  const int64_t panel_bytes = tiling.size * panel_cols * width;
  uint8_t* panel = aicpu::scratch(panel_bytes);
  const Range share = share_of(product(tiling.batch) * panels, shard.index, shard.count);
  for (int64_t item = share.begin; item < share.end; ++item) {
    const Odometer matrix(tiling.batch, item / panels);
    const int64_t first = item % panels * panel_cols;
    const auto start = [&](uint8_t* data, const MatrixBatch& layout, int64_t col) {
      return data + (matrix.offset(layout.strides.data()) + col * layout.steps.col) * width;
    };
    const simd::Extent extent{std::min(panel_cols, tiling.cols - first), tiling.size};
    if (extent.cols < panel_cols) std::memset(panel, 0, panel_bytes);
    simd::copy_strided(panel, {1, panel_cols}, start(b, tiling.b, first), tiling.b.steps, extent, width);
    simd::substitute(panel, extent, {start(a, tiling.a, 0), tiling.a.steps, tiling.dtype, tiling.unit});
    simd::copy_strided(start(x, tiling.x, first), tiling.x.steps, panel, {1, panel_cols}, extent, width);
  }
}

}  // namespace opapi::kernels
