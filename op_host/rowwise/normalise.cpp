#include "op_host/rowwise/normalise.h"

#include "op_kernel/rowwise/gradients.h"
#include "op_kernel/rowwise/norms.h"

namespace opapi::ops {
namespace {

// The kernel's arguments.
struct NormViews {
  OptionalTensor x, addend, bias, gamma, beta, out, wide_out, sum;
  Statistics statistics;
};

Statistics statistic_views(LineViews& views, const Statistics& given, const Dims& lines) {
  return {views.numbers(given.mean, lines), views.numbers(given.rstd, lines), views.numbers(given.variance, lines)};
}

// For lines of `length` elements, which the first `rank` dims count.
kernels::LineGrid norm_grid(int rank, const NormViews& it, int64_t length) {
  const auto& [mean, rstd, variance] = it.statistics;
  kernels::LineGrid grid = line_grid(rank, {&it.x, &it.gamma, &it.beta, &it.out, &mean, &rstd, &variance, &it.addend,
                                            &it.bias, &it.wide_out, &it.sum});
  // Without a sum to keep, the cache has room for more lines, and their square roots overlap.
  const int64_t cached = lines_per_tile(it.addend ? length : length * size_of(it.x->dtype) / 16);
  grid.lines_per_tile = grid.lines_ahead = std::min(cached, grid.sizes[grid.rank - 1]);
  return grid;
}

}  // namespace

void launch_layer_norm(Plan& plan, const LayerNormCall& call) {
  const Dims lines = leading(call.x.shape, call.x.rank() - call.rank);
  const int64_t length = product(trailing(call.x.shape, call.rank));
  if (length == 0 && !call.statistics.mean && !call.statistics.rstd) return;
  Dims shape = lines;
  shape.push_back(length);

  LineViews views(plan);
  NormViews it;
  it.sum = views.output(call.sum, shape);  // First, since the result may replace it.
  it.out = views.output(call.out, shape, call.addend ? call.out.dtype : call.x.dtype);
  it.wide_out = views.output(call.wide_out, shape);
  it.statistics = statistic_views(views, call.statistics, lines);
  it.x = views.input(call.x, shape);
  it.addend = views.input(call.addend, shape);
  const auto shared = [&](const OptionalTensor& row, DType dtype) -> OptionalTensor {
    return row ? OptionalTensor(views.parameter(row, {length}, dtype)->broadcast_to(shape)) : std::nullopt;
  };
  const auto fits = [&](const OptionalTensor& weight) { return !weight || weight->dtype == call.out.dtype; };
  const DType weights = fits(call.gamma) && fits(call.beta) && !call.wide_out ? call.out.dtype : DType::kF32;
  it.gamma = shared(call.gamma, weights);
  it.beta = shared(call.beta, weights);
  if (call.bias)
    it.bias = call.bias->shape == call.x.shape ? views.input(call.bias, shape) : shared(call.bias, call.bias->dtype);

  const bool streaming = views.streams(length, (call.addend ? 4 : 2) * call.x.bytes());
  const kernels::LayerNormTiling tiling{
      {norm_grid(lines.size(), it, length), length, static_cast<float>(call.epsilon), streaming}, call.centred};
  const Engine engine = engine_with_room(tiling.buffer_bytes());
  const auto& [mean, rstd, variance] = it.statistics;
  plan.launch(tile_kernel<kernels::layer_norm>(call.kernel, engine),
              spread(tiling.grid.lines, call.x.numel() * (call.addend ? 3 : 1), 0, engine),
              {it.x, it.gamma, it.beta, it.out, mean, rstd, variance, it.addend, it.bias, it.wide_out, it.sum}, tiling);
  views.finish();
}

void launch_channel_norm(Plan& plan, const ChannelNormCall& call) {
  const bool across_batch = call.groups == ChannelNormCall::kAcrossBatch;
  const int64_t batch = call.x.size(0);
  const int64_t channels = call.x.size(1);
  const int64_t plane = plane_size(call.x);
  const Dims lines = across_batch ? Dims{channels} : Dims{batch, call.groups};
  const Dims shape =
      across_batch ? Dims{batch, channels, plane} : Dims{batch, call.groups, channels / call.groups, plane};
  // Lines, then segments, then their elements.
  const auto arranged = [&](const OptionalTensor& view) -> OptionalTensor {
    return view && across_batch ? view->transpose(0, 1) : view;
  };

  LineViews views(plan);
  NormViews it;
  it.out = arranged(views.output(call.out, shape));
  it.statistics = call.reads_statistics ? Statistics{views.parameter(call.statistics.mean, lines),
                                                     views.parameter(call.statistics.rstd, lines)}
                                        : statistic_views(views, call.statistics, lines);
  it.x = arranged(views.input(call.x, shape));
  const auto per_channel = [&](const OptionalTensor& weight) -> OptionalTensor {
    if (!weight) return std::nullopt;
    const Dims own = across_batch ? Dims{channels, 1, 1} : Dims{call.groups, shape[2], 1};
    return views.parameter(weight, {channels}, DType::kF32)->reshape(own).broadcast_to(it.x->shape);
  };
  it.gamma = per_channel(call.gamma);
  it.beta = per_channel(call.beta);

  const int64_t width = size_of(call.x.dtype);
  const int64_t segments = plane == 0 ? 0 : it.x->size(-2);
  const kernels::ChannelNormTiling tiling{{norm_grid(lines.size(), it, plane * segments), plane,
                                           static_cast<float>(call.epsilon), views.streams(plane, 2 * call.x.bytes())},
                                          segments,
                                          (segments == 1 ? plane : it.x->stride(-2)) * width,
                                          it.out ? it.out->stride(-2) * width : 0,
                                          across_batch ? 0 : 1,
                                          call.silu};
  const auto& [mean, rstd, variance] = it.statistics;
  plan.launch(tile_kernel<kernels::channel_norm>(call.kernel),
              spread(tiling.grid.lines, call.x.numel() * (call.silu ? 3 : 1),
                     call.reads_statistics ? kernels::kStatisticsGiven : kernels::kStatisticsMeasured),
              {it.x, it.gamma, it.beta, it.out, mean, rstd, variance}, tiling);
  views.finish();
}

GradientSums launch_channel_gradient(Plan& plan, const ChannelGradientCall& call) {
  const bool across_batch = call.groups == ChannelNormCall::kAcrossBatch;
  const int64_t batch = call.x.size(0);
  const int64_t channels = call.x.size(1);
  const int64_t plane = plane_size(call.x);
  const int64_t lines = across_batch ? channels : batch * call.groups;
  const Dims flat{call.x.numel()};
  LineViews views(plan);
  const OptionalTensor out = views.output(call.grad_input, flat);
  const OptionalTensor grad = views.input(call.grad, flat);
  const OptionalTensor x = views.input(call.x, flat);
  const OptionalTensor mean = views.parameter(call.mean, {lines}, DType::kF32);
  const OptionalTensor rstd = views.parameter(call.rstd, {lines}, DType::kF32);
  const OptionalTensor gamma = views.parameter(call.gamma, {channels}, DType::kF32);
  const GradientSums sums{plan.temporary({batch, channels}, DType::kF32),
                          plan.temporary({batch, channels}, DType::kF32)};
  const int64_t segments = across_batch ? batch : channels / call.groups;
  plan.launch(
      tile_kernel<kernels::channel_norm_gradient>(call.kernel),
      spread(segments == 0 ? 0 : lines, 2 * flat[0], across_batch ? kernels::kLinePerChannel : kernels::kLinePerGroup),
      {grad, x, mean, rstd, gamma, out, sums.grad, sums.centred},
      kernels::ChannelGradientTiling{lines, segments, channels, plane, x->dtype, views.streams(plane, 3 * x->bytes())});
  views.finish();
  return sums;
}

}  // namespace opapi::ops
