// Turns an instruction's mask, repeats and strides into addresses. Every vector instruction reaches UB through here.
#pragma once

#include <span>

#include "aicore/core/registers.h"
#include "ascendc/vector_operand.h"
#include "base/function_ref.h"

namespace opapi::aicore {

// The elements of one repeat that take part.
struct ActiveLanes {
  MaskBits bits;
  int64_t extent = 0;  // One past the last of them.
  bool is_prefix = true;

  static ActiveLanes leading(int64_t count);
};

// Which elements an instruction works on, once the core's mask and mode are applied.
class Lanes {
 public:
  // `element_bits` is the width of the widest operand, which decides how many elements a repeat has.
  Lanes(const char* name, const Span& span, int element_bits);

  const char* name() const { return name_; }
  int64_t per_repeat() const { return per_repeat_; }
  int64_t repeats() const { return repeats_; }
  const ActiveLanes& active(int64_t repeat) const { return repeat + 1 == repeats_ ? last_ : each_; }

  // Calls visit(repeat, lane) for each element, in order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (int64_t repeat = 0; repeat < repeats_; ++repeat) {
      const ActiveLanes& lanes = active(repeat);
      for (int64_t lane = 0; lane < lanes.extent; ++lane) {
        if (lanes.is_prefix || lanes.bits.has(lane)) visit(repeat, lane);
      }
    }
  }

 private:
  const char* name_;
  int64_t per_repeat_;
  int64_t repeats_ = 0;
  ActiveLanes each_;
  ActiveLanes last_;
};

// Room for one repeat of any operand.
struct alignas(64) RepeatBuffer {
  uint8_t bytes[kRepeatBytes];
};

// A tensor operand in UB. Making one checks that all its active elements lie inside.
class Strided {
 public:
  Strided() = default;
  Strided(const Lanes& lanes, const Operand& operand, Use use);
  Strided(const Lanes& lanes, const Operand& operand);  // For a caller that tells the checker itself.

  bool has_adjacent_blocks() const { return block_pitch_ == kBlockBytes; }
  int64_t block_pitch() const { return block_pitch_; }
  int64_t repeat_pitch() const { return repeat_pitch_; }
  uint8_t* at(int64_t repeat, int64_t lane = 0) const {
    const int64_t byte = lane * bits_ >> 3;
    return data_ + repeat * repeat_pitch_ + (byte >> 5) * block_pitch_ + (byte & 31);
  }

  // The first `extent` elements of a repeat, side by side: in place if they are, or else in `buffer`.
  const uint8_t* read(int64_t repeat, int64_t extent, RepeatBuffer& buffer) const;

  // Stores the active ones of the elements in `buffer`.
  void write(int64_t repeat, const ActiveLanes& lanes, const RepeatBuffer& buffer) const;

 private:
  uint8_t* data_ = nullptr;
  int64_t bits_ = 0;
  int64_t block_pitch_ = 0;
  int64_t repeat_pitch_ = 0;
};

// The first `count` elements of a tensor in UB, checked.
uint8_t* locate_elements(const char* name, Local tensor, int64_t count, Use use);
uint8_t* locate_elements(const char* name, Local tensor, int64_t count);  // For a caller that tells the checker itself.

// They are to be written unless T is const.
template <class T>
T* elements(const char* name, Local tensor, int64_t count) {
  const Use use = std::is_const_v<T> ? Use::kRead : Use::kWrite;
  return reinterpret_cast<T*>(locate_elements(name, viewed_as(DType::kU8, tensor), count * sizeof(T), use));
}

// The tensor that starts `count` elements later.
constexpr Local skipping(Local tensor, int64_t count) {
  tensor.offset += static_cast<uint32_t>(count * bits_of(tensor.dtype) / 8);
  return tensor;
}

// Neither a size nor an alignment is asked of such a tensor.
constexpr Local address_only(Local tensor) { return {tensor.offset, 0, tensor.position, tensor.dtype}; }
constexpr bool is_address_only(Local tensor) { return tensor.bytes == 0 && tensor.skipped_blocks == 0; }

// The UB tensor at an address that a kernel keeps as a number: an offset, or at least the low half of GetPhyAddr().
Local tensor_at(uint64_t address);

// What the count form of an instruction leaves behind.
void restore_full_mask();

// Calls visit(Word()) with the unsigned type that is as wide as `dtype`.
template <class Visit>
void with_width(const char* name, DType dtype, Visit visit) {
  switch (size_of(dtype)) {
    case 1: return visit(uint8_t());
    case 2: return visit(uint16_t());
    case 4: return visit(uint32_t());
    case 8: return visit(uint64_t());
    default: fault("%s does not take %s", name, name_of(dtype));
  }
}

// The integer type that moves elements of `dtype` without looking at them.
DType raw_type(DType dtype);

// The destination and sources of an elementwise instruction, as the host's vector unit takes them.
struct Tile {
  static constexpr int kMostSources = 5;

  simd::Dest dst;
  simd::Source sources[kMostSources];
  int source_count = 0;
  simd::Extent extent;

  // The part that starts at an element of a row.
  Tile part(int64_t row, int64_t col, int64_t cols) const;
};

// The width of the widest tensor.
int widest_bits(std::span<const Operand> operands);

// Covers the active elements with as few tiles as their layout allows. The first operand is the destination.
void for_each_tile(const char* name, const Span& span, std::span<const Operand> operands,
                   FunctionRef<void(const Tile&)> compute);

// The same in single rows of at most kStripElements, for work that needs temporaries.
inline constexpr int64_t kStripElements = 512;
void for_each_strip(const Tile& tile, FunctionRef<void(const Tile&)> compute);

}  // namespace opapi::aicore
