// Copies cannot address half a byte, so 4-bit floats move as fp16, which holds each of their values.
#pragma once

#include "op_host/conversion/copy.ops.h"

namespace opapi::ops {

inline Tensor unpacked(Plan& plan, const Tensor& packed) {
  const Tensor halves = plan.temporary(packed.shape, DType::kF16);
  Cast(plan, packed, halves.dtype, halves);
  return halves;
}

// Calls produce(target) with an fp16 target that then goes to `out`.
template <class Produce>
void produce_packed(Plan& plan, const Tensor& out, const Produce& produce) {
  const Tensor halves = plan.temporary(out.shape, DType::kF16);
  produce(halves);
  Cast(plan, halves, out.dtype, out);
}

}  // namespace opapi::ops
