// How much two boxes overlap. A tensor of boxes has left, top, right and bottom along its first axis.
#pragma once

#include "op_host/common/operator.h"

namespace opapi::ops {

// What is taken from the intersection over the union: nothing, or the terms of GIoU, DIoU or CIoU.
enum class Penalty : uint8_t { kNone, kEmptyHull, kDistance, kDistanceAndAspect };

struct OverlapRule {
  Penalty penalty = Penalty::kNone;
  bool over_truth = false;  // Divides by the second box's area, and not by the union.
  float box_margin = 0;     // Added to each side of a box.
  float shared_margin = 0;  // Added to each side of the intersection.
};

// Whether a user's mode is "iof". Fails unless it is that or "iou".
bool is_over_truth(std::string_view mode);

// Checks for the shape [4, n]. Boxes that are `centred` have x, y, width and height.
Tensor corners_of(Plan& plan, const Tensor& boxes, bool centred);

// The other axes of the two broadcast to the outputs' shape. `angles` gets CIoU's difference of arctangents.
void write_overlaps(Plan& plan, const OverlapRule& rule, const Tensor& boxes, const Tensor& truths, const Tensor& out,
                    const std::optional<Tensor>& angles = {});

struct BoxGradient {
  Tensor boxes;  // [4, n]
  Tensor out;
};

// For pairs of boxes, over their union. CIoU's weight of the aspect counts as a constant.
void write_overlap_gradients(Plan& plan, Penalty penalty, bool centred, const Tensor& grad, const BoxGradient& first,
                             const BoxGradient& second);

}  // namespace opapi::ops
