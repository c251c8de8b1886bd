// What each chip refuses, faults on or passes in silence, and the temporary space that the library asks for.
#include "aicore/rows/table.h"
#include "tikicpulib.h"
#include "tiling/tiling_api.h"

namespace opapi::test {
namespace {

using enum RoundMode;
using enum SELMODE;

// A call, and words of the message that it must bring. Without words, it must bring none.
struct Verdict {
  const char* call;
  FunctionRef<void()> run;
  std::string words;
};

#define VERDICT(call, words)    \
  Verdict {                     \
#call, [&] { call; }, words \
  }

class Rules : public testing::Test {
 protected:
  ~Rules() override { GmFree(memory); }

  // The status and the message of a kernel whose first 16 KiB of UB hold zeros.
  std::string outcome_of(FunctionRef<void()> run) {
    gm.SetGlobalBuffer(memory);
    const auto kernel = [&](float* /*memory*/) {
      Duplicate(f, 0, 4096);
      PipeBarrier<PIPE_ALL>();
      run();
    };
    const int32_t status = ICPU_RUN_KF(kernel, 1, memory);
    const char* const message = aclGetRecentErrMsg();
    return concat(status, " ", message == nullptr ? "" : message);
  }

  void expect_on(const char* soc, std::initializer_list<Verdict> verdicts) {
    with_chip(soc, [&] {
      for (const Verdict& verdict : verdicts) {
        const std::string outcome = outcome_of(verdict.run);
        if (verdict.words.empty()) {
          EXPECT_EQ(outcome, "0 ") << verdict.call;
        } else {
          EXPECT_THAT(outcome, AllOf(testing::StartsWith("507035 "), HasSubstr(verdict.words))) << verdict.call;
        }
      }
    });
  }

  // Without the checker, each call passes.
  void expect_findings(std::initializer_list<Verdict> verdicts) {
    for (const Verdict& verdict : verdicts) EXPECT_EQ(outcome_of(verdict.run), "0 ") << verdict.call;
    {
      const ScopedVariable checking("OPAPI_CHECK", "1");
      expect_on("Ascend910B3", verdicts);
    }
    reread_environment();
  }

  static void take_ub(TPipe& pipe, uint32_t bytes) {
    TBuf<> buffer;
    pipe.InitBuffer(buffer, bytes);
    Duplicate(buffer.Get<float>(), 7, static_cast<int32_t>(bytes / sizeof(float)));
  }

  void store(const LocalTensor<float>& tensor) {
    PipeBarrier<PIPE_ALL>();
    DataCopy(gm, tensor, 128);
  }

