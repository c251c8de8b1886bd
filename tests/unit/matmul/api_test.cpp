// The Matmul API and its tiling, against plain loops.
#include "lib/matmul_intf.h"
#include "matmul/matrices.h"
#include "tiling/matmul_tiling.h"

namespace opapi::test {
namespace {

template <class T, CubeFormat kFormat = CubeFormat::ND, TPosition kPosition = TPosition::GM>
using Of = MatmulType<kPosition, kFormat, T>;
template <class T, LayoutMode kLayout>
using Batched = MatmulType<TPosition::GM, CubeFormat::ND, T, false, kLayout>;
using Plain = MatmulImpl<Of<half>, Of<half>, Of<float>>;

constexpr int kM = 40;
constexpr int kN = 70;
constexpr int kK = 50;

TCubeTiling tiling_of(int m = kM, int n = kN, int k = kK) {
  return {1, m, n, k, k, m, n, k, 16, 32, 32, 1, 1, 1, 1, 1};
}

class MatmulApi : public testing::Test {
 protected:
  template <class Object>
  void prepare(Object& mm, const TCubeTiling& tiling = tiling_of()) {
    mm.Init(&tiling);
    mm.SetTensorA(global(a_halves));
    mm.SetTensorB(global(b_halves));
  }

  const Dense a{kM, kK, 1};
  const Dense b{kK, kN, 2};
  const Dense bias{1, kN, 3};
  const Dense product = a * b;
  std::vector<half> a_halves = a.as<half>();
  std::vector<half> b_halves = b.as<half>();
  std::vector<float> bias_floats = bias.as<float>();
  std::vector<float> c = std::vector<float>(kM * kN);
};

template <class T, CubeFormat kFormat>
void expect_each_transposition(const Dense& a, const Dense& b) {
  using Sum = typename GetMmDstType<T>::Type;
  const auto stored = [](const Dense& matrix, bool transposed) {
    const Dense turned = transposed ? matrix.transposed() : matrix;
    return kFormat == CubeFormat::NZ ? turned.as_nz<T>() : turned.as<T>();
  };
  for (int turns = 0; turns < 4; ++turns) {
    std::vector<T> left = stored(a, turns / 2);
    std::vector<T> right = stored(b, turns % 2);
    std::vector<Sum> out(a.rows * b.cols);
    on_cube([&] {
      const TCubeTiling tiling = tiling_of(a.rows, b.cols, a.cols);
      MatmulImpl<Of<T, kFormat>, Of<T, kFormat>, Of<Sum>> mm;
      mm.Init(&tiling);
      mm.SetTensorA(global(left), turns / 2);
      mm.SetTensorB(global(right), turns % 2);
      mm.IterateAll(global(out));
    });
    EXPECT_EQ(widened(out), (a * b).values) << "transpositions " << turns;
  }
}

TEST_F(MatmulApi, ReadsEachTypeFormatAndTransposition) {
  expect_each_transposition<half, CubeFormat::ND>(Dense(200, 9, 1), Dense(9, 210, 2));
  expect_each_transposition<bfloat16_t, CubeFormat::NZ>(Dense(5, 300, 1), Dense(300, 17, 2));
  expect_each_transposition<float, CubeFormat::NZ>(a, b);
  expect_each_transposition<int8_t, CubeFormat::ND>(a, b);
  expect_each_transposition<int8_t, CubeFormat::NZ>(a, b);
}

TEST_F(MatmulApi, VectorCoresShareAProductAsTheTilingCutsIt) {
  matmul_tiling::MultiCoreMatmulTiling host;
  host.SetDim(6);
  host.SetAType(matmul_tiling::TPosition::GM, matmul_tiling::CubeFormat::ND, matmul_tiling::DataType::DT_FLOAT16);
  host.SetBType(matmul_tiling::TPosition::GM, matmul_tiling::CubeFormat::ND, matmul_tiling::DataType::DT_FLOAT16);
  host.SetOrgShape(kM, kN, kK);
  host.EnableBias(true);
  TCubeTiling tiling;
  ASSERT_EQ(host.GetTiling(tiling), 0);
  ASSERT_GT(tiling.usedCoreNum, 2);
  const auto kernel = [&] {
    TPipe pipe;
    Matmul<Of<half>, Of<half>, Of<float>> mm;
    REGIST_MATMUL_OBJ(&pipe, nullptr, mm, &tiling);
    EXPECT_EQ(g_coreType, AIV);
    if (GetBlockIdx() >= tiling.usedCoreNum) return;
    const int down = DivCeil(kM, tiling.singleCoreM);
    const int row = GetBlockIdx() % down * tiling.singleCoreM;
    const int col = GetBlockIdx() / down * tiling.singleCoreN;
    mm.SetTail(std::min(tiling.singleCoreM, kM - row), std::min(tiling.singleCoreN, kN - col));
    mm.SetTensorA(global(a_halves)[row * kK]);
    mm.SetTensorB(global(b_halves)[col]);
    mm.SetBias(global(bias_floats)[col]);
    mm.IterateAll(global(c)[row * kN + col], 1);
  };
  aicore::launch_mixed({.blocks = 3}, 2, kernel, kernel);
  EXPECT_EQ(widened(c), (product + bias).values);
}

TEST_F(MatmulApi, BlocksReachUbInTheOrderOfTheTiling) {
  for (const bool is_async : {false, true}) {
    TCubeTiling tiling = tiling_of();
    tiling.iterateOrder = is_async;
    const auto kernel = [&] {
      Matmul<Of<half, CubeFormat::ND, TPosition::VECOUT>, Of<half>, Of<float, CubeFormat::ND, TPosition::VECIN>> mm;
      REGIST_MATMUL_OBJ(nullptr, nullptr, mm, &tiling);
      Ub ub;
      const auto left = ub.with(a_halves);
      mm.SetTensorA(left);
      mm.SetTensorB(global(b_halves));
      Duplicate(left, half(0), kM * kK);  // The object has its own copy.
      const auto block = ub.filled<float>(16 * 32);
      if (is_async) mm.Iterate<false>();
      for (int index = 0; index < 9; ++index) {
        ASSERT_TRUE(is_async || mm.Iterate());
        is_async ? mm.GetTensorC<false>(block) : mm.GetTensorC(block, 0, true);
        const int row = (is_async ? index / 3 : index % 3) * 16;
        const int col = (is_async ? index % 3 : index / 3) * 32;
        const Dense expected = product.part(row, col, std::min(16, kM - row), std::min(32, kN - col));
        EXPECT_EQ(values_of<double>(block, expected.values.size()), expected.values) << index;
      }
      EXPECT_FALSE(mm.Iterate());
    };
    aicore::launch_mixed({}, 1, kernel, kernel);
  }
}

constexpr MatmulConfig kDualMaster = GetMDLConfig(false, false, 0, false, false, false, false, true, true, false, true);

TEST_F(MatmulApi, CoresThatShareAProductMakeItOnce) {
  using Shared = MatmulType<TPosition::GM, CubeFormat::ND, half, false, LayoutMode::NONE, true>;
  const auto add_product = [&]<class Object>(std::type_identity<Object>) {
    const Dense before = product.with([&](int i, int j) { return c[i * kN + j]; });
    const auto kernel = [&] {
      Object mm;
      REGIST_MATMUL_OBJ(nullptr, nullptr, mm);
      prepare(mm);
      mm.IterateAll(global(c), 1);
      EXPECT_EQ(widened(c), (before + product).values);
    };
    aicore::launch_mixed({}, 2, kernel, kernel);
  };
  add_product(std::type_identity<Matmul<Shared, Shared, Of<float>>>());
  add_product(std::type_identity<Matmul<Shared, Shared, Of<float>, Of<float>, kDualMaster>>());
}

TEST_F(MatmulApi, PartialSumsStayUntilTheyAreFetched) {
  on_cube([&] {
    Plain mm;
    prepare(mm);
    mm.SetBias(global(bias_floats));
    mm.SetSingleShape(16, 32, kK / 2);
    for (const int begin : {0, kK / 2}) {
      mm.SetTensorA(global(a_halves)[begin]);
      mm.SetTensorB(global(b_halves)[begin * kN]);
      mm.Iterate(begin > 0);
    }
    mm.GetTensorC(global(c), 0, true);
  });
  c.resize(16 * 32);
  EXPECT_EQ(widened(c), (product + bias).part(0, 0, 16, 32).values);
}

TEST_F(MatmulApi, PadsAlignedRowsAndFractalsWithZeros) {
  on_cube([&] {
    MatmulImpl<Of<half>, Of<half>, Of<float, CubeFormat::ND_ALIGN>> aligned;
    prepare(aligned);
    std::vector<float> out(kM * 72, 1);
    aligned.IterateAll(global(out));
    EXPECT_EQ(widened(out), Dense(kM, 72).with([&](int i, int j) { return j < kN ? product.at(i, j) : 0; }).values);

    MatmulImpl<Of<half>, Of<half>, Of<half, CubeFormat::NZ>> fractal;
    prepare(fractal, tiling_of(32));
    std::vector<half> strips(32 * 80, 1);
    fractal.IterateAll(global(strips));
    EXPECT_EQ(widened(strips), widened(product.part(0, 0, 32, kN).as_nz<half>()));
  });
}

TEST_F(MatmulApi, ScalesIntegerSumsByColumn) {
  std::vector<int8_t> left = a.as<int8_t>();
  std::vector<int8_t> right = b.as<int8_t>();
  std::vector<uint64_t> scales(kN);
  for (int col = 0; col < kN; ++col) scales[col] = bits_as<uint32_t>(0.5F * (col % 5));
  std::vector<half> out(kM * kN);
  const auto run = [&](bool has_scales) {
    const TCubeTiling tiling = tiling_of();
    MatmulImpl<Of<int8_t>, Of<int8_t>, Of<half>, Of<int32_t>> mm;
    mm.Init(&tiling);
    mm.SetTensorA(global(left));
    mm.SetTensorB(global(right));
    if (has_scales) mm.SetQuantVector(global(scales));
    while (mm.Iterate()) mm.GetTensorC(global(out));
  };
  on_cube([&] { run(true); });
  EXPECT_EQ(widened(out), product.with([&](int i, int j) { return product.at(i, j) * (j % 5) / 2; }).values);
  EXPECT_THAT(error_of([&] { on_cube([&] { run(false); }); }), HasSubstr("SetQuantScalar or SetQuantVector"));
}

TEST_F(MatmulApi, BatchesBroadcastAndSumOverGroups) {
  // A holds two heads side by side, each of depth 25; B has one member.
  const Dense right = b.part(0, 0, 25, kN);
  const Dense first = a.part(0, 0, kM, 25) * right;
  const Dense second = a.part(0, 25, kM, 25) * right;
  for (const int groups : {2, 1}) {
    TCubeTiling tiling = tiling_of(kM, kN, 25);
    std::tie(tiling.ALayoutInfoB, tiling.ALayoutInfoS, tiling.ALayoutInfoN, tiling.ALayoutInfoG, tiling.ALayoutInfoD) =
        std::tuple(1, kM, 1, 2, 25);
    tiling.CLayoutInfoG = groups;
    std::vector<float> out(groups * kM * kN);
    on_cube([&] {
      MatmulImpl<Batched<half, LayoutMode::BSNGD>, Batched<half, LayoutMode::NORMAL>,
                 Batched<float, LayoutMode::BNGS1S2>>
          mm;
      prepare(mm, tiling);
      mm.SetBatchNum(2, 1);
      mm.IterateBatch(global(out), false, 0, false);
    });
    std::vector<double> expected = groups == 2 ? first.values : (first + second).values;
    if (groups == 2) expected.insert(expected.end(), second.values.begin(), second.values.end());
    EXPECT_EQ(widened(out), expected);
  }
}

TEST_F(MatmulApi, TriangularPolicySkipsBlocks) {
  on_cube([&] {
    MatmulImpl<Of<half>, Of<half>, Of<float>, Of<float>, CFG_NORM, MatmulCallBackFunc<>,
               Impl::Detail::TrianLowerMatmulPolicy>
        mm;
    prepare(mm);
    mm.IterateAll(global(c));
  });
  EXPECT_EQ(widened(c), product.with([&](int i, int j) { return i / 16 >= j / 32 ? product.at(i, j) : 0; }).values);
}

// Reads every row of A from the row that `data` names.
void repeat_row(const LocalTensor<int8_t>& l1, const void* matrix, int /*row*/, int col, int rows, int cols,
                uint64_t pitch, uint64_t data) {
  GlobalTensor<half> source;
  source.SetGlobalBuffer(static_cast<half*>(const_cast<void*>(matrix)) + data * pitch + col * 32);
  DataCopy(l1.ReinterpretCast<half>(), source, Nd2NzParams(1, rows, cols, 0, 0, 16, 1, 0));
}

void copy_out_with_relu(const void* block, const LocalTensor<int8_t>& l0c, const void* params, uint64_t, uint64_t) {
  const auto& told = *static_cast<const DataCopyOutParams*>(params);
  GlobalTensor<float> out;
  out.SetGlobalBuffer(static_cast<float*>(const_cast<void*>(block)));
  Fixpipe(out, l0c.ReinterpretCast<float>(),
          FixpipeParamsV220(told.oriNSize, told.burstLen / 2, 16, told.dstStride, true));
}

TEST_F(MatmulApi, CallbacksMoveTheBlocks) {
  on_cube([&] {
    MatmulImpl<Of<half>, Of<half>, Of<float>, Of<float>, CFG_NORM, MatmulCallBackFunc<copy_out_with_relu, repeat_row>>
        mm;
    prepare(mm);
    mm.SetUserDefInfo(kK);
    mm.SetSelfDefineData(7);
    mm.IterateAll(global(c));
  });
  EXPECT_EQ(widened(c), product.with([&](int, int j) { return std::max(product.at(7, j), 0.0); }).values);
}

TEST_F(MatmulApi, MistakesAreFaults) {
  const auto fault_in = [](FunctionRef<void(Plain&)> calls) {
    return error_of([&] {
      on_cube([&] {
        Plain mm;
        calls(mm);
      });
    });
  };
  EXPECT_THAT(fault_in([](Plain& mm) { mm.Iterate(); }), HasSubstr("has no tiling"));
  EXPECT_THAT(fault_in([&](Plain& mm) { prepare(mm), mm.GetTensorC(global(c)); }), HasSubstr("has computed no block"));
  EXPECT_THAT(fault_in([&](Plain& mm) { prepare(mm), mm.SetTensorB(GlobalTensor<half>()), mm.Iterate(); }),
              HasSubstr("B has no tensor"));
  EXPECT_THAT(fault_in([&](Plain& mm) { prepare(mm), mm.SetSingleShape(-5, 1, 1), mm.Iterate(); }),
              HasSubstr("singleCoreM must be in [0, 2147483647], got -5"));
  EXPECT_THAT(fault_in([&](Plain& mm) { prepare(mm), mm.IterateAll(LocalTensor<float>(TPosition::TSCM, 520000, 8)); }),
              HasSubstr("C needs 11200 bytes"));
  TCubeTiling large = tiling_of();
  large.baseM = large.baseN = 256;
  EXPECT_THAT(fault_in([&](Plain& mm) { prepare(mm, large), mm.Iterate(); }), HasSubstr("for L0C"));
  EXPECT_THAT(fault_of([](Ub&) { Plain().End(); }), HasSubstr("without cube cores"));
}

TEST(MatmulTiling, CoversAnyShapeWithinTheBuffers) {
  namespace host = matmul_tiling;
  const std::pair<host::DataType, int> types[] = {{host::DataType::DT_FLOAT, 32},
                                                  {host::DataType::DT_BF16, 16},
                                                  {host::DataType::DT_INT8, 8},
                                                  {host::DataType::DT_INT4, 4}};
  std::mt19937 random(1);
  for (int round = 0; round < 400; ++round) {
    const auto size = [&] { return static_cast<int>(random() % (1U << random() % 17) + 1); };
    const auto [dtype, bits] = types[round % 4];
    const int cores = random() % 48 + 1;
    host::MultiCoreMatmulTiling api;
    api.SetDim(cores);
    api.SetAType(host::TPosition::GM, host::CubeFormat::ND, dtype);
    api.SetBType(host::TPosition::GM, host::CubeFormat::ND, dtype);
    api.SetShape(size(), size(), size());
    api.EnableMultiCoreSplitK(round % 3 == 0);
    TCubeTiling t;
    ASSERT_EQ(api.GetTiling(t), 0) << round;
    EXPECT_EQ(t.usedCoreNum, DivCeil(t.M, t.singleCoreM) * DivCeil(t.N, t.singleCoreN) * DivCeil(t.Ka, t.singleCoreK));
    EXPECT_LE(t.usedCoreNum, cores);
    EXPECT_EQ((t.baseM | t.baseN | t.baseK) % 16, 0);
    EXPECT_LE(t.baseM * t.baseN * 4, 128 * 1024);
    EXPECT_LE(std::max(t.baseM * t.dbL0A, t.baseN * t.dbL0B) * t.baseK * bits / 8, 64 * 1024);
    EXPECT_LE((t.baseM * t.depthA1 + t.baseN * t.depthB1) * t.baseK * bits / 8, 512 * 1024);
  }
}

TEST(MatmulTiling, RefusesWhatCannotFit) {
  const auto status_of = [](int m, int base_m, int base_n) {
    matmul_tiling::MatmulApiTiling api;
    api.SetShape(m, 512, 512);
    api.SetFixSplit(base_m, base_n);
    TCubeTiling tiling;
    return api.GetTiling(tiling);
  };
  EXPECT_EQ(status_of(512, 256, 128), 0);
  EXPECT_EQ(status_of(512, 256, 256), -1);
  EXPECT_EQ(status_of(12, 32, 16), -1);
  EXPECT_EQ(status_of(0, -1, -1), -1);
}

}  // namespace
}  // namespace opapi::test
