// The pooling operators: their windows, and the shapes that follow from those.
#include "executor/formats.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/formula.h"
#include "op_host/matmul/cube_tiling.h"
#include "op_host/pooling/launch.h"
#include "op_host/pooling/pooling.ops.h"
#include "op_host/shape/views.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

constexpr int64_t kOne[] = {1};
constexpr int64_t kZero[] = {0};

// A pooling of `self` over `dims` axes.
class Pooling {
 public:
  // Most operators take the channels to come first whatever the format says.
  Pooling(const Tensor& self, int dims, bool reads_format = false) : self_(self), dims_(dims) {
    require_rank(self, dims + 1, dims + 2);
    channels_last_ = reads_format && self.format == (dims == 2 ? ACL_FORMAT_NHWC : ACL_FORMAT_NDHWC);
    const Tensor volumes = volumes_of(self);
    window.axes[0] = {volumes.size(0), volumes.size(0)};
    for (int axis = 1; axis < kBoxAxes; ++axis) {
      window.axes[axis].in = volumes.size(axis + 1);
      require(window.axes[axis].in > 0, self, " must not be empty along axis ", axis_name(axis, dims), ", got shape ",
              self.shape);
    }
  }

  void slide(const BoxSizes& kernel, const BoxSizes& stride, const BoxSizes& dilation, const BoxSizes& pad_before,
             const BoxSizes& pad_after, bool ceil_mode) {
    for (int index = 1; index < kBoxAxes; ++index) {
      WindowAxis& axis = window.axes[index];
      axis = {axis.in, 0, kernel[index], stride[index], dilation[index], pad_before[index]};
      axis.out = count_windows(axis, pad_after[index], ceil_mode, self_, axis_name(index, dims_));
    }
  }

  // With PyTorch's arguments.
  void slide(IntArray kernel_size, IntArray stride, IntArray padding, IntArray dilation, bool ceil_mode) {
    const BoxSizes kernel = per_axis(kernel_size, "kernelSize", dims_, 1);
    const BoxSizes pad = per_axis(padding, "padding", dims_, 0);
    const BoxSizes spacing = per_axis(dilation, "dilation", dims_, 1);
    for (int axis = 1; axis < kBoxAxes; ++axis) {
      require(pad[axis] <= kernel[axis] / 2, "padding must be at most half of kernelSize along axis ",
              axis_name(axis, dims_), ", which is ", kernel[axis], ", got ", pad[axis]);
      require(spacing[axis] == 1 || capabilities().pooling.max_takes_dilation, "dilation must be 1 on ", chip().name,
              ", got ", spacing[axis], " along axis ", axis_name(axis, dims_));
    }
    slide(kernel, stride.empty() ? kernel : per_axis(stride, "stride", dims_, 1), spacing, pad, pad, ceil_mode);
  }

  void adapt(IntArray output_size, const char* name = "outputSize") {
    require(std::ssize(output_size) == dims_, name, " must have ", dims_, " values, got ", output_size.size());
    const BoxSizes sizes = per_axis(output_size, name, dims_, 1);
    for (int axis = 1; axis < kBoxAxes; ++axis) {
      require(window.axes[axis].in <= INT64_MAX / 2 / sizes[axis], name, " times the size of ", self_,
              " must be under 2^62 along axis ", axis_name(axis, dims_), ", got ", sizes[axis]);
      window.axes[axis].out = sizes[axis];
    }
    window.adaptive = true;
  }

  void adapt_to(const Tensor& grad_output) {
    require_rank(grad_output, self_.rank(), self_.rank());
    const Tensor volumes = volumes_of(grad_output);
    adapt(std::span(volumes.shape).last(dims_), "the shape of gradOutput");
  }

  void divide(bool count_include_pad, int64_t divisor_override) {
    window.counts_padding = count_include_pad;
    window.fixed_divisor = divisor_override;
  }

  void require_channels() const {
    require(input().size(1) > 0, self_, " must have a channel, got shape ", self_.shape);
  }

