// Contexts, streams and events.
#include "runtime/config/environment.h"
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
  EXPECT_TRUE(refused(aclrtResetDevice(0), 507007, "reset already"));
  EXPECT_TRUE(refused(aclrtResetDeviceForce(0), 507007, "reset already"));
  EXPECT_EQ(aclrtDestroyStream(stream), 0);
  EXPECT_EQ(aclrtDestroyEvent(event), 0);
  EXPECT_EQ(aclrtFree(memory), 0);
}

TEST_F(Contexts, AResetReleasesStreamsAndTheirCaptures) {
  char* memory = allocate(8);
  int32_t active = -1;
  ASSERT_EQ(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 0);
  ASSERT_EQ(aclrtResetDeviceForce(0) + aclrtGetPrimaryCtxState(0, nullptr, &active), 0);
  EXPECT_EQ(active, 0);
  ASSERT_EQ(aclrtSetDevice(0) + aclrtGetPrimaryCtxState(0, nullptr, &active), 0);
  EXPECT_EQ(active, 1);
  EXPECT_TRUE(refused(aclrtMemsetAsync(memory, 8, 0, 8, stream), 107003, "released"));
  EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 107003, "released"));
  EXPECT_EQ(aclrtMemset(memory, 8, 0, 8), 0);
}

TEST_F(Contexts, ThreadsMaySetAndResetOneDeviceAtOnce) {
  const auto work = [] {
    for (int turn = 0; turn < 200; ++turn) {
      aclrtStream own = nullptr;
      ASSERT_EQ(aclrtSetDevice(1) + aclrtCreateStream(&own), 0);
      ASSERT_EQ(aclrtSynchronizeStream(own) + aclrtSynchronizeStream(nullptr), 0);
      ASSERT_EQ(aclrtDestroyStream(own) + aclrtResetDevice(1), 0);
    }
  };
  const std::jthread threads[] = {std::jthread(work), std::jthread(work), std::jthread(work)};
}

