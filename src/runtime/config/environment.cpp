#include "runtime/config/environment.h"
#include "opapi/built_for.h"

#include <sched.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <list>
#include <mutex>
#include <sstream>

#include "acl/acl_base.h"
#include "base/error.h"
#include "base/process_lock.h"
#include "runtime/config/host_limits.h"
#include "runtime/observation/observer.h"
#include "runtime/thread_pool.h"

namespace opapi::runtime {
namespace {

std::atomic<uint64_t> epoch{0};
std::atomic<const Environment*> current{nullptr};

int count_from(const char* name, int most, int otherwise) {
  const std::string_view text = variable(name);
  if (text.empty()) return otherwise;
  const int64_t count = parse_integer(text).value_or(0);
  check(count >= 1 && count <= most, ACL_ERROR_INVALID_PARAM, name, " must be a whole number from 1 to ", most,
        ", got \"", text, "\"");
  return static_cast<int>(count);
}

// The position of the variable's value among `levels`, or 0 if it has none.
size_t level_from(const char* name, std::initializer_list<std::string_view> levels) {
  const std::string_view text = variable(name);
  if (text.empty()) return 0;
  const auto* const found = std::ranges::find(levels, text);
  std::string choices;
  for (const std::string_view& level : levels) {
    choices += concat(choices.empty() ? "" : &level == levels.end() - 1 ? " or " : ", ", level);
  }
  check(found != levels.end(), ACL_ERROR_INVALID_PARAM, name, " must be ", choices, ", got \"", text, "\"");
  return found - levels.begin();
}

// As in CANN, the list ends at the first entry that is not a device above the one before it.
uint32_t visible_devices(int installed) {
  const char* list = std::getenv("ASCEND_RT_VISIBLE_DEVICES");
  if (list == nullptr) return (1U << installed) - 1;
  std::istringstream entries(list);
  uint32_t mask = 0;
  for (std::string entry; std::getline(entries, entry, ',');) {
    const int64_t device = parse_integer(entry).value_or(-1);
    if (device < static_cast<int64_t>(std::bit_width(mask)) || device >= installed) break;
    mask |= 1U << device;
  }
  return mask;
}

int usable_cores() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  return std::min(known ? CPU_COUNT(&allowed) : kMaxThreads, cgroup_cpu_limit(kMaxThreads));
}

std::atomic<const std::string*> built_for{nullptr};

std::string_view default_soc() {
  const std::string* name = built_for.load();
  return name != nullptr ? std::string_view(*name) : "Ascend910B3";
}

[[gnu::noinline]] const Environment& read_environment() {
  const std::string_view soc = variable("OPAPI_SOC");
  const uint32_t visible = visible_devices(count_from("OPAPI_DEVICES", kMaxDevices, 1));
  const Environment found{.chip = &chip_named(soc.empty() ? default_soc() : soc),
                          .threads = count_from("OPAPI_THREADS", kMaxThreads, usable_cores()),
                          .devices = std::popcount(visible),
                          .visible_mask = visible,
                          .queues_everything = level_from("OPAPI_QUEUE", {"0", "1"}) == 1,
                          .poll_timeout_seconds = count_from("OPAPI_POLL_TIMEOUT", 1'000'000, 10)};

  const auto check_level = static_cast<observe::CheckLevel>(level_from("OPAPI_CHECK", {"0", "1", "all"}));
  const std::string target(variable("OPAPI_SIMD"));
  const auto names_it = [&](const char* name) { return strcasecmp(name, target.c_str()) == 0; };
  check(std::ranges::any_of(std::array{"", "AVX3", "AVX2", "NEON", "SCALAR"}, names_it), ACL_ERROR_INVALID_PARAM,
        "OPAPI_SIMD must be AVX3, AVX2, NEON or SCALAR, got \"", target, "\"");
  observe::change_settings([&](observe::Settings& settings) {
    settings.check = check_level;
    settings.trace_path = variable("OPAPI_TRACE");
  });

  // Other threads may still hold an earlier reading, so each distinct one is kept.
  static ProcessLock mutex;
  static auto& readings = *new std::list<Environment>;
  const std::lock_guard lock(mutex);
  auto reading = std::ranges::find(readings, found);
  if (reading == readings.end()) reading = readings.insert(reading, found);
  current.store(&*reading, std::memory_order_release);
  return *reading;
}

}  // namespace

const Environment& environment() {
  const Environment* known = current.load(std::memory_order_acquire);
  return known != nullptr ? *known : read_environment();
}

void prefer_chip(const char* name) {
  static const auto* const first = new std::string(name);  // The caller's library may be unloaded.
  built_for = first;
}

void forget_environment() {
  current.store(nullptr, std::memory_order_release);
  ++epoch;
}

uint64_t settings_epoch() { return epoch.load(std::memory_order_relaxed); }

int thread_count() { return environment().threads; }

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace opapi::runtime

const opapi::Chip& opapi::chip() { return *runtime::environment().chip; }
