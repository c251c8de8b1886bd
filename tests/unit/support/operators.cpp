#include "support/operators.h"

#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "opapi/float16.h"

namespace opapi::test {
namespace {

template <class Visit>
void with_element_type(aclDataType dtype, const Visit& visit) {
  switch (dtype) {
    case ACL_FLOAT: return visit(float{});
    case ACL_DOUBLE: return visit(double{});
    case ACL_FLOAT16: return visit(Float16{});
    case ACL_BF16: return visit(BFloat16{});
    case ACL_BOOL: return visit(bool{});
    case ACL_INT8: return visit(int8_t{});
    case ACL_UINT8: return visit(uint8_t{});
    case ACL_INT16: return visit(int16_t{});
    case ACL_UINT16: return visit(uint16_t{});
    case ACL_INT32: return visit(int32_t{});
    case ACL_UINT32: return visit(uint32_t{});
    case ACL_INT64: return visit(int64_t{});
    case ACL_UINT64: return visit(uint64_t{});
    default: FAIL() << "the tests hold no values of dtype " << dtype;
  }
}

void store(void* memory, int64_t index, aclDataType dtype, double value) {
  with_element_type(dtype, [&]<class T>(T) { static_cast<T*>(memory)[index] = static_cast<T>(value); });
}

Layout with_strides(Layout layout, const Sizes& shape) {
  if (!layout.strides.empty()) return layout;
  layout.strides.assign(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis)
    layout.strides[axis - 2] = layout.strides[axis - 1] * shape[axis - 1];
  return layout;
}

}  // namespace

Npu::Npu(const std::string& soc, const char* config_path)
    : log_folder_(testing::TempDir() + "opapi-log-" + std::to_string(getpid())),
      soc_("OPAPI_SOC", soc),
      log_level_("ASCEND_GLOBAL_LOG_LEVEL", "0"),
      log_path_("ASCEND_PROCESS_LOG_PATH", log_folder_) {
  EXPECT_EQ(aclInit(config_path), ACL_SUCCESS);
  EXPECT_EQ(aclrtSetDevice(0), ACL_SUCCESS);
  EXPECT_EQ(aclrtCreateStream(&stream), ACL_SUCCESS);
}

Npu::~Npu() {
  EXPECT_EQ(aclrtDestroyStream(stream), ACL_SUCCESS);
  EXPECT_EQ(aclrtResetDevice(0), ACL_SUCCESS);
  EXPECT_EQ(aclFinalize(), ACL_SUCCESS);
  std::filesystem::remove_all(log_folder_);
}

std::string Npu::new_log_text() {
  std::ifstream file(std::filesystem::directory_iterator(log_folder_)->path());
  file.seekg(static_cast<std::streamoff>(log_read_));
  std::string text(std::istreambuf_iterator<char>(file), {});
  log_read_ += text.size();
  return text;
}

Outcome Npu::call(const PhaseOne& phase_one, PhaseTwo phase_two) {
  recent_message();
  new_log_text();
  Outcome outcome;
  aclOpExecutor* executor = nullptr;
  void* workspace = nullptr;
  outcome.status = phase_one(&outcome.workspace, &executor);
  if (outcome.workspace > 0) {
    EXPECT_EQ(aclrtMalloc(&workspace, outcome.workspace, ACL_MEM_MALLOC_HUGE_FIRST), ACL_SUCCESS);
    EXPECT_EQ(aclrtMemset(workspace, outcome.workspace, 0xFF, outcome.workspace), ACL_SUCCESS);
  }
  if (outcome.status == 0) outcome.status = phase_two(workspace, outcome.workspace, executor, stream);
  if (outcome.status == 0) outcome.status = aclrtSynchronizeStream(stream);
  outcome.message = recent_message();
  outcome.log = new_log_text();
  if (workspace != nullptr) aclrtFree(workspace);
  return outcome;
}

std::string recent_message() {
  const char* text = aclGetRecentErrMsg();
  return text != nullptr ? text : "";
}

testing::AssertionResult succeeded(const Outcome& outcome) {
  return testing::AssertionResult(outcome.status == 0) << "status " << outcome.status << ": " << outcome.message;
}

testing::AssertionResult refused(const Outcome& outcome, int status, const std::vector<std::string>& words) {
  bool as_expected = outcome.status == status;
  for (const std::string& word : words) as_expected &= outcome.message.find(word) != std::string::npos;
  return testing::AssertionResult(as_expected) << "status " << outcome.status << ": " << outcome.message;
}

DeviceTensor::DeviceTensor(aclDataType dtype, const Sizes& shape, const Values& values, const Layout& layout)
    : dtype_(dtype), shape_(shape), layout_(with_strides(layout, shape)) {
  const std::vector<int64_t> offsets = element_offsets();
  if (!offsets.empty()) {
    bytes_ = (offsets.back() + 1) * aclDataTypeSize(dtype);
    std::vector<uint8_t> host(bytes_);
    for (size_t i = 0; i < values.size(); ++i) store(host.data(), offsets.at(i), dtype, values[i]);
    EXPECT_EQ(aclrtMalloc(&memory_, bytes_, ACL_MEM_MALLOC_HUGE_FIRST), ACL_SUCCESS);
    EXPECT_EQ(aclrtMemcpy(memory_, bytes_, host.data(), bytes_, ACL_MEMCPY_HOST_TO_DEVICE), ACL_SUCCESS);
  }
  handle_ = describe();
}

DeviceTensor::DeviceTensor(const DeviceTensor& base, const Sizes& shape, const Layout& layout)
    : dtype_(base.dtype_),
      shape_(shape),
      layout_(with_strides(layout, shape)),
      bytes_(base.bytes_),
      memory_(base.memory_),
      owns_memory_(false),
      handle_(describe()) {}

DeviceTensor::~DeviceTensor() {
  aclDestroyTensor(handle_);
  if (owns_memory_ && memory_ != nullptr) aclrtFree(memory_);
}

aclTensor* DeviceTensor::describe() const {
  return aclCreateTensor(shape_.data(), shape_.size(), dtype_, layout_.strides.data(), layout_.offset, layout_.format,
                         shape_.data(), shape_.size(), memory_);
}

std::vector<int64_t> DeviceTensor::element_offsets() const {
  std::vector<int64_t> offsets{layout_.offset};
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    std::vector<int64_t> longer;
    longer.reserve(offsets.size() * shape_[axis]);
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < shape_[axis]; ++i) longer.push_back(offset + i * layout_.strides[axis]);
    }
    offsets = std::move(longer);
  }
  return offsets;
}

