// The norms over groups of a sample's channels.
#include "op_host/rowwise/group_norm.ops.h"
#include "op_host/rowwise/normalise.h"

namespace opapi::ops {
namespace {

void group_norm(Plan& plan, const ChannelNormCall& call) {
  const Tensor& x = call.x;
  require_groups(x.size(1), call.groups);
  require(call.epsilon > 0, "eps must be above 0, got ", call.epsilon);
  require_like(call.out, x);
  for (const OptionalTensor* weight : {&call.gamma, &call.beta}) {
    if (*weight) require_shape(**weight, {x.size(1)});
  }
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
  group_norm(plan, {"GroupNorm", self, group, eps, gamma, beta, out, {meanOut, rstdOut}});
}

void GroupNormSiluV2(Plan& plan, const Tensor& self, const OptionalTensor& gamma, const OptionalTensor& beta,
                     int64_t group, double eps, bool activateSilu, const Tensor& out, const Tensor& meanOut,
                     const Tensor& rstdOut) {
  require_rank(self, 2, 8);
  for (const OptionalTensor& tensor : {gamma, beta, OptionalTensor(meanOut), OptionalTensor(rstdOut)}) {
    require_dtype_or_float(tensor, self);
  }
  group_norm(plan, {"GroupNormSilu", self, group, eps, gamma, beta, out, {meanOut, rstdOut}, activateSilu});
}

void InstanceNorm(Plan& plan, const Tensor& x, const Tensor& gamma, const Tensor& beta, std::string_view dataFormat,
                  double eps, const Tensor& y, const Tensor& mean, const Tensor& variance) {
  require(dataFormat == "NCHW" || dataFormat == "NHWC", "dataFormat must be NCHW or NHWC, got ", dataFormat);
  require_rank(x, 4, 4);
  require_like(y, x);
  for (const Tensor* tensor : {&gamma, &beta, &mean, &variance}) require_same_dtype(*tensor, x);
  const int channel_dim = dataFormat == "NCHW" ? 1 : 3;
  const Tensor planes = x.move_dim(channel_dim, 1);
  const int64_t channels = planes.size(1);
  require_shape(gamma, {channels});
  require_shape(beta, {channels});
  require_count(mean, x.size(0) * channels);
  require_count(variance, x.size(0) * channels);
  require_block_on_310p(x, channels, "its channels");
  require_block_on_310p(x, plane_size(planes), "its height times its width");
  if (channels == 0) return;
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
