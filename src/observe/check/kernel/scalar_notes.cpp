// What a kernel's scalar code does: single elements, flags, queues and waits.
#include "aicore/core/notes.h"
#include "aicore/core/sync_notes.h"
#include "ascendc/matmul.h"
#include "observe/check/kernel/core_watch.h"

namespace opapi::aicore {
namespace {

using observe::Action;
using observe::Bytes;
using observe::CoreWatch;
using observe::Footprint;
using observe::watch;

}  // namespace

std::string current_line() { return line_of(*watch().here()); }

void note_field(const char* instruction, const char* field, int64_t value, int64_t most) {
  if (value >= 0 && value <= most) return;
  const Action action{instruction};
  found("field past the chip's limit", action,
        [&] { return concat(action, ": ", field, " must be 0 to ", most, ", got ", value); });
}

void note_element(const char* instruction, Local tensor, uint64_t skip, uint64_t bytes, Use use) {
  CoreWatch& core = watch();
  const Action action{instruction};
  const Footprint element(observe::address_of(tensor) + skip, static_cast<int64_t>(bytes));
  const Bytes whole = observe::whole_tensor(tensor);
  core.buffers.check(action, use, tensor, element.span);
  core.pipes.await_users_of({whole.begin, std::max(whole.end, element.span.end)});
  if (use != Use::kRead) return core.unwritten.set(element);
  core.unwritten.check_result(action, element.span, element.bytes);
}

void note_element(const char* instruction, const void* global, uint64_t bytes, Use use) {
  const Action action = use == Use::kWrite ? watch().begin(instruction, PIPE_S) : Action{instruction};
  watch().global(action, use, {global, static_cast<int64_t>(bytes)});
}

void note_local_pointer(Local /*tensor*/) {
  watch().unwritten.give_up();
  watch().pipes.drain();
}

void note_set_flag(pipe_t from, pipe_t to, int32_t event) {
  note_field("SetFlag", "eventID", event, EVENT_ID7);
  if (from != to) watch().pipes.set_flag(watch().begin("SetFlag", from), from, to, event);
}

void note_wait_flag(pipe_t from, pipe_t to, int32_t event) {
  note_field("WaitFlag", "eventID", event, EVENT_ID7);
  if (from != to) watch().pipes.wait_flag(watch().begin("WaitFlag", to), from, to, event);
}

void note_barrier(pipe_t pipe) {
  if (pipe == PIPE_ALL) watch().pipes.drain();
}
void note_events_freed(const AscendC::TBufType* /*buffers*/, uint32_t /*count*/) { watch().pipes.drain(); }
void note_uncached(const char* /*instruction*/, const void* /*global*/, uint64_t /*bytes*/, Use /*use*/) {}
void note_cache_cleaned(const void* /*global*/, bool /*is_entire*/) {}

void note_vector_result() { watch().pipes.order(PIPE_V, PIPE_S); }
void note_unit_flag(pipe_t from, pipe_t to) { watch().pipes.order(from, to); }

void note_sync_all() { watch().memory->passed_barrier(watch().visitor); }
void note_poll() { watch().memory->waited(watch().visitor); }

// The other core may have been waiting for any of this one's pipes.
void note_wait_for_cores() {
  watch().pipes.drain();
  watch().memory->waited(watch().visitor);
}

void note_queue(QueueStep step, const AscendC::TBufType& buffer, AscendC::TPosition from, AscendC::TPosition to) {
  constexpr const char* kCalls[] = {"AllocTensor", "EnQue", "DeQue", "FreeTensor"};
  CoreWatch& core = watch();
  core.buffers.step(core.begin(kCalls[static_cast<int>(step)], PIPE_S), step, buffer, from, to, core.pipes);
}

void note_buffer(AscendC::TPosition position, uint32_t offset, uint32_t bytes, const void* queue_record) {
  watch().buffers.add(position, offset, bytes, queue_record);
}

void note_buffers_released() {
  watch().buffers.release();
  watch().pipes.drain();
}

}  // namespace opapi::aicore

namespace opapi::cube {

void note_async_call_begins() {}
void note_async_call_ends() {}
void note_async_calls_awaited() {}

}  // namespace opapi::cube
