// The cube unit's instructions, against plain loops.
#include "matmul/matrices.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

constexpr uint16_t up(int size, int unit) { return (size + unit - 1) / unit * unit; }

template <class T>
LocalTensor<T> in(TPosition position, const std::vector<T>& values = {}, uint32_t offset = 0) {
  const LocalTensor<T> tensor(position, offset, values.size());
  std::copy(values.begin(), values.end(), tensor.GetPhyAddr());
  return tensor;
}

// Device memory to L1 as NZ, then to L0A a row of fractals at a time.
template <class T>
LocalTensor<T> load_left(const Dense& matrix) {
  constexpr int kWidth = 32 / sizeof(T);
  std::vector<T> source = matrix.as<T>();
  const auto l1 = in<T>(TPosition::A1);
  const auto l0 = in<T>(TPosition::A2);
  const uint16_t rows = up(matrix.rows, 16);
  const uint8_t across = up(matrix.cols, kWidth) / kWidth;
  DataCopy(l1, global(source), Nd2NzParams(1, matrix.rows, matrix.cols, 0, matrix.cols, rows, 1, 0));
  for (int row = 0; row < rows; row += 16) {
    LoadData(l0[row * across * kWidth], l1[row * kWidth], LoadData2DParams(0, across, rows / 16, 0, 0, false, 0));
  }
  return l0;
}

// ZN is the NZ of the transpose.
template <class T>
LocalTensor<T> load_right(const Dense& matrix) {
  return in(TPosition::B2, matrix.transposed().as_nz<T>());
}

template <class Out, class Sum>
std::vector<double> rows_of(const LocalTensor<Sum>& sums, int rows, int cols, QuantMode_t mode = NoQuant,
                            bool relu = false, uint64_t scalar = 0) {
  std::vector<Out> out(rows * cols);
  Fixpipe(global(out), sums, FixpipeParamsV220(cols, rows, up(rows, 16), cols, relu, mode, scalar));
  return widened(out);
}

template <class T>
void expect_products() {
  using Sum = typename GetMmDstType<T>::Type;
  for (const auto [m, k, n] : {std::array<uint16_t, 3>{16, 32, 16}, {2, 1, 1}, {37, 75, 21}, {19, 300, 40}}) {
    on_cube([m = m, k = k, n = n] {
      const Dense a(m, k, 1);
      const Dense b(k, n, 2);
      const auto sums = in<Sum>(TPosition::CO1);
      Mmad(sums, load_left<T>(a), load_right<T>(b), MmadParams(m, n, k, 0, false, true));
      EXPECT_EQ(rows_of<Sum>(sums, m, n), (a * b).values) << m << " x " << k << " x " << n;
      Mmad(sums, load_left<T>(a), load_right<T>(b), MmadParams(m, n, k, 0, false, false));
      EXPECT_EQ(rows_of<Sum>(sums, m, n), (a * b + a * b).values);
    });
  }
}

TEST(Mmad, MultipliesAndAccumulatesEachType) {
  expect_products<half>();
  expect_products<bfloat16_t>();
  expect_products<float>();
  expect_products<int8_t>();
}

TEST(Mmad, KeepsSubnormalBfloat16) {
  on_cube([] {
    const Dense a = Dense(16, 32).with([](int row, int col) { return (row + col) % 5 * 0x1p-131; });
    const Dense b(32, 16, 2);
    const auto sums = in<float>(TPosition::CO1);
    Mmad(sums, load_left<bfloat16_t>(a), load_right<bfloat16_t>(b), MmadParams(16, 16, 32, 0, false, true));
    EXPECT_EQ(rows_of<float>(sums, 16, 16), (a * b).values);
  });
}

TEST(Mmad, SumsInt8ExactlyPastTheIntegersOfAFloat) {
  on_cube([] {
    constexpr uint16_t kDepth = 2047;
    const auto sums = in<int32_t>(TPosition::CO1);
    const auto all = [](int rows, int cols) { return Dense(rows, cols).with([](int, int) { return 127; }); };
    Mmad(sums, load_left<int8_t>(all(2, kDepth)), load_right<int8_t>(all(kDepth, 1)),
         MmadParams(2, 1, kDepth, 0, false, true));
    EXPECT_THAT(rows_of<int32_t>(sums, 2, 1), ElementsAre(127 * 127 * kDepth, 127 * 127 * kDepth));
  });
}

TEST(Mmad, TakesOneRowAsAPlainVector) {
  on_cube([] {
    const Dense a(1, 50, 1);
    const Dense b(50, 20, 2);
    const auto sums = in<float>(TPosition::CO1);
    Mmad(sums, in(TPosition::A2, a.as<half>()), load_right<half>(b), MmadParams(1, 20, 50, 0, false, true));
    EXPECT_EQ(rows_of<float>(sums, 1, 20), (a * b).values);
  });
}

