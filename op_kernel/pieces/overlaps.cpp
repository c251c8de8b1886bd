#include "op_kernel/pieces/overlaps.h"

#include "ascendc/core.h"
#include "op_kernel/common/iteration.h"
#include "op_kernel/pieces/add_run.h"

namespace opapi::kernels {
namespace {

void add_matrix(float* sums, const float* terms, const OverlapLoop rows, const OverlapLoop cols) {
  for (int64_t row = 0; row < rows.count; ++row, sums += rows.sum_step, terms += rows.term_step) {
    if (cols.sum_step == 1 && cols.term_step == 1) {
      add_run(sums, terms, cols.count);
      continue;
    }
#pragma GCC unroll 2
    for (int64_t col = 0; col < cols.count; ++col) sums[col * cols.sum_step] += terms[col * cols.term_step];
  }
}

}  // namespace

__global__ __aicore__ void sum_overlaps(GM_ADDR sum_data, GM_ADDR term_data, GM_ADDR tiling_data) {
  GET_TILING_DATA_WITH_STRUCT(OverlapsTiling, tiling, tiling_data);
  const auto [outer, inner, rows, cols] = tiling.loops;
  const Range planes = share_of(tiling.planes, AscendC::GetBlockIdx(), AscendC::GetBlockNum());
  for (int64_t plane = planes.begin; plane < planes.end; ++plane) {
    float* const sums = reinterpret_cast<float*>(sum_data) + plane * tiling.sums_per_plane;
    const float* const terms = reinterpret_cast<const float*>(term_data) + plane * tiling.terms_per_plane;
    std::fill_n(sums, tiling.sums_per_plane, 0.0F);
    for (int64_t i = 0; i < outer.count; ++i) {
      for (int64_t j = 0; j < inner.count; ++j) {
        add_matrix(sums + i * outer.sum_step + j * inner.sum_step, terms + i * outer.term_step + j * inner.term_step,
                   rows, cols);
      }
    }
  }
}

}  // namespace opapi::kernels
