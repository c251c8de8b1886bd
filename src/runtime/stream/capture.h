// Recording a graph: the tasks of one stream, and of the streams that events draw in.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "acl/acl_rt.h"
#include "acl/error_codes/rt_error_codes.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {

class TaskGroup;

// How many tasks of each stream come before some point.
using Progress = std::map<aclrtStream, size_t>;

struct GraphStep {
  std::unique_ptr<Task> task;
  aclrtStream stream;
  Progress after;  // Its edges.
};

using Claims = std::vector<std::unique_ptr<Claim>>;

class Capture final : public Recorder {
 public:
  struct Result {
    std::vector<GraphStep> steps;
    Claims streams;  // The graph takes one of the device's for each that took part.
  };

  Capture(const Stream& origin, aclmdlRICaptureMode mode, aclmdlRI graph);

  aclrtStream origin() const { return origin_; }
  aclmdlRI graph() const { return graph_; }
  bool open() const { return open_; }
  bool broken() const;

  void add(aclrtStream stream, const Task& task) override;
  void check_may_destroy_stream() const override;
  void abandon() override { close(); }

  // The stream's tasks between these two can be replaced later.
  void begin_group(aclrtStream stream);
  std::shared_ptr<TaskGroup> end_group(aclrtStream stream);

  // What an event recorded on the stream now stands for.
  Progress progress_of(aclrtStream stream) const;
  // The stream waits for such an event, and joins the capture if it is new to it.
  void wait(aclrtStream stream, const Progress& event);

  // All that follows is refused, with `action` as the reason.
  void invalidate(const char* action);

  // The streams leave the capture whether or not it gives a graph. Fails if it broke, if the thread may not end it, or
  // if a stream's work does not lead back to the origin.
  Result end();

  // Call before a copy or fill that blocks the host. Refuses it if the mode of an open capture forbids it.
  static void check_blocking_call(int32_t status = ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT);

  // Returns the thread's previous mode.
  static aclmdlRICaptureMode exchange_thread_mode(aclmdlRICaptureMode mode);

 private:
  void check_not_broken() const;
  Result close();

  const aclrtStream origin_;
  const int32_t device_;
  const aclmdlRICaptureMode mode_;
  const aclmdlRI graph_;
  const std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<bool> open_{true};

  const char* broken_by_ = nullptr;
  Result result_;
  std::map<aclrtStream, Progress> streams_;
  std::map<aclrtStream, std::shared_ptr<TaskGroup>> open_groups_;
};

}  // namespace opapi::runtime
