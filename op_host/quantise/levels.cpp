#include "op_host/quantise/levels.h"

#include "op_host/common/elementwise/copy.h"
#include "op_host/shape/nibbles.h"

namespace opapi::ops {
namespace {

constexpr int64_t kNibblesPerWord = 8;

// A contiguous tensor of int32 as int4.
Tensor nibbles_of(Tensor words) {
  if (words.rank() == 0) words = words.unsqueeze(0);
  words.shape.back() *= kNibblesPerWord;
  words.strides = row_major_strides(words.shape);
  words.offset *= kNibblesPerWord;
  words.dtype = DType::kI4;
  return words;
}

Tensor stored(Plan& plan, const Dims& shape, DType dtype, Value value) {
  const Tensor values = plan.temporary(shape, dtype);
  value.formula->store(values, value);
  value.formula->launch();
  return values;
}

}  // namespace

Levels levels_of(DType dtype) {
  switch (dtype) {
    case DType::kU8: return {0, UINT8_MAX};
    case DType::kF8E4M3: return {-448, 448};
    case DType::kF8E5M2: return {-57344, 57344};
    case DType::kHiF8: return {-32768, 32768};
    default: const auto half = static_cast<double>(int64_t{1} << (bits_of(dtype) - 1)); return {-half, half - 1};
  }
}

Value saturated(Value value, DType dtype) {
  const Levels levels = levels_of(dtype);
  return call(Op::kClamp, value, levels.lowest, levels.highest);
}

void require_packing(const Tensor& narrow, const Tensor& wide) {
  const int64_t unit = narrow.dtype == DType::kI32 ? kNibblesPerWord : narrow.dtype == DType::kI4 ? 2 : 1;
  require(unit == 1 || (wide.rank() > 0 && wide.size(-1) % unit == 0), wide,
          " needs a last size that is a multiple of ", unit, " when ", narrow, " has dtype ", narrow.dtype,
          ", got shape ", wide.shape);
  Dims shape = wide.shape;
  if (narrow.dtype == DType::kI32) shape.back() /= unit;
  require_shape(narrow, shape);
}

void write_levels(Plan& plan, const Tensor& out, DType dtype, Value value, Op rounding) {
  if (out.empty()) return;
  if (dtype == DType::kI32) {
    // A float cannot hold the highest level.
    Formula wide(plan, DType::kF64);
    wide.store(out, saturated(wide(stored(plan, out.shape, DType::kF32, call(rounding, value))), dtype));
    return wide.launch();
  }
  if (!is_float(dtype)) value = saturated(call(rounding, value), dtype);
  if (dtype != DType::kI4) {
    value.formula->store(out, value);
    return value.formula->launch();
  }
  const auto pack = [&](const Tensor& to) { Cast(plan, stored(plan, to.shape, DType::kI32, value), dtype, to); };
  if (out.dtype == dtype) return pack(out);
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& words) { pack(nibbles_of(words)); });
}

Tensor read_levels(Plan& plan, const Tensor& narrow) {
  if (narrow.dtype == DType::kI32) return unpacked(plan, nibbles_of(contiguous(plan, narrow)));
  return narrow.dtype == DType::kI4 ? unpacked(plan, narrow) : narrow;
}

Tensor along_axis(const Tensor& factors, const Tensor& x, int axis) {
  if (factors.numel() == 1) return factors.reshape({});
  const int64_t size = x.rank() > 0 ? x.size(axis) : 1;
  require(factors.numel() == size, factors, " must have 1 element, or ", size, " for dim ", axis, " of ", x,
          ", got shape ", factors.shape);
  Dims shape(x.rank() - axis, 1);
  shape[0] = size;
  if (factors.rank() > 1) {
    Dims given = shape;
    while (given.size() < factors.rank()) given.insert(0, 1);
    require_shape(factors, given);
  }
  return factors.reshape(shape);
}

void require_type_code(int64_t code, const Tensor& out) {
  require(code == static_cast<int64_t>(out.dtype), "dstType must be ", static_cast<int64_t>(out.dtype), " for ", out,
          " of ", out.dtype, ", got ", code);
}

}  // namespace opapi::ops
