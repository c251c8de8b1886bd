// All that the checker knows of one running core.
#pragma once

#include "aicore/core/core_state.h"
#include "observe/check/kernel/buffers.h"
#include "observe/check/kernel/global_accesses.h"
#include "observe/check/kernel/pointer_guards.h"
#include "observe/check/kernel/unwritten.h"

namespace opapi::observe {

struct CoreWatch {
  const Site* here() { return sites.here(globals.stack().end); }
  Action begin(const char* instruction, pipe_t pipe) { return {instruction, here(), pipe, pipes.tick()}; }

  // Checks an access to a local tensor against its buffer and the other pipes.
  void touch(const Action& action, Use use, Local tensor, const Footprint& footprint) {
    if (footprint.span.size() == 0) return;
    buffers.check(action, use, tensor, footprint.span);
    pipes.access(action, use, footprint);
    guards.touch(use, footprint.span);
  }

  // The same, and what it may write counts as written.
  void local(const Action& action, Use use, Local tensor, const Footprint& footprint) {
    touch(action, use, tensor, footprint);
    if (use != Use::kRead) unwritten.set(footprint);
  }

  // The writes of a pipe obey the core's atomic mode.
  void global(const Action& action, Use use, const Footprint& footprint) {
    const bool is_atomic =
        use == Use::kWrite && action.pipe != PIPE_S && aicore::registers().atomic != aicore::Atomic::kNone;
    globals.access(action, use, is_atomic ? Path::kAtomicCopy : Path::kPlain, footprint);
  }

  // Scalar code that has waited for a pipe may use plain pointers to look at its results.
  void between_instructions(bool scalar_has_waited) {
    if (!has_local_pointers) return;
    guards.check();
    if (scalar_has_waited) globals.inspected();
  }

  WatchedLaunch::State* launch = nullptr;
  Channels* channels = nullptr;
  Sites sites;
  Pipes pipes;
  GlobalAccesses globals{pipes};
  Buffers buffers;
  PointerGuards guards;
  Unwritten unwritten;
  bool has_local_pointers = false;
  bool is_in_async_call = false;
  Unwritten::Mark row_mark = 0;              // Of the row that a library call is working on.
  std::array<int64_t, PIPE_FIX + 1> work{};  // Of the tile instructions on each pipe.
};

inline CoreWatch& watch() { return *aicore::core_state().watch; }

inline const uint8_t* address_of(Local tensor) { return aicore::core().buffer(tensor.hardware()).data + tensor.offset; }

}  // namespace opapi::observe
