#include "op_host/attention/contiguous_rows.h"
#include "op_host/attention/fused_infer.ops.h"
#include "op_host/attention/launching.h"
#include "op_host/matmul/cube_tiling.h"
#include "op_kernel/attention/attention.h"

namespace opapi::ops {
namespace {

using kernels::AttentionTiling;

// The floats of a tile's queries, and of a stage's keys. With the sums and the values they fit the host's second cache.
constexpr int64_t kTileFloats = 24576;
constexpr int64_t kStageFloats = 16384;

// In multiply-adds: the least work worth a split of the keys, and the cost of loading an element.
constexpr int64_t kWorkPerSplit = 1 << 16;
constexpr int64_t kLoadCost = 2;

kernels::CacheLayout cache_layout(const MaybeTensor& cache) {
  if (!cache) return {};
  const int64_t depth = depth_of(*cache);
  return {head_strides(cache),
          cache->rank() == 5 ? Axis::fractal(depth, 1, cache->size(4), cache->stride(3)) : Axis{depth, 1},
          cache->dtype == DType::kI32 ? DType::kI4 : cache->dtype};
}

kernels::FactorLayout factor_layout(const std::optional<Dequantisation>& factors) {
  if (!factors) return {};
  const Tensor& scale = factors->scale;
  return {head_strides(scale), scale.size(3) > 1 ? 1 : 0, scale.dtype, factors->by_token, factors->by_page};
}

// The cut depends on the sizes and the chip, never on the host's threads, since the rounding depends on the cut.
Tiling cut_into_tiles(AttentionTiling& tiling, Attention& attention) {
  const kernels::AttentionProblem& problem = tiling.problem;
  const int64_t cores = chip().cube_cores;
  const int64_t depth = std::max(problem.depth + tiling.key_rope.depth.size, problem.value_depth);
  const int64_t all_rows = attention.query.numel() / problem.depth;
  const int64_t tallest = std::min(AttentionTiling::kMaxTileRows, kTileFloats / depth);
  const int64_t rows = std::min(tallest, std::max<int64_t>(round_up(all_rows / cores, 24), 96));
  tiling.tile_heads = std::min(problem.group(), rows);
  while (problem.group() % tiling.tile_heads != 0) --tiling.tile_heads;
  tiling.tile_queries = std::clamp<int64_t>(rows / tiling.tile_heads, 1, problem.queries);
  if (problem.is_packed) {
    for (kernels::Sequence& sequence : attention.sequences) {
      sequence.first_tile = tiling.tiles;
      tiling.tiles += tiling.tiles_for(sequence.queries);
    }
  } else {
    tiling.tiles = problem.batches * tiling.tiles_for(problem.queries);
  }

  const bool streams = tiling.tile_rows() <= AttentionTiling::kMaxStreamedRows && is_float(tiling.key.dtype);
  tiling.problem.multiplies_pairs &= !streams;
  tiling.stage_keys = streams ? 512 : std::clamp<int64_t>(round_down(kStageFloats / depth, 32), 32, 128);

  const int64_t longest = tiling.prefix_keys + attention.most_keys();
  const int64_t tile_work = (tiling.tile_rows() + kLoadCost) * longest * depth;
  const int64_t worthwhile = std::min({tile_work / kWorkPerSplit, longest / 128, AttentionTiling::kMaxSplits});
  tiling.splits = std::max<int64_t>(std::min(cores / tiling.tiles, worthwhile), 1);

  const double work = 2 * static_cast<double>(tile_work) * static_cast<double>(tiling.tiles);  // Of both products.
  return spread_tiles(tiling.tiles * tiling.splits, work,
                      streams ? kernels::kAttentionStreamed : kernels::kAttentionStaged, Engine::kMixed);
}

void launch_attention(Plan& plan, Attention& a, const Tensor& out) {
  AttentionTiling tiling{.problem = problem_of(a),
                         .key = cache_layout(a.key),
                         .value = cache_layout(a.value),
                         .key_rope = cache_layout(a.key_rope),
                         .key_prefix = cache_layout(a.key_prefix),
                         .value_prefix = cache_layout(a.value_prefix),
                         .key_factors = factor_layout(a.key_factors),
                         .value_factors = factor_layout(a.value_factors),
                         .query_rope = head_strides(a.query_rope),
                         .out = head_strides(out),
                         .out_dtype = out.dtype,
                         .prefix_keys = a.key_prefix ? a.key_prefix->size(2) : 0,
                         .page_size = a.key.size(2),
                         .pages = a.key.size(0),
                         .table_width = a.block_table ? a.block_table->size(1) : 0};
  const Tiling blocks = cut_into_tiles(tiling, a);
  MaybeTensor partials;
  if (tiling.splits > 1) {
    partials = plan.temporary({tiling.tiles, tiling.tile_rows(), tiling.partial_floats()}, DType::kF32);
  }
  const MaybeTensor none;
  const auto scale_of = [&](const auto& factors) {
    return factors ? KernelArgument(factors->scale) : KernelArgument(none);
  };
  const auto offset_of = [&](const auto& factors) { return KernelArgument(factors ? factors->offset : none); };
  const auto launch = [&](Tiling pass) {
    launch_with_sequences(
        plan,
        tile_kernel<kernels::attention>(a.max ? "FlashAttentionScore" : "FusedInferAttentionScore", Engine::kMixed),
        pass,
        {out,
         a.query,
         a.key,
         a.value,
         a.lse,
         a.max,
         a.sum,
         a.shift,
         a.mask,
         a.drop_mask,
         a.sink,
         a.query_rope,
         a.key_rope,
         a.key_prefix,
         a.value_prefix,
         a.block_table,
         a.query_padding,
         a.key_padding,
         scale_of(a.key_factors),
         offset_of(a.key_factors),
         scale_of(a.value_factors),
         offset_of(a.value_factors),
         partials},
        tiling, a.sequences);
  };
  launch(blocks);
  if (partials) launch(spread(tiling.tiles, partials->numel(), kernels::kAttentionMerge, Engine::kMixed));
}

}  // namespace

kernels::HeadStrides head_strides(const MaybeTensor& tensor) {
  if (!tensor) return {};
  const auto bytes = [&](int axis) {
    return tensor->size(axis) > 1 ? tensor->stride(axis) * bits_of(tensor->dtype) / 8 : 0;
  };
  return {bytes(0), bytes(1), bytes(2)};
}

kernels::AttentionProblem problem_of(const Attention& a) {
  // Not for pages of packed sequences: the few rows of those that decode are faster with streamed keys.
  const bool has_pairs = a.query.dtype == DType::kBF16 && a.key.dtype == DType::kBF16 && a.query.size(3) % 2 == 0 &&
                         a.rules.scale > 0 && !a.query_rope && !(a.is_packed && a.block_table);
  return {.batches = a.batches(),
          .sequence_count = std::ssize(a.sequences),
          .is_packed = a.is_packed,
          .heads = a.query.size(1),
          .key_heads = a.key.size(1),
          .queries = a.is_packed ? a.most_queries() : a.query.size(2),
          .keys = a.key.size(2),
          .depth = a.query.size(3),
          .value_depth = depth_of(a.value),
          .query_dtype = a.query.dtype,
          .key_dtype = a.key.dtype,
          .shift_dtype = a.shift ? a.shift->dtype : DType::kUndefined,
          .rules = a.rules,
          .multiplies_pairs = has_pairs && simd::has_pair_products(),
          .query = head_strides(a.query),
          .shift = head_strides(a.shift),
          .mask = head_strides(a.mask),
          .statistics = head_strides(a.lse ? a.lse : a.max),
          .packs_statistics = a.packs_statistics};
}

void make_readable(Plan& plan, Attention& a) {
  if (a.sink) a.sink = contiguous(plan, *a.sink, DType::kF32);
  for (MaybeTensor* table : {&a.block_table, &a.drop_mask}) {
    if (*table) *table = contiguous(plan, **table);
  }
  for (Tensor* input : {&a.query, &a.key, &a.value}) *input = with_contiguous_rows(plan, *input);
  for (MaybeTensor* input : {&a.shift, &a.mask, &a.query_rope, &a.key_rope, &a.key_prefix, &a.value_prefix}) {
    if (*input) *input = with_contiguous_rows(plan, **input);
  }
}

void attend(Plan& plan, Attention attention) {
  make_readable(plan, attention);
  produce_contiguous_rows(plan, attention.out, [&](const Tensor& out) { launch_attention(plan, attention, out); });
}

// What a call may need for other lengths. Only the partial sums depend on those, and there is at most a tile of them
// for each core.
uint64_t attention_workspace_margin() {
  constexpr uint64_t kAlignment = 4096;
  return chip().cube_cores * (kTileFloats + 2 * AttentionTiling::kMaxTileRows) * sizeof(float) + kAlignment;
}

}  // namespace opapi::ops
