// The convolution operators: their checks, and which of the three products each takes.
#include "executor/executor.h"
#include "executor/formats.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/conv/conv.ops.h"
#include "op_host/conv/launch.h"
#include "op_host/formats/fractals.h"
#include "op_host/matmul/cube_tiling.h"
#include "op_host/reduce/reduction.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

struct ConvOptions {
  IntArray stride;
  IntArray padding;
  IntArray dilation;
  int64_t groups = 1;
  int8_t cube_math_type = kKeepDType;
  bool transposed = false;
  IntArray output_padding;
  bool is_gradient = false;
};

aclFormat plain_format(int rank) { return rank == 3 ? ACL_FORMAT_NCL : rank == 4 ? ACL_FORMAT_NCHW : ACL_FORMAT_NCDHW; }

// Checks the format of an argument of aclnnConvolution, and gives it with its channels second.
Tensor channels_second(const Tensor& tensor, bool is_weight, bool transposed) {
  require_rank(tensor, 3, 5);
  const bool takes_others = capabilities().conv.takes_other_formats;
  if (tensor.rank() == 5 && tensor.format == ACL_FORMAT_NDHWC && takes_others) return tensor.move_dim(-1, 1);
  const bool is_fractal = tensor.rank() == 5 ? tensor.format == (is_weight ? ACL_FRACTAL_Z_3D : ACL_FORMAT_NDC1HWC0)
                                             : tensor.rank() == 4 && tensor.format == ACL_FORMAT_FRACTAL_Z &&
                                                   is_weight && takes_others && !transposed;
  if (!is_fractal) require_format(tensor, {plain_format(tensor.rank())});
  return tensor;
}

void require_gradient_format(const Tensor& tensor) {
  require_rank(tensor, 3, 5);
  if (tensor.rank() > 3 || tensor.format != ACL_FORMAT_ND) require_format(tensor, {plain_format(tensor.rank())});
}

// What the chip's img2col can address along H and W.
void require_chip_limits(const WindowAxis& axis, int64_t pad_after, const char* name, int dims, bool transposed) {
  const auto limit = [&](bool applies, const char* parameter, int64_t value, int64_t most) {
    require(!applies || value <= most, parameter, " must be at most ", most, " along axis ", name, " on ", chip().name,
            ", got ", value);
  };
  const bool is_narrow = !capabilities().conv.has_wide_windows;
  const bool is_limited_3d = dims == 3 && (is_narrow || !transposed);
  limit(transposed || capabilities().conv.limits_forward_kernel, "the size of weight", axis.kernel,
        is_narrow ? 255 : INT32_MAX);
  limit(is_limited_3d, "the size of weight", axis.kernel, 511);
  limit(is_limited_3d, "stride", axis.stride, 63);
  limit(is_limited_3d || (is_narrow && !transposed), "padding", std::max(axis.pad, pad_after), 255);
  limit(is_limited_3d || (is_narrow && transposed), "dilation", axis.dilation, 255);
}

// A convolution whose arguments fit together.
class CheckedConvolution {
 public:
  CheckedConvolution(const Tensor& input, const Tensor& weight, const ConvOptions& options)
      : dims_(input.rank() - 2), transposed_(options.transposed), out_shape_(input.shape) {
    require_rank(input, 3, 5);
    require_rank(weight, input.rank(), input.rank());
    problem_.groups = options.groups;
    require_math_type(options.cube_math_type, kKeepDType, kUseFp32Add);
    // Unlike a matmul, it takes even two bfloat16 operands to float16.
    rounds_to_half_ =
        bits_of(input.dtype) > 8 && (options.cube_math_type == kUseFp16 || !capabilities().cube.multiplies_fp32);
    const bool narrows = rounds_to_half_ && (input.dtype == DType::kBF16 || weight.dtype == DType::kBF16);
    problem_.precision =
        narrows ? simd::Precision::kHalf : cube_precision(options.cube_math_type, input.dtype, weight.dtype);
    match_channels(input, weight);
    place_window(input, as_volumes(weight, dims_), options);
  }

  int64_t out_channels() const { return out_shape_[1]; }

