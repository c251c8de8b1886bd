#include "runtime/stream/replay.h"

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "runtime/own_thread.h"
#include "runtime/stream/event_state.h"

namespace opapi::runtime {

void run_graph_step(const Task& task, size_t index) {
  try {
    observe::observing() ? run_observed(RunningOn::queue().identity().id, task) : task.run();
  } catch (const Error& error) {
    fail(ACL_ERROR_RT_MODEL_EXECUTE, "task ", index, " of the graph failed with ", error.status(), ": ", error.what());
  }
}

void run_side_by_side(size_t count, FunctionRef<void(size_t, const std::atomic<bool>&)> run_branch) {
  Queue& queue = RunningOn::queue();
  std::atomic<bool> failed{false};
  std::exception_ptr fault;
  const auto keep_fault = [&] {
    if (!failed.exchange(true)) fault = std::current_exception();
    announce();
  };
  const auto run = [&](size_t branch) {
    const RunningOn here(queue, &failed);
    try {
      run_branch(branch, failed);
    } catch (...) {
      keep_fault();
    }
  };

  std::vector<std::thread> threads;
  try {
    threads.reserve(count);
    for (size_t branch = 1; branch < count; ++branch) {
      threads.push_back(start_thread("opapi-branch", [&, branch] { run(branch); }));
    }
  } catch (...) {
    keep_fault();
  }
  run(0);
  for (std::thread& thread : threads) thread.join();
  if (fault) std::rethrow_exception(fault);
}

Replay::Replay(std::vector<GraphStep> steps, std::vector<std::shared_ptr<const Task>> openers) {
  auto body = std::make_shared<Body>();
  for (size_t index = 0; index < steps.size(); ++index) {
    body->may_block |= steps[index].task->may_block();
    body->has_branches |= steps[index].stream != steps[0].stream;
    const auto* external = dynamic_cast<const ExternalStep*>(steps[index].task.get());
    if (external != nullptr && external->acts_at_launch()) body->acting_at_launch.push_back(index);
  }
  body->steps = std::move(steps);
  body->openers = std::move(openers);
  body_ = std::move(body);
}

void Replay::launch(Stream& stream) const {
  stream.failure().repeat_report();
  Replay bound = *this;
  for (const size_t index : body_->acting_at_launch) {
    bound.for_this_launch_[index] = dynamic_cast<const ExternalStep&>(*body_->steps[index].task).act();
  }
  stream.push(bound);
  // If the replay fails or is dropped, nothing must wait for its records for ever.
  for (const auto& [index, task] : bound.for_this_launch_) {
    if (dynamic_cast<const ReachMark*>(task.get()) != nullptr) stream.queue.push(*task);
  }
}

std::vector<const Task*> Replay::tasks() const {
  std::vector<const Task*> tasks;
  tasks.reserve(body_->steps.size());
  for (const GraphStep& step : body_->steps) tasks.push_back(step.task.get());
  return tasks;
}

inline void Replay::run_step(size_t index) const {
  const auto other = for_this_launch_.find(index);
  const Task* task = other != for_this_launch_.end() ? other->second.get() : body_->steps[index].task.get();
  if (task != nullptr) run_graph_step(*task, index);
}

// The order of capture respects every edge, so it serves unless a step may wait for one that was captured later.
void Replay::run() const {
  for (const std::shared_ptr<const Task>& opener : body_->openers) run_graph_step(*opener, 0);
  if (body_->may_block && body_->has_branches) return run_branches();
  for (size_t index = 0; index < body_->steps.size(); ++index) run_step(index);
}

// Each captured stream is a branch.
void Replay::run_branches() const {
  const std::vector<GraphStep>& steps = body_->steps;
  std::map<aclrtStream, std::atomic<size_t>> done;
  for (const GraphStep& step : steps) done[step.stream];
  const auto is_done = [&](const auto& edge) { return edge.second == 0 || done.at(edge.first) >= edge.second; };
  run_side_by_side(done.size(), [&](size_t branch, const std::atomic<bool>& failed) {
    aclrtStream stream = std::next(done.begin(), static_cast<ptrdiff_t>(branch))->first;
    for (size_t index = 0; index < steps.size(); ++index) {
      if (steps[index].stream != stream) continue;
      await_announcement([&] { return failed || std::ranges::all_of(steps[index].after, is_done); }, kNever);
      if (failed) return;
      run_step(index);
      ++done.at(stream);
      announce();
    }
  });
}

}  // namespace opapi::runtime
