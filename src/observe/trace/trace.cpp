#include "observe/trace/trace.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "acl/acl_base.h"
#include "base/error.h"
#include "base/process_lock.h"

namespace opapi::observe {
namespace {

using Json = nlohmann::json;
using Time = std::chrono::steady_clock::time_point;

// Written after every event and overwritten by the next, so that the file is whole however the program ends.
constexpr std::string_view kEnding = "\n]}\n";

// The stream of the task that the thread is running.
thread_local StreamId running_stream = kHost;

double microseconds(std::chrono::steady_clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

class TraceFile {
 public:
  bool is_open() const { return file_ >= 0; }

  // An empty path ends the trace. The same path goes on with it.
  bool configure(const std::string& path, const char* setting) {
    const std::lock_guard lock(lock_);
    if (path != path_) {
      stop();
      path_.clear();
      if (!path.empty()) start(path, setting);
    }
    return !path_.empty();
  }

  void add(StreamId stream, Json event, Time time) {
    const std::lock_guard lock(lock_);
    if (file_ < 0 || time < start_) return;
    if (tracks_.insert(stream).second) {
      const std::string track = stream == kHost ? "host" : concat("stream ", stream);
      add_event(stream, {{"ph", "M"}, {"name", "thread_name"}, {"args", {{"name", track}}}});
    }
    event["ts"] = microseconds(time - start_);
    add_event(stream, std::move(event));
  }

 private:
  void start(const std::string& path, const char* setting) {
    file_ = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    check(file_ >= 0, ACL_ERROR_INVALID_FILE, setting, " must name a file that can be written, got \"", path, "\"");
    path_ = path;
    owner_ = getpid();
    end_ = 0;
    tracks_.clear();
    start_ = std::chrono::steady_clock::now();
    add_event(kHost, {{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", "opapi"}}}});
  }

  void stop() {
    if (const int file = file_.exchange(-1); file >= 0) close(file);
  }

  void add_event(StreamId stream, Json event) {
    if (getpid() != owner_) stop();  // A forked child would write over its parent's events.
    if (file_ < 0) return;
    event["pid"] = owner_;
    event["tid"] = stream + 1;
    const std::string text = concat(end_ == 0 ? "{\"traceEvents\": [\n" : ",\n",
                                    event.dump(-1, ' ', false, Json::error_handler_t::replace), kEnding);
    if (!write_at_end(text)) return give_up();
    end_ += std::ssize(text) - std::ssize(kEnding);
  }

  bool write_at_end(std::string_view text) const {
    for (off_t at = end_; !text.empty();) {
      const ssize_t written = pwrite(file_, text.data(), text.size(), at);
      if (written <= 0) return false;
      text.remove_prefix(written);
      at += written;
    }
    return true;
  }

  void give_up() {
    const std::string cause = std::strerror(errno);
    const bool is_whole = end_ > 0 && ftruncate(file_, end_) == 0 && write_at_end(kEnding);
    warn("trace", concat("cannot write ", path_, " (", cause, "), so the trace is incomplete",
                         is_whole ? "; it holds the events so far" : ""));
    stop();
  }

  ProcessLock lock_;
  std::atomic<int> file_{-1};
  std::string path_;
  pid_t owner_ = 0;
  off_t end_ = 0;  // Of the last event.
  std::set<StreamId> tracks_;
  Time start_;
};

class Trace final : public Observer {
 public:
  bool configure(const Settings& settings) override {
    const bool is_asked_for = of_variable_.configure(settings.trace_path, "OPAPI_TRACE");
    return of_profiler_.configure(settings.profiler_trace_path, "the profiler's trace") || is_asked_for;
  }

  void watch_task(StreamId stream, const Description& task, Run run) override {
    if (!is_on()) return run();
    Json details = Json::object();
    for (const Access& access : task.accesses) details[access.name] = concat(access.dtype, " ", access.shape);
    running_stream = stream;
    add_slice(stream, task.name, details, run);
  }

  void watch_kernel(const KernelDescription& kernel, Run run) override {
    if (!is_on()) return run();
    const Json details{
        {"path", kernel.path}, {"tiling key", concat(kernel.tiling_key)}, {"blocks", concat(kernel.blocks)}};
    add_slice(running_stream, kernel.name, details, run);
  }

  // A range is an asynchronous slice, because ranges need not nest.
  void marked(StreamId stream, const Mark& mark) override {
    if (!is_on()) return;
    Json event{{"ph", std::array{"i", "b", "e"}[mark.kind]}, {"name", mark.text}, {"cat", mark.domain}};
    if (mark.kind != Mark::kInstant) event["id"] = mark.range;
    add(stream, event, std::chrono::steady_clock::now());
  }

 private:
  bool is_on() const { return of_variable_.is_open() || of_profiler_.is_open(); }

  void add(StreamId stream, const Json& event, Time time) {
    for (TraceFile* file : {&of_variable_, &of_profiler_}) {
      if (file->is_open()) file->add(stream, event, time);
    }
  }

  void add_slice(StreamId stream, const std::string& name, const Json& details, Run run) {
    const Time begin = std::chrono::steady_clock::now();
    std::exception_ptr fault;
    try {
      run();
    } catch (...) {
      fault = std::current_exception();
    }
    const double duration = microseconds(std::chrono::steady_clock::now() - begin);
    add(stream, {{"ph", "X"}, {"name", name}, {"dur", duration}, {"args", details}}, begin);
    if (fault) std::rethrow_exception(fault);
  }

  TraceFile of_variable_;
  TraceFile of_profiler_;
};

}  // namespace

Observer& the_trace() {
  static auto& only = *new Trace;
  return only;
}

}  // namespace opapi::observe
