// Each mistake of a host program is caught under OPAPI_CHECK=1, and its corrected twin passes.
#include <limits>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_convolution.h"
#include "aclnnop/aclnn_matmul.h"
#include "aclnnop/aclnn_reduce_sum.h"
#include "aclnnop/aclnn_rotary_position_embedding.h"
#include "aclnnop/aclnn_zero.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using OwnedTensor = Owned<aclTensor, aclDestroyTensor>;

// The parameter says whether the program has the mistake.
class HostMistake : public testing::TestWithParam<bool> {
 protected:
  HostMistake() { EXPECT_EQ(aclrtCreateStream(&other_stream), 0); }
  ~HostMistake() override { aclrtDestroyStream(other_stream); }

  static bool faulty() { return GetParam(); }

  static void launch_add(aclTensor* first, aclTensor* second, aclTensor* sum, aclrtStream stream) {
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    ASSERT_EQ(aclnnAddGetWorkspaceSize(first, second, scalar(1), sum, &size, &executor), 0);
    ASSERT_EQ(aclnnAdd(nullptr, 0, executor, stream), 0);
  }

  static void* allocate(size_t bytes) {
    void* memory = nullptr;
    EXPECT_EQ(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST), 0);
    return memory;
  }

  static OwnedTensor floats_at(void* memory, int64_t count) {
    return OwnedTensor(aclCreateTensor(&count, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &count, 1, memory));
  }

  static void expect_verdict(const Outcome& outcome, const std::vector<std::string>& words) {
    EXPECT_TRUE(faulty() ? refused(outcome, 507035, words) : succeeded(outcome));
    EXPECT_EQ(aclrtSynchronizeDevice(), 0) << "a finding comes back once";
  }

  static void expect_verdict_at_sync(const std::vector<std::string>& words) {
    const int status = aclrtSynchronizeDevice();
    expect_verdict({status, recent_message()}, words);
  }

  ScopedVariable checking{"OPAPI_CHECK", "1"};
  Npu npu;
  aclrtStream other_stream = nullptr;
  DeviceTensor a{ACL_FLOAT, {2}, {1, 2}};
  DeviceTensor b{ACL_FLOAT, {2}, {3, 4}};
  DeviceTensor out{ACL_FLOAT, {2}};
};

INSTANTIATE_TEST_SUITE_P(, HostMistake, testing::Bool(), [](const auto& it) { return it.param ? "Faulty" : "Twin"; });

TEST_P(HostMistake, BlockingCopyBeforeTheSync) {
  launch_add(a, b, out, npu.stream);
  if (!faulty()) aclrtSynchronizeStream(npu.stream);
  out.values();
  expect_verdict_at_sync({"result read before its sync", "aclrtMemcpy reads src", "aclnnAdd on stream", "writes out"});
}

TEST_P(HostMistake, BlockingCopyBeforeTheSyncOfTheNullStream) {
  launch_add(a, b, out, nullptr);
  if (!faulty()) aclrtSynchronizeStream(nullptr);
  out.values();
  expect_verdict_at_sync({"result read before its sync", "aclnnAdd on stream"});
}

TEST_P(HostMistake, PinnedResultArrivesOnlyWithTheSync) {
  float* pinned = nullptr;
  ASSERT_EQ(aclrtMallocHost(reinterpret_cast<void**>(&pinned), 8), 0);
  pinned[0] = pinned[1] = -1;
  launch_add(a, b, out, npu.stream);
  ASSERT_EQ(aclrtMemcpyAsync(pinned, 8, out.address(), 8, ACL_MEMCPY_DEVICE_TO_HOST, npu.stream), 0);
  aclrtSynchronizeStream(faulty() ? other_stream : npu.stream);
  EXPECT_EQ(pinned[0], faulty() ? -1 : 4);
  EXPECT_EQ(aclrtSynchronizeStream(npu.stream), 0);
  EXPECT_THAT(std::vector(pinned, pinned + 2), ElementsAre(4, 6));
  aclrtFreeHost(pinned);
}

TEST_P(HostMistake, InputOverwrittenBeforeTheSync) {
  aclrtEvent done = nullptr;
  aclrtCreateEvent(&done);
  launch_add(a, b, out, npu.stream);
  aclrtRecordEvent(done, npu.stream);
  if (!faulty()) aclrtSynchronizeEvent(done);
  aclrtMemset(b.address(), 8, 0, 8);
  expect_verdict_at_sync({"memory overwritten while in use", "aclrtMemset", "reads other"});
  aclrtDestroyEvent(done);
}

