// What comes before the kernel of a custom operator.
#pragma once

#define __OPAPI_OPERATOR_KERNEL__

#include "kernel_operator.h"
#include "kernel_tiling/kernel_tiling.h"
#include "opapi/custom_kernel.h"

// opapi-cc reads the comment from the assembly. One command compiles many operators, so an option would not do.
#ifdef __OPAPI_NO_AUTO_SYNC__
__asm__("/* opapi_no_auto_sync */");
#endif

#undef TILING_KEY_IS
#define TILING_KEY_IS(key) (::opapi::custom::tiling_key_is<static_cast<uint64_t>(key)>(TILING_KEY_VAR))
