#include "op_kernel/matmul/matmul.h"

namespace opapi::kernels {
namespace {

template <class T>
void dot_rows(aicpu::Shard shard, T* out, const T* matrix, const T* vector, const MatvecTiling& tiling) {
  constexpr int64_t kChains = 4;  // Sums that do not wait for each other.
  const int64_t end = tiling.rows * (shard.index + 1) / shard.count;
  for (int64_t row = tiling.rows * shard.index / shard.count; row < end; ++row) {
    const T* const elements = matrix + row * tiling.depth;
    T sums[kChains] = {};
    int64_t k = 0;
    for (; k + kChains <= tiling.depth; k += kChains) {
#pragma GCC unroll 4
      for (int64_t chain = 0; chain < kChains; ++chain) sums[chain] += elements[k + chain] * vector[k + chain];
    }
    for (; k < tiling.depth; ++k) sums[0] += elements[k] * vector[k];
    out[row] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
}

}  // namespace

void wide_matvec(aicpu::Shard shard, uint8_t* out, uint8_t* matrix, uint8_t* vector, uint8_t* tiling) {
  const auto& data = *reinterpret_cast<const MatvecTiling*>(tiling);
  const auto run = [&]<class T>(T) {
    dot_rows(shard, reinterpret_cast<T*>(out), reinterpret_cast<T*>(matrix), reinterpret_cast<T*>(vector), data);
  };
  // Unsigned, so that integers wrap.
  data.dtype == DType::kF64 ? run(double{}) : run(uint64_t{});
}

}  // namespace opapi::kernels
