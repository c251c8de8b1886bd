// Ascend C for the emulated AI core. A kernel that needs only some parts compiles faster if it includes them itself.
#pragma once

// opapi-cc has sqrt and its kin without a header. For another compiler they come from here.
#ifndef __OPAPI_CC__
#include <cmath>
#endif

// The unit test of a kernel has its own way to read tiling data, which stands.
#ifdef GET_TILING_DATA
#pragma push_macro("GET_TILING_DATA")
#undef GET_TILING_DATA
#include "ascendc/core.h"
#pragma pop_macro("GET_TILING_DATA")
#endif

#include "ascendc/allocator.h"
#include "ascendc/arithmetic.h"
#include "ascendc/axis_ops.h"
#include "ascendc/cast.h"
#include "ascendc/compare.h"
#include "ascendc/constants.h"
#include "ascendc/copy.h"
#include "ascendc/core.h"
#include "ascendc/cube.h"
#include "ascendc/debug.h"
#include "ascendc/filter.h"
#include "ascendc/global_memory.h"
#include "ascendc/internals.h"
#include "ascendc/list_tensor.h"
#include "ascendc/maths.h"
#include "ascendc/matmul_tiling_data.h"
#include "ascendc/norm.h"
#include "ascendc/ordering.h"
#include "ascendc/pipe.h"
#include "ascendc/quantise.h"
#include "ascendc/rearrange.h"
#include "ascendc/reduce.h"
#include "ascendc/reshape.h"
#include "ascendc/scalar.h"
#include "ascendc/simt.h"
#include "ascendc/softmax.h"
#include "ascendc/sort.h"
#include "ascendc/std.h"
#include "ascendc/sync.h"
#include "ascendc/tensor.h"
#include "ascendc/tiling_parts.h"

// After the rest, which it must not change.
#include "ascendc/half_scalars.h"
