// Notifies that hold a number, which streams change and compare.
#include <algorithm>
#include <optional>

#include "runtime/device/capabilities.h"
#include "runtime/device/context.h"
#include "runtime/stream/queue.h"
#include "runtime/stream/shared_handles.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

ProcessLock counters_lock;
std::atomic<uint32_t> counters_created{0};

struct Counter {
  uint32_t id = counters_created++;
  uint32_t count = 0;
  observe::Clock clock;  // Of all its records together.
};

constinit SharedHandles<Counter> counters(HandleKind::kCountingNotify, "counting notify");

class ChangeCount final : public Task {
 public:
  ChangeCount(aclrtCntNotify handle, aclrtCntNotifyRecordInfo info)
      : counter_(counters.get(handle, "cntNotify")), info_(info) {
    check(changed(0).has_value(), ACL_ERROR_RT_PARAM_INVALID, "info->mode must be an aclrtCntNotifyRecordMode, got ",
          static_cast<int>(info.mode));
  }

  void run() const override {
    const observe::Clock clock = observe::clock_of(RunningOn::queue().identity().id);
    const std::lock_guard lock(counters_lock);
    counter_->count = changed(counter_->count).value_or(0);
    for (const auto& [stream, tasks] : clock) counter_->clock[stream] = std::max(counter_->clock[stream], tasks);
    announce();
  }
  bool only_orders() const override { return true; }
  void describe(observe::Description& description) const override { description.name = "aclrtCntNotifyRecord"; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<ChangeCount>(*this); }

 private:
  std::optional<uint32_t> changed(uint32_t count) const {
    switch (info_.mode) {
      case ACL_RT_CNT_NOTIFY_RECORD_SET_VALUE_MODE: return info_.value;
      case ACL_RT_CNT_NOTIFY_RECORD_ADD_MODE: return count + info_.value;
      case ACL_RT_CNT_NOTIFY_RECORD_BIT_OR_MODE: return count | info_.value;
      case ACL_RT_CNT_NOTIFY_RECORD_BIT_AND_MODE: return count & info_.value;
    }
    return std::nullopt;
  }

  std::shared_ptr<Counter> counter_;
  aclrtCntNotifyRecordInfo info_;
};

class AwaitCount final : public Task {
 public:
  AwaitCount(aclrtCntNotify handle, aclrtCntNotifyWaitInfo info)
      : counter_(counters.get(handle, "cntNotify")), info_(info) {
    check(info.mode >= ACL_RT_CNT_NOTIFY_WAIT_LESS_MODE && info.mode <= ACL_RT_CNT_NOTIFY_WAIT_EQUAL_WITH_BITMASK_MODE,
          ACL_ERROR_RT_PARAM_INVALID, "info->mode must be an aclrtCntNotifyWaitMode, got ",
          static_cast<int>(info.mode));
  }

  void run() const override {
    Queue& queue = RunningOn::queue();
    observe::Clock clock;
    const auto ends = [&] {
      const std::lock_guard lock(counters_lock);
      if (!passes(counter_->count)) return false;
      if (info_.isClear != 0) counter_->count = 0;
      clock = counter_->clock;
      return true;
    };
    queue.block_until(ends, "a counting notify", after_seconds(info_.timeout));
    if (info_.isClear != 0) announce();
    tell_checker_of_wait(queue.identity().id, clock);
  }
  bool may_block() const override { return true; }
  bool only_orders() const override { return true; }
  void describe(observe::Description& description) const override {
    description.name = "aclrtCntNotifyWaitWithTimeout";
  }
  std::unique_ptr<Task> clone() const override { return std::make_unique<AwaitCount>(*this); }

 private:
  bool passes(uint32_t count) const {
    switch (info_.mode) {
      case ACL_RT_CNT_NOTIFY_WAIT_LESS_MODE: return count < info_.value;
      case ACL_RT_CNT_NOTIFY_WAIT_EQUAL_MODE: return count == info_.value;
      case ACL_RT_CNT_NOTIFY_WAIT_BIGGER_MODE: return count > info_.value;
      case ACL_RT_CNT_NOTIFY_WAIT_BIGGER_OR_EQUAL_MODE: return count >= info_.value;
      default: return (count & info_.value) == info_.value;
    }
  }

  std::shared_ptr<Counter> counter_;
  aclrtCntNotifyWaitInfo info_;
};

}  // namespace

aclError aclrtCntNotifyCreate(aclrtCntNotify* cntNotify, uint64_t flag) {
  return acl_call(__func__, [&] {
    check_not_null(cntNotify, "cntNotify");
    check_range(static_cast<int64_t>(flag), 0, 0, "flag");
    current_context();
    check_chip_has(capabilities().streams.has_counting_notifies, "counting notifies");
    *cntNotify = counters.add(std::make_shared<Counter>());
  });
}

aclError aclrtCntNotifyDestroy(aclrtCntNotify cntNotify) {
  return acl_call(__func__, [&] { counters.take(cntNotify, "cntNotify"); });
}

aclError aclrtCntNotifyGetId(aclrtCntNotify cntNotify, uint32_t* notifyId) {
  return acl_call(__func__, [&] { deref(notifyId, "notifyId") = counters.get(cntNotify, "cntNotify")->id; });
}

aclError aclrtCntNotifyRecord(aclrtCntNotify cntNotify, aclrtStream stream, aclrtCntNotifyRecordInfo* info) {
  return acl_call(__func__, [&] { submit(stream, ChangeCount(cntNotify, deref(info, "info"))); });
}

aclError aclrtCntNotifyWaitWithTimeout(aclrtCntNotify cntNotify, aclrtStream stream, aclrtCntNotifyWaitInfo* info) {
  return acl_call(__func__, [&] { submit(stream, AwaitCount(cntNotify, deref(info, "info"))); });
}

aclError aclrtCntNotifyReset(aclrtCntNotify cntNotify, aclrtStream stream) {
  return acl_call(__func__, [&] {
    submit(stream, ChangeCount(cntNotify, {ACL_RT_CNT_NOTIFY_RECORD_SET_VALUE_MODE, 0}));
  });
}
