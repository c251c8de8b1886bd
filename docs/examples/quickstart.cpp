// An ordinary aclnn program: it builds against CANN and against opapi alike.
// Run it with ASCEND_GLOBAL_LOG_LEVEL=0 to see the path that each operator takes.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_linalg_cross.h"

namespace {

void expect_success(int status) {
  if (status == ACL_SUCCESS) return;
  std::fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
  std::exit(1);
}

// A row-major matrix in device memory.
template <class T>
class Matrix {
 public:
  Matrix(int64_t rows, int64_t cols, aclDataType dtype, std::vector<T> values = {}) : values_(std::move(values)) {
    const int64_t shape[] = {rows, cols};
    const int64_t strides[] = {cols, 1};
    values_.resize(rows * cols);
    expect_success(aclrtMalloc(&memory_, bytes(), ACL_MEM_MALLOC_HUGE_FIRST));
    expect_success(aclrtMemcpy(memory_, bytes(), values_.data(), bytes(), ACL_MEMCPY_HOST_TO_DEVICE));
    tensor = aclCreateTensor(shape, 2, dtype, strides, 0, ACL_FORMAT_ND, shape, 2, memory_);
  }
  Matrix(const Matrix&) = delete;
  ~Matrix() {
    aclDestroyTensor(tensor);
    aclrtFree(memory_);
  }

  void print(const char* title) {
    expect_success(aclrtMemcpy(values_.data(), bytes(), memory_, bytes(), ACL_MEMCPY_DEVICE_TO_HOST));
    std::printf("%s:", title);
    for (const T value : values_) std::printf(" %g", static_cast<double>(value));
    std::printf("\n\n");
    std::fflush(stdout);
  }

  aclTensor* tensor = nullptr;

 private:
  size_t bytes() const { return values_.size() * sizeof(T); }

  std::vector<T> values_;
  void* memory_ = nullptr;
};

// Phase one checks the arguments and sizes the workspace. Phase two queues the work.
template <class PhaseOne, class PhaseTwo, class... Arguments>
void run(aclrtStream stream, PhaseOne phase_one, PhaseTwo phase_two, Arguments... arguments) {
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
  void* workspace = nullptr;
  expect_success(phase_one(arguments..., &workspace_size, &executor));
  if (workspace_size > 0) expect_success(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
  expect_success(phase_two(workspace, workspace_size, executor, stream));
  expect_success(aclrtSynchronizeStream(stream));
  if (workspace != nullptr) expect_success(aclrtFree(workspace));
}

void add_with_broadcast(aclrtStream stream) {
  const Matrix<float> a(2, 3, ACL_FLOAT, {1, 2, 3, 4, 5, 6});
  const Matrix<float> b(1, 3, ACL_FLOAT, {10, 20, 30});
  Matrix<float> out(2, 3, ACL_FLOAT);
  float two = 2;
  aclScalar* alpha = aclCreateScalar(&two, ACL_FLOAT);
  run(stream, aclnnAddGetWorkspaceSize, aclnnAdd, a.tensor, b.tensor, alpha, out.tensor);
  aclDestroyScalar(alpha);
  out.print("a + 2b");
}

template <class T>
void cross(aclrtStream stream, aclDataType dtype, const char* title) {
  const Matrix<T> a(2, 3, dtype, {1, 0, 0, 1, 2, 3});
  const Matrix<T> b(2, 3, dtype, {0, 1, 0, 4, 5, 6});
  Matrix<T> out(2, 3, dtype);
  run(stream, aclnnLinalgCrossGetWorkspaceSize, aclnnLinalgCross, a.tensor, b.tensor, int64_t{-1}, out.tensor);
  out.print(title);
}

}  // namespace

int main() {
  aclrtStream stream = nullptr;
  expect_success(aclInit(nullptr));
  expect_success(aclrtSetDevice(0));
  expect_success(aclrtCreateStream(&stream));
  std::printf("Running on %s\n\n", aclrtGetSocName());
  std::fflush(stdout);

  add_with_broadcast(stream);
  cross<float>(stream, ACL_FLOAT, "a x b in float");
  cross<double>(stream, ACL_DOUBLE, "a x b in double");  // The AI core has no double: this goes to the AI CPU.

  expect_success(aclrtDestroyStream(stream));
  expect_success(aclrtResetDevice(0));
  expect_success(aclFinalize());
}
