// Where the chips' operators for neural networks round, and which calls they refuse, in cases small enough to see.
#include <cmath>

#include "aclnnop/aclnn_addmm.h"
#include "aclnnop/aclnn_baddbmm.h"
#include "aclnnop/aclnn_batch_norm.h"
#include "aclnnop/aclnn_convolution.h"
#include "aclnnop/aclnn_layer_norm.h"
#include "aclnnop/aclnn_logsoftmax.h"
#include "aclnnop/aclnn_matmul.h"
#include "aclnnop/aclnn_soft_margin_loss.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

constexpr int8_t kUseFp16 = 2;

struct Operand {
  aclDataType dtype;
  Values values;
};

struct Dot {
  const char* soc;
  Operand left;
  Operand right;
  int8_t cube_math_type;
  double result;  // In fp32.
};

TEST(CubeMathType, AMatmulRoundsItsOperandsAndItsResult) {
  const Dot rows[] = {
      {"Ascend910B3", {ACL_FLOAT, {2048, 1}}, {ACL_FLOAT, {1, 1}}, kUseFp16, 2048},
      {"Ascend910B3", {ACL_FLOAT, {300, 300}}, {ACL_FLOAT, {200, 200}}, kUseFp16, INFINITY},
      {"Ascend910B3", {ACL_FLOAT, {1.0001, 0}}, {ACL_BF16, {1, 0}}, kUseFp16, 1},
      {"Ascend910B3", {ACL_FLOAT16, {0.25, 0}}, {ACL_BF16, {1e5, 0}}, kUseFp16, INFINITY},
      {"Ascend910B3", {ACL_FLOAT16, {2048, 1}}, {ACL_FLOAT16, {1, 1}}, kUseFp16, 2049},
      {"Ascend910B3", {ACL_FLOAT16, {2048, 1}}, {ACL_FLOAT16, {1, 1}}, -1, 2049},
      {"Ascend310P3", {ACL_FLOAT16, {2048, 1}}, {ACL_FLOAT16, {1, 1}}, 3, 2048},
  };
  for (const Dot& row : rows) {
    Npu npu(row.soc);
    const DeviceTensor left(row.left.dtype, {1, 2}, row.left.values);
    const DeviceTensor right(row.right.dtype, {2, 1}, row.right.values);
    const DeviceTensor out(ACL_FLOAT, {1, 1});
    EXPECT_TRUE(succeeded(ACLNN(npu, Matmul, left, right, out, row.cube_math_type)));
    EXPECT_THAT(out.values(), ElementsAre(row.result)) << "row " << &row - rows;
  }
}

TEST(Matmul, TheProductTakesTheShapeOfOut) {
  Npu npu;
  const DeviceTensor left(ACL_FLOAT, {2, 1}, {1, 2});
  const DeviceTensor right(ACL_FLOAT, {1, 3}, {3, 4, 5});
  const DeviceTensor out(ACL_FLOAT, {3, 1, 2});
  EXPECT_TRUE(succeeded(ACLNN(npu, Matmul, left, right, out, 0)));
  EXPECT_THAT(out.values(), ElementsAre(3, 4, 5, 6, 8, 10));
}

Outcome convolve(Npu& npu, const aclTensor* input, const aclTensor* weight, aclTensor* out, int8_t cube_math_type = 0,
                 const Sizes& padding = {0}, const aclTensor* bias = nullptr) {
  const Sizes ones(padding.size(), 1);
  return ACLNN(npu, Convolution, input, weight, bias, ints(ones), ints(padding), ints(ones), false,
               ints(Sizes(padding.size())), 1, out, cube_math_type);
}

const Layout kLines{.format = ACL_FORMAT_NCL};
const Layout kPlanes{.format = ACL_FORMAT_NCHW};

