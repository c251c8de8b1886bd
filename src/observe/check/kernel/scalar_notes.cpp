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
using observe::Path;
using observe::watch;

// The other core may have been waiting for any of this one's pipes.
void have_waited_for(const observe::Knowledge& known) {
  watch().globals.settle();
  watch().globals.acquire(known);
  watch().pipes.drain();
}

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
  const Footprint element(observe::address_of(tensor) + skip, static_cast<int64_t>(bytes));
  const Action action = core.pipes.has_auto_sync() ? Action{instruction} : core.begin(instruction, PIPE_S);
  core.buffers.check(action, use, tensor, element.span);
  if (core.pipes.has_auto_sync()) {
    const Bytes whole = observe::whole_tensor(tensor);
    core.pipes.await_users_of({whole.begin, std::max(whole.end, element.span.end)});
  } else {
    // A load has ended before the next instruction is issued.
    use == Use::kWrite ? core.pipes.access(action, use, element) : core.pipes.check(action, use, element);
  }
  core.guards.touch(use, element.span);
  if (use != Use::kWrite) core.globals.inspected();
  if (use == Use::kRead) return core.unwritten.check_result(action, element.span, element.bytes);
  core.unwritten.set(element);
}

void note_element(const char* instruction, const void* global, uint64_t bytes, Use use) {
  CoreWatch& core = watch();
  const Footprint element(global, static_cast<int64_t>(bytes));
  if (use != Use::kWrite && core.globals.reads_again(element.span)) poll(global);
  core.globals.access(core.begin(instruction, PIPE_S), use, Path::kCached, element);
}

void note_uncached(const char* instruction, const void* global, uint64_t bytes, Use use) {
  watch().globals.access(watch().begin(instruction, PIPE_S), use, Path::kUncached,
                         {global, static_cast<int64_t>(bytes)});
}

void note_cache_cleaned(const void* global, bool is_entire) { watch().globals.clean_cache(global, is_entire); }

void note_local_pointer(Local tensor) {
  CoreWatch& core = watch();
  core.unwritten.give_up();
  core.pipes.drain();
  core.globals.inspected();
  core.has_local_pointers = true;
  const Buffer& ub = aicore::core().buffer(AscendC::Hardware::UB);
  const Bytes room = tensor.hardware() == AscendC::Hardware::GM ? Bytes{} : core.buffers.room_of(tensor);
  core.guards.add(core.begin("GetPhyAddr", PIPE_S), room.size() > 0 ? room : Bytes{0, UINTPTR_MAX},
                  reinterpret_cast<uintptr_t>(ub.data + ub.bytes));
}

void note_set_flag(pipe_t from, pipe_t to, int32_t event) {
  note_field("SetFlag", "eventID", event, EVENT_ID7);
  if (from != to) return watch().pipes.set_flag(watch().begin("SetFlag", from), from, to, event);
  if (from != PIPE_V) return;
  const Action set = watch().begin("set_flag", from);
  observe::caution("flag within a pipe", set, set,
                   [&] { return concat(set, " goes from PIPE_V to itself, which has hung a 950"); });
}

void note_wait_flag(pipe_t from, pipe_t to, int32_t event) {
  note_field("WaitFlag", "eventID", event, EVENT_ID7);
  if (from == to) return note_barrier(from);
  watch().pipes.wait_flag(watch().begin("WaitFlag", to), from, to, event);
  watch().between_instructions(to == PIPE_S);
}

void note_barrier(pipe_t pipe) {
  if (pipe == PIPE_ALL) watch().pipes.report_double_sets();
  pipe == PIPE_ALL ? watch().pipes.drain() : watch().pipes.barrier(pipe);
  watch().between_instructions(pipe == PIPE_ALL);
}

void note_vector_result() {
  watch().pipes.order(PIPE_V, PIPE_S);
  watch().globals.inspected();
}

void note_unit_flag(pipe_t from, pipe_t to) { watch().pipes.order(from, to); }

void note_signal_sent(int flag, pipe_t pipe) {
  CoreWatch& core = watch();
  core.channels->send(core.globals.core(), flag, core.globals.release(pipe));
}

void note_signal_delivered(std::span<const int64_t> senders, int flag, std::span<const int64_t> receivers,
                           int as_flag) {
  watch().channels->deliver(senders, flag, receivers, as_flag);
}

void note_signal_taken(int flag) { have_waited_for(watch().channels->take(watch().globals.core(), flag)); }
void note_mailbox_filled(uintptr_t mailbox) { watch().channels->fill(mailbox, watch().globals.release(PIPE_ALL)); }
void note_mailbox_seen(uintptr_t mailbox) { have_waited_for(watch().channels->look_into(mailbox)); }
void note_pause() { watch().globals.settle(); }

void note_queue(QueueStep step, const AscendC::TBufType& buffer, AscendC::TPosition from, AscendC::TPosition to) {
  constexpr const char* kCalls[] = {"AllocTensor", "EnQue", "DeQue", "FreeTensor"};
  CoreWatch& core = watch();
  core.buffers.step(core.begin(kCalls[static_cast<int>(step)], PIPE_S), step, buffer, from, to, core.pipes);
  core.between_instructions(step == QueueStep::kDeQue);
}

void note_events_freed(const AscendC::TBufType* buffers, uint32_t count) {
  watch().buffers.free_events({buffers, count});
  watch().pipes.drain();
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

void note_async_call_begins() { observe::watch().is_in_async_call = true; }
void note_async_call_ends() { observe::watch().is_in_async_call = false; }
void note_async_calls_awaited() { observe::watch().pipes.order(observe::Pipes::kAsyncMatmul, PIPE_S); }

}  // namespace opapi::cube
