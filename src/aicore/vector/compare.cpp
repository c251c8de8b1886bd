#include "ascendc/compare.h"

#include <algorithm>
#include <bit>

#include "aicore/core/core_state.h"
#include "aicore/core/notes.h"
#include "aicore/library/formula.h"
#include "aicore/vector/rules.h"
#include "base/text.h"
#include "opapi/arithmetic.h"
#include "runtime/device/capabilities.h"

namespace opapi::aicore {
namespace {

using AscendC::CMPMODE;
using AscendC::SELMODE;

// The part of the compare register that kernels can read and write.
constexpr int64_t kRegisterBytes = 16;

Value compared(CMPMODE mode, const Value& a, const Value& b) {
  switch (mode) {
    case CMPMODE::LT: return a < b;
    case CMPMODE::GT: return a > b;
    case CMPMODE::EQ: return equal(a, b);
    case CMPMODE::LE: return a <= b;
    case CMPMODE::GE: return a >= b;
    default: return not_equal(a, b);
  }
}

void compare_strip(CMPMODE mode, const Tile& part) {
  uint64_t flags[kStripElements / 8];  // A byte per element.
  const int64_t bytes = ceil_div(part.extent.cols, 8);
  flags[bytes - 1] = 0;
  ShortStrip strip("Compare", part.extent.cols);
  const Value results = compared(mode, {strip, part.sources[0]}, {strip, part.sources[1]});
  simd::convert({flags, DType::kU8}, results.source(), part.extent);
  for (int64_t byte = 0; byte < bytes; ++byte) {
    // The product gathers the lowest bit of each byte in the highest byte.
    static_cast<uint8_t*>(part.dst.data)[byte] = static_cast<uint8_t>(flags[byte] * 0x0102040810204080U >> 56U);
  }
}

// One repeat of an operand that may be a scalar.
class RepeatReader {
 public:
  RepeatReader(const Lanes& lanes, const Operand& operand) : is_scalar_(operand.is_scalar) {
    const DType dtype = operand.tensor.dtype;
    if (is_scalar_) {
      simd::convert({buffer_.bytes, dtype}, {&operand.scalar_bits, dtype, true}, {lanes.per_repeat()});
    } else {
      view_ = Strided(lanes, operand, Use::kRead);
    }
  }

  const uint8_t* read(int64_t repeat, int64_t extent) {
    return is_scalar_ ? buffer_.bytes : view_.read(repeat, extent, buffer_);
  }

