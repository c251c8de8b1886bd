// Products of two quantised operands. Integers with scales per tensor, token or channel are multiplied exactly, and
// all else as floats.
#include "executor/executor.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/formula.h"
#include "op_host/conversion/copy.ops.h"
#include "op_host/formats/nz.h"
#include "op_host/matmul/integer_product.h"
#include "op_host/matmul/product.h"
#include "op_host/matmul/quant.h"
#include "op_host/matmul/quant.ops.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

using Scaling = QuantMatmulArguments::Combination;

constexpr int64_t kMaxLastSize = 65535;
constexpr int64_t kMaxGroupedDepth = 29575;
constexpr int64_t kBlockSide = 128;
constexpr int64_t kInt4Group = 256;
constexpr int64_t kMicroGroup = 32;

Tensor transposed(const Tensor& tensor, bool when = true) { return when ? tensor.transpose(-1, -2) : tensor; }
Tensor scale_values(const Tensor& scale) { return is_integer(scale.dtype) ? scales_in(scale) : scale; }

Dims with_last_two(Dims shape, int64_t rows, int64_t cols) {
  shape[shape.size() - 2] = rows;
  shape.back() = cols;
  return shape;
}

// A copy in float that keeps the contiguous axis.
Tensor widened(Plan& plan, const Tensor& operand) {
  if (operand.stride(-1) != 1 && operand.stride(-2) == 1) return transposed(widened(plan, transposed(operand)));
  const Tensor wide = plan.temporary(operand.shape, DType::kF32);
  if (operand.dtype == DType::kI4 || operand.dtype == DType::kF4E2M1) {
    Cast(plan, operand, DType::kF32, wide);
  } else {
    copy(plan, wide, operand);
  }
  return wide;
}

// FLOAT8_E8M0 is the exponent of a float, except at its two ends.
Tensor powers_of_two(Plan& plan, const Tensor& exponents) {
  constexpr int kSmallest = 0x00400000;
  constexpr int kNan = 0x7FC00000;
  const Tensor words = plan.temporary(exponents.shape, DType::kI32);
  Formula f(plan, DType::kI32);
  const Value code = f(exponents.reinterpret(DType::kU8));
  f.write(words, where(equal(code, 255), kNan, maximum(call(Op::kShiftLeft, code, 23), kSmallest)));
  return words.reinterpret(DType::kF32);
}

// Multiplies each block of `rows` x `cols` by its element of `scales`. The last blocks may be smaller.
void scale_blocks(Plan& plan, const Tensor& values, const Tensor& scales, int64_t rows, int64_t cols) {
  struct Run {
    int64_t first;
    int64_t count;
    int64_t side;
  };
  const auto runs = [](int64_t size, int64_t side) {
    return std::array{Run{0, size / side, side}, Run{size / side, 1, size % side}};
  };
  for (const Run& down : runs(values.size(-2), rows)) {
    for (const Run& across : runs(values.size(-1), cols)) {
      if (down.count * down.side * across.count * across.side == 0) continue;
      const Tensor part = values.narrow(-2, down.first * rows, down.count * down.side)
                              .narrow(-1, across.first * cols, across.count * across.side)
                              .split_dim(-2, down.side)
                              .split_dim(-1, across.side);
      const Tensor factors = scales.narrow(-2, down.first, down.count).narrow(-1, across.first, across.count);
      Formula f(plan, DType::kF32);
      f.write(part, f(part) * factors.split_dim(-2, 1).split_dim(-1, 1));
    }
  }
}

class QuantProduct {
 public:
  QuantProduct(Plan& plan, const QuantMatmulArguments& given)
      : plan_(plan), given_(given), scaling_(given.combination) {
    require_rank(given.x1, 2, 6);
    require_rank(given.x2, 2, 6);
    left_ = transposed(unpacked(transposed(given.x1, !given.transpose_x1), -1));
    depth_ = left_.size(-1);
    right_ = unpacked(transposed(given.x2, given.transpose_x2), depth_);
    rows_ = left_.size(-2);
    cols_ = right_.size(-1);
    require_shape(given.out, product_shape(left_, right_));
    check_operands();
    if (given.bias) check_bias(*given.bias);
  }

  void run() {
    if (given_.out.empty()) return;
    switch (scaling_) {
      case Scaling::kAfterSums: return scale_after_sums();
      case Scaling::kBlocks: return scale_blocks_first();
      case Scaling::kInt4Weights: return scale_int4_weights();
      case Scaling::kInt4Groups: return scale_int4_groups();
      case Scaling::kMicroscaling: return scale_by_powers();
      case Scaling::kFloat4Groups: return scale_float4_groups();
    }
  }

