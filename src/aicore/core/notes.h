// What the emulator's instructions tell the observer that watches their core, which defines these. Call these only if
// is_watched(). Those that inline code calls are declared beside that code.
#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include "aicore/vector/lanes.h"
#include "ascendc/copy.h"
#include "ascendc/cube_params.h"
#include "runtime/observation/footprint.h"

namespace opapi::aicore {

using Stretch = observe::Footprint;

// "file:line" of the instruction under way.
std::string current_line();

// Reports a field of an instruction that the chip cannot hold.
void note_field(const char* instruction, const char* field, int64_t value, int64_t most);

// Scalar code reads what the vector unit has found.
void note_vector_result();

// One operand of any instruction. An empty `tensor` stands for device memory.
void note_operand(const char* instruction, pipe_t pipe, Use use, Local tensor, const Stretch& stretch);

// The same for a call that has flags of its own before and after the access.
void note_library_access(const char* call, Use use, Local tensor, const Stretch& stretch);

// The vector unit.
void note_span(const char* name, const Span& span, int64_t per_repeat);
void note_elementwise(const char* name, const Span& span, std::span<const Operand> operands);
void note_lanes(const Lanes& lanes, const Operand& operand, const Strided& view, Use use);
void note_table_entry(const char* name, Use use, int64_t lane, const Stretch& entry, const Stretch& element);

// Stands for the note on a selection's destination: each lane is as unwritten as its bit and the source that it takes.
void note_selected(const Lanes& lanes, const Operand& dst, const uint8_t* bits, int64_t bits_pitch, const Operand& a,
                   const Operand& b);

// A value has moved: `dst` is as unwritten as `src`. This says nothing about the accesses.
void note_moved(const char* name, const Stretch& dst, const Stretch& src);

// The library's calls. The rows that one turn writes come from those that it reads.
void note_rows(const char* name, Use use, Local tensor, const Stretch& rows);
void note_row_written(const char* name, Local tensor, const uint8_t* first, int64_t bytes, int64_t pitch);
void note_next_row();
void note_row_read(const char* name, const Stretch& row);

// On the chip, a call leaves rubbish in the first `bytes` of its temporary space, so storing them later is a finding.
// Say so once the call is done. The `results` that it has put inside that space stay good.
void note_clobbered(const char* call, Local scratch, int64_t bytes, std::initializer_list<Local> results = {});

// One result of a reduction, which sums up lanes [begin, end) of repeats [first, last].
struct ReducedLanes {
  int64_t first;
  int64_t last;
  int64_t begin;
  int64_t end;
};
void note_reduced(const Lanes& lanes, const Strided& source, DType dtype, const ReducedLanes& part, Local dst,
                  const uint8_t* result, int64_t bytes);

// The copy engine. `local_bytes` is the length of a burst with its padding.
void note_copy_in(Local dst, const void* src, const Bursts& bursts, int64_t local_bytes);
void note_copy_out(void* dst, Local src, const Bursts& bursts);
void note_copy_local(Local dst, Local src, const Bursts& bursts);
void note_padding(const Bursts& bursts);

// Tile instructions. Each operand follows its instruction; an empty `tensor` stands for device memory.
void note_tile_instruction(pipe_t pipe, int64_t work);
void note_tile_operand(const char* instruction, pipe_t pipe, Use use, Local tensor, const Stretch& stretch);

// The cube unit.
void note_load(const char* instruction, Local dst, const Stretch& written, Local src, const Stretch& read);
void note_cube_input(const char* instruction, pipe_t pipe, Local tensor, const Stretch& read);
void note_nd_to_nz(Local dst, const void* src, const AscendC::Nd2NzParams& params);

// With unit flags, the chip itself orders Mmad and Fixpipe.
void note_unit_flag(pipe_t from, pipe_t to);

}  // namespace opapi::aicore
