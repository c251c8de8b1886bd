// What a core remembers from one instruction to the next. Each block starts with these values.
#pragma once

#include <cstdint>

namespace opapi::aicore {

struct Registers {
  uint64_t pad_value = 0;
  bool has_streamed = false;
};

}  // namespace opapi::aicore
