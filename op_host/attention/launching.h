// What the launches of attention and of its gradient share.
#pragma once

#include <memory>

#include "op_host/attention/attention.h"
#include "op_host/common/tiling.h"

namespace opapi::ops {

kernels::HeadStrides head_strides(const MaybeTensor& tensor);

kernels::AttentionProblem problem_of(const Attention& attention);

// Copies the inputs whose rows are strided, and turns the sink into floats.
void make_readable(Plan& plan, Attention& attention);

template <class Data>
void launch_with_sequences(Plan& plan, const Kernel& kernel, Tiling tiling,
                           std::initializer_list<KernelArgument> arguments, const Data& data,
                           std::span<const kernels::Sequence> sequences) {
  void* const space = plan.launch_with_space(kernel, tiling, arguments, sizeof(data) + sequences.size_bytes());
  std::uninitialized_copy(sequences.begin(), sequences.end(),
                          reinterpret_cast<kernels::Sequence*>(new (space) Data(data) + 1));
}

}  // namespace opapi::ops