TEST(Mmad, StartsFromTheBiasTable) {
  on_cube([] {
    const Dense a(5, 16, 1);
    const Dense b(16, 32, 2);
    const Dense bias(1, 32, 3);
    const auto table = in<float>(TPosition::C2);
    DataCopy(table, in(TPosition::C1, bias.as<half>()), DataCopyParams(1, 1, 0, 0));
    const auto sums = in<float>(TPosition::CO1);
    Mmad(sums, load_left<half>(a), load_right<half>(b), table, MmadParams(5, 32, 16, 0, true, false));
    EXPECT_EQ(rows_of<float>(sums, 5, 32), (a * b + bias).values);
  });
}

TEST(Mmad, Hf32KeepsElevenBitsOfMantissa) {
  on_cube([] {
    const Dense a = Dense(2, 1).with([](int row, int) { return row == 0 ? 1 + 0x1p-11 : 1 + 0x1p-13; });
    const auto sums = in<float>(TPosition::CO1);
    SetHF32Mode(true);
    Mmad(sums, load_left<float>(a), load_right<float>(Dense(1, 1).with([](int, int) { return 1; })),
         MmadParams(2, 1, 1, 0, false, true));
    EXPECT_THAT(rows_of<float>(sums, 2, 1), ElementsAre(1 + 0x1p-11, 1));
  });
}

TEST(Mmad, SparseWeightsGoWhereTheirIndicesSay) {
  on_cube([] {
    const Dense a(3, 64, 1);
    const Dense kept(32, 16, 2);
    Dense weights(64, 16);
    std::vector<uint8_t> indices(128);
    for (int col = 0; col < 16; ++col) {
      for (int pair = 0; pair < 16; ++pair) {
        const int first = (col + pair) % 3;
        const int second = first + 1 + pair % (3 - first);
        weights.at(4 * pair + first, col) = kept.at(2 * pair, col);
        weights.at(4 * pair + second, col) = kept.at(2 * pair + 1, col);
        indices[col * 8 + pair / 2] |= (first | (second - 1) << 2) << pair % 2 * 4;
      }
    }
    const auto left = load_left<int8_t>(a);
    const auto right = in<int8_t>(TPosition::B2, {}, 1024);
    LoadDataWithSparse(right, in(TPosition::B1, kept.transposed().as_nz<int8_t>()), in(TPosition::B1, indices, 512),
                       LoadData2DParams(0, 1, 0, 0, 0, false, 0));
    const auto sums = in<int32_t>(TPosition::CO1);
    MmadWithSparse(sums, left, right, MmadParams(3, 16, 64, 0, false, true));
    EXPECT_EQ(rows_of<int32_t>(sums, 3, 16), (a * weights).values);
  });
}

TEST(LoadData, TransposesSquares) {
  on_cube([] {
    const Dense square(16, 16, 1);
    const auto l0 = in(TPosition::B2, std::vector<half>(256));
    LoadData(l0, in(TPosition::B1, square.as<half>()), LoadData2DParams(0, 1, 1, 0, 0, true, 0));
    EXPECT_EQ(values_of<double>(l0), square.transposed().values);

    const Dense bytes(32, 32, 2);
    const auto narrow = in(TPosition::B2, std::vector<int8_t>(1024));
    LoadDataWithTranspose(narrow, in(TPosition::B1, bytes.as<int8_t>()), LoadData2dTransposeParams(0, 1, 1, 0, 0));
    EXPECT_EQ(values_of<double>(narrow), bytes.transposed().values);
  });
}

template <class T>
void expect_rectangles() {
  on_cube([] {
    constexpr uint16_t kWidth = 32 / sizeof(T);
    const Dense whole(64, 128, 1);
    const Dense part = whole.part(32, 64, 32, 64);
    const auto l1 = in(TPosition::B1, whole.as_nz<T>());
    const auto l0 = in(TPosition::B2, std::vector<T>(32 * 64));
    LoadData(l0, l1, LoadData2DParamsV2{2, 64 / kWidth, 2, 64 / kWidth, 4, 2, false});
    EXPECT_EQ(values_of<double>(l0), widened(part.as_nz<T>()));
    LoadData(l0, l1, LoadData2DParamsV2{2, 64 / kWidth, 2, 64 / kWidth, 4, 4, true});
    EXPECT_EQ(values_of<double>(l0), widened(part.transposed().as_nz<T>()));
  });
}

