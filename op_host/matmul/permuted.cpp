// Products whose operands and results have their axes in other orders.
#include <algorithm>
#include <string>

#include "op_host/matmul/cube_tiling.h"
#include "op_host/matmul/permuted.ops.h"
#include "op_host/matmul/product.h"
#include "op_host/matmul/quant.h"
#include "op_host/reduce/reduction.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

constexpr int64_t kMaxSide = 65535;

// Whether the order is `swapped`, which it must be unless it may be, and is, the natural one.
bool is_swapped(const char* parameter, IntArray order, const Dims& swapped, bool may_be_natural = true) {
  if (std::ranges::equal(order, swapped)) return true;
  require(may_be_natural && std::ranges::equal(order, Dims{0, 1, 2}), parameter, " must be ",
          may_be_natural ? "[0, 1, 2] or " : "", swapped, ", got ", order);
  return false;
}

// Renames the indices to a, b, c... in the order in which they first appear.
std::string canonical(std::string_view equation) {
  std::string seen;
  std::string text;
  for (const char letter : equation) {
    const bool is_index = (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z';
    if (is_index && seen.find(letter) == std::string::npos) seen += letter;
    if (letter != ' ') text += is_index ? static_cast<char>('a' + seen.find(letter)) : letter;
  }
  return text;
}

// Unsigned products and sums wrap to the same bits as signed ones, which the vector core has.
Tensor as_signed(const Tensor& tensor) {
  if (!kUnsignedTypes.contains(tensor.dtype)) return tensor;
  return tensor.reinterpret(tensor.dtype == DType::kU16   ? DType::kI16
                            : tensor.dtype == DType::kU32 ? DType::kI32
                                                          : DType::kI64);
}

}  // namespace

void TransposeBatchMatMul(Plan& plan, const Tensor& x1, const Tensor& x2, const std::optional<Tensor>& bias,
                          const std::optional<Tensor>& scale, IntArray permX1, IntArray permX2, IntArray permY,
                          int8_t cubeMathType, int32_t batchSplitFactor, const Tensor& out) {
  require(!bias, "bias is reserved and must be null");
  for (const Tensor* tensor : {&x1, &x2, &out}) require_rank(*tensor, 3, 3);
  const bool swaps_x1 = is_swapped("permX1", permX1, {1, 0, 2});
  const bool swaps_x2 = is_swapped("permX2", permX2, {0, 2, 1});
  is_swapped("permY", permY, {1, 0, 2}, false);
  const Tensor left = x1.permute(permX1);
  const Tensor right = x2.permute(permX2);
  const int64_t batches = left.size(0);
  const int64_t rows = left.size(1);
  const int64_t cols = right.size(2);
  require(right.size(0) == batches, x2, " must have the ", batches, " batches of x1, got ", x2.shape);
  product_shape(left, right);
  require(batchSplitFactor == 1 || (batchSplitFactor > 1 && batches > 0 && batches % batchSplitFactor == 0 && !scale),
          "batchSplitFactor must divide the ", batches, " batches, and be 1 with a scale, got ", batchSplitFactor);

  require_same_dtype(x2, x1);
  const DType dtype = x1.dtype;
  require(!scale || dtype == DType::kF16, "scale needs operands of ", DType::kF16, ", got ", dtype);
  require(out.dtype == (scale ? DType::kI8 : dtype), out, " must have the dtype ", scale ? DType::kI8 : dtype, ", got ",
          out.dtype);
  if (capabilities().matmul.limits_permuted_products) {
    const bool is_plain = !scale && batchSplitFactor == 1;
    require(std::min(batches, cols) > 0 && std::max(batches, scale ? batches * cols : cols) <= kMaxSide, x2,
            " needs B and N, and with a scale their product, in [1, ", kMaxSide, "], got ", x2.shape);
    require((swaps_x1 && is_plain) || left.size(2) * (swaps_x1 ? batches : 1) <= kMaxSide, x1,
            " must have rows of up to ", kMaxSide, " elements, got ", x1.shape);
    require(!swaps_x2 || (swaps_x1 && is_plain),
            "permX2 [0, 2, 1] needs permX1 [1, 0, 2], no scale and a batchSplitFactor of 1 on ", chip().name);
  }

  const int64_t members = batches / batchSplitFactor;
  require_shape(out, scale                  ? Dims{rows, 1, batches * cols}
                     : batchSplitFactor > 1 ? Dims{batchSplitFactor, rows, members * cols}
                                            : Dims{rows, batches, cols});
  if (scale) require_shape(*scale, {batches * cols});
  const ProductOptions options{.precision = cube_precision(cubeMathType, x1.dtype, x2.dtype)};
  if (out.empty()) return;
  if (batchSplitFactor > 1) {
    return multiply_matrices(plan, out.split_dim(2, cols).transpose(1, 2), left.split_dim(0, members),
                             right.split_dim(0, members), options);
  }
  const Tensor sums = scale ? plan.temporary({rows, batches, cols}, DType::kF32) : out;
  multiply_matrices(plan, sums.transpose(0, 1), left, right, options);
  if (scale) quantize(plan, out, sums.reshape(out.shape), *scale);
}

