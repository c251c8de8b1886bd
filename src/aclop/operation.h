// One call of aclopCompileAndExecute, as a row of the table of types reads it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "executor/plan.h"
#include "executor/scalar.h"
#include "runtime/descriptors.h"

namespace opapi::aclop {

struct Operand {
  runtime::TensorDescription description;
  runtime::DataBuffer buffer;
  Name name;
};

struct Call {
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  runtime::Attributes attributes;
  aclrtStream stream = nullptr;
};

// Tensors come as plain views, whatever format they are stored in.
class Operation {
 public:
  // Unless a row says otherwise, its tensors must have one of `dtypes`.
  Operation(Plan& plan, const Call& call, DTypeSet dtypes) : plan(plan), call_(call), dtypes_(dtypes) {}

  bool has(size_t input) const;
  Tensor in(size_t input) { return in(input, dtypes_); }
  Tensor in(size_t input, DTypeSet dtypes);
  std::optional<Tensor> optional(size_t input) { return has(input) ? std::optional(in(input)) : std::nullopt; }
  Tensor out(size_t output) { return out(output, dtypes_); }
  Tensor out(size_t output, DTypeSet dtypes);

  // Any view of an operand's memory.
  Tensor strided_in(size_t input, const Dims& shape, const Dims& strides, int64_t offset);
  Tensor strided_out(size_t output, const Dims& shape, const Dims& strides, int64_t offset);

  // The values of an input that shapes the work. One on the device is waited for.
  Dims integers(size_t input) const;
  Scalar scalar(size_t input) const;

  // An attribute, which must be given unless there is an `otherwise`.
  int64_t integer(const char* name, std::optional<int64_t> otherwise = {}) const { return attribute(name, otherwise); }
  bool flag(const char* name, bool otherwise = false) const { return attribute<int64_t>(name, otherwise) != 0; }
  float real(const char* name, std::optional<float> otherwise = {}) const { return attribute(name, otherwise); }
  std::string text(const char* name, const char* otherwise) const { return attribute<std::string>(name, otherwise); }
  Dims list(const char* name, const std::optional<Dims>& otherwise = {}) const;
  int64_t only_axis(const char* name) const;  // Of a list. By default the last.
  std::vector<float> reals(const char* name, const std::vector<float>& otherwise) const;  // As many as `otherwise`.

  // Fails unless the attribute is absent or has the one value that opapi implements.
  void expect(const char* name, const runtime::Attribute& value) const;

  // Stores the outputs that have a private format.
  void finish();

  Plan& plan;

 private:
  template <class T>
  T attribute(const char* name, const std::optional<T>& otherwise) const;
  const Operand& input_at(size_t input) const;
  const Operand& output_at(size_t output) const;
  std::vector<Scalar> values_of(size_t input, int64_t most) const;

  struct Packing {
    Tensor stored;
    Tensor plain;
    aclFormat format;
  };

  const Call& call_;
  DTypeSet dtypes_;
  std::vector<Packing> packings_;
};

// Fails unless the tensor has as many elements.
Tensor reshaped(const Tensor& tensor, const Dims& shape);

struct Type {
  std::string_view name;
  DTypeSet dtypes;  // With none, any.
  void (*compose)(Operation& op);
};

// Null if opapi lacks the type.
const Type* find_type(std::string_view name);

}  // namespace opapi::aclop
