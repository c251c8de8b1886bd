// The level-0 operators that nearly every hand-written aclnn function uses. Each gives null when it fails.
#pragma once

#include "opdev/op_executor.h"

namespace l0op {

const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor* executor);
const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor);
const aclTensor* Cast(const aclTensor* x, op::DataType dtype, aclOpExecutor* executor);
const aclTensor* ReFormat(const aclTensor* x, const op::Format& format, aclOpExecutor* executor = nullptr);
const aclTensor* Reshape(const aclTensor* x, const op::Shape& shape, aclOpExecutor* executor);
const aclTensor* Reshape(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor);
const aclTensor* Transpose(const aclTensor* x, const aclIntArray* order, aclOpExecutor* executor);
const aclTensor* Slice(const aclTensor* x, const aclIntArray* starts, const aclIntArray* sizes,
                       aclOpExecutor* executor);
const aclTensor* BroadcastTo(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor);

// Into `y`, whose shape is the one that counts.
const aclTensor* BroadcastTo(const aclTensor* x, const aclTensor* y, const aclTensor* shape, aclOpExecutor* executor);

}  // namespace l0op
