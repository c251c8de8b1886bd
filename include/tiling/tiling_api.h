// The host's side of the high-level API.
#pragma once

#include <cmath>
#include <map>

#include "kernel_tiling/kernel_tiling.h"
#include "register/tilingdata_base.h"
#include "tiling/matmul_tiling.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/vector_tiling.h"
