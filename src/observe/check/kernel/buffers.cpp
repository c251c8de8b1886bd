#include "observe/check/kernel/buffers.h"

#include <optional>

#include "aicore/vector/lanes.h"
#include "opapi/arithmetic.h"
#include "runtime/device/capabilities.h"

namespace opapi::observe {
namespace {

using aicore::kBlockBytes;
using aicore::PipePair;
using aicore::QueueStep;
using AscendC::Hardware;
using AscendC::TBufState;
using AscendC::TPosition;

constexpr size_t kMostBuffers = 512;
constexpr int kEventIds = EVENT_ID7 + 1;

uintptr_t start_of(TPosition position) {
  return reinterpret_cast<uintptr_t>(aicore::core().buffer(GetPhyType(position)).data);
}

// An index that wraps steps backwards, so the count of blocks wraps too.
uint32_t origin_of(Local tensor) {
  return static_cast<uint16_t>(tensor.offset / kBlockBytes - tensor.skipped_blocks) * kBlockBytes;
}

// The pipe that fills a queue's buffers and the one that uses them, where that is certain.
std::optional<PipePair> pipes_of(TPosition from, TPosition to) {
  const auto is_vector = [](TPosition at) { return at == TPosition::VECIN || at == TPosition::VECOUT; };
  if (from == TPosition::GM && is_vector(to)) return PipePair{PIPE_MTE2, PIPE_V};
  if (is_vector(from) && to == TPosition::GM) return PipePair{PIPE_V, PIPE_MTE3};
  if (is_vector(from) && is_vector(to)) return PipePair{PIPE_MTE2, PIPE_MTE3};
  if (!capabilities().core.has_fixpipe) return std::nullopt;
  if (from == TPosition::CO1) return PipePair{PIPE_M, PIPE_FIX};
  if (from == TPosition::GM && (to == TPosition::A1 || to == TPosition::B1)) return PipePair{PIPE_MTE2, PIPE_MTE1};
  if (GetPhyType(from) == Hardware::L1 && (to == TPosition::A2 || to == TPosition::B2))
    return PipePair{PIPE_MTE1, PIPE_M};
  return std::nullopt;
}

}  // namespace

Bytes whole_tensor(Local tensor) {
  const uintptr_t start = start_of(tensor.position);
  return {start + origin_of(tensor), start + tensor.offset + std::max<uint32_t>(tensor.bytes, 1)};
}

std::string Buffers::text_of(const Buffer& buffer) {
  return local_text({start_of(buffer.position) + buffer.begin, start_of(buffer.position) + buffer.end});
}

void Buffers::add(TPosition position, uint32_t offset, uint32_t bytes, const void* queue_record) {
  std::erase_if(buffers_, [&](const Buffer& old) {
    return old.queue_record == queue_record &&
           (queue_record != nullptr || (old.position == position && old.begin == offset && old.end == offset + bytes));
  });
  if (buffers_.size() == kMostBuffers) buffers_.erase(buffers_.begin());
  buffers_.push_back({position, offset, offset + bytes, queue_record});
}

void Buffers::release() {
  for (Buffer& buffer : buffers_) buffer.is_freed = false, buffer.event.reset();
}

void Buffers::free_events(std::span<const AscendC::TBufType> records) {
  for (const AscendC::TBufType& record : records) {
    const auto buffer = std::ranges::find(buffers_, &record, &Buffer::queue_record);
    if (buffer != buffers_.end() && buffer->is_freed) buffer->event.reset();
  }
}

// A buffer holds an id from EnQue to DeQue, and another from FreeTensor to its next use.
void Buffers::count_events(const Action& action, const Buffer& buffer) const {
  const auto holds_one = [&](const Buffer& other) {
    return other.event && other.event->from == buffer.event->from && other.event->to == buffer.event->to;
  };
  if (buffers_.size() <= kEventIds || std::ranges::count_if(buffers_, holds_one) != kEventIds + 1) return;
  const auto details = [&] {
    return concat(action, " needs a further id of the event ", pipe_name(buffer.event->from), "_",
                  pipe_name(buffer.event->to), ", but ", buffer.is_freed ? "freed" : "queued", " tensors hold all ",
                  kEventIds, buffer.is_freed ? "; use fewer buffers, or FreeAllEvent" : "");
  };
  buffer.is_freed ? caution("too many events", action, action, details) : found("too many events", action, details);
}

bool Buffers::holds(const Buffer& buffer, Local tensor) {
  return buffer.position == tensor.position && origin_of(tensor) >= buffer.begin && origin_of(tensor) < buffer.end;
}

// The chip knows no sizes, so a tensor may use all of its buffer.
Bytes Buffers::room_of(Local tensor) const {
  Bytes room{origin_of(tensor), 0};
  for (const Buffer& buffer : buffers_) {
    if (!holds(buffer, tensor)) continue;
    room = {std::min<uintptr_t>(room.begin, buffer.begin), std::max<uintptr_t>(room.end, buffer.end)};
  }
  if (tensor.bytes > 0) room.end = std::max<uintptr_t>(room.end, round_up(tensor.offset + tensor.bytes, kBlockBytes));
  return {start_of(tensor.position) + room.begin, start_of(tensor.position) + room.end};
}

void Buffers::step(const Action& action, QueueStep step, const AscendC::TBufType& record, TPosition from, TPosition to,
                   Pipes& pipes) {
  const auto buffer = std::ranges::find(buffers_, &record, &Buffer::queue_record);
  if (buffer == buffers_.end()) return pipes.drain();
  const bool gives = step == QueueStep::kEnQue || step == QueueStep::kFree;
  if (gives && (buffer->is_freed || record.state == TBufState::ENQUE)) {
    found("queue misuse", action, buffer->last_step, [&] {
      return concat(action, " takes the tensor in ", text_of(*buffer), ", which ", buffer->last_step,
                    buffer->is_freed ? " has freed" : " has put in the queue");
    });
  }
  if (step == QueueStep::kFree && buffer->position != from && buffer->position != to) {
    found("queue misuse", action,
          [&] { return concat(action, " takes the tensor in ", text_of(*buffer), ", which is another queue's"); });
  }
  buffer->is_freed = step == QueueStep::kFree;
  buffer->is_queued = step == QueueStep::kEnQue;
  buffer->last_step = action;

  const std::optional<PipePair> pair = pipes_of(from, to);
  if (!pair) return pipes.drain();
  const pipe_t pipe = step == QueueStep::kAlloc || step == QueueStep::kEnQue ? pair->from : pair->to;
  if (gives) {
    buffer->handed_over = pipes.signal(pipe);
    buffer->event = step == QueueStep::kEnQue ? *pair : PipePair{pair->to, pair->from};
    count_events(action, *buffer);
  } else {
    buffer->event.reset();
    pipes.wait(pipe, buffer->handed_over);
  }
}

void Buffers::report_left_in_queues() const {
  for (const Buffer& buffer : buffers_) {
    if (!buffer.is_queued) continue;
    found("queue misuse", buffer.last_step, [&] {
      return concat(buffer.last_step, " queues the tensor in ", text_of(buffer), ", and no DeQue takes it");
    });
  }
}

void Buffers::check(const Action& action, Use use, Local tensor, Bytes bytes) const {
  if (is_address_only(tensor)) return;
  const Buffer* freed = nullptr;
  int holders = 0;
  for (const Buffer& buffer : buffers_) {
    if (holds(buffer, tensor) && ++holders == 1 && buffer.is_freed) freed = &buffer;
  }
  if (freed != nullptr && holders == 1) {
    found("queue misuse", action, freed->last_step,
          [&] { return concat(action, " ", verb_of(use), " ", local_text(bytes), " after ", freed->last_step); });
  }
  // Kernels that place the cube unit's tensors themselves give them any size.
  if (holders == 0 && tensor.hardware() != Hardware::UB) return;
  const uintptr_t start = start_of(tensor.position);
  const Bytes room = room_of(tensor);
  if (bytes.begin >= room.begin && bytes.end <= room.end) return;
  found("access outside a local buffer", action, [&] {
    const std::string access = concat(action, " ", verb_of(use), " ", local_text(bytes));
    if (room.size() == 0) return concat(access, ", past the end of the tensor at byte ", origin_of(tensor));
    return concat(access, ", but the tensor's buffer is bytes ", room.begin - start, " to ", room.end - start);
  });
}

}  // namespace opapi::observe
