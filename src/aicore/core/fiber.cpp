#include "aicore/core/fiber.h"

#include <sys/mman.h>

#include <boost/context/detail/fcontext.hpp>
#include <new>

#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#define OPAPI_UNDER_ASAN(...) __VA_ARGS__
#else
#define OPAPI_UNDER_ASAN(...)
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define OPAPI_UNDER_TSAN(...) __VA_ARGS__
#else
#define OPAPI_UNDER_TSAN(...)
#endif

// Ends a debugger's backtrace, which would otherwise go on through whatever lies above the stack.
#ifdef __x86_64__
#define OPAPI_OUTERMOST_FRAME() __asm__(".cfi_undefined rip")
#else
#define OPAPI_OUTERMOST_FRAME() __asm__(".cfi_undefined x30")
#endif

namespace opapi::aicore {
namespace {

// Boost's fiber class switches stacks on its own while it is built, which the sanitizers cannot be told about.
namespace context = boost::context::detail;

// The chip gives a kernel 32 KiB; unoptimised host code needs far more. Only touched pages take memory.
constexpr size_t kStackBytes = size_t{2} << 20U;
constexpr size_t kGuardBytes = size_t{64} << 10U;

char* map_stack() {
  void* start = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (start == MAP_FAILED || mprotect(start, kGuardBytes, PROT_NONE) != 0) throw std::bad_alloc();
  madvise(start, kGuardBytes + kStackBytes, MADV_NOHUGEPAGE);
  return static_cast<char*>(start) + kGuardBytes;
}

}  // namespace

Fiber::Fiber(Body body, void* argument) : body_(body), argument_(argument) {
  inside_.stack = map_stack();
  inside_.stack_bytes = kStackBytes;
  restart();
}

void Fiber::restart() {
  auto* const stack = static_cast<char*>(const_cast<void*>(inside_.stack));
  OPAPI_UNDER_ASAN(if (inside_.registers != nullptr) __asan_unpoison_memory_region(stack, kStackBytes));
  inside_.registers = context::make_fcontext(stack + kStackBytes, kStackBytes, [](context::transfer_t from) {
    OPAPI_OUTERMOST_FRAME();
    Fiber& fiber = *static_cast<Fiber*>(from.data);
    OPAPI_UNDER_ASAN(__sanitizer_finish_switch_fiber(nullptr, &fiber.outside_.stack, &fiber.outside_.stack_bytes));
    fiber.outside_.registers = from.fctx;
    fiber.body_(fiber.argument_);
    __builtin_trap();  // A body never returns. As a tail call, it would replace this frame.
  });
  OPAPI_UNDER_TSAN(inside_.thread_sanitizer = __tsan_create_fiber(0));
}

void Fiber::resume() {
  OPAPI_UNDER_TSAN(outside_.thread_sanitizer = __tsan_get_current_fiber());
  jump(inside_);
}

void Fiber::suspend() { jump(outside_); }

// Control always comes back from the context that it left for, so that is the one to update.
void Fiber::jump(Context& to) {
  void* const registers = to.registers;
  OPAPI_UNDER_ASAN(void* fake_stack = nullptr; __sanitizer_start_switch_fiber(&fake_stack, to.stack, to.stack_bytes));
  OPAPI_UNDER_TSAN(__tsan_switch_to_fiber(to.thread_sanitizer, 0));
  to.registers = context::jump_fcontext(registers, this).fctx;
  OPAPI_UNDER_ASAN(__sanitizer_finish_switch_fiber(fake_stack, &to.stack, &to.stack_bytes));
}

}  // namespace opapi::aicore
