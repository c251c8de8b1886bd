#include "runtime/stream/built_graph.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <span>

#include "runtime/stream/graph.h"
#include "runtime/stream/shared_handles.h"
#include "runtime/stream/value.h"

namespace opapi::runtime {
namespace {

constexpr int64_t kMostLabels = 65535;

// A stream, which stands for its first step, or a label.
using Place = const void*;

struct Step {
  std::shared_ptr<const Task> task;
  aclrtLabel label = nullptr;
  bool ends_graph = false;

  // The index of the target to start, if any. With `leaves`, the step's own stream then stops.
  std::function<std::optional<size_t>()> choose;
  std::vector<Place> targets;
  bool leaves = false;
};

struct Lane {
  aclrtStream stream = nullptr;
  bool is_head = false;
  std::vector<Step> steps;
};

ProcessLock lists_lock;

// The streams of each graph, by the graph's handle.
class PersistentList;
std::multimap<aclmdlRI, std::shared_ptr<PersistentList>>& bindings() {
  static auto& all = *new std::multimap<aclmdlRI, std::shared_ptr<PersistentList>>;
  return all;
}

// Its members, and bindings(), need lists_lock.
class PersistentList final : public Recorder {
 public:
  void add(aclrtStream /*stream*/, const Task& task) override {
    Step step;
    step.task = task.clone();
    const std::lock_guard lock(lists_lock);
    lane.steps.push_back(std::move(step));
  }

  void check_may_destroy_stream() const override {
    const std::lock_guard lock(lists_lock);
    check(graph == nullptr, ACL_ERROR_RT_STREAM_MODEL, "stream is bound to a graph; call aclmdlRIUnbindStream first");
  }

  aclmdlRI graph = nullptr;
  Lane lane;
};

// Needs lists_lock. Null means all of the graph's streams.
void unbind(aclmdlRI graph, const PersistentList* only) {
  for (auto [entry, end] = bindings().equal_range(graph); entry != end;) {
    const bool goes = only == nullptr || entry->second.get() == only;
    if (goes) entry->second->graph = nullptr;
    entry = goes ? bindings().erase(entry) : std::next(entry);
  }
}

struct Position {
  size_t lane;
  size_t step;
};

struct Program {
  std::vector<Lane> lanes;
  std::map<Place, Position> places;
};

// One run of a program. It is over when no stream has anything left to do.
class Execution {
 public:
  explicit Execution(const Program& program) : program_(program), starts_(program.lanes.size()) {
    for (size_t lane = 0; lane < program.lanes.size(); ++lane) {
      if (program.lanes[lane].is_head) start({lane, 0});
    }
  }

  void run() {
    run_side_by_side(program_.lanes.size(), [&](size_t lane, const std::atomic<bool>& failed) { serve(lane, failed); });
    check(has_ended_, ACL_ERROR_RT_MODEL_EXECUTE,
          "the graph's streams stopped before aclmdlRIEndTask, where the chip would wait for ever");
  }

 private:
  void start(Position position) {
    const std::lock_guard lock(lock_);
    starts_[position.lane].push_back(position.step);
    ++unfinished_;
    announce();
  }

  std::optional<size_t> take_start(size_t lane) {
    const std::lock_guard lock(lock_);
    if (starts_[lane].empty()) return std::nullopt;
    const size_t step = starts_[lane].front();
    starts_[lane].pop_front();
    return step;
  }

  void serve(size_t lane, const std::atomic<bool>& failed) {
    for (;;) {
      std::optional<size_t> first;
      await_announcement([&] { return failed || unfinished_ == 0 || (first = take_start(lane)).has_value(); }, kNever);
      if (!first) return;
      RunningOn::queue().check_not_cancelled("a graph");
      run_steps(program_.lanes[lane].steps, *first);
      if (--unfinished_ == 0) announce();
    }
  }

  void run_steps(const std::vector<Step>& steps, size_t first) {
    for (size_t index = first; index < steps.size(); ++index) {
      const Step& step = steps[index];
      if (step.task) run_graph_step(*step.task, index);
      if (step.ends_graph) has_ended_ = true;
      const std::optional<size_t> chosen = step.choose ? step.choose() : std::nullopt;
      if (chosen) start(program_.places.at(step.targets[*chosen]));
      if (chosen && step.leaves) return;
    }
  }

  const Program& program_;
  std::mutex lock_;
  std::vector<std::deque<size_t>> starts_;
  std::atomic<int64_t> unfinished_{0};
  std::atomic<bool> has_ended_{false};
};

class BuiltGraph final : public GraphTask {
 public:
  explicit BuiltGraph(Program program) : program_(std::make_shared<Program>(std::move(program))) {}

  std::vector<const Task*> tasks() const override {
    std::vector<const Task*> tasks;
    for (const Lane& lane : program_->lanes) {
      for (const Step& step : lane.steps) {
        if (step.task) tasks.push_back(step.task.get());
      }
    }
    return tasks;
  }

  void run() const override { Execution(*program_).run(); }
  bool may_block() const override { return true; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<BuiltGraph>(*this); }

