// Ends in a fault if one element is zero.
#pragma once

#include "op_kernel/common/fault.h"
#include "op_kernel/common/tiles.h"

namespace opapi::kernels {

struct AssertionTiling {
  DType dtype;
  char message[255] = {};
};

inline void assert_nonzero(Block& block, Global condition, const AssertionTiling& tiling) {
  if (block.get<bool>(condition.as(tiling.dtype, {1}))) return;
  fault_data(block.is_on_core(), concat("inputCondition is zero: ", std::string_view(tiling.message)));
}

}  // namespace opapi::kernels
