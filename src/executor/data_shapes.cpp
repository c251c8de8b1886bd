// Outputs whose shape depends on data. It reaches the caller's tensor after the last launch.
#include "executor/handles.h"

namespace opapi {

void Executor::report_size(const Tensor& out, const Dims& shape, int axis, const Tensor& size) {
  size_reports_.push_back(
      {out.buffer, size.buffer, size.offset, axis, shape, out.is_contiguous() ? Dims() : out.strides});
}

void Executor::deliver(const SizeReport& report) const {
  TensorDescriptor* tensor = g_tensors.find(buffers_[report.out].handle);
  if (tensor == nullptr) return;  // A graph outlives its tensors.
  Dims shape = report.shape;
  shape[report.axis] = reinterpret_cast<const int64_t*>(buffers_[report.size].address)[report.size_offset];
  tensor->view.shape = shape;
  tensor->view.strides = report.strides.empty() ? row_major_strides(shape) : report.strides;
  if (report.strides.empty() && tensor->view.offset == 0) tensor->storage_shape = shape;
}

}  // namespace opapi
