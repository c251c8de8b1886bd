// Operators that copy a view of one tensor.
#include "op_host/shape/pad.h"
#include "op_host/shape/rearrange.ops.h"
#include "op_host/shape/views.h"

namespace opapi::ops {
namespace {

Dims distinct_dims(IntArray dims, int rank, const char* parameter) {
  Dims axes;
  for (const int64_t dim : dims) {
    const int axis = wrap_dim(dim, rank, parameter);
    require(std::ranges::find(axes, axis) == axes.end(), parameter, " must name each dim once at most, got ", dims);
    axes.push_back(axis);
  }
  return axes;
}

Tensor sliced(const Tensor& tensor, int axis, int64_t start, int64_t end, int64_t step) {
  require(step > 0, "step must be positive, got ", step);
  const int64_t size = tensor.size(axis);
  const auto place = [&](int64_t index) { return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size); };
  const int64_t covered = place(end) - place(start);
  return tensor.narrow(axis, place(start), covered > 0 ? (covered - 1) / step + 1 : 0, step);
}

// With a new axis of size `count` at `axis`, along which it does not move.
Tensor repeated(Tensor tensor, int axis, int64_t count) {
  tensor.shape.insert(axis, count);
  tensor.strides.insert(axis, 0);
  return tensor;
}

void require_interleaved_size(int64_t size, int64_t repeats, int64_t outputSize) {
  require(repeats >= 0, "repeats must not be negative, got ", repeats);
  require(outputSize == checked_product(size, repeats, "repeats"), "outputSize must be ", size, " times repeats, ",
          size * repeats, ", got ", outputSize);
}

}  // namespace

void Permute(Plan& plan, const Tensor& self, IntArray dims, const Tensor& out) {
  require(std::ssize(dims) == self.rank(), "dims must have one value for each of self's ", self.rank(), " dims, got ",
          dims);
  copy_view(plan, out, self.permute(distinct_dims(dims, self.rank(), "dims")));
}

void Flip(Plan& plan, const Tensor& self, IntArray dims, const Tensor& out) {
  Tensor view = self;
  for (const int64_t dim : distinct_dims(dims, self.rank(), "dims")) {
    if (self.numel() > 1) view = view.narrow(static_cast<int>(dim), self.shape[dim] - 1, self.shape[dim], -1);
  }
  copy_view(plan, out, view);
}

void Roll(Plan& plan, const Tensor& x, IntArray shifts, IntArray dims, const Tensor& out) {
  require_same_dtype(out, x);
  require_shape(out, x.shape);
  require(shifts.size() == std::max<size_t>(dims.size(), 1), "shifts must have a value for each of dims ", dims,
          ", or one if there are none, got ", shifts);
  if (dims.empty()) {
    const Dims flat{x.numel()};
    const Tensor source = reshaped(plan, x, flat);
    return produce_contiguous(plan, out, out.dtype,
                              [&](const Tensor& target) { Roll(plan, source, shifts, Dims{0}, target.reshape(flat)); });
  }
  Dims totals(x.rank(), 0);
  for (size_t i = 0; i < dims.size(); ++i) {
    const int axis = wrap_dim(dims[i], x.rank(), "dims");
    if (x.numel() > 1) totals[axis] = (totals[axis] + shifts[i] % x.size(axis) + x.size(axis)) % x.size(axis);
  }
  std::vector<AxisSegments> axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t kept = x.size(axis) - totals[axis];
    axes.push_back({axis, {{0, totals[axis], kept}, {totals[axis], kept, 0}}});
  }
  copy_pieces(plan, out, x, axes);
}

void Slice(Plan& plan, const Tensor& self, int64_t dim, int64_t start, int64_t end, int64_t step, const Tensor& out) {
  require_rank(self, 1, 8);
  copy_view(plan, out, sliced(self, wrap_dim(dim, self.rank()), start, end, step));
}

void SliceV2(Plan& plan, const Tensor& self, IntArray starts, IntArray ends, IntArray axes, IntArray steps,
             const Tensor& out) {
  require_rank(self, 1, 8);
  require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "starts, ends, axes and steps must have one length, got ", starts, ", ", ends, ", ", axes, " and ", steps);
  const Dims dims = distinct_dims(axes, self.rank(), "axes");
  Tensor view = self;
  for (int i = 0; i < dims.size(); ++i) view = sliced(view, static_cast<int>(dims[i]), starts[i], ends[i], steps[i]);
  copy_view(plan, out, view);
}

void Expand(Plan& plan, const Tensor& self, IntArray size, const Tensor& out) {
  Dims shape(size);
  for (int back = 1; back <= std::min(self.rank(), shape.size()); ++back) {
    if (shape[shape.size() - back] == -1) shape[shape.size() - back] = self.size(-back);
  }
  copy_view(plan, out, self.broadcast_to(shape));
}

