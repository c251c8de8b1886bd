// The spectra of [outer, inner] signals, a few neighbours along `inner` at a time. Signals may overlap.
#pragma once

#include "aicpu/scheduler.h"
#include "op_kernel/spectral/simd/fourier.h"
#include "opapi/vector_unit.h"

namespace opapi::kernels {

struct SpectraTiling {
  // In reals for the samples, and in complex numbers for the bins. A column is a signal, and a row a sample or a bin.
  struct Layout {
    int64_t outer;
    simd::Steps steps;
  };

  simd::Fourier fourier;
  int64_t outer;
  int64_t inner;
  int64_t together;  // Signals in one transform.
  int64_t rows;      // The reals that a signal has. Zeros follow them.
  Layout samples;
  Layout bins;
};

void fourier_tables(aicpu::Shard shard, uint8_t* tables, uint8_t* room, uint8_t* tiling);

// `rooms` has a room for each shard.
void spectra(aicpu::Shard shard, uint8_t* bins, uint8_t* samples, uint8_t* window, uint8_t* tables, uint8_t* rooms,
             uint8_t* tiling);

}  // namespace opapi::kernels
