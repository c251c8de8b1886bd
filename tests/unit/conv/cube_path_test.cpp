// Which kernel a product takes, that it runs on the cube unit, and convolution in the cube's own formats.
#include "aclnnop/aclnn_batch_matmul.h"
#include "aclnnop/aclnn_convolution.h"
#include "aclnnop/aclnn_mm.h"
#include "aclnnop/aclnn_npu_format_cast.h"
#include "aclnnop/aclnn_trans_convolution_weight.h"
#include "conv/support.h"
#include "op_kernel/conv/conv.h"
#include "op_kernel/matmul/matmul.h"

namespace opapi::test {
namespace {

const Layout kVolumes{.format = ACL_FORMAT_NCDHW};

testing::AssertionResult ran_on(const Outcome& outcome, const std::string& unit, uint64_t key) {
  if (outcome.status != 0) return succeeded(outcome);
  const auto launch = testing::HasSubstr("on AI core (" + unit + "), tiling key " + std::to_string(key));
  return testing::Value(outcome.log, launch) ? testing::AssertionSuccess() : testing::AssertionFailure() << outcome.log;
}

// A convolution with a stride of 1 that keeps the size, on small integers. Shapes have five axes.
struct Layer {
  Layer(const Sizes& input_shape, const Sizes& weight_shape)
      : in(input_shape),
        kernel(weight_shape),
        out{in[0], kernel[0], in[2], in[3], in[4]},
        input(small_integers(in, 2, 1)),
        weight(small_integers(kernel, 1, 2)),
        bias(small_integers({kernel[0]}, 3, 3)) {}

  int64_t groups() const { return in[1] / kernel[1]; }

  Values expected() const {
    Values results;
    std::vector<Sizes> taps;
    for (int64_t tap = 0; tap < count_of(kernel); ++tap) taps.push_back(position(tap, kernel));
    for (int64_t at = 0; at < count_of(out); ++at) {
      const Sizes o = position(at, out);
      const int64_t depth = count_of(kernel) / kernel[0];
      double sum = bias[o[1]];
      for (int64_t tap = o[1] * depth; tap < (o[1] + 1) * depth; ++tap) {
        const Sizes& k = taps[tap];
        int64_t source = o[0] * in[1] + o[1] / (kernel[0] / groups()) * kernel[1] + k[1];
        bool inside = true;
        for (int axis = 2; axis < 5; ++axis) {
          const int64_t element = o[axis] + k[axis] - kernel[axis] / 2;
          inside = inside && element >= 0 && element < in[axis];
          source = source * in[axis] + element;
        }
        if (inside) sum += input[source] * weight[tap];
      }
      results.push_back(sum);
    }
    return results;
  }

  Outcome run(Npu& npu, aclTensor* x, aclTensor* w, aclTensor* b, aclTensor* y) const {
    return ACLNN(npu, Convolution, x, w, b, ints({1, 1, 1}), ints({kernel[2] / 2, kernel[3] / 2, kernel[4] / 2}),
                 ints({1, 1, 1}), false, ints({0, 0, 0}), groups(), y, 0);
  }

  Outcome run_plain(Npu& npu) const {
    const DeviceTensor y(ACL_FLOAT, out, {}, kVolumes);
    const Outcome outcome =
        run(npu, DeviceTensor(ACL_FLOAT, in, input, kVolumes), DeviceTensor(ACL_FLOAT, kernel, weight, kVolumes),
            DeviceTensor(ACL_FLOAT, {kernel[0]}, bias), y);
    EXPECT_EQ(y.values(), expected());
    return outcome;
  }

  static Sizes position(int64_t index, const Sizes& shape) {
    Sizes result(shape.size());
    for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) result[axis] = index % shape[axis];
    return result;
  }

  Sizes in;
  Sizes kernel;
  Sizes out;
  Values input;
  Values weight;
  Values bias;
};

// Memory of the storage shape, and a handle that sees it as the plain shape in a private format.
struct FractalTensor {
  FractalTensor(aclDataType dtype, aclFormat format, const Sizes& shape, const Sizes& stored, const Values& values = {})
      : storage(dtype, stored, values),
        handle(aclCreateTensor(shape.data(), shape.size(), dtype, nullptr, 0, format, stored.data(), stored.size(),
                               storage.address())) {}

