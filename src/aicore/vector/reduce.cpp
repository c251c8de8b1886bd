#include "ascendc/reduce.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "aicore/core/core_state.h"
#include "aicore/core/notes.h"
#include "aicore/library/formula.h"
#include "aicore/vector/rules.h"
#include "ascendc/copy.h"
#include "runtime/device/capabilities.h"

namespace opapi::aicore {
namespace {

using AscendC::ReduceOrder;
using AscendC::ReduceType;

constexpr int64_t kMostLaneRepeats = 4;

// Or else as a tree.
bool adds_repeats_in_order(const Reduction& reduction, const Span& span) {
  return reduction.group != ReduceGroup::kAll ||
         (span.form != Span::Form::kGivenMask && capabilities().core.sums_counts_in_order);
}

// With vector registers, a short count is first added lane by lane.
bool adds_lanes_first(const Reduction& reduction, const Span& span, int64_t repeats) {
  return reduction.group == ReduceGroup::kAll && repeats > 1 && repeats <= kMostLaneRepeats &&
         (span.form == Span::Form::kCount || registers().mask_counts) && capabilities().core.has_vector_registers;
}

// The results of one repeat start on a multiple of their size, or on a block if they are larger.
int64_t result_alignment(const Reduction& reduction, int64_t width) {
  if (reduction.group == ReduceGroup::kPair) return kBlockBytes;
  if (reduction.group == ReduceGroup::kBlock) return 8 * width;
  if (reduction.order == ReduceOrder::ORDER_ONLY_INDEX) return sizeof(uint32_t);
  return reduction.order == ReduceOrder::ORDER_ONLY_VALUE ? width : 2 * width;
}

// Floats reduce as float, and integers as int64_t.
template <class Number>
class Reducer {
 public:
  Reducer(const Reduction& reduction, const Span& span, Local dst, int32_t dst_stride, const Operand& src)
      : reduction_(reduction),
        lanes_(reduction.name, span, bits_of(src.tensor.dtype)),
        from_(lanes_, src, Use::kRead),
        dtype_(src.tensor.dtype),
        dst_(dst),
        dst_stride_(dst_stride),
        adds_repeats_in_order_(adds_repeats_in_order(reduction, span)),
        adds_lanes_first_(adds_lanes_first(reduction, span, lanes_.repeats())) {
    if (dst_stride < 0) fault("%s: a stride is negative", reduction.name);
    if (reduction.group != ReduceGroup::kAll && !registers().mask_counts && !capabilities().core.has_vector_registers) {
      require_field(reduction.name, "repeatTime", span.repeats, UINT8_MAX);
    }
  }

  void run() {
    if (lanes_.repeats() == 0) return;
    require_aligned(reduction_.name, dst_, result_alignment(reduction_, size_of(dst_.dtype)));
    const bool sums = reduction_.type == ReduceType::SUM;
    const Best total = sums ? Best{adds_lanes_first_ ? sum_of_lanes() : sum(), 0} : find_extreme();
    if (reduction_.group == ReduceGroup::kAll) {
      store(0, 0, total);
      clobber_work();
      if (is_watched()) note_vector_result();  // On the chip, scalar code finishes such a reduction.
    }
    registers().reduced_value = bits_of_result(total.value);
    registers().reduced_index = total.index;
  }

 private:
  struct Best {
    Number value = 0;
    int64_t index = -1;
  };

  static constexpr DType kNumber = dtype_of<Number>();

  int64_t group_size() const {
    if (reduction_.group == ReduceGroup::kPair) return 2;
    return reduction_.group == ReduceGroup::kBlock ? lanes_.per_repeat() / 8 : lanes_.per_repeat();
  }

  void load_repeat(int64_t repeat) {
    const int64_t extent = lanes_.active(repeat).extent;
    RepeatBuffer buffer;
    simd::convert({numbers_, kNumber}, {from_.read(repeat, extent, buffer), dtype_}, {extent});
  }

