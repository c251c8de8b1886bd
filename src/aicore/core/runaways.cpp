// How a Gang stops a core that uses a wild pointer or polls for ever.
#include <unwind.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "acl/error_codes/rt_error_codes.h"
#include "aicore/core/relief.h"
#include "aicore/core/runner.h"
#include "aicore/core/source_line.h"
#include "aicore/core/traps.h"
#include "base/error.h"

namespace opapi::aicore {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

// Cores are left alone until a launch has started none for this many looks.
constexpr int64_t kQuietLooks = 6;

// A state that is new undoes this many that are not, so a loop with a counter never reaches the limit.
constexpr int64_t kProgressWeight = 3;

std::atomic<bool> catches_runaways{false};
char sample_tag;

nanoseconds time_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

struct Trace {
  std::span<uintptr_t> returns;
  size_t depth;
  bool is_in_handler;
};

_Unwind_Reason_Code add_return(_Unwind_Context* frame, void* argument) {
  Trace& trace = *static_cast<Trace*>(argument);
  int is_interrupted = 0;
  const uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted);
  trace.is_in_handler = trace.is_in_handler && is_interrupted == 0;
  if (!trace.is_in_handler) trace.returns[trace.depth++] = address + is_interrupted;
  return trace.depth == trace.returns.size() ? _URC_END_OF_STACK : _URC_NO_REASON;
}

size_t backtrace(std::span<uintptr_t> returns, bool is_in_handler) {
  Trace trace{returns, 0, is_in_handler};
  _Unwind_Backtrace(add_return, &trace);
  return trace.depth;
}

}  // namespace

void Gang::catch_runaways() {
  if (catches_runaways.load(std::memory_order_acquire)) return;
  handle_trap(Trap::kWildAccess, [](const siginfo_t& info, const ucontext_t& context) {
    Runner* const runner = interrupted_runner(context);
    if (runner == nullptr) return false;
    runner->stop = {.address = info.si_addr};
    // After a jump into nothing, the unwinder would fault too.
    if (program_counter(context) != reinterpret_cast<uintptr_t>(info.si_addr)) {
      runner->stop.depth = backtrace(runner->stop.returns, true);
    }
    abandon(*runner, context);
  });
  catches_runaways = true;
}

bool Gang::take_sample(const siginfo_t& info, const ucontext_t& context) {
  if (info.si_code != SI_QUEUE || info.si_value.sival_ptr != &sample_tag) return false;
  Runner* const runner = interrupted_runner(context);
  if (runner == nullptr || !runner->is_asked()) return true;
  runner->needs_signal = true;
  // Other code may hold a lock.
  if (!runner->answer(fingerprint(context, runner->fiber.stack())) || !is_kernel_code(program_counter(context))) {
    return true;
  }
  runner->stop = {.is_timeout = true};
  runner->stop.depth = backtrace(runner->stop.returns, true);
  abandon(*runner, context);
}

void Gang::sample_at_poll(Runner& runner, const void* polled) {
  runner.needs_signal.store(false, std::memory_order_relaxed);
  if (!runner.is_asked() || !runner.answer(fingerprint(polled, runner.fiber.stack()))) return;
  runner.stop = {.is_timeout = true};
  runner.stop.depth = backtrace(runner.stop.returns, false);
  std::rethrow_exception(runner.gang->error_of_stopped(runner));
}

bool Gang::Runner::answer(uint64_t fingerprint) {
  const bool is_repeated = seen.add(fingerprint);
  return sample.exchange(is_repeated ? Sample::kRepeated : Sample::kNew) == Sample::kLastChance && is_repeated;
}

Gang::Runner* Gang::interrupted_runner(const ucontext_t& context) {
  Runner* const runner = running_here();
  if (runner == nullptr) return nullptr;
  const observe::Bytes stack = runner->fiber.stack();
  return stack_pointer(context) >= stack.begin && stack_pointer(context) < stack.end ? runner : nullptr;
}

// The handler never returns, so it must put back the thread's signal mask itself.
void Gang::abandon(Runner& runner, const ucontext_t& context) {
  pthread_sigmask(SIG_SETMASK, &context.uc_sigmask, nullptr);
  runner.state = Runner::State::kAbandoned;
  runner.fiber.suspend();
  __builtin_trap();
}

