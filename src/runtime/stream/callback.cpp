#include "runtime/stream/callback.h"

#include <pthread.h>

#include <list>
#include <map>
#include <optional>

#include "runtime/arguments.h"
#include "runtime/device/context.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {
namespace {

struct Callback {
  void (*function)(void*);
  void* argument;
};

// The function is the host's code, and may rely on all that the stream did before it.
void tell_checker_of_callback(const Queue& queue) {
  tell_checker_of_wait(observe::kHost, observe::clock_of(queue.identity().id));
}

void tell_checker_of_return(const Queue& queue) {
  tell_checker_of_wait(queue.identity().id, observe::clock_of(observe::kHost));
}

// Runs on the stream's own thread.
class HostFunction final : public Task {
 public:
  explicit HostFunction(Callback callback) : callback_(callback) {}

  void run() const override {
    Queue& queue = RunningOn::queue();
    queue.leave_unsettled();
    enter_context(queue.identity().context);
    tell_checker_of_callback(queue);
    callback_.function(callback_.argument);
    tell_checker_of_return(queue);
  }
  bool may_block() const override { return true; }
  void describe(observe::Description& description) const override { description.name = "aclrtLaunchHostFunc"; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<HostFunction>(*this); }

 private:
  Callback callback_;
};

struct Report {
  Callback callback;
  Queue* blocked;  // The queue that waits for it, if any.
  std::atomic<bool> is_done{false};
};

// Which of the program's threads takes each stream's reports, and the reports that wait for them.
class Subscriptions {
 public:
  explicit Subscriptions(const char* launch_call) : launch_call(launch_call) {}

  const char* const launch_call;

  void add(aclrtStream stream, uint64_t thread) {
    const std::lock_guard lock(lock_);
    check(threads_.try_emplace(stream, thread).second, ACL_ERROR_RT_STREAM_SUBSCRIBE,
          "stream already has a thread; unsubscribe that first");
    ++mailboxes_[thread].streams;
  }

  void remove(aclrtStream stream) {
    const std::lock_guard lock(lock_);
    const auto entry = threads_.extract(stream);
    if (entry.empty() || --mailboxes_[entry.mapped()].streams > 0) return;
    // Nobody will call these now, and their streams must go on.
    for (const std::shared_ptr<Report>& report : mailboxes_[entry.mapped()].reports) report->is_done = true;
    mailboxes_.erase(entry.mapped());
    announce();
  }

  std::optional<uint64_t> thread_of(aclrtStream stream) {
    const std::lock_guard lock(lock_);
    const auto entry = threads_.find(stream);
    return entry != threads_.end() ? std::optional(entry->second) : std::nullopt;
  }

  bool has(uint64_t thread) {
    const std::lock_guard lock(lock_);
    return mailboxes_.contains(thread);
  }

  void post(uint64_t thread, std::shared_ptr<Report> report) {
    const std::lock_guard lock(lock_);
    check(mailboxes_.contains(thread), ACL_ERROR_RT_STREAM_NO_CB_REG, launch_call,
          ": the thread was unsubscribed before the callback's turn");
    mailboxes_[thread].reports.push_back(std::move(report));
    announce();
  }

  std::shared_ptr<Report> take(uint64_t thread) {
    const std::lock_guard lock(lock_);
    const auto mailbox = mailboxes_.find(thread);
    if (mailbox == mailboxes_.end() || mailbox->second.reports.empty()) return nullptr;
    std::shared_ptr<Report> report = std::move(mailbox->second.reports.front());
    mailbox->second.reports.pop_front();
    return report;
  }

 private:
  struct Mailbox {
    int64_t streams = 0;
    std::list<std::shared_ptr<Report>> reports;
  };

  ProcessLock lock_;
  std::map<aclrtStream, uint64_t> threads_;
  std::map<uint64_t, Mailbox> mailboxes_;
};

Subscriptions& for_reports() {
  static auto& only = *new Subscriptions("aclrtLaunchCallback");
  return only;
}

Subscriptions& for_host_functions() {
  static auto& only = *new Subscriptions("aclrtLaunchHostFunc");
  return only;
}

// Hands a callback to a thread of the program.
class PostReport final : public Task {
 public:
  PostReport(Subscriptions& subscriptions, Callback callback, uint64_t thread, bool blocks)
      : subscriptions_(&subscriptions), callback_(callback), thread_(thread), blocks_(blocks) {}

  void run() const override {
    Queue& queue = RunningOn::queue();
    const auto report = std::make_shared<Report>();
    report->callback = callback_;
    report->blocked = blocks_ ? &queue : nullptr;
    tell_checker_of_callback(queue);
    subscriptions_->post(thread_, report);
    if (!blocks_) return;
    queue.block_until([&] { return report->is_done.load(); }, "a callback");
    tell_checker_of_return(queue);
  }
  bool may_block() const override { return blocks_; }
  void describe(observe::Description& description) const override { description.name = subscriptions_->launch_call; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<PostReport>(*this); }

