// Runs kernels under OPAPI_CHECK=1, and finds the lines that its messages must name.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "checked_kernels.h"
#include "device.h"

// "<instruction> at <file>:<line>" for the line of the checker's tests that has the tag as its comment.
inline std::string at(const std::string& instruction, const std::string& tag) {
  for (const auto& file : std::filesystem::directory_iterator(std::filesystem::path(__FILE__).parent_path())) {
    std::ifstream source(file.is_regular_file() ? file.path() : "");
    int number = 1;
    for (std::string line; std::getline(source, line); ++number) {
      if (!testing::Value(line, testing::EndsWith("// " + tag))) continue;
      return instruction + " at [^ ]*" + file.path().filename().string() + ":" + std::to_string(number);
    }
  }
  return "no line has the tag " + tag;
}

class Unchecked : public OnDevice {
 protected:
  using Kernel = void (*)(float*, float*, bool);

  void SetUp() override {
    setenv("OPAPI_POLL_TIMEOUT", "1", 1);
    OnDevice::SetUp();
    x = upload(std::vector<float>(kCount, 1));
  }
  void TearDown() override {
    OnDevice::TearDown();
    unsetenv("OPAPI_POLL_TIMEOUT");
    unsetenv("OPAPI_CHECK");
  }

  float* fresh_y() { return y = upload(std::vector<float>(kCount)); }

  void expect_finding(const std::string& pattern, int status = 507035) {
    EXPECT_EQ(aclrtSynchronizeStream(stream), status) << pattern;
    EXPECT_THAT(last_message(), testing::ContainsRegex(pattern));
  }

  void expect_pass(float result = 1) {
    EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_SUCCESS) << last_message();
    EXPECT_THAT(download(y, kCount), testing::Each(result));
  }

  // Of a launch that must pass.
  std::string warnings_of(Kernel kernel, bool faulty, int blocks = 1) {
    testing::internal::CaptureStderr();
    kernel<<<blocks, nullptr, stream>>>(x, fresh_y(), faulty);
    expect_pass();
    return testing::internal::GetCapturedStderr();
  }

  float* x = nullptr;
  float* y = nullptr;
};

class Checked : public Unchecked {
 protected:
  void SetUp() override {
    setenv("OPAPI_CHECK", "1", 1);
    Unchecked::SetUp();
  }

  // `details` follows the kind, the kernel and the core.
  void expect_verdicts(Kernel kernel, const std::string& kind, const std::string& details, int blocks = 1) {
    kernel<<<blocks, nullptr, stream>>>(x, fresh_y(), true);
    expect_finding(kind + ": kernel [a-z_]+, vector core [0-9]+: " + details);
    EXPECT_EQ(warnings_of(kernel, false, blocks), "");
  }
};