  // Inactive lanes are zero.
  void load_terms(int64_t repeat) {
    const ActiveLanes& active = lanes_.active(repeat);
    load_repeat(repeat);
    for (int64_t lane = active.is_prefix ? active.extent : 0; lane < lanes_.per_repeat(); ++lane) {
      if (!active.bits.has(lane)) numbers_[lane] = 0;
    }
  }

  // The chip keeps a sum, or a value and an index, for each whole repeat. A running total needs none.
  void clobber_work() const {
    const bool sums = reduction_.type == ReduceType::SUM;
    if ((sums && adds_repeats_in_order_) || capabilities().core.has_vector_registers) return;
    const int64_t width = size_of(dtype_);
    const int64_t bytes = (lanes_.repeats() - 1) * (sums ? width : 2 * width);
    if (!share_bytes(reduction_.work, bytes, dst_, 2 * width)) clobber(reduction_.name, reduction_.work, bytes);
  }

  // One level of the chip's tree. Its sums have the elements' precision. `count` is even.
  void add_neighbours(Number* numbers, int64_t count) const {
    for (int64_t pair = 0; pair < count / 2; ++pair) {
      if constexpr (std::is_integral_v<Number>) {
        __builtin_add_overflow(numbers[2 * pair], numbers[2 * pair + 1], &numbers[pair]);
      } else {
        numbers[pair] = numbers[2 * pair] + numbers[2 * pair + 1];
      }
    }
    if (!is_half(dtype_)) return;
    for_each_strip({{numbers, kNumber}, {{numbers, kNumber}}, 1, {count / 2}}, [&](const Tile& part) {
      uint16_t rounded[kStripElements];
      simd::convert({rounded, dtype_}, part.sources[0], part.extent);
      saturate_if_asked({{rounded, dtype_}, {}, 0, part.extent});
      simd::convert(part.dst, {rounded, dtype_}, part.extent);
    });
  }

  Number sum() {
    const int64_t size = group_size();
    const int64_t groups = lanes_.per_repeat() / size;
    std::vector<Number> of_repeats(adds_repeats_in_order_ ? 0 : std::bit_ceil<uint64_t>(lanes_.repeats()));
    Number total = 0;
    for (int64_t repeat = 0; repeat < lanes_.repeats(); ++repeat) {
      const ActiveLanes& active = lanes_.active(repeat);
      load_terms(repeat);
      for (int64_t count = lanes_.per_repeat(); count > groups; count /= 2) add_neighbours(numbers_, count);
      for (int64_t group = 0; group < groups && reduction_.group != ReduceGroup::kAll; ++group) {
        if (has_any(active, group * size, size)) store(repeat, group, {numbers_[group], 0});
      }
      if (adds_repeats_in_order_) {
        total = static_cast<Number>(static_cast<Wrapping>(total) + static_cast<Wrapping>(numbers_[0]));
      } else {
        of_repeats[repeat] = numbers_[0];
      }
    }
    for (size_t count = of_repeats.size(); count > 1; count /= 2) add_neighbours(of_repeats.data(), count);
    return adds_repeats_in_order_ ? total : of_repeats[0];
  }

  Number sum_of_lanes() {
    Number terms[kMostLaneRepeats * kRepeatBytes] = {};  // Those of one lane side by side.
    for (int64_t repeat = 0; repeat < lanes_.repeats(); ++repeat) {
      load_terms(repeat);
      for (int64_t lane = 0; lane < lanes_.per_repeat(); ++lane)
        terms[lane * kMostLaneRepeats + repeat] = numbers_[lane];
    }
    for (int64_t count = kMostLaneRepeats * lanes_.per_repeat(); count > 1; count /= 2) add_neighbours(terms, count);
    return terms[0];
  }