void TransposeBatchMatMulWeightNz(Plan& plan, const Tensor& x1, const Tensor& x2, const std::optional<Tensor>& bias,
                                  const std::optional<Tensor>& scale, IntArray permX1, IntArray permX2, IntArray permY,
                                  int8_t cubeMathType, int32_t batchSplitFactor, const Tensor& out) {
  require(x2.format == ACL_FORMAT_FRACTAL_NZ, x2, " must have the format FRACTAL_NZ, got format ",
          static_cast<int>(x2.format));
  require_rank(x2, 3, 3);
  require(x2.size(1) != 1 && x2.size(2) != 1, x2, " must not have K or N of 1, got ", x2.shape);
  if (capabilities().matmul.limits_permuted_products) {
    require(x2.size(1) % kFractalSide == 0 && x2.size(2) % kFractalSide == 0, x2,
            " needs K and N that are multiples of 16, got ", x2.shape);
    require(!is_swapped("permX2", permX2, {0, 2, 1}), "permX2 must be [0, 1, 2] on ", chip().name);
  }
  TransposeBatchMatMul(plan, x1, x2, bias, scale, permX1, permX2, permY, cubeMathType, batchSplitFactor, out);
}

void Einsum(Plan& plan, const TensorList& tensors, std::string_view equation, const Tensor& output) {
  const std::string form = canonical(equation);
  const bool is_outer = form == "a,b->ab";
  require(is_outer || form == "abcd,abced->abce",
          "equation must be \"a,b->ab\" or \"abcd,abced->abce\", with any letters, got \"", equation, "\"");
  require(tensors.size() == 2, "tensors must have 2 members, got ", tensors.size());
  for (const Tensor& tensor : tensors) require_same_dtype(tensor, output);
  const Tensor first = as_signed(tensors[0]);
  const Tensor second = as_signed(tensors[1]);
  const Tensor out = as_signed(output);
  require_rank(first, is_outer ? 1 : 4, is_outer ? 1 : 4);
  require_rank(second, is_outer ? 1 : 5, is_outer ? 1 : 5);
  Formula f(plan, out.dtype);
  if (is_outer) return f.write(out, f(first.unsqueeze(1)) * second);

  const Dims shape{first.size(0), first.size(1), first.size(2), second.size(3), first.size(3)};
  require_shape(second, shape);
  require(!second.empty(), second, " must not be empty, got ", second.shape);
  require_shape(out, std::span(shape).first(4));
  if (is_float(out.dtype)) return multiply_matrices(plan, out.unsqueeze(3), first.unsqueeze(3), second.transpose(3, 4));
  Reduction(plan, shape, 4).sum(f(first.unsqueeze(3)) * second, out.unsqueeze(4));
}

}  // namespace opapi::ops
