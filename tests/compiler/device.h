// A device with a stream, and buffers that the tests read and write in place.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "acl/acl.h"

class OnDevice : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(aclInit(nullptr), ACL_SUCCESS);
    ASSERT_EQ(aclrtSetDevice(0), ACL_SUCCESS);
    ASSERT_EQ(aclrtCreateStream(&stream), ACL_SUCCESS);
  }
  void TearDown() override {
    EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_SUCCESS);
    for (void* buffer : buffers_) aclrtFree(buffer);
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);
    aclFinalize();
  }

  template <class T>
  T* upload(const std::vector<T>& values) {
    const size_t bytes = values.size() * sizeof(T);
    EXPECT_EQ(aclrtMalloc(&buffers_.emplace_back(), bytes, ACL_MEM_MALLOC_HUGE_FIRST), ACL_SUCCESS);
    EXPECT_EQ(aclrtMemcpy(buffers_.back(), bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE), ACL_SUCCESS);
    return static_cast<T*>(buffers_.back());
  }
  int32_t* zeros(size_t count) { return upload(std::vector<int32_t>(count)); }

  template <class T>
  std::vector<T> download(const T* address, size_t count) {
    std::vector<T> values(count);
    EXPECT_EQ(aclrtSynchronizeStream(stream), ACL_SUCCESS);
    EXPECT_EQ(aclrtMemcpy(values.data(), count * sizeof(T), address, count * sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST),
              ACL_SUCCESS);
    return values;
  }

  static std::string last_message() {
    const char* message = aclGetRecentErrMsg();
    return message == nullptr ? "" : message;
  }

  aclrtStream stream = nullptr;

 private:
  std::vector<void*> buffers_;
};
