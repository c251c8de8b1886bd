#include "aicore/vector/rules.h"

#include <algorithm>
#include <cinttypes>
#include <string_view>
#include <vector>

#include "aicore/core/core_state.h"
#include "aicore/core/notes.h"
#include "aicore/vector/lanes.h"
#include "ascendc/pipe.h"
#include "base/text.h"
#include "opapi/arithmetic.h"
#include "runtime/device/named_chip.h"

namespace opapi::aicore {
namespace {

using AscendC::Hardware;

static_assert(kChipColumns == kArchCount);

constexpr const char* kOverlap = "overlapping operands";

// Enough to spoil a result, and too little to cost time.
constexpr int64_t kMostRubbishBytes = 512;

std::string_view mode_name(std::string_view names, int mode) {
  for (; mode > 0 && !names.empty(); --mode) names.remove_prefix(names.find(' ') + 1);
  return names.empty() ? "unknown" : names.substr(0, names.find(' '));
}

// Calls visit(block) for each block of UB that one repeat of an operand touches, counted from `origin`.
void for_each_block(const Lanes& lanes, const Strided& view, DType dtype, int64_t repeat, const uint8_t* origin,
                    FunctionRef<void(int64_t)> visit) {
  const int64_t blocks = ceil_div(lanes.active(repeat).extent * bits_of(dtype), 8 * kBlockBytes);
  for (int64_t block = 0; block < blocks; ++block) {
    visit((view.at(repeat) + block * view.block_pitch() - origin) / kBlockBytes);
  }
}

const uint8_t* end_of(const Lanes& lanes, const Strided& view) {
  return view.at(lanes.repeats() - 1) + (kRepeatBytes / kBlockBytes - 1) * view.block_pitch() + kBlockBytes;
}

// Kernels narrow, widen and compact in place, and the chip reads all of a repeat before it writes. So a partial overlap
// within a repeat counts only between operands that are laid out alike.
void check_source(const Lanes& lanes, const Operand& dst, const Operand& src) {
  const Strided to(lanes, dst);
  const Strided from(lanes, src);
  const bool are_alike = bits_of(dst.tensor.dtype) == bits_of(src.tensor.dtype) &&
                         to.block_pitch() == from.block_pitch() && to.repeat_pitch() == from.repeat_pitch();
  if (are_alike && to.at(0) == from.at(0)) return;
  if (end_of(lanes, to) <= from.at(0) || end_of(lanes, from) <= to.at(0)) return;

  const uint8_t* const origin = std::min(to.at(0), from.at(0));
  std::vector<bool> is_written((std::max(end_of(lanes, to), end_of(lanes, from)) - origin) / kBlockBytes + 1);
  for (int64_t repeat = 0; repeat < lanes.repeats(); ++repeat) {
    bool reads_results = false;
    const auto write = [&] {
      for_each_block(lanes, to, dst.tensor.dtype, repeat, origin, [&](int64_t block) { is_written[block] = true; });
    };
    if (are_alike) write();
    for_each_block(lanes, from, src.tensor.dtype, repeat, origin,
                   [&](int64_t block) { reads_results = reads_results || is_written[block]; });
    if (!are_alike) write();
    if (!reads_results) continue;
    return note_broken_rule(kOverlap, lanes.name(), [&] {
      return concat("the destination at byte ", dst.tensor.offset, " of UB overlaps a part of the source at byte ",
                    src.tensor.offset, ", in repeat ", repeat, "; operands may overlap only exactly");
    });
  }
}

}  // namespace

int chip_column() { return static_cast<int>(chip().arch); }

void refuse_usage(const Rule& rule, const Usage& usage, int mode) {
  std::string_view takes = rule.takes[chip_column()];
  if (takes.starts_with(OPAPI_LATE)) takes.remove_prefix(1);
  std::string types = cpp_name_of(usage.from);
  if (usage.from != usage.to || takes.find(concat(types, " to ", types)) != std::string_view::npos) {
    types += concat(" to ", cpp_name_of(usage.to));
  }
  // If the chip has the types, only their modes are of interest.
  if (const size_t entry = concat(" ", takes).find(concat(" ", types, " (")); entry != std::string::npos) {
    takes = takes.substr(entry, takes.find(')', entry) + 1 - entry);
    types += concat(" in mode ", mode_name(usage.mode_names, mode));
  }
  fault("%s", concat(rule.name, " got ", types, usage.has_count ? "" : " with a mask", ", but on the ",
                     model_of(chip()), " it takes ", takes)
                  .c_str());
}

void admit(const Rule& rule, DType dtype) {
  if (modes_taken(rule.takes[chip_column()], {dtype, dtype}) == 0) refuse_usage(rule, {dtype, dtype}, 0);
}

void fault_misaligned(const char* name, Local tensor, int64_t alignment) {
  const std::string details = concat("an operand starts at byte ", tensor.offset, " of ", name_of(tensor.hardware()),
                                     ", which is not a multiple of ", alignment);
  if (is_watched()) note_broken_rule("misaligned operand", name, [&] { return std::string(details); });
  fault("%s: misaligned operand: %s", name, details.c_str());
}

void require_field(const char* name, const char* field, int64_t value, int64_t most) {
  if (value <= most) return;
  if (is_watched()) note_field(name, field, value, most);
  fault("%s: %s must be 0 to %" PRId64 ", got %" PRId64, name, field, most, value);
}

void clobber(const char* name, Local scratch, int64_t bytes) {
  bytes = std::min<int64_t>(bytes, scratch.bytes);
  if (bytes <= 0 || scratch.hardware() != Hardware::UB) return;
  std::memset(locate(name, scratch, 0, bytes), 0xFF, std::min(bytes, kMostRubbishBytes));
  if (is_watched()) note_clobbered(name, scratch, bytes);
}

void borrow_end_of_ub(const char* name) {
  const int64_t borrowed = capabilities().core.borrowed_ub_bytes;
  if (borrowed == 0) return;
  const uint64_t ub_bytes = core().buffer(Hardware::UB).bytes;
  const Local space{static_cast<uint32_t>(ub_bytes - borrowed), 2 * kBlockBytes, AscendC::TPosition::VECCALC};
  if (is_watched()) {
    const uint32_t used = core().pipe == nullptr ? 0 : core().pipe->used(Hardware::UB);
    // A kernel that claims all of UB may lay it out itself, so only its data can tell.
    if (used > space.offset && (used < ub_bytes || holds_values(space))) {
      note_broken_rule("too little temporary space", name, [&] {
        return concat("the chip overwrites the last ", borrowed, " bytes of UB, from byte ", space.offset,
                      ", but the kernel's buffers reach byte ", used);
      });
    }
  }
  std::memset(locate(name, space, 0, space.bytes), 0xFF, space.bytes);
}

void check_repeats_overlap(const char* name, const Span& span, std::span<const Operand> operands) {
  const Lanes lanes(name, span, widest_bits(operands));
  // A mask with holes may take different elements of one block, and so may results of single bits.
  if (lanes.repeats() == 0 || !lanes.active(0).is_prefix || operands[0].tensor.dtype == DType::kU1) return;
  for (const Operand& source : operands.subspan(1)) {
    if (!source.is_scalar) check_source(lanes, operands[0], source);
  }
}

void check_apart(const char* name, Local dst, int64_t dst_bytes, Local src, int64_t src_bytes) {
  if (!share_bytes(dst, dst_bytes, src, src_bytes)) return;
  note_broken_rule(kOverlap, name, [&] {
    return concat("the destination at byte ", dst.offset, " of UB may not overlap the source at byte ", src.offset);
  });
}

}  // namespace opapi::aicore
