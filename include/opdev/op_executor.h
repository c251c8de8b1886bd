// Phase one by hand: an executor, the tensors that it owns, and the launches that it lists.
#pragma once

#include <utility>

#include "aclnn/aclnn_base.h"
#include "opdev/op_utilities.h"

struct aclOpExecutor {
  // A tensor in the workspace.
  aclTensor* AllocTensor(const op::Shape& shape, op::DataType dtype, op::Format format = op::Format::FORMAT_ND) {
    return opapi::custom::new_tensor(this, shape, dtype, format);
  }
  aclTensor* AllocTensor(op::DataType dtype, op::Format format, op::Format /*original*/) {
    return AllocTensor(op::Shape(), dtype, format);
  }

  aclTensor* CreateView(const aclTensor* base, const op::Shape& shape, const op::Shape& storage_shape,
                        const op::Strides& strides, int64_t offset) {
    return opapi::custom::new_view(this, base,
                                   {shape, storage_shape, strides, offset, base->GetDataType(), base->GetViewFormat()});
  }
  aclTensor* CreateView(const aclTensor* base, const op::Shape& shape, int64_t offset) {
    op::Strides strides;
    op::ToContiguousStrides(shape, strides);
    return CreateView(base, shape, shape, strides, offset);
  }

  aclIntArray* AllocIntArray(const int64_t* values, uint64_t count) { return own(aclCreateIntArray(values, count)); }
  aclFloatArray* AllocFloatArray(const float* values, uint64_t count) {
    return own(aclCreateFloatArray(values, count));
  }
  aclBoolArray* AllocBoolArray(const bool* values, uint64_t count) { return own(aclCreateBoolArray(values, count)); }
  aclTensorList* AllocTensorList(const aclTensor* const* tensors, uint64_t count) {
    return own(aclCreateTensorList(tensors, count));
  }
  aclScalar* AllocScalar(const void* value, op::DataType dtype) {
    return own(aclCreateScalar(const_cast<void*>(value), static_cast<aclDataType>(dtype)));
  }
  template <class T>
  aclScalar* AllocScalar(T value) {
    return AllocScalar(&value, static_cast<op::DataType>(opapi::dtype_of<T>()));
  }

  // A tensor of rank 1 whose values tiling functions can read too.
  template <class T>
  const aclTensor* ConvertToTensor(const T* values, uint64_t count, op::DataType dtype) {
    return opapi::custom::new_constant(this, {values, count, static_cast<op::DataType>(opapi::dtype_of<T>())}, dtype);
  }
  template <class Handle>
  const aclTensor* ConvertToTensor(const Handle* array_or_scalar, op::DataType dtype) {
    return opapi::custom::new_constant(this, opapi::custom::elements_of(array_or_scalar), dtype);
  }

  uint64_t GetWorkspaceSize() const { return opapi::custom::planned_workspace(this); }

  // Hand-written plans are never cached.
  void AbandonCache(bool /*disables_repeat*/ = false) {}

 private:
  template <class Handle>
  Handle* own(Handle* handle) {
    opapi::custom::adopt(this, handle);
    return handle;
  }
};

class UniqueExecutor {
 public:
  explicit UniqueExecutor(const char* /*function*/) : executor_(opapi::custom::open_executor()) {}
  UniqueExecutor(const UniqueExecutor&) = delete;
  UniqueExecutor& operator=(const UniqueExecutor&) = delete;
  ~UniqueExecutor() {
    if (executor_ != nullptr) opapi::custom::close_executor(executor_, is_released_);
  }

  aclOpExecutor* get() const { return executor_; }
  aclOpExecutor* operator->() const { return executor_; }

  void ReleaseTo(aclOpExecutor** executor) {
    *executor = executor_;
    is_released_ = true;
  }

 private:
  aclOpExecutor* executor_;
  bool is_released_ = false;
};

inline aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t bytes, aclOpExecutor* executor, aclrtStream stream) {
  return opapi::custom::second_phase(nullptr, workspace, bytes, executor, stream);
}

namespace op::internal {

// The vendor's runtime keeps an AI CPU operator's tasks here. The executor needs no such place.
struct AicpuTaskSpace {
  template <class... Arguments>
  explicit AicpuTaskSpace(const char* /*type*/, const Arguments&... /*options*/) {}
};

}  // namespace op::internal

namespace opapi::custom {

struct CallPart {
  std::vector<Given> Call::*side = nullptr;
  std::vector<Given> arguments;
};

inline Call call_of(std::initializer_list<CallPart> parts) {
  Call call;
  for (const CallPart& part : parts) {
    if (part.side != nullptr) call.*part.side = part.arguments;
  }
  return call;
}

template <class... Arguments>
CallPart part_of(std::vector<Given> Call::*side, std::tuple<Arguments...> arguments) {
  return {side, std::apply([](const auto&... each) { return std::vector<Given>{Given(each)...}; }, arguments)};
}

[[gnu::visibility("hidden")]] inline const Operator* own_operator(const char* type) {
  const auto found = registry().operators.find(type);
  return found != registry().operators.end() && found->second.soc != nullptr ? &found->second : nullptr;
}

}  // namespace opapi::custom

#define CREATE_EXECUTOR() UniqueExecutor(__func__)
#define OP_TYPE_REGISTER(Type) static_assert(true)

#define OPAPI_CALL_PART(side, ...) ::opapi::custom::part_of(&::opapi::custom::Call::side, std::make_tuple(__VA_ARGS__))
#define OP_INPUT(...) OPAPI_CALL_PART(inputs, __VA_ARGS__)
#define OP_OUTPUT(...) OPAPI_CALL_PART(outputs, __VA_ARGS__)
#define OP_ATTR(...) OPAPI_CALL_PART(attributes, __VA_ARGS__)
#define OP_ATTR_NAMES(...) ::opapi::custom::CallPart()

// These use the variable `executor` of the function that they are in.
#define ADD_TO_LAUNCHER_LIST_AICORE(Type, ...)                                       \
  ::opapi::custom::add_launch(executor, ::opapi::custom::own_operator(#Type), #Type, \
                              ::opapi::custom::call_of({__VA_ARGS__}))
#define ADD_TO_LAUNCHER_LIST_AICPU(Type, ...) \
  ::opapi::custom::add_launch(executor, nullptr, #Type, ::opapi::custom::call_of({__VA_ARGS__}))
#define INFER_SHAPE(Type, ...)                                                         \
  ::opapi::custom::infer_shapes(executor, ::opapi::custom::own_operator(#Type), #Type, \
                                ::opapi::custom::call_of({__VA_ARGS__}))

// The vendor's profiler records arguments here. The trace has the call's name and its launches without them.
#define L2_DFX_PHASE_1(name, ...) ::opapi::custom::name_next_executor(#name)
#define L2_DFX_PHASE_2(name) static_assert(true)
#define L0_DFX(...) static_assert(true)