TEST_P(HostMistake, RaceBetweenStreams) {
  aclrtEvent ready = nullptr;
  aclrtCreateEvent(&ready);
  if (faulty()) aclrtRecordEvent(ready, npu.stream);
  launch_add(a, b, out, npu.stream);
  if (!faulty()) aclrtRecordEvent(ready, npu.stream);
  aclrtStreamWaitEvent(other_stream, ready);
  launch_add(out, out, a, other_stream);
  expect_verdict_at_sync({"race between streams", "reads self", "writes out", "bytes 0 to 8"});
  aclrtDestroyEvent(ready);
}

TEST_P(HostMistake, StreamsThatWriteInterleavedColumns) {
  const DeviceTensor matrix(ACL_FLOAT, {2, 2});
  launch_add(a, b, DeviceTensor(matrix, {2}, {{2}, 0}), npu.stream);
  launch_add(a, b, DeviceTensor(matrix, {2}, {{faulty() ? 1 : 2}, 1}), other_stream);
  expect_verdict_at_sync({"race between streams", "bytes 8 to 12"});
}

TEST_P(HostMistake, WorkspaceFreedBeforeTheSync) {
  const DeviceTensor many(ACL_FLOAT, {1 << 18});
  const DeviceTensor sum(ACL_FLOAT, {});
  uint64_t size = 0;
  void* workspace = nullptr;
  for (int call = 0; call < 2; ++call) {  // One stream may use a workspace again at once.
    aclOpExecutor* executor = nullptr;
    ASSERT_EQ(aclnnReduceSumGetWorkspaceSize(many, ints({0}), false, ACL_FLOAT, sum, &size, &executor), 0);
    if (workspace == nullptr) workspace = allocate(size);
    ASSERT_EQ(aclnnReduceSum(workspace, size, executor, npu.stream), 0);
  }
  if (!faulty()) aclrtSynchronizeStream(npu.stream);
  EXPECT_EQ(aclrtFree(workspace), 0);
  expect_verdict_at_sync({"memory freed while in use", "aclrtFree", "aclnnReduceSum uses workspace"});
}

TEST_P(HostMistake, InputOnlyPartlyWritten) {
  void* memory = allocate(8);
  aclrtMemcpy(memory, 8, a.address(), faulty() ? 2 : 8, ACL_MEMCPY_DEVICE_TO_DEVICE);
  expect_verdict(ACLNN(npu, Add, a, floats_at(memory, 2), scalar(1), out),
                 {"device memory read but never written", "aclnnAdd reads other", "bytes 2 to 8"});
  aclrtFree(memory);
}

TEST_P(HostMistake, ResultCopiedBackThatNothingWrote) {
  void* memory = allocate(8);
  float host[2];
  if (!faulty()) ACLNN(npu, InplaceZero, floats_at(memory, 2));
  aclrtMemcpy(host, 8, memory, 8, ACL_MEMCPY_DEVICE_TO_HOST);
  expect_verdict_at_sync({"device memory read but never written", "aclrtMemcpy reads src"});
  aclrtFree(memory);
}

TEST_P(HostMistake, HostDereferencesDeviceMemory) {
  const double second = faulty() ? static_cast<volatile float*>(a.address())[1] : a.values()[1];
  EXPECT_EQ(second, 2);
  expect_verdict_at_sync({"device memory dereferenced by the host", "bytes 4 to 5"});
}

TEST_P(HostMistake, OutputShiftedAgainstItsInput) {
  const DeviceTensor row(ACL_FLOAT, {4}, {1, 2, 3, 4});
  expect_verdict(
      ACLNN(npu, Add, DeviceTensor(row, {2}, {}), b, scalar(1), DeviceTensor(row, {2}, {{1}, faulty() ? 1 : 0})),
      {"unsafe overlap", "aclnnAdd: self and out overlap", "bytes 4 to 8"});
}

TEST_P(HostMistake, RotationInPlaceOnAView) {
  const Sizes shape = {1, 2, 1, 4};
  const DeviceTensor x(ACL_FLOAT, shape, {1, 2, 3, 4, 1, 2, 3, 4}, {{16, 8, 8, 1}});
  const DeviceTensor zeros(ACL_FLOAT, shape);
  const DeviceTensor ones(ACL_FLOAT, shape, Values(8, 1));
  const DeviceTensor apart(ACL_FLOAT, shape);
  const DeviceTensor& result = faulty() ? x : apart;
  expect_verdict(ACLNN(npu, RotaryPositionEmbedding, x, zeros, ones, 0, result), {"x and out overlap"});
  if (faulty()) return;
  EXPECT_THAT(result.values(), ElementsAre(-3, -4, 1, 2, -3, -4, 1, 2));
}

