#include "op_kernel/random/random.h"

#include "op_kernel/common/tiles.h"
#include "op_kernel/random/stream.h"

namespace opapi::kernels {
namespace {

simd::RandomStream read_stream(Block& block, simd::RandomStream given, const Global& seed, const Global& offset) {
  if (!seed) return given;
  const auto word_of = [&](const Global& tensor) { return block.get<uint64_t>(tensor.as(DType::kU64, {1})); };
  return combined(given, {word_of(seed), word_of(offset)});
}

// The type in which values are drawn. Each takes its own width of the stream.
DType drawn_type(const RandomTiling& tiling) {
  if (tiling.distribution == Distribution::kIntegers) return DType::kI64;
  return tiling.dtype == DType::kF64 && tiling.distribution != Distribution::kFlags ? DType::kF64 : DType::kF32;
}

Share share_for(const RandomTiling& tiling) {
  if (tiling.distribution == Distribution::kIntegers)
    return tiling.takes_long_words ? Share::kLong : Share::kWordAsLong;
  return tiling.distribution == Distribution::kNormal ? Share::kPolar : Share::kWord;
}

// In a grid, each element has drawn a whole pair, of which it keeps the first.
void shape_normal(Access& access, const Local& words, int64_t count, const RandomTiling& tiling) {
  const bool has_pairs = tiling.grid.threads > 0;
  auto* const floats = access.update(words).as<float>();
  simd::shape_normal(floats, words.dtype(), tiling.fraction_bits, has_pairs ? 2 * count : count, tiling.mean,
                     tiling.deviation);
  for (int64_t at = 1; has_pairs && at < count; ++at) floats[at] = floats[2 * at];
}

// `words` holds whole groups, and is spoilt. The result is `count` elements, or as many bits.
void shape(Access& access, const Local& result, const Local& words, const Local& flags, int64_t count,
           const RandomTiling& tiling) {
  const DType lane = words.dtype();
  auto* const values = access.update(words).as<uint64_t>();
  switch (tiling.distribution) {
    case Distribution::kUniform: simd::shape_uniform(values, lane, tiling.fraction_bits, count, tiling.interval); break;
    case Distribution::kNormal: shape_normal(access, words, count, tiling); break;
    case Distribution::kIntegers:
      std::ranges::transform(std::span(values, count), values,
                             [first = tiling.first, size = tiling.size, in_grid = tiling.grid.threads > 0](
                                 uint64_t word) { return first + (in_grid ? word % size : scale_word(word, size)); });
      break;
    case Distribution::kFlags: {
      constexpr float kOne = 1;
      uint8_t* const bits = access.write(flags).data;
      simd::shape_bits(bits, values, count, tiling.chance);
      simd::apply_mask({values, lane}, {&kOne, lane, true}, bits, count, 1, false);
      break;
    }
    case Distribution::kBits: return simd::shape_bits(access.write(result).data, values, count, tiling.chance);
  }
  simd::convert(access.write(result), {values, lane}, {count});
}

}  // namespace

void random(Block& block, Global seed, Global offset, Global out, const RandomTiling& tiling) {
  const simd::RandomStream stream = read_stream(block, tiling.stream, seed, offset);
  const DType lane = drawn_type(tiling);
  const int64_t words_per_draw = size_of(lane) / 4;
  const int64_t draws_per_element = tiling.distribution == Distribution::kBits ? 8 : 1;
  const int64_t room = tiling.grid.threads > 0 && share_for(tiling) == Share::kPolar ? 2 : 1;
  const Local buffer = block.buffer(lane, room * kRandomTile);
  const Local flags = block.buffer(DType::kU8, kRandomTile / 8);
  const Stage stage = block.stage(kRandomTile * size_of(tiling.dtype));
  for_each_run(share_of(tiling.count, block, kRandomTile), kRandomTile, [&](int64_t first, int64_t count) {
    const Local words = buffer.as(lane, {room * round_up(count, simd::kRandomGroup)});
    block.issue(Pipe::kVector, "Philox", 3 * count * words_per_draw, [&](Access& access) {
      void* const drawn = access.write(words).data;
      if (tiling.grid.threads == 0)
        return simd::random_words(drawn, stream, first * words_per_draw, count * words_per_draw);
      deal_words(drawn, stream, tiling.grid, share_for(tiling), first, round_up(count, simd::kRandomGroup));
    });
    const Global target =
        out.run(tiling.dtype, first / draws_per_element, count / draws_per_element).streamed(tiling.streaming);
    const Local result = block.bind(stage, target);
    block.issue(Pipe::kVector, "Distribute", count,
                [&](Access& access) { shape(access, result, words, flags, count, tiling); });
    block.sync(Pipe::kVector, Pipe::kStore);
    block.store(target, result);
    block.sync(Pipe::kStore, Pipe::kVector);
  });
}

void apply_mask(Block& block, Global input, Global mask, Global out, const MaskTiling& tiling) {
  constexpr int64_t kTile = 8 * kRandomTile;
  const int64_t bytes = kTile * size_of(tiling.dtype);
  const Stage stages[] = {block.stage(bytes), block.stage(kTile / 8), block.stage(bytes)};
  for_each_run(share_of(tiling.count, block, kRandomTile), kTile, [&](int64_t first, int64_t count) {
    const Global target = out.run(tiling.dtype, first, count).streamed(tiling.streaming);
    const Local values = block.load(stages[0], input.run(tiling.dtype, first, count).streamed(tiling.streaming));
    const Local bits = block.load(stages[1], mask.run(DType::kU8, first / 8, round_up(count, simd::kRandomGroup) / 8));
    const Local result = block.bind(stages[2], target);
    block.sync(Pipe::kLoad, Pipe::kVector);
    block.issue(Pipe::kVector, "DropOut", 2 * count, [&](Access& access) {
      simd::apply_mask(access.write(result), access.read(values), access.read(bits).data, count, tiling.scale,
                       tiling.multiplies);
    });
    block.sync(Pipe::kVector, Pipe::kStore);
    block.store(target, result);
    block.sync(Pipe::kStore, Pipe::kLoad);
  });
}

}  // namespace opapi::kernels
