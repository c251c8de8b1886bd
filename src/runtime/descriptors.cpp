#include "runtime/descriptors.h"

#include "base/handle_table.h"
#include "runtime/arguments.h"

namespace opapi::runtime {
namespace {

constinit HandleTable<DataBuffer> buffers(HandleKind::kDataBuffer, "data buffer");
constinit HandleTable<TensorDescription> descriptions(HandleKind::kTensorDescription, "tensor description");
constinit HandleTable<Attributes> attribute_sets(HandleKind::kAttributes, "set of attributes");

constexpr int kMaxRank = 128;
constexpr int kMaxValues = 1 << 20;

// For the functions that return no status: `otherwise` is what they give after a failure.
template <class T, class Body>
T value_or(const char* call, T otherwise, const Body& body) {
  acl_call(call, [&] { otherwise = body(); });
  return otherwise;
}

template <class Handle, class T>
Handle* create(HandleTable<T>& table, T object) {
  const auto created = table.create();
  created.object = std::move(object);
  return static_cast<Handle*>(created.handle);
}

template <class T>
void destroy(HandleTable<T>& table, const void* handle, const char* argument) {
  table.get(handle, ACL_ERROR_INVALID_PARAM, argument);
  table.destroy(handle);
}

template <class Element, class T>
std::vector<Element> list_of(const T* values, int count, const char* name = "values",
                             const char* count_name = "numValues", int most = kMaxValues) {
  check_range(count, 0, most, count_name);
  if (count > 0) check_not_null(values, name);
  return {values, values + count};
}

std::vector<int64_t> shape_of(const int64_t* dims, int rank) {
  return list_of<int64_t>(dims, rank, "dims", "numDims", kMaxRank);
}

size_t element_count(const aclTensorDesc* desc) {
  size_t count = 1;
  for (const int64_t size : description_of(desc).shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count)) return 0;
  }
  return count;
}

template <class Value>
aclError set_attribute(const char* call, aclopAttr* attr, const char* name, const Value& value) {
  return acl_call(call, [&] {
    check_not_null(name, "attrName");
    attributes_of(attr).insert_or_assign(name, value());
  });
}

}  // namespace

DataBuffer& buffer_of(const aclDataBuffer* handle, const std::string& argument) {
  return buffers.get(handle, ACL_ERROR_INVALID_PARAM, argument);
}

TensorDescription& description_of(const aclTensorDesc* handle, const std::string& argument) {
  return descriptions.get(handle, ACL_ERROR_INVALID_PARAM, argument);
}

Attributes& attributes_of(const aclopAttr* handle) {
  return attribute_sets.get(handle, ACL_ERROR_INVALID_PARAM, "attr");
}

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclDataBuffer* aclCreateDataBuffer(void* data, size_t size) {
  return value_or<aclDataBuffer*>(__func__, nullptr, [&] { return create<aclDataBuffer>(buffers, {data, size}); });
}

aclError aclDestroyDataBuffer(const aclDataBuffer* dataBuffer) {
  return acl_call(__func__, [&] { destroy(buffers, dataBuffer, "dataBuffer"); });
}

aclError aclUpdateDataBuffer(aclDataBuffer* dataBuffer, void* data, size_t size) {
  return acl_call(__func__, [&] { buffer_of(dataBuffer) = {data, size}; });
}

void* aclGetDataBufferAddr(const aclDataBuffer* dataBuffer) {
  return value_or<void*>(__func__, nullptr, [&] { return buffer_of(dataBuffer).address; });
}

uint32_t aclGetDataBufferSize(const aclDataBuffer* dataBuffer) { return aclGetDataBufferSizeV2(dataBuffer); }

size_t aclGetDataBufferSizeV2(const aclDataBuffer* dataBuffer) {
  return value_or<size_t>(__func__, 0, [&] { return buffer_of(dataBuffer).bytes; });
}

aclTensorDesc* aclCreateTensorDesc(aclDataType dataType, int numDims, const int64_t* dims, aclFormat format) {
  return value_or<aclTensorDesc*>(__func__, nullptr, [&] {
    const std::vector<int64_t> shape = shape_of(dims, numDims);
    return create<aclTensorDesc>(descriptions, {dataType, shape, format, shape, format});
  });
}

aclError aclSetTensorShape(aclTensorDesc* desc, int numDims, const int64_t* dims) {
  return acl_call(__func__, [&] { description_of(desc).storage_shape = shape_of(dims, numDims); });
}

aclError aclSetTensorFormat(aclTensorDesc* desc, aclFormat format) {
  return acl_call(__func__, [&] { description_of(desc).storage_format = format; });
}

