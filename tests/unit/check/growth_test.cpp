// The observers at sizes where the host's limits show.
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "support/kernel_launch.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::HasSubstr;

void write_answer(int32_t* out) { *out = 42; }

TEST(Checker, Holds300000Allocations) {
  const ScopedVariable checking("OPAPI_CHECK", "1");
  const Npu npu;
  std::vector<void*> blocks(300000);
  for (void*& block : blocks) ASSERT_EQ(aclrtMalloc(&block, 64, ACL_MEM_MALLOC_HUGE_FIRST), 0);
  int32_t value = 0;
  EXPECT_EQ(aclrtMemcpy(&value, 4, blocks.back(), 4, ACL_MEMCPY_DEVICE_TO_HOST), 0);
  EXPECT_EQ(aclrtSynchronizeDevice(), 507035);
  EXPECT_THAT(recent_message(), HasSubstr("never written"));

  for (void* block : {blocks.front(), blocks.back()}) {
    launch_kernel<write_answer>(1, nullptr, static_cast<int32_t*>(block));
    EXPECT_EQ(aclrtSynchronizeStream(nullptr), 0);
    EXPECT_EQ(aclrtMemcpy(&value, 4, block, 4, ACL_MEMCPY_DEVICE_TO_HOST), 0);
    EXPECT_EQ(value, 42);
  }
  EXPECT_EQ(aclrtSynchronizeDevice(), 0) << recent_message();
  for (void* block : blocks) ASSERT_EQ(aclrtFree(block), 0);
}

TEST(Checker, DeliversManyQueuedCopiesAtTheSync) {
  constexpr int64_t kCopies = 50000;
  const ScopedVariable checking("OPAPI_CHECK", "1");
  const Npu npu;
  Values numbers(kCopies);
  std::iota(numbers.begin(), numbers.end(), 1);
  const DeviceTensor source(ACL_DOUBLE, {kCopies}, numbers);
  double* pinned = nullptr;
  ASSERT_EQ(aclrtMallocHost(reinterpret_cast<void**>(&pinned), 8 * kCopies), 0);
  std::fill_n(pinned, kCopies, 0);
  for (int64_t at = 0; at < kCopies; ++at) {
    const double* from = static_cast<double*>(source.address()) + at;
    ASSERT_EQ(aclrtMemcpyAsync(pinned + at, 8, from, 8, ACL_MEMCPY_DEVICE_TO_HOST, npu.stream), 0);
  }
  EXPECT_EQ(pinned[kCopies - 1], 0);
  EXPECT_EQ(aclrtSynchronizeStream(npu.stream), 0);
  EXPECT_EQ(Values(pinned, pinned + kCopies), numbers);
  aclrtFreeHost(pinned);
}

TEST(Trace, OneThatRunsOutOfRoomWarnsAndStaysWhole) {
  const std::string path = testing::TempDir() + "opapi-full-trace-" + std::to_string(getpid());
  const ScopedVariable tracing("OPAPI_TRACE", path);
  const Npu npu;
  const DeviceTensor tensor(ACL_FLOAT, {1});
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1024, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  for (int fill = 0; fill < 50; ++fill) aclrtMemset(tensor.address(), 4, 0, 4);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_THAT(recent_message(), HasSubstr("the trace is incomplete"));
  std::ifstream file(path);
  EXPECT_THAT(std::string(std::istreambuf_iterator<char>(file), {}), testing::EndsWith("}\n]}\n"));
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace opapi::test
