#include "op_kernel/resample/grid.h"

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/slabs.h"
#include "op_host/common/tiling.h"
#include "op_host/common/window.h"
#include "op_host/resample/grid.ops.h"
#include "op_host/resample/separable.h"

namespace opapi::ops {
namespace {

using kernels::GridJob;
using simd::Interpolation;

// An image and the points at which it is read. Its tensors have their channels at dim 1.
class GridSampling {
 public:
  GridSampling(Plan& plan, int axes, const Tensor& input, const Tensor& grid, int64_t interpolation, int64_t padding,
               bool align_corners)
      : plan_(plan), input_(input), grid_(grid) {
    require_rank(input, axes + 2, axes + 2);
    require_rank(grid, axes + 2, axes + 2);
    require_same_dtype(grid, input);
    const int modes = axes == 2 ? 2 : 1;
    require(interpolation >= 0 && interpolation <= modes, "interpolationMode must be in [0, ", modes, "], got ",
            interpolation);
    require(padding >= 0 && padding <= 2, "paddingMode must be in [0, 2], got ", padding);
    geometry_ = {axes,         {}, {}, static_cast<Interpolation>(interpolation), static_cast<simd::Padding>(padding),
                 align_corners};
    const Tensor image = planar(input);
    const int64_t pixels = product(IntArray(image.shape).subspan(2));
    require(pixels > 0 && pixels < INT32_MAX, input, " must have 1 to ", INT32_MAX - 1, " pixels in a channel",
            ", got shape ", input.shape);
    require(grid.size(0) == input.size(0) && grid.size(-1) == axes, grid, " must have size ", input.size(0),
            " at dim 0 and ", axes, " at the last, got shape ", grid.shape);
    channels_ = image.size(1);
    points_ = product(IntArray(grid.shape).subspan(1, axes));
    // Vectors along the channels repay a transposed copy, unless few pixels are read.
    constexpr int64_t kEnoughChannels = 6;
    interleaved_ = channels_ >= kEnoughChannels && channels_ * pixels <= INT32_MAX &&
                   (interleaves_channels(image) || 2 * points_ * geometry_.taps() >= pixels);
  }

  void require_samples(const Tensor& samples) const {
    require_like_input(samples);
    Dims shape = input_.shape;
    const int first = is_last() ? 1 : 2;
    for (int axis = 0; axis < geometry_.axes; ++axis) shape[first + axis] = grid_.size(1 + axis);
    require_sizes(samples, shape);
  }

  void require_like_input(const Tensor& tensor) const {
    require_rank(tensor, input_.rank(), input_.rank());
    require_same_dtype(tensor, input_);
  }

  void sample(const Tensor& out) const {
    if (out.empty()) return;
    const Tensor image = apart_from(plan_, reads_in_place() ? planar(input_) : packed_image(), out);
    const Tensor grid = apart_from(plan_, contiguous(plan_, grid_), out);
    const Tensor samples = planar(out);
    if (samples.can_reshape(sample_shape())) return launch(GridJob::kSample, samples, image, grid);
    produce_contiguous(plan_, samples, out.dtype,
                       [&](const Tensor& target) { launch(GridJob::kSample, target, image, grid); });
  }

  void differentiate(const Tensor& gradient, const Tensor* for_input, const Tensor* for_grid) const {
    const auto apart = [&](Tensor tensor) {
      if (for_input != nullptr) tensor = apart_from(plan_, tensor, *for_input);
      return for_grid != nullptr ? apart_from(plan_, tensor, *for_grid) : tensor;
    };
    const Tensor given = planar(gradient);
    const Tensor samples = apart(given.can_reshape(sample_shape()) ? given : contiguous(plan_, given));
    const Tensor grid = apart(contiguous(plan_, grid_));
    if (for_grid != nullptr && (gradient.empty() || geometry_.interpolation == Interpolation::kNearest)) {
      fill(plan_, *for_grid, 0);
    } else if (for_grid != nullptr) {
      const Tensor image = apart_from(plan_, packed_image(), *for_grid);
      produce_contiguous(plan_, *for_grid, grid.dtype,
                         [&](const Tensor& target) { launch(GridJob::kGridGradient, samples, image, grid, target); });
    }
    if (for_input == nullptr) return;
    const Tensor image = planar(*for_input);
    for (const Slab& slab : slabs_of(IntArray(image.shape).first(2), image.numel() * size_of(DType::kF64))) {
      const Tensor points = slab.sizes.empty() ? grid : grid.narrow(0, slab.starts[0], slab.sizes[0]);
      produce_contiguous(plan_, interleaved_ ? slab(image).move_dim(1, -1) : slab(image), DType::kF64,
                         [&](const Tensor& target) {
                           fill(plan_, target, 0);
                           if (!gradient.empty()) launch(GridJob::kImageGradient, slab(samples), target, points);
                         });
    }
  }

