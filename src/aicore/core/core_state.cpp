#include "aicore/core/core_state.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <new>
#include <utility>

#include <sys/mman.h>

#include "aicore/core/debug_workspace.h"
#include "aicore/core/notes.h"
#include "ascendc/pipe.h"
#include "ascendc/scalar.h"
#include "base/error.h"
#include "runtime/observation/findings.h"

namespace opapi::aicore {
namespace {

using AscendC::Hardware;

constexpr int32_t kCubeFault = 507015;
constexpr int32_t kVectorFault = 507035;

// Address space for the buffers of any chip. Only the pages that kernels touch take memory.
constexpr size_t kMemoryBytes = size_t{2} << 20U;

// The profiles give the first of the fixpipe's tables; kernels address all of them as one buffer.
constexpr int64_t kFixpipeTablesBytes = 16384;

__thread CoreState* current_core = nullptr;

}  // namespace

CoreState::CoreState()
    : memory_(static_cast<uint8_t*>(
          mmap(nullptr, kMemoryBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (memory_ == MAP_FAILED) throw std::bad_alloc();
  madvise(memory_, kMemoryBytes, MADV_NOHUGEPAGE);
}

CoreState::~CoreState() { munmap(memory_, kMemoryBytes); }

void CoreState::size_buffers(const Chip& target) {
  const std::pair<Hardware, int64_t> sizes[] = {
      {Hardware::UB, target.ub_bytes},         {Hardware::L1, target.l1_bytes},
      {Hardware::L0A, target.l0a_bytes},       {Hardware::L0B, target.l0b_bytes},
      {Hardware::L0C, target.l0c_bytes},       {Hardware::BIAS, target.bias_table_bytes},
      {Hardware::FIXBUF, kFixpipeTablesBytes},
  };
  uint8_t* next = memory_;
  for (const auto& [hardware, bytes] : sizes) {
    buffers[static_cast<int>(hardware)] = {next, static_cast<uint64_t>(bytes)};
    next += bytes;
  }
  check(next <= memory_ + kMemoryBytes, kVectorFault, "the buffers of ", target.name, " exceed ", kMemoryBytes,
        " bytes");
  chip_ = &target;
}

// Never inlined: a fiber may move to another thread, so no caller may keep the address of a thread's variable.
[[gnu::noinline]] Core& core() noexcept { return *current_core; }

[[gnu::noinline]] bool is_watched() noexcept {
  return observe::checking() && current_core != nullptr && current_core->watch != nullptr;
}

[[gnu::noinline]] void make_current(CoreState& state) { current_core = &state; }

const char* name_of(Hardware hardware) {
  constexpr const char* kNames[] = {"GM", "UB", "L1", "L0A", "L0B", "L0C", "the bias table", "the fixpipe buffer"};
  return kNames[static_cast<int>(hardware)];
}

void fault(const char* format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof(message), format, arguments);
  va_end(arguments);
  // Host code beside a kernel shares its assert.
  if (current_core == nullptr) fail(kVectorFault, message);
  const bool is_cube = core().kind == CoreKind::kCube;
  fail(is_cube ? kCubeFault : kVectorFault, is_cube ? "cube core " : "vector core ", AscendC::GetBlockIdx(), ": ",
       message, is_watched() ? concat(", at ", current_line()) : "");
}

void fault_outside(const char* instruction, Local tensor, uint64_t skip, uint64_t bytes) {
  if (tensor.hardware() == Hardware::GM) fault("%s: a LocalTensor has no buffer yet", instruction);
  const uint64_t begin = tensor.offset + skip;
  fault("%s: bytes %" PRIu64 " to %" PRIu64 " lie outside %s, which has %" PRIu64, instruction, begin, begin + bytes,
        name_of(tensor.hardware()), core().buffer(tensor.hardware()).bytes);
}

uint32_t place_overflow(Hardware hardware, uint64_t used, uint64_t bytes) {
  const uint64_t size = core().buffer(hardware).bytes;
  if (used == size && bytes == size) return 0;
  fault("%s has %" PRIu64 " bytes, but the kernel allocates %" PRIu64 " after %" PRIu64, name_of(hardware), size, bytes,
        used);
}

void reset_registers() {
  core_state().publish_writes();
  registers() = {};
}

// An operator's kernel is given the user's part already, and many ask for it again.
uint8_t* user_workspace(uint8_t* workspace) {
  if (core().system_workspace != nullptr && core().system_workspace == debug_workspace) return workspace;
  if (core().system_workspace != nullptr) workspace = core().system_workspace;
  return workspace == nullptr ? nullptr : workspace + chip().system_workspace_bytes;
}

}  // namespace opapi::aicore
