// LU and Cholesky.
#include "op_kernel/linalg/aicpu/eigen.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "op_kernel/common/iteration.h"
#include "op_kernel/linalg/aicpu/factorisations.h"

namespace opapi::kernels {
namespace {

using Swaps = Eigen::Transpositions<Eigen::Dynamic>;

// Calls finish(index, lu, swaps, is_odd) for each matrix of the shard.
template <class T, class Finish>
void for_each_lu(aicpu::Shard shard, uint8_t* work, const FactorTiling& tiling, const Finish& finish) {
  Swaps swaps(tiling.rows);
  const Range share = share_of(tiling.batches, shard.index, shard.count);
  for (int64_t index = share.begin; index < share.end; ++index) {
    View<T> lu = member<T>(work, index, tiling.rows, tiling.rows, tiling.pitch);
    int count = 0;
    Eigen::internal::partial_lu_inplace(lu, swaps, count);
    finish(index, lu, swaps, count % 2 != 0);
  }
}

template <class T>
void invert(aicpu::Shard shard, uint8_t* out, uint8_t* work, const FactorTiling& tiling) {
  const int64_t size = tiling.rows;
  Eigen::PermutationMatrix<Eigen::Dynamic> order;
  for_each_lu<T>(shard, work, tiling, [&](int64_t index, const View<T>& lu, const Swaps& swaps, bool /*is_odd*/) {
    check((lu.diagonal().array() != T{0}).all(), ACL_ERROR_RT_AICPU_EXCEPTION,
          "self must be invertible, got a singular matrix at batch index ", index);
    View<T> x = member<T>(out, index, size, size, size);
    order = swaps;
    std::fill_n(x.data(), size * size, T{0});
    for (int64_t col = 0; col < size; ++col) x(order.indices()[col], col) = 1;
    lu.template triangularView<Eigen::UnitLower>().solveInPlace(x);
    lu.template triangularView<Eigen::Upper>().solveInPlace(x);
  });
}

template <class T, class Sign>
void take_logs(aicpu::Shard shard, uint8_t* signs, uint8_t* logs, uint8_t* work, const FactorTiling& tiling) {
  for_each_lu<T>(shard, work, tiling, [&](int64_t index, const View<T>& lu, const Swaps& /*swaps*/, bool is_odd) {
    Sign sign = is_odd ? -1 : 1;
    double log = 0;
    for (const Sign pivot : lu.diagonal()) {
      const double size = std::abs(pivot);
      sign *= size == 0 ? Sign{0} : std::isinf(size) ? Sign{std::copysign(1, std::real(pivot))} : pivot / size;
      log += std::log(size);
    }
    reinterpret_cast<Sign*>(signs)[index] = sign == Sign{0} ? Sign{0} : sign;  // Never -0.
    reinterpret_cast<double*>(logs)[index] = log;
  });
}

// For each element below the diagonal, and its mirror image.
template <class Visit>
void for_each_pair(View<float>& matrix, const Visit& visit) {
  for (int64_t col = 0; col < matrix.cols(); ++col) {
    for (int64_t row = col + 1; row < matrix.rows(); ++row) visit(matrix(row, col), matrix(col, row));
  }
}

}  // namespace

void inverse(aicpu::Shard shard, uint8_t* out, uint8_t* work, uint8_t* tiling_data) {
  const auto& tiling = *reinterpret_cast<const FactorTiling*>(tiling_data);
  if (is_complex(tiling.dtype)) return invert<std::complex<double>>(shard, out, work, tiling);
  (tiling.dtype == DType::kF32 ? invert<float> : invert<double>)(shard, out, work, tiling);
}

void log_determinant(aicpu::Shard shard, uint8_t* signs, uint8_t* logs, uint8_t* work, uint8_t* tiling_data) {
  using Complex = std::complex<double>;
  const auto& tiling = *reinterpret_cast<const FactorTiling*>(tiling_data);
  if (is_complex(tiling.dtype)) return take_logs<Complex, Complex>(shard, signs, logs, work, tiling);
  (tiling.dtype == DType::kF32 ? take_logs<float, double> : take_logs<double, double>)(shard, signs, logs, work,
                                                                                       tiling);
}

void cholesky(aicpu::Shard shard, uint8_t* work, uint8_t* tiling_data) {
  const auto& tiling = *reinterpret_cast<const FactorTiling*>(tiling_data);
  const Range share = share_of(tiling.batches, shard.index, shard.count);
  for (int64_t index = share.begin; index < share.end; ++index) {
    View<float> matrix = member<float>(work, index, tiling.rows, tiling.rows, tiling.pitch);
    if (tiling.mirrored) for_each_pair(matrix, [](float& lower, float& upper) { lower = upper; });
    const int64_t failed = Eigen::internal::llt_inplace<float, Eigen::Lower>::blocked(matrix);
    check(failed < 0, ACL_ERROR_RT_AICPU_EXCEPTION, "self must be positive definite, got a matrix at batch index ",
          index, " whose leading minor of order ", failed + 1, " is not");
    if (tiling.mirrored) {
      for_each_pair(matrix, [](float& lower, float& upper) { upper = std::exchange(lower, 0); });
    } else {
      for (int64_t col = 1; col < tiling.rows; ++col) std::fill_n(&matrix(0, col), col, 0.0F);
    }
  }
}

}  // namespace opapi::kernels
