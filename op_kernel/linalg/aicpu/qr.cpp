#include "op_kernel/linalg/aicpu/reflections.h"

#include <Eigen/QR>

#include "op_kernel/common/iteration.h"
#include "op_kernel/linalg/aicpu/factorisations.h"

namespace opapi::kernels {
namespace {

using Complex = std::complex<double>;

// How many reflections are applied as one. Only their products with the rest of a matrix run at full speed.
int64_t block_for(int64_t reflections) { return reflections <= 128 ? 8 : reflections <= 768 ? 16 : 32; }

// Below this many elements, setting up a block costs more than it saves.
constexpr int64_t kLeastForBlocks = 1024;

template <class T>
T* scratch_row(int64_t cols) {
  return reinterpret_cast<T*>(aicpu::scratch(cols * int64_t{sizeof(T)}));
}

template <class T>
void factor(aicpu::Shard shard, uint8_t* q, uint8_t* work, const FactorTiling& tiling) {
  const int64_t count = std::min(tiling.rows, tiling.cols);
  Column<T> coefficients;
  const Range share = share_of(tiling.batches, shard.index, shard.count);
  for (int64_t index = share.begin; index < share.end; ++index) {
    View<T> matrix = member<T>(work, index, tiling.rows, tiling.cols, tiling.pitch);
    const auto scale = normalise(matrix);
    triangulate(matrix, coefficients);
    if (q != nullptr) {
      View<T> basis = member<T>(q, index, tiling.rows, tiling.full ? tiling.rows : count, tiling.rows);
      std::fill_n(basis.data(), basis.size(), T{0});
      basis.diagonal().setOnes();
      apply_q(basis, matrix, coefficients, true);
    }
    for (int64_t col = 0; col < count; ++col) std::fill_n(&matrix(col, col) + 1, tiling.rows - col - 1, T{0});
    if (scale != 1) matrix *= scale;
  }
}

}  // namespace

template <class T>
void triangulate(View<T> matrix, Column<T>& coefficients) {
  coefficients.resize(std::min(matrix.rows(), matrix.cols()));
  Eigen::internal::householder_qr_inplace_blocked<View<T>, Column<T>>::run(
      matrix, coefficients, matrix.size() < kLeastForBlocks ? matrix.cols() : block_for(coefficients.size()),
      scratch_row<T>(matrix.cols()));
  coefficients = coefficients.conjugate();
}

template <class T>
void apply_q(View<T> x, View<T> reflections, const Column<T>& coefficients, bool is_identity) {
  using Block = Eigen::Block<View<T>>;
  const int64_t block = x.size() < kLeastForBlocks ? 1 : block_for(coefficients.size());
  T* const scratch = scratch_row<T>(x.cols());
  for (int64_t end = coefficients.size(); end > 0; end -= block) {
    const int64_t begin = std::max<int64_t>(end - block, 0);
    const int64_t rows = x.rows() - begin;
    Block part = x.bottomRightCorner(rows, x.cols() - (is_identity ? begin : 0));
    const Block vectors = reflections.block(begin, begin, rows, end - begin);
    if (block == 1) {
      part.applyHouseholderOnTheLeft(vectors.col(0).tail(rows - 1), coefficients[begin], scratch);
    } else {
      Eigen::internal::apply_block_householder_on_the_left(part, vectors, coefficients.segment(begin, end - begin),
                                                           true);
    }
  }
}

template void triangulate(View<double>, Column<double>&);
template void triangulate(View<Complex>, Column<Complex>&);
template void apply_q(View<double>, View<double>, const Column<double>&, bool);
template void apply_q(View<Complex>, View<Complex>, const Column<Complex>&, bool);

void qr(aicpu::Shard shard, uint8_t* q, uint8_t* work, uint8_t* tiling_data) {
  const auto& tiling = *reinterpret_cast<const FactorTiling*>(tiling_data);
  if (is_complex(tiling.dtype)) return factor<Complex>(shard, q, work, tiling);
  (tiling.dtype == DType::kF32 ? factor<float> : factor<double>)(shard, q, work, tiling);
}

}  // namespace opapi::kernels
