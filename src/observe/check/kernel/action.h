// One instruction of the running core, and how findings about it are made.
#pragma once

#include <string>

#include "aicore/core/pipe_flags.h"
#include "ascendc/tensor.h"
#include "base/text.h"
#include "observe/check/kernel/sites.h"
#include "runtime/observation/access.h"

namespace opapi::observe {

using aicore::flag_text;
using aicore::Local;
using aicore::pipe_name;
using aicore::Use;

struct Action {
  const char* instruction = nullptr;
  const Site* site = nullptr;  // Null for the instruction under way, if nothing will remember it.
  pipe_t pipe = PIPE_S;
  uint64_t time = 0;  // Counts the core's instructions.
};

// "DataCopy at add.asc:12"
void append_text(std::string& text, const Action& action);
using opapi::append_text;

const char* verb_of(Use use);

// "bytes 0 to 64 of UB", for host addresses in the running core's buffers.
std::string local_text(Bytes bytes);

// Reports a finding of the running core, once per launch for each pair of places.
void found(const char* kind, const Action& action, const Action& other, FunctionRef<std::string()> details);
inline void found(const char* kind, const Action& action, FunctionRef<std::string()> details) {
  found(kind, action, action, details);
}

// The same for a warning, which fails nothing.
void caution(const char* kind, const Action& action, const Action& other, FunctionRef<std::string()> details);

// Reports an instruction that must not run, and ends the launch.
[[noreturn]] void refuse(const char* kind, const Action& action, FunctionRef<std::string()> details);

}  // namespace opapi::observe
