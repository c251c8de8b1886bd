#include "runtime/config/config.h"

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <system_error>
#include <vector>

#include "base/process_lock.h"
#include "runtime/arguments.h"
#include "runtime/config/environment.h"
#include "runtime/device/context.h"
#include "runtime/log.h"
#include "runtime/observation/observer.h"

namespace opapi::runtime {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxFileBytes = 10 << 20;
constexpr int kMaxDepth = 10;
constexpr size_t kMaxQuotedBytes = 200;

struct Config {
  int32_t default_device = kNoDevice;
  bool shared_messages = false;
  std::map<std::string, double> numbers;  // The "opapi" object, with dotted keys.
  observe::DumpSettings dump;
  std::vector<std::string> ignored;
};

ProcessLock mutex;
const Setting* first_setting = nullptr;

// Kept for the settings of libraries that are loaded after aclInit.
Config& applied() {
  static auto& config = *new Config;
  return config;
}

std::string shortened(const std::string& text) {
  return text.size() > kMaxQuotedBytes ? text.substr(0, kMaxQuotedBytes) + "..." : text;
}

std::string read_file(const char* path) {
  const auto check_io = [](bool fine) {
    if (!fine) fail(ACL_ERROR_INVALID_FILE, "cannot read it: ", std::generic_category().message(errno));
  };
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path, "rb"));
  check_io(file != nullptr);
  std::string text;
  char piece[4096];
  while (const size_t count = std::fread(piece, 1, sizeof piece, file.get())) {
    text.append(piece, count);
    check(text.size() <= kMaxFileBytes, ACL_ERROR_INVALID_FILE_SIZE, "it must have at most ", kMaxFileBytes, " bytes");
  }
  check_io(std::ferror(file.get()) == 0);
  return text;
}

void check_depth(const Json& value, int objects, int arrays) {
  if (!value.is_structured()) return;
  ++(value.is_object() ? objects : arrays);
  check(objects <= kMaxDepth && arrays <= kMaxDepth, ACL_ERROR_PARSE_FILE, "objects and arrays must each nest at most ",
        kMaxDepth, " deep");
  for (const Json& member : value) check_depth(member, objects, arrays);
}

Json parse(const std::string& text) {
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) return Json::object();
  check(text.find('\0') == std::string::npos, ACL_ERROR_PARSE_FILE,
        "it must be JSON in UTF-8, but has zero bytes, as UTF-16 does");
  try {
    Json document = Json::parse(text, nullptr, true, /*ignore_comments=*/true);
    check_depth(document, 0, 0);
    return document;
  } catch (const Json::exception& error) {
    fail(ACL_ERROR_PARSE_FILE, "it must be JSON in UTF-8: ", shortened(error.what()));
  }
}

void check_value(bool fine, const std::string& key, std::string_view rule, const Json& value,
                 int32_t status = ACL_ERROR_INVALID_PARAM) {
  if (!fine) fail(status, shortened(key), " must be ", rule, ", got ", shortened(value.dump(-1, ' ', true)));
}

// CANN's files write integers as strings.
int64_t integer_at(const Json& value, const std::string& key, int64_t least, int64_t most) {
  const int64_t integer =
      parse_integer(value.is_string() ? value.get<std::string>() : value.dump()).value_or(least - 1);
  check_value(integer >= least && integer <= most, key, concat("a whole number from ", least, " to ", most), value);
  return integer;
}

void read_numbers(const Json& object, const std::string& prefix, Config& config) {
  for (const auto& item : object.items()) {
    const std::string key = shortened(prefix + item.key());
    const Json& value = item.value();
    check_value(value.is_object() || value.is_number(), "opapi." + key, "a number", value);
    if (value.is_object()) read_numbers(value, key + ".", config);
    if (value.is_number()) config.numbers[key] = value;
  }
}

std::string text_at(const Json& object, const char* key, const char* fallback,
                    const std::set<std::string>& choices = {}) {
  const Json value = object.value(key, Json(fallback));
  const bool allowed = value.is_string() && (choices.empty() || choices.contains(value.get<std::string>()));
  check_value(allowed && value.get<std::string>().find('\0') == std::string::npos, concat("dump.", key),
              choices.empty() ? "a string" : "one of " + Json(choices).dump(), value, ACL_ERROR_INVALID_DUMP_CONFIG);
  return value;
}

