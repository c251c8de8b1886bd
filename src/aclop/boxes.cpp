#include "aclop/boxes.h"

#include <cmath>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/common/selection/selection.h"
#include "op_host/math/arange.ops.h"
#include "op_host/reduce/reduction.h"
#include "op_host/resample/regions.ops.h"

namespace opapi::aclop {
namespace {

using namespace ops;
using enum DType;

constexpr int64_t kMostCounted = int64_t{1} << 24;  // In a float.

// A box in each row, as a view with one in each column.
Tensor columns_of(const Tensor& boxes) {
  require_rank(boxes, 2, 2);
  require_shape(boxes, {boxes.size(0), 4});
  return boxes.transpose(0, 1);
}

// Both edges are pixels of the box.
struct Pixels {
  Value centre, size;
};

Pixels pixels_along(Formula& f, int axis, const Tensor& boxes) {
  const Value low = f(boxes.select(0, axis));
  const Value high = f(boxes.select(0, axis + 2));
  return {(low + high) * 0.5, high - low + 1};
}

// The operands of the encoder and the decoder.
struct Coding {
  explicit Coding(Operation& op)
      : anchors(columns_of(op.in(0))),
        given(columns_of(op.in(1))),
        out(columns_of(op.out(0))),
        means(op.reals("means", {0, 0, 0, 0})),
        deviations(op.reals("stds", {1, 1, 1, 1})) {
    require_alike(anchors, {given, out});
  }

