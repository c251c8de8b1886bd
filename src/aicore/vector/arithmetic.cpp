#include "ascendc/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "aicore/core/core_state.h"
#include "aicore/library/formula.h"
#include "runtime/device/capabilities.h"
#include "simd/math/fused.h"

namespace opapi::aicore {
namespace {

using simd::Op;

// Whether the result's bits are the same for every element type of one width.
bool ignores_type(Op op, DType dtype) {
  if (op == Op::kAnd || op == Op::kOr || op == Op::kXor) return true;
  return !simd::is_native(dtype) && (op == Op::kAdd || op == Op::kSub || op == Op::kMul || op == Op::kShiftLeft);
}

Tile as_raw_bits(Tile tile) {
  tile.dst.dtype = raw_type(tile.dst.dtype);
  for (simd::Source& source : std::span(tile.sources, tile.source_count)) source.dtype = raw_type(source.dtype);
  return tile;
}

void apply(const char* name, Op op, const Tile& tile) {
  const DType lane = simd::lane_of(tile.dst.dtype);
  const auto is_direct = [=](DType dtype) { return simd::is_native(dtype) && simd::lane_of(dtype) == lane; };
  if (is_direct(tile.dst.dtype) &&
      std::ranges::all_of(tile.sources, tile.sources + tile.source_count, is_direct, &simd::Source::dtype) &&
      simd::has_instruction(op, lane)) {
    return simd::apply(op, tile.dst, tile.sources, tile.extent);
  }
  const auto one_step = [&](const Value* x) { return Value::apply(op, std::span(x, tile.source_count)); };
  evaluate(name, one_step, tile);
}

// Without vector registers, And and Or work on 16 bits at a time, and a count counts those whatever the tensor's type.
bool counts_halfwords(Op op, Operands operands) {
  return (op == Op::kAnd || op == Op::kOr) && size_of(operands.begin()->tensor.dtype) != 2 &&
         !capabilities().core.has_vector_registers;
}

Operand as_halfwords(Operand operand) {
  operand.tensor.dtype = DType::kI16;
  return operand;
}

// The chip's table has op of the middle of each interval, rounded to 8 bits after the point. The first `index_bits` of
// a mantissa choose the interval. This gives every number in the examples on the vendor's pages.
template <class Exact>
Value estimate(const Value& x, int index_bits, Exact op) {
  const Value exact = op(x);
  if (x.lane() != DType::kF32 || !capabilities().core.estimates_reciprocals) return exact;
  const auto seen_as = [](DType dtype, const Value& value) { return value.beside({value.source().data, dtype}); };
  const int32_t interval = 1 << (23 - index_bits);
  constexpr int32_t kStep = 1 << (23 - 8);
  const Value middle = seen_as(DType::kF32, (seen_as(DType::kI32, x.as(DType::kF32)) & -interval) + (interval >> 1));
  const Value entry = seen_as(DType::kF32, (seen_as(DType::kI32, op(middle)) + (kStep >> 1)) & -kStep);
  return call(simd::fused::kIfEqual, exact, 0, exact,
              call(simd::fused::kIfLess, absolute(exact), INFINITY, entry, exact));
}

}  // namespace

void execute(const char* name, Op op, const Span& span, Operands operands) {
  if (counts_halfwords(op, operands)) {
    const Operand* const each = operands.begin();
    return execute(name, op, span, {as_halfwords(each[0]), as_halfwords(each[1]), as_halfwords(each[2])});
  }
  for_each_tile(name, span, operands, [&](const Tile& tile) {
    if (ignores_type(op, tile.dst.dtype)) return apply(name, op, as_raw_bits(tile));
    apply(name, op, tile);
    saturate_if_asked(tile);
  });
}

void execute(const char* name, Formula* formula, const Span& span, Operands operands) {
  for_each_tile(name, span, operands, [&](const Tile& tile) {
    evaluate(name, formula, formula == formula::bitwise_not ? as_raw_bits(tile) : tile);
    saturate_if_asked(tile);
  });
}

void move_elements(const char* name, const Span& span, const Operand& dst, const Operand& src) {
  for_each_tile(name, span, std::array{dst, src}, [&](const Tile& tile) {
    if (size_of(tile.dst.dtype) == 0) fault("%s does not take %s", name, name_of(tile.dst.dtype));
    simd::convert(tile.dst, tile.sources[0], tile.extent);
  });
}

void copy_repeats(const Span& span, const Operand& dst, const Operand& src) {
  if (!registers().mask_counts) return move_elements("Copy", span, dst, src);
  for (int32_t repeat = 0; repeat < span.repeats; ++repeat) {
    const auto run_of_blocks = [&](Operand operand) {
      const auto skip = static_cast<uint32_t>(kBlockBytes * repeat * operand.repeat_stride);
      operand.tensor.offset += skip;
      operand.tensor.bytes -= std::min(skip, operand.tensor.bytes);
      operand.repeat_stride = operand.block_stride * static_cast<int32_t>(kRepeatBytes / kBlockBytes);
      return operand;
    };
    move_elements("Copy", span, run_of_blocks(dst), run_of_blocks(src));
  }
}

void write_sequence(const Span& span, const Operand& dst, const Operand& first_value) {
  const DType dtype = dst.tensor.dtype;
  const Lanes lanes("CreateVecIndex", span, bits_of(dtype));
  const Strided view(lanes, dst, Use::kWrite);
  for (int64_t repeat = 0; repeat < lanes.repeats(); ++repeat) {
    int32_t steps[kRepeatBytes];
    std::iota(steps, steps + lanes.per_repeat(), repeat * lanes.per_repeat());
    ShortStrip strip(lanes.name(), lanes.per_repeat());
    RepeatBuffer buffer;
    (Value(strip, {&first_value.scalar_bits, dtype, true}) + Value(strip, {steps, DType::kI32}))
        .store({buffer.bytes, dtype});
    view.write(repeat, lanes.active(repeat), buffer);
  }
}

namespace formula {

Value relu(const Value* x) { return maximum(x[0], 0); }
Value add_relu(const Value* x) { return maximum(x[0] + x[1], 0); }
Value sub_relu(const Value* x) { return maximum(x[0] - x[1], 0); }
Value abs_sub(const Value* x) { return absolute(x[0] - x[1]); }
Value exp_sub(const Value* x) { return call(Op::kExp, x[0] - x[1]); }
Value add_scaled_relu(const Value* x) { return maximum(x[0] + x[1] * x[2], 0); }
Value leaky_relu(const Value* x) { return call(simd::fused::kIfLess, x[0], 0, x[0] * x[1], x[0]); }
Value reciprocal(const Value* x) {
  return estimate(x[0], 8, [](const Value& value) { return 1 / value; });
}
Value rsqrt(const Value* x) {
  return estimate(x[0], 7, [](const Value& value) { return call(Op::kRsqrt, value); });
}
Value bitwise_not(const Value* x) { return x[0] ^ -1; }
Value shift_right_rounded(const Value* x) { return (x[0] >> x[1]) + ((x[0] >> (x[1] - 1)) & 1); }

}  // namespace formula
}  // namespace opapi::aicore