 private:
  void check_operands() const {
    const Capabilities::Matmul& rules = capabilities().matmul;
    const Tensor& x2 = given_.x2;
    const bool has_long_rows =
        rules.quant_takes_long_rows ||
        (rules.quant_takes_long_int8_rows && given_.api_version > 3 && given_.x1.dtype == DType::kI8 &&
         (is_float(given_.x2_scale.dtype) || scaling_ != Scaling::kAfterSums));
    for (const Tensor* operand : {&given_.x1, &x2}) {
      require(!operand->empty() || (rules.quant_takes_empty_operands && given_.out.empty()), *operand,
              " must not be empty, got shape ", operand->shape);
      require(has_long_rows || operand->size(-1) <= kMaxLastSize, *operand, " must have a last size up to ",
              kMaxLastSize, ", got ", operand->shape);
    }
    for (const Tensor* operand : {&left_, &right_}) {
      if (bits_of(operand->dtype) == 4 && !operand->empty()) require_whole_bytes(*operand);
    }
    if (right_.dtype == DType::kI4) {
      require(!given_.transpose_x1, "transposeX1 must be false for weights of 4 bits, got true");
      require_rank(x2, 2, 2);
    }
    const bool takes_nz = scaling_ == Scaling::kAfterSums && is_integer(x2.dtype);
    require(is_nz(x2) ? takes_nz : !is_private(x2.format), x2, " must have the format ND",
            takes_nz ? " or FRACTAL_NZ" : " in this mode", ", got format ", static_cast<int>(x2.format));
    if (rules.quant_needs_transposed_nz) {
      require(!is_nz(x2) || right_.stride(-2) == 1, x2, " in FRACTAL_NZ must be transposed on ", chip().name);
      require(is_nz(x2) || !given_.x1_scale, x2, " must be in FRACTAL_NZ for scales per token on ", chip().name);
    }
  }

  void check_bias(const Tensor& bias) const {
    const Tensor& out = given_.out;
    const bool per_member = out.rank() == 3 && right_.dtype != DType::kI4 && bias.shape == Dims{out.size(0), 1, cols_};
    const bool as_row = out.rank() == 2 && given_.api_version == 5 && capabilities().matmul.quant_takes_bias_row &&
                        bias.shape == Dims{1, cols_};
    require(bias.shape == Dims{cols_} || per_member || as_row, bias, " must have the shape [", cols_,
            "], or [batch, 1, ", cols_, "] for a result of rank 3 from operands of 8 bits, got ", bias.shape);
  }

  // A field of groupSize may be 0, and then follows from the shapes.
  void require_groups(int64_t rows, int64_t cols, int64_t depth) const {
    const Dims wanted{rows, cols, depth};
    const Dims fields{given_.group_size >> 32 & 0xFFFF, given_.group_size >> 16 & 0xFFFF, given_.group_size & 0xFFFF};
    for (int i = 0; i < 3; ++i) {
      require(fields[i] == 0 || fields[i] == wanted[i], "groupSize must hold the sizes ", wanted,
              " of m, n and k in this mode, got ", fields);
    }
  }

  void require_multiples(int64_t depth_unit, int64_t col_unit) const {
    require(depth_ % depth_unit == 0 && cols_ % col_unit == 0, given_.x2, " needs k and n that are multiples of ",
            depth_unit, " and ", col_unit, " in this mode, got ", depth_, " and ", cols_);
  }

  // A view with transposed strides counts as transposed too.
  void require_transposed_weights(bool wanted) const {
    require(!given_.transpose_x1, "transposeX1 must be false in this mode, got true");
    require(given_.transpose_x2 == wanted || right_.stride(wanted ? -2 : -1) == 1, "transposeX2 must be ",
            wanted ? "true" : "false", " in this mode, got ", wanted ? "false" : "true");
  }

  void require_channels(const Tensor& tensor) const {
    require(tensor.shape == Dims{1} || tensor.shape == Dims{cols_}, tensor, " must have the shape [1] or [", cols_,
            "], got ", tensor.shape);
  }

  // As a column.
  std::optional<Tensor> token_scales() const {
    if (!given_.x1_scale) return std::nullopt;
    const Tensor& scales = *given_.x1_scale;
    const bool per_tensor = is_float(left_.dtype) && scales.shape == Dims{1};
    require(per_tensor || scales.shape == Dims{rows_} || scales.shape == Dims{rows_, 1}, scales,
            " must have the shape [", rows_, "], got ", scales.shape);
    return scales.reshape({scales.numel(), 1});
  }

