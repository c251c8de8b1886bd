// Operators on lists: their one launch, and the cases that conformance rows cannot state.
#include <deque>
#include <random>

#include "aclnnop/aclnn_foreach_mul_scalar.h"
#include "aclnnop/aclnn_foreach_neg.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::ElementsAre;

TEST(Foreach, SharesOutRaggedMembersSoThatEachElementIsScaledOnce) {
  Npu npu;
  std::mt19937 random(3);
  std::deque<DeviceTensor> members;
  std::vector<const DeviceTensor*> pointers;
  for (int i = 0; i < 120; ++i) {
    const auto count = static_cast<int64_t>(random() % (i % 20 == 0 ? 40000 : 300));
    pointers.push_back(&members.emplace_back(ACL_FLOAT, Sizes{count}, Values(count, i)));
  }
  const DeviceTensor factor(ACL_FLOAT, {1}, {3});
  const Outcome outcome = ACLNN(npu, ForeachMulScalar, list(pointers), factor, list(pointers));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.log, testing::HasSubstr("kernel Foreach on AI core"));
  EXPECT_EQ(outcome.log.find("kernel"), outcome.log.rfind("kernel"));
  for (int i = 0; i < 120; ++i) EXPECT_THAT(members[i].values(), testing::Each(3.0 * i)) << "member " << i;
}

TEST(Foreach, WritesTheFirstElementsOfALargerOutput) {
  Npu npu;
  const DeviceTensor x(ACL_FLOAT, {2, 2}, {1, 2, 3, 4});
  const DeviceTensor out(ACL_FLOAT, {5}, {9, 9, 9, 9, 9});
  ASSERT_TRUE(succeeded(ACLNN(npu, ForeachNeg, list({&x}), list({&out}))));
  EXPECT_THAT(out.values(), ElementsAre(-1, -2, -3, -4, 9));
}

TEST(Foreach, KeepsTheLimitOfThe950) {
  Npu npu("Ascend950");
  const DeviceTensor x(ACL_FLOAT, {1}, {2});
  const DeviceTensor factor(ACL_FLOAT, {1}, {3});
  const std::vector<const DeviceTensor*> many(51, &x);
  EXPECT_TRUE(refused(ACLNN(npu, ForeachMulScalar, list(many), factor, list(many)), 561002, {"x", "50", "51"}));
  EXPECT_THAT(x.values(), ElementsAre(2));
}

}  // namespace
}  // namespace opapi::test
