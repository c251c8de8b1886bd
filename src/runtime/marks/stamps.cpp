// The profiler's own marks: stamps and steps.
#include <cstring>
#include <utility>
#include <vector>

#include "acl/acl_prof.h"
#include "base/handle_table.h"
#include "base/per_thread.h"
#include "runtime/arguments.h"
#include "runtime/marks/marks.h"
#include "runtime/stream/stream_state.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constexpr size_t kMostStreamMarkBytes = 127;

struct Step {
  int64_t number = 0;
  uint32_t range = 0;  // While it is under way.
};

struct PushedRanges : std::vector<uint32_t> {};

constinit HandleTable<std::string> stamps(HandleKind::kStamp, "stamp");
constinit HandleTable<Step> steps(HandleKind::kStep, "step");
std::atomic<int64_t> steps_created{0};

std::string& text_of(void* stamp) { return stamps.get(stamp, ACL_ERROR_INVALID_PARAM, "stamp"); }

std::string message_of(const char* message, size_t length) {
  check_not_null(message, "msg");
  return {message, strnlen(message, length)};
}

}  // namespace

void* aclprofCreateStamp() {
  void* stamp = nullptr;
  acl_call(__func__, [&] {
    const auto [handle, text] = stamps.create();
    text.clear();
    stamp = handle;
  });
  return stamp;
}

void aclprofDestroyStamp(void* stamp) { stamps.destroy(stamp); }

aclError aclprofSetStampTraceMessage(void* stamp, const char* msg, uint32_t msgLen) {
  return acl_call(__func__, [&] { text_of(stamp) = message_of(msg, msgLen); });
}

aclError aclprofMark(void* stamp) {
  return acl_call(__func__, [&] { mark_instant(text_of(stamp), kDefaultDomain, nullptr); });
}

aclError aclprofMarkEx(const char* msg, size_t msgLen, aclrtStream stream) {
  return acl_call(__func__, [&] {
    check(msgLen <= kMostStreamMarkBytes, ACL_ERROR_INVALID_PARAM, "msgLen must be at most ", kMostStreamMarkBytes,
          ", got ", msgLen);
    mark_instant(message_of(msg, msgLen), kDefaultDomain, stream_for_work(stream).handle);
  });
}

aclError aclprofPush(void* stamp) {
  return acl_call(__func__,
                  [&] { per_thread<PushedRanges>().push_back(begin_range(text_of(stamp), kDefaultDomain, nullptr)); });
}

aclError aclprofPop() {
  return acl_call(__func__, [] {
    auto& pushed = per_thread<PushedRanges>();
    check(!pushed.empty(), ACL_ERROR_INVALID_PARAM, "this thread has no range from aclprofPush that is still open");
    end_range(pushed.back());
    pushed.pop_back();
  });
}

aclError aclprofRangeStart(void* stamp, uint32_t* rangeId) {
  return acl_call(__func__, [&] {
    check_not_null(rangeId, "rangeId");
    *rangeId = begin_range(text_of(stamp), kDefaultDomain, nullptr);
  });
}

aclError aclprofRangeStop(uint32_t rangeId) {
  return acl_call(__func__, [&] {
    check(end_range(rangeId), ACL_ERROR_INVALID_PARAM, "rangeId must name an open range, got ", rangeId);
  });
}

aclprofStepInfo* aclprofCreateStepInfo() {
  void* created = nullptr;
  acl_call(__func__, [&] {
    const auto [handle, step] = steps.create();
    step = {++steps_created};
    created = handle;
  });
  return static_cast<aclprofStepInfo*>(created);
}

void aclprofDestroyStepInfo(aclprofStepInfo* stepInfo) { steps.destroy(stepInfo); }

aclError aclprofGetStepTimestamp(aclprofStepInfo* stepInfo, aclprofStepTag tag, aclrtStream stream) {
  return acl_call(__func__, [&] {
    Step& step = steps.get(stepInfo, ACL_ERROR_INVALID_PARAM, "stepInfo");
    check_range(tag, ACL_STEP_START, ACL_STEP_END, "tag");
    aclrtStream live = stream_for_work(stream).handle;
    end_range(std::exchange(step.range, 0));
    if (tag == ACL_STEP_START) step.range = begin_range(concat("step ", step.number), "step", live);
  });
}
