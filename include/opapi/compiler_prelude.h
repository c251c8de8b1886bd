// opapi-cc includes this before every source: what the Ascend C language has without any header.
#pragma once

// opapi-cc looks for this word after preprocessing.
#define __global__ __global__

#include <cstdio>

#include "ascendc/core.h"
#include "ascendc/debug.h"
#include "opapi/block_local.h"
#include "opapi/kernel_launch.h"
#include "opapi/scalar_builtins.h"

#undef __BLOCK_LOCAL__
#define __BLOCK_LOCAL__ __BLOCK_LOCAL__

#ifdef __OPAPI_KEEP_QUALIFIERS__
#undef __aicore__
#undef __host__
#undef __host_aicore__
#define __aicore__ __aicore__
#define __host__ __host__
#define __host_aicore__ __host__ __aicore__
#undef __gm__
#define __gm__ __gm__
#undef __ubuf__
#define __ubuf__ __ubuf__
#undef __cbuf__
#define __cbuf__ __cbuf__
#undef __ca__
#define __ca__ __ca__
#undef __cb__
#define __cb__ __cb__
#undef __cc__
#define __cc__ __cc__
#endif

// Within each kernel, opapi-cc replaces this symbol with that kernel's own description.
extern "C" [[gnu::visibility("hidden")]] const opapi::aicore::CompiledKernel opapi_this_kernel;

using float16_t = half;
using float32_t = float;
#if defined(__x86_64__) && __GNUC__ < 13
using __bf16 = bfloat16_t;
#endif

template <class T>
constexpr T convert_from_bytes(const uint8_t* bytes) {
  struct {
    uint8_t bytes[sizeof(T)];
  } copy{};
  for (size_t index = 0; index < sizeof(T); ++index) copy.bytes[index] = bytes[index];
  return opapi::bits_as<T>(copy);
}

// Device code is parsed for the host too, and may use g_coreType as a constant.
#ifdef __NPU_HOST__
#undef g_coreType
#undef ASCEND_IS_AIC
#undef ASCEND_IS_AIV
constexpr int32_t g_coreType = AscendC::AIV;
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_AIV constexpr(true)
// The host also gets the 950's code where that is the #else of a test of __NPU_ARCH__.
#define __simd_vf__ __aicore__
#define __simd_callee__ __aicore__
#else
using AscendC::printf;  // The C library's cannot print a half.
#endif

// opapi-cc reads these comments from the assembly, where templates and `if constexpr` have been resolved.
#undef KERNEL_TASK_TYPE_DEFAULT
#undef KERNEL_TASK_TYPE
#define KERNEL_TASK_TYPE_DEFAULT(type) __asm__ volatile("/* opapi_task_type %0 */" ::"n"(int{type}))
#define KERNEL_TASK_TYPE(key, type) \
  __asm__ volatile("/* opapi_task_type %0 %1 */" ::"n"(int{type}), "n"(static_cast<uint64_t>(key)))
