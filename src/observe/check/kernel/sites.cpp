#include "observe/check/kernel/sites.h"

#include <unwind.h>

#include <algorithm>
#include <mutex>

#include "aicore/core/source_line.h"
#include "base/process_lock.h"

namespace opapi::observe {
namespace {

constexpr size_t kMostFrames = 24;

uint64_t mixed(uint64_t key, uintptr_t address) {
  key = (key ^ address) * 0x9E3779B97F4A7C15U;
  return key ^ key >> 32U;
}

struct Frame {
  uintptr_t return_address;
  uintptr_t stack;  // Where the callee's frame ends.
};

struct Unwinding {
  uintptr_t top;
  uintptr_t base;
  std::vector<Frame> frames;
};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* argument) {
  Unwinding& state = *static_cast<Unwinding*>(argument);
  const Frame frame{_Unwind_GetIP(context), _Unwind_GetCFA(context)};
  if (frame.stack > state.base || state.frames.size() == kMostFrames) return _URC_END_OF_STACK;
  if (frame.stack > state.top) state.frames.push_back(frame);
  return _URC_NO_REASON;
}

}  // namespace

std::string line_of(const Site& site) {
  static ProcessLock mutex;
  static auto& known = *new std::unordered_map<uint64_t, std::string>;
  const std::lock_guard lock(mutex);
  std::string& line = known[site.key];
  if (line.empty()) line = aicore::source_line(site.returns);
  return line;
}

[[gnu::noinline, gnu::no_sanitize_address]] const Site* Sites::here(uintptr_t base) {
  const auto* const stack = static_cast<const uintptr_t*>(__builtin_frame_address(0));
  const auto top = reinterpret_cast<uintptr_t>(stack);
  std::vector<Slots>& known_slots = slots_by_depth_[base - top];
  for (const Slots& slots : known_slots) {
    uint64_t key = 0;
    for (const uint32_t slot : slots) key = mixed(key, stack[slot]);
    if (const auto known = by_key_.find(key); known != by_key_.end()) return &known->second;
  }

  Unwinding unwinding{top, base, {}};
  _Unwind_Backtrace(add_frame, &unwinding);
  Site site;
  Slots slots;
  for (const Frame& frame : unwinding.frames) {
    site.returns.push_back(frame.return_address);
    site.key = mixed(site.key, frame.return_address);
    if (aicore::is_kernel_code(frame.return_address)) site.call = mixed(site.call, frame.return_address);
    auto slot = static_cast<uint32_t>((frame.stack - top) / sizeof(uintptr_t));
    while (slot > 0 && stack[slot - 1] != frame.return_address) --slot;
    if (slot > 0) slots.push_back(slot - 1);
  }
  if (slots.size() == site.returns.size() && std::ranges::count(known_slots, slots) == 0) known_slots.push_back(slots);
  return &by_key_.try_emplace(site.key, site).first->second;
}

}  // namespace opapi::observe
