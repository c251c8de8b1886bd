// The habits of ggml's CANN back end, which all work on an NPU. None may fail, nor alarm the checker.
#include <cmath>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_add_rms_norm.h"
#include "aclnnop/aclnn_constant_pad_nd.h"
#include "aclnnop/aclnn_convolution.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_group_norm.h"
#include "aclnnop/aclnn_mm.h"
#include "aclnnop/aclnn_mul.h"
#include "aclnnop/aclnn_rms_norm.h"
#include "aclnnop/aclnn_rotary_position_embedding.h"
#include "aclnnop/aclnn_trans_matmul_weight.h"
#include "aclnnop/aclnn_weight_quant_batch_matmul_v2.h"
#include "support/attention.h"

// It includes these without calling them.
#include "aclnnop/aclnn_addcdiv.h"
#include "aclnnop/aclnn_ger.h"
#include "aclnnop/aclnn_grouped_matmul_v3.h"
#include "aclnnop/aclnn_logical_not.h"
#include "aclnnop/aclnn_logsoftmax.h"
#include "aclnnop/aclnn_recurrent_gated_delta_rule.h"
#include "aclnnop/aclnn_sum.h"

namespace opapi::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using OwnedTensor = Owned<aclTensor, aclDestroyTensor>;

constexpr size_t kPage = 2 << 20;
constexpr int8_t kUseFp16 = 2;

// The storage shape is one number, which leaves out the offset.
OwnedTensor view(void* memory, aclDataType dtype, const Sizes& shape, const Layout& layout) {
  int64_t span = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) span += (shape[axis] - 1) * layout.strides[axis];
  return OwnedTensor(aclCreateTensor(shape.data(), shape.size(), dtype, layout.strides.data(), layout.offset,
                                     layout.format, &span, 1, memory));
}

// Address space for all the free memory, with pages mapped into it one by one.
class Pool {
 public:
  Pool() {
    size_t free = 0;
    size_t total = 0;
    EXPECT_EQ(aclrtGetMemInfo(ACL_HBM_MEM, &free, &total), 0);
    EXPECT_EQ(aclrtReserveMemAddress(&base, free, 0, nullptr, 1), 0);
    aclrtPhysicalMemProp properties{ACL_MEM_HANDLE_TYPE_NONE,
                                    ACL_MEM_ALLOCATION_TYPE_PINNED,
                                    ACL_HBM_MEM_HUGE,
                                    {0, ACL_MEM_LOCATION_TYPE_DEVICE},
                                    0};
    for (size_t page = 0; page < std::size(pages_); ++page) {
      EXPECT_EQ(aclrtMallocPhysical(&pages_[page], kPage, &properties, 0), 0);
      EXPECT_EQ(aclrtMapMem(at(page * kPage), kPage, 0, pages_[page], 0), 0);
    }
  }
  Pool(const Pool&) = delete;
  ~Pool() {
    for (size_t page = 0; page < std::size(pages_); ++page) {
      EXPECT_EQ(aclrtUnmapMem(at(page * kPage)) | aclrtFreePhysical(pages_[page]), 0) << recent_message();
    }
    EXPECT_EQ(aclrtReleaseMemAddress(base), 0) << recent_message();
  }

  void* at(size_t offset) const { return static_cast<char*>(base) + offset; }

  void* base = nullptr;

 private:
  aclrtDrvMemHandle pages_[2] = {};
};

// The parameter is the value of OPAPI_CHECK.
class Ggml : public testing::TestWithParam<const char*> {
 protected:
  // Every call gets the start of the pool as its workspace, and none is followed by a sync.
  void launch(const Npu::PhaseOne& phase_one, Npu::PhaseTwo phase_two, aclrtStream stream) {
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    ASSERT_EQ(phase_one(&size, &executor), 0) << recent_message();
    ASSERT_EQ(phase_two(size > 0 ? pool.base : nullptr, size, executor, stream), 0) << recent_message();
  }

  Values result(const DeviceTensor& tensor) {
    EXPECT_EQ(aclrtSynchronizeStream(npu.stream), 0) << recent_message();
    return tensor.values();
  }

  ScopedVariable checking{"OPAPI_CHECK", GetParam()};
  ScopedVariable devices{"OPAPI_DEVICES", "2"};
  Npu npu;
  Pool pool;
};

