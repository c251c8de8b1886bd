#include "observe/check/padding.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <span>

#include "base/process_lock.h"
#include "opapi/arithmetic.h"

namespace opapi::observe {
namespace {

// Copies may read padding, so as any float this is close to the zero that fresh memory holds without the checker.
constexpr uint8_t kPattern = 0x05;

constexpr uintptr_t kMostBytes = 512;

struct Guarded {
  ProcessLock lock;
  std::map<uintptr_t, Bytes> by_end;
};

Guarded& guarded() {
  static auto& all = *new Guarded;
  return all;
}

std::span<uint8_t> contents_of(Bytes bytes) { return {reinterpret_cast<uint8_t*>(bytes.begin), bytes.size()}; }

}  // namespace

void guard_padding(uintptr_t requested_end, uintptr_t usable_end) {
  const Bytes padding{requested_end,
                      std::min<uintptr_t>(requested_end + kMostBytes, round_up(usable_end, getpagesize()))};
  if (padding.size() == 0) return;
  // With only these pages open, the host does not spend a huge page on them.
  auto* const pages = reinterpret_cast<void*>(padding.begin / getpagesize() * getpagesize());
  const size_t length = padding.end - reinterpret_cast<uintptr_t>(pages);
  if (mprotect(pages, length, PROT_READ | PROT_WRITE) != 0) return;
  std::ranges::fill(contents_of(padding), kPattern);
  mprotect(pages, length, PROT_NONE);
  const std::lock_guard lock(guarded().lock);
  guarded().by_end[padding.end] = padding;
}

void forget_padding(Bytes bytes) {
  const std::lock_guard lock(guarded().lock);
  auto& all = guarded().by_end;
  for (auto at = all.upper_bound(bytes.begin); at != all.end() && at->second.begin < bytes.end;) at = all.erase(at);
}

Bytes take_overrun(Bytes allocation) {
  const std::lock_guard lock(guarded().lock);
  const auto at = guarded().by_end.upper_bound(allocation.begin);
  if (at == guarded().by_end.end() || at->second.begin > allocation.end) return {};
  const std::span<uint8_t> contents = contents_of(at->second);
  const auto is_changed = [](uint8_t byte) { return byte != kPattern; };
  const Bytes changed{
      at->second.begin + (std::ranges::find_if(contents, is_changed) - contents.begin()),
      at->second.end - (std::find_if(contents.rbegin(), contents.rend(), is_changed) - contents.rbegin())};
  std::ranges::fill(contents_of(changed), kPattern);
  return changed;
}

}  // namespace opapi::observe
