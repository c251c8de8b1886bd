// The gradients of the norms over a tensor's last dims.
#include "op_host/common/elementwise/copy.h"
#include "op_host/reduce/reduction.h"
#include "op_host/rowwise/checks.h"
#include "op_host/rowwise/layer_norm_backward.ops.h"
#include "op_kernel/common/long_sums.h"
#include "op_kernel/rowwise/gradients.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

struct LayerGradientCall {
  const char* kernel;
  Tensor grad;
  Tensor x;
  int rank;
  OptionalTensor mean;
  Tensor rstd;
  OptionalTensor gamma;
  OptionalTensor grad_input;
  OptionalTensor grad_gamma;
  OptionalTensor grad_beta;
  OptionalTensor addend;
  OptionalTensor extra;
};

void require_gradient_shapes(const LayerGradientCall& call) {
  const Dims& shape = call.x.shape;
  require_shape(call.grad, shape);
  for (const OptionalTensor* like_x : {&call.grad_input, &call.addend, &call.extra})
    require_shape_if_given(*like_x, shape);
  require_count(call.mean, row_count(call.x, call.rank));
  require_count(call.rstd, row_count(call.x, call.rank));
  const Dims weights = call.gamma ? call.gamma->shape : trailing(shape, call.rank);
  require_shape_if_given(call.grad_gamma, weights);
  require_shape_if_given(call.grad_beta, weights);
}

void launch_layer_gradient(Plan& plan, const LayerGradientCall& call) {
  constexpr int64_t kFewestRows = 16;  // Of a share. With fewer, its sums cost as much as its rows.
  constexpr int64_t kTileBytes = 16 << 10;
  const int64_t rows = row_count(call.x, call.rank);
  const int64_t cols = product(trailing(call.x.shape, call.rank));
  if (cols == 0) return;
  const bool is_uniform =
      call.grad.dtype == call.x.dtype && (!call.grad_input || call.grad_input->dtype == call.x.dtype);
  const DType dtype = is_uniform ? call.x.dtype : DType::kF32;
  const Dims flat{rows * cols};
  LineViews views(plan);
  const OptionalTensor out = views.output(call.grad_input, flat, dtype);
  const auto whole = [&](const OptionalTensor& tensor) { return views.input(tensor, flat, dtype); };
  const auto floats = [&](const OptionalTensor& tensor, int64_t count) {
    return views.parameter(tensor, {count}, DType::kF32);
  };
  const OptionalTensor inputs[] = {whole(call.grad),  whole(call.x),           whole(call.addend),
                                   whole(call.extra), floats(call.mean, rows), floats(call.rstd, rows)};
  OptionalTensor gamma = floats(call.gamma, cols);
  if (!gamma) fill(plan, *(gamma = plan.temporary({cols}, DType::kF32)), 1);

  const int64_t work = 2 * flat[0];
  const int64_t shares = blocks_for(std::min(rows, std::max<int64_t>(2, rows / kFewestRows)), work);
  OptionalTensor sums;
  if (call.grad_gamma || call.grad_beta) sums = plan.temporary({shares, 2, cols}, DType::kF32);
  const kernels::LayerGradientTiling tiling{
      .rows = rows,
      .cols = cols,
      .rows_per_tile = std::clamp<int64_t>(kTileBytes / (cols * size_of(dtype)), 1, kernels::kFloatRun),
      .shares = sums ? shares : 0,
      .row_tensors = 2 + (call.addend ? 1 : 0) + (call.extra ? 1 : 0) + (out ? 1 : 0),
      .dtype = dtype,
      .has_totals = rows > shares * kernels::kFloatRun,
      .streaming = views.streams(cols, 3 * call.x.bytes())};
  const Engine engine = engine_with_room(tiling.buffer_bytes());
  plan.launch(tile_kernel<kernels::layer_norm_gradient>(call.kernel, engine),
              spread(sums ? shares : rows, work, 0, engine),
              {inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], inputs[5], gamma, out, sums}, tiling);
  views.finish();

  LineViews totals(plan);
  const Reduction over_shares(plan, {shares, cols}, 0);
  for (const int which : {0, 1}) {
    const OptionalTensor total = totals.numbers(which == 0 ? call.grad_gamma : call.grad_beta, {1, cols});
    if (total) over_shares.sum(Term(plan, sums->select(1, which)), *total);
  }
  totals.finish();
}

}  // namespace

void LayerNormBackward(Plan& plan, const Tensor& gradOut, const Tensor& input, IntArray normalizedShape,
                       const Tensor& mean, const Tensor& rstd, const OptionalTensor& weightOptional,
                       const OptionalTensor& biasOptional, BoolArray outputMask, const OptionalTensor& gradInputOut,
                       const OptionalTensor& gradWeightOut, const OptionalTensor& gradBiasOut) {
  require_three_flags(outputMask);
  require_same_dtype(gradOut, input);
  require_dtype_or_float(weightOptional, input);
  require_shape(rstd, mean.shape);
  const LayerGradientCall call{"LayerNormGradV3",
                               gradOut,
                               input,
                               require_trailing(input, normalizedShape, {"normalizedShape"}),
                               mean,
                               rstd,
                               weightOptional,
                               output_if(outputMask[0], "outputMask[0]", gradInputOut, "gradInputOut"),
                               output_if(outputMask[1], "outputMask[1]", gradWeightOut, "gradWeightOut"),
                               output_if(outputMask[2], "outputMask[2]", gradBiasOut, "gradBiasOut")};
  require_shape_if_given(weightOptional, normalizedShape);
  require_shape_if_given(biasOptional, normalizedShape);
  require_gradient_shapes(call);
  launch_layer_gradient(plan, call);
}

void AddLayerNormGrad(Plan& plan, const Tensor& dy, const Tensor& x1, const Tensor& x2, const Tensor& rstd,
                      const Tensor& mean, const Tensor& gamma, const OptionalTensor& dsumOptional, const Tensor& dxOut,
                      const Tensor& dgammaOut, const Tensor& dbetaOut) {
  for (const Tensor* tensor : {&x1, &x2, &gamma, &dxOut}) require_same_dtype(*tensor, dy);
  require_like(dsumOptional, dy);
  const LayerGradientCall call{"AddLayerNormGrad", dy,       x1, gamma_rank(x1, gamma), mean, rstd, gamma, dxOut,
                               dgammaOut,          dbetaOut, x2, dsumOptional};
  require_gradient_shapes(call);
  launch_layer_gradient(plan, call);
}

void RmsNormGrad(Plan& plan, const Tensor& dy, const Tensor& x, const Tensor& rstd, const Tensor& gamma,
                 const Tensor& dxOut, const Tensor& dgammaOut) {
  require_same_dtype(x, dy);
  require_same_dtype(dxOut, dy);
  capabilities().rowwise.rms_norm_takes_float_gamma ? require_dtype_or_float(gamma, x) : require_same_dtype(gamma, x);
  launch_layer_gradient(plan, as_tiling_checks([&] {
                          const LayerGradientCall call{
                              "RmsNormGrad", dy, x, gamma_rank(x, gamma), std::nullopt, rstd, gamma, dxOut, dgammaOut};
                          require_min_row_bytes(x, x.size(-1), "its last dim");
                          require_gradient_shapes(call);
                          return call;
                        }));
}

}  // namespace opapi::ops
