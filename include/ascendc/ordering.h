// Further ways to order work: cores in turn, groups of cores, and the pipes and tasks that the emulator runs in order.
#pragma once

#include "ascendc/sync.h"

namespace opapi::aicore {

// One turn goes round the cores of the caller's kind, from the first.
void await_turn();
void pass_turn();

// Counters in device memory that cores can wait for.
void count_arrival(uint32_t* counter);
void await_arrivals(const uint32_t* counters, uint32_t count, uint32_t arrivals);

}  // namespace opapi::aicore

inline void icache_preload(int64_t /*length*/) {}

namespace AscendC {

// The emulator keeps the flags between cores in the launch, not at aclrtGetHardwareSyncAddr's address.
inline void SetSyncBaseAddr(uint64_t /*address*/) {}

inline void InitDetermineComputeWorkspace(GlobalTensor<int32_t>& /*global*/, LocalTensor<int32_t>& /*local*/) {}
inline void WaitPreBlock(GlobalTensor<int32_t>& /*global*/, LocalTensor<int32_t>& /*local*/) {
  opapi::aicore::await_turn();
}
inline void NotifyNextBlock(GlobalTensor<int32_t>& /*global*/, LocalTensor<int32_t>& /*local*/) {
  opapi::aicore::pass_turn();
}

enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };

// Each Wait returns once every arriving core has arrived as often. The workspace starts as zeros.
template <PipeMode kMode>
class GroupBarrier {
 public:
  GroupBarrier(GM_ADDR workspace, uint32_t arriving, uint32_t waiting)
      : counters_(reinterpret_cast<uint32_t*>(workspace)), arriving_(arriving), waiting_(waiting) {}

  void Arrive(uint32_t index) {
    if (index >= arriving_)
      opapi::aicore::fault("GroupBarrier::Arrive: index %u is outside a group of %u", index, arriving_);
    opapi::aicore::count_arrival(counters_ + index);
  }
  void Wait(uint32_t /*index*/) { opapi::aicore::await_arrivals(counters_, arriving_, ++rounds_); }
  uint64_t GetWorkspaceLen() const { return uint64_t{512} * (arriving_ > waiting_ ? arriving_ : waiting_); }

 private:
  uint32_t* counters_;
  uint32_t arriving_;
  uint32_t waiting_;
  uint32_t rounds_ = 0;
};

// These let the chip overlap two kernels of a stream, which here always run one after the other.
template <pipe_t kVectorPipe = PIPE_MTE3, pipe_t kCubePipe = PIPE_FIX>
void SetNextTaskStart() {}
inline void WaitPreTaskEnd() {}

}  // namespace AscendC
