#include "aclop/calibration.h"

#include <cmath>
#include <limits>

#include "op_host/common/elementwise/functions.h"
#include "op_host/common/selection/selection.h"
#include "op_host/math/arange.ops.h"
#include "op_host/quantise/levels.h"
#include "op_host/reduce/reduction.h"

namespace opapi::aclop {
namespace {

using namespace ops;
using enum DType;

Tensor flat(const Tensor& tensor) {
  require(!tensor.empty(), tensor, " must not be empty, got shape ", tensor.shape);
  return tensor.reshape({tensor.numel()});
}

float percentile(const Operation& op, const char* name) {
  const float share = op.real(name);
  require(share >= 0 && share <= 1, name, " must be in [0, 1], got ", share);
  return share;
}

// The share of a cumulative histogram's bins that have not reached `share` of the elements.
Tensor bins_below(Plan& plan, const Tensor& totals, int64_t elements, float share) {
  const Reduction over(plan, totals.shape, 0);
  const Tensor below = over.temporary(kF32);
  Formula f(plan, kF32);
  over.mean(f(totals) / elements < share, below);
  return below;
}

// A column of scales and one of offsets, with a row for each factor.
Tensor candidates(Operation& op, int64_t elements) {
  constexpr int kMostFactors = 4096;
  const std::vector<float> range = op.reals("search_range", {0.7F, 1.3F});
  const float step = op.real("search_step");
  const float count = std::round((range[1] - range[0]) / step) + 1;
  require(step > 0 && range[0] > 0 && count >= 1 && count <= kMostFactors,
          "search_range and search_step must give 1 to ", kMostFactors, " positive factors, got ", range[0], " to ",
          range[1], " by ", step);
  const Tensor places = op.plan.temporary({static_cast<int64_t>(count)}, kF32);
  Arange(op.plan, 0, places.numel(), 1, places);
  const Tensor totals = flat(op.in(3, {kI32}));

  Formula f(op.plan, kF32);
  const Value least = f(only_element(op.in(1)));
  const Value width = f(only_element(op.in(2))) - least;
  const Value low = least + width * bins_below(op.plan, totals, elements, 1 - percentile(op, "min_percentile"));
  const Value high = least + width * bins_below(op.plan, totals, elements, percentile(op, "max_percentile"));
  const Value factor = f(places) * step + range[0];
  const Levels levels = levels_of(kI8);
  const bool has_offset = op.flag("with_offset");
  const Value floor = minimum(low, 0);
  Value scale = has_offset ? (maximum(high, 0) * factor - floor) / (levels.highest - levels.lowest)
                           : maximum(absolute(high), absolute(low)) * factor / levels.highest;
  scale = where(scale < std::numeric_limits<float>::epsilon(), 1, scale);
  const Tensor table = op.plan.temporary({places.numel(), 2}, kF32);
  f.store(table.select(1, 0), scale);
  f.store(table.select(1, 1), has_offset ? levels.lowest - call(Op::kRint, floor / scale) : f(0));
  f.launch();
  return table;
}

}  // namespace

void calibrate(Operation& op) {
  op.expect("quant_bits", int64_t{8});
  const Tensor data = flat(op.in(0));
  const Tensor table = candidates(op, data.numel());

  const Reduction over_data(op.plan, {table.size(0), data.numel()}, 1);
  const Tensor losses = over_data.temporary(kF32);
  Formula f(op.plan, kF32);
  const Value x = f(data);
  const Value scale = f(table.narrow(1, 0, 1));
  const Value offset = f(table.narrow(1, 1, 1));
  const Value error = (saturated(call(Op::kRint, x / scale) + offset, kI8) - offset) * scale - x;
  over_data.sum(error * error, losses);

  const Reduction over_factors(op.plan, losses.shape, 0);
  const Tensor best = over_factors.temporary(kI64);
  over_factors.find(Combine::kArgMin, Term(op.plan, losses), std::nullopt, best);
  for (const int column : {0, 1}) {
    const Tensor choices = table.select(1, column);
    gather(op.plan, reshaped(op.out(column, {kF32}), best.shape), choices, Selection(choices.shape, {{best, 0}}));
  }
}

}  // namespace opapi::aclop
