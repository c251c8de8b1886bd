#include "runtime/marks/marks.h"

#include <map>
#include <utility>

#include "base/error.h"
#include "runtime/config/environment.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {
namespace {

using observe::Mark;

class MarkTask final : public Task {
 public:
  explicit MarkTask(Mark mark) : mark_(std::move(mark)) {}

  void run() const override { observe::observers().marked(RunningOn::queue().identity().id, mark_); }
  bool only_orders() const override { return true; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<MarkTask>(*this); }

 private:
  Mark mark_;
};

struct OpenRange {
  Mark mark;
  aclrtStream stream;
};

ProcessLock ranges_lock;
std::atomic<uint32_t> last_range{0};

std::map<uint64_t, OpenRange>& open_ranges() {
  static auto& all = *new std::map<uint64_t, OpenRange>;
  return all;
}

// Needs no context, because a range may end on any thread.
void set_mark(const Mark& mark, aclrtStream handle) {
  environment();  // A mark may be the program's first call.
  Stream* stream = find_stream(handle);
  check(stream != nullptr || handle == nullptr || mark.kind == Mark::kEnd, ACL_ERROR_RT_STREAM_CONTEXT,
        "stream must be null or a live stream, got ", handle);
  if (!observe::observing()) return;
  if (stream == nullptr) return observe::observers().marked(observe::kHost, mark);
  stream->submit(MarkTask(mark));
}

}  // namespace

void mark_instant(std::string text, std::string domain, aclrtStream stream) {
  set_mark({Mark::kInstant, std::move(text), std::move(domain)}, stream);
}

uint32_t begin_range(std::string text, std::string domain, aclrtStream stream) {
  uint32_t range = 0;
  while (range == 0) range = ++last_range;
  Mark mark{Mark::kBegin, std::move(text), std::move(domain), range};
  set_mark(mark, stream);
  const std::lock_guard lock(ranges_lock);
  open_ranges()[range] = {std::move(mark), stream};
  return range;
}

bool end_range(uint64_t range) {
  std::unique_lock lock(ranges_lock);
  const auto open = open_ranges().extract(range);
  lock.unlock();
  if (!open) return false;
  open.mapped().mark.kind = Mark::kEnd;
  set_mark(open.mapped().mark, open.mapped().stream);
  return true;
}

}  // namespace opapi::runtime
