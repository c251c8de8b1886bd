// Packs the temporaries into one workspace: largest first, each at the lowest offset that is free for its lifetime.
#include <algorithm>

#include "executor/executor.h"
#include "opapi/arithmetic.h"

namespace opapi {

int64_t plan_workspace(std::span<Buffer> buffers) {
  constexpr int64_t kAlignment = 64;
  std::vector<Buffer*> temporaries;
  for (Buffer& buffer : buffers) {
    if (buffer.role == Role::kTemporary && buffer.first_launch >= 0) temporaries.push_back(&buffer);
  }
  // The address breaks ties, so that a plan never depends on the sort.
  std::sort(temporaries.begin(), temporaries.end(),
            [](const Buffer* a, const Buffer* b) { return a->bytes != b->bytes ? a->bytes > b->bytes : a < b; });

  // Those before `next` are placed, and kept in order of offset.
  int64_t total = 0;
  for (auto next = temporaries.begin(); next != temporaries.end(); ++next) {
    Buffer& buffer = **next;
    int64_t offset = 0;
    for (const Buffer* placed : std::span(temporaries.begin(), next)) {
      if (placed->last_launch < buffer.first_launch || placed->first_launch > buffer.last_launch) continue;
      if (offset + buffer.bytes <= placed->workspace_offset) break;
      offset = std::max(offset, round_up(placed->workspace_offset + placed->bytes, kAlignment));
    }
    buffer.workspace_offset = offset;
    total = std::max(total, round_up(offset + buffer.bytes, kAlignment));
    const auto later = [&](const Buffer* placed) { return placed->workspace_offset > offset; };
    std::rotate(std::find_if(temporaries.begin(), next, later), next, next + 1);
  }
  return total;
}

}  // namespace opapi
