// The program's own functions as tasks of a stream.
#include <pthread.h>

#include <atomic>

#include "runtime/waiting.h"

namespace opapi::test {
namespace {

using Callbacks = WaitingTest;
OPAPI_IN_EACH_MODE(Callbacks);

using Body = std::function<void()>;

void call(void* body) { (*static_cast<Body*>(body))(); }

TEST_P(Callbacks, OneSeesEarlierResultsAndLaunchesMore) {
  uint64_t* pinned = nullptr;
  ASSERT_EQ(aclrtMallocHost(reinterpret_cast<void**>(&pinned), 8), 0);
  Body body = [&] {
    write(1, *pinned + 1, stream);
    EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 107000, "its own stream"));
  };
  write(0, 41, stream);
  ASSERT_EQ(aclrtMemcpyAsync(pinned, 8, words, 8, ACL_MEMCPY_DEVICE_TO_HOST, stream), 0);
  ASSERT_EQ(aclrtLaunchHostFunc(stream, call, &body), 0);
  ASSERT_TRUE(finishes(stream));
  EXPECT_EQ(read(1), 42);
  EXPECT_EQ(aclrtFreeHost(pinned), 0);
  EXPECT_TRUE(refused(aclrtLaunchHostFunc(stream, nullptr, nullptr), 100000, "fn"));
}

TEST_P(Callbacks, OneInAGraphRunsInEachReplay) {
  int calls = 0;
  Body body = [&] { ++calls; };
  aclmdlRI graph = nullptr;
  ASSERT_EQ(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 0);
  ASSERT_EQ(aclrtLaunchHostFunc(stream, call, &body), 0);
  ASSERT_EQ(aclmdlRICaptureEnd(stream, &graph), 0);
  for (int replay = 0; replay < 3; ++replay) EXPECT_EQ(aclmdlRIExecuteAsync(graph, stream), 0);
  ASSERT_TRUE(finishes(stream));
  EXPECT_EQ(calls, 3);
  EXPECT_EQ(aclmdlRIDestroy(graph), 0);
}

TEST_P(Callbacks, ReportsRunOnTheSubscribedThread) {
  const auto self = static_cast<uint64_t>(pthread_self());
  std::vector<std::thread::id> callers;
  Body body = [&] { callers.push_back(std::this_thread::get_id()); };
  EXPECT_TRUE(refused(aclrtLaunchCallback(call, &body, ACL_CALLBACK_BLOCK, stream), 107015, "aclrtSubscribeReport"));
  EXPECT_EQ(aclrtProcessReport(1), 107012);
  ASSERT_EQ(aclrtSubscribeReport(self, stream), 0);
  EXPECT_TRUE(refused(aclrtSubscribeReport(self + 1, stream), 107011, "already"));
  EXPECT_EQ(aclrtProcessReport(1), 507012);

  ASSERT_EQ(aclrtLaunchCallback(call, &body, ACL_CALLBACK_NO_BLOCK, stream), 0);
  EXPECT_TRUE(finishes(stream));
  ASSERT_EQ(aclrtLaunchCallback(call, &body, ACL_CALLBACK_BLOCK, stream), 0);
  EXPECT_TRUE(is_blocked(stream));
  EXPECT_EQ(aclrtProcessReport(kLongMs) + aclrtProcessReport(kLongMs), 0);
  EXPECT_TRUE(finishes(stream));
  EXPECT_EQ(callers, std::vector(2, std::this_thread::get_id()));
  EXPECT_TRUE(refused(aclrtUnSubscribeReport(self + 1, stream), 107012, "threadId"));
  EXPECT_EQ(aclrtUnSubscribeReport(self, stream), 0);
}

TEST_P(Callbacks, HostFunctionsRunOnTheirSubscribedThreadToo) {
  const auto self = static_cast<uint64_t>(pthread_self());
  std::thread::id caller;
  Body body = [&] { caller = std::this_thread::get_id(); };
  ASSERT_EQ(aclrtSubscribeHostFunc(self, stream), 0);
  ASSERT_EQ(aclrtLaunchHostFunc(stream, call, &body), 0);
  EXPECT_TRUE(is_blocked(stream));
  EXPECT_TRUE(refused(aclrtProcessReport(0), 100000, "timeout"));
  EXPECT_EQ(aclrtProcessHostFunc(kLongMs), 0);
  EXPECT_TRUE(finishes(stream));
  EXPECT_EQ(caller, std::this_thread::get_id());
  EXPECT_EQ(aclrtUnSubscribeHostFunc(self, stream), 0);
}

}  // namespace
}  // namespace opapi::test
