// A phase one that hand-written code drives, from CREATE_EXECUTOR to the end of that executor's scope.
#pragma once

#include <unordered_map>

#include "runtime/boundary.h"
#include "src/custom/operator_launch.h"

namespace opapi::custom {

class Session {
 public:
  explicit Session(const OperatorInfo& info);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Of this thread. Null stands for the newest.
  static Session& of(const aclOpExecutor* executor);

  aclOpExecutor* handle() const { return handle_; }
  Plan& plan() { return plan_; }

  // The view that a handle has now. A tensor of the caller's becomes an argument of the executor at its first use.
  Tensor tensor(const aclTensor* handle, Role role = Role::kIn);
  Operand operand(const aclTensor* handle, Role role);

  aclTensor* new_handle(const Operand& operand);
  void adopt(const Given& handle) { owned_.push_back(handle); }

 private:
  struct Known {
    int32_t buffer;
    std::vector<std::byte> host_values;
  };

  aclOpExecutor* handle_;
  Plan plan_;
  std::unordered_map<const aclTensor*, Known> known_;
  std::vector<Given> owned_;
};

// The body of a level-0 function that gives a tensor, or null after a failure.
template <class Body>
aclTensor* producing(const char* call, const aclOpExecutor* executor, const Body& body) {
  aclTensor* result = nullptr;
  guard(Api::kWithinAclnn, call, [&] {
    Session& session = Session::of(executor);
    result = session.new_handle(body(session));
  });
  return result;
}

}  // namespace opapi::custom