  DeviceTensor storage;
  Owned<aclTensor, aclDestroyTensor> handle;
};

// Element i of the plain shape goes to place(its position).
template <class Place>
Values rearranged(const Values& values, const Sizes& shape, const Sizes& stored, const Place& place) {
  Values result(count_of(stored));
  for (int64_t at = 0; at < count_of(shape); ++at) result[place(Layer::position(at, shape))] = values[at];
  return result;
}

Values as_ndc1hwc0(const Values& values, const Sizes& shape, const Sizes& s) {
  return rearranged(values, shape, s, [&](const Sizes& p) {
    return ((((p[0] * s[1] + p[2]) * s[2] + p[1] / 16) * s[3] + p[3]) * s[4] + p[4]) * 16 + p[1] % 16;
  });
}

TEST(CubePath, MatmulRunsMmadAndFixpipe) {
  const ScopedVariable watch("OPAPI_CHECK", "all");
  Npu npu;
  for (const auto& [rows, key] : {std::pair{40, kernels::kMatmulTiled}, {1, kernels::kMatmulFewRows}}) {
    const DeviceTensor left(ACL_FLOAT16, {rows, 50}, Values(rows * 50L, 2));
    const DeviceTensor right(ACL_FLOAT16, {50, 30}, Values(1500, 3));
    const DeviceTensor out(ACL_FLOAT16, {rows, 30});
    const Outcome outcome = ACLNN(npu, Mm, left, right, out, 0);
    EXPECT_TRUE(ran_on(outcome, "cube", key));
    EXPECT_THAT(outcome.log, testing::ContainsRegex(" M [1-9][0-9]*, FIX [1-9]"));
    EXPECT_THAT(out.values(), testing::Each(300));
  }
}

TEST(CubePath, SmallMembersOfABatchShareTiles) {
  constexpr int64_t kMembers = 150;
  Npu npu;
  for (const auto& [rows, depth, cols] : {std::tuple{3, 3, 1}, {2, 40, 1}, {1, 6, 5}, {9, 7, 18}}) {
    const Values a = small_integers({kMembers, rows, depth}, 2, 1);
    const Values b = small_integers({kMembers, depth, cols}, 2, 2);
    Values sums(kMembers * rows * cols);
    for (int64_t at = 0; at < std::ssize(sums); ++at) {
      for (int64_t k = 0; k < depth; ++k) {
        sums[at] += a[at / cols * depth + k] * b[(at / cols / rows * depth + k) * cols + at % cols];
      }
    }
    const DeviceTensor left(ACL_BF16, {kMembers, rows, depth}, a);
    const DeviceTensor right(ACL_BF16, {kMembers, depth, cols}, b);
    const DeviceTensor out(ACL_BF16, {kMembers, rows, cols});
    EXPECT_TRUE(ran_on(ACLNN(npu, BatchMatMul, left, right, out, 0), "cube", kernels::kMatmulSmallMembers));
    EXPECT_EQ(out.values(), sums);
  }
}

TEST(CubePath, EachConvolutionKernelWorksOnItsOwnUnit) {
  const ScopedVariable watch("OPAPI_CHECK", "all");
  Npu npu;
  const struct {
    Sizes input;
    Sizes weight;
    bool is_on_cube;
    uint64_t key;
  } rows[] = {
      {{2, 5, 3, 6, 7}, {7, 5, 3, 3, 3}, true, kernels::kConvTiled},
      {{1, 6, 1, 9, 9}, {9, 2, 1, 3, 3}, true, kernels::kConvSmallGroups},
      {{1, 3, 1, 9, 9}, {3, 1, 1, 3, 3}, false, kernels::kConvSingleFilters},
      {{2, 21, 1, 9, 9}, {21, 1, 1, 3, 3}, false, kernels::kConvDepthwise},
  };
  for (const auto& row : rows) {
    const Outcome outcome = Layer(row.input, row.weight).run_plain(npu);
    EXPECT_TRUE(ran_on(outcome, row.is_on_cube ? "cube" : "vector", row.key));
    EXPECT_THAT(outcome.log, testing::ContainsRegex(row.is_on_cube ? " M [1-9]" : " V [1-9]"));
    EXPECT_THAT(outcome.log, testing::Not(testing::ContainsRegex(row.is_on_cube ? " V [1-9]" : " M [1-9]")));
  }
}

// The other terms are small integers, so the sums that the outlier meets only through zeros stay exact.
TEST(CubePath, AnOutlierUnderZeroWeightsChangesNothing) {
  Npu npu;
  Layer layer({1, 64, 1, 20, 20}, {64, 64, 1, 3, 3});
  constexpr int64_t kChannel = 5;
  constexpr int64_t kPixel = 9 * 20 + 10;
  layer.input[kChannel * 400 + kPixel] = -1e9;
  for (int64_t filter = 0; filter < 64; ++filter) {
    for (int64_t tap = 0; tap < 9; ++tap) layer.weight[(filter * 64 + kChannel) * 9 + tap] = tap == 4;
  }
  const DeviceTensor out(ACL_FLOAT, layer.out, {}, kVolumes);
  ASSERT_TRUE(succeeded(layer.run(npu, DeviceTensor(ACL_FLOAT, layer.in, layer.input, kVolumes),
                                  DeviceTensor(ACL_FLOAT, layer.kernel, layer.weight, kVolumes),
                                  DeviceTensor(ACL_FLOAT, {64}, layer.bias), out)));
  const Values results = out.values();
  const Values expected = layer.expected();
  for (size_t at = 0; at < results.size(); ++at) {
    ASSERT_NEAR(results[at], expected[at], at % 400 == kPixel ? 4 * 0x1p-23 * 1e9 : 0) << at;
  }
}

TEST(CubePath, Img2colTakesNoWorkspace) {
  Npu npu;
  const Outcome outcome = Layer({1, 31, 1, 16, 16}, {32, 31, 1, 3, 3}).run_plain(npu);
  EXPECT_TRUE(ran_on(outcome, "cube", kernels::kConvTiled));
  EXPECT_EQ(outcome.workspace, 0);
}

TEST(FractalConvolution, TakesNdc1hwc0WithAFractalZ3dFilter) {
  const Layer layer({2, 19, 3, 4, 5}, {18, 19, 3, 1, 3});
  const Sizes maps{2, 3, 2, 4, 5, 16};
  const Sizes filters{18, 2, 16, 16};
  const Values weights = rearranged(layer.weight, layer.kernel, filters, [](const Sizes& p) {
    return (((p[2] * 2 + p[1] / 16) * 3 + p[4]) * 32 + p[0]) * 16 + p[1] % 16;
  });
  for (const auto& [dtype, bias_dtype] : {std::pair{ACL_FLOAT16, ACL_FLOAT16}, {ACL_BF16, ACL_FLOAT}}) {
    Npu npu;
    const FractalTensor x(dtype, ACL_FORMAT_NDC1HWC0, layer.in, maps, as_ndc1hwc0(layer.input, layer.in, maps));
    const FractalTensor w(dtype, ACL_FRACTAL_Z_3D, layer.kernel, filters, weights);
    const FractalTensor y(dtype, ACL_FORMAT_NDC1HWC0, layer.out, maps, Values(count_of(maps), 7));
    const DeviceTensor bias(bias_dtype, {18}, layer.bias);
    EXPECT_TRUE(ran_on(layer.run(npu, x.handle, w.handle, bias, y.handle), "cube", kernels::kConvTiled));
    EXPECT_EQ(y.storage.values(), as_ndc1hwc0(layer.expected(), layer.out, maps));

    const FractalTensor wrong(dtype, ACL_FORMAT_NDC1HWC0, layer.in, {2, 2, 3, 4, 5, 16});
    EXPECT_TRUE(refused(layer.run(npu, wrong.handle, w.handle, bias, y.handle), 161002,
                        {"input", "storage shape [2, 3, 2, 4, 5, 16]"}));
  }
}

TEST(FractalConvolution, ReadsWhatTransConvolutionWeightWrote) {
  Npu npu("Ascend310P3");
  uint64_t size = 0;
  ASSERT_EQ(aclnnCalculateConvolutionWeightSize(ints({2, 4, 8, 8}), false, 1, ACL_FLOAT16, &size), 0);
  EXPECT_EQ(size, 16384);

  const Layer layer({1, 4, 1, 5, 6}, {2, 4, 1, 3, 3});
  const DeviceTensor memory(ACL_FLOAT16, {9, 1, 16, 16});
  const DeviceTensor weight(memory, {2, 4, 3, 3}, {.format = ACL_FORMAT_NCHW});
  const DeviceTensor out(ACL_FLOAT16, {1, 2, 5, 6}, {}, {.format = ACL_FORMAT_NCHW});
  const DeviceTensor plain(ACL_FLOAT, {2, 4, 3, 3}, layer.weight);
  ASSERT_TRUE(succeeded(ACLNN(npu, TransConvolutionWeight, plain, false, 1, weight)));
  const DeviceTensor input(ACL_FLOAT16, {1, 4, 5, 6}, layer.input, {.format = ACL_FORMAT_NCHW});
  const DeviceTensor bias(ACL_FLOAT16, {2}, layer.bias);
  EXPECT_TRUE(succeeded(ACLNN(npu, Convolution, input, weight, bias, ints({1, 1}), ints({1, 1}), ints({1, 1}), false,
                              ints({0, 0}), 1, out, 0)));
  EXPECT_EQ(out.values(), layer.expected());
}

TEST(NpuFormatCast, CalculatesSizeAndFormat) {
  const struct {
    const char* soc;
    aclDataType dtype;
    Sizes shape;
    aclFormat from;
    int to;
    int additional;
    Sizes stored;  // Empty for a refusal.
    int actual;
    int status = 0;
  } rows[] = {
      {"Ascend910B3", ACL_FLOAT16, {2, 19, 3, 4, 5}, ACL_FORMAT_NCDHW, 32, -1, {2, 3, 2, 4, 5, 16}, 32},
      {"Ascend910B3", ACL_FLOAT, {3, 1, 3, 19, 18}, static_cast<aclFormat>(31), 33, -1, {27, 2, 16, 8}, 33},
      {"Ascend910B3", ACL_INT8, {2, 4, 5, 33}, ACL_FORMAT_NHWC, 3, ACL_INT8, {2, 2, 4, 5, 32}, 3},
      {"Ascend910B3", ACL_FLOAT16, {2, 4, 5, 3}, ACL_FORMAT_NC1HWC0, 0, -1, {2, 4, 5, 3}, 0},
      {"Ascend950", ACL_INT32, {64, 128}, ACL_FORMAT_ND, 29, ACL_FLOAT16, {8, 4, 16, 16}, 50},
      {"Ascend950", ACL_FLOAT16, {2, 4, 5, 3}, ACL_FORMAT_NCHW, 3, -1, {}, 0, 361001},
      {"Ascend910B3", ACL_FLOAT16, {4, 5}, ACL_FORMAT_ND, 3, -1, {}, 0, 361001},
      {"Ascend910B3", ACL_FLOAT, {1, 1, 1, 2}, ACL_FORMAT_NCHW, 0, ACL_FLOAT16, {}, 0, 361001},
      {"Ascend910B3", ACL_FLOAT16, {0, 5}, ACL_FORMAT_ND, 29, -1, {}, 0, 361001},
      {"Ascend310P3", ACL_FLOAT16, {4, 5}, ACL_FORMAT_ND, 29, -1, {}, 0, 361001},
      {"Ascend910B3", ACL_INT64, {4, 5}, ACL_FORMAT_ND, 29, ACL_FLOAT16, {}, 0, 161002},
      {"Ascend910B3", ACL_FLOAT16, {4, 5}, ACL_FORMAT_ND, 29, ACL_DOUBLE, {}, 0, 161002},
  };
  for (const auto& row : rows) {
    Npu npu(row.soc);
    const DeviceTensor source(row.dtype, row.shape, {}, {.format = row.from});
    int64_t* shape = nullptr;
    uint64_t rank = 0;
    int format = 0;
    const auto ask = [&](uint64_t*, aclOpExecutor**) {
      return aclnnNpuFormatCastCalculateSizeAndFormat(source, row.to, row.additional, &shape, &rank, &format);
    };
    const Outcome outcome = npu.call(ask, [](void*, uint64_t, aclOpExecutor*, aclrtStream) { return 0; });
    EXPECT_EQ(outcome.status, row.status);
    EXPECT_EQ(outcome.message.empty(), row.status != 161002) << outcome.message;
    EXPECT_EQ(outcome.log.find("[error]") == std::string::npos, row.status != 161002) << outcome.log;
    EXPECT_EQ(Sizes(shape, shape + rank), row.stored);
    EXPECT_EQ(format, row.actual);
    delete[] shape;
  }
}

}  // namespace
}  // namespace opapi::test
