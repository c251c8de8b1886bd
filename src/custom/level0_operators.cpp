// What level-0 code can launch: its own library's operators, some built-in kernels, and the l0op functions.
#include "aclnn_kernels/level0.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/math/arithmetic.ops.h"
#include "op_host/math/cross.ops.h"
#include "op_host/math/division.ops.h"
#include "src/custom/session.h"

namespace opapi::custom {
namespace {

Operands operands_of(Session& session, const Call& call, size_t input_count, size_t count) {
  require(call.inputs.size() <= input_count && call.outputs.size() == count - input_count, "the operator takes ",
          input_count, " inputs and ", count - input_count, " outputs, got ", call.inputs.size(), " and ",
          call.outputs.size());
  Operands operands(count);
  const auto add = [&](const std::vector<Given>& side, size_t place, Role role) {
    for (const Given& given : side) {
      std::vector<Operand>& tensors = operands[place++];
      if (const auto* tensor = std::get_if<const aclTensor*>(&given.value)) {
        if (*tensor != nullptr) tensors.push_back(session.operand(*tensor, role));
        continue;
      }
      require(std::holds_alternative<const aclTensorList*>(given.value), "inputs and outputs must be tensors or lists");
      const Elements list = read_elements(given, {"a list"});
      for (const aclTensor* member : std::span(static_cast<const aclTensor* const*>(list.data), list.count)) {
        tensors.push_back(session.operand(member, role));
      }
    }
  };
  add(call.inputs, 0, Role::kIn);
  add(call.outputs, input_count, Role::kOut);
  return operands;
}

// Each has two inputs and an output. The built-in operator chooses between AI core and AI CPU itself.
void launch_built_in(Session& session, std::string_view type, const Call& call) {
  const bool is_cross = type == "Cross" || type == "CrossV2";
  check(is_cross || type == "Add" || type == "Sub" || type == "Mul" || type == "RealDiv",
        ACLNN_ERR_INNER_FIND_KERNEL_ERROR, "no kernel of this type is built in, or was built into the library for ",
        chip().name);
  TensorList tensors;
  for (const std::vector<Operand>& each : operands_of(session, call, 2, 3)) {
    require(each.size() == 1, "each input and output must be one tensor");
    tensors.push_back(each[0].tensor);
  }
  Plan& plan = session.plan();
  if (type == "Add") return ops::Add(plan, tensors[0], tensors[1], 1, tensors[2]);
  if (type == "Sub") return ops::Sub(plan, tensors[0], tensors[1], 1, tensors[2]);
  if (type == "Mul") return ops::Mul(plan, tensors[0], tensors[1], tensors[2]);
  if (type == "RealDiv") return ops::Div(plan, tensors[0], tensors[1], tensors[2]);
  Prototype cross{.type = std::string(type)};
  cross.attributes.emplace_back("dim").Int();
  ops::LinalgCross(plan, tensors[0], tensors[1], *read_attributes(cross, call.attributes).GetInt(0), tensors[2]);
}

Dims dims_in(const aclIntArray* array, const char* name) {
  const Elements elements = read_elements(array, {name});
  require(array != nullptr && elements.count <= kMaxDims, name, " must be an array of at most ", kMaxDims, " numbers");
  return std::span(static_cast<const int64_t*>(elements.data), elements.count);
}

// The body gives any view of x, of which the result is a row-major copy unless it is row-major itself.
template <class View>
const aclTensor* dense_view(const char* call, const aclTensor* x, aclOpExecutor* executor, const View& view) {
  return producing(call, executor, [&](Session& session) {
    const Tensor wanted = view(session.tensor(x));
    Operand result{ops::contiguous(session.plan(), wanted)};
    result.tensor.format = wanted.format;
    return result;
  });
}

Tensor reshaped(Plan& plan, const Tensor& tensor, Dims shape) {
  if (const auto open = std::ranges::find(shape, -1); open != shape.end() && product(shape) != 0) {
    *open = tensor.numel() / -product(shape);
  }
  require(product(shape) == tensor.numel(), "shape must hold the ", tensor.numel(), " elements of x, got ", shape);
  return ops::contiguous(plan, tensor).reshape(shape);
}

}  // namespace

aclnnStatus add_launch(aclOpExecutor* executor, const Operator* op, const char* type, const Call& call) {
  return guard(Api::kWithinAclnn, type, [&] {
    Session& session = Session::of(executor);
    if (op == nullptr) return launch_built_in(session, type, call);
    const Prototype& prototype = prototype_of(*op);
    launch_operator(session.plan(), *op, operands_of(session, call, prototype.input_count, prototype.parameters.size()),
                    read_attributes(prototype, call.attributes));
  });
}

aclnnStatus infer_shapes(aclOpExecutor* executor, const Operator* op, const char* type, const Call& call) {
  return guard(Api::kWithinAclnn, type, [&] {
    check(op != nullptr, ACLNN_ERR_INNER_INFERSHAPE_ERROR, "INFER_SHAPE needs an operator of the same library");
    Session& session = Session::of(executor);
    const Prototype& prototype = prototype_of(*op);
    const auto shapes = inferred_shapes(session.plan(), prototype,
                                        operands_of(session, call, prototype.input_count, prototype.parameters.size()),
                                        read_attributes(prototype, call.attributes));
    check(shapes.has_value(), ACLNN_ERR_INNER_INFERSHAPE_ERROR,
          "the operator's InferShape is missing or refused the call");
    auto shape = shapes->begin();
    const auto assign = [&](const aclTensor* output) {
      output->SetViewShape(*shape);
      output->SetStorageShape(*shape++);
    };
    for (const Given& output : call.outputs) {
      const Elements list = read_elements(output, {"a list"});
      std::for_each_n(static_cast<const aclTensor* const*>(list.data), list.count, assign);
      const auto* tensor = std::get_if<const aclTensor*>(&output.value);
      if (tensor != nullptr && *tensor != nullptr) assign(*tensor);
    }
  });
}

}  // namespace opapi::custom