#define LAUNCH_ON(stream, Name, ...)                                                                           \
  launch([&](uint64_t* size,                                                                                   \
             aclOpExecutor** executor) { return aclnn##Name##GetWorkspaceSize(__VA_ARGS__, size, executor); }, \
         aclnn##Name, stream)
#define LAUNCH(Name, ...) LAUNCH_ON(npu.stream, Name, __VA_ARGS__)

INSTANTIATE_TEST_SUITE_P(Check, Ggml, testing::Values("0", "1"), [](const auto& it) { return it.param; });

TEST_P(Ggml, CallsShareOneWorkspaceAndLoseTheirHandlesAtOnce) {
  const DeviceTensor x(ACL_FLOAT, {1, 1, 1, 2}, {1, 2}, {{4, 4, 4, 2}});  // Its stride takes a workspace.
  const DeviceTensor cos(ACL_FLOAT, {1, 1, 1, 2}, {0, 0});
  const DeviceTensor sin(ACL_FLOAT, {1, 1, 1, 2}, {1, 1});
  const DeviceTensor y(ACL_FLOAT, {1, 1, 1, 2}, {}, {{4, 4, 4, 2}});
  LAUNCH(RotaryPositionEmbedding, OwnedTensor(x.describe()), cos, sin, 0, OwnedTensor(y.describe()));
  LAUNCH(RotaryPositionEmbedding, OwnedTensor(y.describe()), cos, sin, 0, OwnedTensor(x.describe()));
  EXPECT_THAT(result(x), ElementsAre(-1, -2));
}

TEST_P(Ggml, BuffersHaveNoRoomToBeAlignedTo128Bytes) {
  std::vector<void*> buffers;
  for (size_t size = 128; size < 4 * kPage; size += size / 4) {
    ASSERT_EQ(aclrtMalloc(&buffers.emplace_back(), size, ACL_MEM_MALLOC_HUGE_FIRST), 0);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffers.back()) % 128, 0) << size;
  }
  for (void* buffer : buffers) aclrtFree(buffer);
}

TEST_P(Ggml, TensorsStraddleThePagesOfThePool) {
  const DeviceTensor x(ACL_FLOAT, {4}, {1, 2, 3, 4});
  const OwnedTensor pooled = view(pool.at(kPage - 8), ACL_FLOAT, {4}, {{1}});
  LAUNCH(Mul, x, x, pooled);
  LAUNCH(InplaceAdd, x, pooled, scalar(1));
  EXPECT_THAT(result(x), ElementsAre(2, 6, 12, 20));
}

TEST_P(Ggml, WeightsBecomeFractalsOnTheNullStreamAndComeBackTransposed) {
  constexpr int64_t kCols = 32;
  constexpr int64_t kDepth = 48;
  Values weights(kCols * kDepth);
  Values expected(kCols);
  Values row(kDepth);
  for (int64_t at = 0; at < kCols * kDepth; ++at) {
    weights[at] = static_cast<double>(at % 37);
    row[at % kDepth] = static_cast<double>(at % kDepth % 5);
    expected[at / kDepth] += weights[at] * row[at % kDepth];
  }
  const DeviceTensor stored(ACL_FLOAT16, {kCols, kDepth}, weights);
  const DeviceTensor x(ACL_FLOAT, {1, kDepth}, row);
  const DeviceTensor out(ACL_FLOAT, {1, kCols});
  LAUNCH_ON(nullptr, TransMatmulWeight, view(stored.address(), ACL_FLOAT16, {kCols, kDepth}, {{kDepth, 1}}));
  LAUNCH(Mm, x, view(stored.address(), ACL_FLOAT16, {kDepth, kCols}, {{1, kDepth}, 0, ACL_FORMAT_FRACTAL_NZ}), out,
         kUseFp16);
  EXPECT_EQ(result(out), expected);
}

