#include "runtime/fixture.h"

namespace opapi::test {
namespace {

class Graphs : public RuntimeTest {
 protected:
  void SetUp() override {
    RuntimeTest::SetUp();
    ASSERT_EQ(aclrtCreateStream(&side), 0);
    ASSERT_EQ(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC), 0);
  }
  void TearDown() override {
    aclmdlRIDestroy(graph);
    EXPECT_EQ(aclrtDestroyEvent(event), 0);
    RuntimeTest::TearDown();
    EXPECT_EQ(aclrtDestroyStream(side), 0);
  }

  void begin(aclmdlRICaptureMode mode = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL) {
    ASSERT_EQ(aclmdlRICaptureBegin(stream, mode), 0);
  }
  aclError end() {
    aclmdlRIDestroy(std::exchange(graph, nullptr));
    return aclmdlRICaptureEnd(stream, &graph);
  }
  aclError replay() const {
    const aclError status = aclmdlRIExecuteAsync(graph, stream);
    return status != 0 ? status : aclrtSynchronizeStream(stream);
  }
  void note(aclrtStream on, char letter) {
    launch(on, [this, letter] { trace += letter; });
  }
  void order(aclrtStream before, aclrtStream after) const {
    EXPECT_EQ(aclrtRecordEvent(event, before), 0);
    EXPECT_EQ(aclrtStreamWaitEvent(after, event), 0);
  }
  static aclmdlRICaptureStatus status_of(aclrtStream asked) {
    aclmdlRICaptureStatus status{};
    EXPECT_EQ(aclmdlRICaptureGetInfo(asked, &status, nullptr), 0);
    return status;
  }

  aclrtStream side = nullptr;
  aclrtEvent event = nullptr;
  aclmdlRI graph = nullptr;
  std::string trace;
};

TEST_F(Graphs, RecordWithoutRunningAndReplayOnCurrentData) {
  char* from = allocate(4);
  char* to = allocate(4);
  *to = 0;
  begin();
  EXPECT_EQ(aclrtMemcpyAsync(to, 4, from, 1, ACL_MEMCPY_DEVICE_TO_DEVICE, stream), 0);
  EXPECT_EQ(aclrtMemsetAsync(from, 4, 9, 1, stream), 0);
  note(side, 'x');
  ASSERT_EQ(end(), 0);
  EXPECT_EQ(aclrtSynchronizeDevice(), 0);
  EXPECT_EQ(*to, 0);
  EXPECT_EQ(trace, "x");
  *from = 5;
  EXPECT_EQ(aclmdlRIExecuteAsync(graph, side), 0);
  EXPECT_EQ(aclrtSynchronizeStream(side), 0);
  EXPECT_EQ(*to, 5);
  EXPECT_EQ(replay(), 0);
  EXPECT_EQ(*to, 9);

  ASSERT_EQ(aclrtFree(to), 0);
  EXPECT_EQ(aclmdlRIExecuteAsync(graph, stream), 0);
  EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 507011, "freed"));
  ASSERT_EQ(aclrtSetDevice(1), 0);
  EXPECT_TRUE(refused(aclmdlRIExecuteAsync(graph, nullptr), 107004, "device 0"));
  EXPECT_EQ(aclmdlRIDestroy(graph), 0);
  EXPECT_TRUE(refused(aclmdlRIExecuteAsync(graph, nullptr), 107017, "already destroyed"));
}

