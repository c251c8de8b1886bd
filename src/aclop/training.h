// The types of optimisers and of dropout.
#pragma once

#include "aclop/operation.h"

namespace opapi::aclop {

void adam(Operation& op);
void adam_w(Operation& op);
void bert_adam(Operation& op);

void draw_bit_mask(Operation& op);
void apply_bit_mask(Operation& op);
void draw_byte_mask(Operation& op);
void apply_byte_mask(Operation& op);
void softmax_with_dropout(Operation& op);
void softmax_with_dropout_gradient(Operation& op);

}  // namespace opapi::aclop
