// What stands behind aclDataBuffer, aclTensorDesc and aclopAttr.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "acl/rt/descriptor.h"

namespace opapi::runtime {

struct DataBuffer {
  void* address = nullptr;
  size_t bytes = 0;
};

struct TensorDescription {
  aclDataType dtype = ACL_DT_UNDEFINED;
  std::vector<int64_t> shape;
  aclFormat format = ACL_FORMAT_UNDEFINED;
  std::vector<int64_t> storage_shape;
  aclFormat storage_format = ACL_FORMAT_UNDEFINED;
  bool is_on_host = false;
  std::string name;
};

// Flags and dtypes count as integers.
using Attribute = std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
                               std::vector<std::vector<int64_t>>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

// Each fails unless the handle is alive.
DataBuffer& buffer_of(const aclDataBuffer* handle, const std::string& argument = "dataBuffer");
TensorDescription& description_of(const aclTensorDesc* handle, const std::string& argument = "desc");
Attributes& attributes_of(const aclopAttr* handle);

}  // namespace opapi::runtime