TEST_F(Contexts, CallbacksSeeDevicesAndStreamsComeAndGo) {
  std::string seen;
  const auto of_device = [](int32_t device, aclrtDeviceState state, void* log) {
    *static_cast<std::string*>(log) += concat("d", device, ":", static_cast<int>(state), " ");
  };
  const auto of_stream = [](aclrtStream handle, aclrtStreamState state, void* log) {
    int32_t id = 0;
    EXPECT_EQ(aclrtStreamGetId(handle, &id), 0);
    *static_cast<std::string*>(log) += concat("s", static_cast<int>(state), " ");
  };
  ASSERT_EQ(
      aclrtRegDeviceStateCallback("test", of_device, &seen) + aclrtRegStreamStateCallback("test", of_stream, &seen), 0);
  EXPECT_TRUE(refused(aclrtRegStreamStateCallback("test", of_stream, &seen), 107000, "regName"));
  aclrtStream other = nullptr;
  EXPECT_EQ(aclrtSetDevice(1), 0);
  EXPECT_EQ(aclrtCreateStream(&other), 0);
  EXPECT_EQ(aclrtDestroyStream(other), 0);
  EXPECT_EQ(aclrtResetDevice(1), 0);
  ASSERT_EQ(
      aclrtRegDeviceStateCallback("test", nullptr, nullptr) + aclrtRegStreamStateCallback("test", nullptr, nullptr), 0);
  EXPECT_EQ(aclrtSetDevice(1), 0);
  EXPECT_EQ(seen, "d1:0 s1 d1:1 s1 s2 d1:2 s2 d1:3 ");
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
  EXPECT_TRUE(refused(aclrtDestroyStream(stream), 107003, "current context"));
  EXPECT_TRUE(refused(aclrtDestroyContext(first), 107002, "aclrtCreateContext"));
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

TEST_F(Streams, StopOnFailureStopsTheWholeContextUntilItIsAborted) {
  char* memory = allocate(8);
  aclrtEvent event = nullptr;
  aclrtStreamStatus status{};
  ASSERT_EQ(aclrtCreateEvent(&event) + aclrtSetStreamFailureMode(stream, ACL_STOP_ON_FAILURE), 0);
  EXPECT_TRUE(refused(aclrtSetStreamFailureMode(stream, ACL_CONTINUE_ON_FAILURE), 207000, "cannot go back"));
  launch_fault(nullptr, "stop");
  launch(stream, [] { ADD_FAILURE() << "ran after a fault"; });
  EXPECT_EQ(aclrtRecordEvent(event, stream), 0);
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 507035, "stop"));
    EXPECT_TRUE(refused(aclrtSynchronizeDevice(), 507035, "earlier fault: stop"));
    EXPECT_EQ(aclrtSynchronizeEvent(event), 507035);
    EXPECT_EQ(aclrtStreamQuery(stream, &status), 507035);
    EXPECT_EQ(aclrtMemsetAsync(memory, 8, 0, 8, nullptr), 507035);
    EXPECT_EQ(aclrtRecordEvent(event, stream), 507035);
  }
  EXPECT_EQ(aclrtMemset(memory, 8, 0, 8), 0);
  on_another_thread([] { EXPECT_EQ(aclrtSetDevice(1) + aclrtSynchronizeDevice(), 0); });

  std::string stages;
  const auto note = [](int32_t, aclrtDeviceTaskAbortStage stage, uint32_t timeout, void* log) {
    *static_cast<std::string*>(log) += concat(static_cast<int>(stage), ":", timeout, " ");
    return 0;
  };
  ASSERT_EQ(aclrtSetDeviceTaskAbortCallback("test", note, &stages), 0);
  EXPECT_EQ(aclrtDeviceTaskAbort(0, 5), 0);
  EXPECT_EQ(aclrtSetDeviceTaskAbortCallback("test", nullptr, nullptr), 0);
  EXPECT_EQ(stages, "0:5 1:5 ");
  EXPECT_EQ(aclrtMemsetAsync(memory, 8, 7, 8, stream), 0);
  EXPECT_EQ(aclrtSynchronizeDevice() + aclrtDestroyEvent(event), 0);
  EXPECT_EQ(*memory, 7);
}

TEST_F(Streams, ExceptionCallbacksDescribeTheFailedTask) {
  static std::vector<std::vector<uint32_t>> calls;
  const aclrtExceptionInfoCallback note = [](aclrtExceptionInfo* info) {
    calls.push_back({aclrtGetTaskIdFromExceptionInfo(info), aclrtGetStreamIdFromExceptionInfo(info),
                     aclrtGetThreadIdFromExceptionInfo(info), aclrtGetDeviceIdFromExceptionInfo(info),
                     aclrtGetErrorCodeFromExceptionInfo(info)});
  };
  uint32_t task = 0;
  int32_t id = 0;
  calls.clear();
  ASSERT_EQ(aclrtSetDevice(1) + aclrtSetExceptionInfoCallback(note), 0);
  ASSERT_EQ(aclrtExceptionInfoCallbackRegister(note) + aclrtExceptionInfoCallbackRegister(note), 0);
  launch(nullptr, [] {});
  launch_fault(nullptr, "seen");
  EXPECT_EQ(aclrtGetThreadLastTaskId(&task) + aclrtStreamGetId(nullptr, &id), 0);
  EXPECT_EQ(aclrtSynchronizeDevice(), 507035);
  ASSERT_EQ(aclrtSetExceptionInfoCallback(nullptr) + aclrtExceptionInfoCallbackUnregister(note), 0);
  launch_fault(nullptr, "not seen");
  EXPECT_EQ(aclrtSynchronizeDevice(), 507035);
  const std::vector expected{task, static_cast<uint32_t>(id), static_cast<uint32_t>(gettid()), 1U, 507035U};
  EXPECT_EQ(calls, std::vector(2, expected));
  EXPECT_EQ(aclrtGetErrorCodeFromExceptionInfo(nullptr), UINT32_MAX);
}

