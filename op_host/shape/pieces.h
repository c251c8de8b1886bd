#pragma once

#include "op_host/common/operator.h"

namespace opapi::ops {

struct Piece {
  Tensor to;
  std::optional<Tensor> from;  // Broadcast and converted. A piece without one is filled.
};

// Copies all in one pass. No target may overlap another, or any source.
void copy_pieces(Plan& plan, std::span<const Piece> pieces, const Scalar& filler = 0);

}  // namespace opapi::ops
