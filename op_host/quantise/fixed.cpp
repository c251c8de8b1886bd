// Quantisers whose scales the caller gives.
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/quantise/fixed.ops.h"
#include "op_host/quantise/levels.h"

namespace opapi::ops {
namespace {

Op rounding_of(std::string_view mode, const Tensor& out) {
  if (mode == "round") return Op::kRint;
  require(!is_float(out.dtype), "roundMode must be round for ", out, " of ", out.dtype, ", got ", mode);
  require(mode == "floor" || mode == "ceil" || mode == "trunc", "roundMode must be round, floor, ceil or trunc, got ",
          mode);
  return mode == "floor" ? Op::kFloor : mode == "ceil" ? Op::kCeil : Op::kTrunc;
}

// A vector that fits both the rows and the columns belongs to the columns.
bool fits_rows(const Tensor& scale, const Tensor& y) {
  if (scale.rank() > 1) return scale.size(-1) == 1;
  return y.rank() > 1 && scale.size(0) != y.size(-1) && scale.size(0) == y.size(-2);
}

void check_fake(const Tensor& self, int64_t lowest, int64_t highest, const Tensor& out, const Tensor& mask) {
  require(lowest <= highest, "quantMin must not exceed quantMax, got ", lowest, " and ", highest);
  require_shape(out, self.shape);
  require_shape(mask, self.shape);
}

// As in PyTorch, an integer zero point is added after rounding, and a float before.
void fake_quantise(Plan& plan, const Tensor& self, const Tensor& scale, const Tensor& zero_point, int64_t lowest,
                   int64_t highest, const Tensor& out, const Tensor& mask) {
  Formula f(plan, DType::kF32);
  const Value step = f(scale);
  const Value zero = f(zero_point);
  const Value steps = f(self) / step;
  const Value level = is_float(zero_point.dtype) ? call(Op::kRint, steps + zero) : call(Op::kRint, steps) + zero;
  const Value held = call(Op::kClamp, level, static_cast<double>(lowest), static_cast<double>(highest));
  f.store(out, (held - zero) * step);
  f.store(mask, equal(held, level));
  f.launch();
}

}  // namespace

void Quantize(Plan& plan, const Tensor& x, const Tensor& scales, const std::optional<Tensor>& zeroPoints, DType dtype,
              int32_t axis, const Tensor& out) {
  require_shape(out, x.shape);
  require(out.dtype == dtype, out, " must have the dtype asked for, ", dtype, ", got ", out.dtype);
  require_rank(scales, 1, 1);
  if (zeroPoints) require_shape(*zeroPoints, scales.shape);
  if (scales.dtype == DType::kBF16 || (zeroPoints && zeroPoints->dtype == DType::kBF16)) {
    require_same_dtype(scales, x);
    if (zeroPoints) require_same_dtype(*zeroPoints, x);
  }
  const int dim = scales.numel() == 1 ? 0 : wrap_dim(axis, x.rank(), "axis");
  Formula f(plan, DType::kF32);
  const Value steps = f(x) / along_axis(scales, x, dim);
  write_levels(plan, out, dtype, zeroPoints ? steps + along_axis(*zeroPoints, x, dim) : steps);
}

void AscendQuant(Plan& plan, const AscendQuantArguments& given) {
  const Tensor& x = given.x;
  require_type_code(given.dst_type, given.y);
  require_packing(given.y, x);
  if (x.dtype != DType::kF32) require_same_dtype(given.scale, x);
  if (given.offset) require_alike(given.scale, {*given.offset});
  const int axis = wrap_dim(given.axis, x.rank(), "axis");
  require(axis >= x.rank() - 2, "axis must be one of the last two dims of ", x, ", got ", given.axis, " for shape ",
          x.shape);
  require_rank(given.scale, 1, std::max(x.rank(), 1));
  if (given.api_version >= 3) {
    require_rank(x, 1, 8);
    require(given.scale.rank() == 1 || given.scale.rank() == x.rank(), given.scale, " must have rank 1 or that of ", x,
            ", ", x.rank(), ", got shape ", given.scale.shape);
  }
  require(given.round_mode.has_value(), "roundMode must not be null");
  const Op rounding = rounding_of(*given.round_mode, given.y);
  Formula f(plan, DType::kF32);
  const Value scale = f(along_axis(given.scale, x, axis));
  Value level = f(x) * scale;
  if (given.sqrt_mode) level = level * scale;
  if (given.offset) level = level + along_axis(*given.offset, x, axis);
  write_levels(plan, given.y, unpacked_type(given.y.dtype), level, rounding);
}

void AscendAntiQuant(Plan& plan, const AscendAntiQuantArguments& given) {
  const Tensor& x = given.x;
  const Tensor& scale = given.scale;
  const std::optional<Tensor>& offset = given.offset;
  const Tensor& y = given.y;
  require_type_code(given.dst_type, y);
  require_packing(x.dtype == DType::kI32 && x.rank() == 0 ? x.unsqueeze(0) : x, y);
  require_rank(scale, 1, std::max(y.rank(), 1));
  if (offset) require_alike(scale, {*offset});
  if (is_float(x.dtype)) {
    require(scale.dtype == DType::kF32, scale, " must be float32 for ", x, " of ", x.dtype, ", got ", scale.dtype);
    require(!given.sqrt_mode, "sqrtMode must be false for ", x, " of ", x.dtype);
  }
  const bool by_row = given.combination == AscendAntiQuantArguments::Combination::kByRowOrColumn && fits_rows(scale, y);
  const int axis = std::max(y.rank() - (by_row ? 2 : 1), 0);
  const Tensor steps = along_axis(scale, y, axis);
  if (y.empty()) return;
  Formula f(plan, DType::kF32);
  Value level = f(read_levels(plan, x));
  if (offset) level = level + along_axis(*offset, y, axis);
  const Value step = f(steps);
  write_cast(y, y.shape, given.sqrt_mode ? level * step * step : level * step);
}

void FakeQuantPerChannelAffineCachemask(Plan& plan, const Tensor& self, const Tensor& scale, const Tensor& zeroPoint,
                                        int64_t axis, int64_t quantMin, int64_t quantMax, const Tensor& out,
                                        const Tensor& mask) {
  check_fake(self, quantMin, quantMax, out, mask);
  const int dim = wrap_dim(axis, self.rank(), "axis");
  for (const Tensor* it : {&scale, &zeroPoint}) require_shape(*it, {self.rank() > 0 ? self.size(dim) : 1});
  fake_quantise(plan, self, along_axis(scale, self, dim), along_axis(zeroPoint, self, dim), quantMin, quantMax, out,
                mask);
}

void FakeQuantPerTensorAffineCachemask(Plan& plan, const Tensor& self, const Tensor& scale, const Tensor& zeroPoint,
                                       float fakeQuantEnbled, int64_t quantMin, int64_t quantMax, const Tensor& out,
                                       const Tensor& mask) {
  check_fake(self, quantMin, quantMax, out, mask);
  const Tensor step = only_element(scale);
  const Tensor zero = only_element(zeroPoint);
  if (!(fakeQuantEnbled < 1)) return fake_quantise(plan, self, step, zero, quantMin, quantMax, out, mask);
  copy(plan, out, self);
  fill(plan, mask, true);
}

}  // namespace opapi::ops
