#pragma once

namespace opapi::simd {

// One turn of a spin loop: leaves the core's resources to its sibling thread.
inline void spin_pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

}  // namespace opapi::simd
