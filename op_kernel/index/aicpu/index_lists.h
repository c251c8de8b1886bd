// Small kernels that make lists of int64 indices for gathers and scatters.
#pragma once

#include "aicpu/scheduler.h"
#include "executor/tensor.h"

namespace opapi::kernels {

// Puts a host array into device memory. The tiling data is a count, and then that many values.
void constant_words(aicpu::Shard shard, uint8_t* out, uint8_t* tiling);

// Runs that follow each other and cover `total` positions.
struct RunsTiling {
  int64_t runs;
  int64_t total;
  int64_t given;  // The length of the vector that describes them.
  int64_t step;
  DType dtype;
  Name name;
};

// owners[position] = its run, from the runs' lengths.
void owners_by_lengths(aicpu::Shard shard, uint8_t* lengths, uint8_t* owners, uint8_t* tiling);

// The same from the runs' starts, or for null ones from equal lengths. One more start may end the last run early; the
// positions after it get `runs`.
void owners_by_starts(aicpu::Shard shard, uint8_t* starts, uint8_t* owners, uint8_t* tiling);

struct StretchTiling {
  int64_t rows;
  int64_t pitch;
  int64_t length;
  Name mask_name;
};

// Each row has `count` coordinates, which must broadcast to `wanted`. From there to `length` it gets -1.
void stretch_coordinates(aicpu::Shard shard, uint8_t* rows, uint8_t* count, uint8_t* wanted, uint8_t* tiling);

}  // namespace opapi::kernels
