// Quantises new rows on their way into a cache.
#include "op_host/index/update.ops.h"
#include "op_host/quantise/cache.ops.h"
#include "op_host/quantise/levels.h"

namespace opapi::ops {

void QuantScatter(Plan& plan, const QuantScatterArguments& given) {
  const Tensor& updates = given.updates;
  require_rank(updates, given.self.rank(), given.self.rank());
  if (given.self.empty() || given.indices.empty() || updates.empty() || given.quant_scales.empty()) return;
  require_rank(given.self, 3, 8);
  const int last = updates.rank() - 1;
  require(wrap_dim(given.quant_axis, updates.rank(), "quantAxis") == last, "quantAxis must be the last dim, got ",
          given.quant_axis);
  require(wrap_dim(given.axis, updates.rank(), "axis") != last, "axis must not be the last dim, got ", given.axis);
  Tensor levels = plan.temporary(updates.shape, given.self.dtype);
  levels.name = updates.name;
  Formula f(plan, DType::kF32);
  Value steps = f(updates) / along_axis(given.quant_scales, updates, last);
  if (given.quant_zero_points) steps = steps + along_axis(*given.quant_zero_points, updates, last);
  write_levels(plan, levels, levels.dtype, steps);
  InplaceScatterUpdate(plan, given.self, given.indices, levels, given.axis);
}

}  // namespace opapi::ops
