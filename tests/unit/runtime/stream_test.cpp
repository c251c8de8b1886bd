// Contexts, streams and events.
#include "runtime/fixture.h"

namespace opapi::test {
namespace {

using Contexts = RuntimeTest;
using Streams = RuntimeTest;
using Events = RuntimeTest;

TEST_F(Contexts, AThreadHasNoneUntilItIsGivenOne) {
  aclrtContext context = nullptr;
  ASSERT_EQ(aclrtGetCurrentContext(&context), 0);
  char* memory = allocate(8);
  on_another_thread([&] {
    void* result = nullptr;
    EXPECT_TRUE(refused(aclrtMalloc(&result, 8, ACL_MEM_MALLOC_HUGE_FIRST), 107002, "aclrtSetDevice"));
    EXPECT_TRUE(refused(aclrtCreateStream(&result), 107002, "no context"));
    EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 107002, "no context"));
    EXPECT_TRUE(refused(aclrtMemsetAsync(memory, 8, 0, 8, stream), 107002, "no context"));
    EXPECT_EQ(result, nullptr);
    EXPECT_EQ(aclrtSetCurrentContext(context), 0);
    EXPECT_EQ(aclrtMemsetAsync(memory, 8, 0, 8, stream), 0);
  });
}

TEST_F(Contexts, ResetIsCountedAndLeavesThingsToDestroy) {
  char* memory = allocate(8);
  aclrtEvent event = nullptr;
  int32_t device = -1;
  ASSERT_EQ(aclrtCreateEvent(&event), 0);
  ASSERT_EQ(aclrtSetDevice(0), 0);
  EXPECT_EQ(aclrtResetDevice(0), 0);
  EXPECT_EQ(aclrtGetDevice(&device), 0);
  EXPECT_EQ(aclrtResetDevice(0), 0);
  EXPECT_TRUE(refused(aclrtGetDevice(&device), 107002, "device was reset"));
  EXPECT_EQ(aclrtDestroyStream(stream), 0);
  EXPECT_EQ(aclrtDestroyEvent(event), 0);
  EXPECT_EQ(aclrtFree(memory), 0);
}

TEST_F(Contexts, OwnTheirStreams) {
  char* memory = allocate(8);
  aclrtContext first = nullptr;
  aclrtContext second = nullptr;
  int32_t device = -1;
  ASSERT_EQ(aclrtGetCurrentContext(&first), 0);
  ASSERT_EQ(aclrtCreateContext(&second, 1), 0);
  EXPECT_EQ(aclrtGetDevice(&device), 0);
  EXPECT_EQ(device, 1);
  EXPECT_TRUE(refused(aclrtMemsetAsync(memory, 8, 0, 8, stream), 107003, "current context"));
  EXPECT_EQ(aclrtSynchronizeStream(stream), 0);
  EXPECT_TRUE(refused(aclrtDestroyContext(first), 107000, "aclrtCreateContext"));
  EXPECT_EQ(aclrtDestroyContext(second), 0);
  EXPECT_TRUE(refused(aclrtSynchronizeDevice(), 107002, "context was destroyed"));
  EXPECT_TRUE(refused(aclrtSetCurrentContext(second), 107002, "already destroyed"));
}

TEST_F(Streams, AFaultComesBackOnceFromItsOwnStream) {
  bool later_ran = false;
  launch_fault(stream, "first");
  launch_fault(stream, "second");
  launch(stream, [&] { later_ran = true; });
  EXPECT_EQ(aclrtSynchronizeStream(nullptr), 0);
  EXPECT_TRUE(refused(aclrtSynchronizeStreamWithTimeout(stream, 60000), 507035, "first"));
  EXPECT_TRUE(later_ran);
  EXPECT_EQ(aclrtSynchronizeStream(stream), 0);

  launch_fault(nullptr, "on the default stream");
  EXPECT_TRUE(refused(aclrtSynchronizeDevice(), 507035, "on the default stream"));
  EXPECT_EQ(aclrtSynchronizeDevice(), 0);
}

TEST_F(Streams, StopOnFailureSkipsLaterTasks) {
  ASSERT_EQ(aclrtSetStreamFailureMode(stream, ACL_STOP_ON_FAILURE), 0);
  launch_fault(stream, "stop");
  launch(stream, [] { ADD_FAILURE() << "ran after a fault"; });
  EXPECT_EQ(aclrtSynchronizeStream(stream), 507035);
}

