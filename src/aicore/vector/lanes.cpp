#include "aicore/vector/lanes.h"

#include <algorithm>
#include <bit>
#include <cinttypes>

#include "aicore/core/core_state.h"
#include "aicore/core/notes.h"
#include "aicore/vector/rules.h"
#include "opapi/arithmetic.h"

namespace opapi::aicore {
namespace {

// More elements than any buffer holds, and few enough that no address overflows.
constexpr uint64_t kMostElements = uint64_t{1} << 31U;

int64_t bytes_for(int64_t count, int64_t bits) { return (count * bits + 7) >> 3; }

uint64_t low_bits(int64_t count) {
  return count >= 64 ? MaskBits::kAll : (uint64_t{1} << std::max<int64_t>(count, 0)) - 1;
}

ActiveLanes select(const MaskBits& mask, int64_t per_repeat) {
  ActiveLanes lanes;
  int64_t count = 0;
  for (int word = 0; word < MaskBits::kWords; ++word) {
    const uint64_t bits = mask.words[word] & low_bits(per_repeat - 64 * word);
    lanes.bits.words[word] = bits;
    if (bits == 0) continue;
    lanes.extent = 64 * word + static_cast<int64_t>(std::bit_width(bits));
    count += std::countr_one(bits);
  }
  lanes.is_prefix = count == lanes.extent;
  return lanes;
}

MaskBits bits_of_mask(Mask mask, int element_bits) {
  if (mask.bits == nullptr) return ActiveLanes::leading(std::min<uint64_t>(mask.count, kRepeatBytes)).bits;
  MaskBits bits;
  std::copy_n(mask.bits, std::clamp(32 / element_bits, 1, MaskBits::kWords), bits.words);
  return bits;
}

int64_t checked_count(const char* name, uint64_t count) {
  if (count >= kMostElements) fault("%s: a count of %" PRId64 " fits no buffer", name, static_cast<int64_t>(count));
  return static_cast<int64_t>(count);
}

uint8_t* locate_in_ub(const char* name, Local tensor, int64_t bytes) {
  const AscendC::Hardware hardware = tensor.hardware();
  if (hardware > AscendC::Hardware::UB) fault("%s: operands must be in UB, got %s", name, name_of(hardware));
  return locate(name, tensor, 0, bytes);
}

simd::Source scalar_source(const Operand& operand) { return {&operand.scalar_bits, operand.tensor.dtype, true}; }

uint8_t* locate_dense(const char* name, const Operand& operand, int64_t count) {
  require_aligned(name, operand.tensor);
  return operand.address != nullptr ? operand.address : locate_elements(name, operand.tensor, count);
}

void compute_dense(const char* name, int64_t count, std::span<const Operand> operands,
                   FunctionRef<void(const Tile&)> compute) {
  if (count == 0) return;
  Tile tile{
      .dst = {locate_dense(name, operands[0], count), operands[0].tensor.dtype}, .sources = {}, .extent = {count}};
  for (const Operand& source : operands.subspan(1)) {
    tile.sources[tile.source_count++] =
        source.is_scalar ? scalar_source(source) : simd::Source{locate_dense(name, source, count), source.tensor.dtype};
  }
  compute(tile);
}

// The operands of an instruction with a mask and strides.
class StridedOperands {
 public:
  StridedOperands(const Lanes& lanes, std::span<const Operand> operands) : lanes_(lanes), operands_(operands) {
    for (size_t index = 0; index < operands.size(); ++index) {
      if (operands[index].is_scalar) continue;
      views_[index] = Strided(lanes, operands[index]);
      const int64_t repeat_bytes = bytes_for(lanes.active(0).extent, bits_of(operands[index].tensor.dtype));
      are_rows_ = are_rows_ && (views_[index].has_adjacent_blocks() || repeat_bytes <= kBlockBytes);
      rows_touch_ = rows_touch_ && views_[index].repeat_pitch() == repeat_bytes;
    }
  }

  // Whether each repeat is one run of memory in every operand.
  bool are_rows() const { return are_rows_ && lanes_.active(0).is_prefix; }

  Tile rows(int64_t first_repeat, int64_t count) const {
    const int64_t cols = lanes_.active(first_repeat).extent;
    Tile tile = with_sources([&](size_t index) { return views_[index].at(first_repeat); });
    tile.dst = {views_[0].at(first_repeat), operands_[0].tensor.dtype, false, views_[0].repeat_pitch()};
    tile.extent = rows_touch_ && cols % 8 == 0 ? simd::Extent{cols * count} : simd::Extent{cols, count};
    return tile;
  }

