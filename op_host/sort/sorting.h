#pragma once

#include "op_host/common/operator.h"
#include "op_kernel/sort/aicpu/sort.h"

namespace opapi::ops {

struct Ordering {
  const char* kernel;
  bool descending = false;
  int64_t first = 0;
  kernels::Ranks ranks = kernels::Ranks::kGiven;
};

// Writes the elements from rank `first` on along the axis, as many as `indices` has there. Ties keep their order.
void sort_along(Plan& plan, const Ordering& ordering, const Tensor& self, int axis, const std::optional<Tensor>& values,
                const Tensor& indices);

// A view if there is one, or else a copy.
Tensor flattened(Plan& plan, const Tensor& tensor);

}  // namespace opapi::ops
