// Executors that the caller owns, runs many times and points at new memory.
#include <algorithm>

#include "executor/handles.h"
#include "executor/rules.h"
#include "runtime/boundary.h"

namespace opapi {
namespace {

// The calls in this file report null as an internal fault, as CANN's do.
Executor& executor_of(const aclOpExecutor* handle) {
  return object_of(g_executors, handle, {"executor"}, ACLNN_ERR_INNER_NULLPTR);
}

// `side` is kIn, kOut, or kInOut for an index that counts both.
void set_address(const aclOpExecutor* handle, Role side, size_t index, const aclTensor* tensor, void* address) {
  Executor& executor = executor_of(handle);
  TensorDescriptor& descriptor = object_of(g_tensors, tensor, {"tensor"}, ACLNN_ERR_INNER_NULLPTR);
  const std::span<Buffer> buffers = executor.buffers();
  const auto count = std::ranges::count_if(buffers, [](const Buffer& it) { return it.role != Role::kTemporary; });
  require(index < static_cast<size_t>(count), "index must be below the ", count, " tensors of ",
          executor.info().phase_two, ", got ", index);

  // The tensor says which argument is meant. The index decides only for one that phase one did not see.
  const aclTensor* replaced = tensor;
  if (std::ranges::find(buffers, tensor, &Buffer::handle) == buffers.end()) {
    size_t seen = 0;
    const auto indexed = std::ranges::find_if(buffers, [&](const Buffer& it) {
      return (side == Role::kInOut || it.role == side || it.role == Role::kInOut) && seen++ == index;
    });
    require(indexed != buffers.end(), "index must be below ", seen, " for this side of ", executor.info().phase_two,
            ", got ", index);
    replaced = indexed->handle;
  }
  descriptor.address = address;
  for (Buffer& buffer : buffers) {
    if (buffer.handle != replaced) continue;
    buffer.handle = tensor;
    executor.rebind(buffer, address);
  }
}

aclnnStatus set_tensor(const char* call, const aclOpExecutor* executor, Role side, size_t index,
                       const aclTensor* tensor, void* address) {
  return guard(Api::kAclnn, call, [&] { set_address(executor, side, index, tensor, address); });
}

aclnnStatus set_member(const char* call, const aclOpExecutor* executor, Role side, size_t list_index, size_t position,
                       const aclTensorList* list, void* address) {
  return guard(Api::kAclnn, call, [&] {
    const auto& members = object_of(g_tensor_lists, list, {"tensors"}, ACLNN_ERR_INNER_NULLPTR);
    require(position < members.size(), "relativeIndex must be below the list's ", members.size(), " tensors, got ",
            position);
    const std::span<Buffer> buffers = executor_of(executor).buffers();
    require(std::ranges::find(buffers, members[position], &Buffer::handle) != buffers.end(),
            "tensors must be a list that phase 1 was given");
    set_address(executor, side, list_index, members[position], address);
  });
}

}  // namespace
}  // namespace opapi

using namespace opapi;

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  return guard(Api::kAclnn, __func__, [&] {
    Executor& it = executor_of(executor);
    check(it.repeat_obstacle == nullptr, ACLNN_ERR_INNER, "this executor of ", it.info().phase_two,
          " cannot be repeated, because ", it.repeat_obstacle);
    it.repeatable = true;
  });
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  return guard(Api::kAclnn, __func__, [&] {
    if (!g_executors.destroy(executor)) executor_of(executor);
  });
}

aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return set_tensor(__func__, executor, Role::kIn, index, tensor, addr);
}

aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return set_tensor(__func__, executor, Role::kOut, index, tensor, addr);
}

aclnnStatus aclSetTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return set_tensor(__func__, executor, Role::kInOut, index, tensor, addr);
}

aclnnStatus aclSetDynamicInputTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                         aclTensorList* tensors, void* addr) {
  return set_member(__func__, executor, Role::kIn, irIndex, relativeIndex, tensors, addr);
}

aclnnStatus aclSetDynamicOutputTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                          aclTensorList* tensors, void* addr) {
  return set_member(__func__, executor, Role::kOut, irIndex, relativeIndex, tensors, addr);
}

aclnnStatus aclSetDynamicTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                    aclTensorList* tensors, void* addr) {
  return set_member(__func__, executor, Role::kInOut, irIndex, relativeIndex, tensors, addr);
}

aclnnStatus AclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return set_tensor(__func__, executor, Role::kIn, index, tensor, addr);
}

aclnnStatus AclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return set_tensor(__func__, executor, Role::kOut, index, tensor, addr);
}

aclnnStatus AclSetTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return set_tensor(__func__, executor, Role::kInOut, index, tensor, addr);
}

aclnnStatus AclSetDynamicInputTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                         aclTensorList* tensors, void* addr) {
  return set_member(__func__, executor, Role::kIn, irIndex, relativeIndex, tensors, addr);
}

aclnnStatus AclSetDynamicOutputTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                          aclTensorList* tensors, void* addr) {
  return set_member(__func__, executor, Role::kOut, irIndex, relativeIndex, tensors, addr);
}

aclnnStatus AclSetDynamicTensorAddr(aclOpExecutor* executor, size_t irIndex, size_t relativeIndex,
                                    aclTensorList* tensors, void* addr) {
  return set_member(__func__, executor, Role::kInOut, irIndex, relativeIndex, tensors, addr);
}