  void forward(Plan& plan, const Tensor& out, const Tensor& input, const Tensor& weight,
               const std::optional<Tensor>& bias) const {
    require_output(out);
    watch_rounding(plan, problem_.precision, input, weight);
    const bool is_fractal = convolution_rank(out.format) > 0;
    const DType written = result_dtype(input, weight, out);
    const Tensor target = is_fractal || written != out.dtype ? plan.temporary(out.shape, written) : out;
    (transposed_ ? convolve_transposed : convolve)(plan, as_volumes(target, dims_), operand(plan, input),
                                                   operand(plan, weight), bias_vector(bias), problem_);
    if (is_fractal) return write_fractals(plan, stored_view(plan, out, out.shape), target, out.format);
    if (written != out.dtype) copy(plan, out, target);
  }

  // Each gradient that is present is computed.
  void backward(Plan& plan, const std::optional<Tensor>& grad_input, const std::optional<Tensor>& grad_weight,
                const std::optional<Tensor>& grad_bias, const Tensor& grad_output, const Tensor& input,
                const Tensor& weight) const {
    require_output(grad_output);
    const Tensor gradient = operand(plan, grad_output);
    Tensor filters = operand(plan, weight);
    if (grad_bias) {
      require_sizes(*grad_bias, {out_channels()});
      const int64_t others[] = {0, 2, 3, 4};
      const Reduction over(plan, gradient.shape, others);
      over.sum(Term(plan, as_volumes(grad_output, dims_)), over.output(*grad_bias, false));
    }
    if (grad_weight) {
      require_sizes(*grad_weight, weight.shape);
      watch_rounding(plan, problem_.precision, grad_output, input);
      if (grad_input) filters = apart_from(plan, filters, *grad_weight);
      const Tensor source = operand(plan, input);
      correlate_for_weights(plan, as_volumes(*grad_weight, dims_), transposed_ ? gradient : source,
                            transposed_ ? source : gradient, problem_);
    }
    if (grad_input) {
      require_sizes(*grad_input, input.shape);
      watch_rounding(plan, problem_.precision, grad_output, weight);
      (transposed_ ? convolve : convolve_transposed)(plan, as_volumes(*grad_input, dims_), gradient, filters, {},
                                                     problem_);
    }
  }

 private:
  // In which the chip writes the result, which is then cast to `out`.
  DType result_dtype(const Tensor& input, const Tensor& weight, const Tensor& out) const {
    if (bits_of(out.dtype) == 8) return DType::kF32;
    if (rounds_to_half_) return DType::kF16;
    const bool is_narrow = input.dtype == weight.dtype && is_half(input.dtype);
    return is_narrow && !(transposed_ && out.dtype == DType::kF32) ? input.dtype : out.dtype;
  }

  void match_channels(const Tensor& input, const Tensor& weight) {
    const int64_t groups = problem_.groups;
    require(groups >= 1 && groups <= 65535, "groups must be in [1, 65535], got ", groups);
    require(weight.size(0) % groups == 0, weight, " must have a multiple of groups = ", groups,
            " as its size at dim 0, got shape ", weight.shape);
    const int64_t channels = transposed_ ? weight.size(0) : weight.size(1) * groups;
    require(input.size(1) == channels, input, " must have ", channels, " channels along axis C to match ", weight,
            " of shape ", weight.shape, " in ", groups, " groups, got shape ", input.shape);
    out_shape_[1] = transposed_ ? weight.size(1) * groups : weight.size(0);
  }

  BoxSizes read_array(IntArray values, const char* name, int64_t least) const {
    require(std::ssize(values) == dims_, name, " must have a value for each of the ", dims_, " axes of space, got ",
            values.size());
    return per_axis(values, name, dims_, least);
  }

  // In two dimensions, and in one unless it is transposed, each axis may have a value for its start and one for its
  // end.
  BoxSizes read_padding(IntArray padding, int side) const {
    if (dims_ == 3 || (dims_ == 1 && transposed_) || std::ssize(padding) != 2 * dims_)
      return read_array(padding, "padding", 0);
    const int64_t values[] = {padding[side], padding[padding.size() - 2 + side]};
    return read_array(IntArray(values, dims_), "padding", 0);
  }

