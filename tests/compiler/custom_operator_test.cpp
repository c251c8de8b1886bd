#include <numeric>

#include "aclnn_by_hand.h"
#include "aclnn_fold.h"
#include "aclnn_running_total.h"
#include "aclnn_scaled_add.h"
#include "device.h"
#include "opapi/float16.h"

using testing::ElementsAre;
using testing::HasSubstr;

namespace {

class CustomOperator : public OnDevice {
 protected:
  template <class T>
  struct Array {
    T* data;
    aclTensor* tensor;
  };

  void TearDown() override {
    for (const aclTensor* tensor : tensors_) aclDestroyTensor(tensor);
    OnDevice::TearDown();
  }

  template <class T>
  Array<T> array(const std::vector<T>& values, std::vector<int64_t> shape = {}, std::vector<int64_t> strides = {}) {
    const auto count = static_cast<int64_t>(values.size());
    if (shape.empty()) shape = {count};
    T* data = upload(values);
    tensors_.push_back(aclCreateTensor(shape.data(), shape.size(), static_cast<aclDataType>(opapi::dtype_of<T>()),
                                       strides.empty() ? nullptr : strides.data(), 0, ACL_FORMAT_ND, &count, 1, data));
    return {data, tensors_.back()};
  }

  // The first status that is not success, of either phase or the sync.
  template <class First, class Second, class... Arguments>
  int run(First first, Second second, Arguments... arguments) {
    uint64_t bytes = 0;
    aclOpExecutor* executor = nullptr;
    if (const int status = first(arguments..., &bytes, &executor)) return status;
    if (const int status = second(upload(std::vector<uint8_t>(bytes + 1)), bytes, executor, stream)) return status;
    return aclrtSynchronizeStream(stream);
  }

