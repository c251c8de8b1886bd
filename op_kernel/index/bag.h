// Gathers rows of a table and reduces them by bag, without storing them. Each block takes whole bags.
#pragma once

#include "opapi/dtype.h"

namespace opapi::kernels {

// The tiling keys.
enum BagMode : uint64_t { kBagSum = 1, kBagMax };

struct BagTiling {
  int64_t bags;
  int64_t cols;
  int64_t count;  // Of indices.
  int64_t pitch;  // Bytes from one row of the table to the next.
  int64_t padding_index;
  DType dtype;
  DType index_dtype;
};

// All but the table are row-major. `owners`, which rise, `sizes` and `winners` are int64; `scales` and `totals` are
// float. `scales` may be null, and only kBagMax has `winners`.
void bag(uint8_t* table, uint8_t* indices, uint8_t* owners, uint8_t* scales, uint8_t* totals, uint8_t* sizes,
         uint8_t* winners, uint8_t* tiling);

}  // namespace opapi::kernels
