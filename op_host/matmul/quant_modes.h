// The combinations of dtypes that the quantised products take, and what each means.
#pragma once

#include "op_host/common/operator.h"

namespace opapi::ops {

// As QuantMatmulV5 names them. The earlier versions have some of them.
struct QuantArguments {
  int version;
  Tensor x1;
  Tensor x2;
  std::optional<Tensor> x1_scale;
  Tensor x2_scale;
  std::optional<Tensor> y_scale;
  std::optional<Tensor> x2_offset;
  std::optional<Tensor> y_offset;
  std::optional<Tensor> bias;
  bool transpose_x1;
  bool transpose_x2;
  int64_t group_size;
  Tensor out;
};

enum class Scaling : uint8_t {
  kAfterSums,     // Per tensor, token or channel: T-T, T-C, K-T and K-C.
  kBlocks,        // Both operands in blocks 128 deep: G-B and B-B.
  kInt4Weights,   // int8 by int4 in int32, per channel or in groups of 256.
  kInt4Groups,    // int4 by int4 with offsets, in groups of 256: K-G.
  kMicroscaling,  // Powers of two for groups of 32: MX.
  kFloat4Groups,  // fp8 by fp4, in groups of 32: T-CG.
};

// Fails, listing the dtypes, unless this version on this chip has such a mode.
Scaling scaling_of(const QuantArguments& given);

}  // namespace opapi::ops
