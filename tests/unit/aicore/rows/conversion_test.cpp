// Casts and quantisation.
#include "aicore/rows/table.h"

namespace opapi::test {
namespace {

using enum RoundMode;

double saturated(double value, double least = -128, double most = 127) {
  return std::clamp(std::nearbyint(value), least, most);
}

// Multiples of 1/4, so that half of them are ties or whole.
template <class T>
LocalTensor<T> quarters(Ub& ub, int limit, unsigned seed = 1) {
  std::vector<T> values;
  for (const float whole : whole_numbers<float>(128, -4 * limit, 4 * limit, seed)) values.push_back(whole / 4);
  return ub.with(values);
}

KERNEL_TEST(ConversionRows, ToIntegers) {
  const auto dst = ub.filled<int32_t>(128);
  const Input<float> x = quarters<float>(ub, 50);
  expect_rows(dst, {
                       ROW(Cast(dst, x, CAST_RINT, 128), std::nearbyint(x.at(i))),
                       ROW(Cast(dst, x, CAST_FLOOR, 128), std::floor(x.at(i))),
                       ROW(Cast(dst, x, CAST_CEIL, 128), std::ceil(x.at(i))),
                       ROW(Cast(dst, x, CAST_ROUND, 128), std::round(x.at(i))),
                       ROW(Cast(dst, x, CAST_TRUNC, 60, 2, {}), i % 64 < 60 ? std::trunc(x.at(i)) : kOld),
                       ROW(Cast(dst, ub.with<float>({3e10F, -3e10F, NAN}), CAST_RINT, 3), i == 0   ? INT32_MAX
                                                                                          : i == 1 ? INT32_MIN
                                                                                          : i == 2 ? 0
                                                                                                   : kOld),
                   });
}

KERNEL_TEST(ConversionRows, ToBytes) {
  const auto dst = ub.filled<int8_t>(128);
  const Input<half> x = quarters<half>(ub, 200);
  const Input<half> y = quarters<half>(ub, 2, 2);
  const Input<int16_t> shorts = ub.with(whole_numbers<int16_t>(128, -400, 400));
  const auto table = ub.filled<uint64_t>(16);
  VdeqInfo lanes;
  for (int lane = 0; lane < 16; ++lane) {
    lanes.vdeqScale[lane] = static_cast<float>(lane) / 8;
    lanes.vdeqOffset[lane] = static_cast<int16_t>(-lane);
    lanes.vdeqSignMode[lane] = true;
  }
  // Each 16 results fill half a block.
  const auto requantised = [&](int i, double scale, int offset) {
    return saturated(saturated(shorts.at(i / 32 * 16 + i % 16) * scale, -256, 255) + offset);
  };
  expect_rows(dst, {
                       ROW(Cast(dst, x, CAST_NONE, 128), saturated(x.at(i))),
                       ROW((SetSaturationFlag<SaturationMode::CAST>(false), Cast(dst, x, CAST_TRUNC, 128)),
                           static_cast<int8_t>(static_cast<int>(x.at(i)))),
                       ROW(MulCast(dst, x, y, 128), saturated(x.at(i) * y.at(i))),
                       ROW(AddReluCast(dst, x, y, 128), saturated(x.at(i) + y.at(i), 0)),
                       ROW(SubReluCast(dst, x, y, 128), saturated(x.at(i) - y.at(i), 0)),
                       ROW(AddReluCast(dst, shorts, shorts, 128), saturated(2 * shorts.at(i), 0)),
                       ROW((SetDeqScale(0.5F, -3, true), CastDeq<int8_t, int16_t, false, false>(dst, shorts, 64)),
                           i % 32 < 16 ? requantised(i, 0.5, -3) : kOld),
                       ROW((SetDeqScale(table, lanes), CastDequant<int8_t, int16_t, true, true>(dst, shorts, 64)),
                           i % 32 >= 16 ? requantised(i, i % 16 / 8.0, -(i % 16)) : kOld),
                       ROW(AscendQuant(dst, x, 2.0F, 1.0F, 96), i < 96 ? saturated(2 * x.at(i) + 1) : kOld),
                       ROW(AscendQuant(dst, y, x, half(1), 32, 128), saturated(y.at(i) * x.at(i % 32) + 1)),
                       ROW(AscendQuant(dst, y, y, x, 64, 64, 128), saturated(y.at(i) * y.at(i % 64) + x.at(i % 64))),
                   });
}

KERNEL_TEST(ConversionRows, ToHalves) {
  const auto dst = ub.filled<half>(128);
  const Input<half> x = quarters<half>(ub, 8);
  const Input<half> y = quarters<half>(ub, 2, 2);
  const Input<int8_t> bytes = ub.with(whole_numbers<int8_t>(128, -128, 128));
  const Input<int32_t> words = ub.with(whole_numbers<int32_t>(128, -100000, 100000));
  const Input<float> scales = ub.with(random_values<float>(128, 0, 0.5));
  const auto packed = ub.filled<uint8_t>(64).ReinterpretCast<int4b_t>();
  const auto large = ub.filled<half>(128, 60000);
  const auto wide_scales = ub.filled<uint64_t>(16, 0x3E800000);
  expect_rows(
      dst,
      {
          ROW(Cast(dst, scales, CAST_NONE, 128), scales.at(i)),
          ROW((Cast(packed, x, CAST_NONE, 128), Cast(dst, packed, CAST_NONE, 128)), saturated(x.at(i), -8, 7)),
          ROW((SetDeqScale(half(0.25)), Cast(dst, words, CAST_NONE, 128)), words.at(i) / 4),
          ROW((SetDeqScale(half(0.25)), CastDequant(dst, words, 128)), words.at(i) / 4),
          ROW((SetDeqScale(half(0.25)), AddDeqRelu(dst, words, words[64], 64)),
              i < 64 ? std::max(words.at(i) + words.at(i + 64), 0.0) / 4 : kOld),
          ROW((SetSaturationFlag<SaturationMode::FLOAT>(true), Add(dst, large, large, 128)), 65504),
          ROW((SetCtrlSpr<48, 48>(0), Add(dst, large, large, 128)), 65504),
          ROW((SetCtrlSpr<48, 48>(0), InitSocState(), Add(dst, large, large, 128)), HUGE_VAL),
          ROW(AscendDequant(dst, words, scales[0], DequantParams{4, 32, 20}),
              i % 32 < 20 ? words.at(i) * scales.at(i % 32) : kOld),
          ROW(AscendDequant(dst, words, wide_scales), words.at(i) / 4),
          ROW((AscendAntiQuant<int8_t, half, false>(dst, bytes, x, y, 4)), (bytes.at(i) + x.at(i % 32)) * y.at(i % 32)),
          ROW((AscendAntiQuant<int8_t, half, false>(dst, bytes, x, y, 4, {2, 32, 2, 32})),
              (bytes.at(i) + x.at(i / 64 * 32 + i % 32)) * y.at(i / 64 * 32 + i % 32)),
          ROW((AscendAntiQuant<int8_t, half, true>(dst, bytes, x, y, 32)), (bytes.at(i) + x.at(i / 32)) * y.at(i / 32)),
          ROW((AscendAntiQuant<int8_t, half, false>(dst, bytes, half(2), half(0.5), 4)), (bytes.at(i) + 2) / 2),
      });
}

KERNEL_TEST_ON_950(ConversionRows, ToWholeHalves) {
  const auto dst = ub.filled<half>(128);
  const Input<half> x = quarters<half>(ub, 8);
  expect_rows(dst, {ROW((Truncate<half, CAST_FLOOR>(dst, x, 128)), std::floor(x.at(i)))});
}

KERNEL_TEST(ConversionRows, OfScalarsAndSingleBits) {
  const auto narrow = ub.filled<half>(16);
  const auto nibbles = ub.filled<uint8_t>(32);
  expect_values({
      VALUE_ROW((ScalarCast<float, int32_t, CAST_ROUND>(-2.5F)), -3),
      VALUE_ROW((Cast<float, int32_t, CAST_RINT>(2.5F)), 2),
      VALUE_ROW((ScalarCast<float, half, CAST_ODD>(2048.5F)), 2050),
      VALUE_ROW((Cast(narrow, ub.with<float>({2052}), CAST_ODD, 1), narrow.GetValue(0)), 2052),
      VALUE_ROW((Cast(nibbles.ReinterpretCast<int4b_t>(), ub.with<half>({1, -2}), CAST_NONE, 2), nibbles.GetValue(0)),
                0xE1),
      VALUE_ROW(ToBfloat16(259), 260),
      VALUE_ROW(ToFloat(bfloat16_t(1.5F)), 1.5),
      VALUE_ROW(__float2half(2051), 2052),
      VALUE_ROW(__half2float(half(1.5F)), 1.5),
      VALUE_ROW(__float2bfloat16(257), 256),
      VALUE_ROW(__bfloat162float(bfloat16_t(1.5F)), 1.5),
      VALUE_ROW(GetScalarBitcodeValue(half(1)), 0x3C00),
      VALUE_ROW(GetSaturationFlag<SaturationMode::FLOAT>(), false),
      VALUE_ROW((GetCtrlSpr<48, 48>()), 1),
      VALUE_ROW((SetSaturationFlag<SaturationMode::FLOAT>(true), GetCtrlSpr<48, 48>()), 0),
      VALUE_ROW(GetSaturationFlag<SaturationMode::FLOAT>(), true),
  });
}

}  // namespace
}  // namespace opapi::test
