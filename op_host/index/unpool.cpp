// The inverse of max pooling: a scatter within each plane, whose gradient is a gather.
#include "op_host/common/selection/selection.h"
#include "op_host/index/unpool.ops.h"
#include "op_host/shape/views.h"

namespace opapi::ops {
namespace {

class Planes {
 public:
  Planes(const Tensor& unpooled, const Tensor& self, const Tensor& indices, IntArray outputSize, int dims) {
    require_same_dtype(unpooled, self);
    require_rank(self, dims + 1, dims + 2);
    require_shape(indices, self.shape);
    require(std::ssize(outputSize) == dims, "outputSize must have ", dims, " values, got ", outputSize);
    Dims shape = self.shape;
    std::ranges::copy(outputSize, shape.end() - dims);
    require_shape(unpooled, shape);
    shape.resize(self.rank() - dims);
    small = large = shape;
    small.push_back(product(std::span<const int64_t>(self.shape).last(dims)));
    large.push_back(product(outputSize));
  }

  void require_growth(IntArray outputSize) const {
    require(large.back() >= small.back(), "outputSize must have at least the ", small.back(),
            " elements of a plane of self, got ", outputSize);
  }

  Selection selection(Plan& plan, const Tensor& indices) const {
    return Selection::of_elements(large, {reshaped(plan, indices, small), small.size() - 1});
  }

  // The shapes with each plane as one dim.
  Dims small;
  Dims large;
};

void unpool(Plan& plan, const Tensor& out, const Tensor& self, const Tensor& indices, IntArray outputSize, int dims) {
  const Planes planes(out, self, indices, outputSize, dims);
  planes.require_growth(outputSize);
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    scatter(plan, target.reshape(planes.large), uniform(plan, planes.large, out.dtype, 0),
            planes.selection(plan, indices), reshaped(plan, self, planes.small));
  });
}

void pool_again(Plan& plan, const Tensor& out, const Tensor& gradOutput, const Tensor& indices, const Planes& planes) {
  require_shape(out, indices.shape);
  require(out.empty() || !gradOutput.empty(), gradOutput, " must not be empty unless self is, got ", gradOutput.shape);
  produce_contiguous(plan, out, gradOutput.dtype, [&](const Tensor& target) {
    gather(plan, target.reshape(planes.small), reshaped(plan, gradOutput, planes.large),
           planes.selection(plan, indices));
  });
}

void require_only_batch_empty(const Tensor& self) {
  require(!self.select(0, 0).empty(), self, " may be empty only in its batch dim, got ", self.shape);
}

void require_contiguous(const Tensor& out) {
  require(out.is_contiguous(), out, " must be contiguous, got strides ", out.strides);
}

// The window takes no part in the result.
void require_3d_window(const Tensor& self, IntArray stride, IntArray padding) {
  require(stride.size() == 3 && padding.size() == 3, "stride and padding must have 3 values, got ", stride, " and ",
          padding);
  require_within(stride, 1, "stride");
  require_rank(self, 4, 5);
  require_only_batch_empty(self);
}

}  // namespace

void MaxUnpool2d(Plan& plan, const Tensor& self, const Tensor& indices, IntArray outputSize, const Tensor& out) {
  require_rank(self, 3, 4);
  require_only_batch_empty(self);
  require_within(outputSize, 1, "outputSize");
  if (self.empty()) return require_same_dtype(out, self);
  unpool(plan, out, self, indices, outputSize, 2);
}

void MaxUnpool2dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& indices,
                         IntArray outputSize, const Tensor& out) {
  require_castable(gradOutput.dtype, out);
  pool_again(plan, out, gradOutput, indices, Planes(gradOutput, self, indices, outputSize, 2));
}

void MaxUnpool3d(Plan& plan, const Tensor& self, const Tensor& indices, IntArray outputSize, IntArray stride,
                 IntArray padding, const Tensor& outRef) {
  require_3d_window(self, stride, padding);
  require_contiguous(outRef);
  unpool(plan, outRef, self, indices, outputSize, 3);
}

void MaxUnpool3dBackward(Plan& plan, const Tensor& gradOutput, const Tensor& self, const Tensor& indices,
                         IntArray outputSize, IntArray stride, IntArray padding, const Tensor& out) {
  require_3d_window(self, stride, padding);
  require_same_dtype(out, self);
  require_contiguous(out);
  const Planes planes(gradOutput, self, indices, outputSize, 3);
  planes.require_growth(outputSize);
  pool_again(plan, out, gradOutput, indices, planes);
}

}  // namespace opapi::ops