  Tensor float_sums(const Tensor& left, const Tensor& right, const WeightTables* tables = nullptr) const {
    const Tensor sums = plan_.temporary(given_.out.shape, DType::kF32);
    multiply_matrices(plan_, sums, left, right, {.tables = tables});
    return sums;
  }

  // out = (sums + before) * channels * tokens + after
  void finish(const Tensor& sums, const std::optional<Tensor>& before, const std::optional<Tensor>& channels,
              const std::optional<Tensor>& tokens, const std::optional<Tensor>& after) const {
    Formula f(plan_, DType::kF32);
    Value value = f(sums);
    if (before) value = value + *before;
    if (channels) value = value * contiguous(plan_, scale_values(*channels), DType::kF32);
    if (tokens) value = value * *tokens;
    f.write(given_.out, after ? value + *after : value);
  }

  void scale_after_sums() const {
    const Tensor& out = given_.out;
    const Tensor& scale = given_.x2_scale;
    require_groups(0, 0, 0);
    require_channels(scale);
    if (given_.x2_offset) require_channels(*given_.x2_offset);
    const std::optional<Tensor> tokens = token_scales();
    const bool joins_sums = given_.bias && (given_.bias->dtype == DType::kI32 || is_integer(scale.dtype));
    const std::optional<Tensor> before = joins_sums ? given_.bias : std::nullopt;
    const std::optional<Tensor> after = joins_sums ? std::nullopt : given_.bias;
    if (is_float(left_.dtype)) {
      const Tensor left = widened(plan_, left_);
      return finish(float_sums(left, widened(plan_, right_)), before, scale, tokens, after);
    }
    const auto is_apart = [&](const Tensor& input) { return plan_.overlap(input, out) == Plan::Overlap::kNone; };
    const bool is_direct = out.dtype == DType::kI32 && out.is_contiguous() && is_apart(left_) && is_apart(right_) &&
                           (!before || is_apart(*before));
    const Tensor sums = is_direct ? out : plan_.temporary(out.shape, DType::kI32);
    multiply_integers(plan_, sums, left_, {transposed(right_, given_.transpose_x2), given_.transpose_x2}, before);
    if (is_direct) return;
    if (out.dtype == DType::kI32) return copy(plan_, out, sums);
    if (out.dtype == DType::kI8) return quantize(plan_, out, sums, scale, given_.x2_offset);
    finish(sums, std::nullopt, scale, tokens, after);
  }

  // `operand` has its depth last. Its scales lie as it does before `is_transposed` is undone.
  Tensor dequantised(const Tensor& operand, const Tensor& scales, bool is_transposed, int64_t rows,
                     int64_t depth) const {
    require_block_scales(operand, scales, is_transposed, rows, depth);
    const Tensor values = widened(plan_, operand);
    scale_blocks(plan_, values, transposed(scales, is_transposed), rows, depth);
    return values;
  }

  void require_block_scales(const Tensor& operand, const Tensor& scales, bool is_transposed, int64_t rows,
                            int64_t depth) const {
    const int64_t down = ceil_div(operand.size(-2), rows);
    const int64_t across = ceil_div(depth_, depth);
    require_shape(scales, with_last_two(operand.shape, is_transposed ? across : down, is_transposed ? down : across));
  }

  void scale_blocks_first() const {
    const Tensor& x1_scale = *given_.x1_scale;
    require_rank(x1_scale, 2, 6);
    const bool per_token = left_.dtype == DType::kI8 || x1_scale.size(given_.transpose_x1 ? -1 : -2) == rows_;
    const int64_t height = per_token ? 1 : kBlockSide;
    require_groups(rows_ == 1 && (given_.group_size >> 32 & 0xFFFF) == kBlockSide ? kBlockSide : height, kBlockSide,
                   kBlockSide);
    if (capabilities().matmul.quant_needs_whole_blocks) {
      require_multiples(4 * kBlockSide, 2 * kBlockSide);
      require_transposed_weights(true);
    }
    const Tensor left = dequantised(left_, x1_scale, given_.transpose_x1, height, kBlockSide);
    const Tensor lines = transposed(right_);
    if (right_.dtype != DType::kI8 || right_.rank() > 2) {
      const Tensor right = dequantised(lines, given_.x2_scale, !given_.transpose_x2, kBlockSide, kBlockSide);
      return finish(float_sums(left, transposed(right)), {}, {}, {}, given_.bias);
    }
    require_block_scales(lines, given_.x2_scale, !given_.transpose_x2, kBlockSide, kBlockSide);
    const WeightTables tables{plan_.temporary({ceil_div(depth_, kBlockSide), cols_}, DType::kF32), {}, kBlockSide};
    fill(plan_, tables.scales, 1);
    scale_blocks(plan_, tables.scales, transposed(given_.x2_scale, given_.transpose_x2), 1, kBlockSide);
    finish(float_sums(left, right_, &tables), {}, {}, {}, given_.bias);
  }