  void require_indexable() const {
    const int64_t elements = product(std::span<const int64_t>(input().shape).last(3));
    require(elements <= INT32_MAX || !capabilities().pooling.limits_planes, self_, " must have at most ", INT32_MAX,
            " elements in a channel on ", chip().name, ", got shape ", self_.shape);
  }

  void refuse_channels_last(bool refused) const {
    require(!refused || !channels_last_, self_, " must have its channels first for this operator on ", chip().name,
            ", got format ", static_cast<int>(self_.format));
  }

  // Each of these checks an argument, and gives its five axes.
  Tensor input() const { return volumes_of(self_); }
  Tensor like_input(const Tensor& tensor) const {
    require_same_dtype(tensor, self_);
    require_sizes(tensor, self_.shape);
    return volumes_of(tensor);
  }
  Tensor result(const Tensor& tensor) const {
    require_same_dtype(tensor, self_);
    return indices(tensor);
  }
  Tensor indices(const Tensor& tensor) const {
    Dims shape = self_.shape;
    const int end = shape.size() - (channels_last_ ? 1 : 0);
    for (int dim = 1; dim <= dims_; ++dim) shape[end - dim] = window.axes[kBoxAxes - dim].out;
    require_sizes(tensor, shape);
    return volumes_of(tensor);
  }

  PoolWindow window;

 private:
  Tensor volumes_of(const Tensor& tensor) const {
    return as_volumes(channels_last_ ? tensor.move_dim(-1, -1 - dims_) : tensor, dims_);
  }

  const Tensor& self_;
  int dims_;
  bool channels_last_;
};

Pooling max_pooling(const Tensor& self, int dims, IntArray kernel_size, IntArray stride, IntArray padding,
                    IntArray dilation, bool ceil_mode) {
  Pooling pooling(self, dims, true);
  if (dims == 2) pooling.require_channels();
  pooling.refuse_channels_last(!capabilities().pooling.max_takes_channels_last);
  pooling.slide(kernel_size, stride, padding, dilation, ceil_mode);
  return pooling;
}

Pooling mean_pooling(const Tensor& self, int dims, IntArray kernel_size, IntArray stride, IntArray padding,
                     bool ceil_mode, bool count_include_pad, int64_t divisor_override) {
  Pooling pooling(self, dims);
  pooling.slide(kernel_size, stride, padding, kOne, ceil_mode);
  pooling.divide(count_include_pad, divisor_override);
  return pooling;
}

// The vector unit has no HF32, so of the cube's precisions only float16 applies.
Tensor rounded_input(Plan& plan, const Tensor& volumes, int8_t cube_math_type, CubeMath last) {
  require_math_type(cube_math_type, kKeepDType, last);
  const bool rounds = cube_precision(cube_math_type, volumes.dtype, volumes.dtype) == simd::Precision::kHalf;
  return rounds ? clone(plan, volumes, DType::kF16) : volumes;
}

void to_maxima(Plan& plan, const Pooling& pooling, const Tensor& out, const Tensor& indices) {
  pool_maxima(plan, pooling.result(out), pooling.indices(indices), pooling.input(), pooling.window);
}

void from_maxima(Plan& plan, const Pooling& pooling, const Tensor& grad_output, const Tensor& indices,
                 const Tensor& grad_input) {
  pooling.require_indexable();
  pool_maxima_backward(plan, pooling.like_input(grad_input), pooling.result(grad_output), pooling.indices(indices),
                       pooling.window);
}

// A mask starts with the int32 indices of all the results. Windows of one element need none, and leave no room.
// Returns their bytes, once it has checked the mask.
int64_t index_bytes_in(const Tensor& mask, const Tensor& results, const Pooling& pooling) {
  const Window& window = pooling.window;
  Dims shape{results.size(0), results.size(1), window.taps(),
             (ceil_div(results.size(3) * results.size(4), 16) + 1) * 32};
  if (mask.rank() == 3 && results.size(0) == 1) shape.erase(0);
  require_sizes(mask, shape);
  return window.taps() > 1 ? results.numel() * 4 : 0;
}

// Indices and their bytes share a temporary, since a mask may start at any address.
Tensor bytes_of_indices(Tensor indices) {
  indices.shape = {indices.numel() * 4};
  indices.strides = {1};
  indices.dtype = DType::kI8;
  return indices;
}