TEST_F(Graphs, EventsDrawOtherStreamsIn) {
  begin();
  note(stream, 'a');
  order(stream, side);
  EXPECT_EQ(status_of(side), ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
  note(side, 'b');
  order(side, stream);
  note(stream, 'c');
  EXPECT_EQ(aclmdlRICaptureEnd(side, &graph), 107036);
  ASSERT_EQ(end(), 0);
  EXPECT_EQ(status_of(side), ACL_MODEL_RI_CAPTURE_STATUS_NONE);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(replay(), 0);
  EXPECT_EQ(trace, "abcabc");
}

TEST_F(Graphs, AStreamMustLeadBackToTheFirst) {
  begin();
  order(stream, side);
  order(side, stream);
  note(side, 'b');
  EXPECT_TRUE(refused(end(), 107025, "does not wait for"));
  EXPECT_EQ(aclrtSynchronizeDevice(), 0);
}

TEST_F(Graphs, WhatCannotBeRecordedIsRefusedAndTheCaptureGoesOn) {
  char* memory = allocate(4);
  char host[4] = {};
  aclrtStreamStatus status{};
  aclrtEvent plain = nullptr;
  aclmdlRI other = nullptr;
  begin();
  ASSERT_EQ(aclmdlRICaptureEnd(stream, &other) + aclrtCreateEvent(&plain), 0);
  const std::pair<aclError, std::function<aclError()>> rows[] = {
      {107027, [&] { return aclrtSynchronizeStream(stream); }},
      {107027, [&] { return aclrtSynchronizeDevice(); }},
      {107027, [&] { return aclrtStreamQuery(stream, &status); }},
      {107027, [&] { return aclmdlRIExecuteAsync(other, stream); }},
      {107027, [&] { return aclrtSetStreamOverflowSwitch(stream, 1); }},
      {207000, [&] { return aclrtRecordEvent(plain, stream); }},
      {107031, [&] { return aclrtRecordEvent(event, stream) + aclrtStreamWaitEvent(nullptr, event); }},
      {107028, [&] { return aclrtRecordEvent(event, stream) + aclrtSynchronizeEvent(event); }},
      {107024, [&] { return aclrtRecordEvent(event, side) + aclrtStreamWaitEvent(stream, event); }},
      {107030, [&] { return aclrtMemset(memory, 4, 0, 4); }},
      {107030, [&] { return aclrtMemcpy(memory, 4, host, 4, ACL_MEMCPY_HOST_TO_DEVICE); }},
      {107041, [&] { return aclrtMemcpyAsync(memory, 4, host, 4, ACL_MEMCPY_HOST_TO_DEVICE, stream); }}};
  for (const auto& [expected, call] : rows) {
    begin();
    EXPECT_EQ(call(), expected);
    EXPECT_EQ(status_of(stream), ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
    note(stream, 'a');
    ASSERT_EQ(end(), 0);
    EXPECT_EQ(replay() + aclrtSynchronizeEvent(event), 0);
    EXPECT_EQ(std::exchange(trace, ""), "a");
  }
  EXPECT_EQ(aclmdlRIDestroy(other) + aclrtDestroyEvent(plain), 0);
}

TEST_F(Graphs, AWaitBetweenTwoCapturesBreaksBoth) {
  begin();
  ASSERT_EQ(aclmdlRICaptureBegin(side, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL) + aclrtRecordEvent(event, stream), 0);
  EXPECT_TRUE(refused(aclrtStreamWaitEvent(side, event), 107032, "another capture"));
  EXPECT_EQ(status_of(stream), ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED);
  EXPECT_EQ(aclrtMemsetAsync(allocate(4), 4, 0, 4, stream), 507903);
  EXPECT_TRUE(refused(end(), 507903, "was broken by"));
  EXPECT_EQ(aclmdlRICaptureEnd(side, &graph), 507903);
  EXPECT_EQ(aclrtSynchronizeDevice(), 0);
}

TEST_F(Graphs, HaveANameAnIdAndCallbacksForTheirEnd) {
  const aclrtCallback first = [](void* log) { *static_cast<std::string*>(log) += "first"; };
  const aclrtCallback second = [](void* log) { *static_cast<std::string*>(log) += "second"; };
  uint32_t ids[2] = {};
  char name[5] = "?";
  for (uint32_t& id : ids) {
    begin();
    EXPECT_EQ(aclrtMemsetAsync(allocate(4), 4, 0, 4, stream), 0);
    ASSERT_EQ(end(), 0);
    EXPECT_EQ(aclmdlRIGetId(graph, &id), 0);
  }
  EXPECT_NE(ids[0], ids[1]);
  EXPECT_EQ(aclmdlRISetName(graph, "name"), 0);
  EXPECT_TRUE(refused(aclmdlRIGetName(graph, 4, name), 107000, "maxLen"));
  EXPECT_EQ(aclmdlRIGetName(graph, 5, name), 0);
  EXPECT_STREQ(name, "name");

  set("ASCEND_GLOBAL_LOG_LEVEL", "3");
  ASSERT_EQ(restart(), 0);
  testing::internal::CaptureStderr();
  EXPECT_EQ(aclmdlRIDebugPrint(graph), 0);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("task 0: aclrtMemset"));

  for (const aclrtCallback each : {first, second}) EXPECT_EQ(aclmdlRIDestroyRegisterCallback(graph, each, &trace), 0);
  EXPECT_EQ(aclmdlRIDestroyUnregisterCallback(graph, first), 0);
  EXPECT_EQ(aclmdlRIDestroy(std::exchange(graph, nullptr)), 0);
  EXPECT_EQ(trace, "second");
}

TEST_F(Graphs, TheModeSaysWhoseBlockingCallsAreRefused) {
  char* memory = allocate(4);
  const auto fill = [&] { return aclrtSetDevice(0) + aclrtMemset(memory, 4, 0, 4); };
  const int rows[][3] = {{ACL_MODEL_RI_CAPTURE_MODE_GLOBAL, 107030, 107030},
                         {ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL, 107030, 0},
                         {ACL_MODEL_RI_CAPTURE_MODE_RELAXED, 0, 0}};
  for (const auto& row : rows) {
    begin(static_cast<aclmdlRICaptureMode>(row[0]));
    EXPECT_EQ(fill(), row[1]);
    on_another_thread([&] {
      EXPECT_EQ(fill(), row[2]);
      aclmdlRICaptureMode mode = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;
      EXPECT_EQ(aclmdlRICaptureThreadExchangeMode(&mode), 0);
      EXPECT_EQ(fill(), 0);
    });
    EXPECT_EQ(end(), 0);
  }
}

TEST_F(Graphs, BeginAndEndMustPair) {
  EXPECT_EQ(end(), 107029);
  begin();
  EXPECT_EQ(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 107027);
  EXPECT_EQ(aclrtDestroyStream(stream), 107027);
  aclmdlRI unfinished = nullptr;
  EXPECT_EQ(aclmdlRICaptureGetInfo(stream, nullptr, &unfinished), 0);
  EXPECT_EQ(aclmdlRIExecuteAsync(unfinished, side), 107026);
  EXPECT_EQ(end(), 0);
  EXPECT_TRUE(refused(aclmdlRIExecute(graph, -1), 107000, "aclmdlRIBuildBegin"));
  EXPECT_TRUE(refused(aclmdlRICaptureBegin(nullptr, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 100000, "stream"));
  begin();
  on_another_thread([&] { EXPECT_EQ(aclrtSetDevice(0) + end(), 107038); });
  EXPECT_EQ(end(), 107029);
}

}  // namespace
}  // namespace opapi::test
