#include "runtime/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <sstream>

#include "acl/acl_base.h"
#include "base/process_lock.h"
#include "runtime/boundary.h"
#include "runtime/config/environment.h"

namespace opapi {
namespace {

using runtime::variable;

constexpr int kUnread = -1;
constexpr int kSilent = 4;

std::array<std::atomic<int>, 3> thresholds{kUnread, kUnread, kUnread};  // By LogSource.
ProcessLock logger_mutex;
spdlog::logger* logger = nullptr;  // Outlives the program's static destructors, which may still call us.

std::optional<int> parse_level(std::string_view text) {
  const int64_t level = runtime::parse_integer(text).value_or(kUnread);
  return level >= 0 && level <= kSilent ? std::optional<int>(level) : std::nullopt;
}

bool is_module_of(LogSource source, std::string_view module) {
  if (source == LogSource::kRuntime) return module == "RUNTIME" || module == "ASCENDCL";
  return module == (source == LogSource::kOperators ? "OP" : "APP");
}

// The variable reads "RUNTIME=0:OP=1". A malformed one has no effect at all.
std::optional<int> level_of_module(LogSource source) {
  std::istringstream entries{std::string(variable("ASCEND_MODULE_LOG_LEVEL"))};
  std::optional<int> lowest;
  for (std::string entry; std::getline(entries, entry, ':');) {
    const size_t equals = entry.find('=');
    const std::optional<int> level = equals != std::string::npos ? parse_level(entry.substr(equals + 1)) : std::nullopt;
    if (!level) return std::nullopt;
    if (is_module_of(source, entry.substr(0, equals))) lowest = std::min(*level, lowest.value_or(kSilent));
  }
  return lowest;
}

[[gnu::noinline]] int read_threshold(LogSource source) {
  const int global = parse_level(variable("ASCEND_GLOBAL_LOG_LEVEL")).value_or(static_cast<int>(LogLevel::kError));
  const int level = level_of_module(source).value_or(global);
  thresholds[static_cast<int>(source)].store(level, std::memory_order_relaxed);
  return level;
}

spdlog::sink_ptr open_sink() {
  std::string_view to_stdout = variable("ASCEND_LOG_PRINT_TO_STDOUT");
  if (to_stdout.empty()) to_stdout = variable("ASCEND_SLOG_PRINT_TO_STDOUT");
  if (to_stdout == "1") return std::make_shared<spdlog::sinks::stdout_sink_st>();

  std::string folder(variable("ASCEND_PROCESS_LOG_PATH"));
  if (folder.empty() && !variable("ASCEND_WORK_PATH").empty()) folder = concat(variable("ASCEND_WORK_PATH"), "/log");
  if (!folder.empty()) {
    try {
      return std::make_shared<spdlog::sinks::basic_file_sink_st>(concat(folder, "/opapi-", getpid(), ".log"));
    } catch (const spdlog::spdlog_ex& error) {
      std::fprintf(stderr, "opapi: the log goes to standard error: %s\n", error.what());
    }
  }
  return std::make_shared<spdlog::sinks::stderr_sink_st>();
}

}  // namespace

bool log_enabled(LogLevel level, LogSource source) {
  const int known = thresholds[static_cast<int>(source)].load(std::memory_order_relaxed);
  return static_cast<int>(level) >= (known != kUnread ? known : read_threshold(source));
}

void write_log(LogLevel level, std::string_view message) {
  constexpr spdlog::level::level_enum kLevels[] = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                                   spdlog::level::err};
  const std::lock_guard lock(logger_mutex);
  if (logger == nullptr) {
    logger = new spdlog::logger("opapi", open_sink());
    logger->set_pattern("[%l] %n(%P,%t) %T.%f %v");
    logger->set_level(spdlog::level::debug);
    logger->flush_on(spdlog::level::debug);
  }
  logger->log(kLevels[static_cast<int>(level)], spdlog::string_view_t(message.data(), message.size()));
}

void forget_log_settings() {
  const std::lock_guard lock(logger_mutex);
  delete std::exchange(logger, nullptr);
  for (std::atomic<int>& threshold : thresholds) threshold.store(kUnread, std::memory_order_relaxed);
}

}  // namespace opapi

using namespace opapi;

void aclAppLog(aclLogLevel logLevel, const char* func, const char* file, uint32_t line, const char* fmt, ...) {
  if (fmt == nullptr || logLevel < ACL_DEBUG || logLevel > ACL_ERROR) return;
  char text[1024];
  va_list arguments;
  va_start(arguments, fmt);
  std::vsnprintf(text, sizeof text, fmt, arguments);
  va_end(arguments);
  guard(Api::kAcl, __func__, [&] {
    const auto level = static_cast<LogLevel>(logLevel);
    if (log_enabled(level, LogSource::kProgram)) write_log(level, concat(file, ":", line, " ", func, ": ", text));
  });
}
