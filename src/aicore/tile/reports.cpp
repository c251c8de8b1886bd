// What tile instructions tell the checker.
#include "acl/error_codes/rt_error_codes.h"
#include "aicore/core/stretches.h"
#include "aicore/tile/block.h"
#include "aicore/tile/hardware.h"
#include "ascendc/pipe.h"
#include "base/error.h"

namespace opapi::tile {
namespace {

using aicore::Stretch;
using aicore::Use;

uint32_t offset_in(Memory memory, const uint8_t* data) {
  return static_cast<uint32_t>(data - aicore::core().buffer(hardware_of(memory)).data);
}

}  // namespace

void Access::report(const char* name, Pipe pipe, const Raw& raw, bool writes) {
  check(raw.width > 0, ACL_ERROR_RT_INTERNAL_ERROR, name, ": an operand has no shape");
  aicore::Local tensor;
  if (raw.memory != Memory::kGlobal) tensor = {offset_in(raw.memory, raw.data), 1, position_of(raw.memory), raw.dtype};
  aicore::note_tile_operand(
      name, hardware_of(pipe), writes ? Use::kWrite : Use::kRead, tensor,
      aicore::stretch_of(raw.data, raw.width, {raw.extent.cols, raw.step * raw.width}, {raw.extent.rows, raw.pitch}));
}

void Access::report(const char* name, Pipe pipe, const Matrix& matrix, bool writes) {
  aicore::for_each_stretch(matrix, [&](const Stretch& stretch) {
    aicore::note_tile_operand(name, hardware_of(pipe), writes ? Use::kWrite : Use::kRead, {}, stretch);
  });
}

void Block::report(Pipe pipe, int64_t work) { aicore::note_tile_instruction(hardware_of(pipe), work); }

void Block::report_flag(Pipe from, Pipe to) {
  set_flag(hardware_of(from), hardware_of(to), EVENT_ID0);
  wait_flag(hardware_of(from), hardware_of(to), EVENT_ID0);
}

void Block::report_buffer(Memory memory, const uint8_t* data, int64_t bytes) {
  aicore::note_buffer(position_of(memory), offset_in(memory, data), static_cast<uint32_t>(bytes), nullptr);
}

}  // namespace opapi::tile
