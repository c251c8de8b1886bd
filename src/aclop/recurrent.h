// The recurrent types. Their weights are the transposes of PyTorch's, and they give the gates of every step.
#pragma once

#include "aclop/operation.h"

namespace opapi::aclop {

void dynamic_rnn(Operation& op);
void dynamic_rnn_gradient(Operation& op);
void dynamic_rnn_v2(Operation& op);
void dynamic_rnn_v2_gradient(Operation& op);
void dynamic_gru(Operation& op);
void dynamic_gru_gradient(Operation& op);

}  // namespace opapi::aclop