  void place_window(const Tensor& input, const Tensor& filters, const ConvOptions& options) {
    const BoxSizes stride = read_array(options.stride, "stride", 1);
    const BoxSizes dilation = read_array(options.dilation, "dilation", 1);
    const BoxSizes before = read_padding(options.padding, 0);
    const BoxSizes after = read_padding(options.padding, 1);
    const BoxSizes extra = transposed_ ? read_array(options.output_padding, "outputPadding", 0) : BoxSizes{};
    problem_.window.axes[0] = {input.size(0), input.size(0)};
    for (int index = kBoxAxes - dims_; index < kBoxAxes; ++index) {
      const char* const name = axis_name(index, dims_);
      const int dim = index - (kBoxAxes - dims_) + 2;
      const int64_t size = input.size(dim);
      WindowAxis& axis = problem_.window.axes[index];
      axis = {size, size, filters.size(index + 1), stride[index], dilation[index], before[index]};
      require(axis.kernel >= 1 && axis.kernel <= INT32_MAX, filters, " must have a size in [1, ", INT32_MAX,
              "] along axis ", name, ", got ", axis.kernel);
      if (index >= 2) require_chip_limits(axis, after[index], name, dims_, transposed_);
      if (!transposed_) {
        out_shape_[dim] = axis.out = count_windows(axis, after[index], false, input, name);
        continue;
      }
      const int64_t reach = (axis.kernel - 1) * axis.dilation - axis.pad;
      require(
          reach <= 255 || dims_ == 3 || options.is_gradient || input.empty() || capabilities().conv.has_wide_windows,
          "(the size of weight - 1) * dilation - padding must be at most 255 along axis ", name, " on ", chip().name,
          ", got ", reach);
      require(extra[index] < std::max(axis.stride, axis.dilation),
              "outputPadding must be less than stride or dilation along axis ", name, ", got ", extra[index]);
      require(size <= INT64_MAX / 4 / axis.stride, "stride times the size of ", input,
              " must be under 2^61 along axis ", name, ", got ", axis.stride, " times ", size);
      out_shape_[dim] = axis.in =
          axis.origin(size - 1) + (axis.kernel - 1) * axis.dilation + 1 + extra[index] - after[index];
      require(axis.in >= (input.empty() ? 0 : 1), "padding must leave an output along axis ", name, ", got size ",
              axis.in);
    }
  }

  void require_output(const Tensor& out) const { require_sizes(out, out_shape_); }

  std::optional<Tensor> bias_vector(const std::optional<Tensor>& bias) const {
    if (!bias) return {};
    const int64_t count = out_channels();
    require(bias->shape == Dims{count}, *bias, " must have shape [", count,
            "], a value for each channel along axis C, got ", bias->shape);
    return bias;
  }

  // Plain, and of a dtype that the kernels read.
  Tensor operand(Plan& plan, const Tensor& tensor) const {
    const DType dtype = bits_of(tensor.dtype) == 8 ? DType::kF32 : tensor.dtype;
    if (convolution_rank(tensor.format) == 0) {
      return as_volumes(
          dtype == tensor.dtype ? at_precision(plan, tensor, problem_.precision) : clone(plan, tensor, dtype), dims_);
    }
    const Tensor plain = plan.temporary(tensor.shape, dtype);
    read_fractals(plan, plain, stored_view(plan, tensor, tensor.shape), tensor.format);
    return as_volumes(at_precision(plan, plain, problem_.precision), dims_);
  }

  int dims_;
  bool transposed_;
  bool rounds_to_half_;
  Dims out_shape_;
  ConvProblem problem_;
};

void convolve_checked(Plan& plan, const Tensor& out, const Tensor& input, const Tensor& weight,
                      const std::optional<Tensor>& bias, const ConvOptions& options) {
  if (bits_of(input.dtype) == 8 || bits_of(weight.dtype) == 8) require_same_dtype(weight, input);
  CheckedConvolution(input, weight, options).forward(plan, out, input, weight, bias);
}

// Unlike PyTorch, CANN gives no result that is made of padding and bias alone.
void require_terms(const Tensor& out, const Tensor& input, const Tensor& weight) {
  for (const Tensor* operand : {&input, &weight}) {
    require(!operand->empty() || out.empty(), *operand, " must not be empty unless ", out, " is, got shape ",
            operand->shape);
  }
}

