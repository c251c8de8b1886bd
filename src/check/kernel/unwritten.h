// Which bytes of UB hold nothing, or something that was computed from nothing.
#pragma once

#include <span>
#include <vector>

#include "aicore/lanes.h"
#include "check/kernel/action.h"
#include "check/kernel/footprint.h"

namespace opapi::checker {

// All addresses are the host's. Those outside UB count as written.
class Unwritten {
 public:
  // Zero for a good byte. Any other says which instruction first read the unwritten memory behind it, if one did.
  using Mark = uint8_t;

  void reset(const aicore::Buffer& ub);

  // For a kernel that may write UB unseen.
  void give_up() { ub_ = {}; }

  bool is_good(Bytes bytes);
  void set(const Footprint& footprint, Mark mark = 0);
  void copy(const Action& action, const uint8_t* dst, const uint8_t* src, int64_t bytes);

  // Merges the marks of one repeat's active elements into `marks`, which has one for each lane.
  void read_lanes(const Action& action, const aicore::Strided& view, int64_t width, int64_t repeat,
                  const aicore::ActiveLanes& active, std::span<Mark> marks);
  void write_lanes(const aicore::Strided& view, int64_t width, int64_t repeat, const aicore::ActiveLanes& active,
                   std::span<const Mark> marks);

  // Report bytes that leave UB. A `unit` is the least that the instruction can move, so the rest of it is padding.
  void check_result(const Action& action, Bytes bytes, int64_t unit);

 private:
  bool tracks(Bytes bytes) const { return bytes.begin >= ub_.begin && bytes.end <= ub_.end && bytes.size() > 0; }
  std::span<Mark> marks_of(Bytes bytes);
  std::span<Mark> marks_of(const uint8_t* address, int64_t bytes);
  Mark mark_of(const Action& reader);

  Bytes ub_;
  std::vector<Mark> marks_;  // As far as the kernel has reached.
  std::vector<Action> readers_;
};

}  // namespace opapi::checker