 private:
  // In two dimensions, every format counts as NCHW.
  // The format of the input speaks for the other images too.
  bool is_last() const { return geometry_.axes == 3 && has_channels_last(input_); }
  Tensor planar(const Tensor& tensor) const { return is_last() ? tensor.move_dim(-1, 1) : tensor; }
  Tensor arranged(const Tensor& image) const { return interleaved_ ? planar(image).move_dim(1, -1) : planar(image); }
  Tensor packed_image() const { return contiguous(plan_, arranged(input_), real()); }
  DType real() const { return simd::lane_of(input_.dtype); }
  Dims sample_shape() const { return {input_.size(0), channels_, points_}; }

  // Whether too few pixels are read to repay a packed copy.
  bool reads_in_place() const {
    const Tensor image = planar(input_);
    const bool is_packed = image.dtype == real() && arranged(input_).is_contiguous();
    const int64_t reads = image.size(0) * channels_ * points_ * geometry_.taps();
    return !is_packed && !interleaved_ && reads <= 4 * image.numel() && image.span() < INT32_MAX &&
           std::ranges::all_of(image.strides, [](int64_t stride) { return stride >= 0; });
  }

  // Each item of the image's gradient locates all the points again, so there are only as many as a few cores need.
  int64_t slice(const Tensor& image) const {
    constexpr int64_t kItems = 4;
    const int64_t unit = interleaved_ ? 32 : 4;
    const int64_t parts = (kItems + image.size(0) - 1) / image.size(0);
    return (image.size(1) + parts * unit - 1) / (parts * unit) * unit;
  }

  // `packed` is row-major, in the order that arranged() gives, unless it is read in place.
  void launch(GridJob job, const Tensor& samples, const Tensor& packed, const Tensor& grid,
              const std::optional<Tensor>& gradient = {}) const {
    Tensor image = packed;
    const bool in_place = job == GridJob::kSample && reads_in_place();
    if (!in_place) image.strides = row_major_strides(image.shape);
    if (interleaved_) image = image.move_dim(-1, 1);
    const Tensor flat = samples.reshape({image.size(0), image.size(1), points_});
    kernels::GridTiling tiling{geometry_,
                               job,
                               samples.dtype,
                               interleaved_,
                               in_place ? image.dtype : DType::kUndefined,
                               image.size(0),
                               image.size(1),
                               points_,
                               slice(image),
                               {image.stride(0), image.stride(1)},
                               {flat.stride(0), flat.stride(1), flat.stride(2)}};
    for (int axis = 0; axis < geometry_.axes; ++axis) {
      tiling.geometry.sizes[axis] = image.size(-1 - axis);
      tiling.geometry.pitches[axis] = image.stride(-1 - axis);
    }
    const Kernel kernel = real() == DType::kF32
                              ? tile_kernel<kernels::grid_sample<float>>("GridSample")
                              : tile_kernel<kernels::grid_sample<double>>("GridSample", Engine::kAiCpu);
    const int64_t work = (samples.numel() + grid.numel()) * geometry_.taps();
    plan_.launch(kernel, spread(tiling.batches * tiling.parts(), work, 0, kernel.engine),
                 {flat, packed, grid, gradient}, tiling);
  }

