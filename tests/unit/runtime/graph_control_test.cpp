// Graphs that change between runs, or decide as they run.
#include "runtime/boundary.h"
#include "runtime/observation/access.h"
#include "runtime/waiting.h"

namespace opapi::test {
namespace {

// Stands for an operator: adds a letter to a text.
class Note final : public runtime::Task {
 public:
  Note(std::string& text, char letter) : text_(&text), letter_(letter) {}
  void run() const override { *text_ += letter_; }
  void describe(observe::Description& description) const override {
    description.kind = observe::Description::kOperator;
  }
  std::unique_ptr<Task> clone() const override { return std::make_unique<Note>(*this); }

 private:
  std::string* text_;
  char letter_;
};

class GraphControl : public WaitingTest {
 protected:
  void TearDown() override {
    aclmdlRIDestroy(graph);
    for (aclrtStream lane : lanes_) EXPECT_EQ(aclrtDestroyStream(lane), 0);
    WaitingTest::TearDown();
  }

  aclError note(char letter, aclrtStream on) {
    return guard(Api::kAcl, "note", [&] { runtime::submit(on, Note(trace_, letter)); });
  }

  void begin() {
    ASSERT_EQ(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED), 0);
    ASSERT_EQ(aclmdlRICaptureGetInfo(stream, nullptr, &graph), 0);
  }

  std::string finished_trace() {
    EXPECT_TRUE(finishes(stream));
    return std::exchange(trace_, "");
  }

  std::string run() {
    EXPECT_EQ(aclmdlRIExecuteAsync(graph, stream), 0);
    return finished_trace();
  }

  static void set_word(uint64_t* word, uint64_t value) {
    EXPECT_EQ(aclrtMemcpy(word, 8, &value, 8, ACL_MEMCPY_HOST_TO_DEVICE), 0);
  }

  // Branch n notes the digit n, and then takes the next of `words` as the condition. Returns the condition's word.
  uint64_t* add_condition(aclmdlRICondTaskType type, uint32_t count, aclmdlRICondHandleFlag flag = {}) {
    aclmdlRICondHandle condition = nullptr;
    uint64_t* word = nullptr;
    std::vector<aclmdlRI> branches(count);
    EXPECT_EQ(aclmdlRICondHandleCreate(graph, 1, flag, &condition), 0);
    EXPECT_EQ(aclmdlRICondHandleGetCondPtr(condition, &word), 0);
    EXPECT_EQ(aclmdlRIAddCondTask({condition, type, count, branches.data()}, stream, 0), 0);
    for (uint32_t index = 0; index < count; ++index) {
      EXPECT_EQ(aclmdlRICaptureToModelRIBegin(other, branches[index], ACL_MODEL_RI_CAPTURE_MODE_RELAXED), 0);
      note(static_cast<char>('0' + index), other);
      EXPECT_EQ(aclrtMemcpyAsync(word, 8, words, 8, ACL_MEMCPY_DEVICE_TO_DEVICE, other), 0);
      copy(0, 1, other);
      EXPECT_EQ(aclmdlRICaptureEnd(other, nullptr), 0);
      EXPECT_EQ(aclmdlRIDestroy(branches[index]), 207000);
    }
    return word;
  }

  aclrtStream bind_lane(uint32_t flag) {
    if (graph == nullptr) aclmdlRIBuildBegin(&graph, 0);
    EXPECT_EQ(aclrtCreateStreamWithConfig(&lanes_.emplace_back(), 0, ACL_STREAM_PERSISTENT), 0);
    EXPECT_EQ(aclmdlRIBindStream(graph, lanes_.back(), flag), 0);
    return lanes_.back();
  }

  aclmdlRI graph = nullptr;