Values DeviceTensor::values() const {
  std::vector<uint8_t> host(bytes_);
  if (bytes_ > 0) aclrtMemcpy(host.data(), bytes_, memory_, bytes_, ACL_MEMCPY_DEVICE_TO_HOST);
  Values result;
  with_element_type(dtype_, [&]<class T>(T) {
    for (const int64_t offset : element_offsets()) result.push_back(reinterpret_cast<const T*>(host.data())[offset]);
  });
  return result;
}

Owned<aclScalar, aclDestroyScalar> scalar(double value, aclDataType dtype) {
  uint64_t bits = 0;
  store(&bits, 0, dtype, value);
  return Owned<aclScalar, aclDestroyScalar>(aclCreateScalar(&bits, dtype));
}

Owned<aclIntArray, aclDestroyIntArray> ints(const Sizes& values) {
  return Owned<aclIntArray, aclDestroyIntArray>(aclCreateIntArray(values.data(), values.size()));
}

Owned<aclFloatArray, aclDestroyFloatArray> floats(const std::vector<float>& values) {
  return Owned<aclFloatArray, aclDestroyFloatArray>(aclCreateFloatArray(values.data(), values.size()));
}

Owned<aclTensorList, aclDestroyTensorList> list(const std::vector<const DeviceTensor*>& tensors) {
  std::vector<aclTensor*> members;
  members.reserve(tensors.size());
  for (const DeviceTensor* tensor : tensors) members.push_back(tensor->describe());
  return Owned<aclTensorList, aclDestroyTensorList>(aclCreateTensorList(members.data(), members.size()));
}

}  // namespace opapi::test