 private:
  std::shared_ptr<const Program> program_;
};

Program program_of(aclmdlRI graph) {
  Program program;
  const std::lock_guard lock(lists_lock);
  for (auto [entry, end] = bindings().equal_range(graph); entry != end; ++entry) {
    const size_t number = program.lanes.size();
    const Lane& lane = program.lanes.emplace_back(entry->second->lane);
    program.places[lane.stream] = {number, 0};
    for (size_t index = 0; index < lane.steps.size(); ++index) {
      if (lane.steps[index].label != nullptr) program.places[lane.steps[index].label] = {number, index};
    }
  }
  return program;
}

void check_complete(const Program& program) {
  bool ends = false;
  for (const Lane& lane : program.lanes) {
    for (const Step& step : lane.steps) {
      ends |= step.ends_graph;
      check(std::ranges::all_of(step.targets, [&](Place target) { return program.places.contains(target); }),
            ACL_ERROR_RT_PARAM_INVALID, "each stream and label that a task leads to must be in the same graph");
    }
  }
  check(ends, ACL_ERROR_RT_MODEL_EXECUTE, "modelRI has no end; call aclmdlRIEndTask first");
}

std::shared_ptr<Graph> built_graph(aclmdlRI handle) {
  std::shared_ptr<Graph> graph = own_graph(handle);
  check(graph->kind == Graph::Kind::kBuilt, ACL_ERROR_RT_PARAM_INVALID, "modelRI must come from aclmdlRIBuildBegin");
  return graph;
}

std::shared_ptr<PersistentList> list_of(aclrtStream stream, const char* name = "stream") {
  check_not_null(stream, name);
  std::shared_ptr<PersistentList> list = stream_for_work(stream).recorder<PersistentList>();
  check(list != nullptr, ACL_ERROR_RT_PARAM_INVALID, name, " must have the flag ACL_STREAM_PERSISTENT");
  return list;
}

// `graph` is the one that the stream must be bound to; null is any.
void add_control(aclrtStream stream, Step step, aclmdlRI graph = nullptr) {
  const std::shared_ptr<PersistentList> list = list_of(stream);
  const std::lock_guard lock(lists_lock);
  check(list->graph != nullptr && (graph == nullptr || graph == list->graph), ACL_ERROR_RT_STREAM_MODEL,
        "stream must be bound to the graph; call aclmdlRIBindStream first");
  list->lane.steps.push_back(std::move(step));
}

void add_choice(aclrtStream stream, std::vector<Place> targets, bool leaves, decltype(Step::choose) choose) {
  Step step;
  step.choose = std::move(choose);
  step.targets = std::move(targets);
  step.leaves = leaves;
  add_control(stream, std::move(step));
}

bool holds(aclrtCondition condition, int64_t left, int64_t right) {
  switch (condition) {
    case ACL_RT_EQUAL: return left == right;
    case ACL_RT_NOT_EQUAL: return left != right;
    case ACL_RT_GREATER: return left > right;
    case ACL_RT_GREATER_OR_EQUAL: return left >= right;
    case ACL_RT_LESS: return left < right;
    default: return left <= right;
  }
}

struct Label {
  std::atomic<bool> is_set{false};
};

constinit SharedHandles<Label> labels(HandleKind::kLabel, "label");
constinit SharedHandles<std::vector<Place>> label_lists(HandleKind::kLabelList, "label list");

std::shared_ptr<Label> live_label(aclrtLabel handle) { return labels.get(handle, "label"); }

}  // namespace

std::shared_ptr<Recorder> make_persistent_list() { return std::make_shared<PersistentList>(); }

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclmdlRIBuildBegin(aclmdlRI* modelRI, uint32_t flag) {
  return acl_call(__func__, [&] {
    check_not_null(modelRI, "modelRI");
    check(flag == 0, ACL_ERROR_RT_PARAM_INVALID, "flag must be 0, got ", flag);
    const auto graph = std::make_shared<Graph>(Graph::Kind::kBuilt);
    *modelRI = add_graph(graph);
    graph->add_part([handle = *modelRI] {
      const std::lock_guard lock(lists_lock);
      unbind(handle, nullptr);
    });
  });
}

aclError aclmdlRIBindStream(aclmdlRI modelRI, aclrtStream stream, uint32_t flag) {
  return acl_call(__func__, [&] {
    built_graph(modelRI);
    check(flag == ACL_MODEL_STREAM_FLAG_HEAD || flag == ACL_MODEL_STREAM_FLAG_DEFAULT, ACL_ERROR_RT_PARAM_INVALID,
          "flag must be ACL_MODEL_STREAM_FLAG_HEAD or ACL_MODEL_STREAM_FLAG_DEFAULT, got ", flag);
    const std::shared_ptr<PersistentList> list = list_of(stream);
    const StreamSettings& settings = stream_for_work(stream).settings;
    check(!settings.stops_on_failure && (settings.flags & ACL_STREAM_FAST_LAUNCH) == 0,
          ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "stream must have neither ACL_STOP_ON_FAILURE nor ACL_STREAM_FAST_LAUNCH");
    const std::lock_guard lock(lists_lock);
    check(list->graph == nullptr, ACL_ERROR_RT_STREAM_MODEL, "stream is bound to a graph already");
    bindings().emplace(modelRI, list);
    list->graph = modelRI;
    list->lane.stream = stream;
    list->lane.is_head = flag == ACL_MODEL_STREAM_FLAG_HEAD;
  });
}

aclError aclmdlRIUnbindStream(aclmdlRI modelRI, aclrtStream stream) {
  return acl_call(__func__, [&] {
    built_graph(modelRI);
    const std::shared_ptr<PersistentList> list = list_of(stream);
    const std::lock_guard lock(lists_lock);
    check(list->graph == modelRI, ACL_ERROR_RT_STREAM_MODEL, "stream is not bound to modelRI");
    unbind(modelRI, list.get());
  });
}

aclError aclmdlRIEndTask(aclmdlRI modelRI, aclrtStream stream) {
  return acl_call(__func__, [&] {
    built_graph(modelRI);
    Step step;
    step.ends_graph = true;
    add_control(stream, std::move(step), modelRI);
  });
}

aclError aclmdlRIBuildEnd(aclmdlRI modelRI, void* reserve) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Graph> graph = built_graph(modelRI);
    check(reserve == nullptr, ACL_ERROR_INVALID_PARAM, "reserve must be null");
    Program program = program_of(modelRI);
    check_complete(program);
    graph->finish(std::make_shared<BuiltGraph>(std::move(program)));
  });
}

