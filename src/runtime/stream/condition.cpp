// Branches and loops in a captured graph, which a word of device memory decides.
#include <algorithm>

#include "runtime/device/capabilities.h"
#include "runtime/memory/allocate.h"
#include "runtime/stream/graph.h"
#include "runtime/stream/shared_handles.h"
#include "runtime/stream/value.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constexpr int64_t kMostCases = 1024;

struct Condition {
  DeviceValue value() const { return {word, sizeof(uint64_t), "the condition's value"}; }

  aclmdlRI graph = nullptr;
  void* word = nullptr;
  std::atomic<bool> has_task{false};
};

constinit SharedHandles<Condition> conditions(HandleKind::kCondition, "condition");

// A branch that nothing was captured into is empty.
class Choose final : public Task {
 public:
  Choose(aclmdlRICondTaskType type, DeviceValue value, std::vector<std::shared_ptr<Graph>> branches)
      : type_(type), value_(value), branches_(std::move(branches)) {}

  void run() const override {
    if (type_ == ACL_MODEL_RI_COND_TYPE_SWITCH) return run_branch(value_.read_in_task());
    if (type_ == ACL_MODEL_RI_COND_TYPE_IF) return run_branch(value_.read_in_task() != 0 ? 0 : 1);
    while (value_.read_in_task() != 0) {
      RunningOn::queue().check_not_cancelled("a loop");
      run_branch(0);
    }
  }
  bool may_block() const override {
    return type_ == ACL_MODEL_RI_COND_TYPE_WHILE || std::ranges::any_of(branches_, [](const auto& branch) {
             const std::shared_ptr<const GraphTask> task = branch->task();
             return task && task->may_block();
           });
  }
  void describe(observe::Description& description) const override { description.name = "aclmdlRIAddCondTask"; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<Choose>(*this); }

 private:
  void run_branch(uint64_t index) const {
    if (index >= branches_.size()) return;
    if (const std::shared_ptr<const GraphTask> task = branches_[index]->task()) task->run();
  }

  aclmdlRICondTaskType type_;
  DeviceValue value_;
  std::vector<std::shared_ptr<Graph>> branches_;
};

void check_parameters(const aclmdlRICondTaskParams& params) {
  check(params.type >= ACL_MODEL_RI_COND_TYPE_IF && params.type <= ACL_MODEL_RI_COND_TYPE_SWITCH,
        ACL_ERROR_RT_PARAM_INVALID, "params.type must be an aclmdlRICondTaskType, got ", static_cast<int>(params.type));
  const int64_t most = params.type == ACL_MODEL_RI_COND_TYPE_IF      ? 2
                       : params.type == ACL_MODEL_RI_COND_TYPE_WHILE ? 1
                                                                     : kMostCases;
  check(params.size >= 1 && params.size <= most, ACL_ERROR_RT_PARAM_INVALID, "params.size must be from 1 to ", most,
        " for this type, got ", params.size);
  check(params.modelRIArray != nullptr, ACL_ERROR_RT_PARAM_INVALID, "params.modelRIArray must not be null");
}

}  // namespace

aclError aclmdlRICondHandleCreate(aclmdlRI modelRI, uint32_t defaultLaunchValue, aclmdlRICondHandleFlag flag,
                                  aclmdlRICondHandle* handle) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Graph> graph = own_graph(modelRI);
    check_not_null(handle, "handle");
    const bool assigns_default = flag == ACL_MODEL_RI_COND_HANDLE_ASSIGN_DEFAULT;
    check(assigns_default || flag == aclmdlRICondHandleFlag{}, ACL_ERROR_RT_PARAM_INVALID, "flag must be 0 or 1, got ",
          static_cast<int>(flag));
    check_chip_has(capabilities().streams.has_graph_extensions, "conditions in graphs");
    check(graph->kind != Graph::Kind::kBuilt && !graph->task(), ACL_ERROR_RT_PARAM_INVALID,
          "modelRI must be a graph that is being captured");
    auto condition = std::make_shared<Condition>();
    condition->graph = modelRI;
    condition->word = allocate_on_device(graph->device, sizeof(uint64_t), true);
    if (assigns_default) graph->add_opener(std::make_shared<WriteValue>(condition->value(), defaultLaunchValue));
    *handle = conditions.add(std::move(condition));
    graph->add_part([made = *handle] { free_on_device(conditions.take(made, "handle", Graph::kEndOfParts)->word); });
  });
}

aclError aclmdlRICondHandleGetCondPtr(aclmdlRICondHandle handle, uint64_t** ptr) {
  return acl_call(__func__,
                  [&] { deref(ptr, "ptr") = static_cast<uint64_t*>(conditions.get(handle, "handle")->word); });
}

aclError aclmdlRIAddCondTask(aclmdlRICondTaskParams params, aclrtStream stream, uint32_t flags) {
  return acl_call(__func__, [&] {
    Stream& on = named_stream_for_work(stream);
    check_parameters(params);
    check(flags == 0, ACL_ERROR_RT_PARAM_INVALID, "flags must be 0, got ", flags);
    const std::shared_ptr<Condition> condition = conditions.get(params.handle, "params.handle");
    check(capture_of(on)->graph() == condition->graph, ACL_ERROR_RT_PARAM_INVALID,
          "params.handle must belong to the graph that stream is being captured into");
    check(!condition->has_task, ACL_ERROR_RT_PARAM_INVALID, "params.handle has a task already; create another");

    const std::shared_ptr<Graph> parent = live_graph(condition->graph);
    std::vector<std::shared_ptr<Graph>> branches(params.size);
    for (std::shared_ptr<Graph>& branch : branches) branch = std::make_shared<Graph>(Graph::Kind::kBranch, parent);
    on.submit(Choose(params.type, condition->value(), branches));
    condition->has_task = true;
    for (uint32_t index = 0; index < params.size; ++index) {
      aclmdlRI branch = params.modelRIArray[index] = add_graph(branches[index]);
      parent->add_part([branch] { destroy_graph(branch, Graph::kEndOfParts); });
    }
  });
}