TEST(LoadData, MovesRectanglesOfFractals) {
  {
    const Npu npu("Ascend950");  // The others lack this form.
    expect_rectangles<int8_t>();
    expect_rectangles<half>();
    expect_rectangles<float>();
  }
  const Npu default_chip;
  EXPECT_THROW(expect_rectangles<half>(), Error);
}

TEST(LoadData, Img2colGivesAConvolution) {
  on_cube([] {
    constexpr int kHeight = 5;
    constexpr int kWidth = 7;
    const Dense pixels(kHeight * kWidth, 16, 1);
    const Dense filter(3 * 2 * 16, 16, 2);
    // A 3 x 2 filter with a stride of 2 across, on a map that is padded by one all round, has 5 x 4 places.
    const Dense patches = Dense(20, filter.rows).with([&](int place, int k) {
      const int y = place / 4 + k / 32 - 1;
      const int x = place % 4 * 2 + k / 16 % 2 - 1;
      return y < 0 || y >= kHeight || x < 0 || x >= kWidth ? 3 : pixels.at(y * kWidth + x, k % 16);
    });
    const uint8_t pads[] = {1, 1, 1, 1};
    const auto left = in<half>(TPosition::A2);
    LoadData(left, in(TPosition::A1, pixels.as<half>()),
             LoadData3DParamsV2<half>(pads, kHeight, kWidth, 16, 96, 20, 0, 0, 2, 1, 2, 3, 1, 1, false, false, 3));
    const auto sums = in<float>(TPosition::CO1);
    Mmad(sums, left, load_right<half>(filter), MmadParams(20, 16, 96, 0, false, true));
    EXPECT_EQ(rows_of<float>(sums, 20, 16), (patches * filter).values);
  });
}

TEST(Fixpipe, CastsClampsAndScales) {
  on_cube([] {
    const Dense values(18, 20, 1);
    const auto floats = in(TPosition::CO1, values.as_nz<float>(16));
    EXPECT_EQ(rows_of<half>(floats, 18, 20, F322F16, true),
              values.with([&](int i, int j) { return std::max(values.at(i, j), 0.0); }).values);

    const uint64_t signed_plus_3 = uint64_t{1} << 46U | uint64_t{3} << 37U;
    EXPECT_EQ(rows_of<int8_t>(floats, 18, 20, QF322B8_PRE, false, signed_plus_3 | bits_as<uint32_t>(40.0F)),
              values.with([&](int i, int j) { return std::clamp(values.at(i, j) * 40 + 3, -128.0, 127.0); }).values);

    std::vector<uint64_t> scales(20);
    for (int col = 0; col < 20; ++col) scales[col] = bits_as<uint32_t>(0.25F * col);
    SetFixPipeConfig(in(TPosition::C2PIPE2GM, scales));
    EXPECT_EQ(rows_of<half>(in(TPosition::CO1, values.as_nz<int32_t>(16)), 18, 20, VDEQF16),
              values.with([&](int i, int j) { return values.at(i, j) * j / 4; }).values);
  });
}

TEST(Fixpipe, WritesNzAndAddsAtomically) {
  on_cube([] {
    const Dense values(32, 32, 1);
    const auto sums = in(TPosition::CO1, values.as_nz<float>(16));
    std::vector<float> out = values.as_nz<float>(16);
    SetAtomicAdd<float>();
    Fixpipe<float, float, CFG_NZ>(global(out), sums, FixpipeParamsV220(32, 32, 32, 64, false));
    EXPECT_EQ(out, (values + values).as_nz<float>(16));
  });
}

TEST(Cube, MistakesNameTheInstructionAndOperand) {
  const auto mmad_fault = [](TPosition left, uint32_t offset, uint16_t rows) {
    return error_of([&] {
      on_cube([&] {
        Mmad(in<float>(TPosition::CO1), in<half>(left, {}, offset), in<half>(TPosition::B2),
             MmadParams(rows, 256, 16, 0, false, true));
      });
    });
  };
  EXPECT_THAT(mmad_fault(TPosition::A1, 0, 16), AllOf(HasSubstr("507015"), HasSubstr("fm must be in L0A, got L1")));
  EXPECT_THAT(mmad_fault(TPosition::A2, 32, 16), HasSubstr("multiple of 512 bytes, got 32"));
  EXPECT_THAT(mmad_fault(TPosition::A2, 0, 144), HasSubstr("outside L0C"));
  EXPECT_THAT(error_of([] { on_cube([] { rows_of<half>(in<float>(TPosition::CO1), 16, 16); }); }),
              HasSubstr("quantPre NoQuant does not turn"));
}

}  // namespace
}  // namespace opapi::test
