// The operators that resize images, and what each one's page adds to the checks that they share.
#include <cmath>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/window.h"
#include "op_host/resample/separable.h"
#include "op_host/resample/upsample.ops.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

constexpr int64_t kSteepest = 50;  // The ratio of sizes up to which most of the chip's kernels go.

class Resizing {
 public:
  // `to` is `from` resized to `output_size`.
  Resizing(const Tensor& from, IntArray output_size, std::initializer_list<double> scales, const Tensor& to)
      : Resizing(from, scales, to, false) {
    require_space(from);
    require_sizes(to, resized(from.shape, output_size));
  }

  // `from` is the gradient of a tensor that was resized from `input_size` to `output_size`.
  Resizing(const Tensor& from, IntArray output_size, IntArray input_size, std::initializer_list<double> scales,
           const Tensor& to)
      : Resizing(from, scales, to, true) {
    require(std::ssize(input_size) == to.rank(), "inputSize must have ", to.rank(), " values, got ", input_size.size());
    Dims shape;
    for (const int64_t size : input_size) shape.push_back(size);
    if (to.rank() == 5 && has_channels_last(to)) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    require(to.shape == shape, to, " must have the shape that inputSize gives, ", shape, ", got ", to.shape);
    require_space(to);
    require_sizes(from, resized(shape, output_size));
  }

  Resizing& needs_channels() {
    require(channels_first(from_).size(1) > 0, from_, " must have channels, got shape ", from_.shape);
    return *this;
  }

  Resizing& needs_elements() {
    require(!from_.empty(), from_, " must not be empty, got shape ", from_.shape);
    return *this;
  }

  Resizing& needs_short_axes() {
    constexpr int64_t kLongest = 1 << 20;
    for (const Tensor* tensor : {&from_, &to_}) {
      require(std::ranges::max(tensor->shape) <= kLongest, *tensor, " must have sizes up to ", kLongest, ", got shape ",
              tensor->shape);
    }
    return *this;
  }

  Resizing& takes_channels_last(bool accepted) {
    require(accepted || !has_channels_last(from_), from_, " must have format NCHW for this operator on this chip",
            ", got NHWC");
    return *this;
  }

  Resizing& needs_scales_within(double lowest, double highest = HUGE_VAL) {
    for (int axis = 0; axis < dims(); ++axis) {
      require(!(scales_[axis] < lowest || scales_[axis] > highest), "scales must be in [", lowest, ", ", highest,
              "] along axis ", name_of(axis), ", got ", scales_[axis]);
    }
    return *this;
  }

  Resizing& needs_matching_scales() {
    for (int axis = 0; axis < dims(); ++axis) {
      require(scale_matches(axis), "scales must turn size ", size(from_, axis), " into ", size(to_, axis),
              " along axis ", name_of(axis), ", got ", scales_[axis]);
    }
    return *this;
  }

  Resizing& ignores_other_scales() {
    for (int axis = 0; axis < dims(); ++axis) scales_[axis] = scale_matches(axis) ? scales_[axis] : 0;
    return *this;
  }

  Resizing& shrinks_by_at_most(int64_t ratio, bool on_this_chip = true) {
    for (int axis = 0; on_this_chip && axis < dims(); ++axis) {
      require(size(from_, axis) <= ratio * size(to_, axis), from_, " may be at most ", ratio, " times as long as ", to_,
              " along axis ", name_of(axis), ", got ", size(from_, axis), " and ", size(to_, axis));
    }
    return *this;
  }

  void run(Plan& plan, Filter filter, bool align_corners = false, bool may_narrow = false) const {
    if (!may_narrow) require_same_dtype(to_, from_);
    resample(plan, channels_first(to_), channels_first(from_), {filter, align_corners, scales_, backward_});
  }

 private:
  Resizing(const Tensor& from, std::initializer_list<double> scales, const Tensor& to, bool backward)
      : from_(from), to_(to), backward_(backward) {
    for (const double scale : scales) scales_.push_back(scale);
    require_rank(from, dims() + 2, dims() + 2);
    require_rank(to, dims() + 2, dims() + 2);
    require_same_order(to, from);
  }

  int dims() const { return scales_.size(); }
  int dim_of(int axis) const { return axis + (has_channels_last(from_) ? 1 : 2); }
  int64_t size(const Tensor& tensor, int axis) const { return tensor.size(dim_of(axis)); }
  const char* name_of(int axis) const { return axis_name(kBoxAxes - dims() + axis, dims()); }

  void require_space(const Tensor& original) const {
    for (int axis = 0; axis < dims(); ++axis) {
      require(size(original, axis) > 0 && size(original, axis) <= INT32_MAX, original, " must have a size in [1, ",
              INT32_MAX, "] along axis ", name_of(axis), ", got shape ", original.shape);
    }
  }

