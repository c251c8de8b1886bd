// Runs a kernel on the emulated AI cores.
#pragma once

#include <cstdint>

#include "ascendc/core.h"
#include "base/function_ref.h"

namespace opapi::aicore {

struct Grid {
  CoreKind cores = CoreKind::kVector;
  int64_t blocks = 1;
  uint64_t tiling_key = 0;
  bool synchronises = false;  // Blocks wait for each other (SyncAll, cross-core flags), so each needs a fiber.
  uint8_t* system_workspace = nullptr;
  bool has_auto_sync = true;  // The compiler orders vector instructions, and scalar code against the pipes.
};

// Calls `kernel` once per block, each time with a core of its own as the thread's current core, and returns when all
// are done. A fault is thrown as an Error with the status of that kind of core.
void launch(const Grid& grid, FunctionRef<void()> kernel);

// The same for blocks that never wait, each cut into parts that host threads take one at a time.
void launch_parts(const Grid& grid, int64_t parts_per_block, FunctionRef<void(int64_t part)> kernel);

// The same as launch() for blocks of one cube core and one or two vector cores. They always may synchronise.
void launch_mixed(const Grid& grid, int vectors_per_block, FunctionRef<void()> cube_kernel,
                  FunctionRef<void()> vector_kernel);

}  // namespace opapi::aicore
