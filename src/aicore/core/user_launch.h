// Launching a user's kernel without `<<<>>>`.
#pragma once

#include "opapi/kernel_launch.h"

namespace opapi::aicore {

// Fails if it was built for another chip.
void check_chip(const CompiledKernel& kernel);

void submit_kernel(const CompiledKernel& kernel, const KernelArguments& arguments, int64_t blocks, void* stream);

}  // namespace opapi::aicore
