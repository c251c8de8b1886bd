// The C boundary: no exception passes it.
#pragma once

#include <cstdint>
#include <string>

namespace opapi {

// Which family of status codes a function returns. kWithinAclnn is for what a user's operator calls: its message is
// a cause, and stays when the aclnn call then fails too.
enum class Api : uint8_t { kAcl, kAclnn, kWithinAclnn };

// Call inside a handler. Logs the exception, keeps "<call>: <message>" for aclGetRecentErrMsg and returns its status.
int32_t report_exception(Api api, const char* call) noexcept;

// Adds to what aclGetRecentErrMsg returns next, unless a call fails first.
void keep_message(const std::string& message);

// Whether aclGetRecentErrMsg gives the messages of every thread, or only those of its caller.
void share_error_messages(bool shared);

// The body of a C function. Returns 0 unless `body` throws.
template <class Body>
int32_t guard(Api api, const char* call, const Body& body) noexcept {
  try {
    body();
    return 0;
  } catch (...) {
    return report_exception(api, call);
  }
}

}  // namespace opapi
