#include "op_kernel/linalg/aicpu/triangular_solve.h"

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/tiling.h"
#include "op_host/linalg/triangular_solve.ops.h"

namespace opapi::ops {
namespace {

Tensor batch_of(const Tensor& matrices) { return matrices.select(-1, 0).select(-1, 0); }

Tensor reversed(const Tensor& tensor, int dim) {
  return tensor.narrow(dim, tensor.size(dim) - 1, tensor.size(dim), -1);
}

void solve_lower(Plan& plan, const Tensor& x, const Tensor& a, const Tensor& b, bool unit) {
  const auto layout = [](const Tensor& matrices) {
    return kernels::MatrixBatch{batch_of(matrices).strides, {matrices.stride(-1), matrices.stride(-2)}};
  };
  const kernels::TriangularSolveTiling tiling{batch_of(x).shape, layout(x),  layout(a), layout(b),
                                              x.size(-2),        x.size(-1), x.dtype,   unit};
  const int64_t panels = product(tiling.batch) * ceil_div(tiling.cols, simd::substitution_panel(x.dtype));
  plan.launch(aicpu_kernel<kernels::triangular_solve>("TriangularSolve"),
              {blocks_for(panels, std::min(panels * tiling.size, int64_t{1} << 20) * tiling.size)}, {x, a, b}, tiling);
}

}  // namespace

void TriangularSolve(Plan& plan, const Tensor& self, const Tensor& A, bool upper, bool transpose, bool unitriangular,
                     const Tensor& xOut, const std::optional<Tensor>& mOut) {
  for (const Tensor& tensor : {A, xOut, mOut.value_or(xOut)}) require_same_dtype(tensor, self);
  require(!unitriangular || self.empty() || self.dtype == DType::kF32, "unitriangular needs self of ", DType::kF32,
          ", got ", self.dtype);
  require_rank(self, 2, 8);
  require_rank(A, 2, 8);
  const int64_t size = self.size(-2);
  require(A.size(-1) == size && A.size(-2) == size, A, " must be square with the ", size, " rows of self, got ",
          A.shape);
  Dims shape = broadcast_shape(batch_of(self), batch_of(A));
  shape.push_back(size);
  shape.push_back(size);
  if (mOut) require_shape(*mOut, shape);
  const Dims square = shape;
  shape.back() = self.size(-1);
  require_shape(xOut, shape);

  const Tensor matrices = apart_from(plan, A, xOut).broadcast_to(square);
  const Tensor a = transpose ? matrices.transpose(-1, -2) : matrices;
  const Tensor b = apart_from(plan, self, xOut, true).broadcast_to(shape);
  // An upper system read backwards is a lower one.
  if (upper == transpose) {
    solve_lower(plan, xOut, a, b, unitriangular);
  } else {
    solve_lower(plan, reversed(xOut, -2), reversed(reversed(a, -1), -2), reversed(b, -2), unitriangular);
  }
  if (mOut) copy(plan, *mOut, matrices);
}

}  // namespace opapi::ops
