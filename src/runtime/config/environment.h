// What the environment variables and the host decide. chip() and thread_count() are views of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/device/chip.h"

namespace opapi::runtime {

inline constexpr int kMaxDevices = 16;
inline constexpr int kMaxThreads = 256;

struct Environment {
  const Chip* chip = nullptr;
  int threads = 0;
  int devices = 0;            // Those that ASCEND_RT_VISIBLE_DEVICES leaves.
  uint32_t visible_mask = 0;  // Which of the installed devices those are.
  bool queues_everything = false;
  int poll_timeout_seconds = 0;

  bool operator==(const Environment&) const = default;
};

// Read at first use. Fails, naming the variable, while a value is wrong.
const Environment& environment();

// The next use reads the variables again.
void forget_environment();

// Changes each time that aclInit reads the variables and its file again: what was derived from them is then stale.
uint64_t settings_epoch();

// Empty if the variable is not set.
std::string_view variable(const char* name);

// Nothing unless the whole text is a decimal integer.
std::optional<int64_t> parse_integer(std::string_view text);

}  // namespace opapi::runtime
