// The temporary space that each library call asks for on the running chip, so that a tiling which fills UB there fills
// it here. With the most, the chip takes a tensor in one piece; with the least, a repeat or a row at a time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ascendc/library_tiling.h"
#include "ascendc/rule_table.h"
#include "graph/tensor.h"
#include "tiling/platform/platform_ascendc.h"

namespace opapi::aicore {

// Negative axes count from the last. An axis that the shape lacks has size 1.
inline uint32_t size_at(const ge::Shape& shape, int64_t axis) {
  const auto rank = static_cast<int64_t>(shape.GetDimNum());
  return axis < -rank || axis >= rank ? 1 : static_cast<uint32_t>(shape.GetDim(axis < 0 ? axis + rank : axis));
}

// Of all axes but the last.
inline uint64_t rows_of(const ge::Shape& shape) {
  uint64_t rows = 1;
  for (int64_t axis = 0; axis + 1 < static_cast<int64_t>(shape.GetDimNum()); ++axis) rows *= size_at(shape, axis);
  return rows;
}

namespace scratch {

using Bytes = uint64_t;
using ge::Shape;

inline constexpr Bytes kBlock = 32;
inline constexpr Bytes kRepeat = 256;
inline constexpr Bytes kFloat = 4;

struct Range {
  Bytes least = 0;
  Bytes most = least;

  Range operator+(Bytes more) const { return {least + more, most + more}; }
  Range operator*(Bytes factor) const { return {least * factor, most * factor}; }