 private:
  Subscriptions* subscriptions_;
  Callback callback_;
  uint64_t thread_;
  bool blocks_;
};

void call(Report& report) {
  std::optional<RunningOn> here;
  if (report.blocked != nullptr) here.emplace(*report.blocked);
  report.callback.function(report.callback.argument);
  report.is_done = true;
  announce();
}

// Programs call this in a loop, also before they subscribe, so an empty wait is not worth a message.
aclError process_report(Subscriptions& subscriptions, Deadline deadline) {
  const auto thread = static_cast<uint64_t>(pthread_self());
  std::shared_ptr<Report> report;
  bool is_subscribed = false;
  await_announcement(
      [&] {
        report = subscriptions.take(thread);
        const bool was_subscribed = std::exchange(is_subscribed, subscriptions.has(thread));
        return report != nullptr || (was_subscribed && !is_subscribed);
      },
      deadline);
  if (!report) return is_subscribed ? ACL_ERROR_RT_REPORT_TIMEOUT : ACL_ERROR_RT_THREAD_SUBSCRIBE;
  call(*report);
  return ACL_SUCCESS;
}

Callback checked_callback(void (*function)(void*), void* argument) {
  check_not_null(reinterpret_cast<const void*>(function), "fn");
  return {function, argument};
}

uint64_t subscribed_thread(Subscriptions& subscriptions, const Stream& stream) {
  const std::optional<uint64_t> thread = subscriptions.thread_of(stream.handle);
  if (!thread)
    fail(ACL_ERROR_RT_STREAM_NO_CB_REG, "stream has no thread for callbacks; call aclrtSubscribeReport first");
  return *thread;
}

void subscribe(Subscriptions& subscriptions, uint64_t thread, const Stream& stream) {
  subscriptions.add(stream.handle, thread);
  announce();
}

void unsubscribe(Subscriptions& subscriptions, uint64_t thread, const Stream& stream) {
  const uint64_t subscribed = subscribed_thread(subscriptions, stream);
  check(subscribed == thread, ACL_ERROR_RT_THREAD_SUBSCRIBE, "threadId must be the stream's thread, ", subscribed,
        ", got ", thread);
  subscriptions.remove(stream.handle);
}

aclError process(const char* call, Subscriptions& (*subscriptions)(), int32_t timeout) {
  aclError outcome = ACL_SUCCESS;
  const aclError status = acl_call(
      call, [&] { outcome = process_report(subscriptions(), after_milliseconds(timeout, ACL_ERROR_INVALID_PARAM)); });
  return status != ACL_SUCCESS ? status : outcome;
}

}  // namespace

void forget_subscriptions(aclrtStream stream) {
  for_reports().remove(stream);
  for_host_functions().remove(stream);
}

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void* args) {
  return acl_call(__func__, [&] {
    const Callback callback = checked_callback(fn, args);
    Stream& on = stream_for_work(stream);
    const std::optional<uint64_t> thread = for_host_functions().thread_of(on.handle);
    thread ? on.submit(PostReport(for_host_functions(), callback, *thread, true)) : on.submit(HostFunction(callback));
  });
}

aclError aclrtSubscribeHostFunc(uint64_t hostFuncThreadId, aclrtStream exeStream) {
  return acl_call(__func__,
                  [&] { subscribe(for_host_functions(), hostFuncThreadId, named_stream_for_work(exeStream)); });
}

aclError aclrtUnSubscribeHostFunc(uint64_t hostFuncThreadId, aclrtStream exeStream) {
  return acl_call(__func__,
                  [&] { unsubscribe(for_host_functions(), hostFuncThreadId, named_stream_for_work(exeStream)); });
}

aclError aclrtProcessHostFunc(int32_t timeout) { return process(__func__, for_host_functions, timeout); }

aclError aclrtLaunchCallback(aclrtCallback fn, void* userData, aclrtCallbackBlockType blockType, aclrtStream stream) {
  return acl_call(__func__, [&] {
    check_range(blockType, ACL_CALLBACK_NO_BLOCK, ACL_CALLBACK_BLOCK, "blockType");
    const Callback callback = checked_callback(fn, userData);
    Stream& on = stream_for_work(stream);
    on.submit(
        PostReport(for_reports(), callback, subscribed_thread(for_reports(), on), blockType == ACL_CALLBACK_BLOCK));
  });
}

aclError aclrtSubscribeReport(uint64_t threadId, aclrtStream stream) {
  return acl_call(__func__, [&] { subscribe(for_reports(), threadId, stream_for_work(stream)); });
}

aclError aclrtUnSubscribeReport(uint64_t threadId, aclrtStream stream) {
  return acl_call(__func__, [&] { unsubscribe(for_reports(), threadId, stream_for_work(stream)); });
}

aclError aclrtProcessReport(int32_t timeout) { return process(__func__, for_reports, timeout); }
