// The discrete Fourier transform of a few signals at once, which lie side by side so that they fill the vectors.
#pragma once

#include <algorithm>

#include "base/real_type.h"

namespace opapi::simd {

struct Fourier {
  // How samples become the points of a complex transform. Real ones go in pairs if their number is even.
  enum Form : uint8_t { kPairs, kReal, kComplex };

  Fourier(DType samples, int64_t sample_count, int64_t bin_count, double factor);

  // Whether it runs as a convolution with a chirp (Bluestein), because `points` has a large prime factor.
  bool is_chirped() const { return size != points; }

  // These two count reals. The room has two halves.
  int64_t table_size() const { return 2 * (size + length + (is_chirped() ? points + size : 0)); }
  int64_t room_size(int64_t signals) const { return 4 * (std::max(size, bins) * signals + 80); }

  DType real;  // Float or double.
  Form form;
  int64_t length;
  int64_t bins;  // The first of the spectrum, which are wanted.
  int64_t points;
  int64_t size;  // Of the transforms that do the work.
  double scale;
};

// `room` is for one signal.
void make_fourier_tables(const Fourier& fourier, void* tables, void* room);

// The room starts with the samples, as [length, signals], or if they are complex as [length, 2, signals]. Each is
// multiplied by its factor in `window`, which has their dtype. Returns where in the room the complex [bins, signals]
// are.
const void* transform_signals(const Fourier& fourier, const void* tables, const void* window, void* room,
                              int64_t signals);

}  // namespace opapi::simd
