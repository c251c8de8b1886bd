#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Sizes read(aclnnStatus (*getter)(const aclTensor*, int64_t**, uint64_t*), const aclTensor* tensor) {
  int64_t* values = nullptr;
  uint64_t count = 0;
  EXPECT_EQ(getter(tensor, &values, &count), 0);
  Sizes copy(values, values + count);
  delete[] values;
  return copy;
}

TEST(Handles, TensorKeepsCopiesOfItsDescription) {
  Sizes shape{2, 3};
  const Sizes strides{1, 2};
  const int64_t storage = 11;
  int place = 0;
  aclTensor* tensor = aclCreateTensor(shape.data(), 2, ACL_INT8, strides.data(), 5, ACL_FORMAT_NC, &storage, 1, &place);
  shape[0] = 7;
  int64_t offset = 0;
  aclFormat format{};
  aclDataType dtype{};
  void* address = nullptr;
  EXPECT_THAT(read(aclGetViewShape, tensor), ElementsAre(2, 3));
  EXPECT_THAT(read(aclGetViewStrides, tensor), ElementsAre(1, 2));
  EXPECT_THAT(read(aclGetStorageShape, tensor), ElementsAre(11));
  EXPECT_EQ(aclGetViewOffset(tensor, &offset) | aclGetFormat(tensor, &format) | aclGetDataType(tensor, &dtype) |
                aclGetRawTensorAddr(tensor, &address),
            0);
  EXPECT_EQ(std::tuple(offset, format, dtype, address), std::tuple(5, ACL_FORMAT_NC, ACL_INT8, &place));

  EXPECT_EQ(aclInitTensor(tensor, shape.data(), 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, nullptr), 0);
  EXPECT_THAT(read(aclGetViewShape, tensor), ElementsAre(7, 3));
  EXPECT_THAT(read(aclGetViewStrides, tensor), ElementsAre(3, 1));
  EXPECT_EQ(aclGetViewOffset(tensor, nullptr), 161001);
  EXPECT_EQ(aclDestroyTensor(tensor), 0);
  EXPECT_EQ(aclGetViewOffset(tensor, &offset), 161002);
}

TEST(Handles, CreationRefusesWhatItCannotCopy) {
  const Sizes shape(17, 1);
  EXPECT_EQ(aclCreateTensor(nullptr, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, nullptr), nullptr);
  EXPECT_THAT(recent_message(), HasSubstr("viewDims must not be null"));
  EXPECT_EQ(aclCreateTensor(shape.data(), 17, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, nullptr), nullptr);
  EXPECT_THAT(recent_message(), HasSubstr("at most 16 entries, got 17"));
  EXPECT_EQ(aclCreateScalar(nullptr, ACL_FLOAT), nullptr);
  EXPECT_EQ(aclCreateIntArray(nullptr, 1), nullptr);
  EXPECT_EQ(aclCreateIntArray(shape.data(), UINT64_MAX), nullptr);
  EXPECT_EQ(aclDestroyTensor(nullptr) | aclDestroyScalar(nullptr) | aclDestroyTensorList(nullptr), 0);
}

TEST(Handles, ArraysKnowTheirSizes) {
  const bool flags[] = {true, false, true};
  const Owned<aclBoolArray, aclDestroyBoolArray> booleans(aclCreateBoolArray(flags, 3));
  uint64_t sizes[3] = {9, 9, 9};
  EXPECT_EQ(aclGetIntArraySize(ints({}), &sizes[0]), 0);
  EXPECT_EQ(aclGetFloatArraySize(floats({1, 2}), &sizes[1]), 0);
  EXPECT_EQ(aclGetBoolArraySize(booleans, &sizes[2]), 0);
  EXPECT_THAT(sizes, ElementsAre(0, 2, 3));
}

TEST(Handles, ListDestroysItsMembers) {
  const Npu npu;
  const DeviceTensor tensor(ACL_FLOAT, {1});
  aclTensor* members[] = {tensor.describe(), tensor.describe()};
  aclTensorList* both = aclCreateTensorList(members, 2);
  uint64_t size = 0;
  EXPECT_EQ(aclGetTensorListSize(both, &size), 0);
  EXPECT_EQ(size, 2);
  EXPECT_EQ(aclDestroyTensorList(both), 0);
  EXPECT_EQ(aclDestroyTensor(members[1]), 161002);
  EXPECT_THAT(recent_message(), HasSubstr("list already destroyed that tensor"));
}

TEST(Handles, AclnnInitChecksItsFile) {
  EXPECT_EQ(aclnnInit(nullptr), 0);
  EXPECT_NE(aclnnInit("no/such/file.json"), 0);
  EXPECT_THAT(recent_message(), HasSubstr("no/such/file.json"));
  EXPECT_EQ(aclnnFinalize(), 0);
}

}  // namespace
}  // namespace opapi::test