// Makes them until it is refused, destroys them, and returns how many there were.
size_t count_until_refused(const std::function<aclError(void**)>& create, aclError (*destroy)(void*), aclError status,
                           const std::string& words) {
  std::vector<void*> made;
  aclError last = 0;
  for (void* handle = nullptr; made.size() < 70000 && (last = create(&handle)) == 0;) made.push_back(handle);
  EXPECT_TRUE(refused(last, status, words));
  for (void* handle : made) EXPECT_EQ(destroy(handle), 0);
  return made.size();
}

TEST_F(Streams, AndEventsAndGraphsRunOutAsOnTheChip) {
  const auto capture = [&](aclmdlRI* graph) {
    const aclError status = aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    return status != 0 ? status : aclmdlRICaptureEnd(stream, graph);
  };
  const auto event = [](aclrtEvent* made) { return aclrtCreateEventWithFlag(made, ACL_EVENT_SYNC); };
  const auto notify = [](aclrtNotify* made) { return aclrtCreateNotify(made, 0); };
  for (const auto& [soc, streams, events, notifies] :
       {std::tuple{"Ascend910B3", 1984, 65536, 8192}, {"Ascend310P3", 1024, 1023, 1024}}) {
    set("OPAPI_SOC", soc);
    ASSERT_EQ(restart(), 0);
    uint32_t left[2] = {};
    EXPECT_EQ(aclrtGetStreamAvailableNum(left) + aclrtGetEventAvailNum(left + 1), 0);
    EXPECT_THAT(left, testing::ElementsAre(streams - 2, events));
    EXPECT_EQ(count_until_refused(aclrtCreateStream, aclrtDestroyStream, 207008, concat(streams)), streams - 2);
    EXPECT_EQ(count_until_refused(capture, aclmdlRIDestroy, 207008, concat(streams)), streams - 2);
    EXPECT_EQ(count_until_refused(event, aclrtDestroyEvent, 207007, concat(events)), events);
    EXPECT_EQ(count_until_refused(notify, aclrtDestroyNotify, 207009, concat(notifies)), notifies);
  }
}

TEST_F(Streams, KeepTheirFlagsAndPriority) {
  char* memory = allocate(64);
  aclrtStream other = nullptr;
  uint32_t kept[2] = {};
  aclrtStreamConfigHandle* config = aclrtCreateStreamConfigHandle();
  for (const auto& [attribute, value] :
       {std::pair{ACL_RT_STREAM_FLAG, 0x1000 | ACL_STREAM_FAST_SYNC}, {ACL_RT_STREAM_PRIORITY, 8}}) {
    EXPECT_EQ(aclrtSetStreamConfigOpt(config, attribute, &value, sizeof value), 0);
  }
  ASSERT_EQ(aclrtCreateStreamV2(&other, config), 0);
  EXPECT_EQ(aclrtStreamGetFlags(other, kept) + aclrtStreamGetPriority(other, kept + 1), 0);
  EXPECT_THAT(kept, testing::ElementsAre(ACL_STREAM_FAST_SYNC, 7));
  EXPECT_EQ(aclrtDestroyStream(other) + aclrtDestroyStreamConfigHandle(config), 0);

  EXPECT_EQ(aclrtCreateStreamWithConfig(&other, 0, ACL_STREAM_DEVICE_USE_ONLY | ACL_STREAM_FAST_SYNC), 107000);
  ASSERT_EQ(aclrtCreateStreamWithConfig(&other, 0, ACL_STREAM_DEVICE_USE_ONLY), 0);
  EXPECT_TRUE(refused(aclrtMemsetAsync(memory, 8, 0, 8, other), 107000, "ACL_STREAM_DEVICE_USE_ONLY"));
  EXPECT_EQ(aclrtSynchronizeStream(other) + aclrtStreamStop(other), 0);
  EXPECT_EQ(aclrtDestroyStream(other), 0);
}