aclError aclSetTensorPlaceMent(aclTensorDesc* desc, aclMemType memType) {
  return acl_call(__func__, [&] {
    check_range(memType, ACL_MEMTYPE_DEVICE, ACL_MEMTYPE_HOST_COMPILE_INDEPENDENT, "memType");
    description_of(desc).is_on_host = memType != ACL_MEMTYPE_DEVICE;
  });
}

void aclSetTensorDescName(aclTensorDesc* desc, const char* name) {
  acl_call(__func__, [&] { description_of(desc).name = &deref(name, "name"); });
}

const char* aclGetTensorDescName(aclTensorDesc* desc) {
  return value_or(__func__, "", [&] { return description_of(desc).name.c_str(); });
}

aclDataType aclGetTensorDescType(const aclTensorDesc* desc) {
  return value_or(__func__, ACL_DT_UNDEFINED, [&] { return description_of(desc).dtype; });
}

aclFormat aclGetTensorDescFormat(const aclTensorDesc* desc) {
  return value_or(__func__, ACL_FORMAT_UNDEFINED, [&] { return description_of(desc).format; });
}

size_t aclGetTensorDescNumDims(const aclTensorDesc* desc) {
  return value_or<size_t>(__func__, 0, [&] { return description_of(desc).shape.size(); });
}

aclError aclGetTensorDescDimV2(const aclTensorDesc* desc, size_t index, int64_t* dimSize) {
  return acl_call(__func__, [&] {
    const std::vector<int64_t>& shape = description_of(desc).shape;
    check(index < shape.size(), ACL_ERROR_INVALID_PARAM, "index must be below the rank, ", shape.size(), ", got ",
          index);
    deref(dimSize, "dimSize") = shape[index];
  });
}

size_t aclGetTensorDescElementCount(const aclTensorDesc* desc) {
  return value_or<size_t>(__func__, 0, [&] { return element_count(desc); });
}

size_t aclGetTensorDescSize(const aclTensorDesc* desc) {
  return value_or<size_t>(__func__, 0,
                          [&] { return element_count(desc) * aclDataTypeSize(description_of(desc).dtype); });
}

void aclDestroyTensorDesc(const aclTensorDesc* desc) {
  if (desc != nullptr) acl_call(__func__, [&] { destroy(descriptions, desc, "desc"); });
}

aclopAttr* aclopCreateAttr() {
  return value_or<aclopAttr*>(__func__, nullptr, [] { return create<aclopAttr>(attribute_sets, {}); });
}

void aclopDestroyAttr(const aclopAttr* attr) {
  if (attr != nullptr) acl_call(__func__, [&] { destroy(attribute_sets, attr, "attr"); });
}

aclError aclopSetAttrBool(aclopAttr* attr, const char* attrName, uint8_t attrValue) {
  return set_attribute(__func__, attr, attrName, [&] { return int64_t{attrValue}; });
}

aclError aclopSetAttrInt(aclopAttr* attr, const char* attrName, int64_t attrValue) {
  return set_attribute(__func__, attr, attrName, [&] { return attrValue; });
}

aclError aclopSetAttrFloat(aclopAttr* attr, const char* attrName, float attrValue) {
  return set_attribute(__func__, attr, attrName, [&] { return attrValue; });
}

aclError aclopSetAttrString(aclopAttr* attr, const char* attrName, const char* attrValue) {
  return set_attribute(__func__, attr, attrName, [&] { return std::string(&deref(attrValue, "attrValue")); });
}

aclError aclopSetAttrDataType(aclopAttr* attr, const char* attrName, aclDataType attrValue) {
  return set_attribute(__func__, attr, attrName, [&] { return int64_t{attrValue}; });
}

aclError aclopSetAttrListBool(aclopAttr* attr, const char* attrName, int numValues, const uint8_t* values) {
  return set_attribute(__func__, attr, attrName, [&] { return list_of<int64_t>(values, numValues); });
}

aclError aclopSetAttrListInt(aclopAttr* attr, const char* attrName, int numValues, const int64_t* values) {
  return set_attribute(__func__, attr, attrName, [&] { return list_of<int64_t>(values, numValues); });
}

aclError aclopSetAttrListFloat(aclopAttr* attr, const char* attrName, int numValues, const float* values) {
  return set_attribute(__func__, attr, attrName, [&] { return list_of<float>(values, numValues); });
}

aclError aclopSetAttrListListInt(aclopAttr* attr, const char* attrName, int numLists, const int* numValues,
                                 const int64_t* const values[]) {
  return set_attribute(__func__, attr, attrName, [&] {
    const auto starts = list_of<const int64_t*>(values, numLists, "values", "numLists");
    std::vector<std::vector<int64_t>> lists;
    for (const int count : list_of<int>(numValues, numLists, "numValues", "numLists")) {
      lists.push_back(list_of<int64_t>(starts[lists.size()], count));
    }
    return lists;
  });
}
