// The products of float matrices, with and without a term to add.
#include <limits>

#include <array>

#include "executor/formats.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/formula.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/formats/nz.h"
#include "op_host/matmul/cube_tiling.h"
#include "op_host/matmul/matmul.ops.h"
#include "op_host/matmul/product.h"
#include "op_host/reduce/reduction.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

void require_ranks(const Tensor& left, int left_rank, const Tensor& right, int right_rank) {
  require_rank(left, left_rank, left_rank);
  require_rank(right, right_rank, right_rank);
}

void require_wide_fractals(const Tensor& weight) {
  require(!is_nz(weight) || (weight.size(-1) != 1 && weight.size(-2) != 1), weight,
          " in FRACTAL_NZ must not have k or n of 1, got ", weight.shape);
}

const Tensor& required_nz(Plan& plan, const Tensor& weight, int rank) {
  require(weight.format == ACL_FORMAT_FRACTAL_NZ, weight,
          " must have the format FRACTAL_NZ, which aclnnTransMatmulWeight gives it, got format ",
          static_cast<int>(weight.format));
  require_rank(weight, rank, rank);
  require_wide_fractals(weight);
  require_nz_storage(plan, weight);
  return weight;
}

void add_product(Plan& plan, const Tensor& out, const Tensor& left, const Tensor& right, int8_t cube_math_type,
                 ProductOptions options = {}) {
  require_shape(out, product_shape(left, right));
  options.precision = cube_precision(cube_math_type, left.dtype, right.dtype);
  const DType written = cube_result(cube_math_type, left.dtype, right.dtype, out.dtype);
  const Tensor first = at_precision(plan, left, options.precision);
  const Tensor second = at_precision(plan, right, options.precision);
  if (written == out.dtype || options.alpha == 0) return multiply_matrices(plan, out, first, second, options);
  const Tensor products = plan.temporary(out.shape, written);
  multiply_matrices(plan, products, first, second, {.precision = options.precision});
  Formula f(plan, DType::kF32);
  const Value term = scaled(f(products), options.alpha);
  const Tensor addend = options.addend != nullptr ? options.addend->broadcast_to(out.shape) : out;
  f.write(out, options.addend != nullptr && options.beta != 0 ? add_scaled(term, f(addend), f(options.beta)) : term);
}

// Where the product is empty, so is `out`, in any shape.
bool is_idle(const Tensor& out, const Tensor& left, const Tensor& right, const Tensor& addend) {
  const Dims shape = product_shape(left, right);
  broadcast_shape(shape, addend);
  return out.empty() && product(shape) == 0;
}

// As in CANN, one within a float's epsilon of 0 counts as 0.
float factor_of(const Scalar& scalar) {
  require_castable(scalar, DType::kF32);
  const auto factor = scalar.as<float>();
  return std::abs(factor) <= std::numeric_limits<float>::epsilon() ? 0 : factor;
}

ProductOptions plus(const Tensor& addend, const Scalar& beta, const Scalar& alpha) {
  return {.alpha = factor_of(alpha), .beta = factor_of(beta), .addend = &addend};
}

void require_fp32_addition(int8_t cube_math_type) {
  if (!capabilities().cube.multiplies_fp32) require_math_type(cube_math_type, kKeepWithFp32Result, kUseHf32);
}

Tensor reshaped(Plan& plan, const Tensor& tensor, const Dims& shape) {
  return (tensor.can_reshape(shape) ? tensor : clone(plan, tensor)).reshape(shape);
}

// For integers and double, exactly.
Tensor wide_matvec(Plan& plan, const Tensor& mat, const Tensor& vec, DType dtype) {
  constexpr int64_t kFewRows = 8;  // They do not repay a wide copy of the vector.
  const Tensor wide = mat.size(0) < kFewRows ? vec : contiguous(plan, vec, dtype);
  const Reduction along_rows(plan, mat.shape, 1);
  const Tensor sums = along_rows.temporary(dtype);
  Formula f(plan, dtype);
  along_rows.sum(f(mat) * wide, sums);
  return sums.select(1, 0);
}

}  // namespace

void Matmul(Plan& plan, const Tensor& self, const Tensor& mat2, const Tensor& out, int8_t cube_math_type) {
  require_rank(self, 1, 6);
  require_rank(mat2, 1, 6);
  if (is_nz(mat2) && is_half(self.dtype) && is_half(mat2.dtype)) require_same_dtype(mat2, self);

  // A vector takes part as one row or one column. The product then takes the shape of `out`, whatever that is.
  const Tensor left = self.rank() == 1 ? self.unsqueeze(0) : self;
  const Tensor right = mat2.rank() == 1 ? mat2.unsqueeze(1) : mat2;
  const Dims shape = product_shape(left, right);
  check(out.numel() == product(shape), ACLNN_ERR_INNER_NULLPTR, out, " must have as many elements as shape ", shape,
        ", got ", out.shape);
  if (self.rank() == 1 && mat2.rank() == 1) return multiply_matrices(plan, out.reshape(shape), left, right);
  const bool is_direct = out.can_reshape(shape);
  const Tensor target = is_direct ? out.reshape(shape) : plan.temporary(shape, out.dtype);
  add_product(plan, target, left, right, cube_math_type);
  if (!is_direct) copy(plan, out, target.reshape(out.shape));
}

void Mm(Plan& plan, const Tensor& self, const Tensor& mat2, const Tensor& out, int8_t cube_math_type) {
  require_ranks(self, 2, mat2, 2);
  add_product(plan, out, self, mat2, cube_math_type);
}

