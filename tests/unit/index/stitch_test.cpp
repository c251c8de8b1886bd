#include <deque>
#include <random>

#include "aclnnop/aclnn_dynamic_stitch.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::Each;
using testing::HasSubstr;

constexpr int kVectorFault = 507035;
constexpr int kAiCpuFault = 507018;

struct Inputs {
  void add(aclDataType dtype, const Values& rows, int64_t columns, const Values& values) {
    indices.push_back(&tensors.emplace_back(ACL_INT32, Sizes{std::ssize(rows)}, rows));
    x.push_back(&tensors.emplace_back(dtype, Sizes{std::ssize(rows), columns}, values));
  }

  std::deque<DeviceTensor> tensors;
  std::vector<const DeviceTensor*> indices;
  std::vector<const DeviceTensor*> x;
};

struct Route {
  aclDataType dtype;
  int64_t columns;
  int inputs;
  const char* logged;
  int64_t rows = 11;
};

constexpr Route kRoutes[] = {
    {ACL_INT8, 255, 2, "AI core (vector), tiling key 100001"},
    {ACL_FLOAT16, 1, 2, "AI core (vector), tiling key 100002"},
    {ACL_FLOAT, 255, 2, "AI core (vector), tiling key 100004"},
    {ACL_FLOAT, 510, 64, "AI core (vector), tiling key 100008"},
    {ACL_UINT8, 257, 2, "AI core (vector), tiling key 200001"},
    {ACL_INT16, 257, 2, "AI core (vector), tiling key 200002"},
    {ACL_INT32, 257, 2, "AI core (vector), tiling key 200004"},
    {ACL_DOUBLE, 256, 2, "AI core (vector), tiling key 200008"},
    {ACL_FLOAT, 3, 65, "on AI CPU"},
    {ACL_FLOAT, 3, 3, "tiling key 100004, blocks 2", 70000},
    {ACL_DOUBLE, 5, 3, "tiling key 100008, blocks 8", 40000},
    {ACL_DOUBLE, 20000, 2, "tiling key 200008, blocks 2", 4},
};

TEST(DynamicStitch, EachRouteKeepsTheLastDuplicateAndZeroesTheRest) {
  std::mt19937 random(1);
  for (const char* soc : {"Ascend310P3", "Ascend910B3", "Ascend950"}) {
    Npu npu(soc);
    for (const Route& route : kRoutes) {
      SCOPED_TRACE(std::string(soc) + ", " + route.logged);
      Inputs inputs;
      Values expected(route.rows * route.columns, 0);
      for (int member = 0; member < route.inputs; ++member) {
        Values rows(route.rows / 2);
        Values values(rows.size() * route.columns);
        for (double& value : values) value = 1 + random() % 100;
        for (size_t i = 0; i < rows.size(); ++i) {
          const auto row = static_cast<int64_t>(1 + random() % (route.rows - 1));
          rows[i] = static_cast<double>(row);
          std::copy_n(&values[i * route.columns], route.columns, &expected[row * route.columns]);
        }
        inputs.add(route.dtype, rows, route.columns, values);
      }
      const DeviceTensor out(route.dtype, {route.rows, route.columns}, Values(expected.size(), 111));
      const Outcome outcome = ACLNN(npu, DynamicStitch, list(inputs.indices), list(inputs.x), out);
      ASSERT_TRUE(succeeded(outcome));
      EXPECT_THAT(outcome.log, HasSubstr(route.logged));
      EXPECT_TRUE(out.values() == expected);
    }
  }
}

TEST(DynamicStitch, AnIndexOutsideTheOutputFailsTheSyncAndWritesNothing) {
  Npu npu;
  for (const int64_t rows : {4, 100000}) {
    for (const auto& [members, status] : {std::pair{2, kVectorFault}, {70, kAiCpuFault}}) {
      for (const int64_t bad : {int64_t{-1}, rows}) {
        Inputs inputs;
        for (int member = 0; member < members; ++member) {
          inputs.add(ACL_FLOAT, {0, 1, member == 1 ? static_cast<double>(bad) : 2}, 1, {1, 2, 3});
        }
        const DeviceTensor out(ACL_FLOAT, {rows, 1}, Values(rows, 7));
        EXPECT_TRUE(refused(ACLNN(npu, DynamicStitch, list(inputs.indices), list(inputs.x), out), status,
                            {"aclnnDynamicStitch", "indices[1]", "[0, " + std::to_string(rows) + ")",
                             "got " + std::to_string(bad) + " at position 2"}));
        EXPECT_THAT(out.values(), Each(7));
      }
    }
  }
}

TEST(DynamicStitch, PermutesInPlace) {
  Npu npu;
  const DeviceTensor indices(ACL_INT32, {3}, {2, 0, 1});
  const DeviceTensor data(ACL_FLOAT, {3}, {10, 20, 30});
  ASSERT_TRUE(succeeded(ACLNN(npu, DynamicStitch, list({&indices}), list({&data}), data)));
  EXPECT_EQ(data.values(), (Values{20, 30, 10}));
}

}  // namespace
}  // namespace opapi::test
