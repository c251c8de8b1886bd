// Tasks that wait for work which is launched after them.
#include "runtime/waiting.h"

#include <sys/wait.h>

#include <atomic>

#include "ascendc/core.h"

namespace opapi::test {
namespace {

using Waits = WaitingTest;
OPAPI_IN_EACH_MODE(Waits);

// As plain as a volatile pointer, and known to TSan.
void poll_for(uint64_t* word, uint64_t value) {
  while (std::atomic_ref(*word).load() < value) {
  }
}

void answer_each_turn(uint64_t* theirs, uint64_t* mine, uint64_t lead) {
  for (uint64_t turn = 1; turn <= 3; ++turn) {
    poll_for(theirs, turn - lead);
    std::atomic_ref(*mine).store(turn);
  }
}

void last_block_releases_the_rest(uint64_t* words) {
  if (AscendC::GetBlockIdx() == AscendC::GetBlockNum() - 1) std::atomic_ref(*words).store(1);
  poll_for(words, 1);
  ++std::atomic_ref(words[1]);
}

TEST_P(Waits, AnEventIsWaitedForBeforeItsRecord) {
  aclrtEventWaitStatus status{};
  aclrtEvent event = make_event(ACL_EVENT_SYNC);
  for (const uint64_t value : {7, 8}) {
    ASSERT_EQ(aclrtStreamWaitEvent(other, event), 0);
    ASSERT_EQ(aclrtResetEvent(event, other), 0);
    copy(1, 0, other);
    EXPECT_TRUE(is_blocked(other));
    EXPECT_EQ(aclrtQueryEventWaitStatus(event, &status), 0);
    EXPECT_EQ(status, ACL_EVENT_WAIT_STATUS_NOT_READY);
    write(0, value, stream);
    ASSERT_EQ(aclrtRecordEvent(event, stream), 0);
    ASSERT_TRUE(finishes(other));
    EXPECT_EQ(aclrtQueryEventWaitStatus(event, &status), 0);
    EXPECT_EQ(status, ACL_EVENT_WAIT_STATUS_COMPLETE);
    EXPECT_EQ(read(1), value);
  }
}

TEST_P(Waits, ARecordIsNotLostToTheResetOfALaggingStream) {
  aclrtEvent event = make_event(ACL_EVENT_SYNC);
  ASSERT_EQ(aclrtValueWait(words, 1, ACL_STREAM_WAIT_VALUE_EQ, other), 0);
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(aclrtRecordEvent(event, stream) + aclrtStreamWaitEvent(other, event) + aclrtResetEvent(event, other), 0);
  }
  write(0, 1, stream);
  EXPECT_TRUE(finishes(other));
}

TEST_P(Waits, TwoKernelsSignalEachOther) {
  launch_kernel<answer_each_turn>(1, stream, words, words + 1, uint64_t{0});
  EXPECT_TRUE(is_blocked(stream));
  launch_kernel<answer_each_turn>(1, other, words + 1, words, uint64_t{1});
  ASSERT_TRUE(finishes(stream));
  ASSERT_TRUE(finishes(other));
  EXPECT_EQ(read(0) + read(1), 6);
}

TEST_P(Waits, BlocksOfOneLaunchPollForTheLast) {
  launch_kernel<last_block_releases_the_rest>(8, stream, words);
  ASSERT_TRUE(finishes(stream));
  EXPECT_EQ(read(1), 8);
}

TEST_P(Waits, EachTestOfAValue) {
  const uint64_t rows[][4] = {{ACL_STREAM_WAIT_VALUE_GEQ, 5, 4, 6},
                              {ACL_STREAM_WAIT_VALUE_EQ, 5, 6, 5},
                              {ACL_STREAM_WAIT_VALUE_AND, 6, 9, 2},
                              {ACL_STREAM_WAIT_VALUE_NOR, 1, ~uint64_t{1}, ~uint64_t{2}}};
  for (const auto& [test, value, fails, passes] : rows) {
    write(0, fails, nullptr);
    ASSERT_EQ(aclrtValueWait(words, value, test, other), 0);
    EXPECT_TRUE(is_blocked(other));
    write(0, passes, nullptr);
    EXPECT_TRUE(finishes(other));
  }
  uint64_t on_host = 0;
  EXPECT_TRUE(refused(aclrtValueWait(&on_host, 0, 0, stream), 107000, "device memory"));
  EXPECT_TRUE(refused(aclrtValueWrite(reinterpret_cast<char*>(words) + 4, 0, 0, stream), 107008, "multiple of 8"));
  EXPECT_TRUE(refused(aclrtValueWait(words, 0, 4, stream), 100000, "flag"));
}

// A copy onto a word that is being polled is a race by design, which TSan would report.
#ifndef __SANITIZE_THREAD__
TEST_P(Waits, ABlockingCopyEndsAWaitForAValue) {
  const uint64_t value = 5;
  ASSERT_EQ(aclrtValueWait(words, value, ACL_STREAM_WAIT_VALUE_EQ, other), 0);
  EXPECT_TRUE(is_blocked(other));
  ASSERT_EQ(aclrtMemcpy(words, 8, &value, 8, ACL_MEMCPY_HOST_TO_DEVICE), 0);
  EXPECT_TRUE(finishes(other));
}
#endif

TEST_P(Waits, ANotifyIsTakenOnce) {
  aclrtNotify notify = nullptr;
  ASSERT_EQ(aclrtCreateNotify(&notify, ACL_NOTIFY_DEFAULT), 0);
  ASSERT_EQ(aclrtRecordNotify(notify, nullptr), 0);
  ASSERT_EQ(aclrtNotifyBatchReset(&notify, 1), 0);
  for (const uint64_t value : {7, 8}) {
    ASSERT_EQ(aclrtWaitAndResetNotify(notify, other, 0), 0);
    copy(1, 0, other);
    EXPECT_TRUE(is_blocked(other));
    write(0, value, stream);
    ASSERT_EQ(aclrtRecordNotify(notify, stream), 0);
    ASSERT_TRUE(finishes(other));
    EXPECT_EQ(read(1), value);
  }
  EXPECT_EQ(aclrtDestroyNotify(notify), 0);
  EXPECT_TRUE(refused(aclrtRecordNotify(notify, stream), 107017, "already destroyed"));
}

TEST_P(Waits, EachChangeAndTestOfACountingNotify) {
  aclrtCntNotify notify = nullptr;
  EXPECT_TRUE(refused(aclrtCntNotifyCreate(&notify, 0), 207000, "counting notifies"));
  set("OPAPI_SOC", "Ascend950");
  ASSERT_EQ(restart(), 0);
  ASSERT_EQ(aclrtCntNotifyCreate(&notify, 0), 0);
  // The count goes 0, 6, 7, 15, 3, and is then cleared.
  std::pair<aclrtCntNotifyWaitInfo, aclrtCntNotifyRecordInfo> rows[] = {
      {{ACL_RT_CNT_NOTIFY_WAIT_EQUAL_MODE, 6, 0, 0, {}}, {ACL_RT_CNT_NOTIFY_RECORD_SET_VALUE_MODE, 6}},
      {{ACL_RT_CNT_NOTIFY_WAIT_BIGGER_MODE, 6, 0, 0, {}}, {ACL_RT_CNT_NOTIFY_RECORD_ADD_MODE, 1}},
      {{ACL_RT_CNT_NOTIFY_WAIT_EQUAL_WITH_BITMASK_MODE, 9, 0, 0, {}}, {ACL_RT_CNT_NOTIFY_RECORD_BIT_OR_MODE, 9}},
      {{ACL_RT_CNT_NOTIFY_WAIT_LESS_MODE, 15, 0, 1, {}}, {ACL_RT_CNT_NOTIFY_RECORD_BIT_AND_MODE, 3}},
      {{ACL_RT_CNT_NOTIFY_WAIT_BIGGER_OR_EQUAL_MODE, 2, 0, 0, {}}, {ACL_RT_CNT_NOTIFY_RECORD_ADD_MODE, 2}}};
  for (auto& [wait, record] : rows) {
    ASSERT_EQ(aclrtCntNotifyWaitWithTimeout(notify, other, &wait), 0);
    copy(1, 0, other);
    EXPECT_TRUE(is_blocked(other));
    write(0, record.value, stream);
    ASSERT_EQ(aclrtCntNotifyRecord(notify, stream, &record), 0);
    ASSERT_TRUE(finishes(other));
    EXPECT_EQ(read(1), record.value);
  }
  EXPECT_EQ(aclrtCntNotifyDestroy(notify), 0);
}

// TSan lets no forked child start threads.
#ifndef __SANITIZE_THREAD__
TEST_P(Waits, AnotherProcessWaitsForAnEventAndAnswersWithANotify) {
  aclrtEvent event = make_event(ACL_EVENT_IPC, aclrtCreateEventExWithFlag);
  aclrtNotify notifies[2] = {};
  aclrtIpcEventHandle handle{};
  char keys[2][65];
  for (const int open_to_all : {0, 1}) {
    ASSERT_EQ(aclrtCreateNotify(notifies + open_to_all, 0), 0);
    ASSERT_EQ(aclrtNotifyGetExportKey(notifies[open_to_all], keys[open_to_all], 65, open_to_all != 0 ? 2 : 0), 0);
  }
  ASSERT_EQ(aclrtValueWait(words, 1, ACL_STREAM_WAIT_VALUE_EQ, stream), 0);
  ASSERT_EQ(aclrtRecordEvent(event, stream) + aclrtIpcGetEventHandle(event, &handle), 0);
  const pid_t child = fork();
  if (child == 0) {
    aclrtEvent theirs = nullptr;
    aclrtNotify answer = nullptr;
    const bool fine = aclrtNotifyImportByKey(&answer, keys[0], 0) != 0 &&
                      aclrtNotifyImportByKey(&answer, keys[1], 0) == 0 &&
                      aclrtIpcOpenEventHandle(handle, &theirs) == 0 && aclrtStreamWaitEvent(other, theirs) == 0 &&
                      aclrtRecordNotify(answer, other) == 0 && aclrtSynchronizeEventWithTimeout(theirs, kLongMs) == 0 &&
                      finishes(other);
    _exit(fine ? 0 : 1);
  }
  ASSERT_EQ(aclrtWaitAndResetNotify(notifies[1], other, 0), 0);
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(other, 5 * kShortMs), 507046);
  write(0, 1, nullptr);
  EXPECT_TRUE(finishes(other));
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  for (aclrtNotify notify : notifies) EXPECT_EQ(aclrtDestroyNotify(notify), 0);
  EXPECT_TRUE(refused(aclrtNotifyImportByKey(notifies, keys[1], 0), 107000, "key"));
  EXPECT_TRUE(refused(aclrtIpcOpenEventHandle({}, &event), 107000, "handle"));
}
#endif