// A core that waited for one that has failed adds nothing.
std::exception_ptr Gang::error_of_stopped(const Runner& runner) {
  if (const std::lock_guard lock(mutex_); error_ && runner.stop.is_timeout) return error_;
  const std::string line = source_line({runner.stop.returns.data(), runner.stop.depth});
  const bool is_cube = runner.kind == CoreKind::kCube;
  const std::string core = name_of_core(id_of(runner));
  if (!runner.stop.is_timeout) {
    return std::make_exception_ptr(
        Error(is_cube ? ACL_ERROR_RT_AICORE_EXCEPTION : ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
              concat(core, ": wild pointer: the kernel may not touch ",
                     runner.stop.address == nullptr ? "this address" : concat(runner.stop.address), ", at ", line)));
  }
  return std::make_exception_ptr(
      Error(is_cube ? ACL_ERROR_RT_AICORE_TIMEOUT : ACL_ERROR_RT_VECTOR_CORE_TIMEOUT,
            concat(core, ": timeout: this core has gone round the same loop for ", poll_timeout_seconds_,
                   " s while nothing changed (OPAPI_POLL_TIMEOUT), at ", line)));
}

// What else the process computes may be what the cores wait for.
bool Gang::has_the_process_been_busy() {
  nanoseconds own{};
  for (const Worker* worker = workers_; worker != nullptr; worker = worker->next) {
    if (clockid_t clock{}; pthread_getcpuclockid(worker->thread, &clock) == 0) own += time_on(clock);
  }
  const nanoseconds rest = time_on(CLOCK_PROCESS_CPUTIME_ID) - own;
  const nanoseconds own_step = own - std::exchange(vigil_.own_time, own);
  return (rest - std::exchange(vigil_.other_time, rest)) * 10 > std::min<nanoseconds>(own_step, Relief::kLookEvery);
}

// A round of samples ends when every core that can run has answered.
void Gang::look_for_endless_polls() {
  if (!catches_runaways) return;
  if (const int64_t started = std::min(next_id_.load(), size()); started != vigil_.started) vigil_ = {started};
  if (++vigil_.looks < kQuietLooks) return;
  handle_trap(Trap::kSample, take_sample);
  const auto interrupt = [&](bool even_if_it_polls) {
    for (Worker* worker = workers_; worker != nullptr; worker = worker->next) {
      for (const Runner& runner : worker->current) {
        if (!runner.is_asked() || !(even_if_it_polls || runner.needs_signal)) continue;
        pthread_sigqueue(worker->thread, kSampleSignal, {.sival_ptr = &sample_tag});
      }
    }
  };
  std::vector<Runner*> live;
  for (Runner& runner : polling_) live.push_back(&runner);
  for (Worker* worker = workers_; worker != nullptr; worker = worker->next) {
    for (Runner& runner : worker->current) live.push_back(&runner);
  }
  if (live.empty() || std::ranges::any_of(live, &Runner::is_asked)) return interrupt(true);

  const auto repeats = [](const Runner* runner) { return runner->sample == Runner::Sample::kRepeated; };
  const bool is_idle = !has_the_process_been_busy() && ready_.empty() && std::ranges::all_of(live, repeats);
  const int64_t looks = vigil_.looks - std::exchange(vigil_.round_began, vigil_.looks);
  vigil_.idle_looks = std::max<int64_t>(vigil_.idle_looks + (is_idle ? looks : -kProgressWeight * looks), 0);
  const Runner* const lowest = std::ranges::min(live, {}, [](const Runner* runner) { return runner->id.load(); });
  const bool is_overdue = is_idle && vigil_.idle_looks * Relief::kLookEvery >= poll_timeout_seconds_ * 1s;
  for (Runner* runner : live) {
    const bool may_stop = error_ || (is_overdue && runner == lowest);
    runner->sample = may_stop ? Runner::Sample::kLastChance : Runner::Sample::kWanted;
  }
  interrupt(false);
}

}  // namespace opapi::aicore
