// The rules of single instructions that the chip passes over in silence.
#include "aicore/vector/rules.h"
#include "observe/check/kernel/core_watch.h"

namespace opapi::aicore {

void note_broken_rule(const char* kind, const char* name, FunctionRef<std::string()> details) {
  const observe::Action action{name};
  found(kind, action, [&] { return concat(action, ": ", details()); });
}

void note_bent_rule(const char* kind, const char* name, FunctionRef<std::string()> details) {
  const observe::Action action{name};
  caution(kind, action, action, [&] { return concat(action, ": ", details()); });
}

bool holds_values(Local tensor) {
  return observe::watch().unwritten.is_good(observe::Footprint(observe::address_of(tensor), tensor.bytes).span);
}

}  // namespace opapi::aicore
