// Functions that clients must find in order to link or load, and that opapi lacks. symbols.txt lists them.
#include "runtime/arguments.h"

namespace {

// Not 207000, which torch_npu takes for a warning.
aclError refuse(const char* name) {
  return opapi::runtime::acl_call(name,
                                  [] { opapi::fail(ACL_ERROR_API_NOT_SUPPORT, "opapi does not have this function"); });
}

}  // namespace

#define OPAPI_ABSENT(name)                            \
  extern "C" aclError absent_##name() __asm__(#name); \
  aclError absent_##name() { return refuse(#name); }

#include "absent_symbols.inc"
