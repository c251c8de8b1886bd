#include "aicore/cube_window.h"
#include "op_kernel/common/iteration.h"
#include "op_kernel/conv/conv.h"
#include "op_kernel/conv/feature_map.h"
#include "op_kernel/matmul/block_mmad.h"
#include "op_kernel/window/buffers.h"

namespace opapi::kernels {
namespace {

using AscendC::TPosition;

void correlate_tiles(const ConvTiling& tiling, uint8_t* grad_weight, uint8_t* input, uint8_t* grad_output) {
  const TileShape shape{tiling.tile_filters, tiling.stage_depth, simd::volume_of(tiling.box)};
  const bool streams = shape.rows <= kFewFilters;
  AscendC::TPipe pipe;
  AscendC::TBuf<TPosition::A1> left_stage;
  AscendC::TBuf<TPosition::B1> right_stage;
  AscendC::TBuf<TPosition::CO1> l0c;
  float* const columns = claim<float, TPosition::B1>(pipe, shape.cols * tiling.largest_patch().phase_words());
  pipe.InitBuffer(left_stage, BlockMmad::stage_bytes(shape.rows, shape.depth, tiling.precision));
  if (!streams) pipe.InitBuffer(right_stage, BlockMmad::stage_bytes(shape.cols, shape.depth, tiling.precision));
  pipe.InitBuffer(l0c, BlockMmad::l0c_bytes(shape));

  const BoxGrid grid = tiling.grid();
  const Matrix results = Matrix::strided(grad_weight, tiling.weight_dtype, 0, 0, tiling.depth());
  const BlockScheduler scheduler(tiling.groups, tiling.filters, tiling.depth(), shape);
  const Range tiles = share_of(scheduler.tile_count(), AscendC::GetBlockIdx(), AscendC::GetBlockNum());
  for (int64_t index = tiles.begin; index < tiles.end; ++index) {
    const Tile tile = scheduler.tile(index);
    const int64_t filter = tile.batch * tiling.filters + tile.row;
    const cube::Accumulator sums = cube::PlaceSums(l0c.Get<float>(), tile.rows, tile.cols);
    for (int64_t box = 0; box < grid.count(); ++box) {
      const Patch patch(tiling.window, grid.box(box), kUnrollAll);
      const int64_t depth = patch.positions();
      patch.load_rows(columns, tiling.input.at(input).at(tile.batch * tiling.channels), tile.col, tile.cols);
      const simd::Planes gradient = tiling.out.at(grad_output).at(filter, patch.box().begin);
      const MatrixLoader loader{
          Matrix::strided(gradient.data, gradient.dtype, tile.rows, depth, gradient.channel_stride),
          Matrix::strided(columns, DType::kF32, depth, tile.cols, 1, patch.phase_words()), tiling.precision};
      const cube::Product product{tile.rows, tile.cols, depth, box > 0, tiling.precision};
      if (streams) {
        cube::Mmad(sums, cube::LoadRows(left_stage.Get<float>(), loader.left, tiling.precision, 32), loader.right,
                   product);
      } else {
        cube::Mmad(sums, loader.load_left(left_stage.Get<float>(), {0, depth}),
                   loader.load_right(right_stage.Get<float>(), {0, depth}), product);
      }
    }
    cube::Fixpipe(results.tile(filter, tile.col, tile.rows, tile.cols), sums);
  }
}

// A tile is some channels, each of which meets only its own gradient. The results of a patch have no gaps.
void correlate_depthwise(const ConvTiling& tiling, uint8_t* grad_weight, uint8_t* input, uint8_t* grad_output) {
  const int64_t step = tiling.tile_filters;
  const int64_t taps = tiling.window.taps();
  const int64_t pitch = round_up(simd::volume_of(tiling.box) + simd::kBoxSlack, 16);
  AscendC::TPipe pipe;
  AscendC::TBuf<TPosition::CO1> l0c;
  pipe.InitBuffer(l0c, BlockMmad::l0c_bytes({step, taps}));
  float* const patches = claim<float, TPosition::B1>(pipe, step * tiling.largest_patch().channel_words());
  float* const gradients = claim<float, TPosition::A1>(pipe, step * pitch);
  int32_t offsets[kMostStageTaps];

  const BoxGrid grid = tiling.grid();
  const Matrix results = Matrix::strided(grad_weight, tiling.weight_dtype, 0, 0, taps);
  const Range channels = share_of(tiling.groups, AscendC::GetBlockIdx(), AscendC::GetBlockNum());
  for (int64_t first = channels.begin; first < channels.end; first += step) {
    const int64_t count = std::min(step, channels.end - first);
    const cube::Accumulator sums = cube::PlaceSums(l0c.Get<float>(), count, taps);
    simd::fill_words(sums.data, count * sums.row_stride, 0);
    for (int64_t box = 0; box < grid.count(); ++box) {
      const Patch patch(tiling.window, grid.box(box), tiling.unrolled);
      patch.list_offsets(offsets);
      patch.load(patches, tiling.input.at(input).at(first), count, 0);
      round_words(patches, count * patch.channel_words(), tiling.input.dtype, tiling.precision);
      simd::load_box({gradients, pitch, patch.pitches()}, tiling.out.at(grad_output).at(first, patch.box().begin),
                     count, patch.box().size, 0);
      round_words(gradients, count * pitch, tiling.out.dtype, tiling.precision);
      cube::MmadTransposed(
          {sums.data, sums.row_stride, patches, patch.channel_words(), offsets, taps, count, patch.positions()},
          gradients, pitch);
    }
    cube::Fixpipe(results.tile(first, 0, count, taps), sums);
  }
}

}  // namespace

void weight_gradient(GM_ADDR grad_weight, GM_ADDR input, GM_ADDR grad_output, GM_ADDR tiling) {
  GET_TILING_DATA_PTR_WITH_STRUCT(ConvTiling, data, tiling);
  (TILING_KEY_IS(kConvDepthwiseGradient) ? correlate_depthwise : correlate_tiles)(*data, grad_weight, input,
                                                                                  grad_output);
}

}  // namespace opapi::kernels