  // A size that no chip has stays too large.
  static uint32_t narrow(Bytes bytes) { return static_cast<uint32_t>(std::min<Bytes>(bytes, UINT32_MAX)); }
  bool give(uint32_t& max_value, uint32_t& min_value) const {
    max_value = narrow(most);
    min_value = narrow(least);
    return true;
  }
};

// In the order of the columns of rule_table.h.
template <class T>
T on_chip(T on_310p, T on_910b, T on_950) {
  const T columns[kChipColumns] = {on_310p, on_910b, on_950};
  return columns[chip_column()];
}
inline Range old_or_new(Range before_950, Range on_950) { return on_chip(before_950, before_950, on_950); }

inline Bytes aligned(Bytes bytes, Bytes unit = kBlock) { return unit == 0 ? 0 : (bytes + unit - 1) / unit * unit; }
inline Bytes count_of(const Shape& shape) { return rows_of(shape) * size_at(shape, -1); }
inline Bytes per_block(Bytes width) { return kBlock / std::max<Bytes>(width, 1); }
inline Bytes width_of(ge::DataType dtype) { return std::clamp(ge::GetSizeByDataType(dtype), 1, 8); }

inline Range copies(Bytes count, const Shape& shape, Bytes width) {
  return Range{kRepeat, std::max(kRepeat, count_of(shape) * width)} * count;
}

// Some calls keep one of their float temporaries in a source that they may overwrite.
inline Bytes copies_reusing(const Rule& rule, Bytes width, bool reuses) {
  return rule.scratch.of(static_cast<int64_t>(width)) - (reuses && width == kFloat ? 1 : 0);
}

inline Bytes round_copies(Bytes width) { return on_chip<Bytes>(width == kFloat ? 1 : 2, width == kFloat ? 0 : 1, 0); }

inline Bytes power_copies(bool has_two_tensors, bool is_integer, Bytes width) {
  const Bytes on_910b = width != kFloat && !is_integer ? 14 : (is_integer ? 6 : 4) + (has_two_tensors ? 0 : 1);
  const Bytes on_950 = is_integer ? 0 : 3 * kFloat / std::max<Bytes>(width, 1);
  return on_chip(on_910b + (on_910b == 14 ? 2 : 1), on_910b, on_950);
}

inline Range power(const Shape& base, const Shape& exponent, bool is_integer, Bytes width) {
  const Bytes bytes = std::max(count_of(base), count_of(exponent)) * width;
  const Bytes count = power_copies(count_of(base) > 1 && count_of(exponent) > 1, is_integer, width);
  const Bytes piece = width == kFloat ? kRepeat : kRepeat / 2;
  return old_or_new(Range{piece, std::max(piece, bytes)} * count + (is_integer ? 0 : kRepeat), {bytes * count});
}

// `floats` for each row in hand: one at least, and at most all.
inline Range by_rows(const Shape& shape, Bytes floats) { return Range{1, rows_of(shape)} * (floats * kFloat); }

inline Range softmax(const Shape& shape, Bytes width, bool is_basic_block = false) {
  const Bytes rows = rows_of(shape), cols = size_at(shape, -1);
  const Range old = by_rows(shape, per_block(width) + cols + 64);
  const Bytes floor = (rows * (8 + cols) + kRepeat + aligned(rows, 8)) * kFloat;
  return old_or_new(
      old, {std::max(floor - (is_basic_block ? 4 * rows * kFloat : 0), rows * (per_block(width) + cols) * kFloat),
            std::max(floor, old.most)});
}

inline Range softmax_grad(const Shape& shape, Bytes width, bool only_sums) {
  const Bytes cols = size_at(shape, -1), rows = rows_of(shape);
  const Range old = by_rows(shape, 64 + (width == 2 ? 32 + 3 * cols : (only_sums ? 8 : 16) + cols));
  return old_or_new(old, {aligned(rows, 64) * (only_sums ? 1 : 2) * kFloat, old.most});
}

inline Range softmax_flash(const Shape& shape, Bytes width, Bytes state_width, bool updates, bool is_basic_block,
                           bool is_unpadded) {
  const Bytes rows = rows_of(shape), cols = size_at(shape, -1), block = per_block(state_width);
  const Bytes widened = width == 2 ? cols : 0;
  const Bytes plain_row = block + 64 + (width == 2 ? block + cols : 0);
  const Bytes basic_row = block + widened + (cols == 1024 ? 128 : 64);
  const bool has_basic_rows = is_basic_block && cols % 64 == 0;
  Bytes basic_rows = rows;
  while (basic_rows * cols >= 16384) basic_rows /= 2;
  const Bytes fewest_rows = is_unpadded ? std::min(per_block(width), rows) : has_basic_rows ? 8 : 1;
  const Range old{fewest_rows * (has_basic_rows ? basic_row : plain_row) * kFloat,
                  (has_basic_rows && rows % 8 == 0 ? basic_rows * basic_row : rows * plain_row) * kFloat};
  if (!updates) return old_or_new(old, softmax(shape, state_width, is_basic_block));
  const Bytes least = width == 2 ? 2 * aligned(rows, 64) + rows * (cols + (state_width == 2 ? 2 : 3) * block)
                                 : aligned(rows, 64) + 2 * rows * block;
  const Bytes row = has_basic_rows && rows % 8 == 0 ? block + widened + 64 : plain_row;
  return old_or_new(old, {least * kFloat, (rows <= 2 ? least : rows * row) * kFloat});
}

inline Range softmax_flash_shifted(const Shape& shape, Bytes state_width, bool updates) {
  const Bytes cols = size_at(shape, -1), block = per_block(state_width);
  return old_or_new(by_rows(shape, 5 * block + 2 * cols + 64),
                    {by_rows(shape, 64 + cols + (updates ? block : 0)).most});
}

// Three float copies of what is normalised at a time, and two statistics for each group.
inline Range norm(Bytes fewest, Bytes all, Bytes groups, Bytes width, bool reuses) {
  return Range{aligned(fewest * kFloat), aligned(all * kFloat)} * (reuses && width == kFloat ? 2 : 3) +
         2 * aligned(groups * kFloat);
}

inline Range layer_norm(const Shape& shape, Bytes width, bool reuses) {
  const Bytes rows = Bytes{size_at(shape, 0)} * size_at(shape, 1);
  return norm(size_at(shape, 2), rows * size_at(shape, 2), rows, width, reuses);
}

inline Range group_norm(const Shape& shape, Bytes width, bool reuses, Bytes groups) {
  const Bytes images = size_at(shape, 0), channels = size_at(shape, 1);
  const Bytes plane = aligned(Bytes{size_at(shape, 2)} * size_at(shape, 3), per_block(width));
  return norm(channels / std::max<Bytes>(groups, 1) * plane, images * channels * plane, images * groups, width, reuses);
}

inline Range batch_norm(const Shape& shape, const Shape& original, Bytes width, bool is_basic_block) {
  const Bytes batch = size_at(original, 0), cols = Bytes{size_at(shape, 1)} * size_at(shape, 2);
  return norm(batch * (is_basic_block ? 64 : per_block(width)), batch * cols, cols, width, false);
}

inline Range normalize(const Shape& shape, Bytes weight_width, Bytes width) {
  const Bytes rows = size_at(shape, 0), row = aligned(size_at(shape, 1), per_block(width)) * kFloat;
  const Bytes least = std::max(aligned(rows * kFloat), (weight_width == kFloat ? 2 : 4) * row);
  return old_or_new({least, 2 * row * (1 + aligned(rows, 8))}, {});
}

inline Range layer_norm_separate(const Shape& shape, Bytes width, bool gives_rstd) {
  const Bytes rows = size_at(shape, 0), row = aligned(size_at(shape, 1), per_block(width)) * kFloat;
  const Range own = Range{2 * row, 2 * rows * row} + aligned(rows * kFloat);
  const Range last_step = normalize(shape, width, width) + aligned(rows * kFloat);
  const Bytes partial_sums = aligned(aligned(size_at(shape, -1), 64) / 64, 128);
  return old_or_new({std::max(own.least, last_step.least), std::max(own.most, last_step.most)},
                    {(partial_sums + (gives_rstd ? 1 : 2) * rows) * kFloat});
}

inline Range rms_norm(const Shape& shape, Bytes width) {
  const Bytes rows = Bytes{size_at(shape, 0)} * size_at(shape, 1),
              row = size_at(shape, 2) * Bytes{width == 2 ? 2U : 1U};
  return Range{row + 8, rows * row + aligned(rows, per_block(width))} * kFloat;
}

inline Range layer_norm_grad(const Shape& shape, Bytes width, bool reuses) {
  const Bytes cols = size_at(shape, 2), all = cols * size_at(shape, 0) * size_at(shape, 1);
  const Bytes count = width == 2 ? 9 : reuses ? 4 : 6;
  return old_or_new(Range{std::min(all, cols * cols), std::max(all, cols * cols)} * (count * width),
                    {reuses && width == kFloat ? 0 : 2 * aligned(cols * kFloat)});
}

inline Range layer_norm_affine_grad(const Shape& shape, Bytes width) {
  return Range{1, Bytes{size_at(shape, 0)} * size_at(shape, 1)} * (size_at(shape, 2) * kFloat * (width == 2 ? 4 : 2));
}

inline Range welford_update(const Shape& shape, Bytes width, bool reuses) {
  return old_or_new(Range{1, aligned(count_of(shape), 64) / 64} * (kRepeat * (width == 2 ? 3 : reuses ? 1 : 2)), {});
}

// The largest power of two that is no more than `count`, or with `is_less` less than it. At least 1.
inline Bytes tree_width(Bytes count, bool is_less = true) {
  Bytes width = 1;
  while (2 * width + (is_less ? 1 : 0) <= count) width *= 2;
  return width;
}

inline Range welford_finalize(const Shape& shape) {
  const Bytes cols = size_at(shape, -1);
  return old_or_new(Range{256, 128 + 2 * std::max<Bytes>(cols, 64)} * kFloat,
                    {(cols + aligned(tree_width(cols, false) / 64, 128)) * kFloat});
}

enum class Fold : uint8_t { kSum, kProduct, kExtreme, kTruth };

inline Range axis_reduction(Fold fold, const Shape& shape, ge::DataType dtype, AscendC::ReducePattern pattern,
                            bool reuses) {
  const Bytes rows = size_at(shape, 0), cols = size_at(shape, 1), width = fold == Fold::kSum ? kFloat : width_of(dtype);
  if (pattern == AscendC::ReducePattern::RA) return {reuses ? 0 : tree_width(rows) * aligned(cols * width)};
  if (fold == Fold::kTruth && width == 1) return {2 * aligned(cols) + rows * kBlock};
  if (reuses) return {fold == Fold::kProduct ? kRepeat : 0};
  const Bytes tree = tree_width(cols, rows > 1);
  if (fold == Fold::kSum) return {cols <= 64 ? 0 : rows * tree * kFloat};
  if (fold == Fold::kProduct) return {aligned(tree * kFloat) + rows * kBlock + kRepeat};
  return {cols * width <= kBlock ? 0 : rows * (cols * width < kRepeat ? kBlock : kRepeat)};
}

inline Bytes repeats_of(Bytes count, Bytes width) { return aligned(count * width, kRepeat) / kRepeat; }

inline Range mean(Bytes count, Bytes width, Bytes sum_width) {
  const bool widens = width == 2 && sum_width == kFloat;
  return {aligned(repeats_of(count, widens ? kFloat : width)) + (widens ? aligned(count, 16) * kFloat : 0)};
}

inline Range running_sum(const Shape& shape, Bytes width, bool along_rows) {
  const Bytes rows = size_at(shape, 0), cols = size_at(shape, 1);
  if (!along_rows) return {width == 2 ? rows * cols * kFloat : 0};
  return Range{16, aligned(rows, 16)} * (cols * (width == 2 ? 6 : 2 * width));
}

inline Range broadcast(const Shape& from, const Shape& to, Bytes width) {
  const Bytes widened = width == 1 ? (aligned(count_of(from), 16) + aligned(count_of(to), 16)) * 2 : 0;
  if (count_of(from) == count_of(to) || count_of(from) == 1) return {width == 1 ? widened + kBlock : 0};
  if (size_at(from, 1) != 1) return old_or_new({widened + kBlock}, {});
  width = std::max<Bytes>(width, 2);
  const Bytes rows = size_at(to, 0), cols = size_at(to, 1), block = per_block(width);
  const Bytes padded_row = cols % block == 0 ? 0 : aligned(cols * width);
  return on_chip(Range{kBlock * (aligned(cols, 8) / 8), rows * cols * width} + (kBlock + widened),
                 Range{block * (kBlock + padded_row), aligned(rows, 8) * kBlock + rows * padded_row} + widened,
                 Range{});
}

inline Range padding(const Shape& shape) { return Range{1, aligned(count_of(shape), 16) / 16} * 1024; }

inline Range transposition(const Shape& shape, Bytes width, uint32_t type) {
  if (type == 1 || type == 2) return Range{16, aligned(size_at(shape, 2), 16)} * (16 * width);
  return {type >= 3 && type <= 6 ? 512 * width : 0};
}

// Of the two shapes, the NCDHW one has the fewer axes.
inline Range format_change(const Shape& from, const Shape& to) {
  const bool packs = from.GetDimNum() < to.GetDimNum();
  const Shape& plain = packs ? from : to;
  const Bytes n = size_at(plain, 0), c = size_at(plain, 1), pixels = Bytes{size_at(plain, 3)} * size_at(plain, 4);
  const Bytes channel = size_at(plain, 2) * aligned(pixels, 16) * 2, image = aligned(c, 16) * channel;
  if ((packs ? to : from).GetDimNum() < 7) return {image + (packs ? channel : 512)};
  const Bytes images = aligned(n, 16) * image;
  if (packs) return {images + std::max(c * channel, size_at(plain, 2) * pixels * aligned(n, 16) * 2)};
  return {n % 16 == 0 && c % 16 == 0 ? images : 2 * images};
}

inline Range selection(const Shape& a, const Shape& b, const Shape& mask, Bytes mask_width, bool reuses_mask) {
  const Shape& data = count_of(a) == 1 ? b : a;
  const Bytes count = count_of(data);
  const auto of = [](Bytes elements) { return std::max<Bytes>(1024, 2 * aligned(elements) + 512); };
  const bool packs_mask = size_at(mask, -1) != size_at(data, -1) && size_at(mask, -1) > 1 && !reuses_mask;
  return Range{of(std::min<Bytes>(count, 4096)), of(count)} + (packs_mask ? aligned(count * mask_width) : 0);
}

inline Range top_k(Bytes cols, Bytes rows, bool has_indices, AscendC::TopKMode mode, bool is_largest, Bytes width) {
  const Bytes all = rows * cols, index = has_indices ? 0 : 4;
  if (mode == AscendC::TopKMode::TOPK_NORMAL) return {cols * on_chip(16 * width + 4, 16 + index, 16 + index)};
  return {on_chip(16 * width * all, (8 + index + (is_largest ? 0 : 4)) * all + 64, (8 + index) * all)};
}

inline Range dequantisation(const Shape& shape) {
  return (Range{1, rows_of(shape)} * size_at(shape, -1) + (size_at(shape, -1) + 72)) * kFloat;
}

inline Range antiquantisation(const Shape& shape, const Shape& scales, bool is_transposed, ge::DataType result) {
  if (result == ge::DT_FLOAT16) return {};
  if (count_of(scales) == 1) return {1024, count_of(shape) * kFloat};
  return {(is_transposed ? 80 * count_of(scales) : 2 * count_of(scales) + 64 * Bytes{size_at(shape, 0)}) * kFloat};
}

}  // namespace scratch
}  // namespace opapi::aicore