void require_format_of_rank(const Tensor& planes) {
  require_format(planes, {planes.rank() == 3 ? ACL_FORMAT_NCL : ACL_FORMAT_NCHW});
}

void require_volumes(const Tensor& self) {
  require_rank(self, 4, 5);
  const bool takes_empty_batch = !capabilities().pooling.adaptive_takes_empty_planes;
  require(!(takes_empty_batch ? self.select(0, 0) : self).empty(), self, " must not be empty",
          takes_empty_batch ? " past dim 0" : "", ", got shape ", self.shape);
}

// The tensor has the rank, the batch and the channels of `self`.
void require_planes_of(const Tensor& tensor, const Tensor& self) {
  require_rank(self, 3, 4);
  require_rank(tensor, self.rank(), self.rank());
  require_same_dtype(tensor, self);
  Dims shape = self.shape;
  std::ranges::copy(std::span(tensor.shape).last(2), shape.end() - 2);
  require_sizes(tensor, shape);
}

Pooling adaptive_pooling(const Tensor& self, int dims, IntArray output_size, bool reads_format = false) {
  Pooling pooling(self, dims, reads_format);
  pooling.adapt(output_size);
  return pooling;
}

Pooling adaptive_gradient(const Tensor& self, int dims, const Tensor& grad_output) {
  Pooling pooling(self, dims);
  pooling.adapt_to(grad_output);
  return pooling;
}

void to_means(Plan& plan, const Pooling& pooling, const Tensor& out) {
  pool_means(plan, pooling.result(out), pooling.input(), pooling.window);
}

void from_means(Plan& plan, const Pooling& pooling, const Tensor& grad_output, const Tensor& grad_input) {
  pool_means_backward(plan, pooling.like_input(grad_input), pooling.result(grad_output), pooling.window);
}

}  // namespace

void MaxPool(Plan& plan, const Tensor& self, IntArray kernel_shape, IntArray strides, int64_t auto_pad, IntArray pads,
             IntArray dilations, int64_t ceil_mode, const Tensor& out) {
  Pooling pooling(self, 2);
  pooling.require_channels();
  require(auto_pad == 0, "autoPad must be 0 (NOTSET), got ", auto_pad);
  require(dilations.size() <= 2 || dilations.size() == 4, "dilations must have 0, 1, 2 or 4 values, got ",
          dilations.size());
  for (const int64_t dilation : dilations) require(dilation == 1, "dilations must all be 1, got ", dilation);
  require(pads.size() <= 2 || pads.size() == 4, "pads must have 0, 1, 2 or 4 values, got ", pads.size());
  if (pads.empty()) pads = kZero;
  const BoxSizes kernel = per_axis(kernel_shape, "kernelShape", 2, 1);
  const BoxSizes before = per_axis(pads.size() == 4 ? pads.first(2) : pads, "pads", 2, 0);
  const BoxSizes after = per_axis(pads.size() == 4 ? pads.last(2) : pads, "pads", 2, 0);
  for (int axis = 2; axis < kBoxAxes; ++axis) {
    require(before[axis] + after[axis] <= kernel[axis], "pads must add up to at most kernelShape along axis ",
            axis_name(axis, 2), ", which is ", kernel[axis], ", got ", before[axis], " and ", after[axis]);
  }
  pooling.slide(kernel, per_axis(strides.empty() ? kOne : strides, "strides", 2, 1), {1, 1, 1, 1}, before, after,
                ceil_mode != 0);
  pool_maxima(plan, pooling.result(out), {}, pooling.input(), pooling.window);
}

void MaxPool2dWithIndices(Plan& plan, const Tensor& self, IntArray kernel_size, IntArray stride, IntArray padding,
                          IntArray dilation, bool ceil_mode, const Tensor& out, const Tensor& indices) {
  to_maxima(plan, max_pooling(self, 2, kernel_size, stride, padding, dilation, ceil_mode), out, indices);
}

