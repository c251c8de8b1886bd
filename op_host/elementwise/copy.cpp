#include "op_host/elementwise/copy.h"

#include "executor/executor.h"
#include "op_host/elementwise/formula.h"

namespace opapi::ops {

void copy(Plan& plan, const Tensor& to, const Tensor& from) {
  Formula f(plan, from.dtype);
  f.store(to, f(from));
  f.launch("Copy");
}

void fill(Plan& plan, const Tensor& to, const Scalar& value) {
  Formula f(plan, to.dtype);
  f.store(to, f.round_to(to.dtype, f(value)));
  f.launch("Fill");
}

Tensor clone(Plan& plan, const Tensor& tensor, DType dtype) {
  Tensor result = plan.temporary(tensor.shape, dtype);
  result.name = tensor.name;
  copy(plan, result, tensor);
  return result;
}

Tensor contiguous(Plan& plan, const Tensor& tensor, DType dtype) {
  return tensor.dtype == dtype && tensor.is_contiguous() ? tensor : clone(plan, tensor, dtype);
}

Tensor apart_from(Plan& plan, const Tensor& input, const Tensor& out, bool in_place_is_safe) {
  const Plan::Overlap overlap = plan.overlap(out, input);
  const bool safe = overlap == Plan::Overlap::kNone || (in_place_is_safe && overlap == Plan::Overlap::kSameView);
  if (safe) return input;
  plan.executor().observe_no_room_in_place(input);
  return clone(plan, input);
}

}  // namespace opapi::ops
