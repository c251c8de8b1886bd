// For a chip that need not be the running one: a tiling may be worked out for any.
#pragma once

#include <string>

#include "runtime/device/capabilities.h"
#include "runtime/device/chip.h"

namespace opapi {

// These take what chip() or chip_named() gave.
const Capabilities& capabilities_of(const Chip& part);

// The short name of the family whose rules it follows: its own, or the one that it is like.
const std::string& model_of(const Chip& part);

}  // namespace opapi
