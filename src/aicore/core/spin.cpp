#include "aicore/core/spin.h"

#include <unwind.h>

#include "aicore/core/core_state.h"
#include "aicore/core/source_line.h"
#include "aicore/core/traps.h"
#include "runtime/memory/memory.h"

namespace opapi::aicore {
namespace {

constexpr uintptr_t kLineBytes = 64;

#ifdef __x86_64__
constexpr int kPreservedRegisters[] = {3, 6, 12, 13, 14, 15};  // By their numbers in DWARF.
constexpr uintptr_t kRedZoneBytes = 128;
#else
constexpr int kPreservedRegisters[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 73, 74, 75, 76, 77, 78, 79};
constexpr uintptr_t kRedZoneBytes = 0;
#endif

struct Hash {
  void add(uint64_t word) {
    value = (value ^ word) * 0x9E3779B97F4A7C15U;
    value ^= value >> 32U;
  }

  // A stack has gaps that nothing may read, and other cores may be writing what this one polls.
  [[gnu::noinline, gnu::no_sanitize_address, gnu::no_sanitize_thread]] void add(uintptr_t begin, uintptr_t end) {
    for (uintptr_t at = begin & ~uintptr_t{7}; at < end; at += 8) add(*reinterpret_cast<const volatile uint64_t*>(at));
  }

  void add(const void* first, uint64_t bytes) {
    add(reinterpret_cast<uintptr_t>(first), reinterpret_cast<uintptr_t>(first) + bytes);
  }

  void add_core() {
    const Buffer& ub = core().buffer(AscendC::Hardware::UB);
    add(ub.data, ub.bytes);
    add(core_state().work_done());
  }

  uint64_t value = 1;
};

struct Caller {
  Hash hash;
  uintptr_t stack = 0;
};

// During a call, all that a function still needs is on its stack or in the registers that calls preserve.
_Unwind_Reason_Code find_caller(_Unwind_Context* frame, void* argument) {
  if (!is_kernel_code(_Unwind_GetIP(frame))) return _URC_NO_REASON;
  Caller& caller = *static_cast<Caller*>(argument);
  caller.stack = _Unwind_GetCFA(frame);
  caller.hash.add(_Unwind_GetIP(frame));
  for (const int number : kPreservedRegisters) caller.hash.add(_Unwind_GetGR(frame, number));
  return _URC_END_OF_STACK;
}

}  // namespace

uint64_t fingerprint(const ucontext_t& context, observe::Bytes stack) {
  Hash hash;
  const mcontext_t& machine = context.uc_mcontext;
#ifdef __x86_64__
  hash.add(machine.gregs, (REG_RIP + 1) * sizeof(greg_t));
  if (machine.fpregs != nullptr) hash.add(machine.fpregs->_xmm, sizeof(machine.fpregs->_xmm));
#else
  constexpr uint64_t kVectorRecordBytes = 528;  // The first record has the vector registers.
  hash.add(machine.regs, sizeof(machine.regs));
  hash.add(machine.pc);
  hash.add(machine.__reserved, kVectorRecordBytes);
#endif
  hash.add(std::max(stack_pointer(context) - kRedZoneBytes, stack.begin), stack.end);
  hash.add_core();
  return hash.value;
}

uint64_t fingerprint(const void* polled, observe::Bytes stack) {
  Caller caller;
  _Unwind_Backtrace(find_caller, &caller);
  if (caller.stack < stack.begin || caller.stack > stack.end) return 0;
  caller.hash.add(caller.stack, stack.end);
  caller.hash.add_core();
  const runtime::Allocation holder = runtime::find_allocation(polled);
  if (holder.kind == runtime::MemoryKind::kDevice || holder.kind == runtime::MemoryKind::kPinnedHost) {
    const auto first = reinterpret_cast<uintptr_t>(polled);
    caller.hash.add(first, std::min<uintptr_t>(first + kLineBytes, holder.begin + holder.usable));
  }
  return caller.hash.value;
}

}  // namespace opapi::aicore
