#include "op_kernel/resample/nearest.h"

#include "op_host/common/tiling.h"
#include "op_host/elementwise/copy.h"
#include "op_host/resample/nearest.ops.h"
#include "op_host/window/window.h"

namespace opapi::ops {

void UpsampleNearest2d(Plan& plan, const Tensor& self, IntArray output_size, const Tensor& out) {
  require_rank(self, 4, 4);
  require_same_dtype(out, self);
  require(output_size.size() == 2, "outputSize must have 2 values, got ", output_size.size());
  const BoxSizes size = per_axis(output_size, "outputSize", 2, 1);
  const bool channels_last = self.format == ACL_FORMAT_NHWC;
  const int rows = channels_last ? 1 : 2;
  Dims shape = self.shape;
  require(shape[rows] > 0 && shape[rows + 1] > 0, self, " must have a height and a width, got shape ", shape);
  shape[rows] = size[2];
  shape[rows + 1] = size[3];
  require_sizes(out, shape);
  if (out.empty()) return;

  const kernels::NearestTiling tiling{
      channels_last ? shape[0] : shape[0] * shape[1],      self.size(rows), self.size(rows + 1), size[2], size[3],
      (channels_last ? shape[3] : 1) * size_of(self.dtype)};
  const Tensor source = apart_from(plan, contiguous(plan, self), out);
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    plan.launch(core_kernel<kernels::resize_nearest>("ResizeNearest"),
                {blocks_for(tiling.planes * tiling.out_height, out.numel())}, {target, source}, tiling);
  });
}

}  // namespace opapi::ops