TEST_P(Waits, AnAbortDropsTheWorkAndLeavesTheStreamUsable) {
  ASSERT_EQ(aclrtStreamWaitEvent(other, make_event(ACL_EVENT_SYNC)), 0);
  write(0, 1, other);
  EXPECT_TRUE(is_blocked(other));
  EXPECT_EQ(aclrtStreamAbort(other), 0);
  write(1, 2, other);
  EXPECT_TRUE(finishes(other));
  EXPECT_EQ(read(0) + read(1), 2);
}

TEST_P(Waits, AFaultThatStopsTheContextEndsItsWaits) {
  ASSERT_EQ(aclrtSetStreamFailureMode(stream, ACL_STOP_ON_FAILURE), 0);
  ASSERT_EQ(aclrtValueWait(words, 1, ACL_STREAM_WAIT_VALUE_EQ, other), 0);
  launch_fault(stream, "before the write");
  write(0, 1, stream);
  EXPECT_TRUE(refused(aclrtSynchronizeStreamWithTimeout(other, kLongMs), 507035, "before the write"));
  EXPECT_EQ(aclrtDeviceTaskAbort(0, 0), 0);
}

TEST_P(Waits, TimeoutsExpire) {
  aclrtEvent never = make_event(ACL_EVENT_SYNC);
  aclrtEvent behind = make_event(ACL_EVENT_SYNC);
  aclrtEventRecordedStatus status{};
  ASSERT_EQ(aclrtValueWait(words, 1, ACL_STREAM_WAIT_VALUE_EQ, other), 0);
  ASSERT_EQ(aclrtRecordEvent(behind, other), 0);
  EXPECT_TRUE(refused(aclrtSynchronizeDeviceWithTimeout(kShortMs), 507046, "timeout"));
  EXPECT_TRUE(refused(aclrtSynchronizeEventWithTimeout(behind, kShortMs), 507047, "timeout"));
  EXPECT_EQ(aclrtQueryEventStatus(behind, &status), 0);
  EXPECT_EQ(status, ACL_EVENT_RECORDED_STATUS_NOT_READY);
  ASSERT_EQ(aclrtStreamWaitEventWithTimeout(stream, never, 1), 0);
  write(0, 1, stream);
  EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 107019, "timed out"));
  EXPECT_EQ(aclrtSynchronizeEvent(behind), 0);
}

