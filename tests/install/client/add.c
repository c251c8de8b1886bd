/* A C99 client that calls into all three libraries, and prints "21 42". */
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_add.h"

static void check(int status) {
  if (status == ACL_SUCCESS) return;
  fprintf(stderr, "%d: %s\n", status, aclGetRecentErrMsg());
  exit(1);
}

static aclTensor* upload(const float values[2], void** data) {
  const int64_t size = 2;
  check(aclrtMalloc(data, 2 * sizeof(float), ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMemcpy(*data, 2 * sizeof(float), values, 2 * sizeof(float), ACL_MEMCPY_HOST_TO_DEVICE));
  return aclCreateTensor(&size, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, &size, 1, *data);
}

int main(void) {
  float values[3][2] = {{1, 2}, {10, 20}, {0, 0}};
  float two = 2;
  void* data[3];
  aclTensor* tensors[3];
  check(aclInit(NULL));
  check(aclrtSetDevice(0));
  for (int i = 0; i < 3; ++i) tensors[i] = upload(values[i], &data[i]);
  aclScalar* alpha = aclCreateScalar(&two, ACL_FLOAT);

  uint64_t workspace_size = 0;
  aclOpExecutor* executor = NULL;
  check(aclnnAddGetWorkspaceSize(tensors[0], tensors[1], alpha, tensors[2], &workspace_size, &executor));
  check(aclnnAdd(NULL, workspace_size, executor, NULL));
  check(aclrtSynchronizeStream(NULL));
  check(aclrtMemcpy(values[2], sizeof values[2], data[2], sizeof values[2], ACL_MEMCPY_DEVICE_TO_HOST));
  printf("%g %g\n", values[2][0], values[2][1]);

  check(aclDestroyScalar(alpha));
  for (int i = 0; i < 3; ++i) {
    check(aclDestroyTensor(tensors[i]));
    check(aclrtFree(data[i]));
  }
  check(aclrtResetDevice(0));
  check(aclFinalize());
  return 0;
}
