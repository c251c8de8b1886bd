// Graphs that a program builds from persistent streams, which start each other and jump.
#pragma once

#include <memory>

#include "runtime/stream/stream_state.h"

namespace opapi::runtime {

// Where a persistent stream keeps its tasks.
std::shared_ptr<Recorder> make_persistent_list();

}  // namespace opapi::runtime
