// What a fault in a task does beyond its own stream.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

// An aclrtExceptionInfo.
struct rtExceptionInfo {
  uint32_t task = 0;
  uint32_t stream = 0;
  uint32_t thread = 0;  // That launched the task.
  uint32_t device = 0;
  uint32_t status = 0;
};

namespace opapi::runtime {

// Call inside the handler of a task's fault, which gives the status.
void call_exception_callbacks(rtExceptionInfo info) noexcept;

// A context's ACL_STOP_ON_FAILURE. Once one of its streams has that mode, a fault on any of them stops them all.
class FailureStop {
 public:
  void arm() { is_armed_ = true; }

  // False if it is not armed.
  bool stop_for(std::exception_ptr fault);
  bool has_stopped() const { return state_.load(std::memory_order_acquire) != State::kRunning; }

  // For a synchronisation or a query: throws the fault, every time.
  void report() {
    if (has_stopped()) [[unlikely]] {
      throw_fault();
    }
  }

  // For a launch. On the chip the fault takes a while to reach the host, so programs count on launches until a report.
  void repeat_report() {
    if (state_.load(std::memory_order_acquire) == State::kReported) [[unlikely]] {
      throw_fault();
    }
  }

  // Lets the streams go on. Returns the fault if it was never reported.
  std::exception_ptr resume();
  void disarm() { is_armed_ = false; }

 private:
  enum class State : uint8_t { kRunning, kStopped, kReported };

  void throw_fault();

  std::atomic<bool> is_armed_{false};
  std::atomic<State> state_{State::kRunning};
  std::exception_ptr fault_;
};

}  // namespace opapi::runtime
