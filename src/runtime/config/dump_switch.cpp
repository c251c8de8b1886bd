// The dump's settings, changed while the program runs.
#include <atomic>

#include "acl/acl_dump.h"
#include "base/per_thread.h"
#include "runtime/arguments.h"
#include "runtime/config/config.h"
#include "runtime/observation/observer.h"
#include "runtime/stream/stream_state.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

std::atomic<bool> is_initialised{false};

}  // namespace

aclError aclmdlInitDump() {
  return acl_call(__func__, [] {
    check(!is_initialised.exchange(true), ACL_ERROR_REPEAT_INITIALIZE,
          "the dump is already initialised; call aclmdlFinalizeDump first");
  });
}

// Tasks that were launched earlier keep the earlier settings.
aclError aclmdlSetDump(const char* dumpCfgPath) {
  return acl_call(__func__, [&] {
    check(is_initialised, ACL_ERROR_DUMP_NOT_RUN, "aclmdlInitDump must come first");
    check(deref(dumpCfgPath, "dumpCfgPath") != '\0', ACL_ERROR_INVALID_FILE, "dumpCfgPath must not be empty");
    settle_streams();
    load_dump_config(dumpCfgPath);
  });
}

aclError aclmdlFinalizeDump() {
  return acl_call(__func__, [] {
    check(is_initialised.exchange(false), ACL_ERROR_DUMP_NOT_RUN, "aclmdlInitDump must come first");
    settle_streams();
    load_dump_config(nullptr);
  });
}

const char* acldumpGetPath(acldumpType dumpType) {
  const char* path = nullptr;
  acl_call(__func__, [&] {
    std::string& folder = per_thread<std::string, acldumpType>();
    observe::change_settings([&](const observe::Settings& settings) { folder = settings.dump.folder; });
    if (dumpType == DATA_DUMP && !folder.empty()) path = folder.c_str();
  });
  return path;
}