TEST_P(Ggml, OnlyTwoBfloat16OperandsKeepTheirRangeWithTheModeForFloat16) {
  const DeviceTensor weight(ACL_BF16, {1, 1}, {0x1p40});
  const DeviceTensor out(ACL_FLOAT, {1, 1});
  for (const aclDataType dtype : {ACL_BF16, ACL_FLOAT}) {
    const DeviceTensor x(dtype, {1, 1}, {0x1p20});
    LAUNCH(Mm, x, weight, out, kUseFp16);
    EXPECT_THAT(result(out), ElementsAre(dtype == ACL_BF16 ? 0x1p60 : INFINITY));
  }
}

TEST_P(Ggml, ConvolutionKeepsEveryBitOfAFloatWithMode0) {
  const DeviceTensor x(ACL_FLOAT, {1, 1, 2}, {1 + 0x1p-20, 2}, {{}, 0, ACL_FORMAT_NCL});
  const DeviceTensor weight(ACL_FLOAT, {1, 1, 1}, {2}, {{}, 0, ACL_FORMAT_NCL});
  const DeviceTensor out(ACL_FLOAT, {1, 1, 2}, {}, {{}, 0, ACL_FORMAT_NCL});
  LAUNCH(Convolution, x, weight, nullptr, ints({1}), ints({0}), ints({1}), true, ints({0}), 1, out, 0);
  EXPECT_THAT(result(out), ElementsAre(2 + 0x1p-19, 4));
}

TEST_P(Ggml, Int4WeightsHaveStridesInElementsAndTheirScalesBehindThem) {
  constexpr int64_t kDepth = 64;
  // Two columns: the nibbles 1 and 2 in turn, then -1 throughout. After them, the halves 1, 2, 1 and 0.5.
  Values bytes(kDepth / 2, 0x21);
  bytes.resize(kDepth, 0xFF);
  bytes.insert(bytes.end(), {0, 0x3C, 0, 0x40, 0, 0x3C, 0, 0x38});
  const DeviceTensor stored(ACL_UINT8, {std::ssize(bytes)}, bytes);
  Values row(kDepth, 0);
  row[0] = row[33] = 1;
  const DeviceTensor x(ACL_FLOAT16, {1, kDepth}, row);
  const DeviceTensor out(ACL_FLOAT16, {1, 2});
  LAUNCH(WeightQuantBatchMatmulV2, x, view(stored.address(), ACL_INT4, {kDepth, 2}, {{1, kDepth}}),
         view(stored.address(), ACL_FLOAT16, {2, 2}, {{1, 2}, kDepth / 2}), nullptr, nullptr, nullptr, nullptr, 32,
         out);
  EXPECT_THAT(result(out), ElementsAre(1 * 1 + 2 * 2, -1 - 0.5));
}

TEST_P(Ggml, StorageShapeLeavesOutTheOffset) {
  const DeviceTensor x(ACL_FLOAT, {6}, {1, 2, 3, 4, 5, 6});
  LAUNCH(InplaceCopy, view(x.address(), ACL_FLOAT, {2}, {{1}}), view(x.address(), ACL_FLOAT, {2}, {{1}, 4}));
  EXPECT_THAT(result(x), ElementsAre(5, 6, 3, 4, 5, 6));
}

// Its max pooling takes too little of the pool for the padded input, so a workspace would lie inside that.
TEST_P(Ggml, PadsIntoTheMemoryThatAWorkspaceWouldGet) {
  const DeviceTensor x(ACL_FLOAT, {2}, {1, 2});
  const DeviceTensor out(ACL_FLOAT, {5});
  const OwnedTensor padded = view(pool.base, ACL_FLOAT, {5}, {{1}});
  LAUNCH(ConstantPadNd, x, ints({0, 3}), scalar(-7), padded);
  LAUNCH(InplaceCopy, out, padded);
  EXPECT_THAT(result(out), ElementsAre(1, 2, -7, -7, -7));
}

TEST_P(Ggml, TensorThatOverrunsIntoTheWorkspaceIsAFinding) {
  const DeviceTensor x(ACL_FLOAT, {1, 1, 1, 2}, {1, 2}, {{4, 4, 4, 2}});  // Its stride takes a workspace.
  const DeviceTensor angles(ACL_FLOAT, {1, 1, 1, 2}, {0, 0});
  LAUNCH(RotaryPositionEmbedding, x, angles, angles, 0, view(pool.base, ACL_FLOAT, {1, 1, 1, 2}, {{2, 2, 2, 1}}));
  const bool checks = *GetParam() == '1';
  EXPECT_EQ(aclrtSynchronizeStream(npu.stream), checks ? 507035 : 0);
  if (checks) {
    EXPECT_THAT(recent_message(), testing::HasSubstr("out and workspace overlap"));
  }
}

