// The products inside matrix factorisations, which update float or double matrices where they are.
#pragma once

#include "opapi/matrix.h"

namespace opapi::simd {

// out += alpha * left * right, for plain matrices of one dtype. `out` has contiguous columns, and shares no element
// with the operands.
void add_product(const Matrix& out, const Matrix& left, const Matrix& right, double alpha);

// The same for one column. Either the rows or the columns of `left` are contiguous. If its rows are, so is `right`;
// if its columns are, so is `out`.
void add_matvec(const Matrix& out, const Matrix& left, const Matrix& right, double alpha);

// (x, y) = (cosine * x + sine * y, cosine * y - sine * x)
void rotate(double* x, double* y, int64_t count, double cosine, double sine);

}  // namespace opapi::simd