TEST_F(Streams, ReportNoOverflowUnlessItWouldHaveToBeDetected) {
  char* status = allocate(64);
  std::fill_n(status, 64, 1);
  EXPECT_EQ(aclrtResetOverflowStatus(stream) + aclrtGetOverflowStatus(status, 64, stream), 0);
  EXPECT_EQ(aclrtSynchronizeStream(stream), 0);
  EXPECT_EQ(std::count(status, status + 64, 0), 64);
  ASSERT_EQ(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_SATURATION), 0);
  EXPECT_TRUE(refused(aclrtGetOverflowStatus(status, 64, stream), 200006, "does not detect"));
  ASSERT_EQ(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_INFNAN), 0);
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
  EXPECT_TRUE(refused(aclrtSynchronizeStreamWithTimeout(stream, 0), 107000, "timeout"));
  EXPECT_TRUE(refused(aclrtSynchronizeDeviceWithTimeout(-2), 107000, "timeout"));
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
  EXPECT_TRUE(refused(aclrtEventElapsedTime(&ms, start, end), 507000, "endEvent must be recorded"));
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
  uint64_t stamps[2] = {};
  EXPECT_EQ(aclrtEventGetTimestamp(start, stamps) + aclrtEventGetTimestamp(end, stamps + 1), 0);
  EXPECT_NEAR(stamps[1] - stamps[0], ms * 1000, 2);
  EXPECT_EQ(aclrtEventElapsedTime(&ms, end, start), 0);
  EXPECT_LE(ms, -2);
  EXPECT_EQ(aclrtResetEvent(start, stream), 0);
  EXPECT_EQ(aclrtEventElapsedTime(&ms, start, end), 507000);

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
  EXPECT_TRUE(refused(aclrtStreamWaitEventWithTimeout(stream, reusable, -1), 107000, "timeout"));
  EXPECT_TRUE(refused(aclrtSynchronizeEventWithTimeout(reusable, 0), 107000, "timeout"));
  EXPECT_TRUE(refused(aclrtRecordEventWithFlag(reusable, stream, ACL_EVENT_RECORD_EXTERNAL), 107029, "capture"));
  EXPECT_EQ(aclrtQueryEventStatus(timer, &status), 0);
  EXPECT_EQ(status, ACL_EVENT_RECORDED_STATUS_NOT_READY);
  EXPECT_EQ(aclrtQueryEventStatus(reusable, &status), 0);
  EXPECT_EQ(status, ACL_EVENT_RECORDED_STATUS_COMPLETE);
  EXPECT_EQ(aclrtRecordEvent(timer, stream) + aclrtRecordEvent(reusable, stream), 0);
  EXPECT_TRUE(refused(aclrtEventElapsedTime(&ms, timer, reusable), 107006, "endEvent must have the flag"));
  EXPECT_EQ(aclrtDestroyEvent(timer) + aclrtDestroyEvent(reusable), 0);
}

TEST_F(Events, EachFunctionTakesItsOwnFlags) {
  // The flag, and the statuses of the function with "Ex" and without.
  const uint32_t rows[][3] = {{0, 107000, 107000},    {0x0B, 0, 0},           {0x10, 107000, 0},
                              {0x20, 107000, 0},      {0x21, 107000, 107000}, {0x40, 0, 107000},
                              {0x41, 107000, 107000}, {0x80, 107000, 107000}};
  for (const auto& [flag, with_ex, without] : rows) {
    aclrtEvent made[2] = {};
    EXPECT_EQ(aclrtCreateEventExWithFlag(made, flag), with_ex) << flag;
    EXPECT_EQ(aclrtCreateEventWithFlag(made + 1, flag), without) << flag;
    if (flag == ACL_EVENT_DEVICE_USE_ONLY) {
      EXPECT_TRUE(refused(aclrtRecordEvent(made[1], stream), 107000, "DEVICE_USE_ONLY"));
    } else if (flag == ACL_EVENT_EXTERNAL) {
      EXPECT_TRUE(refused(aclrtSynchronizeEvent(made[1]), 207000, "ACL_EVENT_EXTERNAL"));
    }
    for (aclrtEvent event : made) aclrtDestroyEvent(event);
  }
  set("OPAPI_SOC", "Ascend310P3");
  ASSERT_EQ(restart(), 0);
  aclrtEvent event = nullptr;
  EXPECT_TRUE(refused(aclrtCreateEventExWithFlag(&event, ACL_EVENT_IPC), 207000, "IPC events"));
}

