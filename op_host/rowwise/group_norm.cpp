// The norms over groups of a sample's channels.
#include "executor/executor.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/reduce/reduction.h"
#include "op_host/rowwise/checks.h"
#include "op_host/rowwise/group_norm.ops.h"
#include "op_host/rowwise/normalise.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

void group_norm(Plan& plan, const ChannelNormCall& call) {
  const Tensor& x = call.x;
  require_groups(x.size(1), call.groups);
  require(call.epsilon > 0, "eps must be above 0, got ", call.epsilon);
  require_like(call.out, x);
  require_shape_if_given(call.gamma, {x.size(1)});
  require_shape_if_given(call.beta, {x.size(1)});
  require_shape(*call.statistics.mean, {x.size(0), call.groups});
  require_shape(*call.statistics.rstd, {x.size(0), call.groups});
  launch_channel_norm(plan, call);
}

}  // namespace

void GroupNorm(Plan& plan, const Tensor& self, const OptionalTensor& gamma, const OptionalTensor& beta, int64_t N,
               int64_t C, int64_t HxW, int64_t group, double eps, const Tensor& out, const Tensor& meanOut,
               const Tensor& rstdOut) {
  require_rank(self, 2, 8);
  for (const OptionalTensor& tensor : {gamma, beta, OptionalTensor(meanOut), OptionalTensor(rstdOut)}) {
    if (tensor) require_same_dtype(*tensor, self);
  }
  require(N == self.size(0) && C == self.size(1) && HxW == plane_size(self), "N, C and HxW must describe ", self, ", ",
          self.shape, ", got ", Dims{N, C, HxW});
  // ggml, which reads neither, starts rstdOut inside meanOut.
  plan.executor().allow_collision(meanOut, rstdOut);
  group_norm(plan, {"GroupNorm", self, group, eps, gamma, beta, out, {meanOut, rstdOut}});
}

void GroupNormSilu(Plan& plan, const GroupNormSiluArguments& given) {
  require_rank(given.self, 2, 8);
  require_affine_dtypes(given.gamma, given.beta, given.self);
  const bool is_flexible = capabilities().rowwise.group_norm_silu_is_flexible;
  for (const Tensor& numbers : {given.mean_out, given.rstd_out}) {
    is_flexible ? require_dtype_or_float(numbers, given.self) : require_same_dtype(numbers, given.self);
  }
  require(is_flexible || (given.self.size(0) > 0 && given.self.size(1) > 0), given.self,
          " must have a sample and a channel on ", chip().name, ", got shape ", given.self.shape);
  const Statistics statistics{given.mean_out, given.rstd_out};
  group_norm(plan, {"GroupNormSilu", given.self, given.group, given.eps, given.gamma, given.beta, given.out, statistics,
                    given.activate_silu});
}

void GroupNormBackward(Plan& plan, const Tensor& gradOut, const Tensor& input, const Tensor& mean, const Tensor& rstd,
                       const OptionalTensor& gamma, int64_t N, int64_t C, int64_t HxW, int64_t group,
                       BoolArray outputMask, const OptionalTensor& gradInput, const OptionalTensor& gradGammaOut,
                       const OptionalTensor& gradBetaOut) {
  constexpr int64_t kMostChannels = 240000;
  constexpr int64_t kMostPerGroup = 8000;
  require_three_flags(outputMask);
  const OptionalTensor grad_input = output_if(outputMask[0], "outputMask[0]", gradInput, "gradInput");
  const OptionalTensor grad_gamma = output_if(outputMask[1], "outputMask[1]", gradGammaOut, "gradGammaOut");
  const OptionalTensor grad_beta = output_if(outputMask[2], "outputMask[2]", gradBetaOut, "gradBetaOut");
  require_groups(C, group);
  require(C >= 0 && (!capabilities().rowwise.group_norm_limits_channels ||
                     (C <= kMostChannels && C / group <= kMostPerGroup)),
          "C must be at most ", kMostChannels, ", and ", kMostPerGroup, " for each group, got ", C, " in ", group);
  const auto is_product = [](int64_t count, int64_t a, int64_t b) {
    int64_t both = 0;
    return a >= 0 && b >= 0 && !__builtin_mul_overflow(a, b, &both) && both == count;
  };
  require(is_product(mean.numel(), N, group), mean, " must have N * group elements, for ", Dims{N, group},
          ", got shape ", mean.shape);
  require(is_product(input.numel(), N * C, HxW), "N, C and HxW must describe ", input, ", ", input.shape, ", got ",
          Dims{N, C, HxW});
  require_count(gradOut, input.numel());
  require_count(rstd, mean.numel());
  require_same_dtype(input, gradOut);
  require_like(grad_input, input);
  capabilities().rowwise.group_norm_takes_float_statistics ? require_dtype_or_float(mean, input)
                                                           : require_same_dtype(mean, input);
  require_same_dtype(rstd, mean);
  for (const OptionalTensor* per_channel : {&gamma, &grad_gamma, &grad_beta}) {
    require_count(*per_channel, C);
    if (*per_channel) require_same_dtype(**per_channel, mean);
  }

  const Tensor rstds = contiguous(plan, rstd, DType::kF32);
  const GradientSums sums = launch_channel_gradient(
      plan,
      {"GroupNormGrad", gradOut, contiguous(plan, input).reshape({N, C, HxW}), group, mean, rstds, gamma, grad_input});
  const Dims grouped{N, group, C / group};
  const Reduction over_batch(plan, grouped, 0);
  const auto total = [&](const Tensor& out, Value term) {
    produce_contiguous(plan, out, out.dtype,
                       [&](const Tensor& target) { over_batch.sum(term, target.reshape(over_batch.kept_shape())); });
  };
  Formula f(plan, DType::kF32);
  if (grad_gamma) total(*grad_gamma, f(sums.centred.reshape(grouped)) * rstds.reshape({N, group, 1}));
  if (grad_beta) total(*grad_beta, Term(plan, sums.grad.reshape(grouped)));
}

void InstanceNorm(Plan& plan, const Tensor& x, const Tensor& gamma, const Tensor& beta, std::string_view dataFormat,
                  double eps, const Tensor& y, const Tensor& mean, const Tensor& variance) {
  require(dataFormat == "NCHW" || dataFormat == "NHWC", "dataFormat must be NCHW or NHWC, got ", dataFormat);
  require_rank(x, 4, 4);
  for (const Tensor* tensor : {&y, &gamma, &beta, &mean, &variance}) require_same_dtype(*tensor, x);
  const int channel_dim = dataFormat == "NCHW" ? 1 : 3;
  const Tensor planes = x.move_dim(channel_dim, 1);
  const int64_t channels = planes.size(1);
  require_shape(gamma, {channels});
  require_shape(beta, {channels});
  if (x.empty() || y.empty() || mean.empty() || variance.empty()) return;
  require_shape(y, x.shape);
  require_count(mean, x.size(0) * channels);
  require_count(variance, x.size(0) * channels);
  launch_channel_norm(plan, {"InstanceNormV3",
                             planes,
                             channels,
                             eps,
                             gamma,
                             beta,
                             y.move_dim(channel_dim, 1),
                             {mean, std::nullopt, variance}});
}

}  // namespace opapi::ops
