// What a core that waits for others tells the observer that watches it. Call these only if is_watched().
#pragma once

#include <cstdint>
#include <span>

#include "ascendc/core.h"

namespace opapi::aicore {

// A signal says that `pipe` has run dry. It is sent, then delivered once all its senders have sent it, and then taken.
// Cores go by their ids in the gang.
void note_signal_sent(int flag, pipe_t pipe);
void note_signal_delivered(std::span<const int64_t> senders, int flag, std::span<const int64_t> receivers, int as_flag);
void note_signal_taken(int flag);

// Whoever looks into a mailbox comes after all that have put something there. Any number can name one.
void note_mailbox_filled(uintptr_t mailbox);
void note_mailbox_seen(uintptr_t mailbox);

// The core is about to give up its host thread.
void note_pause();

}  // namespace opapi::aicore
