#include "runtime/stream/graph.h"

#include <cstring>
#include <fstream>
#include <iomanip>
#include <utility>

#include "runtime/device/context.h"
#include "runtime/log.h"
#include "runtime/stream/shared_handles.h"

namespace opapi::runtime {
namespace {

constexpr size_t kLongestName = 511;

constinit SharedHandles<Graph> graphs(HandleKind::kGraph, "graph");
ProcessLock graphs_lock;  // Of the members of every graph.
std::atomic<uint32_t> graphs_created{0};

std::shared_ptr<const GraphTask> finished_task(const Graph& graph) {
  std::shared_ptr<const GraphTask> task = graph.task();
  if (graph.kind == Graph::Kind::kBuilt) {
    check(task != nullptr, ACL_ERROR_RT_MODEL_EXECUTE, "modelRI is still being built; call aclmdlRIBuildEnd first");
  }
  check(task != nullptr, ACL_ERROR_RT_MODEL_CAPTURED, "modelRI is still being captured; call aclmdlRICaptureEnd first");
  return task;
}

std::vector<std::string> task_names(const Graph& graph) {
  const std::shared_ptr<const GraphTask> whole = finished_task(graph);
  std::vector<std::string> names;
  for (const Task* task : whole->tasks()) {
    observe::Description description;
    task->describe(description);
    names.push_back(std::move(description.name));
  }
  return names;
}

void check_not_branch(const Graph& graph) {
  check(graph.kind != Graph::Kind::kBranch, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
        "modelRI is a branch of a condition, which runs and ends with its parent");
}

void execute(const Graph& graph, Stream& stream) {
  check_not_branch(graph);
  check_not_captured(stream);
  check(!stream.has_recorder(), ACL_ERROR_RT_PARAM_INVALID,
        "stream must be one that runs its tasks: not persistent, not for the device only, and not in an update");
  finished_task(graph)->launch(stream);
}

void check_mode(aclmdlRICaptureMode mode) {
  check(mode >= ACL_MODEL_RI_CAPTURE_MODE_GLOBAL && mode <= ACL_MODEL_RI_CAPTURE_MODE_RELAXED,
        ACL_ERROR_RT_PARAM_INVALID, "mode must be an aclmdlRICaptureMode, got ", static_cast<int>(mode));
}

Stream& stream_to_capture(aclrtStream handle, aclmdlRICaptureMode mode) {
  Stream& stream = named_stream_for_work(handle);
  check_mode(mode);
  check(!stream.queue.identity().is_default, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
        "stream must not be a context's default stream");
  check_not_captured(stream);
  check(!stream.has_recorder(), ACL_ERROR_RT_INTERNAL_ERROR,
        "stream must not be persistent, for the device only, or in an update");
  return stream;
}

void begin_capture(Stream& stream, aclmdlRICaptureMode mode, aclmdlRI handle) {
  const auto capture = std::make_shared<Capture>(stream, mode, handle);
  try {
    check(stream.replace_recorder(nullptr, capture), ACL_ERROR_RT_STREAM_CAPTURED, "stream is already being captured");
    live_graph(handle)->begin_capture();
  } catch (...) {
    capture->abandon();
    throw;
  }
}

void end_capture(aclrtStream handle, aclmdlRI* result) {
  const std::shared_ptr<Capture> capture = capture_of(named_stream_for_work(handle));
  check(capture->origin() == handle, ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED,
        "stream must be the one given to aclmdlRICaptureBegin, but it joined the capture through an event");
  const std::shared_ptr<Graph> graph = graphs.find(capture->graph());
  if (!graph) {
    capture->abandon();
    fail(ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED, "the capture of the branch's parent has failed");
  }
  const bool is_branch = graph->kind == Graph::Kind::kBranch;
  check(is_branch || result != nullptr, ACL_ERROR_RT_PARAM_INVALID, "modelRI must not be null");
  try {
    graph->end_capture(*capture);
  } catch (...) {
    if (!is_branch) destroy_graph(capture->graph(), "its capture failed");
    throw;
  }
  if (result != nullptr) *result = capture->graph();
}

}  // namespace

Graph::Graph(Kind kind, const std::shared_ptr<Graph>& parent)
    : kind(kind),
      id(graphs_created++),
      context(current_context().handle),
      device(current_context().device),
      parent_(parent) {}

std::shared_ptr<const GraphTask> Graph::task() const {
  const std::lock_guard lock(graphs_lock);
  return task_;
}

void Graph::finish(std::shared_ptr<const GraphTask> task, Claims streams) {
  const std::lock_guard lock(graphs_lock);
  task_.swap(task);
  streams_ = std::move(streams);
}

void Graph::begin_capture() {
  const std::shared_ptr<Graph> parent = parent_.lock();
  const std::lock_guard lock(graphs_lock);
  check(!capture_has_begun_ && (!parent || !parent->task_), ACL_ERROR_RT_MODEL_CAPTURED,
        "modelRI, or its parent, has been captured already");
  capture_has_begun_ = true;
  if (parent) ++parent->open_branches_;
}

// A branch whose capture fails stays open, so that its parent's fails too.
void Graph::end_capture(Capture& capture) {
  Capture::Result result = capture.end();
  check(open_branches_ == 0, ACL_ERROR_RT_SUB_ACLGRAPH_IS_CAPTURING,
        "the capture of a branch of a condition has failed, or has not ended");
  std::unique_lock lock(graphs_lock);
  std::vector<std::shared_ptr<const Task>> openers = std::move(openers_);
  lock.unlock();
  finish(std::make_shared<Replay>(std::move(result.steps), std::move(openers)), std::move(result.streams));
  if (const std::shared_ptr<Graph> parent = parent_.lock()) --parent->open_branches_;
}

void Graph::add_opener(std::shared_ptr<const Task> task) {
  if (const std::shared_ptr<Graph> parent = parent_.lock()) return parent->add_opener(std::move(task));
  const std::lock_guard lock(graphs_lock);
  openers_.push_back(std::move(task));
}

void Graph::add_part(std::function<void()> release) {
  const std::lock_guard lock(graphs_lock);
  parts_.push_back(std::move(release));
}

void Graph::release() {
  // These free what the graph's callbacks use.
  const auto entries = destroy_callbacks.entries();
  if (!entries.empty()) settle_streams();
  for (const auto& entry : entries) entry.function(entry.argument);
  std::unique_lock lock(graphs_lock);
  const std::vector<std::function<void()>> parts = std::exchange(parts_, {});
  streams_.clear();
  lock.unlock();
  for (const std::function<void()>& release_part : parts) release_part();
}

std::string Graph::name() const {
  const std::lock_guard lock(graphs_lock);
  return name_;
}

void Graph::set_name(std::string name) {
  const std::lock_guard lock(graphs_lock);
  name_ = std::move(name);
}

aclmdlRI add_graph(std::shared_ptr<Graph> graph) { return graphs.add(std::move(graph)); }

void destroy_graph(aclmdlRI handle, const char* cause) { graphs.take(handle, "modelRI", cause)->release(); }

std::shared_ptr<Graph> live_graph(aclmdlRI handle) { return graphs.get(handle, "modelRI"); }

std::shared_ptr<Graph> own_graph(aclmdlRI handle) {
  std::shared_ptr<Graph> graph = live_graph(handle);
  const Context& context = current_context();
  check(graph->context == context.handle, ACL_ERROR_RT_MODEL_CONTEXT,
        "modelRI must belong to the thread's current context, on device ", context.device,
        ", but was made in another, on device ", graph->device);
  return graph;
}

std::shared_ptr<Capture> capture_of(const Stream& stream) {
  std::shared_ptr<Capture> capture = stream.capture();
  check(capture != nullptr, ACL_ERROR_RT_STREAM_NOT_CAPTURED, "stream is not being captured");
  return capture;
}

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode) {
  return acl_call(__func__, [&] {
    Stream& origin = stream_to_capture(stream, mode);
    aclmdlRI graph = add_graph(std::make_shared<Graph>(Graph::Kind::kCaptured));
    try {
      begin_capture(origin, mode, graph);
    } catch (...) {
      destroy_graph(graph, "its capture failed");
      throw;
    }
  });
}

