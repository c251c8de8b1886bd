#include "aicore/core/pipe_flags.h"

#include <algorithm>

#include "acl/error_codes/rt_error_codes.h"
#include "aicore/core/gang.h"
#include "ascendc/sync.h"
#include "base/error.h"
#include "runtime/device/capabilities.h"

namespace opapi::aicore {
namespace {

// PIPE_FIX takes the place after PIPE_ALL.
int slot_of(pipe_t pipe) { return std::min<int>(pipe, PIPE_ALL + 1); }
pipe_t pipe_in(int slot) { return slot > PIPE_ALL ? PIPE_FIX : static_cast<pipe_t>(slot); }

// CANN drops the flags of the other kind of core, and a TPipe sets the first three of M_MTE1 for its Matmul.
bool needs_no_set(PipeFlags::Flag flag) {
  const auto involves = [&](pipe_t pipe) { return flag.from == pipe || flag.to == pipe; };
  if (core().pipe != nullptr && flag.from == PIPE_M && flag.to == PIPE_MTE1 && flag.event < 3) return true;
  if (core().kind == CoreKind::kCube) return involves(PIPE_V) || involves(PIPE_MTE3);
  return capabilities().core.has_separate_cube_cores && (involves(PIPE_M) || involves(PIPE_MTE1));
}

[[noreturn]] void time_out(const std::string& reason) {
  const bool is_cube = core().kind == CoreKind::kCube;
  fail(is_cube ? ACL_ERROR_RT_AICORE_TIMEOUT : ACL_ERROR_RT_VECTOR_CORE_TIMEOUT, is_cube ? "cube" : "vector", " core ",
       AscendC::GetBlockIdx(), ": ", reason);
}

[[noreturn]] void hang(PipeFlags::Flag flag) {
  time_out(concat("WaitFlag waits for ever for ", flag_text(flag.from, flag.to, flag.event),
                  ": no SetFlag comes first; OPAPI_CHECK=1 gives the line"));
}

bool is_counted(pipe_t from, pipe_t to, int32_t event) {
  return from != to && event >= 0 && event < PipeFlags::kEvents && core_state().gang != nullptr;
}

}  // namespace

const char* pipe_name(pipe_t pipe) {
  constexpr const char* kNames[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "ALL"};
  return pipe <= PIPE_ALL ? kNames[pipe] : "FIX";
}

std::string flag_text(pipe_t from, pipe_t to, int32_t event) {
  return concat(pipe_name(from), "_", pipe_name(to), " ", event);
}

int PipeFlags::index_of(Flag flag) { return (slot_of(flag.from) * kPipes + slot_of(flag.to)) * kEvents + flag.event; }

int32_t& PipeFlags::balance(Flag flag) {
  if (!is_used_) {
    *this = {};
    is_used_ = true;
  }
  return balances_[index_of(flag)];
}

void PipeFlags::set(Flag flag) {
  const int32_t before = balance(flag)++;
  if (before < 0) --open_waits_;
  if (!stall_) return;
  const bool is_held_back = stall_->pipes[slot_of(flag.from)];
  if (flag == stall_->awaited) {
    if (is_held_back) hang(flag);
    stall_.reset();
  } else if (is_held_back && before == 0) {
    stall_->held_back.set(index_of(flag));
  }
}

void PipeFlags::wait(Flag flag) {
  int32_t& count = balance(flag);
  if (count <= 0) {
    if (needs_no_set(flag)) return;
    ++open_waits_;
    if (flag.to == PIPE_S) hang(flag);
    if (!stall_) stall_.emplace(Stall{flag}).pipes.set(slot_of(flag.to));
  } else if (stall_ && stall_->held_back[index_of(flag)]) {
    if (flag.to == PIPE_S) hang(stall_->awaited);
    stall_->pipes.set(slot_of(flag.to));
  }
  --count;
}

void PipeFlags::end_block() const {
  if (!is_used_ || open_waits_ == 0) return;
  const auto index = static_cast<int>(std::ranges::min_element(balances_) - balances_.begin());
  hang({pipe_in(index / kEvents / kPipes), pipe_in(index / kEvents % kPipes), index % kEvents});
}

void require_fixpipe_to_wait_for() {
  if (core().kind == CoreKind::kCube || !capabilities().core.has_separate_cube_cores) return;
  time_out("a barrier of PIPE_FIX never ends, because only a cube core has that pipe");
}

void count_set_flag(pipe_t from, pipe_t to, int32_t event) {
  if (is_counted(from, to, event)) Gang::pipe_flags().set({from, to, event});
}

void count_wait_flag(pipe_t from, pipe_t to, int32_t event) {
  if (is_counted(from, to, event)) Gang::pipe_flags().wait({from, to, event});
}

}  // namespace opapi::aicore