TEST(CubeMathType, AConvolutionWritesTheDtypeThatItMultipliesIn) {
  const Dot rows[] = {
      {"Ascend910B3", {ACL_FLOAT16, {2048, 1}}, {ACL_FLOAT16, {1, 1}}, 0, 2048},
      {"Ascend910B3", {ACL_FLOAT, {2048, 1}}, {ACL_FLOAT, {1, 1}}, kUseFp16, 2048},
      {"Ascend910B3", {ACL_FLOAT, {2048, 1}}, {ACL_FLOAT, {1, 1}}, 0, 2049},
      {"Ascend910B3", {ACL_BF16, {1e5, 0}}, {ACL_BF16, {0.25, 0}}, kUseFp16, INFINITY},
  };
  for (const Dot& row : rows) {
    Npu npu(row.soc);
    const DeviceTensor input(row.left.dtype, {1, 1, 2}, row.left.values, kLines);
    const DeviceTensor weight(row.right.dtype, {1, 1, 2}, row.right.values, kLines);
    const DeviceTensor out(ACL_FLOAT, {1, 1, 1}, {}, kLines);
    EXPECT_TRUE(succeeded(convolve(npu, input, weight, out, row.cube_math_type)));
    EXPECT_THAT(out.values(), ElementsAre(row.result)) << "row " << &row - rows;
  }
}

TEST(Addmm, CountsATinyAlphaAsZero) {
  Npu npu;
  const DeviceTensor self(ACL_FLOAT, {1, 1}, {3});
  const DeviceTensor factor(ACL_FLOAT, {1, 1}, {1e6});
  const DeviceTensor out(ACL_FLOAT, {1, 1});
  EXPECT_TRUE(succeeded(ACLNN(npu, Addmm, self, factor, factor, scalar(1), scalar(1e-8), out, 0)));
  EXPECT_THAT(out.values(), ElementsAre(3));
}

TEST(Addmm, HasNoFp32AdditionOnThe310P) {
  Npu npu("Ascend310P3");
  const DeviceTensor self(ACL_FLOAT16, {1, 1});
  EXPECT_TRUE(refused(ACLNN(npu, Addmm, self, self, self, scalar(1), scalar(1), self, 4), 161002, {"cubeMathType"}));
}

TEST(Baddbmm, TakesAConstantHandleInPlace) {
  Npu npu;
  const DeviceTensor self(ACL_FLOAT, {1, 1, 1}, {1});
  const DeviceTensor factor(ACL_FLOAT, {1, 1, 1}, {3});
  const aclTensor* constant = self;
  EXPECT_TRUE(succeeded(ACLNN(npu, InplaceBaddbmm, constant, factor, factor, scalar(1), scalar(1), 0)));
  EXPECT_THAT(self.values(), ElementsAre(10));
}

TEST(Convolution, KeepsAnOutlierToItself) {
  constexpr int64_t kChannels = 64;
  Values pixels(kChannels * 32 * 32, 1);
  pixels[5 * 32 + 5] = 1e8;
  Values identity(kChannels * kChannels * 9);
  for (int64_t channel = 0; channel < kChannels; ++channel) identity[channel * (kChannels + 1) * 9 + 4] = 1;
  Npu npu;
  const DeviceTensor input(ACL_FLOAT, {1, kChannels, 32, 32}, pixels, kPlanes);
  const DeviceTensor weight(ACL_FLOAT, {kChannels, kChannels, 3, 3}, identity, kPlanes);
  const DeviceTensor out(ACL_FLOAT, {1, kChannels, 32, 32}, {}, kPlanes);
  EXPECT_TRUE(succeeded(convolve(npu, input, weight, out, 0, {1, 1})));
  EXPECT_EQ(out.values(), pixels);
}

TEST(Convolution, TakesNdhwcBeforeThe950) {
  const Layout last{.format = ACL_FORMAT_NDHWC};
  for (const std::string soc : {"Ascend910B3", "Ascend950"}) {
    Npu npu(soc);
    const DeviceTensor input(ACL_FLOAT, {1, 1, 1, 3, 2}, {1, 2, 3, 4, 5, 6}, last);
    const DeviceTensor weight(ACL_FLOAT, {2, 1, 1, 1, 2}, {1, 10, 100, 0}, last);
    const DeviceTensor out(ACL_FLOAT, {1, 1, 1, 3, 2}, {}, last);
    const Outcome outcome = convolve(npu, input, weight, out, 0, {0, 0, 0});
    if (soc == "Ascend950") {
      EXPECT_TRUE(refused(outcome, 161002, {"input", "NCDHW"}));
    } else {
      EXPECT_TRUE(succeeded(outcome));
      EXPECT_THAT(out.values(), ElementsAre(21, 100, 43, 300, 65, 500));
    }
  }
}

