// The functions that a program registers, to be told when something happens.
#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

#include "base/process_lock.h"
#include "runtime/arguments.h"

namespace opapi::runtime {

inline ProcessLock callback_lists_lock;

template <class Key, class Function>
class CallbackList {
 public:
  struct Entry {
    Key key;
    Function function;
    void* argument = nullptr;
  };

  // False if the key is taken.
  bool add(Entry entry) {
    const std::lock_guard lock(callback_lists_lock);
    if (std::ranges::find(entries_, entry.key, &Entry::key) != entries_.end()) return false;
    entries_.push_back(std::move(entry));
    return true;
  }

  // False if the key has no entry.
  bool remove(const Key& key) {
    const std::lock_guard lock(callback_lists_lock);
    return std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; }) > 0;
  }

  // A copy, since a callback may change the list.
  std::vector<Entry> entries() const {
    const std::lock_guard lock(callback_lists_lock);
    return entries_;
  }

 private:
  std::vector<Entry> entries_;
};

// The process's one list for a type of function. It outlives the program's static destructors.
template <class Function, class Key = std::string>
CallbackList<Key, Function>& callbacks() {
  static auto& only = *new CallbackList<Key, Function>;
  return only;
}

// A null function removes the entry of that name.
template <class Function>
void set_named_callback(const char* name, Function function, void* argument) {
  check_not_null(name, "regName");
  check(*name != '\0', ACL_ERROR_RT_PARAM_INVALID, "regName must not be empty");
  if (function == nullptr) {
    callbacks<Function>().remove(name);
  } else {
    check(callbacks<Function>().add({name, function, argument}), ACL_ERROR_RT_PARAM_INVALID,
          "regName must be new, got \"", name, "\" again");
  }
}

template <class Function, class... Arguments>
void call_named_callbacks(Arguments... arguments) {
  for (const auto& entry : callbacks<Function>().entries()) entry.function(arguments..., entry.argument);
}

}  // namespace opapi::runtime
