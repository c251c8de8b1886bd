#include "runtime/stream/failure.h"

#include <mutex>
#include <utility>

#include "runtime/callback_list.h"

namespace opapi::runtime {
namespace {

ProcessLock faults_lock;

// That of aclrtSetExceptionInfoCallback, which is apart from the registered ones.
std::atomic<aclrtExceptionInfoCallback> sole_callback{nullptr};

auto& registered() { return callbacks<aclrtExceptionInfoCallback, aclrtExceptionInfoCallback>(); }

uint32_t current_status() {
  try {
    throw;
  } catch (const Error& error) {
    return error.status();
  } catch (...) {
    return ACL_ERROR_INTERNAL_ERROR;
  }
}

uint32_t field_of(const aclrtExceptionInfo* info, uint32_t aclrtExceptionInfo::*field) {
  return info != nullptr ? info->*field : UINT32_MAX;
}

}  // namespace

void call_exception_callbacks(rtExceptionInfo info) noexcept {
  info.status = current_status();
  acl_call("an exception callback", [&] {
    if (const aclrtExceptionInfoCallback callback = sole_callback) callback(&info);
    for (const auto& entry : registered().entries()) entry.function(&info);
  });
}

bool FailureStop::stop_for(std::exception_ptr fault) {
  if (!is_armed_) return false;
  const std::lock_guard lock(faults_lock);
  if (!has_stopped()) {
    fault_ = std::move(fault);
    state_ = State::kStopped;
  }
  return true;
}

void FailureStop::throw_fault() {
  std::unique_lock lock(faults_lock);
  if (!has_stopped()) return;
  const bool is_repeat = state_.exchange(State::kReported) == State::kReported;
  const std::exception_ptr fault = fault_;
  lock.unlock();
  try {
    std::rethrow_exception(fault);
  } catch (const Error& error) {
    if (!is_repeat) throw;
    fail(error.status(), "ACL_STOP_ON_FAILURE has stopped the context since this earlier fault: ", error.what());
  }
}

std::exception_ptr FailureStop::resume() {
  const std::lock_guard lock(faults_lock);
  const std::exception_ptr fault = std::exchange(fault_, nullptr);
  return state_.exchange(State::kRunning) == State::kStopped ? fault : nullptr;
}

}  // namespace opapi::runtime

using namespace opapi::runtime;

aclError aclrtSetExceptionInfoCallback(aclrtExceptionInfoCallback callback) {
  sole_callback = callback;
  return ACL_SUCCESS;
}

aclError aclrtExceptionInfoCallbackRegister(aclrtExceptionInfoCallback callback) {
  return acl_call(__func__, [&] {
    check_not_null(reinterpret_cast<const void*>(callback), "callback");
    registered().add({callback, callback});
  });
}

aclError aclrtExceptionInfoCallbackUnregister(aclrtExceptionInfoCallback callback) {
  return acl_call(__func__, [&] {
    check_not_null(reinterpret_cast<const void*>(callback), "callback");
    registered().remove(callback);
  });
}

uint32_t aclrtGetTaskIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return field_of(info, &aclrtExceptionInfo::task);
}

uint32_t aclrtGetStreamIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return field_of(info, &aclrtExceptionInfo::stream);
}

uint32_t aclrtGetThreadIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return field_of(info, &aclrtExceptionInfo::thread);
}

uint32_t aclrtGetDeviceIdFromExceptionInfo(const aclrtExceptionInfo* info) {
  return field_of(info, &aclrtExceptionInfo::device);
}

uint32_t aclrtGetErrorCodeFromExceptionInfo(const aclrtExceptionInfo* info) {
  return field_of(info, &aclrtExceptionInfo::status);
}
