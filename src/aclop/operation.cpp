#include "aclop/operation.h"

#include <algorithm>

#include "acl/acl.h"
#include "executor/footprint.h"
#include "executor/handles.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/formats/fractals.h"

namespace opapi::aclop {
namespace {

constexpr int kMaxRank = 8;

Dims dims_of(const std::vector<int64_t>& values, const Name& name) {
  require(values.size() <= kMaxDims, name, " must have ", kMaxDims, " entries at most, got ", values.size());
  return std::span(values);
}

// Without a buffer, and checked for size.
Tensor describe(const Operand& operand, const std::vector<int64_t>& shape, DTypeSet dtypes) {
  Tensor tensor{.shape = dims_of(shape, operand.name), .name = operand.name};
  tensor.dtype = checked_dtype(operand.description.dtype, operand.name.parameter);
  require(size_of(tensor.dtype) > 0, tensor, " must have a numeric dtype, got ", tensor.dtype);
  require(dtypes.empty() || dtypes.contains(tensor.dtype), tensor, " must have one of the dtypes ", dtypes, ", got ",
          tensor.dtype);
  require_rank(tensor, 0, kMaxRank);
  tensor.strides = tensor.shape;
  std::ranges::fill(tensor.strides, 0);
  checked_extent(tensor);
  tensor.strides = row_major_strides(tensor.shape);
  if (!is_private(operand.description.format)) tensor.format = operand.description.format;
  return tensor;
}

int64_t extent_within(const Tensor& view, const Operand& operand) {
  const int64_t bytes = checked_extent(view);
  require(bytes == 0 || operand.buffer.address != nullptr, view,
          " has elements, so its buffer's address must not be null");
  require(static_cast<size_t>(bytes) <= operand.buffer.bytes, view, " of shape ", view.shape, " needs a buffer of ",
          bytes, " bytes, got ", operand.buffer.bytes);
  return bytes;
}

Tensor bind(Plan& plan, Tensor view, const Operand& operand, Role role) {
  const auto alignment = std::min<int64_t>(size_of(view.dtype) / (is_complex(view.dtype) ? 2 : 1), 8);
  view.buffer = plan.executor().add_argument({.address = static_cast<uint8_t*>(operand.buffer.address),
                                              .bytes = extent_within(view, operand),
                                              .name = view.name,
                                              .role = role,
                                              .alignment = static_cast<uint8_t>(alignment)},
                                             view);
  return view;
}

Tensor bind_strided(Plan& plan, const Operand& operand, Role role, const Dims& shape, const Dims& strides,
                    int64_t offset) {
  Tensor view = describe(operand, {shape.begin(), shape.end()}, {});
  require(strides.size() == shape.size(), view, " needs a stride for each size of ", shape, ", got ", strides);
  view.strides = strides;
  view.offset = offset;
  require(checked_extent(view) == 0 || role == Role::kIn || !overlaps_itself(view), view,
          " is written, so its elements must not share memory, got shape ", shape, " with strides ", strides);
  return bind(plan, view, operand, role);
}

// A private format starts from a fixed rank. Lower ranks gain axes of one element, with the channels second.
Tensor with_rank_of(aclFormat format, Tensor plain) {
  const int rank = ops::convolution_rank(format);
  require(rank > 0 || ops::is_nz(format), plain, " has format ", static_cast<int>(format),
          ", which opapi does not have");
  if (rank > 0 && plain.rank() == rank && (plain.format == ACL_FORMAT_NHWC || plain.format == ACL_FORMAT_NDHWC)) {
    return plain.move_dim(-1, 1);
  }
  if (plain.rank() < (rank > 0 ? rank : 2)) plain = plain.unsqueeze(0);
  while (plain.rank() < (rank > 0 ? rank : 2)) plain = plain.unsqueeze(plain.rank());
  require_rank(plain, 2, rank > 0 ? rank : kMaxRank - 2);
  return plain;
}

Tensor bind_fractals(Plan& plan, const Operand& operand, const Tensor& plain, Role role) {
  const Tensor stored = describe(operand, operand.description.storage_shape, {});
  const int64_t c0 = stored.rank() > 0 ? std::clamp<int64_t>(stored.size(-1), 1, 64) : 1;
  const Dims wanted = ops::stored_shape(operand.description.storage_format, plain.shape, c0);
  require(stored.shape == wanted, stored, " needs the storage shape ", wanted, ", got ", stored.shape);
  return bind(plan, stored, operand, role);
}

Tensor temporary_like(Plan& plan, const Tensor& model) {
  Tensor tensor = plan.temporary(model.shape, model.dtype);
  tensor.name = model.name;
  tensor.format = model.format;
  return tensor;
}

}  // namespace

Tensor reshaped(const Tensor& tensor, const Dims& shape) {
  require(tensor.numel() == product(shape), tensor, " must have the elements of shape ", shape, ", got shape ",
          tensor.shape);
  return tensor.reshape(shape);
}

bool Operation::has(size_t input) const {
  return input < call_.inputs.size() && call_.inputs[input].description.dtype != ACL_DT_UNDEFINED;
}

const Operand& Operation::input_at(size_t input) const {
  require(has(input), "inputs[", input, "] must be given");
  return call_.inputs[input];
}

const Operand& Operation::output_at(size_t output) const {
  require(output < call_.outputs.size(), "numOutputs must be over ", output, ", got ", call_.outputs.size());
  return call_.outputs[output];
}

Tensor Operation::in(size_t input, DTypeSet dtypes) {
  const Operand& operand = input_at(input);
  const Tensor model = describe(operand, operand.description.shape, dtypes);
  const aclFormat format = operand.description.storage_format;
  if (!operand.description.is_on_host && !is_private(format)) return bind(plan, model, operand, Role::kIn);
  const Tensor tensor = temporary_like(plan, model);
  if (operand.description.is_on_host) {
    ops::fill(plan, tensor, scalar(input));
  } else {
    const Tensor plain = with_rank_of(format, tensor);
    ops::read_fractals(plan, plain, bind_fractals(plan, operand, plain, Role::kIn), format);
  }
  return tensor;
}

Tensor Operation::out(size_t output, DTypeSet dtypes) {
  const Operand& operand = output_at(output);
  const Tensor model = describe(operand, operand.description.shape, dtypes);
  const aclFormat format = operand.description.storage_format;
  if (!is_private(format)) return bind(plan, model, operand, Role::kOut);
  const Tensor tensor = temporary_like(plan, model);
  const Tensor plain = with_rank_of(format, tensor);
  packings_.push_back({bind_fractals(plan, operand, plain, Role::kOut), plain, format});
  return tensor;
}

Tensor Operation::strided_in(size_t input, const Dims& shape, const Dims& strides, int64_t offset) {
  return bind_strided(plan, input_at(input), Role::kIn, shape, strides, offset);
}

Tensor Operation::strided_out(size_t output, const Dims& shape, const Dims& strides, int64_t offset) {
  return bind_strided(plan, output_at(output), Role::kOut, shape, strides, offset);
}

void Operation::finish() {
  for (const Packing& packing : packings_) ops::write_fractals(plan, packing.stored, packing.plain, packing.format);
}

std::vector<Scalar> Operation::values_of(size_t input, int64_t most) const {
  const Operand& operand = input_at(input);
  const Tensor tensor = describe(operand, operand.description.shape, {});
  require(tensor.numel() <= most, tensor, " must have ", most, " elements at most, got shape ", tensor.shape);
  std::vector<std::byte> bytes(extent_within(tensor, operand));
  if (operand.description.is_on_host || bytes.empty()) {
    std::copy_n(static_cast<const std::byte*>(operand.buffer.address), bytes.size(), bytes.data());
  } else {
    aclError status = aclrtSynchronizeStream(call_.stream);
    if (status == ACL_SUCCESS)
      status = aclrtMemcpy(bytes.data(), bytes.size(), operand.buffer.address, bytes.size(), ACL_MEMCPY_DEVICE_TO_HOST);
    check(status == ACL_SUCCESS, status, tensor, " could not be read from the device");
  }
  std::vector<Scalar> values;
  for (size_t at = 0; at < bytes.size(); at += size_of(tensor.dtype)) values.emplace_back(&bytes[at], tensor.dtype);
  return values;
}

Dims Operation::integers(size_t input) const {
  Dims values;
  for (const Scalar& value : values_of(input, kMaxDims)) values.push_back(value.as<int64_t>());
  return values;
}

Scalar Operation::scalar(size_t input) const {
  const std::vector<Scalar> values = values_of(input, 1);
  require(!values.empty(), "inputs[", input, "] must have one element, got none");
  return values[0];
}

template <class T>
T Operation::attribute(const char* name, const std::optional<T>& otherwise) const {
  const auto found = call_.attributes.find(name);
  if (found == call_.attributes.end()) {
    if (!otherwise) fail(ACL_ERROR_OP_ATTR_NOT_MATCH, "attr must have ", name);
    return *otherwise;
  }
  const T* value = std::get_if<T>(&found->second);
  if (value == nullptr)
    fail(ACL_ERROR_OP_ATTR_NOT_MATCH, "attribute ", name, " was set with another type than the operator takes");
  return *value;
}

template int64_t Operation::attribute(const char*, const std::optional<int64_t>&) const;
template float Operation::attribute(const char*, const std::optional<float>&) const;
template std::string Operation::attribute(const char*, const std::optional<std::string>&) const;

Dims Operation::list(const char* name, const std::optional<Dims>& otherwise) const {
  if (otherwise && !call_.attributes.contains(name)) return *otherwise;
  return dims_of(attribute<std::vector<int64_t>>(name, {}), {name});
}

int64_t Operation::only_axis(const char* name) const {
  const Dims axes = list(name, Dims{-1});
  require(axes.size() == 1, name, " must have one entry, got ", axes);
  return axes[0];
}

std::vector<float> Operation::reals(const char* name, const std::vector<float>& otherwise) const {
  std::vector<float> values = attribute<std::vector<float>>(name, otherwise);
  check(values.size() == otherwise.size(), ACL_ERROR_OP_ATTR_NOT_MATCH, "attribute ", name, " must have ",
        otherwise.size(), " entries, got ", values.size());
  return values;
}

void Operation::expect(const char* name, const runtime::Attribute& value) const {
  const auto found = call_.attributes.find(name);
  check(found == call_.attributes.end() || found->second == value, ACL_ERROR_OP_ATTR_NOT_MATCH, "attribute ", name,
        " must have its usual value, since opapi implements no other");
}

}  // namespace opapi::aclop
