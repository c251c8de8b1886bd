// What an aclmdlRI stands for.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/callback_list.h"
#include "runtime/stream/replay.h"

namespace opapi::runtime {

class Graph {
 public:
  enum class Kind : uint8_t { kCaptured, kBranch, kBuilt };

  static constexpr const char* kEndOfParts = "its graph was destroyed";

  // In the thread's current context. A branch of a condition has a parent.
  explicit Graph(Kind kind, const std::shared_ptr<Graph>& parent = nullptr);

  // Null until its capture or its building has ended.
  std::shared_ptr<const GraphTask> task() const;
  void finish(std::shared_ptr<const GraphTask> task, Claims streams = {});

  // For a capture that gives this graph its steps. Both fail if another has, or if one of a branch is still open.
  void begin_capture();
  void end_capture(Capture& capture);

  // A task that comes first in each run of the outermost graph.
  void add_opener(std::shared_ptr<const Task> task);

  // `release` is called when the graph is destroyed.
  void add_part(std::function<void()> release);
  void release();

  std::string name() const;
  void set_name(std::string name);

  const Kind kind;
  const uint32_t id;
  const aclrtContext context;
  const int32_t device;
  CallbackList<aclrtCallback, aclrtCallback> destroy_callbacks;

 private:
  const std::weak_ptr<Graph> parent_;
  bool capture_has_begun_ = false;
  std::atomic<int64_t> open_branches_{0};
  std::shared_ptr<const GraphTask> task_;
  Claims streams_;
  std::vector<std::shared_ptr<const Task>> openers_;
  std::vector<std::function<void()>> parts_;
  std::string name_;
};

aclmdlRI add_graph(std::shared_ptr<Graph> graph);
void destroy_graph(aclmdlRI handle, const char* cause);

std::shared_ptr<Graph> live_graph(aclmdlRI handle);

// The same, and it must belong to the thread's current context.
std::shared_ptr<Graph> own_graph(aclmdlRI handle);

// Fails unless the stream is being captured.
std::shared_ptr<Capture> capture_of(const Stream& stream);

}  // namespace opapi::runtime
