#include "runtime/stream/task_group.h"

#include "runtime/stream/capture.h"
#include "runtime/stream/graph.h"
#include "runtime/stream/shared_handles.h"

namespace opapi::runtime {
namespace {

ProcessLock groups_lock;
constinit SharedHandles<TaskGroup> groups(HandleKind::kTaskGroup, "task group");

std::shared_ptr<const Task> replaceable_copy(const Task& task) {
  observe::Description description;
  task.describe(description);
  check(description.kind == observe::Description::kOperator || description.kind == observe::Description::kKernel,
        ACL_ERROR_RT_TASK_TYPE_NOT_SUPPORT, "a task group and its update take only operators and kernels");
  return task.clone();
}

class Member final : public Task {
 public:
  Member(std::shared_ptr<const TaskGroup> group, size_t index) : group_(std::move(group)), index_(index) {}

  void run() const override { group_->at(index_)->run(); }
  bool may_block() const override { return group_->at(index_)->may_block(); }
  void describe(observe::Description& description) const override { group_->at(index_)->describe(description); }
  std::unique_ptr<Task> clone() const override { return std::make_unique<Member>(*this); }

 private:
  std::shared_ptr<const TaskGroup> group_;
  size_t index_;
};

// An update takes effect in the order of its stream.
class ApplyUpdate final : public Task {
 public:
  ApplyUpdate(std::shared_ptr<TaskGroup> group, TaskGroup::Tasks tasks)
      : group_(std::move(group)), tasks_(std::move(tasks)) {}

  void run() const override { group_->replace(tasks_); }
  void describe(observe::Description& description) const override { description.name = "aclmdlRICaptureTaskUpdateEnd"; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<ApplyUpdate>(*this); }

 private:
  std::shared_ptr<TaskGroup> group_;
  TaskGroup::Tasks tasks_;
};

class Update final : public Recorder {
 public:
  explicit Update(std::shared_ptr<TaskGroup> group) : group_(std::move(group)), size_(group_->size()) {
    check(!group_->is_being_updated.exchange(true), ACL_ERROR_STREAM_TASK_GROUP_STATUS,
          "handle is being updated on another stream");
  }
  Update(const Update&) = delete;
  ~Update() override { group_->is_being_updated = false; }

  void add(aclrtStream /*stream*/, const Task& task) override {
    std::shared_ptr<const Task> copy = replaceable_copy(task);
    const std::lock_guard lock(groups_lock);
    check(tasks_.size() < size_, ACL_ERROR_RT_INTERNAL_ERROR, "an update must have as many tasks as its group, ", size_,
          ", got more");
    tasks_.push_back(std::move(copy));
  }

  ApplyUpdate finish() {
    const std::lock_guard lock(groups_lock);
    check(tasks_.size() == size_, ACL_ERROR_RT_INTERNAL_ERROR, "an update must have as many tasks as its group, ",
          size_, ", got ", tasks_.size());
    return {group_, std::move(tasks_)};
  }

 private:
  std::shared_ptr<TaskGroup> group_;
  size_t size_;
  TaskGroup::Tasks tasks_;
};

}  // namespace

std::unique_ptr<Task> TaskGroup::add(const Task& task) {
  std::shared_ptr<const Task> copy = replaceable_copy(task);
  const std::lock_guard lock(groups_lock);
  tasks_.push_back(std::move(copy));
  return std::make_unique<Member>(shared_from_this(), tasks_.size() - 1);
}

size_t TaskGroup::size() const {
  const std::lock_guard lock(groups_lock);
  return tasks_.size();
}

std::shared_ptr<const Task> TaskGroup::at(size_t index) const {
  const std::lock_guard lock(groups_lock);
  return tasks_[index];
}

void TaskGroup::replace(Tasks tasks) {
  const std::lock_guard lock(groups_lock);
  tasks_.swap(tasks);
}

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclmdlRICaptureTaskGrpBegin(aclrtStream stream) {
  return acl_call(__func__, [&] { capture_of(named_stream_for_work(stream))->begin_group(stream); });
}

aclError aclmdlRICaptureTaskGrpEnd(aclrtStream stream, aclrtTaskGrp* handle) {
  return acl_call(__func__, [&] {
    check_not_null(handle, "handle");
    const std::shared_ptr<Capture> capture = capture_of(named_stream_for_work(stream));
    const std::shared_ptr<Graph> graph = live_graph(capture->graph());
    *handle = groups.add(capture->end_group(stream));
    graph->add_part([group = *handle] { groups.take(group, "handle", Graph::kEndOfParts); });
  });
}

aclError aclmdlRICaptureTaskUpdateBegin(aclrtStream stream, aclrtTaskGrp handle) {
  return acl_call(__func__, [&] {
    Stream& on = named_stream_for_work(stream);
    check_not_captured(on);
    check(!on.recorder<Update>(), ACL_ERROR_STREAM_TASK_GROUP_STATUS,
          "stream is in an update already; call aclmdlRICaptureTaskUpdateEnd first");
    check(on.replace_recorder(nullptr, std::make_shared<Update>(groups.get(handle, "handle"))),
          ACL_ERROR_RT_STREAM_MODEL, "stream must be one that runs its tasks, but has the flags ",
          on.settings.flags.load());
  });
}

aclError aclmdlRICaptureTaskUpdateEnd(aclrtStream stream) {
  return acl_call(__func__, [&] {
    Stream& on = named_stream_for_work(stream);
    check_not_captured(on);
    const std::shared_ptr<Update> update = on.recorder<Update>();
    check(update && on.replace_recorder(update.get(), nullptr), ACL_ERROR_STREAM_TASK_GROUP_STATUS,
          "stream is not in an update; call aclmdlRICaptureTaskUpdateBegin first");
    on.submit(update->finish());
  });
}
