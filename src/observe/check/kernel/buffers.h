// The buffers that a kernel has laid out with InitBuffer, and their way through the queues.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ascendc/pipe.h"
#include "observe/check/kernel/pipes.h"

namespace opapi::observe {

class Buffers {
 public:
  void reset() { buffers_.clear(); }
  void add(AscendC::TPosition position, uint32_t offset, uint32_t bytes, const void* queue_record);

  // After a pipe's or a pool's end, its memory is anyone's.
  void release();

  // Reports misuse, and orders the pipes as the queue does.
  void step(const Action& action, aicore::QueueStep step, const AscendC::TBufType& record, AscendC::TPosition from,
            AscendC::TPosition to, Pipes& pipes);
  void free_events(std::span<const AscendC::TBufType> records);
  void report_left_in_queues() const;

  // The host addresses that a tensor may use; empty if nothing is known.
  Bytes room_of(Local tensor) const;

  // Reports an access that leaves the tensor's buffer, or comes after FreeTensor.
  void check(const Action& action, Use use, Local tensor, Bytes bytes) const;

 private:
  struct Buffer {
    AscendC::TPosition position;
    uint32_t begin;
    uint32_t end;
    const void* queue_record;
    bool is_freed = false;
    bool is_queued = false;
    Action last_step;
    Pipes::Clock handed_over{};
    std::optional<aicore::PipePair> event;  // It holds an id of this event.
  };

  static std::string text_of(const Buffer& buffer);
  static bool holds(const Buffer& buffer, Local tensor);
  void count_events(const Action& action, const Buffer& buffer) const;

  std::vector<Buffer> buffers_;  // Pools share memory, so these may overlap.
};

// The host addresses of the tensor that this one was cut from.
Bytes whole_tensor(Local tensor);

}  // namespace opapi::observe
