#include "observe/check/kernel/watched_launch.h"

#include <list>
#include <set>
#include <string_view>
#include <tuple>

#include "aicore/core/gang.h"
#include "base/process_lock.h"
#include "observe/check/kernel/core_watch.h"
#include "runtime/log.h"
#include "runtime/observation/findings.h"

namespace opapi::observe {
namespace {

// Each costs a look at the line tables, and the first few are all that is shown.
constexpr size_t kMostFindings = 16;

constexpr uintptr_t kStackBytes = uintptr_t{2} << 20U;

// Watches are kept, because they know the kernels' sites, and other cores' findings may name those.
struct Watches {
  ProcessLock mutex;
  std::list<CoreWatch> idle;
};

Watches& watches() {
  static auto& all = *new Watches;
  return all;
}

// The launch holds the watch meanwhile, as a core that a signal has stopped runs no destructors.
class BorrowedWatch {
 public:
  explicit BorrowedWatch(std::list<CoreWatch>& lent) : lent_(lent) {
    const std::lock_guard lock(watches().mutex);
    if (watches().idle.empty()) watches().idle.emplace_back();
    held_ = watches().idle.begin();
    lent.splice(lent.end(), watches().idle, held_);
    aicore::core_state().watch = &*held_;
  }
  BorrowedWatch(const BorrowedWatch&) = delete;
  ~BorrowedWatch() {
    aicore::core_state().watch = nullptr;
    const std::lock_guard lock(watches().mutex);
    watches().idle.splice(watches().idle.begin(), lent_, held_);
  }

 private:
  std::list<CoreWatch>& lent_;
  std::list<CoreWatch>::iterator held_;
};

// The chip keeps these for the next kernel on the core, which may be anyone's.
void warn_of_modes_left_on() {
  const aicore::Registers& registers = aicore::registers();
  const auto warn_of = [](uint64_t which, const char* mode, const char* cure) {
    const Site nowhere{.key = which};
    caution("mode left on", {.site = &nowhere}, {.site = &nowhere}, [&] {
      return concat("the kernel ends with ", mode, " on, which a later kernel may inherit; call ", cure);
    });
  };
  constexpr const char* kAtomics[] = {"", "SetAtomicAdd", "SetAtomicMax", "SetAtomicMin"};
  if (registers.atomic != aicore::Atomic::kNone) {
    warn_of(0, kAtomics[static_cast<int>(registers.atomic)], "SetAtomicNone");
  }
  if (registers.mask_counts) warn_of(1, "SetMaskCount", "SetMaskNorm");
}

void log_work(const char* kernel_name, const CoreWatch& core) {
  if (!log_enabled(LogLevel::kDebug)) return;
  std::string text;
  for (const pipe_t pipe : {PIPE_S, PIPE_MTE2, PIPE_V, PIPE_M, PIPE_FIX, PIPE_MTE3}) {
    if (core.work[pipe] > 0) text += concat(text.empty() ? "" : ", ", pipe_name(pipe), " ", core.work[pipe]);
  }
  if (!text.empty()) log_message(LogLevel::kDebug, "kernel ", kernel_name, ", ", core.globals.core(), ": work ", text);
}

const Site& site_of(const Action& action) { return *(action.site != nullptr ? action.site : watch().here()); }

}  // namespace

struct WatchedLaunch::State {
  using Places = std::set<std::tuple<std::string_view, uint64_t, uint64_t>>;

  State(const char* name, HostMemory host_memory) : kernel_name(name), memory(host_memory) {}

  // Once for each pair of places.
  void tell(bool is_warning, const char* kind, CoreId core, const Site& site, const Site& other,
            FunctionRef<std::string()> details) {
    {
      Places& told = is_warning ? warned : reported;
      const auto [low, high] = std::minmax(site.key, other.key);
      const std::lock_guard lock(mutex);
      if (told.size() == kMostFindings || !told.emplace(kind, low, high).second) return;
    }
    // Different chains of calls may end at one line.
    const std::string text = details();
    if (const std::lock_guard lock(mutex); !texts.insert(concat(kind, text)).second) return;
    const std::string message = concat("kernel ", kernel_name, ", ", core, ": ", text);
    is_warning ? warn(kind, message) : report(kind, message);
  }