TEST_P(Waits, ForceEndsAWaitAndReleasesThoseBehindIt) {
  aclrtStream doomed = nullptr;
  aclrtEvent behind = make_event(ACL_EVENT_SYNC);
  ASSERT_EQ(aclrtCreateStream(&doomed), 0);
  ASSERT_EQ(aclrtStreamWaitEvent(doomed, make_event(ACL_EVENT_SYNC)), 0);
  write(0, 1, doomed);
  ASSERT_EQ(aclrtRecordEvent(behind, doomed) + aclrtStreamWaitEvent(other, behind), 0);
  EXPECT_EQ(aclrtDestroyStreamForce(doomed), 0);
  EXPECT_TRUE(finishes(other));
  EXPECT_EQ(read(0), 0);
}

TEST_P(Waits, AQueuedTaskRefusesMemoryThatWasFreedMeanwhile) {
  char* memory = allocate(8);
  ASSERT_EQ(aclrtValueWait(words, 1, ACL_STREAM_WAIT_VALUE_EQ, other), 0);
  ASSERT_EQ(aclrtMemsetAsync(memory, 8, 0, 8, other), 0);
  ASSERT_EQ(aclrtFree(memory), 0);
  write(0, 1, stream);
  EXPECT_TRUE(refused(aclrtSynchronizeStream(other), 507013, "freed"));
}

