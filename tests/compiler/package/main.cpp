#include <cstdio>

#include "acl/acl.h"
#include "aclnn_answer.h"

int main() {
  aclInit(nullptr);
  aclrtSetDevice(0);
  const int64_t one = 1;
  int32_t answer = 0;
  void* data = nullptr;
  aclrtMalloc(&data, sizeof(answer), ACL_MEM_MALLOC_HUGE_FIRST);
  aclTensor* tensor = aclCreateTensor(&one, 1, ACL_INT32, nullptr, 0, ACL_FORMAT_ND, &one, 1, data);
  uint64_t bytes = 0;
  aclOpExecutor* executor = nullptr;
  aclnnAnswerGetWorkspaceSize(tensor, tensor, &bytes, &executor);
  aclnnAnswer(nullptr, bytes, executor, nullptr);
  aclrtMemcpy(&answer, sizeof(answer), data, sizeof(answer), ACL_MEMCPY_DEVICE_TO_HOST);
  std::printf("%d\n", answer);
}
