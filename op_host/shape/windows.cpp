// Sliding windows as a view that overlaps itself: copied out, or summed back.
#include "op_host/common/tiling.h"
#include "op_host/shape/pad.h"
#include "op_host/shape/views.h"
#include "op_host/shape/windows.ops.h"
#include "op_kernel/common/long_sums.h"
#include "op_kernel/shape/overlaps.h"

namespace opapi::ops {
namespace {

// One axis of a tensor, seen as windows of several taps.
struct Sliding {
  int axis;
  int64_t taps;
  int64_t dilation;
  int64_t windows;
  int64_t stride;
};

// The taps take the place of each axis, and the windows go last.
Tensor slid(Tensor view, std::span<const Sliding> axes) {
  for (const Sliding& it : axes) {
    view.shape.push_back(it.windows);
    view.strides.push_back(it.windows > 1 ? view.stride(it.axis) * it.stride : 0);
    view = view.narrow(it.axis, 0, it.taps, it.taps > 1 ? it.dilation : 1);
  }
  return view;
}

// Both are views in the shape that slid() gives, of row-major tensors whose planes start at axis `first`.
kernels::OverlapsTiling overlaps_of(const Tensor& sums, const Tensor& terms, int first, const Dims& padded) {
  constexpr int64_t kShortLoop = 8;
  const auto from_first = [&](const Dims& dims) { return Dims(std::span(dims).subspan(first)); };
  Axes axes{from_first(terms.shape), {from_first(terms.strides), from_first(sums.strides)}};
  axes.simplify(4);
  kernels::OverlapsTiling tiling{
      product(std::span(padded).first(first)), product(from_first(padded)), product(axes.shape), {}};
  for (int i = 0; i < 4; ++i) tiling.loops[i] = {axes.shape[i], axes.strides[1][i], axes.strides[0][i]};
  if (axes.shape[3] < std::min(kShortLoop, axes.shape[2])) std::swap(tiling.loops[2], tiling.loops[3]);
  return tiling;
}

Tensor packed_terms(Plan& plan, const Tensor& terms, const Tensor& out) {
  return apart_from(plan, contiguous(plan, terms), out);
}

// The most windows that share one element.
int64_t most_overlapping(std::span<const Sliding> axes) {
  int64_t most = 1;
  for (const Sliding& it : axes) most *= std::min({it.taps, it.windows, (it.taps - 1) * it.dilation / it.stride + 1});
  return most;
}

// `out` is the middle of a tensor of shape `padded`, which the windows slide over. `terms` is a view of packed_terms().
void fold_windows(Plan& plan, const Tensor& out, const Dims& padded, const Tensor& terms,
                  std::span<const Sliding> axes) {
  const int first = axes.front().axis;
  Tensor whole = out;
  whole.shape = padded;
  whole.strides = row_major_strides(padded);
  kernels::OverlapsTiling tiling = overlaps_of(slid(whole, axes), terms, first, padded);
  tiling.dtype = out.dtype;
  tiling.sum_dtype = most_overlapping(axes) > kernels::kFloatRun ? DType::kF64 : DType::kF32;
  tiling.result = {product(std::span(out.shape).subspan(first))};
  if (padded != out.shape) {
    tiling.result = {out.size(-1), out.size(-2)};
    tiling.sum_pitch = whole.size(-1);
    tiling.result_start = (whole.size(-2) - out.size(-2)) / 2 * whole.size(-1) + (whole.size(-1) - out.size(-1)) / 2;
  }
  Tiling grid = spread(tiling.planes, 4 * terms.numel());
  std::optional<Tensor> sums;
  if (out.dtype != tiling.sum_dtype || padded != out.shape) {
    grid.parts_per_block = 1;  // Each would need a plane of sums.
    sums = plan.temporary({grid.blocks, tiling.sums_per_plane}, tiling.sum_dtype);
  }
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    plan.launch(tile_kernel<kernels::sum_overlaps>("SumOverlaps"), grid, {target, terms, sums}, tiling);
  });
}

void require_pair(IntArray values, int64_t lowest, const char* parameter) {
  require(values.size() == 2, parameter, " must have 2 values, got ", values);
  require_within(values, lowest, parameter);
}