aclError aclrtPersistentTaskClean(aclrtStream stream) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<PersistentList> list = list_of(stream);
    const std::lock_guard lock(lists_lock);
    list->lane.steps.clear();
  });
}

aclError aclrtActiveStream(aclrtStream activeStream, aclrtStream stream) {
  return acl_call(__func__, [&] {
    list_of(activeStream, "activeStream");
    add_choice(stream, {activeStream}, false, [] { return size_t{0}; });
  });
}

aclError aclrtSwitchStream(void* leftValue, aclrtCondition cond, void* rightValue, aclrtCompareDataType dataType,
                           aclrtStream trueStream, aclrtStream falseStream, aclrtStream stream) {
  return acl_call(__func__, [&] {
    check_range(cond, ACL_RT_EQUAL, ACL_RT_LESS_OR_EQUAL, "cond");
    check_range(dataType, ACL_RT_SWITCH_INT32, ACL_RT_SWITCH_INT64, "dataType");
    const size_t bytes = dataType == ACL_RT_SWITCH_INT32 ? sizeof(int32_t) : sizeof(int64_t);
    const DeviceValue left(leftValue, bytes, "leftValue");
    const DeviceValue right(rightValue, bytes, "rightValue");
    list_of(trueStream, "trueStream");
    check(falseStream == nullptr, ACL_ERROR_INVALID_PARAM, "falseStream must be null");
    add_choice(stream, {trueStream}, true, [=] {
      return holds(cond, left.read_in_task(), right.read_in_task()) ? std::optional<size_t>(0) : std::nullopt;
    });
  });
}

aclError aclrtCreateLabel(aclrtLabel* label) {
  return acl_call(__func__, [&] {
    check_not_null(label, "label");
    *label = labels.add(std::make_shared<Label>());
  });
}

aclError aclrtDestroyLabel(aclrtLabel label) {
  return acl_call(__func__, [&] { labels.take(label, "label"); });
}

aclError aclrtSetLabel(aclrtLabel label, aclrtStream stream) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Label> live = live_label(label);
    check(!live->is_set, ACL_ERROR_RT_INTERNAL_ERROR, "label is set already");
    Step step;
    step.label = label;
    add_control(stream, std::move(step));
    live->is_set = true;
  });
}

aclError aclrtCreateLabelList(aclrtLabel* labels, size_t num, aclrtLabelList* labelList) {
  return acl_call(__func__, [&] {
    check_not_null(labels, "labels");
    check_not_null(labelList, "labelList");
    check_range(static_cast<int64_t>(num), 1, kMostLabels, "num");
    for (aclrtLabel label : std::span(labels, num)) live_label(label);
    *labelList = label_lists.add(std::make_shared<std::vector<Place>>(labels, labels + num));
  });
}

aclError aclrtDestroyLabelList(aclrtLabelList labelList) {
  return acl_call(__func__, [&] { label_lists.take(labelList, "labelList"); });
}

aclError aclrtSwitchLabelByIndex(void* ptr, uint32_t maxValue, aclrtLabelList labelList, aclrtStream stream) {
  return acl_call(__func__, [&] {
    const DeviceValue index(ptr, sizeof(uint32_t), "ptr");
    const std::shared_ptr<std::vector<Place>> targets = label_lists.get(labelList, "labelList");
    check_range(maxValue, 1, std::ssize(*targets), "maxValue");
    add_choice(stream, *targets, true,
               [=] { return size_t{std::min(static_cast<uint32_t>(index.read_in_task()), maxValue - 1)}; });
  });
}
