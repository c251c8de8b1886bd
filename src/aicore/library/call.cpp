// What every call of the library does first: it checks its operands against its rule, and uses its temporary space.
#include <algorithm>

#include "aicore/vector/lanes.h"
#include "aicore/vector/rules.h"
#include "ascendc/library.h"
#include "ascendc/pipe.h"
#include "base/text.h"
#include "opapi/arithmetic.h"
#include "runtime/device/capabilities.h"

namespace opapi::aicore {
namespace {

using AscendC::Hardware;

int64_t bytes_of_part(const Operand& operand, const CallSize& size) {
  return operand.is_scalar ? 0 : ceil_div(size.count * bits_of(operand.tensor.dtype), 8);
}

void check_overlap(const Rule& rule, const Operand& dst, const Operand& src, const CallSize& size) {
  if (rule.overlap == Overlap::kNoneButTolerated && dst.tensor.offset == src.tensor.offset) {
    note_bent_rule("overlapping operands", rule.name, [&] {
      return concat("the source and the destination at byte ", dst.tensor.offset,
                    " of UB may not overlap by the vendor's page, although published kernels do it");
    });
  } else if (rule.overlap == Overlap::kNone || rule.overlap == Overlap::kNoneButTolerated) {
    check_apart(rule.name, dst.tensor, bytes_of_part(dst, size), src.tensor, bytes_of_part(src, size));
  }
}

// What the pipe has not handed out. Without a pipe nothing is known, and the result has no position.
Local rest_of_ub() {
  if (core().pipe == nullptr) return kAbsent;
  const uint32_t used = core().pipe->used(Hardware::UB);
  return {used, static_cast<uint32_t>(core().buffer(Hardware::UB).bytes - used), AscendC::TPosition::VECCALC};
}

// The chip divides the space into equal parts, one for each copy, and works through the tensor in pieces of that size.
void use_scratch(const Rule& rule, Local given, Operands operands, const CallSize& size) {
  const int64_t width = size_of(operands.begin()->tensor.dtype);
  const int64_t copies = rule.scratch.of(width) - (size.reuses_source && rule.scratch.of(width) > 1 ? 1 : 0);
  if (copies == 0 || capabilities().core.has_vector_registers) return;
  const bool is_given = given.hardware() == Hardware::UB;
  const Local scratch = is_given ? given : rest_of_ub();
  if (is_given ? is_address_only(given) : scratch.hardware() != Hardware::UB) return;

  const int64_t whole = round_up(size.count * width, kBlockBytes);
  const int64_t least = copies * (size.is_row ? whole : std::min(whole, kRepeatBytes));
  if (scratch.bytes < least && is_watched()) {
    note_broken_rule("too little temporary space", rule.name, [&] {
      return concat("it needs at least ", least, " bytes, but ",
                    is_given ? "sharedTmpBuffer has " : "InitBuffer has left ", scratch.bytes);
    });
  }
  const int64_t first_part = std::min(whole, scratch.bytes / copies / kBlockBytes * kBlockBytes);
  for (const Operand& operand : operands) {
    if (!share_bytes(scratch, first_part, operand.tensor, bytes_of_part(operand, size))) continue;
    if (!is_watched()) return;
    return note_broken_rule("overlapping operands", rule.name, [&] {
      return concat("its temporary space at byte ", scratch.offset, " of UB may not overlap the operand at byte ",
                    operand.tensor.offset);
    });
  }
  clobber(rule.name, scratch, first_part);
}

}  // namespace

void begin_call(const Rule& rule, Local scratch, Operands operands, const CallSize& size) {
  if (size.count <= 0) return;
  const Operand& dst = *operands.begin();
  if (rule.alignment != Alignment::kSources) require_aligned(rule.name, dst.tensor);
  for (const Operand& source : std::span(operands).subspan(1)) {
    if (source.is_scalar) continue;
    if (rule.alignment != Alignment::kResults) require_aligned(rule.name, source.tensor);
    if (is_watched()) check_overlap(rule, dst, source, size);
  }
  use_scratch(rule, scratch, operands, size);
}

}  // namespace opapi::aicore
