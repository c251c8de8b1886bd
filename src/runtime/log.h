#pragma once

#include <string_view>

#include "base/text.h"

namespace opapi {

// The values are ASCEND_GLOBAL_LOG_LEVEL's.
enum class LogLevel { kDebug, kInfo, kWarning, kError };

// Whose message it is, for ASCEND_MODULE_LOG_LEVEL.
enum class LogSource { kRuntime, kOperators, kProgram };

bool log_enabled(LogLevel level, LogSource source = LogSource::kRuntime);
void write_log(LogLevel level, std::string_view message);

// The next message reads the ASCEND_* variables again.
void forget_log_settings();

template <class... Parts>
void log_message(LogLevel level, const Parts&... parts) {
  if (log_enabled(level)) write_log(level, concat(parts...));
}

}  // namespace opapi
