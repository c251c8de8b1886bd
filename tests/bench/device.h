#pragma once

#include <acl/acl.h>

#include <stdexcept>

namespace opapi::bench {

inline void check(int status) {
  if (status == ACL_SUCCESS) return;
  const char* message = aclGetRecentErrMsg();
  throw std::runtime_error(message != nullptr ? message : "a call failed");
}

inline void on_a_stream(void (*body)(aclrtStream)) {
  aclrtStream stream = nullptr;
  check(aclInit(nullptr));
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));
  body(stream);
  check(aclrtDestroyStream(stream));
  check(aclrtResetDevice(0));
  check(aclFinalize());
}

}  // namespace opapi::bench
