// The signals that opapi shares with the program. What none of our handlers claims goes where it would have gone.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

namespace opapi::aicore {

// A fault is offered to the first two in this order.
enum class Trap : uint8_t { kClosedPage, kWildAccess, kSample };

// Profilers have made debuggers and programs used to this one.
inline constexpr int kSampleSignal = SIGPROF;

// A handler returns whether the signal was its own. The first one for a signal installs ours over the program's.
using TrapHandler = bool (*)(const siginfo_t& info, const ucontext_t& context);
void handle_trap(Trap trap, TrapHandler handler);

// From the first call to the second, faults come to us even if the program has installed a handler after ours.
void take_over_faults();
void hand_back_faults();

uintptr_t program_counter(const ucontext_t& context);
uintptr_t stack_pointer(const ucontext_t& context);

// False only where the host says that a fault came from a load.
bool may_be_store(const ucontext_t& context);

}  // namespace opapi::aicore
