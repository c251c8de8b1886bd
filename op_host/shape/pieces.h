#pragma once

#include "op_host/common/operator.h"

namespace opapi::ops {

struct Piece {
  Tensor to;
  Tensor from;  // Broadcast and converted.
};

// Copies all in one pass. No target may overlap another, or any source.
void copy_pieces(Plan& plan, std::span<const Piece> pieces);

}  // namespace opapi::ops
