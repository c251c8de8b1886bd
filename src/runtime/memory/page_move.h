// Puts other pages under addresses that are in use. All of this needs memory_lock().
#pragma once

#include "runtime/observation/access.h"

namespace opapi::runtime {

// The whole pages that hold `bytes`.
observe::Bytes pages_of(observe::Bytes bytes);

bool is_all_zero(const char* data, uint64_t bytes);

// Copies `contents` to the mapping of zeros at `fresh`, which is as long as their pages, and puts it in their place.
// Other threads may go on reading and writing meanwhile.
void move_contents(observe::Bytes contents, void* fresh);

// Private zeros in place of what is there. `protection` is mmap's.
void discard_pages(observe::Bytes pages, int protection);

}  // namespace opapi::runtime
