#include "op_kernel/attention/query_rows.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <utility>

#include "op_kernel/attention/simd/attention.h"

namespace opapi::kernels {

using simd::RunningSoftmax;

void QueryRows::clear(Block& block) const {
  const Local whole = values.as(DType::kF32, {count() * values.pitch() / 4});
  block.issue(Pipe::kVector, "Duplicate", count() * depth(), [&](Access& access) {
    std::fill_n(access.write(whole).as<float>(), whole.extent().cols, 0.0F);
    std::fill_n(access.write(softmaxes).as<RunningSoftmax>(), count(), RunningSoftmax());
  });
}

bool QueryRows::has_nan(Block& block) const {
  return block.issue(Pipe::kVector, "Compare", count() * depth(),
                     [&](Access& access) { return simd::has_nan(access.read(values), values.extent()); });
}

void QueryRows::conclude(Block& block, const Conclusion& conclusion) const {
  block.issue(Pipe::kVector, "Reciprocal", count(), [&](Access& access) {
    auto* const rows = access.update(softmaxes).as<RunningSoftmax>();
    auto* const sums = access.update(values).as<float>();
    auto* const factors = access.write(conclusion.factors.run(DType::kF32, 0, count())).as<float>();
    auto* const logs = access.write(conclusion.log_sums.run(DType::kF32, 0, count())).as<float>();
    const auto* const sinks = access.read(conclusion.sinks).as<float>();
    for (int64_t row = 0; row < count(); ++row) {
      auto& [max, sum] = rows[row];
      if (sum == 0) std::fill_n(sums + row * values.pitch() / 4, depth(), 0.0F);
      float factor = conclusion.boost;
      if (const float sink = sinks != nullptr ? sinks[row % conclusion.sinks.extent().cols] : -INFINITY;
          sink != -INFINITY) {
        const float earlier = std::exchange(max, std::max(max, sink));
        const float decay = std::exp(earlier - max);
        sum = sum * decay + std::exp(sink - max);
        factor *= decay;
      }
      factors[row] = sum == 0 ? 0 : factor / sum;
      if (logs != nullptr) logs[row] = sum == 0 ? INFINITY : max + std::log(sum);
      if (sum == 0) rows[row] = conclusion.has_keys ? RunningSoftmax{-FLT_MAX, FLT_MAX} : RunningSoftmax{0, 0};
    }
  });
}

void QueryRows::total_splits(Block& block, const Local& weights, const Local& sums_of_splits) const {
  const int64_t splits = sums_of_splits.extent().cols;
  block.issue(Pipe::kVector, "ReduceSum", 2 * splits, [&](Access& access) {
    const auto* const first = access.read(weights.part(0, 0, {splits})).as<float>();
    *access.write(sums_of_weights()).as<float>() =
        static_cast<float>(std::inner_product(first, first + splits, access.read(sums_of_splits).as<float>(), 0.0));
  });
}

// The totals are in L1, since UB is full, and of the vector cores' units only the scalar one reaches both.
void EarlierKeys::carry(bool is_last) {
  const int64_t depth = rows_.depth();
  block_.issue(Pipe::kScalar, "CarrySums", rows_.count() * depth, [&](Access& access) {
    auto* totals = (has_totals_ ? access.update(totals_) : access.write(totals_)).as<float>();
    auto* values = access.update(rows_.values).as<float>();
    auto* softmax = access.update(rows_.softmaxes).as<RunningSoftmax>();
    if (!has_totals_) std::fill_n(totals, rows_.count() * (depth + 2), 0.0F);
    for (int64_t row = 0; row < rows_.count(); ++row, ++softmax) {
      const double earlier_max = std::exchange(totals[depth + 1], softmax->max);
      const double decay = has_totals_ && softmax->max > earlier_max ? std::exp(earlier_max - softmax->max) : 1;
      const auto add = [&](float& total, float& sum) {
        const double exact = total * decay + sum;
        total = static_cast<float>(exact);
        sum = is_last ? total : std::isfinite(total) ? static_cast<float>(exact - total) : 0;
      };
      for (int64_t col = 0; col < depth; ++col) add(totals[col], values[col]);
      add(totals[depth], softmax->sum);
      totals += depth + 2;
      values += rows_.values.pitch() / 4;
    }
  });
  has_totals_ = true;
}

}  // namespace opapi::kernels
