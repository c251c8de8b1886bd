// Which sources each result of a resized axis reads, and with what weights. Phase one makes tables of these taps, and
// for a long axis the kernel finds them as it goes.
#pragma once

#include <algorithm>
#include <cmath>

#include "op_kernel/common/iteration.h"

namespace opapi::kernels {

enum class Filter : uint8_t { kNearest, kNearestExact, kLinear, kCubic, kSmoothLinear, kSmoothCubic };

class AxisFilter {
 public:
  AxisFilter() = default;

  // `scale` counts if it is positive and the corners are not aligned. `in_double` is the precision of the positions.
  AxisFilter(Filter filter, int64_t sources, int64_t results, bool align_corners, double scale, bool in_double);

  int64_t sources() const { return sources_; }
  int64_t results() const { return results_; }

  int64_t most_taps() const;  // Of one result.

  // The one source of a result, for the nearest filters. It is found in single precision, as on the chip: the rounding
  // decides which pixel is taken.
  int64_t nearest(int64_t result) const {
    if (sources_ == results_) return result;
    const double at = static_cast<double>(result) + (filter_ == Filter::kNearestExact ? 0.5 : 0);
    return clamped(static_cast<float>(at * static_cast<float>(step_)));
  }

  // The results that read any of these sources.
  Range readers_of(Range sources) const;

  // Calls add(source, weight) for those taps of a result whose sources are `wanted`, in rising order.
  template <class Add>
  void each_tap(int64_t result, Range wanted, const Add& add) {
    const auto offer = [&](int64_t source, double weight) {
      if (source >= wanted.begin && source < wanted.end) add(source, weight);
    };
    if (filter_ <= Filter::kNearestExact) return offer(nearest(result), 1);
    if (filter_ >= Filter::kSmoothLinear) {
      const Range reach = reach_of(result);
      const double total = total_of(result);
      for (int64_t source = std::max(reach.begin, wanted.begin); source < std::min(reach.end, wanted.end); ++source) {
        add(source, smooth_weight(result, source) / total);
      }
      return;
    }
    const auto [below, fraction] = place_of(result);
    if (filter_ == Filter::kLinear) {
      offer(clamped(below), 1 - fraction);
      return offer(clamped(below + 1), fraction);
    }
    for (int offset = -1; offset <= 2; ++offset) offer(clamped(below + offset), cubic(offset - fraction, -0.75));
  }

 private:
  struct Place {
    double below;
    double fraction;
  };

  struct Total {
    int64_t result = -1;
    double weight = 0;
  };

  // Keys's cubic convolution kernel, whose slope at distance 1 is `a`.
  static double cubic(double distance, double a) {
    const double d = std::abs(distance);
    if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
  }

  // Far along an axis, a float holds few bits of a position's fraction. The chip and PyTorch show that in the results.
  double rounded(double position) const { return in_double_ ? position : static_cast<float>(position); }

  double last() const { return static_cast<double>(sources_ - 1); }
  int64_t clamped(double source) const { return static_cast<int64_t>(std::clamp(source, 0.0, last())); }

  Place place_of(int64_t result) const {
    const auto at = static_cast<double>(result);
    double position = rounded(aligned_ ? at * step_ : (at + 0.5) * step_ - 0.5);
    if (filter_ == Filter::kLinear) position = std::max(position, 0.0);
    const double below = position < 0 ? -1 : static_cast<double>(clamped(position));
    return {below, std::min(position - below, 1.0)};
  }

  // Neither end falls as the result rises.
  Range reach_of(int64_t result) const;

  // A smooth filter widens as the axis shrinks. Taps beyond the ends are dropped, and the others sum to one.
  double stretch() const { return std::max(step_, 1.0); }
  double smooth_radius() const { return (filter_ == Filter::kSmoothLinear ? 1 : 2) * stretch(); }
  double centre_of(int64_t result) const { return rounded((static_cast<double>(result) + 0.5) * step_); }
  double smooth_weight(int64_t result, int64_t source) const;
  double total_of(int64_t result);

  Filter filter_ = Filter::kNearest;
  bool aligned_ = false;
  bool in_double_ = false;
  int64_t sources_ = 0;
  int64_t results_ = 0;
  double step_ = 0;
  Total totals_[8];  // Of recent results, whose taps a gradient asks for a few at a time.
};

}  // namespace opapi::kernels