  Best find_extreme() {
    const int64_t size = group_size();
    Best total;
    for (int64_t repeat = 0; repeat < lanes_.repeats(); ++repeat) {
      const ActiveLanes& active = lanes_.active(repeat);
      load_repeat(repeat);
      for (int64_t begin = 0; begin < active.extent; begin += size) {
        Best best;
        for (int64_t lane = begin; lane < std::min(begin + size, active.extent); ++lane) {
          if (active.is_prefix || active.bits.has(lane)) offer(best, {numbers_[lane], lane});
        }
        if (best.index < 0) continue;
        if (reduction_.group != ReduceGroup::kAll) store(repeat, begin / size, best);
        offer(total, {best.value, repeat * lanes_.per_repeat() + best.index});
      }
    }
    return total;
  }

  // The first NaN beats everything.
  void offer(Best& best, const Best& candidate) const {
    const bool holds =
        reduction_.type == ReduceType::MAX ? best.value >= candidate.value : best.value <= candidate.value;
    if (best.index < 0 || (!holds && !std::isnan(best.value))) best = candidate;
  }

  static bool has_any(const ActiveLanes& active, int64_t begin, int64_t count) {
    for (int64_t lane = begin; lane < begin + count; ++lane) {
      if (active.bits.has(lane)) return true;
    }
    return false;
  }

  uint64_t bits_of_result(Number value) const {
    if (dst_.dtype == DType::kF16) return Float16(value).bits;
    if (dst_.dtype == DType::kBF16) return BFloat16(value).bits;
    return bits_of_value(value);
  }

  ReducedLanes lanes_of(int64_t repeat, int64_t group) const {
    const int64_t last = reduction_.group == ReduceGroup::kAll ? lanes_.repeats() - 1 : repeat;
    return {repeat, last, group * group_size(), (group + 1) * group_size()};
  }

  void store(int64_t repeat, int64_t group, const Best& result) const {
    const int64_t width = size_of(dst_.dtype);
    const uint64_t value = bits_of_result(result.value);
    const auto index = static_cast<uint64_t>(result.index);
    const auto put = [&](int64_t slot_bytes, int64_t skip, uint64_t bits, int64_t bytes) {
      const int64_t slot = repeat * dst_stride_ * (lanes_.per_repeat() / group_size()) + group;
      uint8_t* const place = locate(reduction_.name, dst_, slot * slot_bytes + skip, bytes);
      if (is_watched()) note_reduced(lanes_, from_, dtype_, lanes_of(repeat, group), dst_, place, bytes);
      std::memcpy(place, &bits, bytes);
    };
    if (reduction_.order == ReduceOrder::ORDER_ONLY_VALUE) return put(width, 0, value, width);
    if (reduction_.order == ReduceOrder::ORDER_ONLY_INDEX) return put(sizeof(uint32_t), 0, index, sizeof(uint32_t));
    const bool value_leads = reduction_.order == ReduceOrder::ORDER_VALUE_INDEX;
    put(2 * width, 0, value_leads ? value : index, width);
    put(2 * width, width, value_leads ? index : value, width);
  }

  using Wrapping = std::conditional_t<std::is_integral_v<Number>, uint64_t, Number>;

  const Reduction& reduction_;
  const Lanes lanes_;
  const Strided from_;
  const DType dtype_;
  const Local dst_;
  const int64_t dst_stride_;
  const bool adds_repeats_in_order_;
  const bool adds_lanes_first_;
  Number numbers_[kRepeatBytes];
};

}  // namespace

void reduce(const Reduction& reduction, const Span& span, Local dst, int32_t dst_stride, const Operand& src) {
  const DType dtype = src.tensor.dtype;
  if (simd::lane_of(dtype) == DType::kF32) return Reducer<float>(reduction, span, dst, dst_stride, src).run();
  if (!is_integer(dtype) || dtype == DType::kI4) fault("%s does not take %s", reduction.name, name_of(dtype));
  Reducer<int64_t>(reduction, span, dst, dst_stride, src).run();
}

uint64_t reduced_value() {
  if (is_watched()) note_vector_result();
  return registers().reduced_value;
}

uint64_t reduced_index() { return registers().reduced_index; }

}  // namespace opapi::aicore
