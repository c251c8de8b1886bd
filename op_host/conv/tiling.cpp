#include "op_host/conv/tiling.h"

#include "op_host/window/window.h"
#include "op_kernel/matmul/block_mmad.h"
#include "runtime/config.h"
#include "runtime/thread_pool.h"
#include "simd/winograd.h"

namespace opapi::ops {
namespace {

using kernels::BlockMmad;
using kernels::ConvTiling;
using kernels::Patch;
using kernels::WinogradTiling;
using simd::kWinogradPoints;

const runtime::Setting kUsesWinograd({.key = "convolution.winograd", .fallback = 1, .least = 0, .most = 1});

// The smallest buffers of the chips, in floats.
constexpr int64_t kL0cWords = 32768;
constexpr int64_t kL1Words = 131072;

constexpr int64_t kStageDepth = 144;
constexpr int64_t kFilterUnit = 6;  // The rows of the host's register tile.

// In multiply-adds.
constexpr int64_t kWeightCost = 10;
constexpr int64_t kWordCost = 6;
constexpr int64_t kRowCost = 100;
constexpr int64_t kTileStartCost = 16384;
constexpr double kThreadWork = 1 << 17;

int64_t even_share(int64_t size, int64_t most, int64_t unit = 1) {
  return std::min({size, most, round_up(ceil_div(size, ceil_div(size, most)), unit)});
}

int64_t threads_for(const ConvTiling& tiling) {
  const double work = static_cast<double>(tiling.groups * simd::volume_of(tiling.window.outputs())) *
                      static_cast<double>((tiling.filters + kWordCost) * (tiling.depth() + kWordCost));
  return static_cast<int64_t>(std::clamp<double>(work / kThreadWork, 1, runtime::thread_count()));
}

// Long runs of tiles let each look ahead to the next; several blocks a thread even out their delays.
int64_t blocks_of(int64_t tiles, int64_t threads) {
  return threads == 1 ? 1 : std::min(tiles, threads * std::clamp<int64_t>(tiles / threads / 8, 1, 8));
}

void set_box(ConvTiling& tiling, int64_t volume, int64_t reuse, int64_t widest = INT64_MAX) {
  tiling.box = box_within(tiling.window.outputs(), volume, widest);
  tiling.unrolled = tiling.stages_channels() ? axes_to_unroll(tiling.window, tiling.box, reuse) : kernels::kUnrollAll;
}

// Keeps the candidate with which the busiest thread finishes first.
template <class Data>
struct Cheapest {
  void offer(const Data& candidate, int64_t count, double each) {
    const double time = static_cast<double>(ceil_div(count, threads)) * (each + kTileStartCost);
    if (tiles > 0 && time >= least) return;
    best = candidate;
    tiles = count;
    least = time;
  }

