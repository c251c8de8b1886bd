// The habits of torch_npu and catlass. More are tested where they belong: the look-up of symbols in tests/install,
// threads in executor/, shapes that depend on data in index/, and buffers that are claimed twice in aicore/.
#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_matmul.h"
#include "aclnnop/aclnn_reduce_sum.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::ElementsAre;

TEST(TorchNpu, FormatFollowsTheRankForEveryOperator) {
  Npu npu;
  Sizes shape{2, 2};
  for (const aclFormat format : {ACL_FORMAT_NCL, ACL_FORMAT_NCHW, ACL_FORMAT_NCDHW}) {
    shape.insert(shape.begin(), 1);
    const DeviceTensor x(ACL_FLOAT, shape, {1, 2, 3, 4}, {.format = format});
    const DeviceTensor square(ACL_FLOAT, shape, {}, {.format = format});
    const DeviceTensor row(ACL_FLOAT, {2}, {100, 200});
    ASSERT_TRUE(succeeded(ACLNN(npu, Matmul, x, x, square, 0)));
    ASSERT_TRUE(succeeded(ACLNN(npu, InplaceAdd, square, row, scalar(1))));
    Sizes all_but_last;
    for (int64_t dim = 0; dim + 1 < std::ssize(shape); ++dim) all_but_last.push_back(dim);
    ASSERT_TRUE(succeeded(ACLNN(npu, ReduceSum, square, ints(all_but_last), false, ACL_FLOAT, row)));
    EXPECT_THAT(row.values(), ElementsAre(222, 432));
  }
}

TEST(Catlass, GetsAnAddressForItsCoresToSynchroniseThrough) {
  const Npu npu;
  void* address = nullptr;
  EXPECT_EQ(aclrtGetHardwareSyncAddr(&address), 0);
  EXPECT_NE(address, nullptr);
}

}  // namespace
}  // namespace opapi::test
