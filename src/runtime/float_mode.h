#pragma once

#include <cfenv>
#include <cstring>

namespace opapi::runtime {

// IEEE 754's defaults until the end of the scope. The device does not inherit the rounding mode of the host's thread,
// nor the flushing of subnormals that linking with -ffast-math turns on.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    fegetmode(&callers_);
    if (same(callers_, known_default_)) return;
    fesetmode(FE_DFL_MODE);
    fegetmode(&known_default_);
    changed_ = !same(callers_, known_default_);
  }
  ~DefaultFloatMode() {
    if (changed_) fesetmode(&callers_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  static bool same(const femode_t& a, const femode_t& b) { return std::memcmp(&a, &b, sizeof a) == 0; }

  // Per thread, because a mode's bytes may also hold the thread's sticky exception flags.
  [[gnu::tls_model("initial-exec")]] static inline thread_local femode_t known_default_{};

  femode_t callers_{};
  bool changed_ = false;
};

}  // namespace opapi::runtime