namespace l0op {

using opapi::Dims;
using opapi::require;
using opapi::Role;
using opapi::Tensor;
using opapi::custom::dense_view;
using opapi::custom::dims_in;
using opapi::custom::Operand;
using opapi::custom::producing;
using opapi::custom::Session;

const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor* executor) {
  if (x != nullptr && (op::IsContiguous(x) || op::IsPrivateFormat(x->GetStorageFormat()))) return x;
  return dense_view("Contiguous", x, executor, [](const Tensor& tensor) { return tensor; });
}

const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor) {
  const auto status = opapi::guard(opapi::Api::kWithinAclnn, "ViewCopy", [&] {
    Session& session = Session::of(executor);
    const Tensor from = session.tensor(x);
    const Tensor to = session.tensor(y, Role::kOut);
    opapi::require_same_dtype(from, to);
    if (x == y) return;
    opapi::ops::copy(session.plan(), to,
                     from.shape == to.shape ? from : opapi::custom::reshaped(session.plan(), from, to.shape));
  });
  return status == ACLNN_SUCCESS ? y : nullptr;
}

const aclTensor* Cast(const aclTensor* x, op::DataType dtype, aclOpExecutor* executor) {
  if (x != nullptr && x->GetDataType() == dtype) return x;
  return producing("Cast", executor, [&](Session& session) {
    const Tensor from = session.tensor(x);
    Operand result{opapi::ops::clone(session.plan(), from, static_cast<opapi::DType>(dtype))};
    result.tensor.format = from.format;
    return result;
  });
}

const aclTensor* ReFormat(const aclTensor* x, const op::Format& format, aclOpExecutor* executor) {
  return producing("ReFormat", executor, [&](Session& session) {
    Operand result{session.tensor(x)};
    result.tensor.format = op::ToAclFormat(format);
    return result;
  });
}

const aclTensor* Reshape(const aclTensor* x, const op::Shape& shape, aclOpExecutor* executor) {
  return producing("Reshape", executor, [&](Session& session) {
    return Operand{opapi::custom::reshaped(session.plan(), session.tensor(x), opapi::custom::dims_of(shape))};
  });
}

const aclTensor* Reshape(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor) {
  return producing("Reshape", executor, [&](Session& session) {
    return Operand{opapi::custom::reshaped(session.plan(), session.tensor(x), dims_in(shape, "shape"))};
  });
}

const aclTensor* Transpose(const aclTensor* x, const aclIntArray* order, aclOpExecutor* executor) {
  return dense_view("Transpose", x, executor, [&](const Tensor& tensor) {
    Dims axes = dims_in(order, "perm");
    uint32_t seen = 0;
    for (int64_t& axis : axes) seen |= 1U << (axis = opapi::wrap_dim(axis, tensor.rank(), "perm"));
    require(axes.size() == tensor.rank() && seen + 1 == 1U << tensor.rank(), "perm must name each of the ",
            tensor.rank(), " axes once, got ", axes);
    return tensor.permute(axes);
  });
}

const aclTensor* Slice(const aclTensor* x, const aclIntArray* starts, const aclIntArray* sizes,
                       aclOpExecutor* executor) {
  return dense_view("Slice", x, executor, [&](Tensor tensor) {
    const Dims first = dims_in(starts, "offsets");
    const Dims lengths = dims_in(sizes, "size");
    const Dims shape = tensor.shape;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      require(first.size() == shape.size() && lengths.size() == shape.size() && first[axis] >= 0 &&
                  first[axis] <= shape[axis] && lengths[axis] >= -1 && lengths[axis] <= shape[axis] - first[axis],
              "offsets ", first, " and size ", lengths, " must lie within shape ", shape);
      tensor = tensor.narrow(axis, first[axis], lengths[axis] == -1 ? shape[axis] - first[axis] : lengths[axis]);
    }
    return tensor;
  });
}

const aclTensor* BroadcastTo(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor) {
  return dense_view("BroadcastTo", x, executor,
                    [&](const Tensor& tensor) { return tensor.broadcast_to(dims_in(shape, "shape")); });
}

const aclTensor* BroadcastTo(const aclTensor* x, const aclTensor* y, const aclTensor* /*shape*/,
                             aclOpExecutor* executor) {
  const auto status = opapi::guard(opapi::Api::kWithinAclnn, "BroadcastTo", [&] {
    Session& session = Session::of(executor);
    const Tensor from = session.tensor(x);
    opapi::ops::copy(session.plan(), session.tensor(y, Role::kOut), from);
  });
  return status == ACLNN_SUCCESS ? y : nullptr;
}

}  // namespace l0op
