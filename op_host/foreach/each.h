// Applies one formula to each member of some tensor lists, in one launch. The rows of foreach.ops call it.
#pragma once

#include "op_host/common/elementwise/functions.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {

// An argument that gives the formula one value for each member. It borrows what it is made from.
struct EachArgument {
  EachArgument(const TensorList& list) : tensors(&list) {}
  EachArgument(const std::vector<Scalar>& list) : scalars(&list) {}
  EachArgument(const Tensor& one_element) : tensor(&one_element) {}
  EachArgument(const Scalar& value) : scalar(&value) {}

  const TensorList* tensors = nullptr;
  const std::vector<Scalar>* scalars = nullptr;
  const Tensor* tensor = nullptr;
  const Scalar* scalar = nullptr;
  bool is_per_member = false;
};

// A tensor with one element for each member.
inline EachArgument per_member(const Tensor& tensor) {
  EachArgument argument(tensor);
  argument.is_per_member = true;
  return argument;
}

// An instruction, or a function of as many values as there are arguments. One of four also gets the members' dtype.
class EachFormula {
 public:
  EachFormula(Op op) : op_(op) {}
  EachFormula(Value (*function)(Value)) : unary_(function) {}
  EachFormula(Value (*function)(Value, Value)) : binary_(function) {}
  EachFormula(Value (*function)(Value, Value, Value)) : ternary_(function) {}
  EachFormula(Value (*function)(Value, Value, Value, Value, DType)) : quaternary_(function) {}

  Value operator()(std::span<const Value> values, DType members) const;

  // A scalar as this formula takes it. That of a function of three or four values is a factor.
  Scalar constant(const Scalar& scalar, DType dtype) const;

 private:
  Op op_{};
  Value (*unary_)(Value) = nullptr;
  Value (*binary_)(Value, Value) = nullptr;
  Value (*ternary_)(Value, Value, Value) = nullptr;
  Value (*quaternary_)(Value, Value, Value, Value, DType) = nullptr;
};

// a + factor * (b * c) and a + factor * (b / c). The older chips round each step of fp16.
Value add_product_in_steps(Value a, Value b, Value c, Value factor, DType members);
Value add_quotient_in_steps(Value a, Value b, Value c, Value factor, DType members);

// Where the operators differ. Each function returns a changed copy.
struct EachRules {
  EachRules at_most(size_t count) const;
  EachRules where_limited(size_t count) const { return capabilities().foreach.limits_lists ? at_most(count) : *this; }
  EachRules in_float() const;    // Integers are computed in float, then rounded and saturated.
  EachRules converting() const;  // Between fp32 and a half.

  // For a fault that CANN finds only when it tiles: in a shape, a length, or the dtype of a later member.
  aclnnStatus status = ACLNN_ERR_INNER_TILING_ERROR;
  size_t most_members = SIZE_MAX;
  bool computes_in_float = false;
  bool converts = false;
  bool checks_scalar_dtype = false;
};

inline constexpr EachRules kV1;
// CANN checks these before it tiles, and wants each output in the shape of its input.
inline constexpr EachRules kStrict{.status = ACLNN_ERR_PARAM_INVALID};
inline constexpr EachRules kV2{.status = ACLNN_ERR_PARAM_INVALID, .checks_scalar_dtype = true};

// The list is as long as `model` and has one dtype throughout, which unless the rules convert is that of `model`.
void require_list_like(const TensorList& list, const TensorList& model, const EachRules& rules);

int64_t bytes_of(const TensorList& list);

void for_each(Plan& plan, const EachFormula& formula, std::initializer_list<EachArgument> arguments,
              const TensorList& out, const EachRules& rules = kV1);

inline Value identity(Value x) { return x; }
inline Value zero_like(Value x) { return (*x.formula)(0); }

// The modes are Ascend C's RoundMode, and 7 for the fractional part.
Value round_off(Value x, Value mode);

}  // namespace opapi::ops
