// Operators that copy a view of one tensor.
#include <bit>
#include <numeric>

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

// As a slice in Python.
Tensor sliced(const Tensor& tensor, int axis, int64_t start, int64_t end, int64_t step) {
  const int64_t size = tensor.size(axis);
  const int64_t lowest = step < 0 ? -1 : 0;
  const auto place = [&](int64_t index) { return std::clamp(index < 0 ? index + size : index, lowest, size + lowest); };
  const int64_t covered = step < 0 ? place(start) - place(end) : place(end) - place(start);
  if (covered <= 0) return tensor.narrow(axis, 0, 0);
  const int64_t length = std::abs((covered - 1) / step) + 1;
  return tensor.narrow(axis, place(start), length, length > 1 ? step : 1);
}

Tensor sliced_along(Tensor view, IntArray axes, IntArray starts, IntArray ends, IntArray steps) {
  require_rank(view, 1, 8);
  require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "the starts, ends, axes and steps must have one length, got ", starts, ", ", ends, ", ", axes, " and ",
          steps);
  const Dims dims = distinct_dims(axes, view.rank(), "axes");
  for (int i = 0; i < dims.size(); ++i) {
    require(steps[i] > 0, "each step must be positive, got ", steps[i]);
    view = sliced(view, static_cast<int>(dims[i]), starts[i], ends[i], steps[i]);
  }
  return view;
}

// With a new axis of size `count` at `axis`, along which it does not move.
Tensor repeated(Tensor tensor, int axis, int64_t count) {
  tensor.shape.insert(axis, count);
  tensor.strides.insert(axis, 0);
  return tensor;
}

void require_interleavable(const Tensor& self, int64_t repeats, const Tensor& out) {
  require_same_dtype(out, self);
  require(repeats >= 0, "repeats must not be negative, got ", repeats);
}

void require_interleaved_size(int64_t size, int64_t repeats, int64_t outputSize) {
  require(outputSize == checked_product(size, repeats, "repeats"), "outputSize must be ", size, " times repeats, ",
          size * repeats, ", got ", outputSize);
}

}  // namespace

void Permute(Plan& plan, const Tensor& self, IntArray dims, const Tensor& out) {
  require(std::ssize(dims) == self.rank(), "dims must have one value for each of self's ", self.rank(), " dims, got ",
          dims);
  const Tensor view = self.permute(distinct_dims(dims, self.rank(), "dims"));
  if (view.empty() && out.empty() && out.rank() == view.rank()) return require_same_dtype(out, self);
  copy_view(plan, out, view);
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
  if (x.empty()) return;
  require(x.rank() > 0 || dims.empty(), "dims must be empty for a 0-d x, got ", dims);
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
  copy_segments(plan, out, x, axes);
}

void Slice(Plan& plan, const Tensor& self, int64_t dim, int64_t start, int64_t end, int64_t step, const Tensor& out) {
  SliceV2(plan, self, Dims{start}, Dims{end}, Dims{wrap_dim(dim, self.rank())}, Dims{step}, out);
}

void SliceV2(Plan& plan, const Tensor& self, IntArray starts, IntArray ends, IntArray axes, IntArray steps,
             const Tensor& out) {
  copy_view(plan, out, sliced_along(self, axes, starts, ends, steps));
}

