// The operator types of aclopCompileAndExecute, each as calls of the aclnn operators' functions.
#include <algorithm>
#include <cmath>

#include "aclop/boxes.h"
#include "aclop/calibration.h"
#include "aclop/operation.h"
#include "aclop/recurrent.h"
#include "aclop/training.h"
#include "op_host/activation/activations.ops.h"
#include "op_host/activation/gradients.ops.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/formula.h"
#include "op_host/conv/conv.ops.h"
#include "op_host/index/scatter.ops.h"
#include "op_host/math/arange.ops.h"
#include "op_host/math/arithmetic.ops.h"
#include "op_host/math/bitwise.ops.h"
#include "op_host/math/comparison.ops.h"
#include "op_host/math/division.ops.h"
#include "op_host/math/unary.ops.h"
#include "op_host/matmul/matmul.ops.h"
#include "op_host/pooling/pooling.ops.h"
#include "op_host/reduce/distances.ops.h"
#include "op_host/reduce/extremes.ops.h"
#include "op_host/reduce/sums.ops.h"
#include "op_host/rowwise/layer_norm.ops.h"
#include "op_host/rowwise/softmax.ops.h"
#include "op_host/shape/pad.ops.h"
#include "op_host/shape/rearrange.ops.h"
#include "op_host/sort/sort.ops.h"
#include "runtime/device/capabilities.h"