void MaxPool3dWithArgmax(Plan& plan, const Tensor& self, IntArray kernel_size, IntArray stride, IntArray padding,
                         IntArray dilation, bool ceil_mode, const Tensor& out, const Tensor& indices) {
  to_maxima(plan, max_pooling(self, 3, kernel_size, stride, padding, dilation, ceil_mode), out, indices);
}

void MaxPool2dWithIndicesBackward(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& indices,
                                  IntArray kernel_size, IntArray stride, IntArray padding, IntArray dilation,
                                  bool ceil_mode, const Tensor& grad_input) {
  const Pooling pooling = max_pooling(self, 2, kernel_size, stride, padding, dilation, ceil_mode);
  from_maxima(plan, pooling, grad_output, indices, grad_input);
}

void MaxPool3dWithArgmaxBackward(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& indices,
                                 IntArray kernel_size, IntArray stride, IntArray padding, IntArray dilation,
                                 bool ceil_mode, const Tensor& grad_input) {
  const Pooling pooling = max_pooling(self, 3, kernel_size, stride, padding, dilation, ceil_mode);
  from_maxima(plan, pooling, grad_output, indices, grad_input);
}

void MaxPool2dWithMask(Plan& plan, const Tensor& self, IntArray kernel_size, IntArray stride, IntArray padding,
                       IntArray dilation, bool ceil_mode, const Tensor& out, const Tensor& mask) {
  const Pooling pooling = max_pooling(self, 2, kernel_size, stride, padding, dilation, ceil_mode);
  const Tensor results = pooling.result(out);
  const int64_t bytes = index_bytes_in(mask, results, pooling);
  const Tensor indices = plan.temporary(results.shape, DType::kI32);
  pool_maxima(plan, results, indices, pooling.input(), pooling.window);
  produce_contiguous(plan, mask, DType::kI8, [&](const Tensor& target) {
    const Tensor flat = target.reshape({target.numel()});
    copy(plan, flat.narrow(0, 0, bytes), bytes_of_indices(indices).narrow(0, 0, bytes));
    fill(plan, flat.narrow(0, bytes, flat.numel() - bytes), 0);
  });
}

void MaxPool2dWithMaskBackward(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& mask,
                               IntArray kernel_size, IntArray stride, IntArray padding, IntArray dilation,
                               bool ceil_mode, const Tensor& grad_input) {
  const Pooling pooling = max_pooling(self, 2, kernel_size, stride, padding, dilation, ceil_mode);
  const Tensor gradient = pooling.result(grad_output);
  const int64_t bytes = index_bytes_in(mask, gradient, pooling);
  // The mean of one element is its maximum.
  if (bytes == 0) return from_means(plan, pooling, grad_output, grad_input);
  Tensor indices = plan.temporary(gradient.shape, DType::kI32);
  indices.name = mask.name;
  copy(plan, bytes_of_indices(indices), contiguous(plan, mask).reshape({mask.numel()}).narrow(0, 0, bytes));
  pool_maxima_backward(plan, pooling.like_input(grad_input), gradient, indices, pooling.window);
}

void AvgPool2d(Plan& plan, const Tensor& self, IntArray kernel_size, IntArray strides, IntArray paddings,
               bool ceil_mode, bool count_include_pad, int64_t divisor_override, int8_t cube_math_type,
               const Tensor& out) {
  const Pooling pooling =
      mean_pooling(self, 2, kernel_size, strides, paddings, ceil_mode, count_include_pad, divisor_override);
  require_format_of_rank(self);
  pooling.require_channels();
  pool_means(plan, pooling.result(out), rounded_input(plan, pooling.input(), cube_math_type, kUseFp32Add),
             pooling.window);
}

void AvgPool2dBackward(Plan& plan, const Tensor& grad_output, const Tensor& self, IntArray kernel_size, IntArray stride,
                       IntArray padding, bool ceil_mode, bool count_include_pad, int64_t divisor_override,
                       int8_t cube_math_type, const Tensor& grad_input) {
  require(!capabilities().pooling.limits_divisor || (divisor_override >= -255 && divisor_override <= 255),
          "divisorOverride must be in [-255, 255] on ", chip().name, ", got ", divisor_override);
  const Pooling pooling =
      mean_pooling(self, 2, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override);
  pool_means_backward(plan, pooling.like_input(grad_input),
                      rounded_input(plan, pooling.result(grad_output), cube_math_type, kUseHf32), pooling.window);
}

