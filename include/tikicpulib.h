// The vendor's CPU debugging calls. They need neither a device nor a stream, and work with a plain C++ compiler too.
#pragma once

#include <cstdio>
#include <cstdlib>

// Programs that are written for the vendor's CPU mode count on these.
#ifdef ASCENDC_CPU_DEBUG
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <iostream>
#include <map>
#include <string>
#include <vector>
#endif

#include "kernel_operator.h"
#include "opapi/kernel_launch.h"
#include "securec.h"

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

// The cores of a block, for kernels that a plain C++ compiler built: opapi-cc knows them.
void SetKernelMode(KernelMode mode);

}  // namespace AscendC

namespace opapi::aicore {

void set_debug_tiling_key(uint64_t key);

enum class KernelBuild {
  kPlain,    // By a plain C++ compiler. The mode is AIV_MODE until it is set.
  kCpuMode,  // The same through find_package(tikicpulib): MIX_MODE, and a system workspace apart from the kernel's.
  kOpapiCc,
};

// Returns zero, or logs the kernel's fault and returns its status.
int32_t run_for_debugging(int64_t blocks, KernelBuild build, void (*call)(const void*), const void* context);

template <class Call>
int32_t run_for_debugging(int64_t blocks, KernelBuild build, const Call& call) {
  return run_for_debugging(
      blocks, build, [](const void* context) { (*static_cast<const Call*>(context))(); }, &call);
}

}  // namespace opapi::aicore

#if defined(__OPAPI_CC__) || defined(OPAPI_LINKS_KERNEL_LIBRARY)
#define OPAPI_KERNEL_BUILD kOpapiCc
#elif defined(OPAPI_CPU_MODE)
#define OPAPI_KERNEL_BUILD kCpuMode
#else
#define OPAPI_KERNEL_BUILD kPlain
#endif

#define ICPU_SET_TILING_KEY(key) ::opapi::aicore::set_debug_tiling_key(key)
#define ICPU_RUN_KF(kernel, blocks, ...)                                                       \
  ::opapi::aicore::run_for_debugging(blocks, ::opapi::aicore::KernelBuild::OPAPI_KERNEL_BUILD, \
                                     [&] { kernel(__VA_ARGS__); })
