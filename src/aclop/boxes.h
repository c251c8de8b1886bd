// The types of object detection.
#pragma once

#include "aclop/operation.h"
#include "op_host/detection/overlaps.h"

namespace opapi::aclop {

void overlaps(Operation& op);
void penalised_overlaps(Operation& op, ops::Penalty penalty);
void overlap_gradients(Operation& op, ops::Penalty penalty);
void encode_boxes(Operation& op);
void decode_boxes(Operation& op);
void flag_anchors(Operation& op);
void assign_positives(Operation& op);
void align_regions(Operation& op);
void align_regions_gradient(Operation& op);

}  // namespace opapi::aclop
