// Sizes at which gathers, scatters and copies take other paths than the conformance samples do.
#include <random>

#include "aclnnop/aclnn_cat.h"
#include "aclnnop/aclnn_index_add.h"
#include "aclnnop/aclnn_index_select.h"
#include "aclnnop/aclnn_permute.h"
#include "aclnnop/aclnn_scatter_add.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

Values counting(int64_t count, int period) {
  Values values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = static_cast<double>(i % period);
  return values;
}

TEST(Scatter, CoresThatShareATableAddEachRowOnce) {
  Npu npu;
  std::mt19937 random(1);
  for (const int64_t columns : {1, 5, 70, 600}) {
    const int64_t count = 200000 / columns;
    const int64_t rows = count / 3;
    Values chosen(count);
    for (double& index : chosen) index = static_cast<double>(random() % rows);
    const Values terms = counting(count * columns, 13);
    Values sums(rows * columns);
    for (int64_t i = 0; i < count * columns; ++i)
      sums[static_cast<int64_t>(chosen[i / columns]) * columns + i % columns] += terms[i];
    const DeviceTensor table(ACL_FLOAT, {rows, columns});
    const DeviceTensor index(ACL_INT32, {count}, chosen);
    const DeviceTensor source(ACL_FLOAT, {count, columns}, terms);
    ASSERT_TRUE(succeeded(ACLNN(npu, IndexAdd, table, 0, index, source, scalar(1), table)));
    EXPECT_TRUE(table.values() == sums) << columns << " columns";
  }
}

TEST(Indices, LargeOnesAreCheckedAsTheyAreUsed) {
  Npu npu;
  Values chosen = counting(70000, 9);
  chosen[69000] = 9;
  const DeviceTensor table(ACL_FLOAT, {9});
  const DeviceTensor index(ACL_INT64, {70000}, chosen);
  const DeviceTensor dense(ACL_FLOAT, {70000});
  const std::string found = "got 9 at position 69000";
  EXPECT_TRUE(refused(ACLNN(npu, IndexSelect, table, 0, index, dense), 507035, {"index", "[0, 9)", found}));
  EXPECT_TRUE(refused(ACLNN(npu, ScatterAdd, table, 0, index, dense, table), 507035, {"index", "[-9, 9)", found}));
}

TEST(Indices, OneOutsideIsFoundAtAnyPosition) {
  Npu npu;
  const DeviceTensor table(ACL_FLOAT, {9});
  const DeviceTensor out(ACL_FLOAT, {37});
  for (int position = 0; position < 37; ++position) {
    Values chosen = counting(37, 9);
    chosen[position] = position % 2 == 0 ? 9 : -1;
    const DeviceTensor index(ACL_INT32, {37}, chosen);
    const Outcome outcome = ACLNN(npu, IndexSelect, table, 0, index, out);
    EXPECT_TRUE(refused(outcome, 507035, {"CheckIndices", "at position " + std::to_string(position)}));
  }
}

TEST(Permute, SplitsAndJoinsGroupsOfAFewElements) {
  Npu npu;
  for (const aclDataType dtype : {ACL_UINT8, ACL_FLOAT16, ACL_FLOAT, ACL_INT64}) {
    for (const int64_t group : {2, 3, 4}) {
      constexpr int64_t kLength = 77;
      const DeviceTensor groups(dtype, {kLength, group}, counting(kLength * group, 251));
      const DeviceTensor planes(dtype, {group, kLength});
      const DeviceTensor again(dtype, {kLength, group});
      ASSERT_TRUE(succeeded(ACLNN(npu, Permute, groups, ints({1, 0}), planes)));
      ASSERT_TRUE(succeeded(ACLNN(npu, Permute, planes, ints({1, 0}), again)));
      EXPECT_EQ(planes.values(), DeviceTensor(groups, {group, kLength}, {{1, group}}).values());
      EXPECT_EQ(again.values(), groups.values());
    }
  }
}

TEST(Cat, TilesMayCutLongRows) {
  Npu npu;
  constexpr int64_t kLong = 50001;
  const DeviceTensor wide(ACL_FLOAT, {3, kLong}, counting(3 * kLong, 1009));
  const DeviceTensor narrow(ACL_FLOAT, {3, 2}, {1, 2, 3, 4, 5, 6});
  const DeviceTensor out(ACL_FLOAT, {3, kLong + 2});
  ASSERT_TRUE(succeeded(ACLNN(npu, Cat, list({&narrow, &wide}), 1, out)));
  EXPECT_EQ(DeviceTensor(out, {3, 2}, {{kLong + 2, 1}}).values(), narrow.values());
  EXPECT_TRUE(DeviceTensor(out, {3, kLong}, {{kLong + 2, 1}, 2}).values() == wide.values());
}

}  // namespace
}  // namespace opapi::test
