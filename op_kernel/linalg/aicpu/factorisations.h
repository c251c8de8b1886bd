// Factorisations of a batch of matrices. Every matrix is stored by columns, and `work` holds the inputs, which are
// overwritten. The dtype is float, double or complex128, as far as a kernel does not narrow that.
#pragma once

#include "aicpu/scheduler.h"
#include "opapi/dtype.h"

namespace opapi::kernels {

struct FactorTiling {
  int64_t batches;
  int64_t rows;
  int64_t cols;
  int64_t pitch;  // From one column of `work` to the next.
  DType dtype;
  bool full;      // Orthogonal factors are square.
  bool single;    // The results will be rounded to float, or less.
  bool mirrored;  // Cholesky reads and writes the upper triangle.
};

// Float, double or complex double.
void inverse(aicpu::Shard shard, uint8_t* out, uint8_t* work, uint8_t* tiling);

// `logs` is double, and so is `signs` unless the matrices are complex.
void log_determinant(aicpu::Shard shard, uint8_t* signs, uint8_t* logs, uint8_t* work, uint8_t* tiling);

// Float. Reads one triangle, and leaves the factor in its place.
void cholesky(aicpu::Shard shard, uint8_t* work, uint8_t* tiling);

// Leaves R. `q` is optional.
void qr(aicpu::Shard shard, uint8_t* q, uint8_t* work, uint8_t* tiling);

// Double or complex128, with no more columns than rows. `sigma` is double, and `u` and `v` are optional.
void svd(aicpu::Shard shard, uint8_t* sigma, uint8_t* u, uint8_t* v, uint8_t* work, uint8_t* tiling);

}  // namespace opapi::kernels
