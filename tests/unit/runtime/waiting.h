#pragma once

#include "runtime/fixture.h"
#include "support/kernel_launch.h"

namespace opapi::test {

enum class Mode : uint8_t { kPlain, kOneThread, kChecked, kTraced };

// Two streams and four zeroed words of device memory, in each mode of the runtime.
class WaitingTest : public RuntimeTest, public testing::WithParamInterface<Mode> {
 protected:
  static constexpr int32_t kLongMs = 60000;
  static constexpr int32_t kShortMs = 20;

  void SetUp() override {
    RuntimeTest::SetUp();
    if (GetParam() == Mode::kOneThread) set("OPAPI_THREADS", "1");
    if (GetParam() == Mode::kChecked) set("OPAPI_CHECK", "1");
    if (GetParam() == Mode::kTraced) set("OPAPI_TRACE", folder / "trace.json");
    ASSERT_EQ(restart(), 0);
    ASSERT_EQ(aclrtCreateStream(&other), 0);
    words = reinterpret_cast<uint64_t*>(allocate(32));
    ASSERT_EQ(aclrtMemset(words, 32, 0, 32), 0);
  }

  void TearDown() override {
    EXPECT_TRUE(finishes(nullptr));
    for (aclrtEvent event : events_) aclrtDestroyEvent(event);
    EXPECT_EQ(aclrtDestroyStreamForce(other), 0);
    RuntimeTest::TearDown();
  }

  aclrtEvent make_event(uint32_t flag, aclError (*create)(aclrtEvent*, uint32_t) = aclrtCreateEventWithFlag) {
    EXPECT_EQ(create(&events_.emplace_back(), flag), 0);
    return events_.back();
  }

  static testing::AssertionResult finishes(aclrtStream awaited) {
    const aclError status = aclrtSynchronizeStreamWithTimeout(awaited, kLongMs);
    return status == 0 ? testing::AssertionSuccess() : testing::AssertionFailure() << status << " " << recent_message();
  }

  static testing::AssertionResult is_blocked(aclrtStream awaited) {
    return refused(aclrtSynchronizeStreamWithTimeout(awaited, kShortMs), 507046, "timeout");
  }

  void write(int word, uint64_t value, aclrtStream on) const {
    EXPECT_EQ(aclrtValueWrite(words + word, value, 0, on), 0);
  }

  void copy(int to, int from, aclrtStream on) const {
    EXPECT_EQ(aclrtMemcpyAsync(words + to, 8, words + from, 8, ACL_MEMCPY_DEVICE_TO_DEVICE, on), 0);
  }

  uint64_t read(int word) const {
    uint64_t value = 0;
    EXPECT_EQ(aclrtMemcpy(&value, 8, words + word, 8, ACL_MEMCPY_DEVICE_TO_HOST), 0);
    return value;
  }

  aclrtStream other = nullptr;
  uint64_t* words = nullptr;

 private:
  std::list<aclrtEvent> events_;
};

inline std::string name_of_mode(const testing::TestParamInfo<Mode>& info) {
  return std::array{"Plain", "OneThread", "Checked", "Traced"}.at(info.index);
}

#define OPAPI_IN_EACH_MODE(suite)                                                                                   \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(Mode::kPlain, Mode::kOneThread, Mode::kChecked, Mode::kTraced), \
                           name_of_mode)

}  // namespace opapi::test