void read_dump(const Json& dump, Config& config) {
  check_value(dump.is_object(), "dump", "an object", dump, ACL_ERROR_INVALID_DUMP_CONFIG);
  // These ask for dumps of the vendor's own internals, and exclude the dump of tensors.
  for (const char* other : {"dump_scene", "dump_debug", "dump_kernel_data"}) {
    if (dump.value(other, Json("off")) != "off") return config.ignored.push_back(concat("dump.", other));
  }
  const std::string mode = text_at(dump, "dump_mode", "output", {"input", "output", "all"});
  config.dump = {text_at(dump, "dump_path", ""), mode != "output", mode != "input", {}};
  check(dump.empty() || !config.dump.folder.empty(), ACL_ERROR_INVALID_DUMP_CONFIG,
        "dump.dump_path must name a folder");
  if (text_at(dump, "dump_op_switch", "on", {"on", "off"}) == "off") config.dump.folder.clear();
  const Json list = dump.value("dump_list", Json::array());
  for (const Json& entry : list) {
    const Json names = entry.is_object() ? entry.value("layer", Json::array()) : Json();
    check_value(
        names.is_array() && std::all_of(names.begin(), names.end(), [](const Json& it) { return it.is_string(); }),
        "dump.dump_list", "a list of objects, whose \"layer\" lists names", list, ACL_ERROR_INVALID_DUMP_CONFIG);
    for (const Json& name : names) config.dump.operators.insert(name.get<std::string>());
  }
}

Config interpret(const Json& document) {
  check_value(document.is_object(), "the whole file", "an object", document, ACL_ERROR_PARSE_FILE);
  Config config;
  for (const auto& item : document.items()) {
    const std::string& key = item.key();
    const Json& value = item.value();
    if (key == "err_msg_mode") {
      config.shared_messages = integer_at(value, key, 0, 1) == 1;
    } else if (key == "defaultDevice") {
      check_value(value.contains("default_device"), key, "an object with default_device", value);
      config.default_device = integer_at(value["default_device"], key + ".default_device", 0, kMaxDevices - 1);
      check_device(config.default_device, "defaultDevice.default_device");
    } else if (key == "opapi") {
      check_value(value.is_object(), key, "an object", value);
      read_numbers(value, "", config);
    } else if (key == "dump") {
      read_dump(value, config);
    } else {
      if (key == "max_opqueue_num") integer_at(value, key, 1, INT32_MAX);
      if (key == "profiler" || key == "StackSize") check_value(value.is_object(), key, "an object", value);
      config.ignored.push_back(shortened(key));
    }
  }
  return config;
}

double value_for(const Setting::Spec& spec, const Config& config) {
  const auto entry = config.numbers.find(spec.key);
  if (entry == config.numbers.end()) return spec.fallback;
  const double value = entry->second;
  check(value >= spec.least && value <= spec.most && (!spec.whole || value == std::trunc(value)),
        ACL_ERROR_INVALID_PARAM, "opapi.", spec.key, " must be a ", spec.whole ? "whole " : "", "number from ",
        spec.least, " to ", spec.most, ", got ", value);
  return value;
}

Config read_config(const char* path, void (*check_more)(const Config&)) {
  if (path == nullptr || *path == '\0') return {};
  try {
    Config config = interpret(parse(read_file(path)));
    check_more(config);
    return config;
  } catch (const Error& error) {
    fail(error.status(), "configPath \"", path, "\": ", error.what());
  }
}

}  // namespace

void check_config(const char* path) {
  read_config(path, [](const Config&) {});
}

void load_dump_config(const char* path) {
  const Config config = read_config(path, [](const Config&) {});
  observe::change_settings([&](observe::Settings& settings) { settings.dump = config.dump; });
  for (const std::string& key : config.ignored) log_message(LogLevel::kWarning, path, ": \"", key, "\" has no effect");
}

void load_config(const char* path) {
  const std::lock_guard lock(mutex);
  Config config = read_config(path, [](const Config& read) {
    for (const Setting* setting = first_setting; setting != nullptr; setting = setting->next_) {
      value_for(setting->spec_, read);
    }
  });

  observe::change_settings([&](observe::Settings& settings) { settings.dump = config.dump; });
  auto unclaimed = config.numbers;
  for (const Setting* setting = first_setting; setting != nullptr; setting = setting->next_) {
    setting->value_ = value_for(setting->spec_, config);
    unclaimed.erase(setting->spec_.key);
  }
  for (const auto& entry : unclaimed) config.ignored.push_back("opapi." + entry.first);
  for (const std::string& key : config.ignored) log_message(LogLevel::kWarning, path, ": \"", key, "\" has no effect");
  set_default_device(config.default_device);
  share_error_messages(config.shared_messages);
  applied() = std::move(config);
}

Setting::Setting(const Spec& spec) noexcept : spec_(spec), value_(spec.fallback) {
  const std::lock_guard lock(mutex);
  next_ = std::exchange(first_setting, this);
  acl_call("aclInit", [&] { value_ = value_for(spec_, applied()); });
}

}  // namespace opapi::runtime