// It describes rows of halves as floats when it sets rows of floats from them.
TEST(GgmlMistake, InputAtAnOddAddressIsReadUnlessTheCheckerIsOn) {
  for (const char* check : {"0", "1"}) {
    const ScopedVariable checking("OPAPI_CHECK", check);
    Npu npu;
    const DeviceTensor bytes(ACL_UINT8, {10}, {9, 9, 0, 0, 0x80, 0x3F, 0, 0, 0, 0x40});
    const DeviceTensor out(ACL_FLOAT, {2});
    const OwnedTensor floats = view(static_cast<char*>(bytes.address()) + 2, ACL_FLOAT, {2}, {{1}});
    if (*check == '1') {
      EXPECT_TRUE(refused(ACLNN(npu, InplaceCopy, out, floats), 161002, {"src must be aligned to 4 bytes"}));
    } else {
      ASSERT_TRUE(succeeded(ACLNN(npu, InplaceCopy, out, floats)));
      EXPECT_THAT(out.values(), ElementsAre(1, 2));
    }
  }
}

// It counts the statistics in elements where it means bytes, so rstd starts inside the mean.
TEST(GgmlMistake, GroupNormWritesItsStatisticsOverEachOther) {
  Npu npu;
  const DeviceTensor x(ACL_FLOAT, {1, 1, 1, 2}, {1, 5});
  const DeviceTensor out(ACL_FLOAT, {1, 1, 1, 2});
  const DeviceTensor bytes(ACL_UINT8, {6}, {9, 9, 9, 9, 9, 9});
  const auto statistic = [&](int at) {
    return view(static_cast<char*>(bytes.address()) + at, ACL_FLOAT, {1, 1}, {{1, 1}});
  };
  ASSERT_TRUE(
      succeeded(ACLNN(npu, GroupNorm, x, nullptr, nullptr, 1, 1, 2, 1, 1e-12, out, statistic(0), statistic(1))));
  EXPECT_THAT(out.values(), ElementsAre(-1, 1));
}

// The sum and its norm are fused, but the allocator has already let the norm work in place.
TEST(GgmlMistake, AddRmsNormWritesItsResultOverItsSum) {
  Npu npu;
  for (const int64_t step : {1, 2}) {
    const DeviceTensor x(ACL_FLOAT, {1, 2}, {1, -1}, {{2 * step, step}});
    const DeviceTensor gamma(ACL_FLOAT, {2}, {3, 5});
    const DeviceTensor rstd(ACL_FLOAT, {1, 1});
    ASSERT_TRUE(succeeded(ACLNN(npu, AddRmsNorm, x, x, gamma, 0, x, rstd, x)));
    EXPECT_THAT(x.values(), ElementsAre(3, -5));
  }
}

TEST(GgmlMistake, OutputAtAnOddAddressGetsItsElementsAndKeepsItsGaps) {
  Npu npu;
  const DeviceTensor x(ACL_INT16, {2}, {0x0201, 0x0403});
  const DeviceTensor bytes(ACL_UINT8, {8}, Values(8, 9));
  ASSERT_TRUE(
      succeeded(ACLNN(npu, InplaceCopy, view(static_cast<char*>(bytes.address()) + 1, ACL_INT16, {2}, {{2}}), x)));
  EXPECT_THAT(bytes.values(), ElementsAre(9, 1, 2, 9, 9, 3, 4, 9));
}

TEST_P(Ggml, RmsNormRunsInPlaceWithAnRstdOfLowerRank) {
  const DeviceTensor x(ACL_FLOAT, {1, 1, 2, 2}, {2, -2, 4, 4});
  const DeviceTensor gamma(ACL_FLOAT, {2}, {1, 1});
  const DeviceTensor rstd(ACL_FLOAT, {1, 1, 2});
  LAUNCH(RmsNorm, x, gamma, 0, OwnedTensor(x.describe()), rstd);
  EXPECT_THAT(result(x), ElementsAre(1, -1, 1, 1));
  EXPECT_THAT(result(rstd), ElementsAre(0.5, 0.25));
}