  const char* kernel_name;
  DeviceMemory memory;
  std::list<CoreWatch> lent;
  std::mutex mutex;
  Places reported;
  Places warned;
  std::set<std::string> texts;
};

WatchedLaunch::WatchedLaunch(const char* kernel_name, HostMemory host_memory)
    : state_(std::make_unique<State>(kernel_name, host_memory)) {}

WatchedLaunch::~WatchedLaunch() {
  const std::lock_guard lock(watches().mutex);
  watches().idle.splice(watches().idle.end(), state_->lent);
}

void WatchedLaunch::run(FunctionRef<void()> kernel) {
  const BorrowedWatch borrowed(state_->lent);
  CoreWatch& core = watch();
  const aicore::CoreState& state = aicore::core_state();
  const auto base = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const CoreId id{state.kind, AscendC::GetBlockIdx(), state.gang != nullptr ? state.gang->id_of(state) : state.block};
  core.launch = state_.get();
  core.channels = &state_->memory.channels;
  core.globals.reset(state_->memory, id, {base - kStackBytes, base});
  core.pipes.reset(id.start_time(), state.has_auto_sync);
  core.buffers.reset();
  core.guards.reset();
  core.has_local_pointers = core.is_in_async_call = false;
  core.row_mark = 0;
  core.work = {};
  core.unwritten.reset(state);
  try {
    kernel();
  } catch (...) {
    state_->memory.in_flight[id.slot()].store(0);
    throw;
  }
  core.globals.finish();
  core.guards.check();
  core.pipes.report_open_flags();
  core.buffers.report_left_in_queues();
  warn_of_modes_left_on();
  log_work(state_->kernel_name, core);
}

void WatchedLaunch::finish() {
  for (const auto& [begin, each] : state_->memory.targets()) {
    const Target& target = each;
    for (const Target::Miss& miss : target.misses) {
      state_->tell(false, kRace, miss.read.core, *miss.read.action.site, *miss.write.action.site, [&] {
        return race_text(miss.read.action, Use::kRead, target.text_of(miss.bytes), miss.write, Use::kWrite);
      });
    }
    for (const Target::SharedLine& shared : target.shared_lines) {
      const bool is_harmless = target.private_lines.contains({shared.line, shared.first.core.number}) &&
                               target.private_lines.contains({shared.line, shared.second.core.number});
      state_->tell(is_harmless, is_harmless ? "cache line shared as scratch" : kRace, shared.second.core,
                   *shared.second.action.site, *shared.first.action.site,
                   [&] { return shared_line_text(target, shared.line, shared.second.action, shared.first); });
    }
  }
}

void found(const char* kind, const Action& action, const Action& other, FunctionRef<std::string()> details) {
  watch().launch->tell(false, kind, watch().globals.core(), site_of(action), site_of(other), details);
}

void caution(const char* kind, const Action& action, const Action& other, FunctionRef<std::string()> details) {
  watch().launch->tell(true, kind, watch().globals.core(), site_of(action), site_of(other), details);
}

void refuse(const char* kind, const Action& action, FunctionRef<std::string()> details) {
  found(kind, action, details);
  aicore::fault("stopped by the checker");
}

void append_text(std::string& text, const Action& action) {
  text += concat(action.instruction, " at ", line_of(site_of(action)));
}

const char* verb_of(Use use) { return use == Use::kRead ? "reads" : use == Use::kWrite ? "writes" : "uses"; }

std::string local_text(Bytes bytes) {
  for (int index = 0; index < aicore::kBufferCount; ++index) {
    const aicore::Buffer& buffer = aicore::core().buffers[index];
    const uintptr_t offset = bytes.begin - reinterpret_cast<uintptr_t>(buffer.data);
    if (offset >= buffer.bytes) continue;
    return concat("bytes ", offset, " to ", offset + bytes.size(), " of ",
                  aicore::name_of(static_cast<AscendC::Hardware>(index)));
  }
  return concat(bytes.size(), " bytes of a __ubuf__ array");
}

}  // namespace opapi::observe