  Tensor anchors, given, out;
  std::vector<float> means, deviations;
};

Dims positive_pair(const Operation& op, const char* name) {
  const Dims pair = op.list(name);
  require(pair.size() == 2 && std::ranges::min(pair) > 0 && std::ranges::max(pair) <= kMostCounted, name,
          " must have two entries from 1 to 2^24, got ", pair);
  return pair;
}

Tensor counted(Plan& plan, int64_t first, int64_t count) {
  const Tensor numbers = plan.temporary({count}, kF32);
  Arange(plan, first, first + count, 1, numbers);
  return numbers;
}

template <class Arguments>
Arguments with_bins(const Operation& op, Arguments given) {
  given.spatial_scale = op.real("spatial_scale");
  given.pooled_height = op.integer("pooled_height");
  given.pooled_width = op.integer("pooled_width");
  given.sample_num = op.integer("sample_num", 2);
  given.roi_end_mode = op.integer("roi_end_mode", 1);
  return given;
}

}  // namespace

// Unlike aclnnIou, it has a row for each true box, and leaves the intersection without a margin.
void overlaps(Operation& op) {
  op.expect("aligned", int64_t{0});
  write_overlaps(op.plan, {.over_truth = is_over_truth(op.text("mode", "iou")), .box_margin = op.real("eps", 1)},
                 columns_of(op.in(0)), columns_of(op.in(1)).unsqueeze(2), op.out(0));
}

void penalised_overlaps(Operation& op, Penalty penalty) {
  const Tensor boxes = op.in(0);
  const Tensor truths = op.in(1);
  const bool crosses = op.flag("is_cross", true);
  if (!crosses) require_shape(truths, boxes.shape);
  write_overlaps(op.plan, {penalty, is_over_truth(op.text("mode", "iou"))},
                 corners_of(op.plan, boxes, op.flag("trans")),
                 corners_of(op.plan, truths, op.flag("trans")).unsqueeze(crosses ? 2 : 1), op.out(0),
                 penalty == Penalty::kDistanceAndAspect ? std::optional(op.out(1)) : std::nullopt);
}

void overlap_gradients(Operation& op, Penalty penalty) {
  op.expect("is_cross", int64_t{0});
  op.expect("mode", "iou");
  const Tensor grad = op.in(0);
  write_overlap_gradients(op.plan, penalty, op.flag("trans"), grad.reshape({grad.numel()}), {op.in(1), op.out(0)},
                          {op.in(2), op.out(1)});
}

// The chip's deltas have the precision of fp16, whatever their dtype.
void encode_boxes(Operation& op) {
  const Coding coding(op);
  Formula f(op.plan, kF32);
  const auto store = [&](int index, Value delta) {
    const Value scaled = (f.round_to(kF16, delta) - coding.means[index]) / coding.deviations[index];
    f.store(coding.out.select(0, index), f.round_to(kF32, f.round_to(kF16, scaled)));
  };
  for (const int axis : {0, 1}) {
    const Pixels anchor = pixels_along(f, axis, coding.anchors);
    const Pixels truth = pixels_along(f, axis, coding.given);
    store(axis, (truth.centre - anchor.centre) / anchor.size);
    store(axis + 2, call(Op::kLog, truth.size / anchor.size));
  }
  f.launch();
}

void decode_boxes(Operation& op) {
  const Coding coding(op);
  const Dims image = positive_pair(op, "max_shape");
  const float clip = op.real("wh_ratio_clip", 0.016F);
  require(clip >= 0, "wh_ratio_clip must not be negative, got ", clip);
  const float most = std::abs(std::log(clip));
  Formula f(op.plan, kF32);
  const auto delta = [&](int index) {
    return f(coding.given.select(0, index)) * coding.deviations[index] + coding.means[index];
  };
  for (const int axis : {0, 1}) {
    const Pixels anchor = pixels_along(f, axis, coding.anchors);
    const Value centre = anchor.centre + anchor.size * delta(axis);
    const Value reach = (anchor.size * call(Op::kExp, call(Op::kClamp, delta(axis + 2), -most, most)) - 1) * 0.5;
    f.store(coding.out.select(0, axis), call(Op::kClamp, centre - reach, 0, image[1 - axis] - 1));
    f.store(coding.out.select(0, axis + 2), call(Op::kClamp, centre + reach, 0, image[1 - axis] - 1));
  }
  f.launch();
}

// Flags the anchors of each cell that holds the centre of a box. One outside the map counts for the nearest cell.
void flag_anchors(Operation& op) {
  const Tensor boxes = columns_of(op.in(0));
  const Dims map = positive_pair(op, "featmap_size");
  const Dims strides = positive_pair(op, "strides");
  const int64_t anchors = op.integer("num_base_anchors");
  require(anchors > 0 && anchors <= INT64_MAX / product(map),
          "num_base_anchors must be positive, and leave under 2^63 ", "flags, got ", anchors);
  const Tensor flags = reshaped(op.out(0, {kU8}), {map[0], map[1], anchors});
  const Tensor cells = op.plan.temporary({2, boxes.size(1)}, kI32);
  Formula f(op.plan, kF32);
  for (const int axis : {0, 1}) {
    const Value cell = call(Op::kFloor, pixels_along(f, axis, boxes).centre / strides[axis]);
    f.store(cells.select(0, axis), where(cell > 0, minimum(cell, map[1 - axis] - 1), 0));
  }
  f.launch();
  fill(op.plan, flags, 0);
  scatter(op.plan, flags, flags, Selection(flags.shape, {{cells.select(0, 1), 0}, {cells.select(0, 0), 1}}), Scalar(1));
}

// A flagged box gets the number, from 1, of the last true box that it fits best. Failing that, it gets that of the one
// that it overlaps most, if by enough.
void assign_positives(Operation& op) {
  const Tensor table = op.in(1);
  require_rank(table, 2, 2);
  require(std::ranges::max(table.shape) <= kMostCounted, table, " must have sizes of 2^24 at most, got ", table.shape);
  const int64_t boxes = table.size(1);
  const int64_t truths = std::clamp<int64_t>(op.scalar(7).as<int64_t>(), 0, table.size(0));
  const auto of_boxes = [&](size_t input, DTypeSet dtypes) { return reshaped(op.in(input, dtypes), {1, boxes}); };
  const auto of_truths = [&](size_t input, DType dtype) {
    return reshaped(op.in(input, {dtype}), {table.size(0), 1}).narrow(0, 0, truths);
  };
  const Tensor claims = op.plan.temporary({1, boxes}, kF32);
  if (truths == 0 || boxes == 0) {
    fill(op.plan, claims, 0);
  } else {
    Formula f(op.plan, kF32);
    const Value best = f(of_truths(5, table.dtype));
    const Value fits = op.flag("gt_max_assign_all") ? equal(best, table.narrow(0, 0, truths))
                                                    : equal(f(of_truths(6, kI32)), counted(op.plan, 0, boxes));
    const Value number = fits * (best > op.real("min_pos_iou")) * counted(op.plan, 1, truths).unsqueeze(1);
    Reduction(op.plan, {truths, boxes}, 0).run(Combine::kMax, number, claims);
  }
  Formula f(op.plan, kF32);
  const Value before = f(of_boxes(0, {table.dtype}));
  const Value claim = f(claims);
  const Value nearest =
      where(f(of_boxes(3, {table.dtype})) > op.real("pos_iou_thr"), f(of_boxes(4, {kI32})) + 1, before);
  f.write(reshaped(op.out(0), {1, boxes}), where(f(of_boxes(2, {kU8, kBool})), where(claim, claim, nearest), before));
}

void align_regions(Operation& op) {
  RoiAlign(op.plan, with_bins(op, RoiAlignArguments{.self = op.in(0), .rois = op.in(1), .out = op.out(0)}));
}

void align_regions_gradient(Operation& op) {
  const Dims shape = op.list("xdiff_shape");
  RoiAlignBackward(
      op.plan, with_bins(op, RoiAlignBackwardArguments{
                                 .grad_output = op.in(0), .rois = op.in(1), .input_shape = shape, .out = op.out(0)}));
}

}  // namespace opapi::aclop
