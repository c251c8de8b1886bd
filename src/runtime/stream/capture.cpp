#include "runtime/stream/capture.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/process_lock.h"
#include "runtime/stream/task_group.h"

namespace opapi::runtime {
namespace {

ProcessLock open_captures_mutex;
ProcessLock contents_lock;  // Of every capture.
std::atomic<bool> any_capture_open{false};

std::set<Capture*>& open_captures() {
  static auto& captures = *new std::set<Capture*>;
  return captures;
}

thread_local aclmdlRICaptureMode thread_mode = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;

}  // namespace

Capture::Capture(const Stream& origin, aclmdlRICaptureMode mode, aclmdlRI graph)
    : origin_(origin.handle), device_(origin.device()), mode_(mode), graph_(graph), streams_{{origin_, {}}} {
  result_.streams.push_back(std::make_unique<Claim>(Resource::kStream, device_));
  const std::lock_guard lock(open_captures_mutex);
  open_captures().insert(this);
  any_capture_open = true;
}

bool Capture::broken() const {
  const std::lock_guard lock(contents_lock);
  return broken_by_ != nullptr;
}

void Capture::check_not_broken() const {
  check(broken_by_ == nullptr, ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED, "the capture was broken by ", broken_by_);
}

void Capture::add(aclrtStream stream, const Task& task) {
  const std::lock_guard lock(contents_lock);
  check_not_broken();
  const auto group = open_groups_.find(stream);
  result_.steps.push_back(
      {group != open_groups_.end() ? group->second->add(task) : task.clone(), stream, streams_[stream]});
  ++streams_[stream][stream];
}

void Capture::check_may_destroy_stream() const {
  fail(ACL_ERROR_RT_STREAM_CAPTURED, "stream is being captured; call aclmdlRICaptureEnd first");
}

void Capture::begin_group(aclrtStream stream) {
  const std::lock_guard lock(contents_lock);
  check(open_groups_.try_emplace(stream, std::make_shared<TaskGroup>()).second, ACL_ERROR_STREAM_TASK_GROUP_STATUS,
        "stream has an open task group already; call aclmdlRICaptureTaskGrpEnd first");
}

std::shared_ptr<TaskGroup> Capture::end_group(aclrtStream stream) {
  const std::lock_guard lock(contents_lock);
  const auto entry = open_groups_.extract(stream);
  check(!entry.empty(), ACL_ERROR_STREAM_TASK_GROUP_STATUS,
        "stream has no open task group; call aclmdlRICaptureTaskGrpBegin first");
  check_not_broken();
  return entry.mapped();
}

Progress Capture::progress_of(aclrtStream stream) const {
  const std::lock_guard lock(contents_lock);
  check_not_broken();
  return streams_.at(stream);
}

void Capture::wait(aclrtStream stream, const Progress& event) {
  const std::lock_guard lock(contents_lock);
  check_not_broken();
  check(open_, ACL_ERROR_RT_EVENT_CAPTURED, "event was last recorded in a capture that has ended");
  if (!streams_.contains(stream)) result_.streams.push_back(std::make_unique<Claim>(Resource::kStream, device_));
  Progress& progress = streams_[stream];
  for (const auto& [other, count] : event) progress[other] = std::max(progress[other], count);
}

void Capture::invalidate(const char* action) {
  const std::lock_guard lock(contents_lock);
  if (broken_by_ == nullptr) broken_by_ = action;
}

Capture::Result Capture::close() {
  const std::lock_guard list_lock(open_captures_mutex);
  const std::lock_guard lock(contents_lock);
  open_captures().erase(this);
  any_capture_open = !open_captures().empty();
  open_ = false;
  for (const auto& entry : streams_) {
    if (Stream* stream = find_stream(entry.first)) stream->replace_recorder(this, nullptr);
  }
  return std::exchange(result_, {});
}

Capture::Result Capture::end() {
  Result result = close();
  const std::lock_guard lock(contents_lock);
  check(mode_ == ACL_MODEL_RI_CAPTURE_MODE_RELAXED || thread_ == std::this_thread::get_id(),
        ACL_ERROR_RT_STREAM_CAPTURE_WRONG_THREAD,
        "only the thread that began a capture may end it, unless its mode is relaxed");
  check_not_broken();
  check(open_groups_.empty(), ACL_ERROR_STREAM_TASK_GROUP_STATUS,
        "a task group is still open; call aclmdlRICaptureTaskGrpEnd first");
  for (auto& [stream, progress] : streams_) {
    check(streams_[origin_][stream] == progress[stream], ACL_ERROR_RT_STREAM_UNJOINED, "stream ", stream,
          " has captured work that the first stream does not wait for; record an event after it and wait for that");
  }
  return result;
}

void Capture::check_blocking_call(int32_t status) {
  if (!any_capture_open || thread_mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED) return;
  const std::lock_guard lock(open_captures_mutex);
  for (const Capture* capture : open_captures()) {
    const bool forbids = capture->thread_ == std::this_thread::get_id()
                             ? capture->mode_ != ACL_MODEL_RI_CAPTURE_MODE_RELAXED
                             : capture->mode_ == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL && thread_mode == capture->mode_;
    check(!forbids, status,
          "a blocking fill, a blocking copy or a copy with unpinned host memory is not allowed between "
          "aclmdlRICaptureBegin and aclmdlRICaptureEnd, unless the mode is relaxed");
  }
}

aclmdlRICaptureMode Capture::exchange_thread_mode(aclmdlRICaptureMode mode) { return std::exchange(thread_mode, mode); }

}  // namespace opapi::runtime