// Each takes a name, the parameters that come before the results, and an expression of them.
#define OPAPI_PARAMETERS(...) __VA_ARGS__
#define OPAPI_SCRATCH_RANGE(Name, parameters, ...)                                                   \
  inline bool Get##Name##MaxMinTmpSize(OPAPI_PARAMETERS parameters, uint32_t& most, uint32_t& least, \
                                       [[maybe_unused]] bool is_basic_block = false) {               \
    using namespace opapi::aicore::scratch;                                                          \
    return (__VA_ARGS__).give(most, least);                                                          \
  }
#define OPAPI_SCRATCH_LIMIT(Function, field, parameters, ...) \
  inline uint32_t Function parameters {                       \
    using namespace opapi::aicore::scratch;                   \
    return Range::narrow((__VA_ARGS__).field);                \
  }
#define OPAPI_SCRATCH_LIMITS(Name, ...)                         \
  OPAPI_SCRATCH_LIMIT(Get##Name##MaxTmpSize, most, __VA_ARGS__) \
  OPAPI_SCRATCH_LIMIT(Get##Name##MinTmpSize, least, __VA_ARGS__)
#define OPAPI_SCRATCH_RANGE_AND_LIMITS(...) OPAPI_SCRATCH_RANGE(__VA_ARGS__) OPAPI_SCRATCH_LIMITS(__VA_ARGS__)
#define OPAPI_SCRATCH_FACTOR(Name, parameters, count, extra)                                                       \
  inline void Get##Name##TmpBufferFactorSize(OPAPI_PARAMETERS parameters, uint32_t& live_copies, uint32_t& more) { \
    using namespace opapi::aicore::scratch;                                                                        \
    live_copies = Range::narrow(count);                                                                            \
    more = Range::narrow(extra);                                                                                   \
  }

// For elementwise calls, whose expressions may use `shape`, `width` and `reuses`.
#define OPAPI_SOURCE \
  ([[maybe_unused]] const TensorShape& shape, [[maybe_unused]] uint32_t width, [[maybe_unused]] bool reuses)
#define OPAPI_ELEMENTWISE_SCRATCH(Name, count, ...)    \
  OPAPI_SCRATCH_RANGE(Name, OPAPI_SOURCE, __VA_ARGS__) \
  OPAPI_SCRATCH_FACTOR(Name, ([[maybe_unused]] uint32_t width), count, 0)
#define OPAPI_RULE_OF(Name) opapi::aicore::rule::Name::kRule
#define OPAPI_COPIES(Name, count) OPAPI_ELEMENTWISE_SCRATCH(Name, count, copies(count, shape, width))
#define OPAPI_BY_RULE(Name) OPAPI_COPIES(Name, OPAPI_RULE_OF(Name).scratch.of(width))
// The 310P rounds floats in a copy, and the other chips are given room for it too.
#define OPAPI_ROUNDING(Name) OPAPI_COPIES(Name, std::max(OPAPI_RULE_OF(Name).scratch.of(width), 1U))
#define OPAPI_REUSING(Name) copies(copies_reusing(OPAPI_RULE_OF(Name), width, reuses), shape, width)
#define OPAPI_AXIS_SCRATCH(Name, fold)                                                                               \
  OPAPI_SCRATCH_RANGE(Name, (const TensorShape& shape, TensorDataType dtype, ReducePattern axes, bool, bool reuses), \
                      axis_reduction(Fold::fold, shape, dtype, axes, reuses))

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;
using platform_ascendc::PlatformAscendC;
struct TransDataConfig;

enum class SortType { RADIX_SORT, MERGE_SORT };

struct SortConfig {
  SortType type = SortType::RADIX_SORT;
  bool isDescend = false;
  bool hasSrcIndex = false;
  bool hasDstIndex = false;
};

// clang-format off
OPAPI_BY_RULE(Acos) OPAPI_BY_RULE(Asin) OPAPI_BY_RULE(Asinh) OPAPI_BY_RULE(Atan) OPAPI_BY_RULE(Atanh) OPAPI_BY_RULE(Cosh)
OPAPI_BY_RULE(Erf) OPAPI_BY_RULE(Erfc) OPAPI_BY_RULE(Floor) OPAPI_BY_RULE(Frac) OPAPI_BY_RULE(GeGLU) OPAPI_BY_RULE(Hypot)
OPAPI_BY_RULE(Log) OPAPI_BY_RULE(Log10) OPAPI_BY_RULE(Sigmoid) OPAPI_BY_RULE(Sign) OPAPI_BY_RULE(Sinh) OPAPI_BY_RULE(Tan)
OPAPI_BY_RULE(Tanh) OPAPI_BY_RULE(Xor) OPAPI_BY_RULE(SwiGLU) OPAPI_ROUNDING(Ceil) OPAPI_ROUNDING(Fmod) OPAPI_ROUNDING(Trunc)

OPAPI_ELEMENTWISE_SCRATCH(Acosh, width == 4 ? 1 : 2, Range{width == 4 ? 256U : 512U, std::max<Bytes>(count_of(shape) * 4, kRepeat * width)})
OPAPI_ELEMENTWISE_SCRATCH(Axpy, width == 4 ? 1 : 4, copies(OPAPI_RULE_OF(PreciseAxpy).scratch.of(width), shape, width))
OPAPI_ELEMENTWISE_SCRATCH(Clamp, 1, Range{8 * per_block(width), std::max(8 * per_block(width), count_of(shape))})
OPAPI_ELEMENTWISE_SCRATCH(Cos, OPAPI_RULE_OF(Cos).scratch.of(width), OPAPI_REUSING(Cos))
OPAPI_ELEMENTWISE_SCRATCH(Sin, OPAPI_RULE_OF(Sin).scratch.of(width), OPAPI_REUSING(Sin))
OPAPI_ELEMENTWISE_SCRATCH(Digamma, old_or_new({OPAPI_RULE_OF(Digamma).scratch.of(width)}, {width == 4 ? 0U : 4U}).most,
                          old_or_new(OPAPI_REUSING(Digamma), {copies(width == 4 ? 0 : 4, shape, width).most}))
OPAPI_ELEMENTWISE_SCRATCH(Lgamma, width == 4 ? 8 : 13, old_or_new(OPAPI_REUSING(Lgamma), {count_of(shape) * kFloat}))
OPAPI_ELEMENTWISE_SCRATCH(Exp, width == 4 ? 3 : 8,
                          copies(copies_reusing(OPAPI_RULE_OF(TaylorExp), width, reuses), shape, kFloat))
OPAPI_ELEMENTWISE_SCRATCH(Log2, width == 4 ? 0 : 2, copies(OPAPI_RULE_OF(Log2).scratch.of(width), shape, kFloat))
OPAPI_ELEMENTWISE_SCRATCH(ReGlu, width == 4 ? 0 : 6, width == 4 ? Range{kRepeat} : copies(6, shape, width))
OPAPI_ELEMENTWISE_SCRATCH(ReduceXorSum, 3, Range{copies(reuses ? 2 : 3, shape, width).most})
OPAPI_ELEMENTWISE_SCRATCH(DropOut, 2, Range{2 * kRepeat, 2 * copies(1, shape, kFloat).most})
OPAPI_SCRATCH_LIMITS(DropOut, OPAPI_SOURCE, copies(2, shape, kFloat))
OPAPI_SCRATCH_RANGE_AND_LIMITS(Gelu, (const TensorShape& shape, uint32_t), copies(3, shape, kFloat))
OPAPI_SCRATCH_RANGE(Round, (const PlatformAscendC&, const TensorShape& shape, uint32_t width, bool),
                    copies(round_copies(width), shape, width))
OPAPI_SCRATCH_FACTOR(Round, (const PlatformAscendC&, uint32_t width), round_copies(width), 0)
OPAPI_SCRATCH_RANGE(Power, (const TensorShape& base, const TensorShape& exponent, bool is_integer, uint32_t width, bool),
                    power(base, exponent, is_integer, width))
OPAPI_SCRATCH_FACTOR(Power, (bool has_bases, bool has_exponents, bool is_integer, uint32_t width),
                     power_copies(has_bases && has_exponents, is_integer, width),
                     old_or_new({is_integer ? 0 : kRepeat}, {}).most)

OPAPI_AXIS_SCRATCH(ReduceSum, kSum) OPAPI_AXIS_SCRATCH(ReduceMean, kSum) OPAPI_AXIS_SCRATCH(ReduceProd, kProduct)
OPAPI_AXIS_SCRATCH(ReduceMax, kExtreme) OPAPI_AXIS_SCRATCH(ReduceMin, kExtreme)
OPAPI_AXIS_SCRATCH(ReduceAll, kTruth) OPAPI_AXIS_SCRATCH(ReduceAny, kTruth)
OPAPI_SCRATCH_RANGE(Sum, (uint32_t count, uint32_t width, bool), Range{aligned(repeats_of(count, width) * width)})
OPAPI_SCRATCH_RANGE(Mean, (uint32_t count, uint32_t width, uint32_t sum_width, bool), mean(count, width, sum_width))
OPAPI_SCRATCH_RANGE(CumSum, (const TensorShape& shape, uint32_t width, bool along_rows, bool),
                    running_sum(shape, width, along_rows))
OPAPI_SCRATCH_RANGE(TopK, (const PlatformAscendC&, int32_t cols, int32_t rows, bool, bool has_indices, TopKMode mode,
                           bool is_largest, uint32_t width),
                    top_k(cols, rows, has_indices, mode, is_largest, width))
OPAPI_SCRATCH_RANGE(Sort, (const TensorShape& shape, TensorDataType, TensorDataType, bool, const SortConfig&),
                    Range{8 * count_of(shape)})
OPAPI_SCRATCH_LIMIT(GetConcatTmpSize, most, (const PlatformAscendC&, uint32_t count, uint32_t width),
                    Range{on_chip<Bytes>(8, 0, 0) * count * width})
OPAPI_SCRATCH_LIMIT(GetSortTmpSize, most, (const PlatformAscendC&, uint32_t count, uint32_t width),
                    Range{on_chip<Bytes>(8 * Bytes{width}, 8, 8) * count})

OPAPI_SCRATCH_LIMITS(SoftMax, OPAPI_SOURCE, softmax(shape, width))
OPAPI_SCRATCH_LIMITS(LogSoftMax, OPAPI_SOURCE, softmax(shape, width))
OPAPI_SCRATCH_LIMITS(SoftMaxGrad, (const TensorShape& shape, uint32_t width, bool only_sums, bool),
                     softmax_grad(shape, width, only_sums))
OPAPI_SCRATCH_LIMITS(SoftMaxFlashV2, (const TensorShape& shape, uint32_t width, uint32_t state_width, bool updates,
                                      bool is_basic_block = false, bool is_unpadded = false),
                     softmax_flash(shape, width, state_width, updates, is_basic_block, is_unpadded))

OPAPI_SCRATCH_RANGE(LayerNorm, OPAPI_SOURCE, layer_norm(shape, width, reuses))
OPAPI_SCRATCH_RANGE(LayerNorm, (const TensorShape& shape, uint32_t width, bool, bool gives_rstd, bool),
                    layer_norm_separate(shape, width, gives_rstd))
OPAPI_SCRATCH_RANGE(DeepNorm, (const TensorShape& shape, uint32_t width, bool reuses, bool), layer_norm(shape, width, reuses))
OPAPI_SCRATCH_RANGE(GroupNorm, (const TensorShape& shape, uint32_t width, bool reuses, uint32_t groups),
                    group_norm(shape, width, reuses, groups))
OPAPI_SCRATCH_RANGE(BatchNorm, (const TensorShape& shape, const TensorShape& original, uint32_t width, bool),
                    batch_norm(shape, original, width, is_basic_block))
OPAPI_SCRATCH_RANGE(Normalize, (const TensorShape& shape, uint32_t weight_width, uint32_t width, bool, bool, bool),
                    normalize(shape, weight_width, width))
OPAPI_SCRATCH_RANGE(RmsNorm, (const TensorShape& shape, uint32_t width), rms_norm(shape, width))
OPAPI_SCRATCH_RANGE(LayerNormGrad, OPAPI_SOURCE, layer_norm_grad(shape, width, reuses))
OPAPI_SCRATCH_RANGE(LayerNormGradBeta, OPAPI_SOURCE, layer_norm_affine_grad(shape, width))
OPAPI_SCRATCH_RANGE(WelfordUpdate, (const TensorShape& shape, uint32_t width, uint32_t, bool reuses, bool),
                    welford_update(shape, width, reuses))
OPAPI_SCRATCH_RANGE(WelfordFinalize, OPAPI_SOURCE, welford_finalize(shape))

OPAPI_SCRATCH_RANGE(AscendQuant, (const TensorShape& shape, uint32_t),
                    Range{2 * kRepeat, aligned(std::max(2 * kRepeat, 2 * count_of(shape)))})
OPAPI_SCRATCH_RANGE(AscendDequant, (const TensorShape& shape, uint32_t), dequantisation(shape))
OPAPI_SCRATCH_FACTOR(AscendDequant, (const TensorShape& shape), shape.GetDimNum() == 1 ? 2 : 1,
                     72 + (shape.GetDimNum() == 1 ? 0 : shape.GetDim(1)))
OPAPI_SCRATCH_RANGE_AND_LIMITS(AscendAntiQuant, (const TensorShape& shape, const TensorShape& scales, bool is_transposed,
                                                 TensorDataType, TensorDataType result),
                               antiquantisation(shape, scales, is_transposed, result))
OPAPI_SCRATCH_FACTOR(AscendAntiQuant, (const TensorShape& shape, const TensorShape& scales, bool is_transposed,
                                       TensorDataType, TensorDataType result),
                     result != ge::DT_FLOAT16 && count_of(scales) == 1 ? 1 : 0,
                     count_of(scales) == 1 ? 0 : antiquantisation(shape, scales, is_transposed, result).most)

#define OPAPI_SELECTION (const TensorShape& a, const TensorShape& b, uint32_t, const TensorShape& mask, uint32_t mask_width, bool reuses)
OPAPI_SCRATCH_RANGE_AND_LIMITS(Select, OPAPI_SELECTION, selection(a, b, mask, mask_width, reuses))
OPAPI_SCRATCH_RANGE_AND_LIMITS(SelectWithBytesMask, OPAPI_SELECTION, selection(a, b, mask, mask_width, reuses))
OPAPI_SCRATCH_RANGE(BroadCast, (const PlatformAscendC&, const TensorShape& from, const TensorShape& to, uint32_t width, bool),
                    broadcast(from, to, width))
OPAPI_SCRATCH_RANGE(Pad, (const TensorShape& shape, uint32_t), padding(shape))
OPAPI_SCRATCH_RANGE(UnPad, (const PlatformAscendC&, const TensorShape& shape, uint32_t), on_chip<Range>(padding(shape), {}, {}))
OPAPI_SCRATCH_RANGE(Transpose, (const TensorShape& shape, uint32_t width, uint32_t type), transposition(shape, width, type))
OPAPI_SCRATCH_RANGE(ConfusionTranspose, (const TensorShape& shape, uint32_t width, uint32_t type),
                    transposition(shape, width, type))
OPAPI_SCRATCH_RANGE(TransData, (const PlatformAscendC&, const TensorShape& from, const TensorShape& to, TensorDataType,
                                const TransDataConfig&),
                    format_change(from, to))
    // clang-format on

    inline bool GetSwiGLUMaxMinTmpSize(const TensorShape& shape, uint32_t width, uint32_t& most, uint32_t& least,
                                       bool reuses = false) {
  return GetSwiGLUMaxMinTmpSize(shape, width, reuses, most, least);
}
inline void GetSoftMaxFlashV3MaxMinTmpSize(const TensorShape& shape, uint32_t, uint32_t state_width, uint32_t& most,
                                           uint32_t& least, bool updates, bool = false) {
  opapi::aicore::scratch::softmax_flash_shifted(shape, state_width, updates).give(most, least);
}
inline void GetAscendQuantTmpBufferFactorSize(uint32_t& live_copies, uint32_t& more) {
  live_copies = 2;
  more = 0;
}
inline void GetArangeMaxMinTmpSize(uint32_t& most, uint32_t& least) { most = least = 0; }
inline void GetArithProgressionMaxMinTmpSize(uint32_t& most, uint32_t& least) { most = least = 0; }
inline void GetSwishTmpSize(const TensorShape&, uint32_t, bool, uint32_t& most, uint32_t& least) { most = least = 0; }
inline void GetSiluTmpSize(const TensorShape&, uint32_t, bool, uint32_t& most, uint32_t& least) { most = least = 0; }

}  // namespace AscendC