  int64_t threads;
  Data best{};
  int64_t tiles = 0;
  double least = 0;
};

// For kernels whose stages hold floats.
void drop_pairs(ConvTiling& tiling) {
  if (tiling.has_pairs()) tiling.precision = simd::Precision::kFloat;
}

double load_cost(const Patch& patch) {
  return static_cast<double>(kWordCost * patch.channel_words() + kRowCost * patch.rows());
}

// Rows that lie a multiple of a large power of two apart compete for the same sets of the host's caches.
int64_t aligned_bytes(int64_t floats) { return (floats & -floats) * 4; }

void choose_copies(ConvTiling& tiling) {
  const bool is_exact = tiling.precision == simd::Precision::kFloat;
  tiling.reads_weights_in_place = is_exact && tiling.weight_dtype == DType::kF32 &&
                                  aligned_bytes(tiling.depth()) * tiling.tile_filters <= 280 << 10;
  const kernels::PlanesLayout& input = tiling.input;
  tiling.reads_input_in_place = is_exact && input.dtype == DType::kF32 && input.strides.back() == 1 &&
                                std::ranges::all_of(tiling.window.axes, &WindowAxis::is_pointwise) &&
                                simd::volume_of(tiling.box) == tiling.box.back() && input.channel_stride < 1 << 20 &&
                                aligned_bytes(input.channel_stride) * tiling.stage_depth <= 32 << 10;
}

Tiling tile_depthwise_gradient(ConvTiling& tiling) {
  constexpr int64_t kTileWords = 6144;
  set_box(tiling, std::min<int64_t>(1024, 2 * kTileWords / tiling.depth()), INT32_MAX / 256);
  const int64_t words = tiling.largest_patch().channel_words() + simd::volume_of(tiling.box) + tiling.depth();
  tiling.tile_filters = std::clamp<int64_t>(kTileWords / words, 1, tiling.groups);
  return {blocks_of(tiling.groups, threads_for(tiling)), kernels::kConvDepthwiseGradient};
}

Tiling tile_small_groups(ConvTiling& tiling) {
  constexpr int64_t kTileWords = 6144;  // Of the patch and the sums, which should stay in the host's first cache.
  drop_pairs(tiling);
  tiling.stage_depth = tiling.depth();
  const auto group_words = [&] {
    const Patch patch = tiling.largest_patch();
    return tiling.stage_words(patch) + tiling.filters * round_up(patch.positions(), 16) + tiling.depth();
  };
  int64_t volume = 4096;
  do {
    set_box(tiling, volume /= 2, tiling.filters, tiling.window.axes[2].kernel > 1 ? 256 : INT64_MAX);
  } while (group_words() > (volume > 256 ? kTileWords : kL0cWords / 2) && volume > 1);
  const int64_t groups =
      std::clamp<int64_t>(std::min(kTileWords / group_words(), 128 / tiling.filters), 1, tiling.groups);
  tiling.tile_filters = groups * tiling.filters;
  const int64_t tiles = tiling.grid().count() * ceil_div(tiling.groups, groups);
  return {blocks_of(tiles, threads_for(tiling)), kernels::kConvSmallGroups};
}

}  // namespace

Tiling tile_convolution(ConvTiling& tiling) {
  const int64_t taps = tiling.window.taps();
  if ((tiling.groups > 1 || tiling.filters == 1) && tiling.filters <= 32 && tiling.depth() <= kernels::kMostStageTaps) {
    return tile_small_groups(tiling);
  }
  if (tiling.channels == 1 || !tiling.stages_channels()) drop_pairs(tiling);
  const int64_t planes = tiling.planes_of(tiling.channels);
  const int64_t depth = planes * taps;  // In words.
  const int64_t unit = tiling.stages_channels() ? taps : 1;
  const int64_t most_depth = depth <= kernels::kMostStageTaps && taps > 1 ? depth : taps == 1 ? 128 : kStageDepth;
  tiling.stage_depth = unit * even_share(depth / unit, std::max<int64_t>(most_depth / unit, 1));
  if (tiling.has_pairs()) tiling.stage_depth *= 2;

  Cheapest<ConvTiling> cheapest{threads_for(tiling)};
  const int64_t results = simd::volume_of(tiling.window.outputs());
  const int64_t shared = round_up(ceil_div(tiling.filters, cheapest.threads), kFilterUnit);
  for (int64_t volume = 1024; volume >= 64 || (cheapest.tiles == 0 && volume > 0); volume /= 2) {
    if (volume >= 2 * results && volume > 64) continue;
    for (const int64_t most : {int64_t{256}, int64_t{132}, int64_t{66}, std::min<int64_t>(shared, 132), int64_t{24}}) {
      tiling.tile_filters = even_share(tiling.filters, most, kFilterUnit);
      const int64_t rows = tiling.tile_filters;
      set_box(tiling, volume, rows);
      const Patch patch = tiling.largest_patch();
      const int64_t stage_words =
          tiling.stage_words(patch) + BlockMmad::stage_bytes(rows, tiling.stage_depth, tiling.precision) / 4;
      if (rows * round_up(patch.positions(), 16) + simd::kBoxSlack > kL0cWords ||
          BlockMmad::kStages * stage_words > kL1Words) {
        continue;
      }
      choose_copies(tiling);
      const int64_t weight_cost = tiling.reads_weights_in_place ? kWeightCost / 3 : kWeightCost;
      const auto products = static_cast<double>(rows * (round_up(patch.positions(), 16) + weight_cost));
      const double loading = load_cost(patch) / (tiling.reads_input_in_place ? 3 : 1);
      cheapest.offer(tiling, tiling.scheduler().tile_count(),
                     static_cast<double>(depth) * products + static_cast<double>(planes) * loading);
    }
  }
  tiling = cheapest.best;
  return {blocks_of(cheapest.tiles, cheapest.threads), kernels::kConvTiled};
}

Tiling tile_weight_gradient(ConvTiling& tiling) {
  drop_pairs(tiling);
  if (tiling.channels == 1 && tiling.filters == 1 && tiling.stages_channels()) return tile_depthwise_gradient(tiling);
  constexpr int64_t kSide = 128;
  const int64_t threads = threads_for(tiling);
  const bool streams = tiling.filters <= kernels::kFewFilters;
  BoxSizes image = tiling.window.outputs();
  image[0] = 1;
  tiling.box = box_within(image, streams && tiling.depth() <= 32 ? 1024 : 208);
  tiling.unrolled = kernels::kUnrollAll;

  // The depth is not shared out, so tiles shrink until every thread has a few.
  int64_t rows = even_share(tiling.filters, kSide, kFilterUnit);
  int64_t cols = even_share(tiling.depth(), kSide, 16);
  const auto tiles = [&] { return tiling.groups * ceil_div(tiling.filters, rows) * ceil_div(tiling.depth(), cols); };
  while (tiles() < 4 * threads && tiles() % threads != 0 && std::max(rows, 2 * cols) > 48) {
    if (rows > cols && rows > 48) {
      rows = round_up(rows / 2, kFilterUnit);
    } else {
      cols = round_up(cols / 2, 16);
    }
  }
  tiling.tile_filters = rows;
  tiling.stage_depth = cols;
  return {threads == 1 ? 1 : std::min(tiles(), 8 * threads), kernels::kConvWeightGradient};
}

Tiling tile_winograd(WinogradTiling& tiling) {
  const auto fits = [](const WindowAxis& axis) { return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1; };
  auto& axes = tiling.window.axes;
  const int64_t depth = tiling.channels * tiling.slices();
  if (kUsesWinograd.integer() == 0 || !fits(axes[2]) || !fits(axes[3]) || tiling.groups > 1 || depth < 16 ||
      tiling.filters < 16 || tiling.has_pairs() || tiling.slices() > WinogradTiling::kMostSlices) {
    return {0};
  }
  Cheapest<WinogradTiling> cheapest{1};
  const int64_t threads = threads_for(tiling);
  tiling.results = tiling.window.outputs();
  for (int axis = 2; axis < kBoxAxes; ++axis) {
    axes[axis] = {axes[axis].in, ceil_div(axes[axis].out, 2), 4, 2, 1, axes[axis].pad};
  }

  // For each filter and channel: the products with a share for their transforms, and the filter's own transform.
  constexpr int64_t kBlockCost = 21;
  constexpr int64_t kFilterCost = 500;
  if (kBlockCost * simd::volume_of(tiling.window.outputs()) + kFilterCost > 9 * simd::volume_of(tiling.results)) {
    return {0};
  }

  constexpr int64_t kVectorCost = 600;  // Of transforming the inputs of 8 blocks.
  constexpr int64_t kStageCost = 8;     // For each sum.
  for (const int64_t volume : {64, 48, 32}) {
    set_box(tiling, volume, 0);
    tiling.unrolled &= 2U;
    const Patch patch = tiling.largest_patch();
    if (patch.channel_words() > WinogradTiling::kPatchWords) continue;
    const int64_t pitch = tiling.block_pitch();
    const int64_t blocks = simd::volume_of(tiling.box);
    tiling.tile_filters = even_share(tiling.filters, kL0cWords / kWinogradPoints / pitch, 2);
    tiling.stage_depth =
        tiling.slices() * even_share(tiling.channels, WinogradTiling::kPointWords / pitch / tiling.slices());
    const int64_t stages = ceil_div(depth, tiling.stage_depth);
    tiling.slides = stages == 1 && tiling.slices() > 1 && axes[1].stride == 1 && axes[1].dilation == 1 &&
                    tiling.box[0] * tiling.box[1] == 1;
    const int64_t per_box = ceil_div(tiling.filters, tiling.tile_filters);
    const int64_t vectors = blocks / tiling.box[3] * ceil_div(tiling.box[3], 8);
    const double loading =
        static_cast<double>(depth * vectors * kVectorCost) + static_cast<double>(tiling.channels) * load_cost(patch);
    const auto products = static_cast<double>(kWinogradPoints * tiling.tile_filters * (depth + stages * kStageCost) *
                                              (round_up(blocks, 8) + 4));
    const int64_t uses = (stages == 1 ? per_box : 1) * (tiling.slides ? std::min(tiling.slices(), axes[1].out) : 1);
    cheapest.offer(tiling, tiling.grid().count() * per_box, products + loading / static_cast<double>(uses));
  }
  tiling = cheapest.best;
  return {cheapest.tiles == 0 ? 0 : blocks_of(cheapest.tiles, threads), kernels::kConvWinograd};
}

}  // namespace opapi::ops
