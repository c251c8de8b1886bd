// A kernel's stores through plain pointers are not reported, so the bytes after each allocation hold a pattern that
// shows an overrun afterwards.
#pragma once

#include "runtime/observation/access.h"

namespace opapi::observe {

// For an allocation that has its pages to itself, while they are inaccessible.
void guard_padding(uintptr_t requested_end, uintptr_t usable_end);

// Padding that `bytes` touch is no longer guarded: it is freed, or its write is accounted for.
void forget_padding(Bytes bytes);

// The bytes that have changed after the end of an accessible allocation. It puts the pattern back.
Bytes take_overrun(Bytes allocation);

}  // namespace opapi::observe
