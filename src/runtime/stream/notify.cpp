// Notifies: a flag that one stream sets, and another waits for and clears.
#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include "runtime/device/claim.h"
#include "runtime/device/context.h"
#include "runtime/stream/queue.h"
#include "runtime/stream/shared_handles.h"
#include "runtime/stream/shared_words.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constexpr const char* kSharedPurpose = "notify";
constexpr int64_t kKeyBytes = 65;

ProcessLock notifies_lock;

// The chip's is one bit. This one counts, because a stream here may run far ahead of another where the chip's would
// not.
class Notify {
 public:
  explicit Notify(int32_t device) : claim_(std::in_place, Resource::kNotify, device) {}
  explicit Notify(std::unique_ptr<SharedWords> imported) : shared_count_(std::move(imported)) {}

  // A forked child runs the records that its parent had queued, and must not count them again for all to see.
  void set(observe::Clock clock, bool is_inherited) {
    const std::lock_guard lock(notifies_lock);
    if (!shared_count_) {
      records_.push_back(std::move(clock));
    } else if (!is_inherited) {
      ++(*shared_count_)[0];
    }
  }

  // The clock of the record that it takes, if there is one.
  std::optional<observe::Clock> take() {
    std::unique_lock lock(notifies_lock);
    if (shared_count_) {
      lock.unlock();
      return take_shared() ? std::optional(observe::clock_of(observe::kAllStreams)) : std::nullopt;
    }
    if (records_.empty()) return std::nullopt;
    observe::Clock clock = std::move(records_.front());
    records_.pop_front();
    return clock;
  }

  void reset() {
    const std::lock_guard lock(notifies_lock);
    records_.clear();
    if (shared_count_) (*shared_count_)[0] = 0;
  }

  // Null unless other processes may have it.
  const SharedFile* shared() const {
    const std::lock_guard lock(notifies_lock);
    return shared_count_ ? &shared_count_->file : nullptr;
  }

  const SharedFile& share() {
    const std::lock_guard lock(notifies_lock);
    if (!shared_count_) {
      shared_count_ = std::make_unique<SharedWords>(kSharedPurpose, 1);
      (*shared_count_)[0] = std::exchange(records_, {}).size();
      announce();
    }
    return shared_count_->file;
  }

  const uint32_t id = created++;

 private:
  bool take_shared() const {
    const std::atomic_ref<uint64_t> count = (*shared_count_)[0];
    uint64_t seen = count;
    while (seen > 0 && !count.compare_exchange_weak(seen, seen - 1)) {
    }
    return seen > 0;
  }

  static inline std::atomic<uint32_t> created{0};

  std::optional<Claim> claim_;
  std::deque<observe::Clock> records_;
  std::unique_ptr<SharedWords> shared_count_;  // Takes the place of the records.
};

constinit SharedHandles<Notify> notifies(HandleKind::kNotify, "notify");

std::shared_ptr<Notify> live_notify(aclrtNotify handle) { return notifies.get(handle, "notify"); }

void check_default_or(uint64_t flags, uint64_t other) {
  check(flags == 0 || flags == other, ACL_ERROR_RT_PARAM_INVALID, "flags must be 0 or ", other, ", got ", flags);
}

class SetNotify final : public Task {
 public:
  explicit SetNotify(std::shared_ptr<Notify> notify) : notify_(std::move(notify)) {}

  void run() const override {
    notify_->set(observe::clock_of(RunningOn::queue().identity().id), process_ != getpid());
    announce();
  }
  bool only_orders() const override { return true; }
  void describe(observe::Description& description) const override { description.name = "aclrtRecordNotify"; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<SetNotify>(*this); }

 private:
  std::shared_ptr<Notify> notify_;
  int32_t process_ = getpid();
};

class TakeNotify final : public Task {
 public:
  TakeNotify(std::shared_ptr<Notify> notify, uint32_t seconds) : notify_(std::move(notify)), seconds_(seconds) {}

