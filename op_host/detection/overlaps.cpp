#include "op_host/detection/overlaps.h"

#include <numbers>

#include "op_host/common/elementwise/functions.h"
#include "op_host/detection/overlaps.ops.h"

namespace opapi::ops {
namespace {

using enum DType;

constexpr double kTiny = 1e-9;  // Keeps the penalties finite for boxes without area.
constexpr double kAspectScale = 4 / (std::numbers::pi * std::numbers::pi);

struct Interval {
  Value low, high;
};

// The lengths along one axis, or the slopes of the result by them.
template <class T>
struct Lengths {
  T first, second, shared, hull;
  T offset;  // From the first centre to the second.
};

Lengths<Value> lengths_along(Formula& f, int axis, const OverlapRule& rule, const Tensor& boxes, const Tensor& truths) {
  const Interval a{f(boxes.select(0, axis)), f(boxes.select(0, axis + 2))};
  const Interval b{f(truths.select(0, axis)), f(truths.select(0, axis + 2))};
  const auto length = [](Value low, Value high, float margin) {
    return margin == 0 ? high - low : high - low + margin;
  };
  return {length(a.low, a.high, rule.box_margin), length(b.low, b.high, rule.box_margin),
          maximum(length(maximum(a.low, b.low), minimum(a.high, b.high), rule.shared_margin), 0),
          maximum(a.high, b.high) - minimum(a.low, b.low), ((b.low - a.low) + (b.high - a.high)) * 0.5};
}

Value squared_norm(Value x, Value y) { return x * x + y * y; }

struct Pair {
  Pair(Formula& f, const OverlapRule& rule, const Tensor& boxes, const Tensor& truths)
      : x(lengths_along(f, 0, rule, boxes, truths)), y(lengths_along(f, 1, rule, boxes, truths)) {
    const Value shared = x.shared * y.shared;
    const Value truth = x.second * y.second;
    united = x.first * y.first + truth - shared;
    if (rule.penalty != Penalty::kNone) united = united + kTiny;
    ratio = shared / (rule.over_truth ? truth : united);
  }

  Value hull_area() const { return x.hull * y.hull + kTiny; }
  Value squared_diagonal() const { return squared_norm(x.hull, y.hull) + kTiny; }
  Value squared_distance() const { return squared_norm(x.offset, y.offset); }
  Value angle() const {
    return call(Op::kAtan, x.second / (y.second + kTiny)) - call(Op::kAtan, x.first / (y.first + kTiny));
  }
  Value aspect_weight(Value aspect) const { return aspect / (1 - ratio + aspect + kTiny); }

