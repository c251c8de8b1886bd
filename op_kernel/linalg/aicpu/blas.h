// The large steps of a factorisation, on the host's widest SIMD and its threads. Matrices are plain, of float or
// double, and an output has contiguous rows or columns.
#pragma once

#include "opapi/matrix.h"

namespace opapi::kernels::blas {

struct Triangle {
  Matrix matrix;  // Need not be square.
  bool lower;
  bool unit;  // The diagonal counts as ones.

  Triangle transposed() const { return {matrix.transposed(), !lower, unit}; }
};

// out += alpha * left * right
void add_product(const Matrix& out, const Matrix& left, const Matrix& right, double alpha);
void add_product(const Matrix& out, const Triangle& left, const Matrix& right, double alpha);

// The same for the lower triangle of `out`. Elements just above the diagonal change too.
void add_lower_product(const Matrix& out, const Matrix& left, const Matrix& right, double alpha);

// x = inverse(a) * x
void solve(const Triangle& a, const Matrix& x);

}  // namespace opapi::kernels::blas