 private:
  std::vector<aclTensor*> tensors_;
};

#define RUN(name, ...) run(name##GetWorkspaceSize, name, __VA_ARGS__)

TEST_F(CustomOperator, HasAKernelForEachDtype) {
  std::vector<float> values(50001);
  std::iota(values.begin(), values.end(), 0.0F);
  const auto x = array(values);
  const auto z = array(values);
  ASSERT_EQ(RUN(aclnnScaledAdd, x.tensor, x.tensor, 0.5, z.tensor), 0);
  for (float& value : values) value *= 1.5F;
  EXPECT_EQ(download(z.data, values.size()), values);

  const auto halves = array<opapi::Float16>({1.0F, 2.0F, 3.0F});
  ASSERT_EQ(RUN(aclnnScaledAdd, halves.tensor, halves.tensor, -3.0, halves.tensor), 0);
  EXPECT_THAT(download(halves.data, 3), ElementsAre(-2.0F, -4.0F, -6.0F));
}

TEST_F(CustomOperator, TakesStridedAndEmptyTensors) {
  const auto x = array<float>({1, 2, 3, 4}, {2, 2}, {1, 2});
  const auto y = array<float>({10, 20}, {2, 2}, {0, 1});
  const auto z = array<float>({-1, -1, -1, -1, -1}, {2, 2}, {3, 1});
  ASSERT_EQ(RUN(aclnnScaledAdd, x.tensor, y.tensor, 1.0, z.tensor), 0);
  EXPECT_THAT(download(z.data, 5), ElementsAre(11, 23, -1, 12, 24));
  const auto empty = array<float>({7}, {0, 2});
  EXPECT_EQ(RUN(aclnnScaledAdd, empty.tensor, empty.tensor, 1.0, empty.tensor), 0);
}

TEST_F(CustomOperator, RefusesWhatItsOpDefAndTilingRefuse) {
  aclTensor* two = array<float>({1, 2}).tensor;
  EXPECT_EQ(RUN(aclnnScaledAdd, two, nullptr, 1.0, two), 161001);
  EXPECT_THAT(last_message(), HasSubstr("aclnnScaledAddGetWorkspaceSize: y must not be null"));
  EXPECT_EQ(RUN(aclnnScaledAdd, two, array<int32_t>({1, 2}).tensor, 1.0, two), 161002);
  EXPECT_THAT(last_message(), HasSubstr("that the OpDef of ScaledAdd lists, got x DT_FLOAT, y DT_INT32, z DT_FLOAT"));
  EXPECT_EQ(RUN(aclnnScaledAdd, two, array<float>({1}).tensor, 1.0, two), 561002);
  EXPECT_THAT(last_message(), HasSubstr("y and z must have the shape of x, [2]"));
}

TEST_F(CustomOperator, ChoosesAnInstantiationOfItsTemplate) {
  const aclTensor* floats[] = {array<float>({1, 2, 3}).tensor, array<float>({4, 5}).tensor};
  const aclTensorList* list = aclCreateTensorList(floats, 2);
  const auto out = array<float>({0, 0, 0});
  ASSERT_EQ(RUN(aclnnFold, list, nullptr, 2, nullptr, nullptr, out.tensor), 0);
  EXPECT_THAT(download(out.data, 3), ElementsAre(10, 14, 6));
  const int64_t twice[] = {9, 2};
  const aclIntArray* rounds = aclCreateIntArray(twice, 2);
  ASSERT_EQ(RUN(aclnnFold, list, floats[0], 1, "product", rounds, out.tensor), 0);
  EXPECT_THAT(download(out.data, 3), ElementsAre(16, 200, 27));

  EXPECT_EQ(RUN(aclnnFold, list, nullptr, 10, nullptr, nullptr, out.tensor), 561003);
  EXPECT_THAT(last_message(), HasSubstr("which no ASCENDC_TPL_ARGS_SEL selects"));
  const auto integers = array<int32_t>({3, 4});
  const aclTensorList* one = aclCreateTensorList(&integers.tensor, 1);
  ASSERT_EQ(RUN(aclnnFold, one, nullptr, 10, nullptr, nullptr, integers.tensor), 0);
  EXPECT_THAT(download(integers.data, 2), ElementsAre(30, 40));
  aclDestroyIntArray(rounds);
  aclDestroyTensorList(one);
  aclDestroyTensorList(list);
}

TEST_F(CustomOperator, WorksInPlaceByTilingKey) {
  const int64_t values[] = {10, 1};
  const aclIntArray* weights = aclCreateIntArray(values, 2);
  const auto x = array<int32_t>({1, -1, 2, -1, 3}, {3}, {2});
  ASSERT_EQ(RUN(aclnnRunningTotal, x.tensor, weights, 1), 0);
  EXPECT_THAT(download(x.data, 5), ElementsAre(11, -1, 31, -1, 61));
  ASSERT_EQ(RUN(aclnnRunningTotal, x.tensor, weights, 2), 0);
  EXPECT_THAT(download(x.data, 5), ElementsAre(1031, -1, 921, -1, 611));
  EXPECT_EQ(RUN(aclnnRunningTotal, x.tensor, weights, 3), ACL_ERROR_RT_PARAM_INVALID);
  EXPECT_THAT(last_message(), HasSubstr("TILING_KEY_IS of the kernel names, got 3"));
  aclDestroyIntArray(weights);
}

TEST_F(CustomOperator, IsComposedByHand) {
  const float up[] = {0, 0, 1};
  const aclFloatArray* axis = aclCreateFloatArray(up, 3);
  const auto x = array<int32_t>({1, 4, 2, 5, 3, 6}, {3, 2});
  const auto out = array(std::vector<float>(6), {2, 3});
  ASSERT_EQ(RUN(aclnnByHand, x.tensor, axis, "Cross", out.tensor), 0);
  EXPECT_THAT(download(out.data, 6), ElementsAre(4, -2, 0, 10, -8, 0));

  EXPECT_EQ(RUN(aclnnByHand, array<int32_t>({1}).tensor, axis, "Cross", out.tensor), 161002);
  EXPECT_THAT(last_message(), HasSubstr("x must have rank 2, got shape [1]"));
  EXPECT_EQ(RUN(aclnnByHand, x.tensor, axis, "Other", out.tensor), 561103);
  EXPECT_THAT(last_message(), HasSubstr("Unheard: no kernel of this type is built in"));
  aclDestroyFloatArray(axis);
}

}  // namespace