  Dims resized(Dims shape, IntArray output_size) const {
    require(std::ssize(output_size) == dims(), "outputSize must have ", dims(), " values, got ", output_size.size());
    const BoxSizes sizes = per_axis(output_size, "outputSize", dims(), 1);
    for (int axis = 0; axis < dims(); ++axis) shape[dim_of(axis)] = sizes[kBoxAxes - dims() + axis];
    return shape;
  }

  // True without a scale. Callers round theirs, so it may be a little off.
  bool scale_matches(int axis) const {
    constexpr double kSlack = 1e-5;
    const auto original = static_cast<double>(size(backward_ ? to_ : from_, axis));
    const auto result = static_cast<double>(size(backward_ ? from_ : to_, axis));
    const double scale = scales_[axis];
    return !(scale > 0) || (original * (scale + kSlack) >= result && original * (scale - kSlack) < result + 1);
  }

  const Tensor& from_;
  const Tensor& to_;
  InlineVector<double, 3> scales_;
  bool backward_;
};

}  // namespace

void UpsampleNearest1dV2(Plan& plan, const Tensor& self, IntArray size, float scale, const Tensor& out) {
  Resizing(self, size, {scale}, out).needs_channels().run(plan, Filter::kNearest);
}

void UpsampleNearest1dBackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, double scale,
                               const Tensor& out) {
  Resizing(grad, size, input_size, {scale}, out).run(plan, Filter::kNearest);
}

void UpsampleNearest2d(Plan& plan, const Tensor& self, IntArray size, const Tensor& out) {
  Resizing(self, size, {0, 0}, out).needs_channels().run(plan, Filter::kNearest);
}

void UpsampleNearest2dV2(Plan& plan, const Tensor& self, IntArray size, float h, float w, const Tensor& out) {
  if (self.empty() || out.empty()) return;
  Resizing(self, size, {h, w}, out).run(plan, Filter::kNearest);
}

void UpsampleNearest2dBackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, double h, double w,
                               const Tensor& out) {
  Resizing(grad, size, input_size, {h, w}, out).run(plan, Filter::kNearest);
}

void UpsampleNearest3d(Plan& plan, const Tensor& self, IntArray size, double d, double h, double w, const Tensor& out) {
  Resizing(self, size, {d, h, w}, out).needs_channels().run(plan, Filter::kNearest);
}

void UpsampleNearest3dBackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, double d, double h,
                               double w, const Tensor& out) {
  Resizing(grad, size, input_size, {d, h, w}, out).run(plan, Filter::kNearest);
}

void UpsampleNearestExact1d(Plan& plan, const Tensor& self, IntArray size, double scale, const Tensor& out) {
  Resizing(self, size, {scale}, out).needs_elements().run(plan, Filter::kNearestExact);
}

void UpsampleNearestExact1dBackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, double scale,
                                    const Tensor& out) {
  Resizing(grad, size, input_size, {scale}, out)
      .needs_elements()
      .needs_scales_within(0)
      .shrinks_by_at_most(kSteepest)
      .run(plan, Filter::kNearestExact);
}

void UpsampleNearestExact2d(Plan& plan, const Tensor& self, IntArray size, double h, double w, const Tensor& out) {
  if (self.empty() || out.empty()) return;
  Resizing(self, size, {h, w}, out).run(plan, Filter::kNearestExact);
}

void UpsampleNearestExact2dBackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, double h,
                                    double w, const Tensor& out) {
  if (grad.empty() || out.empty()) return fill(plan, out, 0);
  Resizing(grad, size, input_size, {h, w}, out)
      .takes_channels_last(false)
      .needs_scales_within(0)
      .shrinks_by_at_most(kSteepest)
      .run(plan, Filter::kNearestExact);
}

void UpsampleNearestExact3d(Plan& plan, const Tensor& self, IntArray size, double d, double h, double w,
                            const Tensor& out) {
  Resizing resizing(self, size, {d, h, w}, out);
  if (d > 0 && h > 0 && w > 0) resizing.needs_matching_scales();
  resizing.needs_channels().run(plan, Filter::kNearestExact);
}

void UpsampleNearestExact3dBackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, double d,
                                    double h, double w, const Tensor& out) {
  Resizing(grad, size, input_size, {d, h, w}, out)
      .needs_scales_within(-HUGE_VAL, kSteepest)
      .shrinks_by_at_most(kSteepest)
      .run(plan, Filter::kNearestExact);
}

void UpsampleLinear1d(Plan& plan, const Tensor& self, IntArray size, bool align, double scale, const Tensor& out) {
  Resizing(self, size, {scale}, out).needs_channels().needs_matching_scales().run(plan, Filter::kLinear, align);
}

void UpsampleLinear1dBackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, bool align,
                              double scale, const Tensor& out) {
  constexpr int64_t kSteepestLine = 500;
  Resizing(grad, size, input_size, {scale}, out)
      .needs_scales_within(-HUGE_VAL, kSteepestLine)
      .shrinks_by_at_most(kSteepestLine, capabilities().resample.limits_shrinking)
      .run(plan, Filter::kLinear, align);
}