void Flatten(Plan& plan, const Tensor& self, int64_t axis, const Tensor& out) {
  const std::span<const int64_t> sizes = self.shape;
  const int first = wrap_dim(axis, self.rank(), "axis");
  require_shape(out, {product(sizes.first(first)), product(sizes.subspan(first))});
  copy_reshaped(plan, out, self);
}

void ChannelShuffle(Plan& plan, const Tensor& self, int64_t groups, const Tensor& out) {
  require_rank(self, 3, 7);
  require_shape(out, self.shape);
  require(groups > 0 && self.size(1) % groups == 0, "groups must be positive and divide the ", self.size(1),
          " channels of self, got ", groups);
  if (self.empty()) return require_same_dtype(out, self);
  copy_view(plan, out.split_dim(1, groups), self.split_dim(1, self.size(1) / groups).transpose(1, 2));
}

void Repeat(Plan& plan, const Tensor& self, IntArray repeats, const Tensor& out) {
  require(std::ssize(repeats) >= self.rank() && repeats.size() <= 8, "repeats must have ", self.rank(),
          " to 8 values, got ", repeats);
  require_within(repeats, 0, "repeats");
  Tensor view = self;
  while (view.rank() < std::ssize(repeats)) view = view.unsqueeze(0);
  Dims shape = view.shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    shape[axis] = checked_product(shape[axis], repeats[axis], "repeats");
    view = repeated(view, axis, repeats[axis]);
  }
  require_shape(out, shape);
  require(out.empty() || std::ranges::count_if(repeats, [](int64_t count) { return count > 1; }) <= 4,
          "repeats must be above 1 for 4 dims at most, got ", repeats);
  copy_reshaped(plan, out, view);
}

void RepeatInterleaveInt(Plan& plan, const Tensor& self, int64_t repeats, int64_t outputSize, const Tensor& out) {
  require_interleaved_size(self.numel(), repeats, outputSize);
  require_shape(out, {outputSize});
  copy_reshaped(plan, out, repeated(self, self.rank(), repeats));
}

void RepeatInterleaveIntWithDim(Plan& plan, const Tensor& self, int64_t repeats, int64_t dim, int64_t outputSize,
                                const Tensor& out) {
  require_rank(self, 1, 8);
  const int axis = wrap_dim(dim, self.rank());
  require_interleaved_size(self.size(axis), repeats, outputSize);
  Dims shape = self.shape;
  shape[axis] = outputSize;
  require_shape(out, shape);
  copy_reshaped(plan, out, repeated(self, axis + 1, repeats));
}

void Im2col(Plan& plan, const Tensor& self, IntArray kernelSize, IntArray dilation, IntArray padding, IntArray stride,
            const Tensor& out) {
  require_rank(self, 3, 4);
  const auto require_pair = [](IntArray values, int64_t lowest, const char* parameter) {
    require(values.size() == 2, parameter, " must have 2 values, got ", values);
    require_within(values, lowest, parameter);
  };
  require_pair(kernelSize, 1, "kernelSize");
  require_pair(dilation, 1, "dilation");
  require_pair(padding, 0, "padding");
  require_pair(stride, 1, "stride");
  const int first = self.rank() - 2;
  Dims padded_shape = self.shape;
  int64_t windows[2];
  for (int i = 0; i < 2; ++i) {
    const int64_t room = padded_shape[first + i] += 2 * padding[i];
    const int64_t reach = checked_product(kernelSize[i] - 1, dilation[i], "dilation") + 1;
    require(reach <= room, "kernelSize ", kernelSize, " with dilation ", dilation, " must fit self with padding ",
            padding, ", got shape ", self.shape);
    windows[i] = (room - reach) / stride[i] + 1;
  }
  Dims shape = self.select(-1, 0).shape;
  shape[first - 1] =
      checked_product(shape[first - 1], checked_product(kernelSize[0], kernelSize[1], "kernelSize"), "kernelSize");
  shape[first] = checked_product(windows[0], windows[1], "padding");
  require_shape(out, shape);

  Tensor view = self;
  if (padded_shape != self.shape && !out.empty()) {
    view = plan.temporary(padded_shape, self.dtype);
    pad_with(plan, view, self, Dims{padding[1], padding[1], padding[0], padding[0]}, 0);
  }
  for (int i = 0; i < 2; ++i) {
    view.shape.push_back(windows[i]);
    view.strides.push_back(windows[i] > 1 && !out.empty() ? view.stride(first + i) * stride[i] : 0);
    if (!out.empty()) view = view.narrow(first + i, 0, kernelSize[i], dilation[i]);
  }
  out.empty() ? require_same_dtype(out, self) : copy_reshaped(plan, out, view);
}

}  // namespace opapi::ops
