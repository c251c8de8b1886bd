// Stands before the real header for users of find_package(tikicpulib), where a plain C++ compiler builds the kernels.
#pragma once

#include "tikicpulib.h"

#ifdef __cpp_concepts
#include "opapi/scalar_builtins.h"
#endif