// A convolution over time as a plain one. Many short sequences become the columns of one image, to fill its tiles.
class OverTime {
 public:
  OverTime(const Tensor& input, int64_t pad)
      : is_image_(input.size(1) > input.size(0) && input.size(1) <= INT32_MAX), padding_{pad, 0} {}

  // Of [time, batch, channels].
  Tensor data(const Tensor& tensor) const {
    return is_image_ ? tensor.move_dim(2, 0).unsqueeze(0) : tensor.move_dim(0, 2);
  }

  // Of [taps, inputs, outputs].
  Tensor filters(const Tensor& weight) const {
    return is_image_ ? weight.transpose(0, 2).unsqueeze(3) : weight.transpose(0, 2);
  }

  ConvOptions options(int8_t cube_math_type) const {
    const size_t axes = is_image_ ? 2 : 1;
    return {{kSteps, axes}, {padding_, axes}, {kSteps, axes}, 1, cube_math_type};
  }

 private:
  static constexpr int64_t kSteps[] = {1, 1};

  bool is_image_;
  int64_t padding_[2];
};

// Checks the shapes of a convolution over time in the caller's own order of axes.
void require_tbc_shapes(const Tensor& out, const Tensor& input, const Tensor& weight, const Tensor& bias, int64_t pad) {
  require(pad >= 0 && pad <= INT32_MAX, "pad must be in [0, ", INT32_MAX, "], got ", pad);
  require_rank(input, 3, 3);
  require_rank(weight, 3, 3);
  require_sizes(weight, {weight.size(0), input.size(2), weight.size(2)});
  require_sizes(bias, {weight.size(2)});
  const int64_t steps = weight.size(0) == 0
                            ? input.size(0) + 2 * pad + 1
                            : count_windows({input.size(0), 0, weight.size(0), 1, 1, pad}, pad, false, input, "T");
  require_sizes(out, {steps, input.size(1), weight.size(2)});
}

}  // namespace

void Convolution(Plan& plan, const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                 IntArray stride, IntArray padding, IntArray dilation, bool transposed, IntArray output_padding,
                 int64_t groups, const Tensor& output, int8_t cube_math_type) {
  require(transposed || input.dtype != DType::kF8E4M3, input, " of ", input.dtype, " needs transposed = true");
  if (transposed && output.dtype != promote_types(input.dtype, weight.dtype)) require_same_dtype(output, input);
  const Tensor source = channels_second(input, false, transposed);
  require(!transposed || source.size(1) > 0, input, " must have channels when transposed is true, got shape ",
          input.shape);
  require_terms(output, input, weight);
  if (!is_private(input.format) && !is_private(output.format)) require_same_format(output, input);
  convolve_checked(plan, channels_second(output, false, transposed), source, channels_second(weight, true, transposed),
                   bias, {stride, padding, dilation, groups, cube_math_type, transposed, output_padding});
}

void ConvDepthwise2d(Plan& plan, const Tensor& self, const Tensor& weight, IntArray kernel_size,
                     const std::optional<Tensor>& bias, IntArray stride, IntArray padding, IntArray dilation,
                     const Tensor& out, int8_t cube_math_type) {
  require_rank(self, 4, 4);
  for (const Tensor* tensor : {&weight, &out}) require_same_dtype(*tensor, self);
  if (bias && bits_of(self.dtype) > 8) require_same_dtype(*bias, self);
  require(kernel_size.size() == 2, "kernelSize must have 2 values, got ", kernel_size.size());
  require_rank(weight, 4, 4);
  require(weight.size(2) == kernel_size[0] && weight.size(3) == kernel_size[1], "kernelSize must be the last sizes of ",
          weight, ", whose shape is ", weight.shape, ", got ", Dims(kernel_size));
  require_sizes(weight, {weight.size(0), 1, kernel_size[0], kernel_size[1]});
  require(self.size(1) >= 1 && self.size(1) <= 65535, self, " must have 1 to 65535 channels, got shape ", self.shape);
  require_terms(out, self, weight);
  convolve_checked(plan, out, self, weight, bias, {stride, padding, dilation, self.size(1), cube_math_type});
}