namespace opapi::aclop {
namespace {

using namespace ops;
using enum DType;

constexpr DTypeSet kAny;
constexpr DTypeSet kFloats{kF32, kF16, kBF16};
constexpr DTypeSet kIndices{kI32, kI64};
constexpr DTypeSet kNumbers = kFloats | kIndices | DTypeSet{kI8, kU8, kI16, kF64};
constexpr DTypeSet kReal = kNumbers | DTypeSet{kBool};
constexpr DTypeSet kValues = kReal | DTypeSet{kC64, kC128};

// Keeps the dtype where the cube can.
int8_t cube_math() { return capabilities().cube.multiplies_fp32 ? 0 : 1; }

void identity(Operation& op) {
  const Tensor from = op.in(0);
  const Tensor to = op.out(0);
  require_same_dtype(to, from);
  copy(op.plan, reshaped(to, from.shape), from);
}

void slice(Operation& op) {
  const Tensor x = op.in(0);
  const Dims starts = op.integers(1);
  Dims ends = op.integers(2);
  Dims axes;
  Dims steps;
  require(starts.size() == x.rank() && ends.size() == x.rank(),
          "the offsets and sizes must have an entry for each axis of ", x.shape, ", got ", starts, " and ", ends);
  for (int axis = 0; axis < x.rank(); ++axis) {
    require(starts[axis] >= 0 && ends[axis] >= -1 && ends[axis] <= x.size(axis) - starts[axis],
            "the offsets and sizes must lie within shape ", x.shape, ", got ", starts, " and ", op.integers(2));
    ends[axis] = ends[axis] == -1 ? x.size(axis) : starts[axis] + ends[axis];
    axes.push_back(axis);
    steps.push_back(1);
  }
  SliceV2(op.plan, x, starts, ends, axes, steps, op.out(0));
}

// Its pairs start at the first axis, and ConstantPadNd's at the last.
void pad(Operation& op) {
  const Tensor x = op.in(0);
  Dims pads = op.integers(1);
  require(pads.size() == 2 * x.rank(), "the paddings must have a pair for each axis of ", x.shape, ", got ", pads);
  std::ranges::reverse(pads);
  for (int i = 0; i < pads.size(); i += 2) std::swap(pads[i], pads[i + 1]);
  ConstantPadNd(op.plan, x, pads, 0, op.out(0));
}

void view_copy(Operation& op) {
  const Tensor to = op.strided_out(0, op.integers(1), op.integers(2), op.scalar(3).as<int64_t>());
  const Tensor from = op.strided_in(4, op.integers(5), op.integers(6), op.scalar(7).as<int64_t>());
  require_same_dtype(to, from);
  copy(op.plan, to, from);
}

template <auto kOperator>
void unary(Operation& op) {
  kOperator(op.plan, op.in(0), op.out(0));
}

template <auto kOperator>
void binary(Operation& op) {
  kOperator(op.plan, op.in(0), op.in(1), op.out(0));
}

template <auto kOperator>
void comparison(Operation& op) {
  kOperator(op.plan, op.in(0), op.in(1), op.out(0, {kBool}));
}

template <auto kOperator>
void extreme(Operation& op) {
  kOperator(op.plan, op.in(0), op.integer("dimension"), op.flag("keep_dims"), op.out(1), op.out(0, kIndices));
}

void scatter_at_extremes(Operation& op) {
  const Tensor x = op.in(0);
  const int dim = wrap_dim(op.integer("dimension"), x.rank(), "dimension");
  require_rank(x, 1, kMaxDims);
  Dims shape = x.shape;
  shape[dim] = 1;
  Scatter(op.plan, x, dim, reshaped(op.in(1, kIndices), shape), reshaped(op.in(2), shape), 0, op.out(0));
}

void sort_values(Operation& op) {
  const Tensor x = op.in(0);
  Sort(op.plan, x, false, op.integer("axis", -1), op.flag("descending"), op.out(0), op.plan.temporary(x.shape, kI64));
}

void product_of(Operation& op, const char* first_flag, const char* second_flag) {
  const auto factor = [&](size_t input, const char* flag) {
    const Tensor tensor = op.in(input);
    require_rank(tensor, 2, kMaxDims);
    return op.flag(flag) ? tensor.transpose(-1, -2) : tensor;
  };
  const Tensor out = op.out(0);
  Matmul(op.plan, factor(0, first_flag), factor(1, second_flag), out, cube_math());
  if (op.has(2)) Add(op.plan, out, op.in(2), 1, out);
}

void layer_norm(Operation& op) {
  const Tensor x = op.in(0);
  const Dims normalised =
      std::span(x.shape).subspan(wrap_dim(op.integer("begin_norm_axis"), x.rank(), "begin_norm_axis"));
  LayerNorm(op.plan, x, normalised, reshaped(op.in(1), normalised), reshaped(op.in(2), normalised),
            op.real("epsilon", 1e-5F), op.out(0), op.out(1), op.out(2));
}

// Its inputs come broadcast to [..., P, R, M].
void cdist_gradient(Operation& op) {
  const Tensor grad = op.in(0);
  require_rank(grad, 3, kMaxDims);
  const auto input = [&](size_t index, int repeated_axis) {
    const Tensor tensor = op.in(index);
    require_shape(tensor, grad.shape);
    return tensor.select(repeated_axis, 0);
  };
  if (grad.empty()) return fill(op.plan, op.out(0), 0);
  const float p = op.real("p", 2);
  // Where x1 has fewer batches than x2, its gradient is their sum.
  const Tensor out = op.out(0);
  const Tensor x1 = input(1, -2);
  require_rank(out, 2, x1.rank());
  Tensor summed = out;
  while (summed.rank() < x1.rank()) summed = summed.unsqueeze(0);
  Dims repeated;
  for (int axis = 0; axis < x1.rank(); ++axis) {
    if (summed.size(axis) != x1.size(axis)) repeated.push_back(axis);
  }
  const Tensor each = repeated.empty() ? summed : op.plan.temporary(x1.shape, out.dtype);
  CdistBackward(op.plan, grad.select(-1, 0), x1, input(2, -3), input(3, -1), p == -1 ? INFINITY : p, each);
  if (!repeated.empty()) ReduceSum(op.plan, each, repeated, true, out.dtype, summed);
}

struct Window {
  Dims stride, padding, dilation;
  int64_t groups;
};

Tensor channels_first(Tensor tensor) {
  require_rank(tensor, 4, 5);
  require(tensor.format == ACL_FORMAT_ND || tensor.format == ACL_FORMAT_NCHW || tensor.format == ACL_FORMAT_NCDHW,
          tensor, " must have the format NCHW or NCDHW, got format ", static_cast<int>(tensor.format));
  tensor.format = tensor.rank() == 4 ? ACL_FORMAT_NCHW : ACL_FORMAT_NCDHW;
  return tensor;
}

Dims spatial_part(const Operation& op, const char* name, const Tensor& x, int64_t otherwise) {
  Dims usual = x.shape;
  std::ranges::fill(usual, otherwise);
  const Dims all = op.list(name, usual);
  require(all.size() == x.rank(), name, " must have ", x.rank(), " entries, got ", all);
  return std::span(all).subspan(2);
}

Window window_of(const Operation& op, const Tensor& x) {
  op.expect("data_format", x.rank() == 4 ? "NCHW" : "NCDHW");
  Window window{spatial_part(op, "strides", x, 1), {}, spatial_part(op, "dilations", x, 1), op.integer("groups", 1)};
  require(window.groups >= 1 && window.groups <= INT32_MAX, "groups must be from 1 to 2^31 - 1, got ", window.groups);
  const Dims pads = op.list("pads");
  require(pads.size() == 2 * window.stride.size(), "pads must have a pair for each spatial axis, got ", pads);
  for (int i = 0; i < pads.size(); i += 2) {
    require(pads[i] == pads[i + 1], "pads must be equal on both sides of an axis, got ", pads);
    window.padding.push_back(pads[i]);
  }
  return window;
}

// A transposed one's first input is the shape of its output.
template <bool kTransposed>
void convolution(Operation& op) {
  constexpr size_t kFirst = kTransposed ? 1 : 0;
  const Tensor x = channels_first(op.in(kFirst));
  const Tensor weight = channels_first(op.in(kFirst + 1));
  const Window window = window_of(op, x);
  Convolution(op.plan, x, weight, op.optional(kFirst + 2), window.stride, window.padding, window.dilation, kTransposed,
              spatial_part(op, "output_padding", x, 0), window.groups, channels_first(op.out(0)), cube_math());
}

// The wanted gradient stands in for the operand that the call leaves out, of which only the shape is read.
template <bool kOfWeight>
void convolution_gradient(Operation& op) {
  const Tensor known = channels_first(op.in(kOfWeight ? 0 : 1));
  const Tensor wanted = channels_first(op.out(0));
  Tensor absent = op.plan.temporary(wanted.shape, known.dtype);
  absent.format = wanted.format;
  const Window window = window_of(op, known);
  const Dims no_padding = spatial_part(op, "output_padding", known, 0);
  const std::array<uint8_t, 3> mask{!kOfWeight, kOfWeight, false};
  ConvolutionBackwardArguments given{.grad_output = channels_first(op.in(2)),
                                     .input = kOfWeight ? known : absent,
                                     .weight = kOfWeight ? absent : known,
                                     .stride = window.stride,
                                     .padding = window.padding,
                                     .dilation = window.dilation,
                                     .output_padding = no_padding,
                                     .groups = static_cast<int>(window.groups),
                                     .output_mask = mask,
                                     .cube_math_type = cube_math()};
  (kOfWeight ? given.grad_weight : given.grad_input) = wanted;
  ConvolutionBackward(op.plan, given);
}

// In a gradient, the output stands in for the image, of which only the shape is read.
template <bool kGradient>
void average_pool(Operation& op) {
  op.expect("padding_mode", "CALCULATED");
  op.expect("global_pooling", int64_t{0});
  const Tensor x = channels_first(op.in(kGradient ? 1 : 0));
  const Tensor out = channels_first(op.out(0));
  const Window window = window_of(op, x);
  const Dims size = spatial_part(op, "ksize", x, 1);
  const bool counts_padding = !op.flag("exclusive", true);
  if constexpr (kGradient) {
    AvgPool2dBackward(op.plan, x, out, size, window.stride, window.padding, op.flag("ceil_mode"), counts_padding, 0,
                      cube_math(), out);
  } else {
    AvgPool2d(op.plan, x, size, window.stride, window.padding, op.flag("ceil_mode"), counts_padding,
              op.integer("divisor_override", 0), cube_math(), out);
  }
}

void confusion_transpose(Operation& op) {
  const Tensor x = op.in(0);
  const Tensor out = op.out(0);
  const Dims order = op.list("perm");
  if (!op.flag("transpose_first")) return Permute(op.plan, reshaped(x, op.list("shape")), order, out);
  Dims permuted;
  for (const int64_t axis : order) permuted.push_back(x.size(wrap_dim(axis, std::max(x.rank(), 1), "perm")));
  Permute(op.plan, x, order, reshaped(out, permuted));
}

template <auto kOperator>
void over_axes(Operation& op) {
  kOperator(op.plan, op.in(0), op.integers(1), op.flag("keep_dims"), op.out(0));
}

template <auto kOperator>
void along_one_axis(Operation& op) {
  kOperator(op.plan, op.in(0), op.only_axis("axes"), op.out(0));
}

// These types take the output of the forward pass before its gradient.
template <auto kOperator>
void gradient_by_output(Operation& op) {
  kOperator(op.plan, op.in(1), op.in(0), op.out(0));
}

void one_hot(Operation& op, int64_t depth, size_t on_value) {
  require(depth >= 0 && depth <= INT32_MAX, "depth must be from 0 to 2^31 - 1, got ", depth);
  OneHot(op.plan, op.in(0, kIndices | DTypeSet{kU8}), static_cast<int>(depth), op.in(on_value), op.in(on_value + 1),
         op.integer("axis", -1), op.out(0));
}

// Value i goes to places start[i, j] up to end[i, j] along the axis, in entry j of the first axis.
void fill_ranges(Operation& op) {
  constexpr int64_t kMostValues = 1024;
  const Tensor x = op.in(0);
  const Tensor starts = op.in(1, kIndices);
  const Tensor ends = op.in(2, kIndices);
  const Tensor out = op.out(0);
  require_rank(x, 2, kMaxDims);
  require_rank(starts, 2, 2);
  require_shape(ends, starts.shape);
  require_shape(out, x.shape);
  const int axis = wrap_dim(op.integer("axis"), x.rank(), "axis");
  require(axis > 0, "axis must not be the first, got ", op.integer("axis"));
  require(starts.size(0) <= kMostValues && starts.size(1) <= x.size(0), starts, " must have a shape up to ",
          Dims{kMostValues, x.size(0)}, ", got ", starts.shape);
  const Tensor values = reshaped(op.in(3), {starts.size(0)});
  copy(op.plan, out, x);
  const Tensor lines = out.narrow(0, 0, starts.size(1)).move_dim(axis, -1).move_dim(0, -2);
  if (lines.empty()) return;
  const Tensor places = op.plan.temporary({lines.size(-1)}, kI64);
  const Tensor inside = op.plan.temporary({lines.size(-2), lines.size(-1)}, kBool);
  Arange(op.plan, 0, places.numel(), 1, places);
  for (int64_t i = 0; i < values.numel(); ++i) {
    Formula range(op.plan, kI64);
    const Value place = range(places);
    range.store(inside, (place >= starts.select(0, i).unsqueeze(1)) & (place < ends.select(0, i).unsqueeze(1)));
    range.launch();
    Formula f(op.plan, out.dtype);
    f.write(lines, where(f(inside), values.select(0, i), lines));
  }
}

constexpr Type kTypes[] = {
    {"Identity", kAny, identity},
    {"TransData", kAny, identity},
    {"Cast", kValues, [](Operation& op) { copy(op.plan, op.out(0), op.in(0)); }},
    {"BroadcastTo", kAny, [](Operation& op) { Expand(op.plan, op.in(0), op.integers(1), op.out(0)); }},
    {"Transpose", kAny, [](Operation& op) { Permute(op.plan, op.in(0), op.integers(1), op.out(0)); }},
    {"ReverseV2", kAny, [](Operation& op) { Flip(op.plan, op.in(0), op.integers(1), op.out(0)); }},
    {"ConfusionTransposeD", kAny, confusion_transpose},
    {"Fill", kValues, [](Operation& op) { copy(op.plan, op.out(0), op.in(1)); }},
    {"ZerosLike", kValues, [](Operation& op) { fill(op.plan, op.out(0), 0); }},
    {"OnesLike", kValues, [](Operation& op) { fill(op.plan, op.out(0), 1); }},
    {"OneHot", kNumbers, [](Operation& op) { one_hot(op, op.scalar(1).as<int64_t>(), 2); }},
    {"OneHotD", kNumbers, [](Operation& op) { one_hot(op, op.integer("depth"), 1); }},
    {"MaskedFillRange", kNumbers, fill_ranges},
    {"Slice", kAny, slice},
    {"StridedSlice", kAny,
     [](Operation& op) {
       StridedSlice(op.plan, op.in(0), op.integers(1), op.integers(2), op.integers(3), op.integer("begin_mask", 0),
                    op.integer("end_mask", 0), op.integer("ellipsis_mask", 0), op.integer("new_axis_mask", 0),
                    op.integer("shrink_axis_mask", 0), op.out(0));
     }},
    {"AsStrided", kValues,
     [](Operation& op) {
       copy(op.plan, op.out(0), op.strided_in(0, op.integers(1), op.integers(2), op.scalar(3).as<int64_t>()));
     }},
    {"ViewCopy", kAny, view_copy},
    {"Pad", kValues, pad},
    {"Add", kValues, [](Operation& op) { Add(op.plan, op.in(0), op.in(1), 1, op.out(0)); }},
    {"Sub", kValues, [](Operation& op) { Sub(op.plan, op.in(0), op.in(1), 1, op.out(0)); }},
    {"Mul", kValues, binary<Mul>},
    {"RealDiv", kFloats, binary<Div>},
    {"Equal", kReal, comparison<EqTensor>},
    {"NotEqual", kReal, comparison<NeTensor>},
    {"Less", kReal, comparison<LtTensor>},
    {"LessEqual", kReal, comparison<LeTensor>},
    {"Greater", kReal, comparison<GtTensor>},
    {"GreaterEqual", kReal, comparison<GeTensor>},
    {"Neg", kFloats | kIndices, unary<Neg>},
    {"Sqrt", kFloats, unary<Sqrt>},
    {"Relu", kFloats | kIndices, unary<Relu>},
    {"ReluGrad", kFloats, [](Operation& op) { ThresholdBackward(op.plan, op.in(0), op.in(1), 0, op.out(0)); }},
    {"Sigmoid", kFloats, unary<Sigmoid>},
    {"SigmoidGrad", kFloats, gradient_by_output<SigmoidBackward>},
    {"Tanh", kFloats, unary<Tanh>},
    {"TanhGrad", kFloats, gradient_by_output<TanhBackward>},
    {"Swish", kFloats, [](Operation& op) { Swish(op.plan, op.in(0), op.real("scale", 1), op.out(0)); }},
    {"SwishGrad", kFloats,
     [](Operation& op) { SwishBackward(op.plan, op.in(0), op.in(1), op.real("scale", 1), op.out(0)); }},
    {"Mish", kFloats, unary<Mish>},
    {"MishGrad", kFloats, binary<MishBackward>},
    {"SignBitsPack",
     {kF32, kF16},
     [](Operation& op) { SignBitsPack(op.plan, op.in(0), op.integer("size"), op.out(0, {kU8})); }},
    {"SignBitsUnpack",
     {kF32, kF16},
     [](Operation& op) {
       const Tensor out = op.out(0);
       SignBitsUnpack(op.plan, op.in(0, {kU8}), op.integer("size"), out.dtype, out);
     }},
    {"ReduceSum", kNumbers,
     [](Operation& op) {
       const Tensor out = op.out(0);
       ReduceSum(op.plan, op.in(0), op.integers(1), op.flag("keep_dims"), out.dtype, out);
     }},
    {"ReduceMean", kFloats,
     [](Operation& op) { MeanV2(op.plan, op.in(0), op.integers(1), op.flag("keep_dims"), false, op.out(0)); }},
    {"ReduceMax", kNumbers, over_axes<Amax>},
    {"ReduceMin", kNumbers, over_axes<Amin>},
    {"ArgMaxWithValue", kFloats | kIndices, extreme<MaxDim>},
    {"ArgMinWithValue", kFloats | kIndices, extreme<MinDim>},
    {"ArgMaxGrad", kNumbers, scatter_at_extremes},
    {"SortV2", kFloats, sort_values},
    {"LayerNormV3", kFloats, layer_norm},
    {"SoftmaxCrossEntropyWithLogits", kFloats,
     [](Operation& op) { SoftmaxCrossEntropyWithLogits(op.plan, op.in(0), op.in(1), op.out(0), op.out(1)); }},
    {"SoftmaxV2", kFloats, along_one_axis<Softmax>},
    {"LogSoftmaxV2", kFloats, along_one_axis<LogSoftmax>},
    {"SoftmaxGrad", kFloats,
     [](Operation& op) { SoftmaxBackward(op.plan, op.in(1), op.in(0), op.only_axis("axes"), op.out(0)); }},
    {"LogSoftmaxGrad", kFloats,
     [](Operation& op) { LogSoftmaxBackward(op.plan, op.in(0), op.in(1), op.only_axis("axis"), op.out(0)); }},
    {"ApplyAdamV2", kFloats, bert_adam},
    {"ApplyAdamD", kFloats, adam},
    {"ApplyAdamW", kFloats, adam_w},
    {"DynamicRNN", kFloats, dynamic_rnn},
    {"DynamicRNNGrad", kFloats, dynamic_rnn_gradient},
    {"DynamicRNNV2", kFloats, dynamic_rnn_v2},
    {"DynamicRNNV2Grad", kFloats, dynamic_rnn_v2_gradient},
    {"DynamicGRUV2", kFloats, dynamic_gru},
    {"DynamicGRUV2Grad", kFloats, dynamic_gru_gradient},
    {"CdistGrad", kFloats, cdist_gradient},
    {"StatelessDropOutGenMask", kFloats, draw_bit_mask},
    {"DropOutDoMask", kFloats, apply_bit_mask},
    {"DropOutGenMaskV3", kFloats, draw_byte_mask},
    {"DropOutDoMaskV3", kFloats, apply_byte_mask},
    {"AxpyWithSoftmaxAndDropOutDoMask", kFloats, softmax_with_dropout},
    {"DropoutWithMulsAndSoftmaxGrad", kFloats, softmax_with_dropout_gradient},
    {"Iou", kFloats, overlaps},
    {"GIoU", kFloats, [](Operation& op) { penalised_overlaps(op, Penalty::kEmptyHull); }},
    {"GIoUGrad", kFloats, [](Operation& op) { overlap_gradients(op, Penalty::kEmptyHull); }},
    {"DIoU", kFloats, [](Operation& op) { penalised_overlaps(op, Penalty::kDistance); }},
    {"DIoUGrad", kFloats, [](Operation& op) { overlap_gradients(op, Penalty::kDistance); }},
    {"CIoU", kFloats, [](Operation& op) { penalised_overlaps(op, Penalty::kDistanceAndAspect); }},
    {"CIoUGrad", kFloats, [](Operation& op) { overlap_gradients(op, Penalty::kDistanceAndAspect); }},
    {"BoundingBoxEncode", {kF32, kF16}, encode_boxes},
    {"BoundingBoxDecode", {kF32, kF16}, decode_boxes},
    {"AnchorResponseFlags", {kF32, kF16}, flag_anchors},
    {"GridAssignPositive", {kF32, kF16}, assign_positives},
    {"ROIAlign", {kF32, kF16}, align_regions},
    {"ROIAlignGrad", {kF32}, align_regions_gradient},
    {"IFMR", {kF32, kF16}, calibrate},
    {"AvgPoolV2", kFloats, average_pool<false>},
    {"AvgPoolV2Grad", kFloats, average_pool<true>},
    {"AdaptiveAvgPool2d", kFloats,
     [](Operation& op) { AdaptiveAvgPool2d(op.plan, op.in(0), op.list("output_size"), op.out(0)); }},
    {"AdaptiveAvgPool2dGrad", kFloats,
     [](Operation& op) {
       const Tensor out = op.out(0);
       AdaptiveAvgPool2dBackward(op.plan, op.in(0), out, out);
     }},
    {"MatMul", kFloats, [](Operation& op) { product_of(op, "transpose_x1", "transpose_x2"); }},
    {"MatMulV2", kFloats, [](Operation& op) { product_of(op, "transpose_x1", "transpose_x2"); }},
    {"BatchMatMul", kFloats, [](Operation& op) { product_of(op, "adj_x1", "adj_x2"); }},
    {"Conv2D", kFloats, convolution<false>},
    {"Conv3D", kFloats, convolution<false>},
    {"Conv2DTranspose", kFloats, convolution<true>},
    {"Conv3DTranspose", kFloats, convolution<true>},
    {"Conv2DBackpropInput", kFloats, convolution_gradient<false>},
    {"Conv3DBackpropInput", kFloats, convolution_gradient<false>},
    {"Conv2DBackpropFilter", kFloats, convolution_gradient<true>},
    {"Conv3DBackpropFilter", kFloats, convolution_gradient<true>},
};

}  // namespace

const Type* find_type(std::string_view name) {
  const Type* found = std::ranges::find(kTypes, name, &Type::name);
  return found != std::end(kTypes) ? found : nullptr;
}

}  // namespace opapi::aclop
