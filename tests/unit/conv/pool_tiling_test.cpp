// The settings of the pooling tiling, and the sizes at which a careless one fails.
#include <algorithm>

#include "aclnnop/aclnn_avgpool2d.h"
#include "aclnnop/aclnn_max_pool.h"
#include "conv/support.h"
#include "op_host/pooling/tiling.h"

namespace opapi::test {
namespace {

using testing::HasSubstr;

std::string pooling(const std::string& settings) { return "\"pooling\": {" + settings + "}"; }

// A 3x3 window with a stride of 1 and no padding.
Outcome pool_maxima(Npu& npu, const DeviceTensor& self, const DeviceTensor& out) {
  return ACLNN(npu, MaxPool, self, ints({3}), ints({1}), 0, ints({0}), ints({1}), 0, out);
}

TEST(PoolSettings, AreRangeChecked) {
  const struct {
    const char* setting;
    const char* words;
  } rows[] = {
      {R"("tile_height": 0)", "opapi.pooling.tile_height must be a whole number from 1 to"},
      {R"("tile_width": 0)", "opapi.pooling.tile_width must be a whole number from 1 to"},
      {R"("buffers": 0)", "opapi.pooling.buffers must be a whole number from 1 to 2, got 0"},
      {R"("buffers": 3)", "opapi.pooling.buffers must be a whole number from 1 to 2, got 3"},
      {R"("ub_share": 0.97)", "opapi.pooling.ub_share must be a number from 0.5 to 0.96, got 0.97"},
      {R"("elements_per_core": 255)", "opapi.pooling.elements_per_core must be a whole number from 256 to 131072"},
  };
  for (const auto& row : rows) {
    const ConfigFile file(pooling(row.setting));
    EXPECT_EQ(aclInit(file.path()), ACL_ERROR_INVALID_PARAM) << row.setting;
    EXPECT_THAT(recent_message(), HasSubstr(row.words));
  }
}

TEST(PoolSettings, ATileLargerThanTheUnifiedBufferIsRefused) {
  const ConfigFile file(pooling(R"("tile_height": 200, "tile_width": 200)"));
  Npu npu("Ascend910B3", file.path());
  const DeviceTensor self(ACL_FLOAT, {1, 202, 202});
  const DeviceTensor out(ACL_FLOAT, {1, 200, 200});
  EXPECT_TRUE(refused(pool_maxima(npu, self, out), 161002, {"tile_height", "unified buffer", "200 x 200"}));
}

TEST(PoolSettings, TheShareOfTheUnifiedBufferLimitsATile) {
  for (const bool is_generous : {true, false}) {
    const ConfigFile file(
        pooling(std::string(R"("tile_height": 64, "tile_width": 80, "ub_share": )") + (is_generous ? "0.96" : "0.5")));
    Npu npu("Ascend910B3", file.path());
    const DeviceTensor self(ACL_FLOAT, {1, 66, 82});
    const DeviceTensor out(ACL_FLOAT, {1, 64, 80});
    EXPECT_EQ(pool_maxima(npu, self, out).status, is_generous ? 0 : 161002);
  }
}

TEST(PoolTiling, CountsPastThirtyTwoBits) {
  constexpr int64_t kSide = 65536;
  kernels::Window window;
  window.axes[2] = window.axes[3] = {kSide + 1, kSide, 2};
  {
    const ConfigFile file(pooling(R"("tile_height": 1, "tile_width": 1)"));
    const Npu npu("Ascend910B3", file.path());
    const ops::PoolSchedule schedule = ops::schedule_patches(window, 1);
    EXPECT_EQ(schedule.tiles, kSide * kSide);
    EXPECT_EQ(schedule.launch.blocks, 40);
  }
  // In 32 bits, this tile has no elements, and so would fit.
  const ConfigFile file(pooling(R"("tile_height": 65536, "tile_width": 65536)"));
  const Npu npu("Ascend910B3", file.path());
  EXPECT_THAT([&] { ops::schedule_patches(window, 1); },
              testing::ThrowsMessage<std::exception>(HasSubstr("got 65536 x 65536")));
}

TEST(PoolTiling, SpreadsTilesOverTheCoresWithATailAndChangesNoResult) {
  constexpr int64_t kPlanes = 3;
  constexpr int64_t kHeight = 70;
  constexpr int64_t kWidth = 99;
  const Values values = small_integers({kPlanes, kHeight + 2, kWidth + 2}, 1000, 1);
  Values maxima;
  Values sums;
  for (int64_t at = 0; at < kPlanes * kHeight * kWidth; ++at) {
    const int64_t first =
        (at / (kHeight * kWidth) * (kHeight + 2) + at / kWidth % kHeight) * (kWidth + 2) + at % kWidth;
    Values window;
    for (int tap = 0; tap < 9; ++tap) window.push_back(values[first + tap / 3 * (kWidth + 2) + tap % 3]);
    maxima.push_back(std::ranges::max(window));
    sums.push_back(std::accumulate(window.begin(), window.end(), 0.0));
  }
  const struct {
    const char* settings;
    const char* blocks;
  } rows[] = {
      {R"("buffers": 2)", "blocks 2,"},
      {R"("tile_height": 8, "tile_width": 16, "buffers": 1, "elements_per_core": 256)", "blocks 40,"},
      {R"("tile_height": 33, "tile_width": 50, "buffers": 2, "elements_per_core": 256)", "blocks 12,"},
      {R"("tile_height": 1, "tile_width": 1, "elements_per_core": 131072)", "blocks 1,"},
  };
  for (const auto& row : rows) {
    const ConfigFile file(pooling(row.settings));
    Npu npu("Ascend910B3", file.path());
    const DeviceTensor self(ACL_FLOAT, {kPlanes, kHeight + 2, kWidth + 2}, values, {.format = ACL_FORMAT_NCL});
    const DeviceTensor out(ACL_FLOAT, {kPlanes, kHeight, kWidth}, {}, {.format = ACL_FORMAT_NCL});
    EXPECT_THAT(pool_maxima(npu, self, out).log, testing::AllOf(HasSubstr("Pool on AI core"), HasSubstr(row.blocks)));
    EXPECT_EQ(out.values(), maxima) << row.settings;
    EXPECT_TRUE(succeeded(ACLNN(npu, AvgPool2d, self, ints({3}), ints({1}), ints({0}), false, true, 1, 0, out)));
    EXPECT_EQ(out.values(), sums) << row.settings;
  }
}

}  // namespace
}  // namespace opapi::test
