#include "op_host/resample/taps.h"

#include <cmath>
#include <numeric>

namespace opapi::ops {
namespace {

// Keys's cubic convolution kernel, whose slope at distance 1 is `a`.
double cubic(double distance, double a) {
  const double d = std::abs(distance);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

class TapMaker {
 public:
  TapMaker(int64_t sources, int64_t results, bool align_corners, double scale)
      : last_(static_cast<double>(sources - 1)), aligned_(align_corners) {
    constexpr double kLongestStep = 1e18;  // Past any axis, and finite in single precision.
    const auto count = static_cast<double>(results);
    if (align_corners) {
      step_ = results > 1 ? last_ / (count - 1) : 0;
    } else {
      step_ = scale > 0 ? std::min(1 / scale, kLongestStep) : (last_ + 1) / count;
    }
    axis_.sources = sources;
    axis_.starts.reserve(results + 1);
  }

  void add_result(Filter filter, int64_t result) {
    const auto at = static_cast<double>(result);
    switch (filter) {
      case Filter::kNearest: add_nearest(at); break;
      case Filter::kNearestExact: add_nearest(at + 0.5); break;
      case Filter::kLinear: add_linear(std::max(position_of(at), 0.0)); break;
      case Filter::kCubic: add_cubic(position_of(at)); break;
      case Filter::kSmoothLinear: add_smooth(at, 1, [](double d) { return std::max(1 - std::abs(d), 0.0); }); break;
      case Filter::kSmoothCubic: add_smooth(at, 2, [](double d) { return cubic(d, -0.5); }); break;
    }
    axis_.starts.push_back(std::ssize(axis_.taps));
  }

  AxisTaps finish() { return std::move(axis_); }

 private:
  double position_of(double at) const { return aligned_ ? at * step_ : (at + 0.5) * step_ - 0.5; }

  void add(double source, double weight) {
    axis_.taps.push_back({static_cast<int32_t>(std::clamp(source, 0.0, last_)), weight});
  }

  // In single precision, as on the chip: the rounding decides which pixel is taken.
  void add_nearest(double at) { add(static_cast<float>(at * static_cast<float>(step_)), 1); }

  void add_linear(double position) {
    const double below = std::min(std::floor(position), last_);
    const double fraction = std::min(position - below, 1.0);
    add(below, 1 - fraction);
    add(below + 1, fraction);
  }

  void add_cubic(double position) {
    const double below = std::min(std::floor(position), last_);
    const double fraction = std::min(position - below, 1.0);
    for (int offset = -1; offset <= 2; ++offset) add(below + offset, cubic(offset - fraction, -0.75));
  }

  // The filter widens as the axis shrinks. Taps beyond the ends are dropped, and the others sum to one.
  template <class Shape>
  void add_smooth(double at, double radius, const Shape& shape) {
    const double stretch = std::max(step_, 1.0);
    const double centre = (at + 0.5) * step_;
    const auto bound = [&](double offset) {
      return static_cast<int64_t>(std::clamp(centre + offset + 0.5, 0.0, last_ + 1));
    };
    const size_t first = axis_.taps.size();
    double total = 0;
    for (int64_t source = bound(-radius * stretch), end = bound(radius * stretch); source < end; ++source) {
      const auto position = static_cast<double>(source);
      add(position, shape((position - centre + 0.5) / stretch));
      total += axis_.taps.back().weight;
    }
    for (size_t i = first; total != 0 && i < axis_.taps.size(); ++i) axis_.taps[i].weight /= total;
  }

  AxisTaps axis_;
  double last_;
  double step_;
  bool aligned_;
};

// The taps that one lane has yet to add.
struct Lane {
  const simd::Tap<double>* next;
  const simd::Tap<double>* end;
  int64_t channel;
};

// Each lane adds its next tap, if that is near enough to the lowest of them. False if none has any left.
bool add_shuffle(ShuffleTables& tables, std::span<Lane> lanes, int64_t channels) {
  const auto element = [&](const Lane& lane) {
    return lane.next == lane.end ? INT64_MAX : lane.next->source * channels + lane.channel;
  };
  int64_t base = INT64_MAX;
  for (const Lane& lane : lanes) base = std::min(base, element(lane));
  if (base == INT64_MAX) return false;
  tables.bases.push_back(static_cast<int32_t>(base));
  for (Lane& lane : lanes) {
    const int64_t pick = element(lane) - base;
    const bool active = pick < 2 * std::ssize(lanes);
    tables.picks.push_back(active ? static_cast<int32_t>(pick) : -1);
    tables.weights.push_back(active ? static_cast<float>((lane.next++)->weight) : 0);
    tables.wide |= active && pick >= std::ssize(lanes);
  }
  return true;
}

}  // namespace

AxisTaps AxisTaps::transposed() const {
  AxisTaps other{results(), std::vector<int64_t>(sources + 1), std::vector<simd::Tap<double>>(taps.size())};
  for (const auto& tap : taps) ++other.starts[tap.source];
  std::partial_sum(other.starts.begin(), other.starts.end(), other.starts.begin());
  for (int64_t result = results() - 1; result >= 0; --result) {
    for (int64_t i = starts[result + 1] - 1; i >= starts[result]; --i) {
      other.taps[--other.starts[taps[i].source]] = {static_cast<int32_t>(result), taps[i].weight};
    }
  }
  return other;
}

std::vector<kernels::Range> AxisTaps::spans(int64_t tile) const {
  if (tile >= results()) return {{0, sources}};
  std::vector<kernels::Range> spans;
  for (int64_t first = 0; first < results(); first += tile) {
    kernels::Range span{sources - 1, 0};
    for (int64_t i = starts[first]; i < starts[std::min(first + tile, results())]; ++i) {
      span = {std::min<int64_t>(span.begin, taps[i].source), std::max<int64_t>(span.end, taps[i].source + 1)};
    }
    spans.push_back({span.begin, std::max(span.end, span.begin + 1)});
  }
  return spans;
}

AxisTaps taps_of(Filter filter, int64_t sources, int64_t results, bool align_corners, double scale) {
  TapMaker maker(sources, results, align_corners, scale);
  for (int64_t result = 0; result < results; ++result) maker.add_result(filter, result);
  return maker.finish();
}

AxisTaps identity_taps(int64_t size) {
  AxisTaps axis;
  axis.sources = size;
  for (int32_t at = 0; at < size; ++at) {
    axis.taps.push_back({at, 1});
    axis.starts.push_back(at + 1);
  }
  return axis;
}

ShuffleTables shuffles_of(const AxisTaps& axis, int64_t channels, int64_t lanes) {
  if (channels >= lanes || axis.sources * channels > INT32_MAX) return {};
  const int64_t most = std::ssize(axis.taps) * (channels == 1 ? 1 : 2) / 2;  // A shuffle costs about two taps.
  const int64_t elements = axis.results() * channels;
  ShuffleTables tables;
  std::vector<Lane> pending(lanes);
  for (int64_t first = 0; first < elements; first += lanes) {
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const int64_t result = std::min(first + lane, elements) / channels;
      pending[lane] = {axis.taps.data() + axis.starts[result],
                       axis.taps.data() + axis.starts[std::min(result + 1, axis.results())], (first + lane) % channels};
    }
    while (add_shuffle(tables, pending, channels)) {
      if (std::ssize(tables.bases) > most) return {};
    }
    tables.starts.push_back(std::ssize(tables.bases));
  }
  return tables;
}

}  // namespace opapi::ops
