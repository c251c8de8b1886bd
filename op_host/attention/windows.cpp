// The softmax of attention within windows, whose scores are [batch, window, head, query, key].
#include "op_host/attention/tiling_status.h"
#include "op_host/attention/windows.ops.h"
#include "op_host/common/elementwise/formula.h"
#include "op_host/rowwise/softmax.ops.h"

namespace opapi::ops {
namespace {

// As [window, 1, query, key].
Tensor window_masks(const Tensor& mask, const Tensor& x) {
  require_rank(mask, 3, 5);
  const int64_t windows = mask.size(mask.rank() == 5 ? 1 : 0);
  const Dims shape{windows, 1, x.size(-2), x.size(-1)};
  const bool fits = x.rank() == 5 ? x.size(1) == windows : windows > 0 && x.size(0) % windows == 0;
  require(fits && mask.size(-2) == shape[2] && mask.size(-1) == shape[3] && mask.numel() == product(shape), mask,
          " must have the queries and keys of each window of x, ", x.shape, ", got shape ", mask.shape);
  return mask.reshape(shape);
}

}  // namespace

void MaskedSoftmaxWithRelPosBias(Plan& plan, const Tensor& x, const std::optional<Tensor>& attenMaskOptional,
                                 const Tensor& relativePosBias, double scaleValue, int64_t /*innerPrecisionMode*/,
                                 const Tensor& out) {
  const Tensor& bias = relativePosBias;
  std::optional<Tensor> masks;
  as_tiling([&] {
    require(x.rank() >= 4 && x.rank() <= 5 && !x.empty(), x, " needs elements and rank 4 or 5, got shape ", x.shape);
    require_shape(out, x.shape);
    require_rank(bias, 3, 5);
    Dims shape{x.size(-3), x.size(-2), x.size(-1)};
    while (shape.size() < bias.rank()) shape.insert(0, 1);
    require_shape(bias, shape);
    if (attenMaskOptional) masks = window_masks(*attenMaskOptional, x);
    for (const Tensor& tensor : {bias, out, masks.value_or(x)}) require_same_dtype(tensor, x);
  });
  const auto by_window = [&](const Tensor& tensor) {
    return tensor.rank() == 5 ? tensor : tensor.split_dim(0, masks ? masks->size(0) : 1);
  };
  const Tensor scores = plan.temporary(x.shape, DType::kF32);
  Formula f(plan, DType::kF32);
  const Value scaled = f(by_window(x)) * scaleValue;
  f.write(by_window(scores), (masks ? scaled + f(*masks) : scaled) + f(bias));
  Softmax(plan, scores, -1, out);
}

}  // namespace opapi::ops
