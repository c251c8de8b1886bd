#include "ascendc/sync.h"

#include <algorithm>
#include <cinttypes>
#include <optional>
#include <vector>

#include "aicore/core/gang.h"
#include "aicore/core/sync_notes.h"
#include "ascendc/ordering.h"

namespace opapi::aicore {
namespace {

// How a core's Signals are divided. On the 950, a cube core tells its second vector core's flags by adding 16.
constexpr int kFlagsPerCore = 16;
constexpr int kCrossCoreFlags = 2 * kFlagsPerCore;
constexpr int kOwnKindBarrier = kCrossCoreFlags;
constexpr int kBothKindsBarrier = kOwnKindBarrier + 1;
constexpr int kFirstCoresBarrier = kBothKindsBarrier + 1;
constexpr int kTurn = kFirstCoresBarrier + 1;
constexpr int kFirstBlockEvent = kTurn + 1;

// For the checker, a core's mailboxes are its block events and this one.
constexpr int kTurnMailbox = Signals::kCount - 1;

Gang& gang_for(const char* call) {
  Gang* gang = core_state().gang;
  if (gang == nullptr) fault("%s: this launch does not synchronise its cores", call);
  return *gang;
}

// The chip runs further blocks only as earlier ones end, so cores that wait for each other must all fit on it.
Gang& resident_gang_for(const char* call) {
  Gang& gang = gang_for(call);
  const bool has_cubes = gang.kind_of(0) == CoreKind::kCube;
  const int64_t cores = has_cubes ? chip().cube_cores : chip().vector_cores;
  if (core().block_count > cores) {
    fault("%s: the launch has %" PRId64 " blocks, but %s has %" PRId64 " %s cores, so it would hang", call,
          core().block_count, chip().name.c_str(), cores, has_cubes ? "cube" : "vector");
  }
  return gang;
}

Group only(int64_t id) { return {id, id + 1, std::nullopt}; }

std::vector<int64_t> ids_in(const Gang& gang, const Group& group) {
  std::vector<int64_t> ids;
  for (int64_t id = group.begin; id < group.end; ++id) {
    if (gang.holds(group, id)) ids.push_back(id);
  }
  return ids;
}

// When every sender has sent `flag` once more, every receiver receives `as_flag`.
void send(Gang& gang, pipe_t pipe, int flag, const Group& senders, const Group& receivers, int as_flag) {
  const int64_t self = gang.id_of(core());
  if (is_watched()) note_signal_sent(flag, pipe);
  gang.signal([&](Signals* cores) {
    ++cores[self].sent[flag];
    // The highest core tends to arrive last.
    for (int64_t id = senders.end - 1; id >= senders.begin; --id) {
      if (gang.holds(senders, id) && cores[id].sent[flag] == 0) return false;
    }
    for (int64_t id = senders.begin; id < senders.end; ++id) cores[id].sent[flag] -= gang.holds(senders, id) ? 1 : 0;
    for (int64_t id = receivers.begin; id < receivers.end; ++id) {
      cores[id].received[as_flag] += gang.holds(receivers, id) ? 1 : 0;
    }
    if (is_watched()) note_signal_delivered(ids_in(gang, senders), flag, ids_in(gang, receivers), as_flag);
    return true;
  });
}

void take_signal(Gang& gang, const char* what, int64_t number, const Group& senders, int64_t id, int flag) {
  gang.wait(what, number, senders, [=](Signals* cores) {
    if (cores[id].received[flag] == 0) return false;
    --cores[id].received[flag];
    return true;
  });
}

void meet(Gang& gang, int flag, const Group& group) {
  send(gang, PIPE_ALL, flag, group, group, flag);
  take_signal(gang, "SyncAll", -1, group, gang.id_of(core()), flag);
  if (is_watched()) note_signal_taken(flag);
}

bool is_alone() { return core_state().gang == nullptr && core().block_count == 1; }

int64_t count_of_own_kind() { return core().block_count * core().sub_block_count; }

// The id of the core of the caller's kind whose GetBlockIdx() is `index`.
int64_t id_of_peer(const Gang& gang, int64_t index) {
  Core peer = core();
  peer.block = index / peer.sub_block_count;
  peer.sub_block = static_cast<int32_t>(index % peer.sub_block_count);
  return gang.id_of(peer);
}

void require_below(const char* call, const char* argument, int64_t value, int64_t limit) {
  if (value < 0 || value >= limit)
    fault("%s: %s must be below %" PRId64 ", got %" PRId64, call, argument, limit, value);
}

int64_t mailbox_owner(const Gang& gang, const char* call, int32_t block, int32_t event) {
  require_below(call, "blockIdx", block, count_of_own_kind());
  require_below(call, "eventID", event, Signals::kCount - kFirstBlockEvent);
  return id_of_peer(gang, block);
}

}  // namespace

void sync_all(bool both_kinds) {
  pipe_barrier(PIPE_ALL);
  if (is_alone()) return;
  Gang& gang = resident_gang_for("SyncAll");
  if (both_kinds) return meet(gang, kBothKindsBarrier, {0, gang.size(), std::nullopt});
  // The cube core of a mixed block passes a barrier that is for vector cores only.
  if (core().kind == CoreKind::kCube && gang.cores_per_block() > 1) return;
  meet(gang, kOwnKindBarrier, {0, gang.size(), core().kind});
}

void sync_first(int32_t cores) {
  pipe_barrier(PIPE_ALL);
  if (cores == 0) return sync_all(false);
  require_below("SyncAll", "usedCores", cores, count_of_own_kind() + 1);
  if (is_alone() || AscendC::GetBlockIdx() >= cores) return;
  Gang& gang = resident_gang_for("SyncAll");
  meet(gang, kFirstCoresBarrier, {0, id_of_peer(gang, cores - 1) + 1, core().kind});
}

void set_cross_core_flag(int mode, int flag, pipe_t pipe) {
  constexpr const char* kCall = "CrossCoreSetFlag";
  Gang& gang = gang_for(kCall);
  const bool is_cube = core().kind == CoreKind::kCube;
  require_below(kCall, "flagId", flag, mode == 4 && is_cube ? kCrossCoreFlags : kFlagsPerCore);
  const int64_t self = gang.id_of(core());
  const int64_t first = core().block * gang.cores_per_block();
  const Group cube{first, first + gang.cores_per_block(), CoreKind::kCube};
  const Group vectors{first, first + gang.cores_per_block(), CoreKind::kVector};
  const Group all{0, gang.size(), core().kind};
  switch (mode) {
    case 0: return send(resident_gang_for(kCall), pipe, flag, all, all, flag);
    case 1: {
      // Without cube cores, neighbouring blocks are the two vector cores of a group.
      const Group neighbours{self / 2 * 2, std::min(self / 2 * 2 + 2, gang.size()), core().kind};
      const Group& pair = gang.cores_per_block() == 1 ? neighbours : vectors;
      return send(gang, pipe, flag, pair, pair, flag);
    }
    case 2: return is_cube ? send(gang, pipe, flag, cube, vectors, flag) : send(gang, pipe, flag, vectors, cube, flag);
    case 4: {
      if (!is_cube) return send(gang, pipe, flag, only(self), cube, flag + core().sub_block * kFlagsPerCore);
      const int64_t target = self + 1 + flag / kFlagsPerCore;
      return send(gang, pipe, flag, cube, {target, std::min(target + 1, vectors.end), {}}, flag % kFlagsPerCore);
    }
    default: fault("%s: modeId must be 0, 1, 2 or 4, got %d", kCall, mode);
  }
}

void wait_cross_core_flag(int flag) {
  Gang& gang = gang_for("CrossCoreWaitFlag");
  require_below("CrossCoreWaitFlag", "flagId", flag, kCrossCoreFlags);
  const int64_t first = core().block * gang.cores_per_block();
  const Group likely_senders =
      gang.cores_per_block() > 1 ? Group{first, first + gang.cores_per_block(), {}} : Group{0, gang.size(), {}};
  take_signal(gang, "CrossCoreWaitFlag for flag", flag, likely_senders, gang.id_of(core()), flag);
  if (is_watched()) note_signal_taken(flag);
}

void post_block_event(int32_t block, int32_t event) {
  pipe_barrier(PIPE_ALL);
  Gang& gang = resident_gang_for("IBSet");
  const int64_t owner = mailbox_owner(gang, "IBSet", block, event);
  gang.wait("IBSet for event", event, {},
            [=](Signals* cores) { return cores[owner].received[kFirstBlockEvent + event] == 0; });
  if (is_watched()) note_mailbox_filled(owner * Signals::kCount + event);
  gang.signal([=](Signals* cores) { return ++cores[owner].received[kFirstBlockEvent + event] > 0; });
}

void take_block_event(int32_t block, int32_t event) {
  Gang& gang = resident_gang_for("IBWait");
  const int64_t owner = mailbox_owner(gang, "IBWait", block, event);
  take_signal(gang, "IBWait for event", event, only(owner), owner, kFirstBlockEvent + event);
  if (is_watched()) note_mailbox_seen(owner * Signals::kCount + event);
  gang.signal([](Signals*) { return true; });  // The next IBSet may be waiting for room.
}

void await_turn() {
  if (is_alone()) return;
  Gang& gang = gang_for("WaitPreBlock");
  const int64_t self = gang.id_of(core());
  const int32_t head_start = AscendC::GetBlockIdx() == 0 ? 1 : 0;
  gang.wait("WaitPreBlock", -1, {0, self, core().kind}, [=](Signals* cores) {
    if (cores[self].received[kTurn] + head_start == 0) return false;
    --cores[self].received[kTurn];
    return true;
  });
  if (is_watched()) note_mailbox_seen(self * Signals::kCount + kTurnMailbox);
}

void pass_turn() {
  pipe_barrier(PIPE_ALL);
  if (is_alone()) return;
  Gang& gang = gang_for("NotifyNextBlock");
  const int64_t next = id_of_peer(gang, (AscendC::GetBlockIdx() + 1) % count_of_own_kind());
  if (is_watched()) note_mailbox_filled(next * Signals::kCount + kTurnMailbox);
  gang.signal([=](Signals* cores) { return ++cores[next].received[kTurn], true; });
}

void count_arrival(uint32_t* counter) {
  pipe_barrier(PIPE_ALL);
  if (is_watched()) note_mailbox_filled(reinterpret_cast<uintptr_t>(counter));
  gang_for("GroupBarrier::Arrive").signal([=](Signals*) { return ++*counter != 0; });
}

void await_arrivals(const uint32_t* counters, uint32_t count, uint32_t arrivals) {
  gang_for("GroupBarrier::Wait").wait("GroupBarrier::Wait", -1, {}, [=](Signals*) {
    return std::all_of(counters, counters + count, [=](uint32_t seen) { return seen >= arrivals; });
  });
  for (uint32_t index = 0; index < count && is_watched(); ++index) {
    note_mailbox_seen(reinterpret_cast<uintptr_t>(counters + index));
  }
}

}  // namespace opapi::aicore
