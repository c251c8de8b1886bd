// Attention over all keys, from attention over parts of them.
#include <cmath>

#include "op_host/attention/update.ops.h"
#include "op_host/reduce/reduction.h"

namespace opapi::ops {
namespace {

// A row for each part. Attention marks a part without keys by infinity, which must weigh nothing.
Tensor stacked_logs(Plan& plan, const TensorList& lse) {
  const Tensor logs = plan.temporary({std::ssize(lse), lse[0].size(0)}, DType::kF32);
  for (int64_t part = 0; part < std::ssize(lse); ++part) {
    Formula f(plan, DType::kF32);
    const Value log = f(lse[part]);
    f.write(logs.select(0, part), where(equal(log, INFINITY), -INFINITY, log));
  }
  return logs;
}

// Each part's share of the weights. If no part has a key, none has a share.
Tensor shares_of(Plan& plan, const Tensor& logs, const std::optional<Tensor>& whole_log) {
  const Reduction over(plan, logs.shape, 0);
  const Tensor highest = over.temporary(DType::kF32);
  const Tensor total = over.temporary(DType::kF32);
  over.run(Combine::kMax, Term(plan, logs), highest, {{Op::kMax, std::numeric_limits<float>::lowest()}});
  const auto weight = [&](Formula& f) { return call(Op::kExp, f(logs) - f(highest)); };
  Formula summed(plan, DType::kF32);
  over.sum(weight(summed), total);
  if (whole_log) {
    Formula f(plan, DType::kF32);
    f.write(whole_log->unsqueeze(0), f(highest) + call(Op::kLog, f(total)));
  }
  const Tensor shares = plan.temporary(logs.shape, DType::kF32);
  Formula f(plan, DType::kF32);
  f.write(shares, weight(f) / maximum(f(total), 1));
  return shares;
}

}  // namespace

void AttentionUpdate(Plan& plan, const TensorList& lse, const TensorList& localOut, int64_t updateType,
                     const Tensor& out, const std::optional<Tensor>& lseOut) {
  require(!lse.empty() && lse.size() <= 16 && localOut.size() == lse.size(),
          "lse and localOut must both hold the same number of tensors, in [1, 16], got ", lse.size(), " and ",
          localOut.size());
  require(updateType == (lseOut ? 1 : 0), "updateType must be 1 if lseOut is given, and else 0, got ", updateType);
  require_rank(out, 2, 2);
  require(out.size(1) >= 8 && out.size(1) <= 512 && out.size(1) % 8 == 0, out,
          " needs a last dim that is a multiple of 8 in [8, 512], got shape ", out.shape);
  if (lseOut) require_shape(*lseOut, {out.size(0)});
  for (size_t part = 0; part < lse.size(); ++part) {
    require_shape(lse[part], {out.size(0)});
    require_shape(localOut[part], out.shape);
    require_same_dtype(localOut[part], out);
  }
  if (out.empty()) return;
  const Tensor shares = shares_of(plan, stacked_logs(plan, lse), lseOut);
  Formula f(plan, DType::kF32);
  const auto term = [&](int64_t part) { return f(localOut[part]) * f(shares.select(0, part).unsqueeze(1)); };
  Value sum = term(0);
  for (int64_t part = 1; part < std::ssize(lse); ++part) sum = sum + term(part);
  f.write(out, sum);
}

}  // namespace opapi::ops