aclError aclmdlRICaptureToModelRIBegin(aclrtStream stream, aclmdlRI modelRI, aclmdlRICaptureMode mode) {
  return acl_call(__func__, [&] {
    check(own_graph(modelRI)->kind == Graph::Kind::kBranch, ACL_ERROR_RT_PARAM_INVALID,
          "modelRI must be a branch from aclmdlRIAddCondTask");
    begin_capture(stream_to_capture(stream, mode), mode, modelRI);
  });
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status, aclmdlRI* modelRI) {
  return acl_call(__func__, [&] {
    check_not_null(stream, "stream");
    check(status != nullptr || modelRI != nullptr, ACL_ERROR_INVALID_PARAM, "status and modelRI must not both be null");
    const std::shared_ptr<Capture> capture = live_stream(stream).capture();
    if (modelRI != nullptr) *modelRI = capture ? capture->graph() : nullptr;
    if (status == nullptr) return;
    *status = ACL_MODEL_RI_CAPTURE_STATUS_NONE;
    if (capture)
      *status = capture->broken() ? ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED : ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE;
  });
}

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode) {
  return acl_call(__func__, [&] {
    check_mode(deref(mode, "mode"));
    *mode = Capture::exchange_thread_mode(*mode);
  });
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI) {
  return acl_call(__func__, [&] { end_capture(stream, modelRI); });
}

aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Graph> graph = own_graph(modelRI);
    execute(*graph, stream_for_work(stream));
  });
}

aclError aclmdlRIExecute(aclmdlRI modelRI, int32_t timeout) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Graph> graph = own_graph(modelRI);
    const Deadline deadline = after_milliseconds(timeout);
    check(graph->kind == Graph::Kind::kBuilt, ACL_ERROR_RT_PARAM_INVALID,
          "modelRI must come from aclmdlRIBuildBegin; a captured graph needs aclmdlRIExecuteAsync");
    Stream& stream = stream_for_work(nullptr);
    execute(*graph, stream);
    synchronize(stream, deadline);
  });
}

// In the format of Chrome's timelines, with a step of time for each task.
aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t /*flags*/) {
  return acl_call(__func__, [&] {
    check_not_null(path, "path");
    const std::vector<std::string> names = task_names(*live_graph(modelRI));
    std::ofstream file(path);
    file << "[";
    for (size_t index = 0; index < names.size(); ++index) {
      file << (index == 0 ? "\n" : ",\n") << R"({"ph": "X", "pid": 0, "tid": 0, "dur": 1, "ts": )" << index
           << R"(, "name": )" << std::quoted(names[index]) << "}";
    }
    file << "\n]\n" << std::flush;
    check(file.good(), ACL_ERROR_RT_PARAM_INVALID, "path must name a file that can be written, got ", path);
  });
}

// Whoever calls this wants the lines at the default level too.
aclError aclmdlRIDebugPrint(aclmdlRI modelRI) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Graph> graph = live_graph(modelRI);
    const std::vector<std::string> names = task_names(*graph);
    for (size_t index = 0; index < names.size() && log_enabled(LogLevel::kError); ++index) {
      write_log(LogLevel::kInfo,
                concat("device ", graph->device, ", graph ", graph->id, ", task ", index, ": ", names[index]));
    }
  });
}

aclError aclmdlRIDestroy(aclmdlRI modelRI) {
  return acl_call(__func__, [&] {
    const std::shared_ptr<Graph> graph = live_graph(modelRI);
    check_not_branch(*graph);
    if (graph->kind == Graph::Kind::kCaptured) finished_task(*graph);
    destroy_graph(modelRI, "it was already destroyed");
  });
}

aclError aclmdlRIGetId(aclmdlRI modelRI, uint32_t* modelRIId) {
  return acl_call(__func__, [&] { deref(modelRIId, "modelRIId") = live_graph(modelRI)->id; });
}

aclError aclmdlRISetName(aclmdlRI modelRI, const char* name) {
  return acl_call(__func__, [&] {
    check_not_null(name, "name");
    own_graph(modelRI)->set_name({name, strnlen(name, kLongestName)});
  });
}

aclError aclmdlRIGetName(aclmdlRI modelRI, uint32_t maxLen, char* name) {
  return acl_call(__func__, [&] {
    check_not_null(name, "name");
    const std::string text = own_graph(modelRI)->name();
    check(maxLen > text.size(), ACL_ERROR_RT_PARAM_INVALID, "maxLen must be at least ", text.size() + 1, ", got ",
          maxLen);
    std::memcpy(name, text.c_str(), text.size() + 1);
  });
}

aclError aclmdlRIDestroyRegisterCallback(aclmdlRI modelRI, aclrtCallback func, void* userData) {
  return acl_call(__func__, [&] {
    check(func != nullptr, ACL_ERROR_RT_PARAM_INVALID, "func must not be null");
    check(live_graph(modelRI)->destroy_callbacks.add({func, func, userData}), ACL_ERROR_RT_PARAM_INVALID,
          "func is registered for this graph already");
  });
}

aclError aclmdlRIDestroyUnregisterCallback(aclmdlRI modelRI, aclrtCallback func) {
  return acl_call(__func__, [&] {
    check(live_graph(modelRI)->destroy_callbacks.remove(func), ACL_ERROR_RT_PARAM_INVALID,
          "func is not registered for this graph");
  });
}