void UpsampleBilinear2d(Plan& plan, const Tensor& self, IntArray size, bool align, double h, double w,
                        const Tensor& out) {
  Resizing resizing(self, size, {h, w}, out);
  require(self.dtype != DType::kF64 || has_channels_last(self), self, " must have format NHWC if it is double, got ",
          static_cast<int>(self.format));
  resizing.needs_scales_within(0).ignores_other_scales().run(plan, Filter::kLinear, align);
}

void UpsampleBilinear2dBackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, bool align,
                                double h, double w, const Tensor& out) {
  Resizing(grad, size, input_size, {h, w}, out)
      .ignores_other_scales()
      .run(plan, Filter::kLinear, align,
           capabilities().resample.bilinear_gradient_may_narrow && grad.dtype == DType::kF32);
}

void UpsampleBilinear2dBackwardV2(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, bool align,
                                  double h, double w, const Tensor& out) {
  require_same_dtype(out, grad);
  UpsampleBilinear2dBackward(plan, grad, size, input_size, align, h, w, out);
}

void UpsampleTrilinear3d(Plan& plan, const Tensor& self, IntArray size, bool align, double d, double h, double w,
                         const Tensor& out) {
  Resizing(self, size, {d, h, w}, out)
      .needs_channels()
      .needs_short_axes()
      .needs_scales_within(-HUGE_VAL, kSteepest)
      .shrinks_by_at_most(kSteepest)
      .run(plan, Filter::kLinear, align);
}

void UpsampleTrilinear3dBackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, bool align,
                                 double d, double h, double w, const Tensor& out) {
  Resizing(grad, size, input_size, {d, h, w}, out).needs_short_axes().run(plan, Filter::kLinear, align);
}

void UpsampleBicubic2d(Plan& plan, const Tensor& self, IntArray size, bool align, double h, double w,
                       const Tensor& out) {
  Resizing(self, size, {h, w}, out)
      .takes_channels_last(capabilities().resample.takes_channels_last)
      .needs_channels()
      .needs_short_axes()
      .needs_matching_scales()
      .run(plan, Filter::kCubic, align);
}

void UpsampleBicubic2dBackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, bool align, double h,
                               double w, const Tensor& out) {
  Resizing(grad, size, input_size, {h, w}, out)
      .takes_channels_last(capabilities().resample.takes_channels_last)
      .run(plan, Filter::kCubic, align);
}

namespace {

void smooth(Plan& plan, Resizing& resizing, Filter filter, bool align) {
  resizing.shrinks_by_at_most(kSteepest, capabilities().resample.limits_shrinking).run(plan, filter, align);
}

}  // namespace

void UpsampleBilinear2dAA(Plan& plan, const Tensor& self, IntArray size, bool align, double h, double w,
                          const Tensor& out) {
  smooth(plan, Resizing(self, size, {h, w}, out).needs_elements().needs_scales_within(0), Filter::kSmoothLinear, align);
}

void UpsampleBilinear2dAABackward(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, bool align,
                                  double h, double w, const Tensor& out) {
  smooth(plan, Resizing(grad, size, input_size, {h, w}, out).needs_elements().needs_scales_within(0),
         Filter::kSmoothLinear, align);
}

void UpsampleBicubic2dAA(Plan& plan, const Tensor& self, IntArray size, bool align, double h, double w,
                         const Tensor& out) {
  smooth(plan, Resizing(self, size, {h, w}, out).needs_channels().needs_short_axes(), Filter::kSmoothCubic, align);
}

void UpsampleBicubic2dAAGrad(Plan& plan, const Tensor& grad, IntArray size, IntArray input_size, bool align, double h,
                             double w, const Tensor& out) {
  smooth(plan, Resizing(grad, size, input_size, {h, w}, out).needs_elements().needs_short_axes().needs_scales_within(0),
         Filter::kSmoothCubic, align);
}

void Resize(Plan& plan, const Tensor& self, FloatArray scales, std::string_view mode, const Tensor& out) {
  require(mode == "nearest" || mode == "bilinear", "mode must be nearest or bilinear, got ", mode);
  require_rank(self, 4, 4);
  require_rank(out, 4, 4);
  require(scales.size() == 4, "scales must have 4 values, got ", scales.size());
  const int rows = has_channels_last(self) ? 1 : 2;
  for (int dim = 0; dim < 4; ++dim) {
    const bool is_space = dim == rows || dim == rows + 1;
    require(is_space ? scales[dim] > 0 : scales[dim] == 1, "scales must be ", is_space ? "positive" : "1", " at dim ",
            dim, ", got ", scales[dim]);
  }
  require(out.size(rows) > 0 && out.size(rows + 1) > 0, out, " must have a height and a width, got shape ", out.shape);
  Resizing(self, IntArray(out.shape).subspan(rows, 2), {scales[rows], scales[rows + 1]}, out)
      .takes_channels_last(capabilities().resample.takes_channels_last)
      .needs_matching_scales()
      .run(plan, mode == "nearest" ? Filter::kNearest : Filter::kLinear);
}

}  // namespace opapi::ops