  // Like the chip, reads all of a repeat before it writes any.
  void compute_staged(int64_t repeat, FunctionRef<void(const Tile&)> compute) const {
    const ActiveLanes& active = lanes_.active(repeat);
    RepeatBuffer buffers[1 + Tile::kMostSources];
    Tile tile = with_sources([&](size_t index) { return views_[index].read(repeat, active.extent, buffers[index]); });
    tile.dst = {buffers[0].bytes, operands_[0].tensor.dtype};
    tile.extent = {active.extent};
    compute(tile);
    views_[0].write(repeat, active, buffers[0]);
  }

 private:
  Tile with_sources(auto address_of) const {
    Tile tile;
    for (size_t index = 1; index < operands_.size(); ++index) {
      const Operand& source = operands_[index];
      tile.sources[tile.source_count++] =
          source.is_scalar ? scalar_source(source)
                           : simd::Source{address_of(index), source.tensor.dtype, false, views_[index].repeat_pitch()};
    }
    return tile;
  }

  const Lanes& lanes_;
  std::span<const Operand> operands_;
  Strided views_[1 + Tile::kMostSources];
  bool are_rows_ = true;
  bool rows_touch_ = true;
};

}  // namespace

ActiveLanes ActiveLanes::leading(int64_t count) {
  ActiveLanes lanes;
  for (int word = 0; word < MaskBits::kWords; ++word) lanes.bits.words[word] = low_bits(count - 64 * word);
  lanes.extent = count;
  return lanes;
}

Lanes::Lanes(const char* name, const Span& span, int element_bits)
    : name_(name), per_repeat_(kRepeatBytes * 8 / std::max(element_bits, 8)) {
  Registers& state = registers();
  if (is_watched()) note_span(name, span, per_repeat_);
  if (span.form == Span::Form::kCount) {
    restore_full_mask();
  } else if (span.form == Span::Form::kGivenMask ||
             (state.mask_counts && span.form == Span::Form::kWhole && span.mask.count > 0)) {
    const bool is_total = state.mask_counts && span.mask.bits == nullptr;
    state.mask = is_total ? MaskBits{{span.mask.count}} : bits_of_mask(span.mask, element_bits);
  }

  if (span.form == Span::Form::kCount || state.mask_counts) {
    const int64_t count = checked_count(name, state.mask_counts ? state.mask.words[0] : span.mask.count);
    repeats_ = ceil_div(count, per_repeat_);
    last_ = ActiveLanes::leading(span.form == Span::Form::kWhole ? per_repeat_ : count - (repeats_ - 1) * per_repeat_);
    each_ = ActiveLanes::leading(per_repeat_);
  } else {
    each_ = last_ =
        span.form == Span::Form::kWhole ? ActiveLanes::leading(per_repeat_) : select(state.mask, per_repeat_);
    repeats_ = each_.extent == 0 ? 0 : checked_count(name, span.repeats);
  }
}

Strided::Strided(const Lanes& lanes, const Operand& operand)
    : bits_(bits_of(operand.tensor.dtype)),
      block_pitch_(operand.block_stride * kBlockBytes),
      repeat_pitch_(operand.repeat_stride == Operand::kDense ? bytes_for(lanes.per_repeat(), bits_)
                                                             : operand.repeat_stride * kBlockBytes) {
  if (bits_ == 0) fault("%s: an operand's element type is not one of the chip's", lanes.name());
  if (block_pitch_ < 0 || repeat_pitch_ < 0) fault("%s: a stride is negative", lanes.name());
  if (lanes.repeats() > 0 && !is_address_only(operand.tensor)) require_aligned(lanes.name(), operand.tensor);
  // In counter mode the last repeat is short, so the one before may reach further.
  int64_t reach = 0;
  for (int64_t repeat = std::max<int64_t>(lanes.repeats() - 2, 0); repeat < lanes.repeats(); ++repeat) {
    const int64_t bytes = bytes_for(lanes.active(repeat).extent, bits_);
    const int64_t last_block = (bytes - 1) / kBlockBytes;
    const int64_t end =
        std::max(last_block * block_pitch_ + bytes - last_block * kBlockBytes, std::min(bytes, kBlockBytes));
    reach = std::max(reach, repeat * repeat_pitch_ + end);
  }
  data_ = operand.address != nullptr ? operand.address : locate_in_ub(lanes.name(), operand.tensor, reach);
}

Strided::Strided(const Lanes& lanes, const Operand& operand, Use use) : Strided(lanes, operand) {
  if (is_watched()) note_lanes(lanes, operand, *this, use);
}

const uint8_t* Strided::read(int64_t repeat, int64_t extent, RepeatBuffer& buffer) const {
  const uint8_t* first = at(repeat);
  if (has_adjacent_blocks()) return first;
  const int64_t blocks = ceil_div(bytes_for(extent, bits_), kBlockBytes);
  for (int64_t block = 0; block < blocks; ++block) {
    std::memcpy(buffer.bytes + block * kBlockBytes, first + block * block_pitch_, kBlockBytes);
  }
  return buffer.bytes;
}

void Strided::write(int64_t repeat, const ActiveLanes& lanes, const RepeatBuffer& buffer) const {
  int64_t lane = 0;
  if (lanes.is_prefix) {
    const int64_t blocks = lanes.extent * bits_ / (8 * kBlockBytes);
    for (int64_t block = 0; block < blocks; ++block) {
      std::memcpy(at(repeat) + block * block_pitch_, buffer.bytes + block * kBlockBytes, kBlockBytes);
    }
    lane = blocks * 8 * kBlockBytes / bits_;
  }
  for (const int64_t width = bytes_for(1, bits_); lane < lanes.extent; ++lane) {
    if (lanes.bits.has(lane)) std::memcpy(at(repeat, lane), buffer.bytes + (lane * bits_ >> 3), width);
  }
}

uint8_t* locate_elements(const char* name, Local tensor, int64_t count) {
  const int bits = bits_of(tensor.dtype);
  if (bits == 0) fault("%s: an operand's element type is not one of the chip's", name);
  return locate_in_ub(name, tensor, bytes_for(checked_count(name, count), bits));
}

uint8_t* locate_elements(const char* name, Local tensor, int64_t count, Use use) {
  if (count > 0 && !is_address_only(tensor)) require_aligned(name, tensor);
  uint8_t* const first = locate_elements(name, tensor, count);
  if (is_watched()) note_operand(name, PIPE_V, use, tensor, {first, bytes_for(count, bits_of(tensor.dtype))});
  return first;
}

Local tensor_at(uint64_t address) {
  const Buffer& ub = core().buffer(AscendC::Hardware::UB);
  const auto offset = static_cast<uint32_t>(address - reinterpret_cast<uintptr_t>(ub.data));
  return {offset < ub.bytes ? offset : static_cast<uint32_t>(address), 0, AscendC::TPosition::VECCALC};
}

void restore_full_mask() {
  Registers& state = registers();
  state.mask = {};
  state.mask_counts = false;
}

DType raw_type(DType dtype) {
  switch (size_of(dtype)) {
    case 1: return DType::kU8;
    case 2: return DType::kI16;
    case 4: return DType::kI32;
    case 8: return DType::kI64;
    default: return dtype;
  }
}

Tile Tile::part(int64_t row, int64_t col, int64_t cols) const {
  Tile result = *this;
  result.extent = {cols};
  result.dst.data = static_cast<uint8_t*>(dst.data) + row * dst.pitch + col * bits_of(dst.dtype) / 8;
  for (simd::Source& source : std::span(result.sources, source_count)) {
    const int64_t skip = source.repeat ? 0 : col * bits_of(source.dtype) / 8;
    source.data = static_cast<const uint8_t*>(source.data) + row * source.pitch + skip;
  }
  return result;
}

int widest_bits(std::span<const Operand> operands) {
  int widest = 0;
  for (const Operand& operand : operands)
    widest = std::max(widest, operand.is_scalar ? 0 : bits_of(operand.tensor.dtype));
  return widest;
}

void for_each_tile(const char* name, const Span& span, std::span<const Operand> operands,
                   FunctionRef<void(const Tile&)> compute) {
  if (is_watched()) note_elementwise(name, span, operands), check_repeats_overlap(name, span, operands);
  const auto is_dense = [](const Operand& operand) { return operand.repeat_stride == Operand::kDense; };
  if (span.form == Span::Form::kCount && std::ranges::all_of(operands, is_dense)) {
    restore_full_mask();
    return compute_dense(name, checked_count(name, span.mask.count), operands, compute);
  }

  const Lanes lanes(name, span, widest_bits(operands));
  const int64_t repeats = lanes.repeats();
  if (repeats == 0) return;
  const StridedOperands strided(lanes, operands);
  if (!strided.are_rows()) {
    for (int64_t repeat = 0; repeat < repeats; ++repeat) strided.compute_staged(repeat, compute);
    return;
  }
  const int64_t alike = lanes.active(0).extent == lanes.active(repeats - 1).extent ? repeats : repeats - 1;
  compute(strided.rows(0, alike));
  if (alike < repeats) compute(strided.rows(alike, 1));
}

void for_each_strip(const Tile& tile, FunctionRef<void(const Tile&)> compute) {
  for (int64_t row = 0; row < tile.extent.rows; ++row) {
    for (int64_t col = 0; col < tile.extent.cols; col += kStripElements) {
      compute(tile.part(row, col, std::min(kStripElements, tile.extent.cols - col)));
    }
  }
}

void set_mask(Mask mask, int element_bits) { registers().mask = bits_of_mask(mask, element_bits); }

void set_mask_mode(AscendC::MaskMode mode) { registers().mask_counts = mode == AscendC::MaskMode::COUNTER; }

}  // namespace opapi::aicore
