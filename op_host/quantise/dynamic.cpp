// Quantisers that take their scales from the data.
#include "op_host/attention/tiling_status.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/common/selection/selection.h"
#include "op_host/math/arange.ops.h"
#include "op_host/quantise/dynamic.ops.h"
#include "op_host/quantise/levels.h"
#include "op_host/reduce/reduction.h"

namespace opapi::ops {
namespace {

constexpr float kLeastSpanStep = 1e-12F;  // So that equal values have an offset.
constexpr int64_t kMostExperts = 1024;

// The smoothing factors of each row's expert. `ends` holds the row after the last of each.
Tensor factors_of_experts(Plan& plan, const Tensor& x, const Tensor& factors, const Tensor& ends) {
  require_rank(ends, 1, 1);
  if (x.empty()) return x;
  as_tiling([&] {
    require(!ends.empty() && ends.size(0) <= kMostExperts, ends, " must have 1 to ", kMostExperts, " elements, got ",
            ends.size(0));
    require_shape(factors, {ends.size(0), x.size(-1)});
  });
  const int64_t rows = x.numel() / x.size(-1);
  const Tensor numbers = plan.temporary({rows}, DType::kI64);
  Arange(plan, int64_t{0}, rows, int64_t{1}, numbers);
  // The last expert also takes any rows past its end.
  const Tensor borders = ends.narrow(0, 0, ends.size(0) - 1);
  const Tensor experts = plan.temporary({rows}, DType::kI64);
  Formula f(plan, DType::kI64);
  Reduction(plan, {rows, borders.size(0)}, 1).sum(f(borders) <= numbers.unsqueeze(1), experts.unsqueeze(1));
  const Tensor chosen = plan.temporary({rows, x.size(-1)}, factors.dtype);
  gather(plan, chosen, factors, Selection(factors.shape, {{experts, 0}}));
  return chosen.reshape(x.shape);
}

std::optional<Tensor> smoothing(Plan& plan, const DynamicQuantArguments& given, bool by_channel) {
  require(!by_channel || !given.group_index, "groupIndexOptional must be null when quantMode is perchannel");
  if (!given.smooth_scales) return std::nullopt;
  const Tensor& factors = *given.smooth_scales;
  require_same_dtype(factors, given.x);
  if (given.group_index) return factors_of_experts(plan, given.x, factors, *given.group_index);
  require_shape(factors, {given.x.size(by_channel ? -2 : -1)});
  return by_channel ? factors.unsqueeze(1) : factors;
}

Levels wanted_levels(const DynamicQuantArguments& given) {
  const Levels all = levels_of(unpacked_type(given.y_out.dtype));
  const float most = given.dst_type_max;
  if (given.y_out.dtype != DType::kHiF8 || most == 0) return all;
  require(most > 0 && most <= all.highest, "dstTypeMax must be in [0, 32768], got ", most);
  return {-most, most};
}

}  // namespace

void DynamicQuant(Plan& plan, const DynamicQuantArguments& given) {
  const Tensor& x = given.x;
  const std::string_view mode = given.quant_mode.value_or("pertoken");
  const bool by_tensor = mode == "pertensor";
  const bool by_channel = mode == "perchannel";
  require(by_tensor || by_channel || mode == "pertoken", "quantMode must be pertoken, pertensor or perchannel, got ",
          mode);
  require(given.api_version < 3 || given.is_symmetrical != given.offset_out.has_value(),
          "offsetOut must be null exactly when isSymmetrical is true");
  require_rank(x, 2, 8);
  require_packing(given.y_out, x);
  const Reduction over =
      by_tensor ? Reduction(plan, x.shape, IntArray()) : Reduction(plan, x.shape, by_channel ? -2 : -1);
  const auto output = [&](const Tensor& out) {
    if (!by_tensor) return over.output(out, false);
    require_shape(out, {1});
    return out.reshape(over.kept_shape());
  };
  const Tensor scale = output(given.scale_out);
  const std::optional<Tensor> offset = given.offset_out ? std::optional(output(*given.offset_out)) : std::nullopt;
  const Levels levels = wanted_levels(given);
  const std::optional<Tensor> factors = smoothing(plan, given, by_channel);
  if (x.empty()) return;

  const auto smoothed = [&](Formula& f) { return factors ? f(x) * *factors : f(x); };
  const auto extreme = [&](Combine combine, bool of_sizes) {
    Formula f(plan, DType::kF32);
    const Tensor found = over.temporary(DType::kF32);
    over.run(combine, of_sizes ? absolute(smoothed(f)) : smoothed(f), found);
    return found;
  };
  const Tensor divisor = over.temporary(DType::kF32);
  Formula steps(plan, DType::kF32);
  const Value highest = steps(extreme(Combine::kMax, !offset));
  const Value step =
      offset ? maximum((highest - extreme(Combine::kMin, false)) / (levels.highest - levels.lowest), kLeastSpanStep)
             : highest / levels.highest;
  steps.store(scale, step);
  steps.store(divisor, where(equal(step, 0), 1, step));  // Zeros stay zeros.
  if (offset) steps.store(*offset, levels.highest - highest / step);
  steps.launch();

  Formula f(plan, DType::kF32);
  Value level = smoothed(f) / divisor;
  if (offset) level = level + *offset;
  if (is_float(given.y_out.dtype)) level = saturated(level, given.y_out.dtype);
  write_levels(plan, given.y_out, unpacked_type(given.y_out.dtype), level);
}

}  // namespace opapi::ops
