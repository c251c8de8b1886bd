#pragma once

#include "aclnn/aclnn_base.h"
#include "aclnn_util.h"

extern "C" {

// Of the matrix x [3, n]: the cross product of each column with `axis` [3], as the rows of out [n, 3], then doubled.
// `kernel` other than "Cross" asks for a kernel that does not exist.
ACLNN_API aclnnStatus aclnnByHandGetWorkspaceSize(const aclTensor* x, const aclFloatArray* axis, const char* kernel,
                                                  aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);
ACLNN_API aclnnStatus aclnnByHand(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);
}
