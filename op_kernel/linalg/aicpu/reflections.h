// Products of Householder reflections, which QR and SVD share.
#pragma once

#include "op_kernel/linalg/aicpu/eigen.h"

namespace opapi::kernels {

// Divides by a power of two near the largest element, so that squares neither overflow nor vanish, and returns it.
template <class T>
[[gnu::visibility("hidden")]] auto normalise(View<T> matrix) {
  using Real = typename Eigen::NumTraits<T>::Real;
  const Real largest = matrix.size() == 0 ? 0 : matrix.cwiseAbs().maxCoeff();
  if (largest == 0 || !std::isfinite(largest) || (largest > Real{0x1p-10} && largest < Real{0x1p20})) return Real{1};
  const Real scale = std::ldexp(Real{1}, std::max(std::ilogb(largest), std::numeric_limits<Real>::min_exponent));
  matrix *= 1 / scale;
  return scale;
}

// Leaves R in the upper triangle, and below it the reflections whose product is Q.
template <class T>
[[gnu::visibility("hidden")]] void triangulate(View<T> matrix, Column<T>& coefficients);

// x = Q * x. If x starts as the identity's first columns, the zeros that stay are skipped.
template <class T>
[[gnu::visibility("hidden")]] void apply_q(View<T> x, View<T> reflections, const Column<T>& coefficients,
                                           bool is_identity);

}  // namespace opapi::kernels
