#include "op_kernel/resample/filter.h"

namespace opapi::kernels {

AxisFilter::AxisFilter(Filter filter, int64_t sources, int64_t results, bool align_corners, double scale,
                       bool in_double)
    : filter_(filter), aligned_(align_corners), in_double_(in_double), sources_(sources), results_(results) {
  constexpr double kLongestStep = 1e18;  // Past any axis, and finite in single precision.
  const auto count = static_cast<double>(results);
  if (align_corners) {
    step_ = results > 1 ? last() / (count - 1) : 0;
  } else {
    step_ = scale > 0 ? std::min(1 / scale, kLongestStep) : (last() + 1) / count;
  }
  step_ = rounded(step_);
}

int64_t AxisFilter::most_taps() const {
  if (filter_ >= Filter::kSmoothLinear) return clamped(2 * smooth_radius()) + 1;
  return filter_ == Filter::kCubic ? 4 : filter_ == Filter::kLinear ? 2 : 1;
}

Range AxisFilter::reach_of(int64_t result) const {
  if (filter_ <= Filter::kNearestExact) return {nearest(result), nearest(result) + 1};
  if (filter_ >= Filter::kSmoothLinear) {
    const auto bound = [&](double offset) {
      return static_cast<int64_t>(std::clamp(centre_of(result) + offset + 0.5, 0.0, last() + 1));
    };
    return {bound(-smooth_radius()), bound(smooth_radius())};
  }
  const double below = place_of(result).below;
  const double further = filter_ == Filter::kCubic ? 1 : 0;
  return {clamped(below - further), clamped(below + 1 + further) + 1};
}

Range AxisFilter::readers_of(Range sources) const {
  const auto first_not = [&](const auto& holds) {
    Range among{0, results_};
    while (among.begin < among.end) {
      const int64_t middle = (among.begin + among.end) / 2;
      among = holds(reach_of(middle)) ? Range{middle + 1, among.end} : Range{among.begin, middle};
    }
    return among.begin;
  };
  return {first_not([&](Range reach) { return reach.end <= sources.begin; }),
          first_not([&](Range reach) { return reach.begin < sources.end; })};
}

double AxisFilter::smooth_weight(int64_t result, int64_t source) const {
  const double distance = (static_cast<double>(source) - centre_of(result) + 0.5) / stretch();
  return filter_ == Filter::kSmoothLinear ? std::max(1 - std::abs(distance), 0.0) : cubic(distance, -0.5);
}

double AxisFilter::total_of(int64_t result) {
  Total& total = totals_[result % std::ssize(totals_)];
  if (total.result != result) {
    total = {result, 0};
    const Range reach = reach_of(result);
    for (int64_t source = reach.begin; source < reach.end; ++source) total.weight += smooth_weight(result, source);
  }
  return total.weight != 0 ? total.weight : 1;
}

}  // namespace opapi::kernels
