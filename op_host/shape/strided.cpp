// Operators whose results are other views of their input.
#include <cmath>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/shape/strided.ops.h"

namespace opapi::ops {

// The view counts from the first element of `x`, and may reach all that follows in its storage.
void AsStrided(Plan& plan, const Tensor& x, IntArray size, IntArray stride, int64_t storageOffset, const Tensor& y) {
  require_same_dtype(y, x);
  require(size.size() == stride.size(), "size and stride must be equally long, got ", size, " and ", stride);
  require(std::ranges::equal(size, y.shape), y, " must have the shape that size gives, ", size, ", got ", y.shape);
  require(storageOffset >= 0, "storageOffset must not be negative, got ", storageOffset);
  require(std::ranges::all_of(stride, [](int64_t it) { return it >= 0; }), "stride must not be negative, got ", stride);
  if (y.empty()) return;
  __int128_t last = storageOffset;
  for (size_t dim = 0; dim < size.size(); ++dim) last += static_cast<__int128_t>(size[dim] - 1) * stride[dim];
  const int64_t stored = product(plan.storage_shape(x)) - x.offset;
  require(last < stored, "the view must lie within the ", stored, " elements that the storage of ", x,
          " has from its start on, got size ", size, ", stride ", stride, " and storageOffset ", storageOffset);
  Tensor view = plan.storage_view(x, {static_cast<int64_t>(last) + 1});
  view.shape = size;
  view.strides = stride;
  view.offset += storageOffset;
  for (int dim = 0; dim < view.rank(); ++dim) view.strides[dim] *= static_cast<int64_t>(size[dim] > 1);
  copy(plan, y, view);
}

void TransformBiasRescaleQkv(Plan& plan, const Tensor& qkv, const Tensor& qkvBias, int64_t numHeads, const Tensor& qOut,
                             const Tensor& kOut, const Tensor& vOut) {
  require_rank(qkv, 3, 3);
  require_same_dtype(qkvBias, qkv);
  require_shape(qkvBias, {qkv.size(2)});
  const int64_t width = qkv.size(2) / 3;
  require(numHeads > 0 && width > 0 && qkv.size(2) % 3 == 0 && width % numHeads == 0, "the last size of ", qkv,
          " must be a positive multiple of 3 * numHeads, got ", qkv.size(2), " and numHeads ", numHeads);
  const int64_t depth = width / numHeads;
  int64_t first = 0;
  for (const Tensor* out : {&qOut, &kOut, &vOut}) {
    require_same_dtype(*out, qkv);
    require_shape(*out, {qkv.size(0), numHeads, qkv.size(1), depth});
    const auto heads = [&](const Tensor& all) { return all.narrow(-1, first, width).split_dim(-1, depth); };
    Formula f(plan, DType::kF32);
    const Value sum = f(heads(qkv)) + heads(qkvBias);
    f.write(out->transpose(1, 2), first == 0 ? sum * (1 / std::sqrt(static_cast<double>(depth))) : sum);
    first += width;
  }
}

}  // namespace opapi::ops
