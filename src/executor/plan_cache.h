// A program calls the same operators on the same shapes again and again, so phase one remembers its recent outcomes.
// A plan follows from the call's signature, and from how its tensors overlap; it never depends on their addresses.
#pragma once

#include <initializer_list>

#include "executor/call.h"
#include "executor/executor.h"
#include "executor/handles.h"

namespace opapi {

// All that a call's arguments say, apart from addresses.
class Signature {
 public:
  Signature(const OperatorInfo& info, std::initializer_list<Argument> arguments);

  // Makes `executor` what phase one would make it, if that is remembered.
  bool recall(Executor& executor) const;
  void remember(const Executor& executor) const;

 private:
  static constexpr int kMaxWords = 512;
  static constexpr int kMaxTensors = 64;

  struct Given {
    const aclTensor* handle;
    void* address;
  };

  void add(uint64_t word);
  void add_bytes(const void* data, size_t bytes);
  void add_tensor(const void* handle);
  void add_scalar(const void* handle);
  void add_argument(const Argument& argument);

  template <class T>
  const T* find(const HandleTable<T>& table, const void* handle);

  uint64_t words_[kMaxWords];
  Given tensors_[kMaxTensors];
  int word_count_ = 0;
  int tensor_count_ = 0;
  uint64_t hash_ = 0;
  bool usable_ = true;  // Neither too long, nor with a handle that phase one must complain about.
};

// For a change of a setting on which plans depend.
void forget_plans();

}  // namespace opapi
