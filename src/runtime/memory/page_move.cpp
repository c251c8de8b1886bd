// A stream may be writing one tensor while the program exports another from the same allocation. So the old pages are
// read-only while they are copied, and a thread that faults on them waits in a signal handler and then tries again.
#include "runtime/memory/page_move.h"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <utility>

#include "acl/acl_base.h"
#include "base/error.h"
#include "runtime/memory/heap.h"

namespace opapi::runtime {
namespace {

std::atomic<uint64_t> moves{0};  // Odd during one.
[[gnu::tls_model("initial-exec")]] thread_local uint64_t moves_at_last_fault = 0;
struct sigaction earlier_action;

// A fault may arrive long after its move has ended, so any is tried once more if there has been a move since the last.
void on_fault(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info != nullptr && info->si_code > 0;
  if (is_fault && moves_at_last_fault != moves) {
    while ((moves_at_last_fault = moves) % 2 == 1) sched_yield();
    return;
  }
  if ((earlier_action.sa_flags & SA_SIGINFO) != 0) return earlier_action.sa_sigaction(signal, info, context);
  // Only once, because that handler may pass the signal back.
  const struct sigaction earlier = std::exchange(earlier_action, {});
  sigaction(signal, &earlier, nullptr);
  if (!is_fault) raise(signal);  // No instruction will repeat it.
}

void install_handler() {
  struct sigaction action {};
  sigaction(SIGSEGV, nullptr, &action);
  if (action.sa_sigaction == on_fault) return;
  earlier_action = std::exchange(action, {});
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

// Pages of zeros are left out, so that memory which was never used stays without pages.
void copy_used_pages(observe::Bytes contents, char* to) {
  const uintptr_t first_page = pages_of(contents).begin;
  const uint64_t page_bytes = getpagesize();
  for (uintptr_t page = first_page; page < contents.end; page += page_bytes) {
    const observe::Bytes part = contents & observe::Bytes{page, page + page_bytes};
    const auto* from = reinterpret_cast<const char*>(part.begin);
    if (!is_all_zero(from, part.size())) std::memcpy(to + (part.begin - first_page), from, part.size());
  }
}

}  // namespace

observe::Bytes pages_of(observe::Bytes bytes) {
  const uint64_t page = getpagesize();
  return {bytes.begin / page * page, round_up(bytes.end, page)};
}

bool is_all_zero(const char* data, uint64_t bytes) {
  return data[0] == 0 && std::memcmp(data, data + 1, bytes - 1) == 0;
}

void move_contents(observe::Bytes contents, void* fresh) {
  const observe::Bytes pages = pages_of(contents);
  void* place = reinterpret_cast<void*>(pages.begin);
  install_handler();
  ++moves;
  bool is_moved = mprotect(place, pages.size(), PROT_READ) == 0;
  if (is_moved) {
    copy_used_pages(contents, static_cast<char*>(fresh));
    is_moved = mremap(fresh, pages.size(), pages.size(), MREMAP_MAYMOVE | MREMAP_FIXED, place) != MAP_FAILED;
  }
  if (!is_moved) {
    mprotect(place, pages.size(), PROT_READ | PROT_WRITE);
    munmap(fresh, pages.size());
  }
  ++moves;
  check(is_moved, ACL_ERROR_RT_MEMORY_ALLOCATION, "the host allows the process no more mappings");
}

void discard_pages(observe::Bytes pages, int protection) {
  void* place = reinterpret_cast<void*>(pages.begin);
  check(mmap(place, pages.size(), protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == place,
        ACL_ERROR_RT_MEMORY_ALLOCATION, "the host allows the process no more mappings");
  madvise(place, pages.size(), MADV_HUGEPAGE);
}

}  // namespace opapi::runtime
