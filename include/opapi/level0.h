// What the classes of opdev/ call. They hold nothing themselves: `this` is the handle that the C functions use.
// A function that fails keeps its message for aclGetRecentErrMsg, and gives null, zeros or a status.
#pragma once

#include <vector>

#include "opapi/custom_call.h"

namespace opapi::custom {

struct TensorFacts {
  gert::Shape shape;
  gert::Shape storage_shape;
  std::vector<int64_t> strides;
  int64_t offset = 0;
  ge::DataType dtype = ge::DT_UNDEFINED;
  ge::Format format = ge::FORMAT_ND;
  void* address = nullptr;
};

// The reference lasts as long as the tensor.
const TensorFacts& facts_of(const aclTensor* tensor);
void change(const aclTensor* tensor, const TensorFacts& facts);

struct Elements {
  const void* data = nullptr;
  uint64_t count = 0;
  ge::DataType dtype = ge::DT_UNDEFINED;
};

// Of an array, a scalar or a list of tensors.
Elements elements_of(const Given& handle);
void convert_element(const aclScalar* scalar, void* value, ge::DataType dtype);

ge::DataType promoted_type(ge::DataType a, ge::DataType b);
bool is_castable(ge::DataType from, ge::DataType to);
bool is_private_format(ge::Format format);

// The next executor of this thread belongs to that aclnn call.
void name_next_executor(const char* name);
aclOpExecutor* open_executor();
uint64_t planned_workspace(const aclOpExecutor* executor);

// Destroys what was made for the executor in phase one, and unless it is kept, the executor.
void close_executor(aclOpExecutor* executor, bool is_kept);

aclTensor* new_tensor(aclOpExecutor* executor, const gert::Shape& shape, ge::DataType dtype, ge::Format format);
aclTensor* new_constant(aclOpExecutor* executor, const Elements& values, ge::DataType dtype);

// Another tensor on the same memory.
aclTensor* new_view(aclOpExecutor* executor, const aclTensor* base, const TensorFacts& facts);

// Makes an array, a scalar or a list last until the executor's phase one ends.
void adopt(aclOpExecutor* executor, const Given& handle);

// `op` is the library's own operator of that type, or null.
aclnnStatus add_launch(aclOpExecutor* executor, const Operator* op, const char* type, const Call& call);
aclnnStatus infer_shapes(aclOpExecutor* executor, const Operator* op, const char* type, const Call& call);

}  // namespace opapi::custom
