// Which engine and kernel an operator takes on each chip, and the rounding that is particular to it.
#include <cmath>
#include <deque>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_eltwise.h"
#include "aclnnop/aclnn_linalg_cross.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Cross, TakesEachRouteByChipAndDtype) {
  constexpr const char* kV2 = "kernel CrossV2 on AI core";
  constexpr const char* kCore = "kernel Cross on AI core";
  constexpr const char* kCpu = "kernel Cross on AI CPU";
  const struct {
    const char* soc;
    aclDataType dtype;
    const char* route;
  } rows[] = {
      {"Ascend910B3", ACL_FLOAT, kV2},   {"Ascend910B3", ACL_BF16, kV2},    {"Ascend910B1", ACL_INT16, kV2},
      {"Ascend910B3", ACL_INT8, kCore},  {"Ascend910B3", ACL_INT64, kCpu},  {"Ascend910B3", ACL_DOUBLE, kCpu},
      {"Ascend950", ACL_FLOAT16, kCore}, {"Ascend950", ACL_BF16, kCore},    {"Ascend950", ACL_INT32, kCpu},
      {"Ascend310P3", ACL_FLOAT, kCore}, {"Ascend310P3", ACL_INT32, kCore}, {"Ascend310P3", ACL_INT64, kCpu},
  };
  for (const auto& row : rows) {
    Npu npu(row.soc);
    const DeviceTensor self(row.dtype, {2, 3}, {1, 0, 0, 1, 2, 3});
    const DeviceTensor other(row.dtype, {2, 3}, {0, 1, 0, 4, 5, 6});
    const Outcome outcome = ACLNN(npu, LinalgCross, self, other, -1, self);
    EXPECT_THAT(outcome.log, HasSubstr(row.route)) << row.soc << ", dtype " << row.dtype;
    EXPECT_THAT(self.values(), ElementsAre(0, 0, 1, -3, 6, -3));
  }
}

TEST(Cross, DimCountsTheAxesOfSelfBeforeBroadcasting) {
  Npu npu;
  const DeviceTensor self(ACL_FLOAT, {3}, {0, 0, 1});
  const DeviceTensor other(ACL_FLOAT, {2, 3}, {1, 0, 0, 0, 1, 0});
  const DeviceTensor out(ACL_FLOAT, {2, 3});
  ASSERT_TRUE(succeeded(ACLNN(npu, LinalgCross, self, other, 0, out)));
  EXPECT_THAT(out.values(), ElementsAre(0, 1, 0, -1, 0, 0));
}

TEST(Add, LogsItsPathKeyBlocksAndWorkspace) {
  Npu npu;
  const DeviceTensor large(ACL_FLOAT, {1 << 20});
  const DeviceTensor doubles(ACL_DOUBLE, {4});
  EXPECT_THAT(ACLNN(npu, InplaceAdd, large, large, scalar(1)).log,
              HasSubstr("on AI core (vector), tiling key 1, blocks 40, workspace 0 bytes"));
  EXPECT_THAT(ACLNN(npu, InplaceAdd, doubles, doubles, scalar(1)).log, HasSubstr("on AI CPU"));
}

TEST(Eltwise, BreaksTiesAwayFromZero) {
  Npu npu;
  // Above 2048 in fp16 and 256 in bf16, neighbours are 2 apart.
  for (const auto& [dtype, base] : {std::pair{ACL_FLOAT16, 2048.0}, std::pair{ACL_BF16, 256.0}}) {
    const DeviceTensor a(dtype, {4}, {base, -base, base, INFINITY});
    const DeviceTensor b(dtype, {4}, {1, -1, 0.5, 1});
    const DeviceTensor out(dtype, {4});
    ASSERT_TRUE(succeeded(ACLNN(npu, Eltwise, list({&a, &b}), 1, nullptr, out)));
    EXPECT_THAT(out.values(), ElementsAre(base + 2, -base - 2, base, INFINITY));
  }
}

TEST(Eltwise, TakesThirtyTwoStridedInputsAndNoMore) {
  Npu npu;
  std::deque<DeviceTensor> tensors;
  std::vector<const DeviceTensor*> inputs;
  std::vector<float> coefficients;
  for (int i = 1; i <= 32; ++i) {
    inputs.push_back(&tensors.emplace_back(ACL_FLOAT, Sizes{2}, Values{1, 1.0 * i}, Layout{{i}}));
    coefficients.push_back(static_cast<float>(i));
  }
  const DeviceTensor out(ACL_FLOAT, {2});
  ASSERT_TRUE(succeeded(ACLNN(npu, Eltwise, list(inputs), 1, floats(coefficients), out)));
  EXPECT_THAT(out.values(), ElementsAre(32 * 33 / 2, 32 * 33 * 65 / 6));
  inputs.push_back(inputs[0]);
  EXPECT_TRUE(refused(ACLNN(npu, Eltwise, list(inputs), 1, nullptr, out), 161002, {"1 to 32 tensors, got 33"}));
}

}  // namespace
}  // namespace opapi::test