  Plan& plan_;
  const Tensor& input_;
  const Tensor& grid_;
  simd::GridGeometry geometry_{};
  int64_t channels_ = 0;
  int64_t points_ = 0;
  bool interleaved_ = false;
};

void backward(const GridSampling& sampling, const Tensor& gradient, const Tensor& input, const Tensor& grid,
              BoolArray mask, const Tensor& for_input, const Tensor& for_grid) {
  require(mask.size() == 2, "outputMask must have 2 values, got ", mask.size());
  sampling.require_samples(gradient);
  if (mask[0] != 0) {
    sampling.require_like_input(for_input);
    require_sizes(for_input, input.shape);
  }
  if (mask[1] != 0) {
    require_same_dtype(for_grid, grid);
    require_sizes(for_grid, grid.shape);
  }
  sampling.differentiate(gradient, mask[0] != 0 ? &for_input : nullptr, mask[1] != 0 ? &for_grid : nullptr);
}

}  // namespace

void GridSampler2D(Plan& plan, const Tensor& input, const Tensor& grid, int64_t interpolation, int64_t padding,
                   bool align_corners, const Tensor& out) {
  const GridSampling sampling(plan, 2, input, grid, interpolation, padding, align_corners);
  require(interpolation != static_cast<int64_t>(Interpolation::kCubic) || input.dtype != DType::kF64,
          "interpolationMode must be 0 or 1 for a double ", input, ", got ", interpolation);
  sampling.require_samples(out);
  sampling.sample(out);
}

void GridSampler3D(Plan& plan, const Tensor& input, const Tensor& grid, int64_t interpolation, int64_t padding,
                   bool align_corners, const Tensor& out) {
  const GridSampling sampling(plan, 3, input, grid, interpolation, padding, align_corners);
  sampling.require_samples(out);
  sampling.sample(out);
}

void GridSampler2DBackward(Plan& plan, const Tensor& gradient, const Tensor& input, const Tensor& grid,
                           int64_t interpolation, int64_t padding, bool align_corners, BoolArray mask,
                           const Tensor& for_input, const Tensor& for_grid) {
  backward({plan, 2, input, grid, interpolation, padding, align_corners}, gradient, input, grid, mask, for_input,
           for_grid);
}

void GridSampler3DBackward(Plan& plan, const Tensor& gradient, const Tensor& input, const Tensor& grid,
                           int64_t interpolation, int64_t padding, bool align_corners, BoolArray mask,
                           const Tensor& for_input, const Tensor& for_grid) {
  require(input.dtype != DType::kF64 || !has_channels_last(input), input,
          " must have format NCDHW if it is double, got NDHWC");
  backward({plan, 3, input, grid, interpolation, padding, align_corners}, gradient, input, grid, mask, for_input,
           for_grid);
}

void AffineGrid(Plan& plan, const Tensor& theta, IntArray size, bool align_corners, const Tensor& out) {
  constexpr int64_t kLargest = 100000;
  require_same_dtype(out, theta);
  require(!theta.empty(), theta, " must not be empty, got shape ", theta.shape);
  require(size.size() == 4 || size.size() == 5, "size must have 4 or 5 values, got ", size.size());
  const int axes = static_cast<int>(size.size()) - 2;
  Dims shape{size[0]};
  for (const int64_t length : size.subspan(2)) shape.push_back(length);
  for (const int64_t length : shape) {
    require(length >= 0 && length <= kLargest, "size must have its batch and space in [0, ", kLargest, "], got ",
            shape);
  }
  const kernels::AffineTiling tiling{
      {size[0], axes == 3 ? size[2] : 1, size[axes], size[axes + 1]}, axes, align_corners, out.dtype};
  shape.push_back(axes);
  require_sizes(theta, {size[0], axes, axes + 1});
  require_sizes(out, shape);
  if (out.empty()) return;
  const Tensor matrices = apart_from(plan, contiguous(plan, theta, DType::kF32), out);
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    plan.launch(tile_kernel<kernels::affine_grid>("AffineGrid"), spread(out.numel() / axes / size.back(), out.numel()),
                {target, matrices}, tiling);
  });
}

}  // namespace opapi::ops
