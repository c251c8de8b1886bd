// The tiling structures that the host and the kernels share.
#pragma once

#include <cstdint>

#include "ascendc/library_tiling.h"
#include "ascendc/matmul_tiling_data.h"