  void run() const override {
    Queue& queue = RunningOn::queue();
    const Deadline deadline = after_seconds(seconds_);
    std::optional<observe::Clock> clock;
    const auto takes = [&] { return (clock = notify_->take()).has_value(); };
    queue.block_until([&] { return takes() || notify_->shared() != nullptr; }, "a notify", deadline);
    if (!clock) queue.block_until(takes, "a notify", deadline, true);  // Another process announces nothing.
    tell_checker_of_wait(queue.identity().id, clock.value_or(observe::Clock()));
  }
  bool may_block() const override { return true; }
  bool only_orders() const override { return true; }
  void describe(observe::Description& description) const override { description.name = "aclrtWaitAndResetNotify"; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<TakeNotify>(*this); }

 private:
  std::shared_ptr<Notify> notify_;
  uint32_t seconds_;
};

}  // namespace

aclError aclrtCreateNotify(aclrtNotify* notify, uint64_t flag) {
  return acl_call(__func__, [&] {
    check_not_null(notify, "notify");
    check_range(static_cast<int64_t>(flag), ACL_NOTIFY_DEFAULT, ACL_NOTIFY_DEVICE_USE_ONLY, "flag");
    *notify = notifies.add(std::make_shared<Notify>(current_context().device));
  });
}

aclError aclrtDestroyNotify(aclrtNotify notify) {
  return acl_call(__func__, [&] { notifies.take(notify, "notify"); });
}

aclError aclrtGetNotifyId(aclrtNotify notify, uint32_t* notifyId) {
  return acl_call(__func__, [&] { deref(notifyId, "notifyId") = live_notify(notify)->id; });
}

aclError aclrtRecordNotify(aclrtNotify notify, aclrtStream stream) {
  return acl_call(__func__, [&] { submit(stream, SetNotify(live_notify(notify))); });
}

aclError aclrtWaitAndResetNotify(aclrtNotify notify, aclrtStream stream, uint32_t timeout) {
  return acl_call(__func__, [&] { submit(stream, TakeNotify(live_notify(notify), timeout)); });
}

aclError aclrtNotifyBatchReset(aclrtNotify* notifies, size_t num) {
  return acl_call(__func__, [&] {
    check_not_null(notifies, "notifies");
    const std::span handles(notifies, num);
    for (aclrtNotify handle : handles) live_notify(handle);
    for (aclrtNotify handle : handles) live_notify(handle)->reset();
  });
}

aclError aclrtNotifyGetExportKey(aclrtNotify notify, char* key, size_t len, uint64_t flags) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Notify> live = live_notify(notify);
    check_not_null(key, "key");
    check(len >= kKeyBytes, ACL_ERROR_RT_PARAM_INVALID, "len must be at least ", kKeyBytes, ", got ", len);
    check_default_or(flags, ACL_RT_NOTIFY_EXPORT_FLAG_DISABLE_PID_VALIDATION);
    const SharedFile& file = live->share();
    if (flags != 0) file.admit_all();
    std::snprintf(key, kKeyBytes, "%0*ju", static_cast<int>(kKeyBytes - 1), static_cast<uintmax_t>(file.token()));
  });
}

aclError aclrtNotifySetImportPid(aclrtNotify notify, int32_t* pid, size_t num) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Notify> live = live_notify(notify);
    check_not_null(pid, "pid");
    const SharedFile* file = live->shared();
    check(file != nullptr, ACL_ERROR_RT_PARAM_INVALID, "notify must be exported first, by aclrtNotifyGetExportKey");
    file->admit({pid, num});
  });
}

aclError aclrtNotifyImportByKey(aclrtNotify* notify, const char* key, uint64_t flags) {
  return acl_call(__func__, [&] {
    check_not_null(notify, "notify");
    check_not_null(key, "key");
    check_default_or(flags, ACL_RT_NOTIFY_IMPORT_FLAG_ENABLE_PEER_ACCESS);
    current_context();
    uint64_t token = 0;
    std::from_chars(key, key + strnlen(key, kKeyBytes - 1), token);
    *notify = notifies.add(std::make_shared<Notify>(std::make_unique<SharedWords>(kSharedPurpose, token, "key")));
  });
}