void StridedSlice(Plan& plan, const Tensor& self, IntArray begin, IntArray end, IntArray strides, int64_t beginMask,
                  int64_t endMask, int64_t ellipsisMask, int64_t newAxisMask, int64_t shrinkAxisMask,
                  const Tensor& out) {
  require(begin.size() == end.size() && begin.size() == strides.size() && begin.size() <= kMaxDims,
          "begin, end and strides must have one length, ", kMaxDims, " at most, got ", begin, ", ", end, " and ",
          strides);
  require(std::popcount(static_cast<uint64_t>(ellipsisMask)) <= 1, "ellipsisMask must have one bit at most, got ",
          ellipsisMask);
  const auto count = static_cast<int>(begin.size());
  const int named = std::popcount(~static_cast<uint64_t>(ellipsisMask | newAxisMask) & ((1U << count) - 1));
  require(named <= self.rank(), "begin must name at most the ", self.rank(), " dims of self, got ", begin);
  Tensor view = self;
  int axis = 0;
  for (int i = 0; i < count; ++i) {
    const auto has = [i](int64_t mask) { return (mask >> i & 1) != 0; };
    require(strides[i] != 0, "strides must not hold 0, got ", strides);
    if (has(ellipsisMask)) {
      axis += self.rank() - named;
    } else if (has(newAxisMask)) {
      view = view.unsqueeze(axis++);
    } else if (has(shrinkAxisMask)) {
      const int64_t size = view.size(axis);
      require(strides[i] > 0, "strides must be positive where shrinkAxisMask has a bit, got ", strides);
      require(begin[i] >= -size && begin[i] < size, "begin must be in [", -size, ", ", size,
              ") where shrinkAxisMask has a bit, got ", begin);
      view = view.select(axis, begin[i] < 0 ? begin[i] + size : begin[i]);
    } else {
      const int64_t farthest = strides[i] > 0 ? INT64_MAX : -INT64_MAX;
      view = sliced(view, axis++, has(beginMask) ? -farthest : begin[i], has(endMask) ? farthest : end[i], strides[i]);
    }
  }
  copy_view(plan, out, view);
}

void StridedSliceAssignV2(Plan& plan, const Tensor& varRef, const Tensor& inputValue, IntArray begin, IntArray end,
                          IntArray strides, std::optional<IntArray> axesOptional) {
  std::vector<int64_t> leading(begin.size());
  std::iota(leading.begin(), leading.end(), 0);
  const IntArray axes = axesOptional && !axesOptional->empty() ? *axesOptional : leading;
  const Tensor view = sliced_along(varRef, axes, begin, end, strides);
  for (size_t i = 0; i < axes.size(); ++i) {
    require(strides[i] == 1 || wrap_dim(axes[i], varRef.rank()) != varRef.rank() - 1,
            "strides must be 1 for the last dim of varRef, got ", strides);
  }
  require_same_dtype(inputValue, varRef);
  require_shape(inputValue, view.shape);
  copy(plan, view, inputValue);
}

void Expand(Plan& plan, const Tensor& self, IntArray size, const Tensor& out) {
  require_within(size, 0, "size");
  copy_view(plan, out, self.broadcast_to(size));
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
  require_same_dtype(out, self);
  if (self.empty() || out.empty() || std::ranges::find(repeats, 0) != repeats.end()) return;
  Tensor view = self;
  while (view.rank() < std::ssize(repeats)) view = view.unsqueeze(0);
  Dims shape = view.shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    shape[axis] = checked_product(shape[axis], repeats[axis], "repeats");
    view = repeated(view, axis, repeats[axis]);
  }
  require_shape(out, shape);
  copy_reshaped(plan, out, view);
}

void RepeatInterleaveInt(Plan& plan, const Tensor& self, int64_t repeats, int64_t outputSize, const Tensor& out) {
  require_interleavable(self, repeats, out);
  if (self.empty() || out.empty()) return;
  require_interleaved_size(self.numel(), repeats, outputSize);
  require_shape(out, {outputSize});
  copy_reshaped(plan, out, repeated(self, self.rank(), repeats));
}

void RepeatInterleaveIntWithDim(Plan& plan, const Tensor& self, int64_t repeats, int64_t dim, int64_t outputSize,
                                const Tensor& out) {
  require_rank(self, 1, 8);
  const int axis = wrap_dim(dim, self.rank());
  require_interleavable(self, repeats, out);
  if (self.empty() || outputSize == 0) return;
  require_interleaved_size(self.size(axis), repeats, outputSize);
  Dims shape = self.shape;
  shape[axis] = outputSize;
  require_shape(out, shape);
  copy_reshaped(plan, out, repeated(self, axis + 1, repeats));
}

}  // namespace opapi::ops
