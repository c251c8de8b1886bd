#include "runtime/boundary.h"

#include <atomic>
#include <mutex>
#include <utility>

#include "base/per_thread.h"
#include "base/process_lock.h"
#include "runtime/arguments.h"
#include "runtime/log.h"

namespace opapi {
namespace {

constexpr int32_t kAclnnRuntimeError = 361001;
constexpr int32_t kAclnnInternalError = 561000;
constexpr size_t kMaxUnreadBytes = 16 << 10;

struct Errors {
  int32_t last_status = 0;
  bool last_was_cause = false;
  std::string unread;      // A line per message, newest first.
  std::string handed_out;  // What the last aclGetRecentErrMsg returned.
};

Errors& thread_errors() { return per_thread<Errors>(); }

std::atomic<bool> messages_are_shared{false};
ProcessLock unread_mutex;

std::string& unread_messages() {
  static auto& of_process = *new std::string;
  return messages_are_shared ? of_process : thread_errors().unread;
}

// What nobody has read belongs to an earlier call, and would mislead whoever asks about this one.
void replace_messages(const std::string& message) {
  const std::lock_guard lock(unread_mutex);
  unread_messages() = message;
}

bool is_runtime_status(int32_t status) { return status / 1000 % 100 == 7; }
bool is_aclnn_status(int32_t status) { return status / 1000 % 100 == 61; }

// CANN's prefix: the module, then whose fault it is.
const char* tag_of(int32_t status) {
  const int32_t kind = status / 100000;
  if (is_aclnn_status(status)) return kind == 1 ? "EZ1001" : kind == 3 ? "EZ9903" : "EZ9999";
  if (is_runtime_status(status)) return kind == 1 ? "EE1001" : kind == 5 ? "EZ9999" : "EE9999";
  return kind == 1 ? "EH0001" : "EH9999";
}

struct Failure {
  int32_t status;
  const char* message;  // Lives as long as the exception.
};

Failure current_failure(Api api) noexcept {
  const int32_t internal = api != Api::kAcl ? kAclnnInternalError : ACL_ERROR_INTERNAL_ERROR;
  try {
    throw;
  } catch (const Error& error) {
    return {error.status(), error.what()};
  } catch (const std::bad_alloc&) {
    return {api != Api::kAcl ? internal : ACL_ERROR_BAD_ALLOC, "the host is out of memory"};
  } catch (const std::exception& error) {
    return {internal, error.what()};
  } catch (...) {
    return {internal, "an exception of unknown type"};
  }
}

}  // namespace

void keep_message(const std::string& message) {
  const std::lock_guard lock(unread_mutex);
  std::string& unread = unread_messages();
  while (unread.size() > kMaxUnreadBytes) {
    const size_t oldest = unread.rfind('\n');
    unread.resize(oldest == std::string::npos ? 0 : oldest);
  }
  unread = unread.empty() ? message : concat(message, "\n", unread);
}

int32_t report_exception(Api api, const char* call) noexcept {
  const Failure failure = current_failure(api);
  const bool wrapped = api != Api::kAcl && !is_aclnn_status(failure.status);
  const int32_t status = wrapped ? kAclnnRuntimeError : failure.status;
  try {
    thread_errors().last_status = status;
    std::string message = concat(tag_of(status), ": ", call, ": ", failure.message);
    if (wrapped) message += concat(" (runtime error ", failure.status, ")");
    const bool follows_cause = std::exchange(thread_errors().last_was_cause, api == Api::kWithinAclnn);
    follows_cause ? keep_message(message) : replace_messages(message);
    const LogSource source = api != Api::kAcl ? LogSource::kOperators : LogSource::kRuntime;
    if (log_enabled(LogLevel::kError, source)) write_log(LogLevel::kError, message);
  } catch (const std::exception&) {
    return status;  // With no memory for a message, the status is all that can be told.
  }
  return status;
}

void share_error_messages(bool shared) { messages_are_shared = shared; }

}  // namespace opapi

using namespace opapi;
using namespace opapi::runtime;

const char* aclGetRecentErrMsg() {
  const char* text = nullptr;
  acl_call(__func__, [&] {
    std::string& handed_out = thread_errors().handed_out;
    const std::lock_guard lock(unread_mutex);
    handed_out = std::exchange(unread_messages(), {});
    if (!handed_out.empty()) text = handed_out.c_str();
  });
  return text;
}

static aclError last_error(const char* call, aclrtLastErrLevel level, bool clear) {
  aclError last = ACL_SUCCESS;
  const aclError status = acl_call(call, [&] {
    check_range(level, ACL_RT_THREAD_LEVEL, ACL_RT_THREAD_LEVEL, "level");
    last = thread_errors().last_status;
    if (clear) thread_errors().last_status = ACL_SUCCESS;
  });
  return status != ACL_SUCCESS ? status : last;
}

aclError aclrtGetLastError(aclrtLastErrLevel level) { return last_error(__func__, level, true); }

aclError aclrtPeekAtLastError(aclrtLastErrLevel level) { return last_error(__func__, level, false); }
