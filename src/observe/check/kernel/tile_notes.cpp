// What the tile instructions of built-in kernels read and write.
#include "aicore/core/notes.h"
#include "observe/check/kernel/core_watch.h"

namespace opapi::aicore {

using observe::watch;

void note_tile_instruction(pipe_t pipe, int64_t work) { watch().work[pipe] += work; }

// Unlike users' kernels, these have no reason ever to read a tile that nothing wrote.
void note_tile_operand(const char* instruction, pipe_t pipe, Use use, Local tensor, const Stretch& stretch) {
  if (stretch.span.size() == 0) return;
  observe::CoreWatch& core = watch();
  core.pipes.set_built_in();
  const observe::Action action = core.begin(instruction, pipe);
  if (tensor.hardware() == AscendC::Hardware::GM) return core.global(action, use, stretch);
  if (pipe == PIPE_S) {
    core.buffers.check(action, use, tensor, stretch.span);
    core.pipes.await_users_of(stretch.span);
  } else {
    core.touch(action, use, tensor, stretch);
  }
  use == Use::kRead ? core.unwritten.check_whole(action, stretch) : core.unwritten.set(stretch);
}

}  // namespace opapi::aicore