TEST_P(Ggml, RotatesContiguousRowsInPlace) {
  const DeviceTensor x(ACL_FLOAT, {1, 1, 2, 2}, {1, 2, 3, 4});
  const DeviceTensor cos(ACL_FLOAT, {1, 1, 1, 2}, {0, 0});
  const DeviceTensor sin(ACL_FLOAT, {1, 1, 1, 2}, {1, 1});
  LAUNCH(RotaryPositionEmbedding, x, cos, sin, 1, OwnedTensor(x.describe()));
  EXPECT_THAT(result(x), ElementsAre(-2, 1, -4, 3));
}

TEST_P(Ggml, GraphOfAttentionFollowsAMaskThatHasNoStrideAcrossHeads) {
  Values tokens(16, 1);
  tokens.resize(32, 3);
  const DeviceTensor query(ACL_FLOAT16, {1, 1, 2, 16});
  const DeviceTensor cache(ACL_FLOAT16, {1, 2, 1, 16}, tokens);
  const DeviceTensor mask(ACL_FLOAT16, {2}, {0, -INFINITY});
  const DeviceTensor out(ACL_FLOAT16, {1, 1, 2, 16});
  aclmdlRI graph = nullptr;
  ASSERT_EQ(aclmdlRICaptureBegin(npu.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 0);
  launch(attention(query, list({&cache}), list({&cache}),
                   view(mask.address(), ACL_FLOAT16, {1, 2, 1, 2}, {{2, 0, 2, 1}}), {2, 1}, out),
         aclnnFusedInferAttentionScoreV2, npu.stream);
  ASSERT_EQ(aclmdlRICaptureEnd(npu.stream, &graph), 0);
  EXPECT_THAT(result(out), Each(0));
  ASSERT_EQ(aclmdlRIExecuteAsync(graph, npu.stream), 0);
  EXPECT_THAT(result(out), Each(1));
  ASSERT_EQ(aclrtMemset(mask.address(), 4, 0, 4) | aclmdlRIExecuteAsync(graph, npu.stream), 0);
  EXPECT_THAT(result(out), Each(2));
  EXPECT_EQ(aclmdlRIDestroy(graph), 0);
}

TEST_P(Ggml, ResetsTheDeviceBeforeItDestroysStreamsAndPools) {
  {
    const Pool other;
    aclrtStream stream = nullptr;
    ASSERT_EQ(aclrtCreateStream(&stream), 0);
    ASSERT_EQ(aclrtSynchronizeDevice() | aclrtResetDevice(0), 0);
    EXPECT_EQ(aclrtDestroyStream(stream), 0) << recent_message();
  }
  EXPECT_EQ(aclrtSetDevice(0), 0);
}

TEST_P(Ggml, CopiesToAPeerOnTheSourcesStream) {
  const DeviceTensor source(ACL_FLOAT, {2}, {1, 2});
  ASSERT_EQ(aclrtSetDevice(1), 0);
  {
    const DeviceTensor target(ACL_FLOAT, {2});
    for (int turn = 0; turn < 2; ++turn) {
      LAUNCH_ON(nullptr, InplaceAdds, target, scalar(1), scalar(1));
      ASSERT_EQ(aclrtSynchronizeStream(nullptr), 0);
      // It enables access before every copy.
      ASSERT_EQ(aclrtDeviceEnablePeerAccess(0, 0) | aclrtSetDevice(0) | aclrtDeviceEnablePeerAccess(1, 0), 0);
      LAUNCH(InplaceMul, source, source);
      ASSERT_EQ(aclrtMemcpyAsync(target.address(), 8, source.address(), 8, ACL_MEMCPY_DEVICE_TO_DEVICE, npu.stream), 0);
      ASSERT_EQ(aclrtSynchronizeStream(npu.stream) | aclrtSetDevice(1), 0) << recent_message();
    }
    EXPECT_THAT(target.values(), ElementsAre(1, 16));
  }
  EXPECT_EQ(aclrtResetDeviceForce(1) | aclrtSetDevice(0), 0);
}

}  // namespace
}  // namespace opapi::test
