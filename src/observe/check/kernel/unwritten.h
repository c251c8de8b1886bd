// Which bytes of a core's buffers hold nothing, or something that was computed from nothing.
#pragma once

#include <span>
#include <vector>

#include "aicore/vector/lanes.h"
#include "observe/check/kernel/action.h"
#include "runtime/observation/footprint.h"

namespace opapi::observe {

// All addresses are the host's. Those outside the buffers count as written.
class Unwritten {
 public:
  // Zero for a good byte. Any other says which instruction first read the unwritten memory behind it, if one did.
  using Mark = uint8_t;

  void reset(const aicore::Core& core);

  // For a kernel that may write its buffers unseen.
  void give_up() { buffers_ = {}; }

  bool is_good(Bytes bytes);

  // The mark of what is computed from all of an operand: good if any of its bytes is, as the rest may be padding.
  Mark read_whole(const Action& action, const Footprint& footprint);

  void set(const Footprint& footprint, Mark mark = 0);

  // Whatever the bytes held is lost, apart from those that `kept` covers.
  void clobber(const Action& action, Bytes bytes, std::span<const Bytes> kept);
  void copy(const Action& action, const uint8_t* dst, const uint8_t* src, int64_t bytes);

  // Merges the marks of one repeat's active elements into `marks`, which has one for each lane.
  void read_lanes(const Action& action, const aicore::Strided& view, int64_t width, int64_t repeat,
                  const aicore::ActiveLanes& active, std::span<Mark> marks);
  void write_lanes(const aicore::Strided& view, int64_t width, int64_t repeat, const aicore::ActiveLanes& active,
                   std::span<const Mark> marks);

  // The same for a bit in each lane. A byte is bad if all its lanes are, as the others may be padding.
  void write_bits(const uint8_t* bits, const aicore::ActiveLanes& active, std::span<const Mark> marks);
  void read_bits(const Action& action, const uint8_t* bits, const aicore::ActiveLanes& active, std::span<Mark> marks);

  // Report bytes that leave the core. A `unit` is the least that the instruction can move, so the rest of it is
  // padding.
  void check_result(const Action& action, Bytes bytes, int64_t unit);
  void check_whole(const Action& action, const Footprint& footprint);

 private:
  struct Origin {
    Action action;
    bool clobbers;  // Otherwise it read unwritten memory.
  };

  bool tracks(Bytes bytes) const {
    return bytes.begin >= buffers_.begin && bytes.end <= buffers_.end && bytes.size() > 0;
  }
  std::span<Mark> marks_of(Bytes bytes);
  std::span<Mark> marks_of(const uint8_t* address, int64_t bytes);
  Mark mark_of(const Action& reader, bool clobbers = false);
  void report(const Action& action, Bytes bytes, Mark mark) const;

  Bytes buffers_;
  std::vector<Mark> marks_;  // As far as the kernel has reached.
  std::vector<Origin> origins_;
};

}  // namespace opapi::observe
