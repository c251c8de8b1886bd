// What the logging macros of operators' host code call.
#pragma once

#include <cstdint>

namespace opapi::custom {

// The levels are ASCEND_GLOBAL_LOG_LEVEL's: 0 for debugging to 3 for errors.
bool logs(int level);
void log(int level, const char* origin, const char* format, ...);

// Logs, and keeps the message for aclGetRecentErrMsg.
void report(int32_t status, const char* origin, const char* format, ...);

}  // namespace opapi::custom

#define OPAPI_HOST_LOG(level, origin, ...) \
  (::opapi::custom::logs(level) ? ::opapi::custom::log(level, origin, __VA_ARGS__) : void())
