// Marks and ranges that a program sets, for the observers. With a stream they take their place among its tasks, and
// with a null one they are the host's.
#pragma once

#include <cstdint>
#include <string>

#include "acl/acl_base.h"

namespace opapi::runtime {

inline constexpr const char* kDefaultDomain = "default";

void mark_instant(std::string text, std::string domain, aclrtStream stream);

// Never zero.
uint32_t begin_range(std::string text, std::string domain, aclrtStream stream);

// On the stream where it began. False if no such range is open.
bool end_range(uint64_t range);

}  // namespace opapi::runtime
