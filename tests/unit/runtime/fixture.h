#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <list>
#include <string>
#include <thread>
#include <vector>

#include "acl/acl.h"
#include "base/error.h"
#include "runtime/stream/stream.h"
#include "support/environment.h"

namespace opapi::test {

inline std::string recent_message() {
  const char* message = aclGetRecentErrMsg();
  return message != nullptr ? message : "";
}

// Whether a call returned `expected` and left a message that holds `words`.
inline testing::AssertionResult refused(aclError status, aclError expected, const std::string& words) {
  const std::string message = recent_message();
  if (status == expected && message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << status << " \"" << message << "\"";
}

inline void on_another_thread(const std::function<void()>& body) { std::thread(body).join(); }

class FunctionTask final : public runtime::Task {
 public:
  explicit FunctionTask(std::function<void()> body) : body_(std::move(body)) {}
  void run() const override { body_(); }
  std::unique_ptr<Task> clone() const override { return std::make_unique<FunctionTask>(*this); }

 private:
  std::function<void()> body_;
};

inline void launch(aclrtStream stream, std::function<void()> body) {
  runtime::submit(stream, FunctionTask(std::move(body)));
}

inline void launch_fault(aclrtStream stream, const char* message) {
  launch(stream, [=] { fail(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, message); });
}

// A silent runtime with two devices, four threads and a stream on device 0.
class RuntimeTest : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name : {"OPAPI_SOC", "ASCEND_LOG_PRINT_TO_STDOUT", "ASCEND_PROCESS_LOG_PATH", "ASCEND_WORK_PATH"})
      set(name, "");
    set("ASCEND_GLOBAL_LOG_LEVEL", "4");
    set("OPAPI_DEVICES", "2");
    set("OPAPI_THREADS", "4");
    ASSERT_EQ(aclInit(nullptr), 0);
    ASSERT_EQ(aclrtSetDevice(0), 0);
    ASSERT_EQ(aclrtCreateStream(&stream), 0);
    std::filesystem::create_directories(folder);
  }

  void TearDown() override {
    while (variables_.size() > kOwnVariables) variables_.pop_back();
    EXPECT_EQ(restart(), 0);
    for (void* pointer : allocations_) aclrtFree(pointer);
    for (const int device : {0, 1}) EXPECT_EQ(aclrtSetDevice(device) + aclrtResetDeviceForce(device), 0);
    aclrtDestroyStream(stream);
    EXPECT_EQ(aclFinalize(), 0);
    recent_message();
    while (!variables_.empty()) variables_.pop_back();
    std::filesystem::remove_all(folder);
  }

  // Takes effect at the next restart.
  void set(const std::string& name, const std::string& value) { variables_.emplace_back(name, value); }

  static aclError restart(const char* config_path = nullptr) {
    aclFinalize();
    recent_message();
    return aclInit(config_path);
  }

  std::string write_file(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = folder / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << text;
    return path;
  }

  // Freed at the end of the test.
  char* allocate(size_t bytes) {
    void* pointer = nullptr;
    EXPECT_EQ(aclrtMalloc(&pointer, bytes, ACL_MEM_MALLOC_HUGE_FIRST), 0);
    return static_cast<char*>(allocations_.emplace_back(pointer));
  }

  aclrtStream stream = nullptr;
  const std::filesystem::path folder = testing::TempDir() + concat("opapi-runtime-", getpid());

 private:
  static constexpr size_t kOwnVariables = 7;

  std::list<ScopedVariable> variables_;
  std::vector<void*> allocations_;
};

}  // namespace opapi::test
