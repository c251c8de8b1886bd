#include "executor/call.h"

#include "executor/footprint.h"
#include "executor/formats.h"
#include "executor/handles.h"
#include "executor/plan_cache.h"
#include "executor/rules.h"
#include "runtime/boundary.h"
#include "runtime/float_mode.h"

namespace opapi {
namespace {

void require_dtype(DType dtype, const Parameter& parameter, const Name& name) {
  const Chip& current = chip();
  const DTypeSet accepted = parameter.dtypes[static_cast<int>(current.arch)];
  if (accepted.contains(dtype)) return;
  const bool any = std::ranges::all_of(parameter.dtypes, &DTypeSet::empty);
  require(any, name, " must have one of the dtypes ", accepted, " on ", current.name, ", got ", dtype);
  require(size_of(dtype) > 0, name, " must have a numeric dtype, got ", dtype);
}

Tensor read_tensor(Plan& plan, const aclTensor* handle, const Parameter& parameter, const Name& name) {
  const TensorDescriptor& descriptor = object_of(g_tensors, handle, name);
  Tensor tensor = descriptor.view;
  tensor.name = name;
  require_dtype(tensor.dtype, parameter, name);
  if (!parameter.fractal && is_private(tensor.format)) {
    fail(ACLNN_ERR_PARAM_INVALID, name, " must have a plain format such as ND, got format ",
         format_name(tensor.format));
  }
  require(tensor.rank() <= parameter.max_rank, name, " must have rank ", parameter.max_rank, " at most, got rank ",
          tensor.rank(), ", shape ", tensor.shape);
  const int64_t bytes = checked_extent(tensor);
  int64_t dense_stride = 1;
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    // The stride of an axis that is never stepped along may be anything: keep it out of later arithmetic.
    if (tensor.shape[axis] <= 1) tensor.strides[axis] = dense_stride;
    dense_stride *= std::max<int64_t>(tensor.shape[axis], 1);
  }
  require(parameter.role == Role::kIn || parameter.overlapping || !overlaps_itself(tensor), name,
          " is written, so its elements must not share memory, got shape ", tensor.shape, " with strides ",
          descriptor.view.strides);
  const auto alignment = std::clamp<int64_t>(size_of(tensor.dtype) / (is_complex(tensor.dtype) ? 2 : 1), 1, 8);
  tensor.buffer = plan.executor().add_argument({.address = static_cast<uint8_t*>(descriptor.address),
                                                .bytes = bytes,
                                                .name = name,
                                                .role = parameter.role,
                                                .alignment = static_cast<uint8_t>(alignment),
                                                .handle = handle},
                                               tensor);
  return tensor;
}

Scalar read_scalar(const aclScalar* handle, const Parameter& parameter, const Name& name) {
  Scalar scalar = object_of(g_scalars, handle, name);
  scalar.name = name;
  require_dtype(scalar.dtype, parameter, name);
  return scalar;
}

// Destroys an executor at the end of the scope, unless it is kept.
class Disposal {
 public:
  Disposal(const void* handle, const char* cause) : handle_(handle), cause_(cause) {}
  Disposal(const Disposal&) = delete;
  ~Disposal() {
    if (handle_ != nullptr) g_executors.destroy(handle_, cause_);
  }

  void keep() { handle_ = nullptr; }

 private:
  const void* handle_;
  const char* cause_;
};

}  // namespace

bool is_private(aclFormat format) {
  switch (format) {
    case ACL_FORMAT_UNDEFINED:
    case ACL_FORMAT_ND:
    case ACL_FORMAT_NC:
    case ACL_FORMAT_NCL:
    case ACL_FORMAT_NCHW:
    case ACL_FORMAT_NHWC:
    case ACL_FORMAT_HWCN:
    case ACL_FORMAT_NCDHW:
    case ACL_FORMAT_NDHWC: return false;
    default: return true;
  }
}