TEST_F(Streams, KeepTheirAttributes) {
  for (const auto& [attribute, asked, kept] : {std::tuple{ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK, 1U, 1U},
                                               {ACL_STREAM_ATTR_USER_CUSTOM_TAG, 77, 77},
                                               {ACL_STREAM_ATTR_CACHE_OP_INFO, 1, 1},
                                               {ACL_STREAM_ATTR_PRIORITY, 8, 7}}) {
    aclrtStreamAttrValue value{.reserve = {9}};
    EXPECT_EQ(aclrtGetStreamAttribute(stream, attribute, &value), 0);
    EXPECT_EQ(value.reserve[0], 0);
    value.reserve[0] = asked;
    EXPECT_EQ(aclrtSetStreamAttribute(stream, attribute, &value), 0);
    EXPECT_EQ(aclrtGetStreamAttribute(stream, attribute, &value), 0);
    EXPECT_EQ(value.reserve[0], kept);
  }
  aclrtStreamAttrValue two{.cacheOpInfoSwitch = 2};
  EXPECT_TRUE(refused(aclrtSetStreamAttribute(stream, ACL_STREAM_ATTR_CACHE_OP_INFO, &two), 107000, "0 or 1"));
  EXPECT_TRUE(refused(aclrtSetStreamAttribute(stream, aclrtStreamAttr{6}, &two), 107000, "stmAttrType"));
}

TEST_F(Streams, BadHandlesAreRefused) {
  aclrtStream other = nullptr;
  ASSERT_EQ(aclrtCtxGetCurrentDefaultStream(&other), 0);
  EXPECT_TRUE(refused(aclrtDestroyStream(other), 107000, "default stream"));
  EXPECT_TRUE(refused(aclrtDestroyStream(nullptr), 100000, "null"));
  EXPECT_TRUE(refused(aclrtSynchronizeStream(&other), 107003, "never was one"));
  EXPECT_TRUE(refused(aclrtCreateStreamWithConfig(&other, 0, 0x1000), 207000, "flag"));
  ASSERT_EQ(aclrtCreateStreamWithConfig(&other, 0, ACL_STREAM_FAST_SYNC), 0);
  launch_fault(other, "never collected");
  EXPECT_EQ(aclrtDestroyStream(other), 0);
  EXPECT_TRUE(refused(aclrtSynchronizeStream(other), 107003, "already destroyed"));
  ASSERT_EQ(aclrtCreateStream(&other), 0);
  EXPECT_EQ(aclrtSynchronizeStream(other), 0);
  EXPECT_EQ(aclrtDestroyStream(other), 0);
}

