// What a core that waits for others tells the observer that watches it. Call these only if is_watched().
#pragma once

namespace opapi::aicore {

// The core has waited for others: with SyncAll, with another call, or perhaps by reading memory in a loop.
void note_sync_all();
void note_wait_for_cores();
void note_poll();

}  // namespace opapi::aicore