TEST_P(Waits, AReplayPausesForAnExternalEvent) {
  aclrtEvent updated = make_event(ACL_EVENT_EXTERNAL);
  aclmdlRI graph = nullptr;
  ASSERT_EQ(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 0);
  ASSERT_EQ(aclrtStreamWaitEvent(stream, updated) + aclrtResetEvent(updated, stream), 0);
  copy(1, 0, stream);
  ASSERT_EQ(aclmdlRICaptureEnd(stream, &graph), 0);
  for (const uint64_t value : {7, 8}) {
    ASSERT_EQ(aclmdlRIExecuteAsync(graph, stream), 0);
    EXPECT_TRUE(is_blocked(stream));
    write(0, value, other);
    ASSERT_EQ(aclrtRecordEvent(updated, other), 0);
    ASSERT_TRUE(finishes(stream));
    EXPECT_EQ(read(1), value);
  }
  EXPECT_EQ(aclmdlRIDestroy(graph), 0);
}

TEST_P(Waits, AnExternalRecordCountsFromTheLaunchOfItsGraph) {
  aclrtEvent event = make_event(ACL_EVENT_SYNC, aclrtCreateEventExWithFlag);
  aclmdlRI producer = nullptr;
  aclmdlRI consumer = nullptr;
  ASSERT_EQ(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 0);
  copy(1, 0, stream);
  ASSERT_EQ(aclrtRecordEventWithFlag(event, stream, ACL_EVENT_RECORD_EXTERNAL), 0);
  ASSERT_EQ(aclmdlRICaptureEnd(stream, &producer) + aclmdlRICaptureBegin(other, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 0);
  ASSERT_EQ(aclrtStreamWaitEventWithFlag(other, event, 0, ACL_EVENT_WAIT_EXTERNAL), 0);
  copy(2, 1, other);
  ASSERT_EQ(aclmdlRICaptureEnd(other, &consumer), 0);
  EXPECT_TRUE(refused(aclrtRecordEvent(event, stream), 107000, "first such call"));
  for (const uint64_t value : {7, 8}) {
    ASSERT_EQ(aclrtValueWait(words, value, ACL_STREAM_WAIT_VALUE_EQ, stream), 0);
    ASSERT_EQ(aclmdlRIExecuteAsync(producer, stream), 0);
    ASSERT_EQ(aclmdlRIExecuteAsync(consumer, other), 0);
    EXPECT_TRUE(is_blocked(other));
    write(0, value, nullptr);
    ASSERT_TRUE(finishes(other));
    EXPECT_EQ(read(2), value);
  }
  EXPECT_EQ(aclmdlRIDestroy(producer) + aclmdlRIDestroy(consumer), 0);
}

TEST_P(Waits, TheBranchesOfAGraphWaitForEachOther) {
  aclrtEvent edge = make_event(ACL_EVENT_SYNC, aclrtCreateEventExWithFlag);
  aclmdlRI graph = nullptr;
  ASSERT_EQ(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 0);
  write(2, 5, stream);
  ASSERT_EQ(aclrtRecordEvent(edge, stream) + aclrtStreamWaitEvent(other, edge), 0);
  ASSERT_EQ(aclrtValueWait(words, 5, ACL_STREAM_WAIT_VALUE_EQ, stream), 0);
  copy(1, 2, other);
  write(0, 5, other);
  write(2, 9, other);
  ASSERT_EQ(aclrtRecordEvent(edge, other) + aclrtStreamWaitEvent(stream, edge), 0);
  copy(3, 2, stream);
  ASSERT_EQ(aclmdlRICaptureEnd(stream, &graph), 0);
  ASSERT_EQ(aclmdlRIExecuteAsync(graph, stream), 0);
  EXPECT_EQ(aclmdlRIDestroy(graph), 0);
  ASSERT_TRUE(finishes(stream));
  EXPECT_EQ(read(1), 5);
  EXPECT_EQ(read(3), 9);
}

}  // namespace
}  // namespace opapi::test
