// Include before Highway. One binary carries AVX-512, AVX2 and plain C++ on x86-64, and NEON on aarch64.
#pragma once

// SSE4's fp16 loses infinities, and SVE's vectors cannot be kept in arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
