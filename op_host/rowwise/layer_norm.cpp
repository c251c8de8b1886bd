// The norms over a tensor's last dims.
#include "executor/executor.h"
#include "op_host/common/elementwise/formula.h"
#include "op_host/rowwise/checks.h"
#include "op_host/rowwise/layer_norm.ops.h"
#include "op_host/rowwise/normalise.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

LayerNormCall rms_norm_call(const char* kernel, const Tensor& x, const Tensor& gamma, double epsilon, const Tensor& out,
                            const OptionalTensor& rstd) {
  const int rank = gamma_rank(x, gamma);
  require_shape(out, x.shape);
  require_count(rstd, row_count(x, rank));
  return {kernel, x, rank, epsilon, false, gamma, std::nullopt, out, {std::nullopt, rstd}};
}

void plain_rms_norm(Plan& plan, const char* kernel, const Tensor& x, const Tensor& gamma, double epsilon,
                    const Tensor& out, const Tensor& rstd) {
  require_same_dtype(out, x);
  launch_layer_norm(plan, as_tiling_checks([&] {
                      require_min_row_bytes(x, x.rank() > 0 ? x.size(-1) : 1, "its last dim");
                      return rms_norm_call(kernel, x, gamma, epsilon, out, rstd);
                    }));
}

LayerNormCall add_rms_norm_call(const char* kernel, const Tensor& x1, const Tensor& x2, const Tensor& gamma,
                                double epsilon, const Tensor& out, const OptionalTensor& rstd,
                                const OptionalTensor& sum) {
  require(epsilon >= 0, "epsilon must be at least 0, got ", epsilon);
  require_like(x2, x1);
  require_like(sum, x1);
  require_same_dtype(gamma, x1);
  require_same_dtype(out, x1);
  LayerNormCall call = rms_norm_call(kernel, x1, gamma, epsilon, out, rstd);
  call.addend = x2;
  call.sum = sum;
  return call;
}

}  // namespace

void LayerNorm(Plan& plan, const Tensor& input, IntArray normalizedShape, const OptionalTensor& weightOptional,
               const OptionalTensor& biasOptional, double eps, const Tensor& out, const OptionalTensor& meanOutOptional,
               const OptionalTensor& rstdOutOptional) {
  const int rank = require_trailing(input, normalizedShape, {"normalizedShape"});
  require_shape(out, input.shape);
  require_affine_dtypes(weightOptional, biasOptional, input);
  require_shape_if_given(weightOptional, normalizedShape);
  require_shape_if_given(biasOptional, normalizedShape);
  Dims kept = leading(input.shape, input.rank() - rank);
  kept.resize(input.rank(), 1);
  for (const OptionalTensor& numbers : {meanOutOptional, rstdOutOptional}) {
    if (capabilities().rowwise.layer_norm_keeps_statistics_dims) require_shape_if_given(numbers, kept);
    require_count(numbers, product(kept));
  }
  launch_layer_norm(
      plan,
      {"LayerNormV4", input, rank, eps, true, weightOptional, biasOptional, out, {meanOutOptional, rstdOutOptional}});
}

void LayerNormWithImplMode(Plan& plan, const Tensor& input, IntArray normalizedShape,
                           const OptionalTensor& weightOptional, const OptionalTensor& biasOptional, double eps,
                           const Tensor& out, const OptionalTensor& meanOutOptional,
                           const OptionalTensor& rstdOutOptional, int32_t implMode) {
  constexpr int32_t kKeepFp16 = 2;
  require(implMode >= 0 && implMode <= kKeepFp16, "implMode must be 0, 1 or 2, got ", implMode);
  for (const OptionalTensor& tensor : {OptionalTensor(input), weightOptional, biasOptional}) {
    if (implMode != kKeepFp16 || !tensor) continue;
    require(tensor->dtype == DType::kF16, *tensor, " must be DT_FLOAT16 for implMode 2, got ", tensor->dtype);
  }
  LayerNorm(plan, input, normalizedShape, weightOptional, biasOptional, eps, out, meanOutOptional, rstdOutOptional);
}

