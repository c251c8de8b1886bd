// Tasks of a captured graph that the program can replace, even while a replay is waiting in front of them.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "runtime/stream/stream.h"

namespace opapi::runtime {

class TaskGroup : public std::enable_shared_from_this<TaskGroup> {
 public:
  using Tasks = std::vector<std::shared_ptr<const Task>>;

  // Returns the step that stands for the task in the graph. Fails unless it is an operator or a kernel.
  std::unique_ptr<Task> add(const Task& task);

  size_t size() const;
  std::shared_ptr<const Task> at(size_t index) const;

  void replace(Tasks tasks);

  std::atomic<bool> is_being_updated{false};

 private:
  Tasks tasks_;
};

}  // namespace opapi::runtime
