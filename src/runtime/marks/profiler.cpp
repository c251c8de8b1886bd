// Profiling from within a program. What it collects is the trace, in a file of its own for each stretch of profiling.
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <mutex>
#include <span>

#include "acl/acl_prof.h"
#include "base/handle_table.h"
#include "runtime/arguments.h"
#include "runtime/device/context.h"
#include "runtime/stream/stream_state.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constexpr size_t kMostPathBytes = 4096;
constexpr size_t kMostSettingBytes = 256;
constexpr uint32_t kMostListedDevices = 64;

using Devices = uint32_t;  // A bit for each.

struct Profiler {
  std::filesystem::path folder;  // Empty outside aclprofInit and aclprofFinalize.
  Devices started = 0;
  int64_t traces = 0;
};

constinit HandleTable<Devices> configs(HandleKind::kProfileConfig, "profiler configuration");
ProcessLock profiler_lock;

Profiler& profiler() {
  static auto& only = *new Profiler;
  return only;
}

Devices devices_of(const aclprofConfig* config) {
  return configs.get(config, ACL_ERROR_INVALID_PARAM, "profilerConfig");
}

void check_initialised() { check(!profiler().folder.empty(), ACL_ERROR_PROF_NOT_RUN, "aclprofInit must come first"); }

// The file is not in a folder named PROF_…, which torch_npu would hand to CANN's parser.
void set_started(Devices devices) {
  Profiler& it = profiler();
  if ((devices == 0) != (it.started == 0)) {
    const std::string path =
        devices == 0 ? "" : it.folder / concat("opapi_trace_", getpid(), "_", ++it.traces, ".json");
    observe::change_settings([&](observe::Settings& settings) { settings.profiler_trace_path = path; });
  }
  it.started = devices;
}

}  // namespace

aclError aclprofInit(const char* profilerResultPath, size_t length) {
  return acl_call(__func__, [&] {
    check_not_null(profilerResultPath, "profilerResultPath");
    check(length <= kMostPathBytes, ACL_ERROR_INVALID_PARAM, "length must be at most ", kMostPathBytes, ", got ",
          length);
    const std::string path(profilerResultPath, strnlen(profilerResultPath, length));
    const std::lock_guard lock(profiler_lock);
    check(profiler().folder.empty(), ACL_ERROR_REPEAT_INITIALIZE,
          "profiling is already initialised; call aclprofFinalize first");
    std::error_code error;
    std::filesystem::create_directories(path, error);
    check(!error && access(path.c_str(), W_OK) == 0, ACL_ERROR_INVALID_FILE,
          "profilerResultPath must be a folder that can be made and written, got \"", path, "\"");
    profiler().folder = std::filesystem::absolute(path);
  });
}

aclError aclprofFinalize() {
  return acl_call(__func__, [] {
    settle_streams();
    const std::lock_guard lock(profiler_lock);
    check_initialised();
    set_started(0);
    profiler().folder.clear();
  });
}

aclprofConfig* aclprofCreateConfig(uint32_t* deviceIdList, uint32_t deviceNums, aclprofAicoreMetrics aicoreMetrics,
                                   const aclprofAicoreEvents* aicoreEvents, uint64_t /*dataTypeConfig*/) {
  void* created = nullptr;
  acl_call(__func__, [&] {
    check_range(deviceNums, 1, kMostListedDevices, "deviceNums");
    if (aicoreMetrics != ACL_AICORE_NONE) check_range(aicoreMetrics, 0, ACL_AICORE_MEMORY_ACCESS, "aicoreMetrics");
    check(aicoreEvents == nullptr, ACL_ERROR_INVALID_PARAM, "aicoreEvents must be null");
    Devices listed = 0;
    for (const uint32_t device : std::span(&deref(deviceIdList, "deviceIdList"), deviceNums)) {
      check_device(device, "each of deviceIdList");
      listed |= 1U << device;
    }
    const auto [handle, devices] = configs.create();
    devices = listed;
    created = handle;
  });
  return static_cast<aclprofConfig*>(created);
}

aclError aclprofDestroyConfig(const aclprofConfig* profilerConfig) {
  return acl_call(__func__, [&] {
    devices_of(profilerConfig);
    configs.destroy(profilerConfig);
  });
}

// These choose counters of the chip and the host, which the trace does not have.
aclError aclprofSetConfig(aclprofConfigType configType, const char* config, size_t configLength) {
  return acl_call(__func__, [&] {
    check_range(configType, ACL_PROF_ARGS_MIN + 1, ACL_PROF_ARGS_MAX - 1, "configType");
    check_not_null(config, "config");
    check(configLength <= kMostSettingBytes, ACL_ERROR_INVALID_PARAM, "configLength must be at most ",
          kMostSettingBytes, ", got ", configLength);
  });
}

aclError aclprofStart(const aclprofConfig* profilerConfig) {
  return acl_call(__func__, [&] {
    const Devices devices = devices_of(profilerConfig);
    settle_streams();
    const std::lock_guard lock(profiler_lock);
    check_initialised();
    check((profiler().started & devices) == 0, ACL_ERROR_PROF_ALREADY_RUN,
          "profilerConfig must not list a device that is being profiled already");
    set_started(profiler().started | devices);
  });
}

aclError aclprofStop(const aclprofConfig* profilerConfig) {
  return acl_call(__func__, [&] {
    const Devices devices = devices_of(profilerConfig);
    settle_streams();
    const std::lock_guard lock(profiler_lock);
    check_initialised();
    check((devices & ~profiler().started) == 0, ACL_ERROR_PROF_NOT_RUN,
          "profilerConfig must list only devices that are being profiled");
    set_started(profiler().started & ~devices);
  });
}

// torch_npu's profiler asks the driver this before it starts. Version 0 makes it use the host's clock.
extern "C" int32_t halGetAPIVersion(int32_t* version) {
  return acl_call(__func__, [&] { deref(version, "version") = 0; });
}