void AddLayerNorm(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma, const Tensor& beta,
                  const OptionalTensor& biasOptional, double epsilon, bool additionalOutput, const Tensor& yOut,
                  const Tensor& meanOut, const Tensor& rstdOut, const Tensor& xOut) {
  const Tensor& wider = x1.dtype == DType::kF32 ? x1 : x2;
  require_dtype_or_float(x2.dtype == DType::kF32 ? x1 : x2, x1);
  require_same_dtype(yOut, wider);
  if (additionalOutput) require_same_dtype(xOut, wider);
  if (biasOptional) require_same_dtype(*biasOptional, wider);
  require_dtype_or_float(gamma, wider);
  require_same_dtype(beta, gamma);
  const int rank = as_tiling_checks([&] {
    const int covered = gamma_rank(x1, gamma);
    require_min_row_bytes(x1, x1.size(-1), "its last dim");
    require_shape(x2, x1.shape);
    require_shape(yOut, x1.shape);
    if (additionalOutput) require_shape(xOut, x1.shape);
    require_shape(beta, gamma.shape);
    if (biasOptional && biasOptional->shape != x1.shape) require_shape(*biasOptional, gamma.shape);
    require_count(meanOut, row_count(x1, covered));
    require_count(rstdOut, row_count(x1, covered));
    return covered;
  });
  launch_layer_norm(plan, {"AddLayerNorm",
                           x1,
                           rank,
                           epsilon,
                           true,
                           gamma,
                           beta,
                           yOut,
                           {meanOut, rstdOut},
                           x2,
                           biasOptional,
                           additionalOutput ? OptionalTensor(xOut) : std::nullopt});
}

void RmsNorm(Plan& plan, const Tensor& x, const Tensor& gamma, double epsilon, const Tensor& yOut,
             const Tensor& rstdOut) {
  capabilities().rowwise.rms_norm_takes_float_gamma ? require_dtype_or_float(gamma, x) : require_same_dtype(gamma, x);
  plain_rms_norm(plan, "RmsNorm", x, gamma, epsilon, yOut, rstdOut);
}

void GemmaRmsNorm(Plan& plan, const Tensor& x, const Tensor& gamma, double epsilon, const Tensor& yOut,
                  const Tensor& rstdOut) {
  require_same_dtype(gamma, x);
  Tensor scale = plan.temporary(gamma.shape, DType::kF32);
  scale.name = gamma.name;
  Formula f(plan, DType::kF32);
  f.write(scale, f(gamma) + 1);
  plain_rms_norm(plan, "GemmaRmsNorm", x, scale, epsilon, yOut, rstdOut);
}

void AddRmsNorm(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma, double epsilon, const Tensor& yOut,
                const OptionalTensor& rstdOut, const OptionalTensor& xOut) {
  check(xOut || !rstdOut, ACLNN_ERR_PARAM_NULLPTR, "xOut must not be null if rstdOut is given");
  require(rstdOut || (is_half(x1.dtype) && gamma.rank() <= 2), "rstdOut may be null only for halves and a ", gamma,
          " of rank 1 or 2, got ", x1.dtype, " and shape ", gamma.shape);
  // ggml fuses an addition with a norm that its allocator may have put in place.
  if (xOut) plan.executor().allow_replacing(*xOut, yOut);
  launch_layer_norm(plan, add_rms_norm_call("AddRmsNorm", x1, x2, gamma, epsilon, yOut, rstdOut, xOut));
}

void AddRmsNormCast(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma, double epsilon,
                    const Tensor& y1Out, const Tensor& y2Out, const Tensor& rstdOut, const Tensor& xOut) {
  LayerNormCall call = as_tiling_checks([&] {
    require_shape(y1Out, x1.shape);
    return add_rms_norm_call("AddRmsNormCast", x1, x2, gamma, epsilon, y2Out, rstdOut, xOut);
  });
  call.wide_out = y1Out;
  launch_layer_norm(plan, call);
}

}  // namespace opapi::ops
