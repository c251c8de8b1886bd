// OPAPI_TRACE and aclprofStart: a timeline in Chrome's JSON format, with a track per stream.
#pragma once

#include "runtime/observation/observer.h"

namespace opapi::observe {

Observer& the_trace();

}  // namespace opapi::observe