 private:
  std::string trace_;
  std::vector<aclrtStream> lanes_;
};
OPAPI_IN_EACH_MODE(GraphControl);

// As vLLM does: the replay comes first, and waits in front of the tasks that are then replaced.
TEST_P(GraphControl, AnUpdateReachesAReplayThatHasBegun) {
  aclrtEvent updated = make_event(ACL_EVENT_EXTERNAL);
  aclrtTaskGrp group = nullptr;
  begin();
  note('<', stream);
  ASSERT_EQ(aclrtStreamWaitEvent(stream, updated), 0);
  ASSERT_EQ(aclrtResetEvent(updated, stream), 0);
  ASSERT_EQ(aclmdlRICaptureTaskGrpBegin(stream), 0);
  note('a', stream);
  note('b', stream);
  ASSERT_EQ(aclmdlRICaptureTaskGrpEnd(stream, &group), 0);
  note('>', stream);
  ASSERT_EQ(aclmdlRICaptureEnd(stream, &graph), 0);
  for (const auto& [letters, expected] :
       {std::pair<std::string, std::string>{"", "<ab>"}, {"cd", "<cd>"}, {"", "<cd>"}}) {
    ASSERT_EQ(aclmdlRIExecuteAsync(graph, stream), 0);
    EXPECT_TRUE(is_blocked(stream));
    if (!letters.empty()) {
      ASSERT_EQ(aclmdlRICaptureTaskUpdateBegin(other, group), 0);
      for (const char letter : letters) note(letter, other);
      ASSERT_EQ(aclmdlRICaptureTaskUpdateEnd(other), 0);
    }
    ASSERT_EQ(aclrtRecordEvent(updated, other), 0);
    EXPECT_EQ(finished_trace(), expected);
  }
}

TEST_P(GraphControl, AnUpdateMustMatchItsGroup) {
  aclrtTaskGrp group = nullptr;
  EXPECT_EQ(aclmdlRICaptureTaskGrpBegin(stream), 107029);
  begin();
  EXPECT_EQ(aclmdlRICaptureTaskGrpEnd(stream, &group), 107033);
  ASSERT_EQ(aclmdlRICaptureTaskGrpBegin(stream), 0);
  EXPECT_EQ(aclmdlRICaptureTaskGrpBegin(stream), 107033);
  EXPECT_TRUE(refused(aclrtMemsetAsync(words, 8, 0, 8, stream), 507009, "only operators and kernels"));
  note('a', stream);
  ASSERT_EQ(aclmdlRICaptureTaskGrpEnd(stream, &group), 0);
  EXPECT_EQ(aclmdlRICaptureTaskUpdateBegin(stream, group), 107027);
  ASSERT_EQ(aclmdlRICaptureEnd(stream, &graph), 0);

  EXPECT_EQ(aclmdlRICaptureTaskUpdateEnd(other), 107033);
  ASSERT_EQ(aclmdlRICaptureTaskUpdateBegin(other, group), 0);
  EXPECT_TRUE(refused(aclmdlRICaptureTaskUpdateBegin(stream, group), 107033, "another stream"));
  EXPECT_TRUE(refused(aclmdlRICaptureTaskUpdateEnd(other), 507000, "as many tasks as its group, 1, got 0"));
  EXPECT_EQ(run(), "a");
  ASSERT_EQ(aclmdlRICaptureTaskUpdateBegin(stream, group), 0);
  EXPECT_EQ(note('b', stream), 0);
  EXPECT_TRUE(refused(note('c', stream), 507000, "got more"));
  EXPECT_EQ(aclmdlRICaptureTaskUpdateEnd(stream), 0);
  EXPECT_EQ(run(), "b");
  ASSERT_EQ(aclmdlRIDestroy(graph), 0);
  EXPECT_TRUE(refused(aclmdlRICaptureTaskUpdateBegin(other, group), 107017, "its graph was destroyed"));
}

TEST_P(GraphControl, ConditionsChooseBranches) {
  begin();
  uint64_t* either = add_condition(ACL_MODEL_RI_COND_TYPE_IF, 2);
  note('-', stream);
  uint64_t* which = add_condition(ACL_MODEL_RI_COND_TYPE_SWITCH, 3);
  ASSERT_EQ(aclmdlRICaptureEnd(stream, &graph), 0);
  for (const auto& [value, expected] : {std::pair{0, "1-0"}, {2, "0-2"}, {3, "0-"}}) {
    set_word(either, value);
    set_word(which, value);
    EXPECT_EQ(run(), expected);
  }
}

TEST_P(GraphControl, ALoopStartsFromItsDefaultAndCanBeAborted) {
  begin();
  add_condition(ACL_MODEL_RI_COND_TYPE_WHILE, 1, ACL_MODEL_RI_COND_HANDLE_ASSIGN_DEFAULT);
  ASSERT_EQ(aclmdlRICaptureEnd(stream, &graph), 0);
  EXPECT_EQ(run(), "0");
  set_word(words, 1);
  EXPECT_EQ(run(), "00");
  set_word(words, 1);
  set_word(words + 1, 1);
  ASSERT_EQ(aclmdlRIExecuteAsync(graph, stream), 0);
  EXPECT_TRUE(is_blocked(stream));
  EXPECT_EQ(aclrtStreamAbort(stream), 0);
  EXPECT_TRUE(finishes(stream));
}

TEST_P(GraphControl, BuiltStreamsStartAndWaitForEachOther) {
  aclrtStream head = bind_lane(ACL_MODEL_STREAM_FLAG_HEAD);
  aclrtStream greater = bind_lane(ACL_MODEL_STREAM_FLAG_DEFAULT);
  aclrtStream last = bind_lane(ACL_MODEL_STREAM_FLAG_DEFAULT);
  aclrtEvent done = make_event(ACL_EVENT_SYNC);
  ASSERT_EQ(aclrtStreamWaitEvent(last, done), 0);
  ASSERT_EQ(aclrtResetEvent(done, last), 0);
  note('z', last);
  ASSERT_EQ(aclrtActiveStream(last, head), 0);
  note('a', head);
  ASSERT_EQ(aclrtSwitchStream(words, ACL_RT_GREATER, words + 1, ACL_RT_SWITCH_INT32, greater, nullptr, head), 0);
  for (const auto& [lane, letter] : {std::pair{head, 'l'}, {greater, 'g'}}) {
    note(letter, lane);
    ASSERT_EQ(aclrtRecordEvent(done, lane), 0);
  }
  EXPECT_TRUE(refused(aclmdlRIBuildEnd(graph, nullptr), 507011, "aclmdlRIEndTask"));
  ASSERT_EQ(aclmdlRIEndTask(graph, last), 0);
  ASSERT_EQ(aclmdlRIBuildEnd(graph, nullptr), 0);
  EXPECT_EQ(run(), "alz");
  set_word(words + 1, UINT32_MAX);
  EXPECT_EQ(aclmdlRIExecute(graph, kLongMs), 0);
  EXPECT_EQ(finished_trace(), "agz");

  EXPECT_TRUE(refused(aclmdlRIBindStream(graph, stream, 0), 107000, "ACL_STREAM_PERSISTENT"));
  EXPECT_TRUE(refused(aclmdlRIExecuteAsync(graph, head), 107000, "persistent"));
  EXPECT_TRUE(refused(aclrtDestroyStream(head), 107005, "aclmdlRIUnbindStream"));
  EXPECT_EQ(aclmdlRIUnbindStream(graph, head), 0);
  EXPECT_EQ(aclmdlRIUnbindStream(graph, head), 107005);
}

TEST_P(GraphControl, LabelsMakeALoop) {
  aclrtStream lane = bind_lane(ACL_MODEL_STREAM_FLAG_HEAD);
  aclrtLabel labels[2] = {};
  aclrtLabelList list = nullptr;
  for (aclrtLabel& label : labels) ASSERT_EQ(aclrtCreateLabel(&label), 0);
  ASSERT_EQ(aclrtCreateLabelList(labels, 2, &list), 0);
  note('x', lane);
  ASSERT_EQ(aclrtPersistentTaskClean(lane), 0);
  ASSERT_EQ(aclrtSetLabel(labels[1], lane), 0);
  note('a', lane);
  copy(0, 1, lane);
  copy(1, 2, lane);
  ASSERT_EQ(aclrtSwitchLabelByIndex(words, 2, list, lane), 0);
  note('x', lane);
  ASSERT_EQ(aclrtSetLabel(labels[0], lane), 0);
  note('z', lane);
  ASSERT_EQ(aclmdlRIEndTask(graph, lane), 0);
  ASSERT_EQ(aclmdlRIBuildEnd(graph, nullptr), 0);
  set_word(words + 1, 9);  // Beyond the list, which means its last label.
  EXPECT_EQ(run(), "aaz");
  EXPECT_EQ(aclrtDestroyLabelList(list) + aclrtDestroyLabel(labels[0]) + aclrtDestroyLabel(labels[1]), 0);
}

}  // namespace
}  // namespace opapi::test
