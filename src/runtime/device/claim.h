// The streams, events and notifies of which a device has only so many.
#pragma once

#include <cstdint>

namespace opapi::runtime {

enum class Resource : uint8_t { kStream, kEvent, kNotify };

// Holds one for as long as it lives. Fails, naming the limit, if the device has none left.
class Claim {
 public:
  Claim(Resource resource, int32_t device);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  static int64_t available(Resource resource, int32_t device);

 private:
  Resource resource_;
  int32_t device_;
};

}  // namespace opapi::runtime
