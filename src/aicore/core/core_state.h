// An emulated core as the emulator sees it: its memories and the registers that persist between instructions.
#pragma once

#include <cstdint>
#include <optional>

#include "aicore/core/launch.h"
#include "aicore/core/registers.h"
#include "ascendc/tensor.h"
#include "opapi/vector_unit.h"
#include "runtime/device/chip.h"

namespace opapi::observe {
struct CoreWatch;
}

namespace opapi::aicore {

class Gang;

// Cores are reused from block to block, so that their memories stay in the host's caches.
class CoreState : public Core {
 public:
  CoreState();
  CoreState(const CoreState&) = delete;
  CoreState& operator=(const CoreState&) = delete;
  ~CoreState();

  // Makes this the core of one block. Its memories keep whatever they held, as the chip's do.
  void begin_block(const Grid& grid, int64_t index) {
    if (const Chip& current = chip(); &current != chip_) size_buffers(current);
    block = index;
    block_count = grid.blocks;
    sub_block = 0;
    sub_block_count = 1;
    tiling_key = grid.tiling_key;
    pipe = nullptr;
    system_workspace = grid.system_workspace;
    kind = grid.cores;
    has_auto_sync = grid.has_auto_sync;
    registers_.reset();
  }

  // Most built-in kernels never ask for the registers, so they get their first values on first use.
  Registers& registers() { return registers_ ? *registers_ : registers_.emplace(); }

  // Makes the block's writes to device memory visible to other host threads.
  void publish_writes() {
    if (registers_ && registers_->has_streamed) simd::finish_streaming();
  }

  // Grows with work that leaves no trace in UB.
  uint64_t work_done() const {
    return registers_ ? registers_->cube.mmads + registers_->cube.fixpipes + registers_->bytes_copied_out : 0;
  }

  void end_block() {
    publish_writes();
    if (registers_ && registers_->cube.mmads > 0) log_cube_work(registers_->cube);
  }

  bool has_auto_sync = true;
  Gang* gang = nullptr;  // Null in a launch that does not synchronise.
  observe::CoreWatch* watch = nullptr;

 private:
  void size_buffers(const Chip& target);

  const Chip* chip_ = nullptr;
  uint8_t* memory_;
  std::optional<Registers> registers_;
};

inline CoreState& core_state() { return static_cast<CoreState&>(core()); }
inline Registers& registers() { return core_state().registers(); }

// Sets what core() returns on this host thread.
void make_current(CoreState& state);

// "UB", "L1" and so on.
const char* name_of(AscendC::Hardware hardware);

}  // namespace opapi::aicore
