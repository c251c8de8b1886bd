#include "op_host/attention/contiguous_rows.h"
#include "op_host/attention/launching.h"
#include "op_host/reduce/reduction.h"
#include "op_kernel/attention/gradient.h"

namespace opapi::ops {
namespace {

using kernels::GradientTiling;

// They share L0C: the sums for a stage's keys and values, and one strip's product.
constexpr int64_t kStageFloats = 24576;
constexpr int64_t kStripFloats = 8192;

// The fewest queries that are worth widening the keys once more.
constexpr int64_t kRowsPerSplit = 1024;

// More cores get work only while the workspace stays under this, or until there are the fewest.
constexpr int64_t kWorkspaceBytes = int64_t{144} << 20;
constexpr int64_t kFewestBlocks = 4;

// Returns the number of blocks. As in attention, the cut never depends on the host's threads.
int64_t cut_into_strips(GradientTiling& tiling, int64_t cache_floats, int64_t keys) {
  const kernels::AttentionProblem& problem = tiling.problem;
  const int64_t fitting =
      kStageFloats / (round_up(problem.depth, kFractalSide) + round_up(problem.value_depth, kFractalSide));
  tiling.stage_keys = std::clamp<int64_t>(round_down(fitting, fitting >= 64 ? 64 : 16), 16, 128);
  tiling.strip_rows =
      std::min(GradientTiling::kMaxStripRows, kStripFloats / round_up(problem.depth, simd::kWeightPadding));

  tiling.splits = 1;
  const int64_t heads = tiling.items();
  const int64_t spare_bytes = kWorkspaceBytes - heads * tiling.block_bytes();
  const int64_t affordable = std::max(spare_bytes / (4 * std::max<int64_t>(cache_floats, 1)), kFewestBlocks / heads);
  const int64_t rows = problem.group() * problem.queries;
  tiling.splits = std::max<int64_t>(std::min({chip().cube_cores / heads, rows / kRowsPerSplit, affordable}), 1);

  const double work = static_cast<double>(heads * rows) * static_cast<double>(keys * problem.depth);
  const int64_t blocks = blocks_for(tiling.items(), static_cast<int64_t>(std::min(work, 0x1p60)), Engine::kMixed);
  return std::min(blocks, std::max(kWorkspaceBytes / tiling.block_bytes(), kFewestBlocks));
}

// Calls produce(target) with the gradient of the keys or the values, or with floats for each split that add up to it.
template <class Produce>
void produce_by_splits(Plan& plan, const Tensor& gradient, int64_t splits, const Produce& produce) {
  if (splits == 1) return produce_contiguous_rows(plan, gradient, produce);
  Dims shape = gradient.unsqueeze(0).shape;
  shape[0] = splits;
  const Tensor partials = plan.temporary(shape, DType::kF32);
  produce(partials.select(0, 0));
  Reduction(plan, shape, 0).sum(Term(plan, partials), gradient.unsqueeze(0));
}

// For each query, the mean of its weights' gradients. It equals this much shorter sum.
Tensor mean_gradients(Plan& plan, const Tensor& out, const Tensor& out_gradient) {
  const Reduction over(plan, out.shape, 3);
  const Tensor means = over.temporary(DType::kF32);
  Formula f(plan, DType::kF32);
  over.sum(f(out) * f(out_gradient), means);
  return means;
}

}  // namespace

void differentiate(Plan& plan, Attention attention, const AttentionGradients& gradients) {
  Attention& a = attention;
  make_readable(plan, a);
  const Tensor out_gradient = with_contiguous_rows(plan, gradients.out);
  const Tensor means = mean_gradients(plan, a.out, out_gradient);
  const MaybeTensor sink_terms =
      a.sink && gradients.sink ? MaybeTensor(plan.temporary(means.shape, DType::kF32)) : std::nullopt;

  GradientTiling tiling{.problem = problem_of(a),
                        .key = head_strides(a.key),
                        .value = head_strides(a.value),
                        .out_gradient = head_strides(out_gradient),
                        .per_query = head_strides(means),
                        .key_split_bytes = a.key.numel() * 4,
                        .value_split_bytes = a.value.numel() * 4};
  const int64_t blocks = cut_into_strips(tiling, a.key.numel() + a.value.numel(), a.most_keys());
  const Tensor workspace = plan.temporary({blocks, tiling.block_bytes()}, DType::kU8);
  produce_contiguous_rows(plan, gradients.query, [&](const Tensor& of_query) {
    produce_by_splits(plan, gradients.key, tiling.splits, [&](const Tensor& of_key) {
      produce_by_splits(plan, gradients.value, tiling.splits, [&](const Tensor& of_value) {
        tiling.query_gradient = head_strides(of_query);
        tiling.key_gradient = head_strides(of_key);
        tiling.value_gradient = head_strides(of_value);
        launch_with_sequences(plan, tile_kernel<kernels::attention_gradient>("FlashAttentionScoreGrad", Engine::kMixed),
                              {blocks},
                              {of_query, of_key, of_value, workspace, a.query, a.key, a.value, out_gradient, a.max,
                               a.sum, means, a.shift, a.mask, a.drop_mask, a.sink, sink_terms},
                              tiling, a.sequences);
      });
    });
  });
  if (!sink_terms) return;
  constexpr int64_t kAllButHeads[] = {0, 2, 3};
  const Reduction over(plan, means.shape, kAllButHeads);
  over.sum(Term(plan, *sink_terms), over.output(*gradients.sink, false));
}

}  // namespace opapi::ops
