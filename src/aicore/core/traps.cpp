#include "aicore/core/traps.h"

#include <atomic>
#include <mutex>

#include "base/process_lock.h"

namespace opapi::aicore {
namespace {

std::atomic<TrapHandler> handlers[3];

struct Shared {
  bool is_installed = false;
  struct sigaction earlier {};  // What handled the signal before us.
};
Shared shared[NSIG];
ProcessLock install_lock;

struct sigaction later_action;  // What the program installed for SIGSEGV after us.
std::atomic<bool> has_displaced_later_action{false};

bool is_claimed(Trap trap, const siginfo_t& info, const ucontext_t& context) {
  const TrapHandler handler = handlers[static_cast<int>(trap)];
  return handler != nullptr && handler(info, context);
}

void pass_on(int signal, siginfo_t* info, void* context) {
  const bool to_later = signal == SIGSEGV && has_displaced_later_action.exchange(false);
  const struct sigaction& action = to_later ? later_action : shared[signal].earlier;
  const bool is_repeated = signal != kSampleSignal && info != nullptr && info->si_code > 0;
  if (action.sa_handler == SIG_IGN && !is_repeated && !to_later) return;
  if (to_later || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
      (action.sa_flags & SA_RESETHAND) != 0) {
    // With the program's action back in place, the instruction faults again as it would have without us.
    sigaction(signal, &action, nullptr);
    if (!is_repeated) raise(signal);
    return;
  }
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, nullptr);
  if ((action.sa_flags & SA_NODEFER) != 0) {
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, signal);
    pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  }
  (action.sa_flags & SA_SIGINFO) != 0 ? action.sa_sigaction(signal, info, context) : action.sa_handler(signal);
}

void on_signal(int signal, siginfo_t* info, void* context) {
  if (info == nullptr || context == nullptr) return pass_on(signal, info, context);
  const auto claims = [&](Trap trap) { return is_claimed(trap, *info, *static_cast<ucontext_t*>(context)); };
  const bool is_ours = signal == kSampleSignal
                           ? claims(Trap::kSample)
                           : info->si_code > 0 && (claims(Trap::kClosedPage) || claims(Trap::kWildAccess));
  if (!is_ours) pass_on(signal, info, context);
}

void install(int signal, struct sigaction* previous) {
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigaction(signal, &action, previous);
}

void install_once(int signal) {
  const std::lock_guard lock(install_lock);
  if (!shared[signal].is_installed) install(signal, &shared[signal].earlier);
  shared[signal].is_installed = true;
}

bool faults_come_to_us() {
  struct sigaction current {};
  sigaction(SIGSEGV, nullptr, &current);
  return current.sa_sigaction == on_signal;
}

}  // namespace

void handle_trap(Trap trap, TrapHandler handler) {
  std::atomic<TrapHandler>& known = handlers[static_cast<int>(trap)];
  if (known == handler) return;
  install_once(trap == Trap::kSample ? kSampleSignal : SIGSEGV);
  if (trap == Trap::kWildAccess) install_once(SIGBUS);
  known = handler;
}

void take_over_faults() {
  install_once(SIGSEGV);
  if (faults_come_to_us()) return;
  install(SIGSEGV, &later_action);
  has_displaced_later_action = true;
}

void hand_back_faults() {
  if (has_displaced_later_action.exchange(false) && faults_come_to_us()) sigaction(SIGSEGV, &later_action, nullptr);
}

#ifdef __x86_64__
uintptr_t program_counter(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }
uintptr_t stack_pointer(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RSP]; }

// The error code of a page fault in user mode has bit 2 set, and bit 1 for a store. Some sandboxes give no code.
bool may_be_store(const ucontext_t& context) { return (context.uc_mcontext.gregs[REG_ERR] & 6) != 4; }
#else
uintptr_t program_counter(const ucontext_t& context) { return context.uc_mcontext.pc; }
uintptr_t stack_pointer(const ucontext_t& context) { return context.uc_mcontext.sp; }
bool may_be_store(const ucontext_t& /*context*/) { return true; }
#endif

}  // namespace opapi::aicore
