// The start and end of a program's use of the runtime. Neither is required: settings are also read at first use, and
// handles and memory stay valid after aclFinalize, for the program's static destructors.
#include <fstream>
#include <mutex>
#include <utility>

#include "base/process_lock.h"
#include "runtime/arguments.h"
#include "runtime/callback_list.h"
#include "runtime/config/config.h"
#include "runtime/config/environment.h"
#include "runtime/log.h"
#include "runtime/observation/observer.h"
#include "runtime/stream/stream_state.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

ProcessLock mutex;
uint64_t references = 0;
bool finalized = false;

std::string& config_text() {
  static auto& text = *new std::string;
  return text;
}

// Each type but ACL_REG_TYPE_OTHER has room for one function.
template <class Function>
using CallbackKey = std::pair<aclRegisterCallbackType, Function>;

template <class Function>
auto& callbacks_of() {
  return callbacks<Function, CallbackKey<Function>>();
}

template <class Function>
CallbackKey<Function> key_of(aclRegisterCallbackType type, Function function) {
  check(function != nullptr, ACL_ERROR_INVALID_PARAM, "cbFunc must not be null");
  return {type, type == ACL_REG_TYPE_OTHER ? function : nullptr};
}

template <class Function>
void add_callback(aclRegisterCallbackType type, Function function, void* argument) {
  check(callbacks_of<Function>().add({key_of(type, function), function, argument}), ACL_ERROR_INTERNAL_ERROR, "type ",
        static_cast<int>(type), " has its callback already");
}

template <class Function>
void remove_callback(aclRegisterCallbackType type, Function function) {
  const CallbackKey<Function> key = key_of(type, function);
  const auto is_it = [&](const auto& entry) { return entry.key == key && entry.function == function; };
  check(std::ranges::any_of(callbacks_of<Function>().entries(), is_it) && callbacks_of<Function>().remove(key),
        ACL_ERROR_INTERNAL_ERROR, "cbFunc is not registered for type ", static_cast<int>(type));
}

template <class Function, class... Arguments>
void call_until_one_fails(Arguments... arguments) {
  for (const auto& entry : callbacks_of<Function>().entries()) {
    const aclError status = entry.function(arguments..., entry.argument);
    check(status == ACL_SUCCESS, status, "the callback of type ", static_cast<int>(entry.key.first), " failed");
  }
}

void initialize(const char* config_path) {
  forget_log_settings();
  forget_environment();
  const Environment& found = environment();
  load_config(config_path);
  config_text().clear();
  if (config_path != nullptr) std::getline(std::ifstream(config_path), config_text(), '\0');
  const bool logs_events = variable("ASCEND_GLOBAL_EVENT_ENABLE") == "1";
  if (logs_events || log_enabled(LogLevel::kInfo)) {
    write_log(LogLevel::kInfo,
              concat("emulating ", found.devices, " x ", found.chip->name, " on ", found.threads, " host threads"));
  }
  finalized = false;
}

// Returns the references that are left.
uint64_t finalize(bool all_references) {
  settle_streams();
  std::unique_lock lock(mutex);
  check(!finalized, ACL_ERROR_REPEAT_FINALIZE, "the runtime is already finalized");
  if (all_references || references <= 1) {
    lock.unlock();
    call_until_one_fails<aclFinalizeCallbackFunc>();
    lock.lock();
  }
  references = all_references || references == 0 ? 0 : references - 1;
  finalized = references == 0;
  if (finalized) observe::observers().finalizing();
  if (finalized) load_config(nullptr);
  return references;
}

}  // namespace

aclError aclInit(const char* configPath) {
  std::unique_lock lock(mutex);
  // Libraries call it without knowing whether the program has, so a repeat is not worth a message.
  if (references++ > 0) return ACL_ERROR_REPEAT_INITIALIZE;
  const aclError status = acl_call(__func__, [&] {
    initialize(configPath);
    const std::string text = config_text();
    lock.unlock();
    call_until_one_fails<aclInitCallbackFunc>(text.c_str(), text.size());
  });
  if (status == ACL_SUCCESS) return status;
  if (!lock.owns_lock()) lock.lock();
  references -= references > 0 ? 1 : 0;
  return status;
}

aclError aclFinalize() {
  return acl_call(__func__, [] { finalize(true); });
}

aclError aclFinalizeReference(uint64_t* refCount) {
  return acl_call(__func__, [&] {
    const uint64_t left = finalize(false);
    if (refCount != nullptr) *refCount = left;
  });
}

aclError aclInitCallbackRegister(aclRegisterCallbackType type, aclInitCallbackFunc cbFunc, void* userData) {
  return acl_call(__func__, [&] {
    std::unique_lock lock(mutex);
    add_callback(type, cbFunc, userData);
    if (references == 0) return;
    const std::string text = config_text();
    lock.unlock();
    cbFunc(text.c_str(), text.size(), userData);
  });
}

aclError aclInitCallbackUnRegister(aclRegisterCallbackType type, aclInitCallbackFunc cbFunc) {
  return acl_call(__func__, [&] { remove_callback(type, cbFunc); });
}

aclError aclFinalizeCallbackRegister(aclRegisterCallbackType type, aclFinalizeCallbackFunc cbFunc, void* userData) {
  return acl_call(__func__, [&] { add_callback(type, cbFunc, userData); });
}

aclError aclFinalizeCallbackUnRegister(aclRegisterCallbackType type, aclFinalizeCallbackFunc cbFunc) {
  return acl_call(__func__, [&] { remove_callback(type, cbFunc); });
}

aclError aclrtGetVersion(int32_t* majorVersion, int32_t* minorVersion, int32_t* patchVersion) {
  return acl_call(__func__, [&] {
    check_not_null(majorVersion, "majorVersion");
    check_not_null(minorVersion, "minorVersion");
    deref(patchVersion, "patchVersion") = ACL_PATCH_VERSION;
    *minorVersion = ACL_MINOR_VERSION;
    *majorVersion = ACL_MAJOR_VERSION;
  });
}

aclError aclrtGetRunMode(aclrtRunMode* runMode) {
  return acl_call(__func__, [&] { deref(runMode, "runMode") = ACL_HOST; });
}