  float* const memory = static_cast<float*>(GmAlloc(1024));
  GlobalTensor<float> gm;
  const LocalTensor<float> f{TPosition::VECCALC, 0, 4096};
  const LocalTensor<float> g = f[1024];
  const LocalTensor<float> work = f[2048];
  const LocalTensor<uint8_t> bytes = work.ReinterpretCast<uint8_t>();
  const LocalTensor<half> h = g.ReinterpretCast<half>();
  const LocalTensor<bfloat16_t> bf = g.ReinterpretCast<bfloat16_t>();
  const LocalTensor<int8_t> i8 = g.ReinterpretCast<int8_t>();
  const LocalTensor<int32_t> i32 = g.ReinterpretCast<int32_t>();
  const LocalTensor<uint32_t> offsets = work.ReinterpretCast<uint32_t>();
};

TEST_F(Rules, TheRunningChipRefusesTypesModesAndCalls) {
  expect_on(
      "Ascend910B3",
      {
          VERDICT(Add(bf, bf, bf, 8),
                  "Add got bfloat16_t, but on the Ascend910B it takes half, float, int16_t, int32_t"),
          VERDICT(Divs(f, f, 2.0F, 64), "lacks the call"),
          VERDICT(Scatter(f, g, offsets, 0, 8), "lacks the call"),
          VERDICT(Brcb(i8, i8[256], 1, {}), "takes 16-bit types, 32-bit types"),
          VERDICT(Gather(i8, i8, offsets, 0, 8), "takes 16-bit types, 32-bit types"),
          VERDICT(Cast(i8, f, CAST_RINT, 8), "Cast got float to int8_t, but"),
          VERDICT(Cast(i32, f, CAST_NONE, 8), "in mode NONE, but on the Ascend910B it takes float to int32_t (RINT"),
          VERDICT(Cast(bf, f, CAST_NONE, 8), "takes float to bfloat16_t (RINT FLOOR CEIL ROUND TRUNC)"),
          VERDICT(Cast(f, h, CAST_RINT, 8), "takes half to float (NONE)"),
          VERDICT(Cast(f, g, CAST_NONE, 8), "takes float to float (RINT"),
          VERDICT(Cast(f, f, CAST_NONE, 8), ""),
          VERDICT(Compare(bytes, i32, i32, CMPMODE::LT, 64), "in mode LT, but on the Ascend910B it takes int32_t (EQ)"),
          VERDICT(Compare(bytes, i32, i32, CMPMODE::EQ, 64), ""),
          VERDICT((DataCopyPad<float, PaddingMode::Compact>(gm, f, DataCopyExtParams{})), "lacks the call"),
          VERDICT(SetAtomicAdd<int64_t>(), "SetAtomicAdd got int64_t"),
      });
  expect_on("Ascend950", {
                             VERDICT(Add(bf, bf, bf, 8), ""),
                             VERDICT(Add(i8, i8, i8, 8), ""),
                             VERDICT(Add(i8, i8, i8, 8, 1, {}), "Add got int8_t with a mask"),
                             VERDICT(Compare(bytes, i32, i32, CMPMODE::LT, 64), ""),
                         });
  expect_on("Ascend310P3", {
                               VERDICT(DataCopyPad(gm, f, DataCopyExtParams{1, 4, 0, 0, 0}), "lacks the call"),
                               VERDICT(Cast(h, f, CAST_RINT, 8), "takes float to half (NONE ODD)"),
                           });
}

TEST_F(Rules, MisalignedOperandsAndWideFieldsFault) {
  const char* const misaligned = "misaligned operand: an operand starts at byte 12 of UB";
  const uint16_t lengths[] = {4, 4, 0, 0};
  expect_on("Ascend910B3", {
                               VERDICT(Abs(g, f[3], 8), misaligned),
                               VERDICT(Adds(f[3], g, 1.0F, 8, 1, {}), misaligned),
                               VERDICT(Duplicate(f[3], 1, 8), misaligned),
                               VERDICT(Cast(h, f[3], CAST_NONE, 8), misaligned),
                               VERDICT(Brcb(f[3], g, 1, {}), misaligned),
                               VERDICT(ReduceSum(g, f[3], work, 8), misaligned),
                               VERDICT(Tanh(g, f[3], 8), misaligned),
                               VERDICT(SoftMax(f[3], g, {}, SoftMaxShapeInfo{1, 8, 1, 8}), misaligned),
                               VERDICT(DataCopy(f[3], gm, 8), misaligned),
                               VERDICT(DataCopyPad(gm, f[3], DataCopyExtParams{1, 4, 0, 0, 0}), misaligned),
                               VERDICT(WholeReduceMax(f[3], g, 64, 1, 1, 1, 8), "not a multiple of 8"),
                               VERDICT(WholeReduceSum(f[3], g, 64, 1, 1, 1, 8), ""),
                               VERDICT(ReduceSum(f[3], g, work, 8), ""),
                               VERDICT(MrgSort(g, {f[2], f[10], f, f}, {lengths, false, 3, 1}), ""),
                               VERDICT(Abs(g, f[3], 0), ""),
                               VERDICT(WholeReduceSum(g, f, 64, 256, 1, 1, 0), "repeatTime must be 0 to 255, got 256"),
                               VERDICT(DataCopy(f, gm, DataCopyParams{4096, 1, 0, 0}), "blockCount must be 0 to 4095"),
                               VERDICT(DataCopyPad(f, gm, {1, 4, 0, 0, 0}, DataCopyPadExtParams<float>{true, 0, 9, 0}),
                                       "rightPadding"),
                           });
}

TEST_F(Rules, OverlapsAreFindings) {
  const char* const partly = "operands may overlap only exactly";
  expect_findings({
      VERDICT(Add(f[8], f, g, 128), partly),
      VERDICT(Adds(f[8], f, 1.0F, 296), partly),
      VERDICT(Adds(f, f[8], 1.0F, 64), partly),
      VERDICT(Abs(f[64], f, 64, 2, {}), partly),
      VERDICT(Cast(g, h, CAST_NONE, 128), partly),
      VERDICT(Atan(f, f, bytes, 128), "may not overlap the source"),
      VERDICT(Erf(g, work, bytes, 128), "temporary space at byte 8192 of UB may not overlap"),
      VERDICT(Add(f, f, f[64], 64), ""),
      VERDICT(Add(f, g, f, 64, 4, {1, 1, 1, 0, 8, 0}), ""),
      VERDICT(Add(f, f, f[32], 32, 4, {}), ""),
      VERDICT(Abs(f, f[64], 64, 2, {}), ""),
      VERDICT(Cast(h, g, CAST_NONE, 256), ""),
      VERDICT(Cast(g, h[256], CAST_NONE, 256), ""),
      VERDICT(Gelu(f, f, bytes, 128), ""),
  });
}

// The page forbids it, but operators that ship for the 910B do it.
TEST_F(Rules, TanhInPlaceIsAWarning) {
  {
    const ScopedVariable checking("OPAPI_CHECK", "1");
    reread_environment();
    EXPECT_THAT(outcome_of([&] { Tanh(f, f, bytes, 128); }),
                AllOf(testing::StartsWith("0 "), HasSubstr("may not overlap")));
  }
  reread_environment();
}

TEST_F(Rules, TemporarySpaceAndTailsAreFindings) {
  const LocalTensor<uint8_t> block(TPosition::VECCALC, 8192, 32);
  const auto with_ub_taken = [](uint32_t taken, FunctionRef<void()> run) {
    TPipe pipe;
    take_ub(pipe, taken);
    PipeBarrier<PIPE_ALL>();
    run();
  };
  const auto choose = [&] { Select(f, bytes, g, 1.0F, VSEL_TENSOR_SCALAR_MODE, 64); };
  expect_findings({
      VERDICT(Erf(f, g, block, 128), "needs at least 768 bytes, but sharedTmpBuffer has 32"),
      VERDICT(SoftMax(f, g, block, {}, {2, 64, 2, 64}), "too little temporary space"),
      VERDICT(with_ub_taken(192 << 10, [&] { Erf(f, g, 128); }), "InitBuffer has left 0"),
      VERDICT(with_ub_taken(191 << 10, [&] { Erf(f, g, 128); }), ""),
      VERDICT(with_ub_taken(192 << 10, choose), "overwrites the last 8192 bytes of UB"),
      VERDICT(with_ub_taken(185 << 10, choose), "overwrites the last 8192 bytes of UB"),
      VERDICT(with_ub_taken(184 << 10, choose), ""),
      VERDICT((Sigmoid(f, g, bytes, 128), store(work)), "Sigmoid"),
      VERDICT((ReduceSum(f, g, work, 64, 16, 8), store(work)), "ReduceSum"),
      VERDICT((ReduceMax(f, g, work, 1024), store(work)), "ReduceMax"),
      VERDICT((ReduceSum(f, g, work, 1024), store(work)), ""),  // The page: with a count, the 910B uses none.
      VERDICT(Compare(bytes, f, g, CMPMODE::LT, 10), "the last 10 of 10 elements are left out"),
      VERDICT(CompareScalar(bytes, f, 1.0F, CMPMODE::LT, 70), "the last 6 of 70"),
  });
}

KERNEL_TEST(Quirks, ShowInResults) {
  const auto ones = ub.filled<float>(128, 1);
  const auto bits = ub.filled<uint8_t>(32, 0);
  const auto scratch = ub.filled<float>(128, 7);
  const auto words = ub.filled<int32_t>(8, 6);
  Compare(bits, ones, ones, CMPMODE::EQ, 72);
  EXPECT_THAT(values_of(bits[7], 2), ElementsAre(255, 0));
  Sigmoid(ub.filled<float>(128), ones, scratch.ReinterpretCast<uint8_t>(), 128);
  EXPECT_THAT(values_of(scratch), testing::Each(testing::Ne(7)));
  And(words, words, ub.filled<int32_t>(8, 3), 4);
  EXPECT_THAT(values_of(words[1], 2), ElementsAre(2, 6));
}

// The numbers are those of the examples on the vendor's pages.
KERNEL_TEST(Quirks, ReciprocalsHaveEightBits) {
  const auto dst = ub.filled<half>(5);
  Reciprocal(dst, ub.with<half>({-7.152, -7.24, 1.771, -1.339, 4.473}), 5);
  EXPECT_THAT(values_of(dst), ElementsAre(half(-0.1396), half(-0.1382), half(0.5645), half(-0.748), half(0.2231)));
  Rsqrt(dst, ub.with<half>({0.8335, 2.2, 2.672, 2.312, 5.36}), 5);
  EXPECT_THAT(values_of(dst), ElementsAre(half(1.094), half(0.676), half(0.6113), half(0.6562), half(0.4316)));

  std::vector<float> values{0, -0.0F, INFINITY, -INFINITY, NAN, -4};
  for (const float exponent : random_values<float>(2000, -120, 120)) values.push_back(std::exp2(exponent));
  const Input<float> x = ub.with(values);
  const auto wide = ub.filled<float>(values.size());
  const auto count = static_cast<int32_t>(values.size());
  for (const bool takes_root : {false, true}) {
    takes_root ? Rsqrt(wide, x, count) : Reciprocal(wide, x, count);
    double worst = 0;
    for (int32_t at = 0; at < count; ++at) {
      const double exact = 1 / (takes_root ? std::sqrt(x.at(at)) : x.at(at));
      if (std::isnormal(exact)) worst = std::max(worst, std::abs(wide.GetValue(at) / exact - 1));
      ASSERT_TRUE(std::isnormal(exact) ? std::isnormal(wide.GetValue(at)) : is_close(wide.GetValue(at), exact, 0))
          << at;
    }
    EXPECT_THAT(worst, AllOf(testing::Gt(1e-3), testing::Lt(0x1p-8)));
  }
}

TEST(ScratchSizes, AreTheVendors) {
  const auto range = [](auto function, auto... arguments) {
    std::pair<uint32_t, uint32_t> sizes;
    function(arguments..., sizes.second, sizes.first, false);
    return sizes;
  };
  using testing::Pair;
  const ge::Shape row({1024});
  EXPECT_THAT(range(GetErfMaxMinTmpSize, row, 4, false), Pair(768, 3 * 4096));
  EXPECT_THAT(range(GetErfMaxMinTmpSize, row, 2, false), Pair(2048, 8 * 2048));
  EXPECT_THAT(range(GetSinMaxMinTmpSize, row, 4, true), Pair(512, 2 * 4096));
  EXPECT_THAT(range(GetSigmoidMaxMinTmpSize, ge::Shape({8}), 4, false), Pair(256, 256));
  EXPECT_THAT(range(GetLogMaxMinTmpSize, row, 4, false), Pair(0, 0));
  EXPECT_THAT(range(GetRmsNormMaxMinTmpSize, ge::Shape({1, 8, 64}), 4), Pair(288, 2080));
  EXPECT_EQ(GetSoftMaxMinTmpSize(ge::Shape({8, 128}), 4, false), 800);
  EXPECT_EQ(GetSoftMaxMaxTmpSize(ge::Shape({8, 128}), 4, false), 6400);
  EXPECT_EQ(GetSoftMaxMaxTmpSize(ge::Shape({1 << 20, 1 << 20}), 4, false), UINT32_MAX);
}

TEST_F(Rules, TheLeastSpaceThatATilingAsksForIsEnough) {
  const auto least_of = [&](auto function, auto... arguments) {
    uint32_t most = 0;
    uint32_t least = 0;
    function(arguments..., most, least, false);
    return LocalTensor<uint8_t>(TPosition::VECCALC, 16384, least);
  };
  const auto halves = f.ReinterpretCast<half>();
  for (const uint32_t eighths : random_values<uint32_t>(4, 1, 30)) {
    const uint32_t n = 16 * eighths;
    const ge::Shape shape({1, 1, n});
    const LocalTensor<uint8_t> for_softmax(TPosition::VECCALC, 16384, GetSoftMaxMinTmpSize(shape, 2, false));
    expect_findings({
        VERDICT(Lgamma(halves, h, least_of(GetLgammaMaxMinTmpSize, shape, 2, false), n), ""),
        VERDICT((Cos<float, true>(f, g, least_of(GetCosMaxMinTmpSize, shape, 4, true), n)), ""),
        VERDICT(Power(halves, h, h, least_of(GetPowerMaxMinTmpSize, shape, shape, false, 2, false), n), ""),
        VERDICT(SoftMax(halves, h, for_softmax, {}, {1, n, 1, n}), ""),
        VERDICT(RmsNorm(halves, h, h, least_of(GetRmsNormMaxMinTmpSize, shape, 2), half(1), {{1, 1, n, n}}), ""),
    });
  }
}

}  // namespace
}  // namespace opapi::test