TEST(Convolution, RefusesOtherFormatsAndShapesOfBias) {
  Npu npu;
  const DeviceTensor planes(ACL_FLOAT16, {1, 1, 1, 1}, {}, kPlanes);
  for (const aclFormat format : {ACL_FORMAT_ND, ACL_FORMAT_NC1HWC0}) {
    const DeviceTensor other(ACL_FLOAT16, {1, 1, 1, 1}, {}, {.format = format});
    EXPECT_TRUE(refused(convolve(npu, other, planes, other, 0, {0, 0}), 161002, {"input", "NCHW"}));
  }
  EXPECT_TRUE(refused(convolve(npu, planes, planes, planes, 0, {0, 0}, planes), 161002, {"bias", "rank"}));
}

TEST(Convolution, LimitsWhatItTransposes) {
  Npu npu;
  const DeviceTensor input(ACL_FLOAT, {1, 1, 1}, {}, kLines);
  const DeviceTensor weight(ACL_FLOAT, {1, 1, 3}, {}, kLines);
  const auto transposed = [&](const Sizes& padding, int64_t dilation) {
    const DeviceTensor out(ACL_FLOAT, {1, 1, 2 * dilation + 1}, {}, kLines);
    return ACLNN(npu, Convolution, input, weight, nullptr, ints({1}), ints(padding), ints({dilation}), true, ints({0}),
                 1, out, 0);
  };
  EXPECT_TRUE(succeeded(transposed({0}, 127)));
  EXPECT_TRUE(refused(transposed({0}, 200), 161002, {"dilation", "255", "got 400"}));
  EXPECT_TRUE(refused(transposed({0, 0}, 1), 161002, {"padding", "got 2"}));
}

TEST(LogSoftmax, CastsItsInputFirst) {
  Npu npu;
  const DeviceTensor self(ACL_FLOAT, {2}, {2048, 2049});
  const DeviceTensor out(ACL_FLOAT16, {2});
  EXPECT_TRUE(succeeded(ACLNN(npu, LogSoftmax, self, 0, out)));
  EXPECT_THAT(out.values(), testing::Each(DoubleNear(-std::log(2), 5e-4)));
}

TEST(SoftMarginLoss, SumsForAnUnknownReduction) {
  Npu npu;
  const DeviceTensor zeros(ACL_FLOAT, {3});
  const DeviceTensor out(ACL_FLOAT, {});
  EXPECT_TRUE(succeeded(ACLNN(npu, SoftMarginLoss, zeros, zeros, 7, out)));
  EXPECT_THAT(out.values(), ElementsAre(DoubleNear(3 * std::log(2), 1e-6)));
}

TEST(LayerNorm, ChecksItsWeightsAndOnThe950ItsStatistics) {
  Npu npu("Ascend950");
  const DeviceTensor x(ACL_FLOAT16, {2, 4});
  const DeviceTensor half(ACL_FLOAT16, {4});
  const DeviceTensor other_half(ACL_BF16, {4});
  const DeviceTensor wide(ACL_FLOAT, {4});
  const DeviceTensor flat(ACL_FLOAT, {2});
  const auto norm = [&](const aclTensor* weight, const aclTensor* bias, aclTensor* mean) {
    return ACLNN(npu, LayerNorm, x, ints({4}), weight, bias, 1e-5, x, mean, nullptr);
  };
  EXPECT_TRUE(refused(norm(other_half, other_half, nullptr), 161002, {"weightOptional", "DT_BFLOAT16"}));
  EXPECT_TRUE(refused(norm(wide, half, nullptr), 161002, {"biasOptional", "DT_FLOAT16"}));
  EXPECT_TRUE(refused(norm(half, half, flat), 161002, {"meanOutOptional", "[2, 1]"}));
}

TEST(BatchNorm, RefusesVolumesInNd) {
  Npu npu;
  const DeviceTensor x(ACL_FLOAT, {1, 1, 1, 1, 1});
  EXPECT_TRUE(
      refused(ACLNN(npu, BatchNorm, x, nullptr, nullptr, nullptr, nullptr, false, 0.1, 1e-5, x, nullptr, nullptr),
              161002, {"input", "NCDHW"}));
}

}  // namespace
}  // namespace opapi::test
