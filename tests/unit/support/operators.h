// Runs operators through the C ABI, as a program would.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "aclnn/aclnn_base.h"
#include "support/environment.h"

namespace opapi::test {

using Sizes = std::vector<int64_t>;
using Values = std::vector<double>;

// What became of a call: both phases and the sync, as far as they went.
struct Outcome {
  int status = 0;
  std::string message;
  uint64_t workspace = 0;
  std::string log;  // At debug level: a line per launch, with its kernel, engine, tiling key and blocks.
};

// An initialised chip with a stream, until the end of the scope.
class Npu {
 public:
  using PhaseOne = std::function<aclnnStatus(uint64_t*, aclOpExecutor**)>;
  using PhaseTwo = aclnnStatus (*)(void*, uint64_t, aclOpExecutor*, aclrtStream);

  explicit Npu(const std::string& soc = "Ascend910B3", const char* config_path = nullptr);
  ~Npu();

  Outcome call(const PhaseOne& phase_one, PhaseTwo phase_two);

  aclrtStream stream = nullptr;

 private:
  std::string new_log_text();

  std::string log_folder_;
  ScopedVariable soc_;
  ScopedVariable log_level_;
  ScopedVariable log_path_;
  size_t log_read_ = 0;
};

// ACLNN(npu, Add, self, other, alpha, out)
#define ACLNN(npu, Name, ...)                                                                                      \
  (npu).call([&](uint64_t* size,                                                                                   \
                 aclOpExecutor** executor) { return aclnn##Name##GetWorkspaceSize(__VA_ARGS__, size, executor); }, \
             aclnn##Name)

// The thread's pending error text, or "".
std::string recent_message();

testing::AssertionResult succeeded(const Outcome& outcome);
testing::AssertionResult refused(const Outcome& outcome, int status, const std::vector<std::string>& words);

struct Layout {
  Sizes strides;  // Row-major if empty.
  int64_t offset = 0;
  aclFormat format = ACL_FORMAT_ND;
};

// A tensor of a real dtype with memory of its own. Values are in row-major order; without any, it holds zeros.
class DeviceTensor {
 public:
  DeviceTensor(aclDataType dtype, const Sizes& shape, const Values& values = {}, const Layout& layout = {});
  // Another view of the same memory.
  DeviceTensor(const DeviceTensor& base, const Sizes& shape, const Layout& layout);
  DeviceTensor(const DeviceTensor&) = delete;
  ~DeviceTensor();

  Values values() const;
  void* address() const { return memory_; }
  operator aclTensor*() const { return handle_; }

  // A new handle of the same view, for a list to own.
  aclTensor* describe() const;

 private:
  std::vector<int64_t> element_offsets() const;

  aclDataType dtype_;
  Sizes shape_;
  Layout layout_;
  size_t bytes_ = 0;
  void* memory_ = nullptr;
  bool owns_memory_ = true;
  aclTensor* handle_ = nullptr;
};

// Destroys its handle at the end of the scope.
template <class T, aclnnStatus (*kDestroy)(const T*)>
class Owned {
 public:
  explicit Owned(T* handle) : handle_(handle) {}
  Owned(const Owned&) = delete;
  ~Owned() { kDestroy(handle_); }
  operator T*() const { return handle_; }

 private:
  T* handle_;
};

Owned<aclScalar, aclDestroyScalar> scalar(double value, aclDataType dtype = ACL_FLOAT);
Owned<aclIntArray, aclDestroyIntArray> ints(const Sizes& values);
Owned<aclFloatArray, aclDestroyFloatArray> floats(const std::vector<float>& values);
Owned<aclTensorList, aclDestroyTensorList> list(const std::vector<const DeviceTensor*>& tensors);

}  // namespace opapi::test
