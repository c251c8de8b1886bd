// What the Unique operators add to a sort. Indices are int64 unless said otherwise.
#pragma once

#include "aicpu/scheduler.h"
#include "executor/tensor.h"

namespace opapi::kernels {

// The input is row-major, of shape [outer, length, inner]. Its slices lie along the middle axis.
struct UniqueTiling {
  int64_t outer;
  int64_t length;
  int64_t inner;
  DType dtype;
  DType inverse_dtype;
  DType count_dtype;
  int64_t value_room;  // In elements.
  int64_t count_room;
  int64_t count_step;
};

// On one shard, with an `outer` of 1: orders the slices as words are ordered. `keys` has an int64 per element,
// or is null for slices so long that most of their keys would go unread.
void sort_slices(aicpu::Shard shard, uint8_t* input, uint8_t* order, uint8_t* keys, uint8_t* tiling);

// `ends` has a bool for each slice but the last: whether the next one differs. `shares` is as chosen_of() takes it.
// `order` says where each slice came from. It may be null, as may `inverse` and `counts`. `total` gets the count of
// runs.
void write_runs(aicpu::Shard shard, uint8_t* input, uint8_t* ends, uint8_t* shares, uint8_t* order, uint8_t* total,
                uint8_t* values, uint8_t* inverse, uint8_t* counts, uint8_t* tiling);

// The same results on one shard, from a vector of bytes in any order.
void tally_bytes(aicpu::Shard shard, uint8_t* input, uint8_t* total, uint8_t* values, uint8_t* inverse, uint8_t* counts,
                 uint8_t* tiling);

}  // namespace opapi::kernels
