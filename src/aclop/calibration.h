// The search for a quantiser's scale.
#pragma once

#include "aclop/operation.h"

namespace opapi::aclop {

// IFMR: stretches the range between two percentiles by each of some factors, and keeps the one that loses least.
void calibrate(Operation& op);

}  // namespace opapi::aclop