 private:
  RepeatBuffer buffer_;
  Strided view_;
  bool is_scalar_;
};

// For each combination of the bits of the elements in 8 bytes, those bytes with the chosen elements all ones.
template <unsigned kWidth>
constexpr auto kSpreadBits = [] {
  std::array<uint64_t, 1U << 8 / kWidth> words{};
  for (size_t bits = 0; bits < words.size(); ++bits) {
    for (unsigned byte = 0; byte < 8; ++byte) words[bits] |= (bits >> byte / kWidth & 1U) * 0xFF << 8 * byte;
  }
  return words;
}();

template <unsigned kWidth>
void blend(uint8_t* dst, const uint8_t* bits, const uint8_t* a, const uint8_t* b, int64_t count) {
  constexpr unsigned kPerWord = 8 / kWidth;
  for (uint64_t lane = 0; lane < static_cast<uint64_t>(count); lane += kPerWord) {
    const uint64_t from_a = kSpreadBits<kWidth>[bits[lane / 8] >> lane % 8 & ((1U << kPerWord) - 1)];
    const uint64_t word = (load<uint64_t>(a + lane * kWidth) & from_a) | (load<uint64_t>(b + lane * kWidth) & ~from_a);
    std::memcpy(dst + lane * kWidth, &word, sizeof(word));
  }
}

void select_with(const Lanes& lanes, const Operand& dst, const uint8_t* bits, int64_t bits_pitch, const Operand& a,
                 const Operand& b) {
  RepeatReader if_set(lanes, a);
  RepeatReader if_clear(lanes, b);
  const Strided to(lanes, dst);
  if (is_watched()) note_selected(lanes, dst, bits, bits_pitch, a, b);
  for (int64_t repeat = 0; repeat < lanes.repeats(); ++repeat) {
    const ActiveLanes& active = lanes.active(repeat);
    RepeatBuffer chosen;
    with_width(lanes.name(), dst.tensor.dtype, [&]<class Word>(Word) {
      blend<sizeof(Word)>(chosen.bytes, bits + repeat * bits_pitch, if_set.read(repeat, active.extent),
                          if_clear.read(repeat, active.extent), active.extent);
    });
    to.write(repeat, active, chosen);
  }
}

// A `pattern_step` of 0 uses one byte of pattern for all elements.
uint64_t compress_with(Local dst, Local src, int64_t count, const AscendC::GatherMaskParams& params,
                       FunctionRef<const uint8_t*(int64_t repeat)> pattern_of, int64_t pattern_step) {
  constexpr const char* kName = "GatherMask";
  uint64_t kept = 0;
  if (count > 0 && params.repeatTimes > 0) require_aligned(kName, dst), require_aligned(kName, src);
  with_width(kName, src.dtype, [&]<class Word>(Word) {
    constexpr int64_t kPerBlock = kBlockBytes / sizeof(Word);
    const int64_t block_pitch = params.src0BlockStride * kBlockBytes;
    uint8_t* to = locate_elements(kName, dst, 0);
    const uint64_t room = (core().buffer(dst.hardware()).bytes - dst.offset) / sizeof(Word);
    for (int64_t repeat = 0; repeat < params.repeatTimes && count > 0; ++repeat) {
      const uint8_t* from = locate(kName, src, repeat * params.src0RepeatStride * kBlockBytes,
                                   (count - 1) / kPerBlock * block_pitch + kBlockBytes);
      if (is_watched())
        note_operand(kName, PIPE_V, Use::kRead, src, {from, kBlockBytes, ceil_div(count, kPerBlock), block_pitch});
      const uint8_t* pattern = pattern_of(repeat);
      for (int64_t group = 0; group * 8 < count; ++group) {
        for (unsigned bits = pattern[group * pattern_step]; bits != 0; bits &= bits - 1) {
          const int64_t lane = group * 8 + std::countr_zero(bits);
          if (lane >= count) break;
          if (kept == room) fault_outside(kName, dst, 0, (kept + 1) * sizeof(Word));
          std::memmove(to + kept++ * sizeof(Word),
                       from + lane / kPerBlock * block_pitch + lane % kPerBlock * sizeof(Word), sizeof(Word));
        }
      }
    }
    if (is_watched()) note_operand(kName, PIPE_V, Use::kWrite, dst, {to, static_cast<int64_t>(kept * sizeof(Word))});
  });
  restore_full_mask();
  return kept;
}

int64_t elements_per_pass(Local src, bool counts, uint32_t count) {
  return counts ? count : kRepeatBytes / std::max<int64_t>(size_of(src.dtype), 1);
}

// Without vector registers, the chip leaves out what does not fill a repeat.
Span without_tail(const Span& span, DType dtype) {
  const uint64_t per_repeat = kRepeatBytes / std::max<int64_t>(size_of(dtype), 1);
  const uint64_t tail = span.form == Span::Form::kCount ? span.mask.count % per_repeat : 0;
  if (tail == 0 || capabilities().core.has_vector_registers) return span;
  if (is_watched()) {
    note_broken_rule("count that the chip cuts", "Compare", [&] {
      return concat("the count must fill a multiple of 256 bytes, so the last ", tail, " of ", span.mask.count,
                    " elements are left out");
    });
  }
  return first(static_cast<int64_t>(span.mask.count - tail));
}

}  // namespace

void compare(CMPMODE mode, const Span& span, Local bits, const Operand& a, const Operand& b) {
  for_each_tile("Compare", without_tail(span, a.tensor.dtype),
                std::array<Operand, 3>{viewed_as(DType::kU1, bits), a, b},
                [&](const Tile& tile) { for_each_strip(tile, [&](const Tile& part) { compare_strip(mode, part); }); });
}

void compare_into_register(CMPMODE mode, const Span& span, const Operand& a, const Operand& b) {
  const Lanes lanes("Compare", span, bits_of(a.tensor.dtype));
  if (lanes.repeats() == 0) return;
  const int64_t extent = lanes.active(0).extent;
  RepeatReader left(lanes, a);
  RepeatReader right(lanes, b);
  const DType dtype = a.tensor.dtype;
  compare_strip(
      mode, {{registers().compare_mask}, {{left.read(0, extent), dtype}, {right.read(0, extent), dtype}}, 2, {extent}});
}

void select(SELMODE mode, const Span& span, const Operand& dst, Local bits, const Operand& a, const Operand& b) {
  const Lanes lanes("Select", span, bits_of(dst.tensor.dtype));
  const Strided flags(lanes, {viewed_as(DType::kU1, bits), 1, mode == SELMODE::VSEL_CMPMASK_SPR ? 0 : Operand::kDense},
                      Use::kRead);
  select_with(lanes, dst, flags.at(0), flags.repeat_pitch(), a, b);
}

void select_by_register(SELMODE mode, const Span& span, const Operand& dst, const Operand& a, const Operand& b) {
  const uint8_t* held = registers().compare_mask;
  if (mode != SELMODE::VSEL_CMPMASK_SPR) return select(mode, span, dst, tensor_at(load<uint32_t>(held)), a, b);
  select_with(Lanes("Select", span, bits_of(dst.tensor.dtype)), dst, held, 0, a, b);
}

void select_against_register(const Span& span, const Operand& dst, Local bits, const Operand& a) {
  Operand held = scalar(load<uint64_t>(registers().compare_mask));
  held.tensor.dtype = dst.tensor.dtype;
  select(SELMODE::VSEL_TENSOR_SCALAR_MODE, span, dst, bits, a, held);
}

void load_compare_register(Local src) {
  std::memcpy(registers().compare_mask, elements<const uint8_t>("SetCmpMask", src, kRegisterBytes), kRegisterBytes);
}

void store_compare_register(Local dst) {
  std::memcpy(elements<uint8_t>("GetCmpMask", dst, kRegisterBytes), registers().compare_mask, kRegisterBytes);
}

uint64_t compress(Local dst, Local src, Local pattern, bool counts, uint32_t count,
                  const AscendC::GatherMaskParams& params) {
  const int64_t per_pass = elements_per_pass(src, counts, count);
  const auto pattern_of = [&](int64_t repeat) {
    const int64_t bytes = ceil_div(per_pass, 8);
    require_aligned("GatherMask", pattern);
    const uint8_t* bits = locate("GatherMask", pattern, repeat * params.src1RepeatStride * kBlockBytes, bytes);
    if (is_watched()) note_operand("GatherMask", PIPE_V, Use::kRead, pattern, {bits, bytes});
    return bits;
  };
  return compress_with(dst, src, per_pass, params, pattern_of, 1);
}

uint64_t compress(Local dst, Local src, uint8_t pattern, bool counts, uint32_t count,
                  const AscendC::GatherMaskParams& params) {
  static constexpr uint8_t kPatterns[] = {0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};
  if (pattern < 1 || pattern > std::size(kPatterns))
    fault("GatherMask: the fixed patterns are 1 to 7, got %d", pattern);
  return compress_with(
      dst, src, elements_per_pass(src, counts, count), params, [&](int64_t) { return &kPatterns[pattern - 1]; }, 0);
}

}  // namespace opapi::aicore
