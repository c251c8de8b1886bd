#include "executor/plan.h"

#include <cstdlib>

#include "executor/executor.h"
#include "executor/handles.h"
#include "executor/rules.h"

namespace opapi {
namespace {

Tensor row_major(Tensor tensor, const Dims& shape) {
  tensor.shape = shape;
  tensor.strides = row_major_strides(shape);
  tensor.format = ACL_FORMAT_ND;
  return tensor;
}

// The bytes that a view touches, counting only the axes whose strides are no multiple of `period`.
struct Footprint {
  int64_t begin;
  int64_t length;
};

Footprint footprint(const Tensor& tensor, int64_t base, int64_t period) {
  const int64_t bits = bits_of(tensor.dtype);
  int64_t first = tensor.offset;
  int64_t elements = 1;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (period > 0 && tensor.strides[axis] * bits % (period * 8) == 0) continue;
    const int64_t reach = (tensor.shape[axis] - 1) * tensor.strides[axis];
    first += std::min<int64_t>(reach, 0);
    elements += std::abs(reach);
  }
  return {base + first * bits / 8, (elements * bits + 7) / 8};
}

bool same_layout(const Tensor& a, const Tensor& b) {
  if (a.shape != b.shape || bits_of(a.dtype) != bits_of(b.dtype)) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

}  // namespace

Tensor Plan::temporary(const Dims& shape, DType dtype) {
  Tensor tensor;
  tensor.dtype = dtype;
  tensor = row_major(tensor, shape);
  tensor.buffer = executor_.add_buffer({.bytes = checked_extent(tensor)});
  return tensor;
}

void* Plan::launch_with_space(const Kernel& kernel, Tiling tiling, std::initializer_list<KernelArgument> arguments,
                              size_t bytes) {
  return executor_.add_launch(kernel, tiling, arguments, bytes);
}

Dims Plan::storage_shape(const Tensor& argument) const {
  const TensorDescriptor* descriptor = g_tensors.find(executor_.buffers()[argument.buffer].handle);
  return descriptor != nullptr ? descriptor->storage_shape : argument.shape;
}

Tensor Plan::storage_view(const Tensor& argument, const Dims& shape) {
  const Tensor view = row_major(argument, shape);
  Buffer& buffer = executor_.buffers()[argument.buffer];
  buffer.bytes = std::max(buffer.bytes, checked_extent(view));
  executor_.place(buffer, buffer.address);
  return view;
}

Plan::Overlap Plan::overlap(const Tensor& a, const Tensor& b) const {
  const std::optional<int64_t> distance = executor_.rely_on_distance(a.buffer, b.buffer);
  if (!distance || a.empty() || b.empty()) return Overlap::kNone;
  const Footprint x = footprint(a, 0, 0);
  const Footprint y = footprint(b, *distance, 0);
  if (x.begin + x.length <= y.begin || y.begin + y.length <= x.begin) return Overlap::kNone;
  if (x.begin == y.begin && same_layout(a, b)) return Overlap::kSameView;

  // Interleaved views, such as two halves of each row, keep to their own parts of some period.
  for (int axis = 0; axis < a.rank(); ++axis) {
    const int64_t period = std::abs(a.strides[axis]) * size_of(a.dtype);
    if (period == 0 || a.shape[axis] == 1) continue;
    const Footprint part = footprint(a, 0, period);
    const Footprint other = footprint(b, *distance, period);
    const int64_t gap = ((other.begin - part.begin) % period + period) % period;
    if (gap >= part.length && gap + other.length <= period) return Overlap::kNone;
  }
  return Overlap::kPartial;
}

void Plan::forbid_repeat(const char* reason) { executor_.repeat_obstacle = reason; }

}  // namespace opapi