TEST_P(HostMistake, CubeMathTypeOverflowsFp16) {
  const DeviceTensor left(ACL_FLOAT, {1, 2}, {70000, 1});
  const DeviceTensor right(ACL_FLOAT, {2, 1}, {1, 1});
  const DeviceTensor product(ACL_FLOAT, {1, 1});
  const Outcome outcome = ACLNN(npu, Matmul, left, right, product, faulty() ? 2 : 0);
  EXPECT_TRUE(succeeded(outcome)) << "it is only a warning";
  EXPECT_THAT(product.values(), ElementsAre(faulty() ? std::numeric_limits<double>::infinity() : 70001));
  const std::string warning = "fp16 overflow: aclnnMatmul: cubeMathType rounds self to fp16, where its 70000";
  EXPECT_EQ(outcome.log.find(warning) != std::string::npos, faulty()) << outcome.log;
}

TEST_P(HostMistake, CubeMathTypeOverflowsFp16InAConvolution) {
  const DeviceTensor input(ACL_FLOAT, {1, 1, 2}, {1, 1}, {.format = ACL_FORMAT_NCL});
  const DeviceTensor weight(ACL_FLOAT, {1, 1, 2}, {70000, 1}, {.format = ACL_FORMAT_NCL});
  const DeviceTensor sum(ACL_FLOAT, {1, 1, 1}, {}, {.format = ACL_FORMAT_NCL});
  const Outcome outcome = ACLNN(npu, Convolution, input, weight, nullptr, ints({1}), ints({0}), ints({1}), false,
                                ints({0}), 1, sum, faulty() ? 2 : 0);
  EXPECT_THAT(sum.values(), ElementsAre(faulty() ? std::numeric_limits<double>::infinity() : 70001));
  const std::string warning = "fp16 overflow: aclnnConvolution: cubeMathType rounds weight to fp16, where its 70000";
  EXPECT_EQ(outcome.log.find(warning) != std::string::npos, faulty()) << outcome.log;
}

TEST_P(HostMistake, ViewReachesIntoThePadding) {
  const Outcome outcome = ACLNN(npu, InplaceZero, floats_at(out.address(), faulty() ? 3 : 2));
  EXPECT_TRUE(faulty() ? refused(outcome, 161002, {"12 bytes needed, 8 allocated"}) : succeeded(outcome));
}

TEST_P(HostMistake, ReplayedGraphIsCheckedToo) {
  aclmdlRI graph = nullptr;
  aclmdlRICaptureBegin(npu.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
  launch_add(a, b, out, npu.stream);
  aclmdlRICaptureEnd(npu.stream, &graph);
  aclmdlRIExecuteAsync(graph, npu.stream);
  if (!faulty()) aclrtSynchronizeStream(npu.stream);
  EXPECT_THAT(out.values(), ElementsAre(4, 6));
  expect_verdict_at_sync({"result read before its sync", "aclnnAdd"});
  aclmdlRIDestroy(graph);
}

TEST_P(HostMistake, ReplayOnMemoryThatWasFreed) {
  for (const char* level : {"0", "1"}) {
    const ScopedVariable either_mode("OPAPI_CHECK", level);
    aclFinalize();
    ASSERT_EQ(aclInit(nullptr), 0);
    aclmdlRI graph = nullptr;
    void* memory = allocate(4 << 20);
    aclmdlRICaptureBegin(npu.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    launch_add(a, b, floats_at(memory, 2), npu.stream);
    aclmdlRICaptureEnd(npu.stream, &graph);
    if (faulty()) aclrtFree(memory);
    for (int block = 0; block < 200; ++block) aclrtFree(allocate((8 + block) << 20));
    aclmdlRIExecuteAsync(graph, npu.stream);
    const Outcome outcome{aclrtSynchronizeStream(npu.stream), recent_message()};
    EXPECT_TRUE(faulty() ? refused(outcome, 507011, {"aclnnAdd: out", "freed"}) : succeeded(outcome));
    aclmdlRIDestroy(graph);
    if (!faulty()) aclrtFree(memory);
  }
}

TEST(Leaks, AreSummedUpAtFinalize) {
  const ScopedVariable checking("OPAPI_CHECK", "1");
  aclTensorList* both = nullptr;
  void* memory = nullptr;
  {
    const Npu npu;
    const DeviceTensor tensor(ACL_FLOAT, {1});
    aclTensor* members[] = {tensor.describe(), tensor.describe()};
    both = aclCreateTensorList(members, 2);
    aclrtMalloc(&memory, 100, ACL_MEM_MALLOC_HUGE_FIRST);
  }
  EXPECT_THAT(recent_message(), AllOf(HasSubstr("2 aclTensor, 1 aclTensorList"), HasSubstr("in 1 allocations")));
  aclDestroyTensorList(both);
  aclrtFree(memory);
  EXPECT_THAT(recent_message(), HasSubstr("free after reset"));
  { const Npu npu; }
  EXPECT_EQ(recent_message(), "");
}

}  // namespace
}  // namespace opapi::test
