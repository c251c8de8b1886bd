// The vendor's CPU debugging calls. They need neither a device nor a stream, and work with a plain C++ compiler too.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "kernel_operator.h"
#include "opapi/kernel_launch.h"

#ifndef __OPAPI_CC__
#define __vector__
#define __cube__
#define __mix__(cubes, vectors)
#define __kfc_workspace__
#endif

enum class KernelMode { MIX_MODE, AIC_MODE, AIV_MODE, MIX_AIC_1_1 };

namespace AscendC {

using ::KernelMode;

// Zeroed memory that kernels and the host may both use. Null if there is too little.
void* GmAlloc(size_t bytes);
void GmFree(void* address);

// The cores of a block, for kernels that a plain C++ compiler built: opapi-cc knows them. AIV_MODE until it is set.
void SetKernelMode(KernelMode mode);

}  // namespace AscendC

namespace opapi::aicore {

void set_debug_tiling_key(uint64_t key);

// Returns zero, or logs the kernel's fault and returns its status.
int32_t run_for_debugging(int64_t blocks, bool built_by_opapi_cc, void (*call)(const void*), const void* context);

template <class Call>
int32_t run_for_debugging(int64_t blocks, bool built_by_opapi_cc, const Call& call) {
  return run_for_debugging(
      blocks, built_by_opapi_cc, [](const void* context) { (*static_cast<const Call*>(context))(); }, &call);
}

}  // namespace opapi::aicore

#ifdef __OPAPI_CC__
#define OPAPI_BUILT_BY_CC true
#else
#define OPAPI_BUILT_BY_CC false
#endif

#define ICPU_SET_TILING_KEY(key) ::opapi::aicore::set_debug_tiling_key(key)
#define ICPU_RUN_KF(kernel, blocks, ...) \
  ::opapi::aicore::run_for_debugging(blocks, OPAPI_BUILT_BY_CC, [&] { kernel(__VA_ARGS__); })