TEST_F(Events, APlainOneMustBeRecordedFirst) {
  aclrtEvent event = nullptr;
  aclrtEventStatus status{};
  uint32_t id = 0;
  ASSERT_EQ(aclrtCreateEvent(&event) + aclrtQueryEvent(event, &status), 0);
  EXPECT_EQ(status, ACL_EVENT_STATUS_NOT_READY);
  EXPECT_TRUE(refused(aclrtStreamWaitEvent(stream, event), 107000, "must be recorded"));
  EXPECT_TRUE(refused(aclrtGetEventId(event, &id), 507000, "recorded"));
  EXPECT_EQ(aclrtRecordEvent(event, nullptr), 0);
  EXPECT_EQ(aclrtStreamWaitEvent(stream, event) + aclrtGetEventId(event, &id), 0);
  EXPECT_EQ(aclrtDestroyEvent(event), 0);
}

// As torch_npu's threads do, one for each device.
TEST_F(Events, AnotherDevicesThreadMayWaitAfterTheDestroy) {
  auto* gate = reinterpret_cast<uint64_t*>(allocate(8));
  aclrtEvent event = nullptr;
  aclrtStream far = nullptr;
  ASSERT_EQ(aclrtMemset(gate, 8, 0, 8) + aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC), 0);
  ASSERT_EQ(aclrtValueWait(gate, 1, ACL_STREAM_WAIT_VALUE_EQ, stream), 0);
  ASSERT_EQ(aclrtRecordEvent(event, stream), 0);
  ASSERT_EQ(aclrtDestroyEvent(event), 0);
  EXPECT_TRUE(refused(aclrtStreamWaitEvent(nullptr, event), 107017, "already destroyed"));
  on_another_thread([&] {
    ASSERT_EQ(aclrtSetDevice(1) + aclrtCreateStream(&far), 0);
    EXPECT_EQ(aclrtStreamWaitEvent(far, event), 0);
  });
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(far, 20), 507046);
  EXPECT_EQ(aclrtValueWrite(gate, 1, 0, nullptr), 0);
  EXPECT_EQ(aclrtSynchronizeStream(far), 0);
}

TEST_F(Events, AnotherDevicesThreadMayWaitWhileTheWorkBeforeTheRecordRuns) {
  if (runtime::environment().queues_everything) GTEST_SKIP() << "no launch then computes";
  aclrtEvent event = nullptr;
  std::atomic<bool> is_computed = false;
  std::jthread waiter;
  ASSERT_EQ(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC), 0);
  launch(stream, [&] {
    waiter = std::jthread([&] {
      ASSERT_EQ(aclrtSetDevice(1) + aclrtStreamWaitEvent(nullptr, event), 0);
      launch(nullptr, [&] { EXPECT_TRUE(is_computed); });
      EXPECT_EQ(aclrtSynchronizeDevice(), 0);
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
    is_computed = true;
  });
  EXPECT_EQ(aclrtRecordEvent(event, stream), 0);
  waiter.join();
  EXPECT_EQ(aclrtDestroyEvent(event), 0);
}

}  // namespace
}  // namespace opapi::test
