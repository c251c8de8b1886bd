// How quantised operands and their parameters are stored.
#pragma once

#include "op_host/common/operator.h"

namespace opapi::ops {

// An int32 holds eight int4 that follow each other along the contiguous axis: the columns if there are `depth` rows.
Tensor unpacked(const Tensor& weight, int64_t depth);

void require_whole_bytes(const Tensor& weight);

// A quantisation parameter has its scale in the low word, and nine bits of offset from bit 37.
Tensor scales_in(const Tensor& parameters);

// y = rint(sums * scale) + offset, within the range of int8. `offsets` replaces those in the parameters.
void quantize(Plan& plan, const Tensor& y, const Tensor& sums, const Tensor& parameters,
              const std::optional<Tensor>& offsets = std::nullopt);

}  // namespace opapi::ops
