#include "executor/tensor.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

namespace opapi {
namespace {

// Hands out each run of the old axes that lie back to back in memory among the new axes.
std::optional<Dims> reshaped_strides(const Tensor& tensor, const Dims& target) {
  if (product(target) != tensor.numel()) return std::nullopt;
  if (tensor.empty()) return row_major_strides(target);
  Dims strides(target.size(), 1);
  int old_axis = tensor.rank();
  int64_t left = 1;  // Of the current run.
  int64_t stride = 1;
  for (int axis = target.size() - 1; axis >= 0; --axis) {
    while (left % target[axis] != 0) {
      --old_axis;
      if (old_axis < 0) return std::nullopt;
      if (tensor.shape[old_axis] == 1) continue;
      if (left == 1) stride = tensor.strides[old_axis];
      if (tensor.strides[old_axis] != stride * left) return std::nullopt;
      left *= tensor.shape[old_axis];
    }
    strides[axis] = stride;
    stride *= target[axis];
    left /= target[axis];
  }
  return strides;
}

}  // namespace

Dims row_major_strides(std::span<const int64_t> shape) {
  Dims strides(shape);
  uint64_t stride = 1;  // Wraps for a shape that is refused later.
  for (int axis = strides.size() - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<int64_t>(stride);
    stride *= static_cast<uint64_t>(std::max<int64_t>(shape[axis], 1));
  }
  return strides;
}

void append_text(std::string& text, const Name& name) {
  text += name.parameter;
  if (name.member >= 0) text += concat("[", name.member, "]");
}

bool Tensor::is_contiguous() const {
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return empty();
    expected *= shape[axis];
  }
  return true;
}

int64_t Tensor::span() const {
  int64_t elements = 1;
  for (int axis = 0; axis < rank(); ++axis) elements += (shape[axis] - 1) * std::abs(strides[axis]);
  return elements;
}

Tensor Tensor::broadcast_to(const Dims& target) const {
  Tensor view = *this;
  if (shape == target) return view;
  const int added = target.size() - rank();
  view.shape = target;
  view.strides = Dims(target.size(), 0);
  for (int axis = 0; axis < rank(); ++axis) {
    check(added >= 0 && (shape[axis] == 1 || shape[axis] == target[added + axis]), ACLNN_ERR_PARAM_INVALID, name,
          " must broadcast to ", target, ", got shape ", shape);
    if (shape[axis] != 1) view.strides[added + axis] = strides[axis];
  }
  return view;
}

Tensor Tensor::permute(std::span<const int64_t> order) const {
  Tensor view = *this;
  for (int i = 0; i < rank(); ++i) {
    view.shape[i] = size(static_cast<int>(order[i]));
    view.strides[i] = stride(static_cast<int>(order[i]));
  }
  return view;
}

Tensor Tensor::transpose(int first, int second) const {
  Tensor view = *this;
  std::swap(view.shape[axis(first)], view.shape[axis(second)]);
  std::swap(view.strides[axis(first)], view.strides[axis(second)]);
  return view;
}

Tensor Tensor::move_dim(int from, int to) const {
  Tensor view = select(from, 0);
  view.shape.insert(axis(to), size(from));
  view.strides.insert(axis(to), stride(from));
  return view;
}

Tensor Tensor::narrow(int dim, int64_t start, int64_t length, int64_t step) const {
  Tensor view = *this;
  view.offset += start * stride(dim);
  view.shape[axis(dim)] = length;
  if (length > 1) view.strides[axis(dim)] *= step;
  return view;
}

Tensor Tensor::select(int dim, int64_t index) const {
  Tensor view = *this;
  view.offset += index * stride(dim);
  view.shape.erase(axis(dim));
  view.strides.erase(axis(dim));
  return view;
}

Tensor Tensor::unsqueeze(int dim) const {
  Tensor view = *this;
  const int at = dim < 0 ? dim + rank() + 1 : dim;
  view.shape.insert(at, 1);
  view.strides.insert(at, at < rank() ? shape[at] * strides[at] : 1);
  return view;
}

Tensor Tensor::split_dim(int dim, int64_t inner) const {
  Tensor view = *this;
  view.shape[axis(dim)] = inner;
  view.shape.insert(axis(dim), inner > 0 ? size(dim) / inner : 0);
  view.strides.insert(axis(dim), stride(dim) * inner);
  return view;
}

bool Tensor::can_reshape(const Dims& target) const { return reshaped_strides(*this, target).has_value(); }

Tensor Tensor::reshape(const Dims& target) const {
  const std::optional<Dims> new_strides = reshaped_strides(*this, target);
  check(new_strides.has_value(), ACLNN_ERR_PARAM_INVALID, name, " of shape ", shape, " and strides ", strides,
        " cannot be seen as ", target);
  Tensor view = *this;
  view.shape = target;
  view.strides = *new_strides;
  return view;
}

Tensor Tensor::reinterpret(DType as) const {
  Tensor view = *this;
  view.dtype = as;
  return view;
}

}  // namespace opapi
