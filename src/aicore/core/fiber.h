// A stack of its own, so that a kernel can stop in the middle and resume later on any host thread.
#pragma once

#include <cstddef>

#include "runtime/observation/access.h"

namespace opapi::aicore {

class Fiber {
 public:
  // `body` starts at the first resume() and never returns, so a fiber lives as long as the process.
  using Body = void (*)(void* argument);
  Fiber(Body body, void* argument);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // Runs the fiber on this thread until it suspends.
  void resume();

  // From inside the fiber: returns to whoever resumed it.
  void suspend();

  // From outside: forgets the calls that are under way, so that the next resume() starts the body again.
  void restart();

  observe::Bytes stack() const {
    const auto begin = reinterpret_cast<uintptr_t>(inside_.stack);
    return {begin, begin + inside_.stack_bytes};
  }

 private:
  // A stack that can be switched to, and what the sanitizers must be told about it.
  struct Context {
    void* registers = nullptr;
    const void* stack = nullptr;
    size_t stack_bytes = 0;
    void* thread_sanitizer = nullptr;
  };

  void jump(Context& to);

  Body body_;
  void* argument_;
  Context inside_;
  Context outside_;
};

}  // namespace opapi::aicore
