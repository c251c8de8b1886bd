// Launching a function with arguments that come as bytes.
#pragma once

#include <span>

#include "aicore/binary/function.h"

namespace opapi::aicore {

// `packed` starts with the arguments, and is copied. Each placeholder's pointer is set to that copy of its data.
void launch_with_bytes(FunctionPointer function, std::span<const char> packed,
                       std::span<const aclrtPlaceHolderInfo> placeholders, uint32_t blocks,
                       const aclrtLaunchKernelCfg* config, aclrtStream stream);

}  // namespace opapi::aicore
