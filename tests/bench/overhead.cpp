// Measures what a call costs apart from its work: time, memory that stays behind, and CPU time while idle.
#include <acl/acl.h>
#include <aclnnop/aclnn_add.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <fstream>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/bench/device.h"
#include "tests/bench/timing.h"

namespace opapi::bench {
namespace {

// out = ones + 2 * ones
class Addition {
 public:
  Addition(int64_t count, aclrtStream stream) : values_(count, 1.0F), stream_(stream) {
    for (int i = 0; i < kTensors; ++i) {
      check(aclrtMalloc(&data_[i], bytes(), ACL_MEM_MALLOC_HUGE_FIRST));
      check(aclrtMemcpy(data_[i], bytes(), values_.data(), bytes(), ACL_MEMCPY_HOST_TO_DEVICE));
      tensors_[i] = aclCreateTensor(&count, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &count, 1, data_[i]);
    }
    float two = 2;
    alpha_ = aclCreateScalar(&two, ACL_FLOAT);
  }
  Addition(const Addition&) = delete;
  Addition& operator=(const Addition&) = delete;

  ~Addition() {
    aclDestroyScalar(alpha_);
    for (int i = 0; i < kTensors; ++i) {
      aclDestroyTensor(tensors_[i]);
      aclrtFree(data_[i]);
    }
  }

  aclOpExecutor* plan() const {
    uint64_t workspace_size = 0;
    aclOpExecutor* executor = nullptr;
    check(aclnnAddGetWorkspaceSize(tensors_[0], tensors_[1], alpha_, tensors_[2], &workspace_size, &executor));
    return executor;
  }

  void launch(aclOpExecutor* executor) const { check(aclnnAdd(nullptr, 0, executor, stream_)); }

  void run(aclOpExecutor* executor) const {
    launch(executor);
    check(aclrtSynchronizeStream(stream_));
  }

  void check_result() {
    check(aclrtMemcpy(values_.data(), bytes(), data_[2], bytes(), ACL_MEMCPY_DEVICE_TO_HOST));
    if (values_ != std::vector<float>(values_.size(), 3.0F)) throw std::runtime_error("the sum is wrong");
  }

 private:
  static constexpr int kTensors = 3;

  size_t bytes() const { return values_.size() * sizeof(float); }

  std::vector<float> values_;
  aclrtStream stream_;
  void* data_[kTensors] = {};
  aclTensor* tensors_[kTensors] = {};
  aclScalar* alpha_ = nullptr;
};

double resident_bytes() {
  double total_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

// After a launch that is large enough to wake every worker.
double idle_cpu_share(aclrtStream stream) {
  const Addition large(int64_t{1} << 22, stream);
  large.run(large.plan());
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const std::chrono::duration<double> pause(0.5);
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(pause);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / pause.count();
}

double replay_seconds(const Addition& addition, aclrtStream stream) {
  constexpr int kLength = 100;
  aclmdlRI graph = nullptr;
  check(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  for (int i = 0; i < kLength; ++i) addition.launch(addition.plan());
  check(aclmdlRICaptureEnd(stream, &graph));
  const double seconds = best_seconds(50, 200, [&] {
    check(aclmdlRIExecuteAsync(graph, stream));
    check(aclrtSynchronizeStream(stream));
  });
  check(aclmdlRIDestroy(graph));
  return seconds / kLength;
}

void report(aclrtStream stream) {
  constexpr int kRounds = 50;
  constexpr int kCalls = 20'000;
  Addition small(16, stream);
  const auto one_shot = [&] { small.run(small.plan()); };
  best_seconds(1, kCalls, one_shot);
  resident_bytes();  // Its first use loads code.
  const double resident_before = resident_bytes();
  const double one_shot_seconds = best_seconds(kRounds, kCalls, one_shot);
  const double growth = resident_bytes() - resident_before;

  aclOpExecutor* executor = small.plan();
  check(aclSetAclOpExecutorRepeatable(executor));
  const double repeatable_seconds = best_seconds(kRounds, kCalls, [&] { small.run(executor); });
  check(aclDestroyAclOpExecutor(executor));
  const double replayed_seconds = replay_seconds(small, stream);
  small.check_result();
  std::printf(
      "{\"one_shot_ns\": %g, \"repeatable_ns\": %g, \"replay_ns\": %g, \"growth_bytes\": %g, \"idle_cpu_share\": %g}\n",
      one_shot_seconds * 1e9, repeatable_seconds * 1e9, replayed_seconds * 1e9, growth, idle_cpu_share(stream));
}

}  // namespace
}  // namespace opapi::bench

int main() { opapi::bench::on_a_stream(opapi::bench::report); }
