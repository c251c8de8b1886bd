#include "op_host/index/selection.h"
#include "op_host/reduce/statistics.h"
#include "op_host/rowwise/embedding_renorm.ops.h"

namespace opapi::ops {

// A row that is named twice is scaled once, since each copy is computed from the old row.
void EmbeddingRenorm(Plan& plan, const Tensor& selfRef, const Tensor& indices, double maxNorm, double normType) {
  require_rank(selfRef, 2, 2);
  const Selection selection(selfRef.shape, {{indices, 0, {.wraps = true}}});
  const Tensor rows = plan.temporary(selection.shape, selfRef.dtype);
  gather(plan, rows, selfRef, selection);
  const Reduction over(plan, rows.shape, -1);
  const Tensor factors = over.temporary(DType::kF32);
  vector_norm(plan, over, rows, normType, factors);
  Formula per_row(plan, DType::kF32);
  const Value norm = per_row(factors);
  per_row.write(factors, where(norm > maxNorm, maxNorm / (norm + 1e-7), 1));
  Formula f(plan, DType::kF32);
  f.write(rows, f(rows) * factors);
  scatter(plan, selfRef, selfRef, selection, rows);
}

}  // namespace opapi::ops