  // The chip splits x1 into two signed nibbles, which takes 8 from it. yOffset is the caller's amends for that.
  void scale_int4_weights() const {
    const bool has_groups = given_.x2_scale.rank() > 1;
    require_groups(0, 0, has_groups ? kInt4Group : 0);
    require_multiples(has_groups ? kInt4Group : 2, 1);
    if (has_groups) {
      require_transposed_weights(false);
      require(depth_ <= kMaxGroupedDepth, given_.x1, " must have k up to ", kMaxGroupedDepth, " in this mode, got ",
              depth_);
    }
    require_shape(given_.x2_scale, has_groups ? Dims{depth_ / kInt4Group, cols_} : Dims{cols_});
    require_shape(*given_.y_offset, {cols_});
    const Tensor scales = scales_in(given_.x2_scale);
    const WeightTables tables{
        contiguous(plan_, has_groups ? scales : scales.unsqueeze(0)), {}, has_groups ? kInt4Group : 0};
    const Tensor left = plan_.temporary(left_.shape, DType::kF32);
    Formula f(plan_, DType::kF32);
    f.write(left, f(left_) - 8);
    finish(float_sums(left, right_, &tables), given_.y_offset, {}, token_scales(), {});
  }

  void scale_int4_groups() const {
    require_groups(0, 0, kInt4Group);
    require_multiples(4 * kInt4Group, kInt4Group);
    require_transposed_weights(true);
    const Dims shape{depth_ / kInt4Group, cols_};
    require_shape(given_.x2_scale, shape);
    require_shape(*given_.x2_offset, shape);
    const WeightTables tables{given_.x2_scale, plan_.temporary(shape, DType::kF32), kInt4Group};
    Formula f(plan_, DType::kF32);
    f.write(*tables.offsets, -f(*given_.x2_offset));
    finish(float_sums(widened(plan_, left_), right_, &tables), {}, {}, token_scales(), {});
  }

  // The scales come in pairs along the depth.
  Tensor microscaled(const Tensor& operand, const Tensor& scales, bool is_transposed) const {
    const int64_t lines = operand.size(-2);
    const int64_t pairs = ceil_div(depth_, 2 * kMicroGroup);
    Dims shape = with_last_two(operand.shape, is_transposed ? pairs : lines, is_transposed ? lines : pairs);
    shape.push_back(2);
    require_shape(scales, shape);
    const Tensor table = powers_of_two(plan_, is_transposed ? scales.transpose(-2, -3) : scales)
                             .reshape(with_last_two(operand.shape, lines, 2 * pairs));
    return dequantised(operand, table.narrow(-1, 0, ceil_div(depth_, kMicroGroup)), false, 1, kMicroGroup);
  }

  void scale_by_powers() const {
    require_groups(1, 1, kMicroGroup);
    if (bits_of(left_.dtype) != bits_of(right_.dtype)) {
      require_multiples(8, 1);
      require_transposed_weights(true);
    }
    const Tensor left = microscaled(left_, *given_.x1_scale, given_.transpose_x1);
    const Tensor lines = microscaled(transposed(right_), given_.x2_scale, !given_.transpose_x2);
    finish(float_sums(left, transposed(lines)), {}, {}, {}, given_.bias);
  }

  void scale_float4_groups() const {
    require_groups(1, 1, kMicroGroup);
    require_multiples(kMicroGroup, 1);
    require_transposed_weights(true);
    require_shape(*given_.y_scale, {1, cols_});
    const Tensor lines = dequantised(transposed(right_), given_.x2_scale, !given_.transpose_x2, 1, kMicroGroup);
    finish(float_sums(widened(plan_, left_), transposed(lines)), {}, given_.y_scale, {}, {});
  }

  Plan& plan_;
  const QuantMatmulArguments& given_;
  Scaling scaling_;
  Tensor left_;   // [..., rows, depth], with int32 seen as int4.
  Tensor right_;  // [..., depth, cols], likewise.
  int64_t rows_;
  int64_t depth_;
  int64_t cols_;
};

}  // namespace

void QuantMatmul(Plan& plan, const QuantMatmulArguments& given) {
  require(!given.x1_offset, "x1Offset is reserved and must be null or empty");
  QuantProduct(plan, given).run();
}

}  // namespace opapi::ops
