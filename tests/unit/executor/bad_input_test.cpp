// Each mistake gets CANN's status and a message that names the cause, and nothing is written.
#include <thread>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_cast.h"
#include "aclnnop/aclnn_linalg_cross.h"
#include "aclnnop/aclnn_zero.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using OwnedTensor = Owned<aclTensor, aclDestroyTensor>;

OwnedTensor describe(void* memory, const Sizes& shape, const Layout& layout = {}, aclDataType dtype = ACL_FLOAT) {
  return OwnedTensor(aclCreateTensor(shape.data(), shape.size(), dtype,
                                     layout.strides.empty() ? nullptr : layout.strides.data(), layout.offset,
                                     layout.format, shape.data(), shape.size(), memory));
}

class BadInput : public testing::Test {
 protected:
  ~BadInput() override { EXPECT_THAT(out.values(), Each(-1)); }

  aclOpExecutor* plan_add(const aclTensor* first, aclTensor* result) {
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    EXPECT_EQ(aclnnAddGetWorkspaceSize(first, x, scalar(1), result, &size, &executor), 0);
    return executor;
  }

  Npu npu;
  DeviceTensor x{ACL_FLOAT, {4}, {1, 2, 3, 4}};
  DeviceTensor out{ACL_FLOAT, {4}, {-1, -1, -1, -1}};
};

TEST_F(BadInput, NullComesBeforeOtherFaults) {
  const DeviceTensor wrong(ACL_UINT32, {4});
  EXPECT_TRUE(refused(ACLNN(npu, Add, wrong, x, nullptr, out), 161001, {"EZ1001", "aclnnAdd", "alpha", "null"}));
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  EXPECT_EQ(aclnnAddGetWorkspaceSize(x, x, scalar(1), out, nullptr, &executor), 161001);
  EXPECT_EQ(aclnnAddGetWorkspaceSize(x, x, scalar(1), out, &size, nullptr), 161001);
  EXPECT_EQ(aclnnAdd(nullptr, 0, nullptr, npu.stream), 161001);
}

TEST_F(BadInput, BadViews) {
  constexpr int64_t kHuge = int64_t{1} << 62;
  const struct {
    Sizes shape;
    Layout layout;
    const char* words;
  } cases[] = {
      {{-4}, {}, "negative size"},
      {{4}, {{-1}, 3}, "negative stride"},
      {{4}, {{1}, -1}, "negative offset"},
      {{kHuge, 4}, {}, "2^48"},
      {{kHuge, kHuge, 0}, {}, "2^48"},
      {{4}, {{kHuge}}, "2^48"},
      {{4}, {{1}, INT64_MAX}, "2^48"},
      {{4}, {{100}}, "1204 bytes needed, 16 allocated"},
      {{4}, {{1}, 100}, "416 bytes needed, 16 allocated"},
      {Sizes(9, 1), {}, "rank 8 at most, got rank 9"},
      {{3}, {}, "must broadcast"},
  };
  for (const auto& it : cases) {
    EXPECT_TRUE(refused(ACLNN(npu, Add, x, describe(x.address(), it.shape, it.layout), scalar(1), out), 161002,
                        {"other", it.words}));
  }
}

TEST_F(BadInput, OutputPastItsAllocation) {
  EXPECT_TRUE(refused(ACLNN(npu, InplaceZero, describe(out.address(), {4, 64})), 161002,
                      {"selfRef", "1024 bytes needed", "16 allocated"}));
}

TEST_F(BadInput, OutputWhoseElementsShareMemory) {
  EXPECT_TRUE(refused(ACLNN(npu, Add, x, x, scalar(1), describe(out.address(), {4}, {{0}})), 161002, {"out", "share"}));
}

TEST_F(BadInput, ShapesDtypesAndDims) {
  const DeviceTensor pair(ACL_FLOAT, {4, 2});
  const DeviceTensor integers(ACL_INT32, {4});
  EXPECT_TRUE(refused(ACLNN(npu, Add, pair, pair, scalar(1), out), 161002, {"out must have shape [4, 2], got [4]"}));
  EXPECT_TRUE(refused(ACLNN(npu, Add, x, x, scalar(1), integers), 161002, {"out", "DT_FLOAT", "DT_INT32"}));
  EXPECT_TRUE(refused(ACLNN(npu, Add, integers, integers, scalar(1.5), out), 161002, {"alpha", "DT_INT32"}));
  EXPECT_TRUE(
      refused(ACLNN(npu, LinalgCross, pair, pair, 1, pair), 161002, {"self needs size 3 at dim 1, got [4, 2]"}));
  EXPECT_TRUE(refused(ACLNN(npu, LinalgCross, pair, pair, INT64_MIN, pair), 161002, {"dim must be in [-2, 1]"}));
}

