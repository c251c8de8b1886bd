#include "op_kernel/attention/rotary.h"

#include "op_kernel/attention/simd/rotary.h"
#include "op_kernel/common/tiles.h"

namespace opapi::kernels {

// A run is often only the heads of one token, so what it costs to start one counts.
[[gnu::flatten]] void rotary(Block& block, Global out, Global x, Global cos, Global sin, const RotaryTiling& tiling) {
  constexpr int64_t kStageBytes = 32768;
  const Stage stages[] = {block.stage(kStageBytes), block.stage(kStageBytes), block.stage(kStageBytes),
                          block.stage(kStageBytes)};
  const DType dtype = tiling.dtype;
  const int64_t cols = tiling.cols;
  const int64_t tile_rows = kStageBytes / (cols * size_of(dtype));
  const int64_t* const shape = tiling.shape;
  out = out.streamed(tiling.streaming);
  x = x.streamed(tiling.streaming);
  const Range rows = share_of(shape[0] * shape[1] * shape[2], block);
  int64_t outer = rows.begin / shape[2] / shape[1];
  int64_t middle = rows.begin / shape[2] % shape[1];
  int64_t first = rows.begin % shape[2];
  for (int64_t left = rows.end - rows.begin; left > 0;) {
    const int64_t count = std::min({left, shape[2] - first, tile_rows});
    const auto rows_of = [&](const Global& tensor, const int64_t* strides) {
      const int64_t offset = outer * strides[0] + middle * strides[1] + first * strides[2];
      return tensor.skip(offset).rows(dtype, {cols, count}, strides[2]);
    };
    const Global target = rows_of(out, tiling.strides[0]);
    const Local turned = block.bind(stages[0], target);
    const Local pairs = block.load(stages[1], rows_of(x, tiling.strides[1]));
    const Local cosines = block.load(stages[2], rows_of(cos, tiling.strides[2]));
    const Local sines = block.load(stages[3], rows_of(sin, tiling.strides[3]));
    block.sync(Pipe::kLoad, Pipe::kVector);
    block.issue(Pipe::kVector, "RotatePairs", 3 * count * cols, [&](Access& access) {
      simd::rotate_pairs(access.write(turned), access.read(pairs), access.read(cosines), access.read(sines),
                         {cols, count}, tiling.distance);
    });
    block.sync(Pipe::kVector, Pipe::kStore);
    block.store(target, turned);
    block.sync(Pipe::kStore, Pipe::kLoad);
    left -= count;
    first += count;
    if (first < shape[2]) continue;
    first = 0;
    if (++middle < shape[1]) continue;
    middle = 0;
    ++outer;
  }
}

}  // namespace opapi::kernels