void AvgPool3d(Plan& plan, const Tensor& self, IntArray kernel_size, IntArray stride, IntArray padding, bool ceil_mode,
               bool count_include_pad, int64_t divisor_override, const Tensor& out) {
  const Pooling pooling =
      mean_pooling(self, 3, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override);
  for (int index = 1; index < kBoxAxes; ++index) {
    const WindowAxis& axis = pooling.window.axes[index];
    require(axis.kernel <= axis.in, "kernelSize must be at most the size of ", self, " along axis ",
            axis_name(index, 3), ", which is ", axis.in, ", got ", axis.kernel);
  }
  to_means(plan, pooling, out);
}

void AvgPool3dBackward(Plan& plan, const Tensor& grad_output, const Tensor& self, IntArray kernel_size, IntArray stride,
                       IntArray padding, bool ceil_mode, bool count_include_pad, int64_t divisor_override,
                       const Tensor& output) {
  const Pooling pooling =
      mean_pooling(self, 3, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override);
  from_means(plan, pooling, grad_output, output);
}

void AdaptiveAvgPool2d(Plan& plan, const Tensor& self, IntArray output_size, const Tensor& out) {
  require_planes_of(out, self);
  require_format_of_rank(self);
  if (self.empty() && capabilities().pooling.adaptive_takes_empty_planes)
    return require_within(output_size, 1, "outputSize");
  to_means(plan, adaptive_pooling(self, 2, output_size), out);
}

void AdaptiveAvgPool3d(Plan& plan, const Tensor& self, IntArray output_size, const Tensor& out) {
  const Pooling pooling = adaptive_pooling(self, 3, output_size);
  require_volumes(self);
  to_means(plan, pooling, out);
}

void AdaptiveAvgPool2dBackward(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& out) {
  require_planes_of(grad_output, self);
  require_planes_of(out, self);
  if (self.empty() || grad_output.empty()) return fill(plan, out, 0);
  from_means(plan, adaptive_gradient(self, 2, grad_output), grad_output, out);
}

void AdaptiveAvgPool3dBackward(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& out) {
  const Pooling pooling = adaptive_gradient(self, 3, grad_output);
  require_volumes(self);
  if (self.dtype != DType::kF64) return from_means(plan, pooling, grad_output, out);
  const Tensor means = pooling.result(grad_output);
  const Tensor volumes = pooling.like_input(out);
  require(means.size(2) * means.size(3) * means.size(4) == 1, grad_output,
          " must have one element for each channel if it is double, got shape ", grad_output.shape);
  Formula f(plan, self.dtype);
  f.write(volumes, f(means.broadcast_to(volumes.shape)) / product(std::span<const int64_t>(volumes.shape).last(3)));
}

void AdaptiveMaxPool2d(Plan& plan, const Tensor& self, IntArray output_size, const Tensor& out, const Tensor& indices) {
  const Pooling pooling = adaptive_pooling(self, 2, output_size, true);
  if (self.rank() == 4) pooling.require_channels();
  to_maxima(plan, pooling, out, indices);
}

void AdaptiveMaxPool3d(Plan& plan, const Tensor& self, IntArray output_size, const Tensor& out, const Tensor& indices) {
  const Pooling pooling = adaptive_pooling(self, 3, output_size);
  if (self.rank() == 5) pooling.require_channels();
  pooling.require_indexable();
  to_maxima(plan, pooling, out, indices);
}

void AdaptiveMaxPool2dBackward(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& indices,
                               const Tensor& grad_input) {
  from_maxima(plan, adaptive_gradient(self, 2, grad_output), grad_output, indices, grad_input);
}

void AdaptiveMaxPool3dBackward(Plan& plan, const Tensor& grad_output, const Tensor& self, const Tensor& indices,
                               const Tensor& grad_input) {
  from_maxima(plan, adaptive_gradient(self, 3, grad_output), grad_output, indices, grad_input);
}

}  // namespace opapi::ops
