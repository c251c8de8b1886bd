// Handles of objects that tasks and other threads may still be using when the program destroys them.
#pragma once

#include <memory>
#include <mutex>

#include "base/handle_table.h"
#include "runtime/arguments.h"

namespace opapi::runtime {

template <class T>
class SharedHandles {
 public:
  constexpr SharedHandles(HandleKind kind, const char* noun) : table_(kind, noun) {}

  void* add(std::shared_ptr<T> object) {
    const std::lock_guard lock(lock_);
    const auto created = table_.create();
    created.object = std::move(object);
    return created.handle;
  }

  // Null unless the handle is alive.
  std::shared_ptr<T> find(const void* handle) const {
    const std::lock_guard lock(lock_);
    const std::shared_ptr<T>* object = table_.find(handle);
    return object != nullptr ? *object : nullptr;
  }

  // Fails unless the handle is alive. `argument` names it in the message.
  std::shared_ptr<T> get(const void* handle, const char* argument) const {
    const std::lock_guard lock(lock_);
    return slot(handle, argument);
  }

  // The same, and the handle dies. `cause` explains later uses of it.
  std::shared_ptr<T> take(const void* handle, const char* argument, const char* cause = "it was already destroyed") {
    const std::lock_guard lock(lock_);
    std::shared_ptr<T> object = std::move(slot(handle, argument));
    table_.destroy(handle, cause);
    return object;
  }

 private:
  std::shared_ptr<T>& slot(const void* handle, const char* argument) const {
    check_not_null(handle, argument);
    return table_.get(handle, ACL_ERROR_RT_INVALID_HANDLE, argument);
  }

  mutable ProcessLock lock_;
  HandleTable<std::shared_ptr<T>> table_;
};

}  // namespace opapi::runtime