aclnnStatus phase_one(const OperatorInfo& info, std::initializer_list<Argument> arguments, uint64_t* workspace_size,
                      aclOpExecutor** executor, FunctionRef<void(Plan&)> compose) noexcept {
  return guard(Api::kAclnn, info.phase_one, [&] {
    require_not_null(workspace_size, "workspaceSize");
    require_not_null(executor, "executor");
    const auto created = g_executors.create();
    Disposal disposal(created.handle, "its phase 1 failed");
    if (const Signature signature(info, arguments); !signature.recall(created.object)) {
      const runtime::DefaultFloatMode float_mode;  // Plans hold converted scalars, and serve every thread.
      const Author author = arguments.size() > 0 ? Author::kLibrary : Author::kUser;
      created.object.reset(info, author);
      Plan plan(created.object);
      compose(plan);
      created.object.finish();
      if (author == Author::kLibrary) signature.remember(created.object);
    }
    created.object.apply_format_changes();
    *workspace_size = created.object.workspace_bytes();
    *executor = static_cast<aclOpExecutor*>(created.handle);
    disposal.keep();
  });
}

aclnnStatus phase_two(const OperatorInfo& info, void* workspace, uint64_t workspace_size, aclOpExecutor* handle,
                      aclrtStream stream) noexcept {
  return guard(Api::kAclnn, info.phase_two, [&] {
    Executor& executor = object_of(g_executors, handle, {"executor"});
    Disposal disposal(handle, executor.info().consumed);
    if (executor.repeatable) {
      disposal.keep();
      // As in CANN, it follows tensors that were given new addresses.
      for (Buffer& buffer : executor.buffers()) {
        if (const TensorDescriptor* tensor = g_tensors.find(buffer.handle)) executor.rebind(buffer, tensor->address);
      }
    }
    executor.bind(workspace, workspace_size);
    // Programs read a shape that depends on data as soon as this returns.
    executor.reports_sizes() ? runtime::submit_and_wait(stream, executor) : runtime::submit(stream, executor);
  });
}

void require_present(std::initializer_list<const void*> handles, const char* const* names) {
  for (const void* handle : handles) require_not_null(handle, *names++);
}

void require_chip(std::initializer_list<Arch> supported) {
  require(std::ranges::find(supported, chip().arch) != supported.end(), "this operator does not exist on ",
          chip().name);
}

Tensor read(Plan& plan, const aclTensor* handle, const Parameter& parameter) {
  return read_tensor(plan, handle, parameter, {parameter.name});
}

TensorList read(Plan& plan, const aclTensorList* handle, const Parameter& parameter) {
  const auto& members = object_of(g_tensor_lists, handle, {parameter.name});
  TensorList tensors;
  tensors.reserve(members.size());
  for (int32_t i = 0; i < std::ssize(members); ++i) {
    tensors.push_back(read_tensor(plan, members[i], parameter, {parameter.name, i}));
  }
  return tensors;
}

Scalar read(Plan& /*plan*/, const aclScalar* handle, const Parameter& parameter) {
  return read_scalar(handle, parameter, {parameter.name});
}

std::vector<Scalar> read(Plan& /*plan*/, const aclScalarList* handle, const Parameter& parameter) {
  const auto& members = object_of(g_scalar_lists, handle, {parameter.name});
  std::vector<Scalar> scalars;
  scalars.reserve(members.size());
  for (int32_t i = 0; i < std::ssize(members); ++i) {
    scalars.push_back(read_scalar(members[i], parameter, {parameter.name, i}));
  }
  return scalars;
}

IntArray read(Plan& /*plan*/, const aclIntArray* handle, const Parameter& parameter) {
  return object_of(g_int_arrays, handle, {parameter.name});
}

FloatArray read(Plan& /*plan*/, const aclFloatArray* handle, const Parameter& parameter) {
  return object_of(g_float_arrays, handle, {parameter.name});
}

BoolArray read(Plan& /*plan*/, const aclBoolArray* handle, const Parameter& parameter) {
  return object_of(g_bool_arrays, handle, {parameter.name});
}

DType read(Plan& /*plan*/, const aclDataType& value, const Parameter& parameter) {
  const DType dtype = checked_dtype(value, parameter.name);
  require_dtype(dtype, parameter, {parameter.name});
  return dtype;
}

}  // namespace opapi
