#include "observe/check/fence.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>
#include <utility>

#include "aicore/core/traps.h"
#include "base/process_lock.h"
#include "observe/check/kernel/core_watch.h"
#include "runtime/memory/memory.h"
#include "runtime/own_thread.h"
#include "runtime/stream/stream.h"

namespace opapi::observe {
namespace {

// The handler cannot allocate. Several threads may fault on one allocation at once.
std::array<StrayAccess, 4 * Fence::kMostAllocations> strays;
size_t stray_count = 0;
ProcessLock strays_lock;

bool protect(Bytes bytes, int protection) {
  const uintptr_t first_page = bytes.begin / getpagesize() * getpagesize();
  return mprotect(reinterpret_cast<void*>(first_page), bytes.end - first_page, protection) == 0;
}

bool open_pages(Bytes bytes) { return protect(bytes, PROT_READ | PROT_WRITE); }
void close_pages(Bytes bytes) { protect(bytes, PROT_NONE); }

// The page of an allocation's end opens for writing last, so that an overrun of it can be given a place in the source.
bool on_fault(const siginfo_t& info, const ucontext_t& context) {
  if (info.si_signo != SIGSEGV || info.si_code != SEGV_ACCERR) return false;
  const runtime::Allocation hit = runtime::find_allocation(info.si_addr);
  if (hit.kind != runtime::MemoryKind::kDevice) return false;
  StrayAccess stray{reinterpret_cast<uintptr_t>(info.si_addr), !runtime::is_own_thread() && !runtime::is_in_task()};
  const Bytes whole{hit.begin, hit.begin + hit.usable};
  const Bytes end{std::max<uintptr_t>((hit.begin + hit.requested - 1) / getpagesize() * getpagesize(), hit.begin),
                  whole.end};
  const bool in_kernel = !stray.by_host && aicore::is_watched();
  if (in_kernel && (stray.address < end.begin || !aicore::may_be_store(context))) {
    if ((end.begin > hit.begin && !open_pages({hit.begin, end.begin})) || !protect(end, PROT_READ)) return false;
  } else {
    if (!open_pages(whole)) return false;
    if (in_kernel) stray.end_store = {aicore::program_counter(context), watch().globals.core()};
  }
  const std::lock_guard lock(strays_lock);
  if (stray_count < strays.size()) strays[stray_count++] = stray;
  return true;
}

}  // namespace

template <class Visit>
void Fence::for_each_in(Bytes bytes, const Visit& visit) {
  for (auto it = by_end_.upper_bound(bytes.begin); it != by_end_.end() && it->second.bytes.begin < bytes.end; ++it) {
    visit(it->second);
  }
}

void Fence::add(Bytes allocation) {
  aicore::handle_trap(aicore::Trap::kClosedPage, on_fault);
  by_end_[allocation.end] = {allocation};
  close_pages(allocation);
}

void Fence::remove(Bytes allocation) {
  if (by_end_.erase(allocation.end) > 0) open_pages(allocation);
}

void Fence::remove_all() {
  for (const auto& [end, pages] : std::exchange(by_end_, {})) open_pages(pages.bytes);
}

void Fence::open(Bytes bytes) {
  for_each_in(bytes, [](Pages& pages) {
    if (pages.users++ == 0) open_pages(pages.bytes);
  });
}

void Fence::close(Bytes bytes) {
  for_each_in(bytes, [](Pages& pages) {
    if (pages.users > 0 && --pages.users == 0) close_pages(pages.bytes);
  });
}

void Fence::for_each_open(FunctionRef<void(Bytes)> visit) const {
  for (const auto& [end, pages] : by_end_) {
    if (pages.users > 0) visit(pages.bytes);
  }
}

std::vector<StrayAccess> Fence::take_stray_accesses() {
  const std::lock_guard lock(strays_lock);
  return {strays.begin(), strays.begin() + std::exchange(stray_count, 0)};
}

void Fence::close_after_stray(Bytes bytes) {
  for_each_in(bytes, [](const Pages& pages) {
    if (pages.users == 0) close_pages(pages.bytes);
  });
}

}  // namespace opapi::observe
