// The rules that depend on where operands lie. What the chip faults on is a fault, and the rest a note to the checker.
#pragma once

#include <span>
#include <string>

#include "ascendc/admit.h"
#include "ascendc/vector_operand.h"
#include "base/function_ref.h"

namespace opapi::aicore {

// For a type that is known only at run time.
void admit(const Rule& rule, DType dtype);

[[noreturn, gnu::cold]] void fault_misaligned(const char* name, Local tensor, int64_t alignment);

inline void require_aligned(const char* name, Local tensor, int64_t alignment = kBlockBytes) {
  if ((tensor.offset & (alignment - 1)) != 0) fault_misaligned(name, tensor, alignment);
}

// For a field that the chip's instruction is too narrow to hold.
void require_field(const char* name, const char* field, int64_t value, int64_t most);

// Leaves rubbish where the chip's own steps would have left their values, as far as the tensor reaches.
void clobber(const char* name, Local scratch, int64_t bytes);

// Call the rest only if is_watched().

// Overlap::kWholeRepeats. The first operand is the destination.
void check_repeats_overlap(const char* name, const Span& span, std::span<const Operand> operands);

// Overlap::kNone, for the first bytes of each.
void check_apart(const char* name, Local dst, int64_t dst_bytes, Local src, int64_t src_bytes);

constexpr bool share_bytes(Local a, int64_t a_bytes, Local b, int64_t b_bytes) {
  return a.hardware() == b.hardware() && a_bytes > 0 && b_bytes > 0 && a.offset < b.offset + b_bytes &&
         b.offset < a.offset + a_bytes;
}

// The checker defines these. The first is a finding, and the second a warning.
void note_broken_rule(const char* kind, const char* name, FunctionRef<std::string()> details);
void note_bent_rule(const char* kind, const char* name, FunctionRef<std::string()> details);
bool holds_values(Local tensor);

}  // namespace opapi::aicore