TEST_F(BadInput, MemoryThatIsNotTheDevices) {
  float host[4] = {};
  void* pinned = nullptr;
  void* freed = nullptr;
  ASSERT_EQ(aclrtMallocHost(&pinned, 16), 0);
  ASSERT_EQ(aclrtMalloc(&freed, 16, ACL_MEM_MALLOC_HUGE_FIRST), 0);
  ASSERT_EQ(aclrtFree(freed), 0);
  // A good call first, so that the bad ones meet a remembered plan.
  ASSERT_TRUE(succeeded(ACLNN(npu, InplaceZero, x)));
  EXPECT_TRUE(refused(ACLNN(npu, InplaceZero, describe(host, {4})), 161002, {"selfRef", "host memory"}));
  EXPECT_TRUE(refused(ACLNN(npu, InplaceZero, describe(pinned, {4})), 161002, {"selfRef", "pinned host memory"}));
  EXPECT_TRUE(refused(ACLNN(npu, InplaceZero, describe(freed, {4})), 161002, {"selfRef", "freed"}));
  EXPECT_TRUE(refused(ACLNN(npu, InplaceZero, describe(nullptr, {4})), 161001, {"selfRef", "null address"}));
  aclrtFreeHost(pinned);
}

TEST_F(BadInput, MemoryFreedBetweenThePhases) {
  void* memory = nullptr;
  ASSERT_EQ(aclrtMalloc(&memory, 16, ACL_MEM_MALLOC_HUGE_FIRST), 0);
  aclOpExecutor* executor = plan_add(describe(memory, {4}), out);
  ASSERT_EQ(aclrtFree(memory), 0);
  EXPECT_EQ(aclnnAdd(nullptr, 0, executor, npu.stream), 161002);
  EXPECT_THAT(recent_message(), HasSubstr("freed"));
}

TEST_F(BadInput, Workspace) {
  // The input overlaps the output in part, so it passes through the workspace.
  const DeviceTensor first(out, {1}, {{1}, 2});
  void* small = nullptr;
  uint64_t host[64];
  ASSERT_EQ(aclrtMalloc(&small, 64, ACL_MEM_MALLOC_HUGE_FIRST), 0);
  const struct {
    void* address;
    uint64_t size;
    int status;
    const char* words;
  } cases[] = {
      {nullptr, 64, 161001, "workspace must not be null"},
      {nullptr, 0, 161002, "at least the 64 bytes"},
      {small, 63, 161002, "got 63"},
      {host, 64, 161002, "workspace must be in device memory"},
      {static_cast<char*>(small) + 56, 64, 161002, "workspace must lie inside its allocation"},
  };
  for (const auto& it : cases) {
    EXPECT_EQ(aclnnAdd(it.address, it.size, plan_add(first, out), npu.stream), it.status);
    EXPECT_THAT(recent_message(), HasSubstr(it.words));
  }
  aclrtFree(small);
}

TEST_F(BadInput, SpentExecutor) {
  const DeviceTensor sum(ACL_FLOAT, {4});
  aclOpExecutor* executor = plan_add(x, sum);
  ASSERT_EQ(aclnnAdd(nullptr, 0, executor, npu.stream), 0);
  EXPECT_EQ(aclDestroyAclOpExecutor(executor), 161002);
  EXPECT_THAT(recent_message(), HasSubstr("phase 2 of aclnnAdd already consumed the executor"));

  // Its slot now holds an executor that would write `out`.
  aclOpExecutor* next = plan_add(x, out);
  EXPECT_EQ(aclnnAdd(nullptr, 0, executor, npu.stream), 161002);
  EXPECT_THAT(recent_message(), HasSubstr("phase 2 of aclnnAdd already consumed the executor"));
  EXPECT_EQ(aclDestroyAclOpExecutor(next), 0);
  EXPECT_THAT(sum.values(), ElementsAre(2, 4, 6, 8));
}

TEST_F(BadInput, DestroyedAndForeignHandles) {
  aclTensor* gone = x.describe();
  ASSERT_EQ(aclDestroyTensor(gone), 0);
  EXPECT_EQ(aclDestroyTensor(gone), 161002);
  EXPECT_TRUE(refused(ACLNN(npu, Add, gone, x, scalar(1), out), 161002, {"self", "already destroyed"}));
  EXPECT_TRUE(refused(ACLNN(npu, Add, x, static_cast<aclTensor*>(x.address()), scalar(1), out), 161002,
                      {"other must be a live aclTensor"}));
  EXPECT_TRUE(refused(ACLNN(npu, Add, x, x, reinterpret_cast<aclScalar*>(static_cast<aclTensor*>(x)), out), 161002,
                      {"alpha must be a live aclScalar"}));
}

TEST_F(BadInput, ThreadWithoutContext) {
  std::thread([&] {
    EXPECT_EQ(aclnnAdd(nullptr, 0, plan_add(x, out), npu.stream), 361001);
    EXPECT_THAT(recent_message(), testing::AllOf(HasSubstr("context"), HasSubstr("107002")));
  }).join();
}

TEST(ChipRules, Bfloat16NeedsTheNewerChips) {
  for (const std::string soc : {"Ascend910B3", "Ascend310P3", "Ascend950"}) {
    Npu npu(soc);
    const DeviceTensor self(ACL_FLOAT, {1}, {1.5});
    const DeviceTensor out(ACL_BF16, {1});
    const Outcome outcome = ACLNN(npu, Cast, self, ACL_BF16, out);
    if (soc == "Ascend310P3") {
      EXPECT_TRUE(refused(outcome, 161002, {"got DT_BFLOAT16", "DT_FLOAT, DT_FLOAT16", soc}));
    } else {
      EXPECT_THAT(out.values(), ElementsAre(1.5)) << outcome.message;
    }
  }
}

}  // namespace
}  // namespace opapi::test