// The windows of an image, and the matrix that has a column for each.
struct Patches {
  Patches(const Tensor& image, IntArray kernelSize, IntArray dilation, IntArray padding, IntArray stride)
      : padded(image.shape) {
    require_rank(image, 3, 4);
    require_pair(kernelSize, 1, "kernelSize");
    require_pair(dilation, 1, "dilation");
    require_pair(padding, 0, "padding");
    require_pair(stride, 1, "stride");
    const int first = image.rank() - 2;
    for (int i = 0; i < 2; ++i) {
      const int64_t room = padded[first + i] += 2 * padding[i];
      const int64_t reach = checked_product(kernelSize[i] - 1, dilation[i], "dilation") + 1;
      require(reach <= room, "kernelSize ", kernelSize, " with dilation ", dilation, " must fit ", image,
              " with padding ", padding, ", got shape ", image.shape);
      axes[i] = {first + i, kernelSize[i], dilation[i], (room - reach) / stride[i] + 1, stride[i]};
    }
    matrix = image.select(-1, 0).shape;
    matrix[first - 1] =
        checked_product(matrix[first - 1], checked_product(kernelSize[0], kernelSize[1], "kernelSize"), "kernelSize");
    matrix[first] = checked_product(axes[0].windows, axes[1].windows, "padding");
  }

  Dims padded;
  Dims matrix;
  Sliding axes[2];
};

}  // namespace

void Im2col(Plan& plan, const Tensor& self, IntArray kernelSize, IntArray dilation, IntArray padding, IntArray stride,
            const Tensor& out) {
  const Patches patches(self, kernelSize, dilation, padding, stride);
  require(product(IntArray(self.shape).last(3)) > 0, self, " may be empty only in its batch dim, got ", self.shape);
  require_shape(out, patches.matrix);
  if (out.empty()) return;
  Tensor image = self;
  if (patches.padded != self.shape || out.dtype != self.dtype) {
    image = plan.temporary(patches.padded, out.dtype);
    pad_with(plan, image, self, Dims{padding[1], padding[1], padding[0], padding[0]}, 0);
  }
  copy_reshaped(plan, out, slid(image, patches.axes));
}

void Im2colBackward(Plan& plan, const Tensor& gradOutput, IntArray inputSize, IntArray kernelSize, IntArray dilation,
                    IntArray padding, IntArray stride, const Tensor& out) {
  require_pair(inputSize, 1, "inputSize");
  const Patches patches(out, kernelSize, dilation, padding, stride);
  require(out.size(-2) == inputSize[0] && out.size(-1) == inputSize[1], out, " must end in inputSize, ", inputSize,
          ", got ", out.shape);
  require_shape(gradOutput, patches.matrix);
  if (out.empty()) return;
  const Tensor terms = packed_terms(plan, gradOutput, out).reshape(slid(out, patches.axes).shape);
  produce_contiguous(plan, out, gradOutput.dtype,
                     [&](const Tensor& target) { fold_windows(plan, target, patches.padded, terms, patches.axes); });
}

void UnfoldGrad(Plan& plan, const Tensor& gradOut, IntArray inputSizes, int64_t dim, int64_t size, int64_t step,
                const Tensor& gradIn) {
  constexpr int32_t kStatus = ACLNN_ERR_INNER_TILING_ERROR;
  require_same_dtype(gradIn, gradOut);
  require_shape(gradIn, inputSizes);
  require_rank(gradIn, 1, 7);
  require_rank(gradOut, gradIn.rank() + 1, gradIn.rank() + 1);
  const int axis = wrap_dim(dim, gradIn.rank());
  require(size > 0 && step > 0, "size and step must be positive, got ", size, " and ", step);
  if (gradOut.empty() || gradIn.empty()) return;
  const int64_t back = gradIn.rank() - axis;
  const bool is_float = gradIn.dtype == DType::kF32;
  const int64_t limit = back == 1 ? (is_float ? 49088 : 32720) : back == 2 ? (is_float ? 88 : 72) : kLargestSize;
  const int64_t longest = std::min(limit, gradIn.size(axis));
  check(size <= longest, kStatus, "size must be in [1, ", longest, "], got ", size);
  check(step <= limit, kStatus, "step must be in [1, ", limit, "], got ", step);
  const Sliding axes[] = {{axis, size, 1, (gradIn.size(axis) - size) / step + 1, step}};
  const Dims shape = slid(gradIn, axes).transpose(axis, -1).shape;
  check(gradOut.shape == shape, kStatus, gradOut, " must have shape ", shape, ", got ", gradOut.shape);
  fold_windows(plan, gradIn, gradIn.shape, packed_terms(plan, gradOut, gradIn).transpose(axis, -1), axes);
}

}  // namespace opapi::ops
