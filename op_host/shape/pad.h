#pragma once

#include "op_host/common/operator.h"

namespace opapi::ops {

// `padding` has a pair for each dim, from the last one back; a negative value crops. `out` has the padded shape.
void pad_with(Plan& plan, const Tensor& out, const Tensor& self, IntArray padding, const Scalar& value);

}  // namespace opapi::ops
