// The private formats that cut one axis into blocks of C0 elements, and store those innermost, padded with zeros.
// A tensor in such a format keeps its plain shape, with the channels second, and its storage shape gives C0.
#pragma once

#include "op_host/common/operator.h"

namespace opapi::ops {

bool is_nz(aclFormat format);

// The rank of the plain shape for NC1HWC0, NDC1HWC0, FRACTAL_Z and FRACTAL_Z_3D, and 0 for any other format.
int convolution_rank(aclFormat format);

Dims stored_shape(aclFormat format, const Dims& shape, int64_t c0);

// An argument's memory, once its storage shape is checked against the plain `shape`.
Tensor stored_view(Plan& plan, const Tensor& argument, const Dims& shape);

// `stored` is row-major, has stored_shape() and its format, and does not overlap `plain`.
void write_fractals(Plan& plan, const Tensor& stored, const Tensor& plain, aclFormat format);
void read_fractals(Plan& plan, const Tensor& plain, const Tensor& stored, aclFormat format);

}  // namespace opapi::ops
