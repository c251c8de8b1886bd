// The two phases of a generated aclnn function, and the logging of operators' host code.
#include <cstdarg>
#include <cstdio>

#include "executor/call.h"
#include "executor/handles.h"
#include "opapi/host_log.h"
#include "runtime/boundary.h"
#include "runtime/log.h"
#include "src/custom/operator_launch.h"

namespace opapi::custom {
namespace {

std::string formatted(const char* format, va_list arguments) {
  char text[1024];
  std::vsnprintf(text, sizeof(text), format, arguments);
  return text;
}

bool is_null(const Given& given) {
  return std::visit(
      []<class T>(const T& value) {
        if constexpr (std::is_pointer_v<T>) return value == nullptr;
        return false;
      },
      given.value);
}

// Arrays and scalars are left out, since their dtype is that of the row which the tensors choose.
std::vector<Operand> read_tensors(Plan& plan, const Given& given, const char* name, Role role) {
  const Parameter parameter{
      .name = name, .role = role, .max_rank = 8, .fractal = true, .dtypes = {kAnyDType, kAnyDType, kAnyDType}};
  if (is_null(given)) return {};
  if (const auto* tensor = std::get_if<const aclTensor*>(&given.value)) return {{read(plan, *tensor, parameter)}};
  std::vector<Operand> members;
  if (const auto* list = std::get_if<const aclTensorList*>(&given.value)) {
    for (const Tensor& member : read(plan, *list, parameter)) members.push_back({member});
  }
  return members;
}

// As on the chip, the caller's shapes count. InferShape is often loose, so a difference is no error.
void warn_of_other_shapes(Plan& plan, const Prototype& prototype, const Operands& operands,
                          const gert::RuntimeAttrs& attributes) {
  const auto shapes = inferred_shapes(plan, prototype, operands, attributes);
  if (!shapes) return;
  auto inferred = shapes->begin();
  for (const std::vector<Operand>& outputs : std::span(operands).subspan(prototype.input_count)) {
    for (const Operand& output : outputs) {
      if (const gert::Shape& shape = *inferred++; shape != shape_of(output.tensor.shape)) {
        log_message(LogLevel::kWarning, prototype.type, ": ", output.tensor, " has shape ", output.tensor.shape,
                    ", but InferShape gives ", text_of(shape));
      }
    }
  }
}

void plan_call(Plan& plan, const Operator& op, const Call& call) {
  const Prototype& prototype = prototype_of(op);
  std::vector<Given> given = call.inputs;
  given.insert(given.end(), call.outputs.begin(), call.outputs.end());
  std::vector<Role> roles(given.size(), Role::kIn);
  for (size_t index = 0; index < given.size(); ++index) {
    const ::ops::OpParamDef& parameter = prototype.parameters[index];
    check(parameter.option == ::ops::OPTIONAL || !is_null(given[index]), ACLNN_ERR_PARAM_NULLPTR, parameter.name,
          " must not be null");
    const size_t origin = prototype.origin_of(index);
    if (index >= prototype.input_count) roles[origin] = origin == index ? Role::kOut : Role::kInOut;
  }
  Operands operands;
  for (size_t index = 0; index < given.size(); ++index) {
    const size_t origin = prototype.origin_of(index);
    const char* name = prototype.parameters[index].name.c_str();
    operands.push_back(origin != index ? operands[origin] : read_tensors(plan, given[index], name, roles[index]));
  }
  const Prototype::Row& row = prototype.rows[choose_row(prototype, operands)];
  for (size_t index = 0; index < prototype.input_count; ++index) {
    const Elements values = read_elements(given[index], {prototype.parameters[index].name.c_str()});
    if (values.dtype != ge::DT_UNDEFINED)
      operands[index] = {constant(plan, values, static_cast<DType>(row[index].dtype))};
  }
  const gert::RuntimeAttrs attributes = read_attributes(prototype, call.attributes);
  if (log_enabled(LogLevel::kWarning)) warn_of_other_shapes(plan, prototype, operands, attributes);

  // Nothing is launched when there is nothing to write.
  const auto outputs = std::span(operands).subspan(prototype.input_count);
  const bool writes = std::ranges::any_of(outputs, [](const std::vector<Operand>& tensors) {
    return std::ranges::any_of(tensors, [](const Operand& each) { return !each.tensor.empty(); });
  });
  if (writes || outputs.empty()) launch_operator(plan, op, operands, attributes);
}

}  // namespace

aclnnStatus first_phase(const Operator& op, const char* name, const Call& call, uint64_t* workspace_size,
                        aclOpExecutor** executor) noexcept {
  return phase_one(info_for(name), {}, workspace_size, executor, [&](Plan& plan) { plan_call(plan, op, call); });
}

aclnnStatus second_phase(const char* name, void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                         aclrtStream stream) noexcept {
  const Executor* planned = g_executors.find(executor);
  const OperatorInfo& info =
      planned != nullptr ? planned->info() : info_for(name != nullptr ? name : "CommonOpExecutorRun");
  return phase_two(info, workspace, workspace_size, executor, stream);
}

bool logs(int level) { return log_enabled(static_cast<LogLevel>(level)); }

void log(int level, const char* origin, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  log_message(static_cast<LogLevel>(level), origin, ": ", formatted(format, arguments));
  va_end(arguments);
}

void report(int32_t status, const char* origin, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const std::string text = formatted(format, arguments);
  va_end(arguments);
  guard(Api::kWithinAclnn, origin, [&] { fail(status, text); });
}

}  // namespace opapi::custom
