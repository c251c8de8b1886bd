#include "src/custom/session.h"

#include <list>

#include "base/per_thread.h"
#include "executor/call.h"
#include "executor/handles.h"

namespace opapi::custom {
namespace {

constexpr const char* kUnnamedCall = "aclnnCustom";

thread_local const char* next_call = kUnnamedCall;

std::list<Session>& open_sessions() { return per_thread<std::list<Session>>(); }

Tensor viewed_as(Tensor tensor, const TensorFacts& facts) {
  require(facts.strides.size() == facts.shape.GetDimNum(), "a view must have a stride per axis, got ",
          std::span(facts.strides), " for shape ", text_of(facts.shape));
  tensor.shape = dims_of(facts.shape);
  tensor.strides = std::span(facts.strides);
  tensor.offset = facts.offset;
  tensor.dtype = static_cast<DType>(facts.dtype);
  tensor.format = static_cast<aclFormat>(facts.format);
  return tensor;
}

// aclDestroyTensorList would destroy the members too, some of which are the caller's.
struct Destroy {
  static constexpr const char* kCause = "it belonged to an executor whose phase 1 has ended";

  void operator()(const aclTensor* handle) const { g_tensors.destroy(handle, kCause); }
  void operator()(const aclTensorList* handle) const { g_tensor_lists.destroy(handle, kCause); }
  void operator()(const aclScalar* handle) const { g_scalars.destroy(handle, kCause); }
  void operator()(const aclIntArray* handle) const { g_int_arrays.destroy(handle, kCause); }
  void operator()(const aclFloatArray* handle) const { g_float_arrays.destroy(handle, kCause); }
  void operator()(const aclBoolArray* handle) const { g_bool_arrays.destroy(handle, kCause); }
  void operator()(const char* /*text*/) const {}
  void operator()(const Attribute& /*value*/) const {}
};

}  // namespace

Session::Session(const OperatorInfo& info)
    : handle_(static_cast<aclOpExecutor*>(g_executors.create().handle)), plan_(*g_executors.find(handle_)) {
  plan_.executor().reset(info, Author::kUser);
}

Session::~Session() {
  for (const Given& each : owned_) std::visit(Destroy(), each.value);
}

Session& Session::of(const aclOpExecutor* executor) {
  const auto found = std::ranges::find(open_sessions(), executor, &Session::handle);
  if (executor == nullptr && !open_sessions().empty()) return open_sessions().back();
  require(found != open_sessions().end(), "executor must come from a CREATE_EXECUTOR of this thread that is in scope");
  return *found;
}

Tensor Session::tensor(const aclTensor* handle, Role role) {
  if (!known_.contains(handle)) {
    const Parameter parameter{"a tensor", role, kMaxDims, true, {kAnyDType, kAnyDType, kAnyDType}};
    const Tensor first_view = read(plan_, handle, parameter);
    known_[handle].buffer = first_view.buffer;
  }
  Tensor view = object_of(g_tensors, handle, {"a tensor"}).view;
  view.buffer = known_[handle].buffer;
  view.name = {"a tensor"};
  Buffer& buffer = plan_.executor().buffers()[view.buffer];
  if (buffer.role != Role::kTemporary && buffer.role != role) buffer.role = Role::kInOut;
  // Level-0 code gives tensors new shapes and offsets as it goes.
  if (const int64_t bytes = checked_extent(view); bytes > buffer.bytes) {
    buffer.bytes = bytes;
    if (buffer.role != Role::kTemporary) plan_.executor().place(buffer, buffer.address);
  }
  return view;
}

Operand Session::operand(const aclTensor* handle, Role role) {
  const Tensor view = tensor(handle, role);
  return {view, known_[handle].host_values};
}

aclTensor* Session::new_handle(const Operand& operand) {
  const auto [created, descriptor] = g_tensors.create();
  auto* handle = static_cast<aclTensor*>(created);
  descriptor = {operand.tensor, operand.tensor.shape, plan_.executor().buffers()[operand.tensor.buffer].address};
  adopt(handle);
  known_[handle] = {operand.tensor.buffer, operand.host_values};
  return handle;
}

const TensorFacts& facts_of(const aclTensor* tensor) {
  // By descriptor, since those are recycled: the table never outgrows the most tensors that were alive at once.
  auto& table = per_thread<std::unordered_map<const TensorDescriptor*, TensorFacts>>();
  const TensorDescriptor* descriptor = nullptr;
  guard(Api::kWithinAclnn, "aclTensor", [&] { descriptor = &object_of(g_tensors, tensor, {"the tensor"}); });
  TensorFacts& facts = table[descriptor];
  if (descriptor == nullptr) return facts;
  const Tensor& view = descriptor->view;
  facts.shape = shape_of(view.shape);
  facts.storage_shape = shape_of(descriptor->storage_shape);
  facts.strides.assign(view.strides.begin(), view.strides.end());
  facts.offset = view.offset;
  facts.dtype = static_cast<ge::DataType>(view.dtype);
  facts.format = static_cast<ge::Format>(view.format);
  facts.address = descriptor->address;
  return facts;
}

void change(const aclTensor* tensor, const TensorFacts& facts) {
  guard(Api::kWithinAclnn, "aclTensor", [&] {
    TensorDescriptor& descriptor = object_of(g_tensors, tensor, {"the tensor"});
    descriptor = {viewed_as(descriptor.view, facts), dims_of(facts.storage_shape), descriptor.address};
  });
}

Elements elements_of(const Given& handle) {
  Elements elements;
  guard(Api::kWithinAclnn, "an array, list or scalar", [&] { elements = read_elements(handle, {"the handle"}); });
  return elements;
}

void convert_element(const aclScalar* scalar, void* value, ge::DataType dtype) {
  guard(Api::kWithinAclnn, "aclScalar", [&] {
    const auto to = static_cast<DType>(dtype);
    std::memcpy(value, object_of(g_scalars, scalar, {"the scalar"}).to(to).data(), size_of(to));
  });
}

ge::DataType promoted_type(ge::DataType a, ge::DataType b) {
  const DType common = promote_types(static_cast<DType>(a), static_cast<DType>(b));
  return common == DType::kUndefined ? ge::DT_UNDEFINED : static_cast<ge::DataType>(common);
}

bool is_castable(ge::DataType from, ge::DataType to) {
  return can_cast(static_cast<DType>(from), static_cast<DType>(to));
}

bool is_private_format(ge::Format format) { return is_private(static_cast<aclFormat>(format)); }

void name_next_executor(const char* name) { next_call = name; }

aclOpExecutor* open_executor() {
  aclOpExecutor* executor = nullptr;
  const OperatorInfo& info = info_for(std::exchange(next_call, kUnnamedCall));
  guard(Api::kWithinAclnn, info.phase_one, [&] { executor = open_sessions().emplace_back(info).handle(); });
  return executor;
}

uint64_t planned_workspace(const aclOpExecutor* executor) {
  uint64_t bytes = 0;
  guard(Api::kWithinAclnn, "GetWorkspaceSize", [&] {
    Executor& planned = Session::of(executor).plan().executor();
    planned.finish();
    bytes = planned.workspace_bytes();
  });
  return bytes;
}

void close_executor(aclOpExecutor* executor, bool is_kept) {
  if (is_kept) planned_workspace(executor);
  open_sessions().remove_if([&](const Session& session) { return session.handle() == executor; });
  if (!is_kept) g_executors.destroy(executor, "its phase 1 failed");
}

aclTensor* new_tensor(aclOpExecutor* executor, const gert::Shape& shape, ge::DataType dtype, ge::Format format) {
  return producing("AllocTensor", executor, [&](Session& session) {
    Operand operand{session.plan().temporary(dims_of(shape), static_cast<DType>(dtype))};
    operand.tensor.format = static_cast<aclFormat>(format);
    return operand;
  });
}

aclTensor* new_constant(aclOpExecutor* executor, const Elements& values, ge::DataType dtype) {
  return producing("ConvertToTensor", executor,
                   [&](Session& session) { return constant(session.plan(), values, static_cast<DType>(dtype)); });
}

aclTensor* new_view(aclOpExecutor* executor, const aclTensor* base, const TensorFacts& facts) {
  aclTensor* view = producing("CreateView", executor,
                              [&](Session& session) { return Operand{viewed_as(session.tensor(base), facts)}; });
  if (view != nullptr) change(view, facts);
  return view;
}

void adopt(aclOpExecutor* executor, const Given& handle) {
  guard(Api::kWithinAclnn, "aclOpExecutor", [&] { Session::of(executor).adopt(handle); });
}

}  // namespace opapi::custom