TEST_F(Streams, ThreadsThatShareOneTakeTurns) {
  int count = 0;
  std::atomic<int> faults = 0;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      aclrtSetDevice(0);
      for (int i = 0; i < 2000; ++i) {
        launch(nullptr, [&] { check(++count != 5000, 507035, "once"); });
        faults += aclrtSynchronizeStream(nullptr) != 0;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(count, 8000);
  EXPECT_EQ(faults, 1);
}

TEST_F(Streams, ALaunchOnABusyStreamReturnsAtOnceAndKeepsItsPlace) {
  std::string order;
  launch(stream, [&] {
    on_another_thread([&] {
      aclrtSetDevice(0);
      launch(stream, [&] { order += "b"; });
    });
    order += "a";
  });
  // The first may begin before the second task is launched.
  EXPECT_EQ(aclrtSynchronizeStream(stream) + aclrtSynchronizeStream(stream), 0);
  EXPECT_EQ(order, "ab");
}

TEST_F(Streams, AQuerySeesAnotherThreadsRunningTask) {
  aclrtStreamStatus status = ACL_STREAM_STATUS_RESERVED;
  launch(stream, [&] {
    on_another_thread([&] {
      aclrtSetDevice(0);
      aclrtStreamQuery(stream, &status);
    });
  });
  EXPECT_EQ(aclrtSynchronizeStream(stream), 0);
  EXPECT_EQ(status, ACL_STREAM_STATUS_NOT_READY);
  EXPECT_EQ(aclrtStreamQuery(stream, &status), 0);
  EXPECT_EQ(status, ACL_STREAM_STATUS_COMPLETE);
}

TEST_F(Events, TimeTheWorkBetweenThemAndCarryItsFault) {
  aclrtEvent start = nullptr;
  aclrtEvent end = nullptr;
  float ms = 0;
  ASSERT_EQ(aclrtCreateEvent(&start), 0);
  ASSERT_EQ(aclrtCreateEventWithFlag(&end, ACL_EVENT_TIME_LINE | ACL_EVENT_SYNC), 0);
  EXPECT_EQ(aclrtRecordEvent(start, stream), 0);
  EXPECT_TRUE(refused(aclrtEventElapsedTime(&ms, start, end), 107006, "endEvent must be recorded"));
  launch(stream, [] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); });
  launch_fault(stream, "between");
  EXPECT_EQ(aclrtRecordEvent(end, stream), 0);
  EXPECT_EQ(aclrtStreamWaitEvent(nullptr, end), 0);

  EXPECT_EQ(aclrtSynchronizeEvent(start), 0);
  EXPECT_TRUE(refused(aclrtSynchronizeEvent(end), 507035, "between"));
  EXPECT_EQ(aclrtSynchronizeStream(stream), 0);
  aclrtEventRecordedStatus status = ACL_EVENT_RECORDED_STATUS_NOT_READY;
  EXPECT_EQ(aclrtQueryEventStatus(end, &status), 0);
  EXPECT_EQ(status, ACL_EVENT_RECORDED_STATUS_COMPLETE);
  EXPECT_EQ(aclrtEventElapsedTime(&ms, start, end), 0);
  EXPECT_GE(ms, 2);
  EXPECT_EQ(aclrtEventElapsedTime(&ms, end, start), 0);
  EXPECT_LE(ms, -2);
  EXPECT_EQ(aclrtResetEvent(start, stream), 0);
  EXPECT_EQ(aclrtEventElapsedTime(&ms, start, end), 107006);

  EXPECT_EQ(aclrtDestroyEvent(start), 0);
  EXPECT_EQ(aclrtDestroyEvent(end), 0);
  EXPECT_TRUE(refused(aclrtRecordEvent(end, stream), 107017, "already destroyed"));
  EXPECT_TRUE(refused(aclrtSynchronizeEvent(stream), 107017, "never was one"));
}

TEST_F(Events, KeepTheirFlags) {
  aclrtEvent timer = nullptr;
  aclrtEvent reusable = nullptr;
  aclrtEventRecordedStatus status{};
  float ms = 0;
  ASSERT_EQ(aclrtCreateEventWithFlag(&timer, ACL_EVENT_TIME_LINE), 0);
  ASSERT_EQ(aclrtCreateEventExWithFlag(&reusable, ACL_EVENT_SYNC), 0);
  EXPECT_TRUE(refused(aclrtStreamWaitEvent(stream, timer), 207000, "ACL_EVENT_SYNC"));
  EXPECT_TRUE(refused(aclrtResetEvent(timer, stream), 207000, "ACL_EVENT_SYNC"));
  EXPECT_TRUE(refused(aclrtResetEvent(reusable, stream), 207000, "aclrtCreateEventExWithFlag"));
  EXPECT_TRUE(refused(aclrtStreamWaitEventWithTimeout(stream, reusable, -1), 100000, "timeout"));
  EXPECT_TRUE(refused(aclrtRecordEventWithFlag(reusable, stream, ACL_EVENT_RECORD_EXTERNAL), 107029, "capture"));
  EXPECT_EQ(aclrtQueryEventStatus(timer, &status), 0);
  EXPECT_EQ(status, ACL_EVENT_RECORDED_STATUS_NOT_READY);
  EXPECT_EQ(aclrtQueryEventStatus(reusable, &status), 0);
  EXPECT_EQ(status, ACL_EVENT_RECORDED_STATUS_COMPLETE);
  EXPECT_EQ(aclrtRecordEvent(timer, stream) + aclrtRecordEvent(reusable, stream), 0);
  EXPECT_TRUE(refused(aclrtEventElapsedTime(&ms, timer, reusable), 107006, "endEvent must have the flag"));
  EXPECT_EQ(aclrtDestroyEvent(timer) + aclrtDestroyEvent(reusable), 0);
}

}  // namespace
}  // namespace opapi::test