  Lengths<Value> x, y;
  Value united, ratio;
};

Value aspect_of(Value angle) { return angle * angle * kAspectScale; }

Lengths<Value> slopes_along(Formula& f, int axis, Penalty penalty, const Pair& pair) {
  const Lengths<Value>& along = axis == 0 ? pair.x : pair.y;
  const Lengths<Value>& across = axis == 0 ? pair.y : pair.x;
  Lengths<Value> by{};
  Value by_union = -pair.ratio / pair.united;
  if (penalty == Penalty::kEmptyHull) {
    const Value area = pair.hull_area();
    by_union = by_union + 1 / area;
    by.hull = -(pair.united / area) * across.hull / area;
    by.offset = f(0);
  } else {
    const Value diagonal = pair.squared_diagonal();
    by.hull = 2 * (pair.squared_distance() / diagonal) * along.hull / diagonal;
    by.offset = -2 * along.offset / diagonal;
  }
  by.first = by_union * across.first;
  by.second = by_union * across.second;
  by.shared = (1 / pair.united - by_union) * across.shared;
  if (penalty == Penalty::kDistanceAndAspect) {
    const Value angle = pair.angle();
    const Value by_angle = pair.aspect_weight(aspect_of(angle)) * angle * ((axis == 0 ? 2 : -2) * kAspectScale);
    by.first = by.first + by_angle * across.first / (squared_norm(along.first, across.first) + kTiny);
    by.second = by.second - by_angle * across.second / (squared_norm(along.second, across.second) + kTiny);
  }
  return by;
}

Interval intervals_of(Formula& f, const Tensor& boxes) { return {f(boxes.narrow(0, 0, 2)), f(boxes.narrow(0, 2, 2))}; }

// Passes the slopes by lengths on to the coordinates of one box. An edge that both boxes have counts half for each.
void write_box_gradient(Plan& plan, const Lengths<Tensor>& by, bool is_first, bool centred, const Tensor& grad,
                        const Tensor& own, const Tensor& other, const Tensor& out) {
  Formula f(plan, kF32);
  const Interval a = intervals_of(f, own);
  const Interval b = intervals_of(f, other);
  const Value shared = where(minimum(a.high, b.high) < maximum(a.low, b.low), 0, by.shared);
  const Value hull = f(by.hull);
  const Value size = f(is_first ? by.first : by.second);
  const Value centre = f(by.offset) * (is_first ? -0.5 : 0.5);
  const auto outwards = [&](Value lead) {
    return size + where(lead < 0, shared, where(lead > 0, hull, (shared + hull) * 0.5));
  };
  const Value weight = f(grad);
  const Value low = (centre - outwards(b.low - a.low)) * weight;
  const Value high = (centre + outwards(a.high - b.high)) * weight;
  f.store(out.narrow(0, 0, 2), centred ? low + high : low);
  f.store(out.narrow(0, 2, 2), centred ? (high - low) * 0.5 : high);
  f.launch();
}

}  // namespace

bool is_over_truth(std::string_view mode) {
  require(mode == "iou" || mode == "iof", "mode must be iou or iof, got '", mode, "'");
  return mode == "iof";
}

Tensor corners_of(Plan& plan, const Tensor& boxes, bool centred) {
  require_rank(boxes, 2, 2);
  require_shape(boxes, {4, boxes.size(1)});
  if (!centred) return boxes;
  const Tensor corners = plan.temporary(boxes.shape, kF32);
  Formula f(plan, kF32);
  const Value centre = f(boxes.narrow(0, 0, 2));
  const Value half = f(boxes.narrow(0, 2, 2)) * 0.5;
  f.store(corners.narrow(0, 0, 2), centre - half);
  f.store(corners.narrow(0, 2, 2), centre + half);
  f.launch();
  return corners;
}

void write_overlaps(Plan& plan, const OverlapRule& rule, const Tensor& boxes, const Tensor& truths, const Tensor& out,
                    const std::optional<Tensor>& angles) {
  require_shape(out, broadcast_shape(boxes.select(0, 0), truths.select(0, 0)));
  if (angles) require_alike(out, {*angles});
  Formula f(plan, kF32);
  const Pair pair(f, rule, boxes, truths);
  Value result = pair.ratio;
  if (rule.penalty == Penalty::kEmptyHull) {
    result = result - (1 - pair.united / pair.hull_area());
  } else if (rule.penalty != Penalty::kNone) {
    result = result - pair.squared_distance() / pair.squared_diagonal();
  }
  if (rule.penalty == Penalty::kDistanceAndAspect) {
    const Value angle = pair.angle();
    const Value aspect = aspect_of(angle);
    result = result - pair.aspect_weight(aspect) * aspect;
    if (angles) f.store(*angles, angle);
  }
  f.store(out, result);
  f.launch();
}

void write_overlap_gradients(Plan& plan, Penalty penalty, bool centred, const Tensor& grad, const BoxGradient& first,
                             const BoxGradient& second) {
  require_alike(first.boxes, {second.boxes, first.out, second.out});
  const Tensor boxes = corners_of(plan, first.boxes, centred);
  const Tensor truths = corners_of(plan, second.boxes, centred);
  require_shape(grad, {boxes.size(1)});
  const auto both_axes = [&] { return plan.temporary({2, boxes.size(1)}, kF32); };
  const Lengths<Tensor> by{both_axes(), both_axes(), both_axes(), both_axes(), both_axes()};
  for (const int axis : {0, 1}) {
    Formula f(plan, kF32);
    const Lengths<Value> slopes = slopes_along(f, axis, penalty, Pair(f, {penalty}, boxes, truths));
    f.store(by.first.select(0, axis), slopes.first);
    f.store(by.second.select(0, axis), slopes.second);
    f.store(by.shared.select(0, axis), slopes.shared);
    f.store(by.hull.select(0, axis), slopes.hull);
    f.store(by.offset.select(0, axis), slopes.offset);
    f.launch();
  }
  write_box_gradient(plan, by, true, centred, grad, boxes, truths, first.out);
  write_box_gradient(plan, by, false, centred, grad, truths, boxes, second.out);
}

void Iou(Plan& plan, const Tensor& bBoxes, const Tensor& gtBoxes, std::optional<std::string_view> mode, float eps,
         bool aligned, const Tensor& overlap) {
  require(!(eps < 0), "eps must not be negative, got ", eps);
  for (const Tensor* boxes : {&bBoxes, &gtBoxes}) {
    require_same_dtype(*boxes, overlap);
    require_rank(*boxes, 2, 2);
    require_shape(*boxes, {boxes->size(0), 4});
  }
  if (aligned) require_shape(gtBoxes, bBoxes.shape);
  write_overlaps(plan, {.over_truth = is_over_truth(mode.value_or("")), .box_margin = eps, .shared_margin = eps},
                 bBoxes.transpose(0, 1).unsqueeze(2), gtBoxes.transpose(0, 1).unsqueeze(aligned ? 2 : 1), overlap);
}

void CIoU(Plan& plan, const Tensor& bBoxes, const Tensor& gtBoxes, bool trans, bool isCross,
          std::optional<std::string_view> mode, const Tensor& overlap, const Tensor& atanSub) {
  constexpr int64_t kUnit = 1024;
  require(!isCross, "isCross must be false, got true");
  require_alike(bBoxes, {gtBoxes});
  require_same_dtype(overlap, bBoxes);
  const Tensor boxes = corners_of(plan, bBoxes, trans);
  require(boxes.size(1) % kUnit == 0, bBoxes, " must have a multiple of ", kUnit, " columns, got shape ", bBoxes.shape);
  write_overlaps(plan, {Penalty::kDistanceAndAspect, is_over_truth(mode.value_or(""))}, boxes.unsqueeze(1),
                 corners_of(plan, gtBoxes, trans), overlap, atanSub);
}

}  // namespace opapi::ops
