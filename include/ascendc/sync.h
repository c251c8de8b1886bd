// Ordering between the pipes of one core, and between cores.
#pragma once

#include "ascendc/tensor.h"

enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace opapi::aicore {

[[gnu::cold]] void note_set_flag(pipe_t from, pipe_t to, int32_t event);
[[gnu::cold]] void note_wait_flag(pipe_t from, pipe_t to, int32_t event);
[[gnu::cold]] void note_barrier(pipe_t pipe);

// Without the checker, these fail the launch if a wait can never end.
void count_set_flag(pipe_t from, pipe_t to, int32_t event);
void count_wait_flag(pipe_t from, pipe_t to, int32_t event);

// A vector core without a fixpipe would wait for it for ever.
void require_fixpipe_to_wait_for();

}  // namespace opapi::aicore

// A core finishes each instruction before it starts the next, so only the checker cares about the order of its pipes.
inline void set_flag(pipe_t from, pipe_t to, int32_t event) {
  if (opapi::aicore::is_watched()) return opapi::aicore::note_set_flag(from, to, event);
  opapi::aicore::count_set_flag(from, to, event);
}
inline void wait_flag(pipe_t from, pipe_t to, int32_t event) {
  if (opapi::aicore::is_watched()) return opapi::aicore::note_wait_flag(from, to, event);
  opapi::aicore::count_wait_flag(from, to, event);
}
inline void pipe_barrier(pipe_t pipe) {
  if (pipe == PIPE_FIX) opapi::aicore::require_fixpipe_to_wait_for();
  if (opapi::aicore::is_watched()) opapi::aicore::note_barrier(pipe);
}

namespace AscendC {

using TEventID = int8_t;

enum class HardEvent : uint8_t {
  // clang-format off
  MTE2_MTE1, MTE1_MTE2, MTE1_M, M_MTE1, MTE2_V, V_MTE2, MTE3_V, V_MTE3, M_V, V_M, V_V, MTE3_MTE1, MTE1_MTE3, MTE1_V,
  MTE2_M, M_MTE2, V_MTE1, M_FIX, FIX_M, MTE3_MTE2, MTE2_MTE3, S_V, V_S, S_MTE2, MTE2_S, S_MTE3, MTE3_S, MTE2_FIX,
  FIX_MTE2, FIX_S, M_S, FIX_MTE3, MTE1_FIX, FIX_MTE1, FIX_FIX, FIX_V, V_FIX, MAX,
  // clang-format on
};

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };

}  // namespace AscendC

namespace opapi::aicore {

struct PipePair {
  pipe_t from;
  pipe_t to;
};

// In the order of HardEvent.
inline constexpr PipePair kEventPipes[] = {
    {PIPE_MTE2, PIPE_MTE1}, {PIPE_MTE1, PIPE_MTE2}, {PIPE_MTE1, PIPE_M},  {PIPE_M, PIPE_MTE1},
    {PIPE_MTE2, PIPE_V},    {PIPE_V, PIPE_MTE2},    {PIPE_MTE3, PIPE_V},  {PIPE_V, PIPE_MTE3},
    {PIPE_M, PIPE_V},       {PIPE_V, PIPE_M},       {PIPE_V, PIPE_V},     {PIPE_MTE3, PIPE_MTE1},
    {PIPE_MTE1, PIPE_MTE3}, {PIPE_MTE1, PIPE_V},    {PIPE_MTE2, PIPE_M},  {PIPE_M, PIPE_MTE2},
    {PIPE_V, PIPE_MTE1},    {PIPE_M, PIPE_FIX},     {PIPE_FIX, PIPE_M},   {PIPE_MTE3, PIPE_MTE2},
    {PIPE_MTE2, PIPE_MTE3}, {PIPE_S, PIPE_V},       {PIPE_V, PIPE_S},     {PIPE_S, PIPE_MTE2},
    {PIPE_MTE2, PIPE_S},    {PIPE_S, PIPE_MTE3},    {PIPE_MTE3, PIPE_S},  {PIPE_MTE2, PIPE_FIX},
    {PIPE_FIX, PIPE_MTE2},  {PIPE_FIX, PIPE_S},     {PIPE_M, PIPE_S},     {PIPE_FIX, PIPE_MTE3},
    {PIPE_MTE1, PIPE_FIX},  {PIPE_FIX, PIPE_MTE1},  {PIPE_FIX, PIPE_FIX}, {PIPE_FIX, PIPE_V},
    {PIPE_V, PIPE_FIX},
};
static_assert(sizeof(kEventPipes) == sizeof(PipePair) * static_cast<int>(AscendC::HardEvent::MAX));

// Waits until all cores of the caller's kind have arrived, or with `both_kinds` all cores of the launch.
void sync_all(bool both_kinds);

// The same among the first `cores` cores of the caller's kind; zero means all of them.
void sync_first(int32_t cores);

// The flag is set once `pipe` has run dry.
void set_cross_core_flag(int mode, int flag, pipe_t pipe = PIPE_ALL);
void wait_cross_core_flag(int flag);

// A one-place mailbox per block and event: posting waits until it is empty, taking until it is full.
void post_block_event(int32_t block, int32_t event);
void take_block_event(int32_t block, int32_t event);

}  // namespace opapi::aicore

namespace AscendC {

template <HardEvent kEvent>
void SetFlag(int32_t event) {
  constexpr opapi::aicore::PipePair kPipes = opapi::aicore::kEventPipes[static_cast<int>(kEvent)];
  // CANN makes a barrier of V_V, as the wait is here.
  if (kEvent != HardEvent::V_V) set_flag(kPipes.from, kPipes.to, event);
}

template <HardEvent kEvent>
void WaitFlag(int32_t event) {
  constexpr opapi::aicore::PipePair kPipes = opapi::aicore::kEventPipes[static_cast<int>(kEvent)];
  wait_flag(kPipes.from, kPipes.to, event);
}

template <pipe_t kPipe>
void PipeBarrier() {
  pipe_barrier(kPipe);
}

template <MemDsbT kMemory>
void DataSyncBarrier() {
  pipe_barrier(PIPE_ALL);
}

template <pipe_t kFrom, pipe_t kTo>
class TQueSync {
 public:
  void SetFlag(TEventID event) { set_flag(kFrom, kTo, event); }
  void WaitFlag(TEventID event) { wait_flag(kFrom, kTo, event); }
};

template <bool kVectorOnly = true>
void SyncAll() {
  opapi::aicore::sync_all(!kVectorOnly);
}

// The forms that take workspaces keep their state in the launch and leave the workspaces as they are.
template <bool kVectorOnly = true>
void SyncAll(const GlobalTensor<int32_t>& /*global*/, const LocalTensor<int32_t>& /*local*/, int32_t cores = 0) {
  opapi::aicore::sync_first(cores);
}

template <bool kVectorOnly = true>
void IBSet(const GlobalTensor<int32_t>& /*global*/, const LocalTensor<int32_t>& /*local*/, int32_t block,
           int32_t event) {
  opapi::aicore::post_block_event(block, event);
}

template <bool kVectorOnly = true>
void IBWait(const GlobalTensor<int32_t>& /*global*/, const LocalTensor<int32_t>& /*local*/, int32_t block,
            int32_t event) {
  opapi::aicore::take_block_event(block, event);
}

template <uint8_t kMode, pipe_t kPipe>
void CrossCoreSetFlag(uint16_t flag) {
  opapi::aicore::set_cross_core_flag(kMode, flag, kPipe);
}

template <uint8_t kMode = 0, pipe_t kPipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t flag) {
  opapi::aicore::wait_cross_core_flag(flag);
}

}  // namespace AscendC
