#include "op_kernel/random/random.h"

#include "ascendc/core.h"
#include "op_kernel/common/iteration.h"
#include "op_kernel/random/stream.h"
#include "opapi/arithmetic.h"

namespace opapi::kernels {
namespace {

// A share of the elements, in whole tiles.
Range elements_of(int64_t total, int64_t index, int64_t count) {
  const Range tiles = share_of(ceil_div(total, kRandomTile), index, count);
  return {tiles.begin * kRandomTile, std::min(tiles.end * kRandomTile, total)};
}

// The type in which values are drawn. Each takes its own width of the stream.
DType drawn_type(const RandomTiling& tiling) {
  if (tiling.distribution == Distribution::kIntegers) return DType::kI64;
  return tiling.dtype == DType::kF64 && tiling.distribution != Distribution::kFlags ? DType::kF64 : DType::kF32;
}

void write_tile(GM_ADDR out, const RandomTiling& tiling, simd::RandomStream stream, int64_t first, int64_t count) {
  alignas(64) uint64_t values[kRandomTile];
  const DType lane = drawn_type(tiling);
  const int64_t words = size_of(lane) / 4;
  simd::random_words(values, stream, first * words, count * words);
  switch (tiling.distribution) {
    case Distribution::kUniform: simd::shape_uniform(values, lane, count, tiling.interval); break;
    case Distribution::kNormal: simd::shape_normal(values, lane, count, tiling.mean, tiling.deviation); break;
    case Distribution::kIntegers:
      for (uint64_t& value : std::span(values, count)) value = tiling.first + scale_word(value, tiling.size);
      break;
    case Distribution::kFlags: {
      constexpr float kOne = 1;
      uint8_t bits[kRandomTile / 8];
      simd::shape_bits(bits, values, count, tiling.chance);
      simd::apply_mask({values, lane}, {&kOne, lane, true}, bits, count, 1, false);
      break;
    }
    case Distribution::kBits: return simd::shape_bits(out + first / 8, values, count, tiling.chance);
  }
  simd::convert({out + first * size_of(tiling.dtype), tiling.dtype, tiling.streaming}, {values, lane}, {count});
}

void run_share(GM_ADDR seed, GM_ADDR offset, GM_ADDR out, GM_ADDR tiling_data, int64_t index, int64_t count) {
  GET_TILING_DATA_WITH_STRUCT(RandomTiling, tiling, tiling_data);
  const simd::RandomStream stream = stream_of(tiling.stream, seed, offset);
  const Range share = elements_of(tiling.count, index, count);
  for (int64_t first = share.begin; first < share.end; first += kRandomTile) {
    write_tile(out, tiling, stream, first, std::min(kRandomTile, share.end - first));
  }
  if (tiling.streaming) simd::finish_streaming();
}

}  // namespace

__global__ __aicore__ void random(GM_ADDR seed, GM_ADDR offset, GM_ADDR out, GM_ADDR tiling) {
  run_share(seed, offset, out, tiling, AscendC::GetBlockIdx(), AscendC::GetBlockNum());
}

void random_aicpu(aicpu::Shard shard, uint8_t* seed, uint8_t* offset, uint8_t* out, uint8_t* tiling) {
  run_share(seed, offset, out, tiling, shard.index, shard.count);
}

__global__ __aicore__ void apply_mask(GM_ADDR input, GM_ADDR mask, GM_ADDR out, GM_ADDR tiling_data) {
  GET_TILING_DATA_WITH_STRUCT(MaskTiling, tiling, tiling_data);
  const auto [first, end] = elements_of(tiling.count, AscendC::GetBlockIdx(), AscendC::GetBlockNum());
  const simd::Source source{.data = input + first * size_of(tiling.dtype),
                            .dtype = tiling.dtype,
                            .ahead = tiling.streaming ? simd::kPrefetchBytes : 0};
  simd::apply_mask({out + first * size_of(tiling.dtype), tiling.dtype, tiling.streaming}, source, mask + first / 8,
                   end - first, tiling.scale, tiling.multiplies);
  if (tiling.streaming) simd::finish_streaming();
}

}  // namespace opapi::kernels