void MatmulWeightNz(Plan& plan, const Tensor& self, const Tensor& mat2, const Tensor& out, int8_t cube_math_type) {
  require_rank(self, 2, 2);
  require(cube_math_type != kKeepDType || self.dtype != DType::kF32 || out.dtype != DType::kF16, out,
          " must not be narrower than ", self, " with cubeMathType 0 (KEEP_DTYPE), got ", out.dtype);
  Matmul(plan, self, required_nz(plan, mat2, 2), out, cube_math_type);
}

void Mv(Plan& plan, const Tensor& self, const Tensor& vec, const Tensor& out, int8_t cube_math_type) {
  if (!self.empty()) require_same_dtype(vec, self);
  require_same_dtype(out, vec);
  require_ranks(self, 2, vec, 1);
  require_shape(out, {self.size(0)});
  Matmul(plan, self, vec, out, cube_math_type);
}

void BatchMatMul(Plan& plan, const Tensor& self, const Tensor& mat2, const Tensor& out, int8_t cube_math_type) {
  require_ranks(self, 3, mat2, 3);
  require_wide_fractals(mat2);
  add_product(plan, out, self, mat2, cube_math_type);
}

void BatchMatMulWeightNz(Plan& plan, const Tensor& self, const Tensor& mat2, const Tensor& out, int8_t cube_math_type) {
  require_same_dtype(mat2, self);
  if (out.dtype != DType::kF32) require_same_dtype(out, self);
  // This operator has the mode on every chip, and for its dtypes it is the same as the first.
  BatchMatMul(plan, self, required_nz(plan, mat2, 3), out,
              cube_math_type == kKeepWithFp32Result ? int8_t{kKeepDType} : cube_math_type);
}

void Addmm(Plan& plan, const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
           const Scalar& alpha, const Tensor& out, int8_t cube_math_type) {
  require_ranks(mat1, 2, mat2, 2);
  require_fp32_addition(cube_math_type);
  if (is_idle(out, mat1, mat2, self)) return;
  add_product(plan, out, mat1, mat2, cube_math_type, plus(self, beta, alpha));
}

void AddmmWeightNz(Plan& plan, const Tensor& self, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
                   const Scalar& alpha, const Tensor& out, int8_t cube_math_type) {
  require_same_dtype(mat2, mat1);
  Addmm(plan, self, mat1, required_nz(plan, mat2, 2), beta, alpha, out, cube_math_type);
}

void Baddbmm(Plan& plan, const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
             const Scalar& alpha, const Tensor& out, int8_t cube_math_type) {
  require_ranks(batch1, 3, batch2, 3);
  require_fp32_addition(cube_math_type);
  ProductOptions options = plus(self, beta, alpha);
  options.alpha = alpha.as<float>();  // However small.
  add_product(plan, out, batch1, batch2, cube_math_type, options);
}

// The batch joins the axis that is summed over.
void Addbmm(Plan& plan, const Tensor& self, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
            const Scalar& alpha, const Tensor& out, int8_t cube_math_type) {
  require_ranks(batch1, 3, batch2, 3);
  const Dims shape = product_shape(batch1, batch2);
  const int64_t depth = batch1.size(2);
  const int64_t batches = out.empty() ? 0 : shape[0];
  const Tensor left = batch1.broadcast_to({shape[0], shape[1], depth}).narrow(0, 0, batches).transpose(0, 1);
  const Tensor right = batch2.broadcast_to({shape[0], depth, shape[2]}).narrow(0, 0, batches);
  add_product(plan, out, reshaped(plan, left, {shape[1], batches * depth}),
              reshaped(plan, right, {batches * depth, shape[2]}), cube_math_type, plus(self, beta, alpha));
}

void Gemm(Plan& plan, const Tensor& a, const Tensor& b, const Tensor& c, float alpha, float beta, int64_t transpose_a,
          int64_t transpose_b, const Tensor& out, int8_t cube_math_type) {
  require_ranks(a, 2, b, 2);
  const Tensor left = transpose_a != 0 ? a.transpose(0, 1) : a;
  const Tensor right = transpose_b != 0 ? b.transpose(0, 1) : b;
  if (!is_idle(out, left, right, c))
    add_product(plan, out, left, right, cube_math_type, {.alpha = alpha, .beta = beta, .addend = &c});
}

void Addmv(Plan& plan, const Tensor& self, const Tensor& mat, const Tensor& vec, const Scalar& alpha,
           const Scalar& beta, const Tensor& out, int8_t cube_math_type) {
  require_ranks(mat, 2, vec, 1);
  const Tensor column = vec.unsqueeze(1);
  require_shape(out, {product_shape(mat, column)[0]});
  const Tensor addend = self.broadcast_to(out.shape);
  const DType dtype = promote_types(promote(mat, vec), self.dtype);
  require_castable(dtype, out);
  constexpr DTypeSet kCubeTypes = kHalfTypes | DTypeSet{DType::kF32};
  if (std::ranges::all_of(std::array{&self, &mat, &vec, &out},
                          [&](auto* it) { return kCubeTypes.contains(it->dtype); })) {
    return add_product(plan, out.unsqueeze(1), mat, column, cube_math_type, plus(addend.unsqueeze(1), beta, alpha));
  }
  const bool is_exact = !is_float(dtype) && !is_float(out.dtype);
  Formula f(plan, is_exact ? DType::kI64 : DType::kF64);
  require_castable(beta, f.dtype());
  require_castable(alpha, f.dtype());
  const Value term = f(wide_matvec(plan, mat, vec, f.dtype())) * alpha;
  write_cast(out, out.shape, beta.equals(0) ? term : term + f(addend) * beta);
}

}  // namespace opapi::ops
