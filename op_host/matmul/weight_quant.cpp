// A product whose weights are small integers with scales.
#include "op_host/common/elementwise/copy.h"
#include "op_host/matmul/matmul.ops.h"
#include "op_host/matmul/product.h"
#include "op_host/matmul/quant.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

constexpr int64_t kMaxSide = 65535;

// Per tensor, per channel or per group, as [groups, cols].
Tensor table_of(const Tensor& table, int64_t groups, int64_t cols) {
  const bool fits =
      groups == 1
          ? table.numel() == 1 || (table.numel() == cols &&
                                   (table.size(-1) == cols || capabilities().matmul.weight_quant_takes_column_tables))
          : table.shape == Dims{groups, cols};
  require(fits, table, " must have the shape ", Dims{groups, cols}, groups == 1 ? " or one element" : "", ", got ",
          table.shape);
  return (groups == 1 ? table.reshape({1, table.numel()}) : table).broadcast_to({groups, cols});
}

WeightTables tables_of(Plan& plan, const Tensor& x, const Tensor& scale, const std::optional<Tensor>& offset,
                       int64_t group, int64_t cols) {
  const int64_t depth = x.size(-1);
  require(group >= 0 && group % 32 == 0 && group <= depth,
          "antiquantGroupSize must be 0 or a multiple of 32 up to the ", depth, " columns of x, got ", group);
  const int64_t groups = group > 0 ? ceil_div(depth, group) : 1;
  const bool is_packed = is_integer(scale.dtype);
  if (!is_packed) require_same_dtype(scale, x);
  WeightTables tables{table_of(is_packed ? scales_in(scale) : scale, groups, cols), std::nullopt, group};
  if (offset) {
    require_shape(*offset, scale.shape);
    require(offset->dtype == (is_packed ? DType::kI32 : x.dtype), *offset, " must have the dtype ",
            is_packed ? DType::kI32 : x.dtype, ", got ", offset->dtype);
    tables.offsets = table_of(is_packed ? clone(plan, *offset, DType::kF32) : *offset, groups, cols);
  }
  return tables;
}

bool is_transposed(const Tensor& matrix) {
  return matrix.size(-2) > 1 && matrix.size(-1) > 1 && matrix.stride(-2) == 1 && matrix.stride(-1) == matrix.size(-2);
}

void require_fractal_groups(const Tensor& x, const Tensor& weight, int64_t group) {
  constexpr const char* kMode = " for groups of DT_INT4 in FRACTAL_NZ, got ";
  for (const Tensor* operand : {&x, &weight}) {
    require(!is_transposed(*operand), *operand, " must not be transposed", kMode, "strides ", operand->strides);
  }
  require(group % 64 == 0, "antiquantGroupSize must be a multiple of 64", kMode, group);
  if (!capabilities().matmul.weight_quant_limits_sizes) return;
  require(group <= 128, "antiquantGroupSize must be 64 or 128", kMode, group);
  require(weight.size(-2) % group == 0 && weight.size(-1) % 64 == 0, weight, " must have a multiple of ", group,
          " rows and of 64 columns", kMode, weight.shape);
}

}  // namespace

void WeightQuantBatchMatmulV2(Plan& plan, const Tensor& x, const Tensor& weight, const Tensor& antiquant_scale,
                              const std::optional<Tensor>& antiquant_offset, const std::optional<Tensor>& quant_scale,
                              const std::optional<Tensor>& quant_offset, const std::optional<Tensor>& bias, int group,
                              const Tensor& y) {
  const Capabilities::Matmul& rules = capabilities().matmul;
  for (const Tensor* operand : {&x, &weight}) {
    require_rank(*operand, 2, rules.weight_quant_takes_batches ? 6 : 2);
    require(!operand->empty(), *operand, " must not be empty, got shape ", operand->shape);
  }
  const Tensor levels = unpacked(weight, x.size(-1));
  if (levels.dtype == DType::kI4) require_whole_bytes(levels);
  require_shape(y, product_shape(x, levels));
  const int64_t cols = levels.size(-1);
  require(!rules.weight_quant_limits_sizes || std::max(cols, x.size(-1)) <= kMaxSide, weight, " must have sizes up to ",
          kMaxSide, ", got ", levels.shape);
  if (levels.format == ACL_FORMAT_FRACTAL_NZ) {
    require(!quant_scale, "quantScaleOptional must be null for a weight in FRACTAL_NZ");
    require(antiquant_scale.numel() > 1 || cols == 1, antiquant_scale,
            " must be per channel or per group for a weight in FRACTAL_NZ, got shape ", antiquant_scale.shape);
    if (levels.dtype == DType::kI4 && group > 0) require_fractal_groups(x, levels, group);
  }
  if (bias)
    require(bias->rank() > 0 && bias->size(-1) == cols && (bias->numel() == cols || rules.weight_quant_takes_batches),
            *bias, " must have the shape [", cols, "] or [1, ", cols, "], got ", bias->shape);
  require(quant_scale || !quant_offset, "quantOffsetOptional needs quantScaleOptional");
  if (quant_offset) require_shape(*quant_offset, quant_scale->shape);
  const DType result = quant_scale ? DType::kI8 : x.dtype;
  require(y.dtype == result, y, " must have the dtype ", result, ", got ", y.dtype);

  const WeightTables tables = tables_of(plan, x, antiquant_scale, antiquant_offset, group, cols);
  const Tensor sums = quant_scale ? plan.temporary(y.shape, DType::kF32) : y;
  multiply_matrices(plan, sums, x, levels, {.addend = bias ? &*bias : nullptr, .tables = &tables});
  if (quant_scale) quantize(plan, y, sums, table_of(*quant_scale, 1, cols));
}

}  // namespace opapi::ops