void ConvTbc(Plan& plan, const Tensor& self, const Tensor& weight, const Tensor& bias, int64_t pad,
             const Tensor& output, int8_t cube_math_type) {
  for (const Tensor* tensor : {&weight, &output}) require_same_dtype(*tensor, self);
  require_tbc_shapes(output, self, weight, bias, pad);
  const OverTime view(self, pad);
  convolve_checked(plan, view.data(output), view.data(self), view.filters(weight), bias, view.options(cube_math_type));
}

void ConvolutionBackward(Plan& plan, const ConvolutionBackwardArguments& given) {
  require(given.output_mask.size() == 3, "outputMask must have 3 values, got ", given.output_mask.size());
  const auto wanted = [&](int index, const std::optional<Tensor>& gradient, const char* name) {
    check(gradient || given.output_mask[index] == 0, ACLNN_ERR_PARAM_NULLPTR, name,
          " must not be null, since outputMask[", index, "] is true");
    return given.output_mask[index] != 0 ? gradient : std::nullopt;
  };
  for (const int64_t extra : given.output_padding) {
    require(given.transposed || extra == 0, "outputPadding must be 0 unless transposed is true, got ", extra);
  }
  const auto grad_input = wanted(0, given.grad_input, "gradInput");
  const auto grad_weight = wanted(1, given.grad_weight, "gradWeight");
  const auto grad_bias = wanted(2, given.grad_bias, "gradBias");
  require_math_type(given.cube_math_type, kKeepDType, kUseHf32);
  for (const Tensor* tensor : {&given.grad_output, &given.input, &given.weight}) require_gradient_format(*tensor);
  for (const auto* gradient : {&given.grad_input, &given.grad_weight}) {
    if (*gradient && !(*gradient)->empty()) require_gradient_format(**gradient);
  }
  if (capabilities().conv.gradients_keep_dtypes) {
    if (grad_input) require_same_dtype(*grad_input, given.input);
    if (grad_weight) require_same_dtype(*grad_weight, given.weight);
    if (grad_bias) require_same_dtype(*grad_bias, given.grad_output);
  }
  // CANN reads biasSizes only when the tensors cannot tell it.
  if (given.input.empty() && grad_bias) {
    const int64_t channels = given.transposed ? given.weight.size(1) * given.groups : given.weight.size(0);
    require(given.bias_sizes && std::ranges::equal(*given.bias_sizes, Dims{channels}), "biasSizes must be [", channels,
            "] for an empty input, got ", given.bias_sizes.value_or(IntArray()));
  }
  CheckedConvolution(given.input, given.weight,
                     {given.stride, given.padding, given.dilation, given.groups, given.cube_math_type, given.transposed,
                      given.output_padding, true})
      .backward(plan, grad_input, grad_weight, grad_bias, given.grad_output, given.input, given.weight);
}

void ConvTbcBackward(Plan& plan, const Tensor& self, const Tensor& input, const Tensor& weight, const Tensor& bias,
                     int64_t pad, int8_t cube_math_type, const Tensor& grad_input, const Tensor& grad_weight,
                     const Tensor& grad_bias) {
  require_tbc_shapes(self, input, weight, bias, pad);
  require_sizes(grad_input, input.shape);
  require_sizes(grad_weight, weight.shape);
  require_math_type(cube_math_type, kKeepDType, kUseHf32);
  require(!self.empty(), self, " must not be empty, got shape ", self.shape);
  if (weight.size(0) == 0) {
    require_sizes(grad_bias, bias.shape);
    const Reduction over(plan, self.shape, Dims{0, 1});
    over.sum(Term(plan, self), over.output(grad_bias, false));
    return fill(plan, grad_input, 0);
  }
  const OverTime view(input, pad);
  const Tensor source = view.data(input);
  const Tensor filters = view.filters(weight);
  CheckedConvolution(source, filters, view.options(cube_math_type))
      .backward(plan, view.data(grad_input), view.filters(grad_weight), grad_bias, view.data(self), source, filters);
}

}  // namespace opapi::ops
