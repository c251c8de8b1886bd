#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <functional>

namespace opapi::test {

// Whether `condition` is true in a forked child. `meanwhile` runs in the parent, and gets the child's id.
inline bool holds_in_a_child(const std::function<bool()>& condition, const std::function<void(pid_t)>& meanwhile = {}) {
  const pid_t child = fork();
  if (child == 0) _exit(condition() ? 0 : 1);
  if (meanwhile) meanwhile(child);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace opapi::test
