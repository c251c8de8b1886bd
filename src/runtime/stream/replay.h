// A whole graph as one task.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/stream/capture.h"

namespace opapi::runtime {

// Copies share the steps, so the graph may be destroyed while one runs.
class GraphTask : public Task {
 public:
  virtual void launch(Stream& stream) const { stream.submit(*this); }
  virtual std::vector<const Task*> tasks() const = 0;

  void describe(observe::Description& description) const override { description.name = "aclmdlRIExecuteAsync"; }
};

// Of a captured graph.
class Replay final : public GraphTask {
 public:
  // `openers` run before all the steps.
  Replay(std::vector<GraphStep> steps, std::vector<std::shared_ptr<const Task>> openers);

  void launch(Stream& stream) const override;
  std::vector<const Task*> tasks() const override;

  void run() const override;
  bool may_block() const override { return body_->may_block; }
  std::unique_ptr<Task> clone() const override { return std::make_unique<Replay>(*this); }

 private:
  struct Body {
    std::vector<GraphStep> steps;
    std::vector<std::shared_ptr<const Task>> openers;
    std::vector<size_t> acting_at_launch;
    bool may_block = false;
    bool has_branches = false;
  };

  void run_step(size_t index) const;
  void run_branches() const;

  std::shared_ptr<const Body> body_;
  std::map<size_t, std::shared_ptr<const Task>> for_this_launch_;  // In place of those steps. Null is nothing to do.
};

// Runs a task of a graph, and makes its fault the graph's.
void run_graph_step(const Task& task, size_t index);

// Gives each of `count` branches of the running task a thread. The first fault sets `failed`, which also ends the waits
// of the others, and is thrown when all have returned.
void run_side_by_side(size_t count, FunctionRef<void(size_t branch, const std::atomic<bool>& failed)> run_branch);

}  // namespace opapi::runtime
