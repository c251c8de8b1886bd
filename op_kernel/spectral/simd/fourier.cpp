#include "simd/targets.h"

#include "op_kernel/spectral/simd/fourier.h"

#include <bit>
#include <complex>
#include <numbers>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "op_kernel/spectral/simd/fourier.cpp"
#include <hwy/foreach_target.h>

#include "simd/vector/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {
namespace {

template <class T>
struct Complexes {
  static constexpr hn::ScalableTag<T> kTag{};
  using Reals = hn::Vec<hn::ScalableTag<T>>;

  HWY_INLINE Complexes operator+(const Complexes& other) const { return {re + other.re, im + other.im}; }
  HWY_INLINE Complexes operator-(const Complexes& other) const { return {re - other.re, im - other.im}; }
  HWY_INLINE Complexes operator*(T factor) const { return {re * hn::Set(kTag, factor), im * hn::Set(kTag, factor)}; }
  HWY_INLINE Complexes operator*(std::complex<T> factor) const {
    const Reals a = hn::Set(kTag, factor.real());
    const Reals b = hn::Set(kTag, factor.imag());
    return {hn::NegMulAdd(im, b, re * a), hn::MulAdd(re, b, im * a)};
  }
  HWY_INLINE Complexes conjugate() const { return {re, hn::Neg(im)}; }
  // These two add and subtract i times the other.
  HWY_INLINE Complexes plus_turned(const Complexes& other) const { return {re - other.im, im + other.re}; }
  HWY_INLINE Complexes minus_turned(const Complexes& other) const { return {re + other.im, im - other.re}; }

  Reals re;
  Reals im;
};

template <class T>
struct Planes {
  static constexpr hn::ScalableTag<T> kTag{};

  HWY_INLINE Complexes<T> get(int64_t at, int64_t count) const {
    return {load_lanes(kTag, re + at, count), load_lanes(kTag, im + at, count)};
  }
  HWY_INLINE void put(const Complexes<T>& values, int64_t at, int64_t count) const {
    store_lanes(values.re, kTag, re + at, count);
    store_lanes(values.im, kTag, im + at, count);
  }

  T* re;
  T* im;
};

// Calls visit(at, lanes) for the vectors that make up `count` elements.
template <class T, class Visit>
HWY_INLINE void for_each_vector(int64_t count, const Visit& visit) {
  constexpr int64_t kWidth = hn::MaxLanes(hn::ScalableTag<T>());
  int64_t at = 0;
  for (; at + kWidth <= count; at += kWidth) visit(at, kWidth);
  if (kWidth > 1 && at < count) visit(at, std::clamp<int64_t>(count - at, 1, kWidth));
}

// The transform of kRadix points. `roots` holds the powers of its first root of unity.
template <class T, int kRadix>
HWY_INLINE void butterfly(Complexes<T> (&x)[kRadix], [[maybe_unused]] const std::complex<T> (&roots)[kRadix]) {
  if constexpr (kRadix == 2) {
    x[1] = std::exchange(x[0], x[0] + x[1]) - x[1];
  } else if constexpr (kRadix == 4) {
    const Complexes<T> sums[] = {x[0] + x[2], x[1] + x[3]};
    const Complexes<T> differences[] = {x[0] - x[2], x[1] - x[3]};
    x[0] = sums[0] + sums[1];
    x[1] = differences[0].minus_turned(differences[1]);
    x[2] = sums[0] - sums[1];
    x[3] = differences[0].plus_turned(differences[1]);
  } else {
    constexpr int kHalf = kRadix / 2;
    const Complexes<T> first = x[0];
    Complexes<T> sums[kHalf];
    Complexes<T> differences[kHalf];
    HWY_UNROLL(3)
    for (int j = 0; j < kHalf; ++j) {
      sums[j] = x[j + 1] + x[kRadix - 1 - j];
      differences[j] = x[j + 1] - x[kRadix - 1 - j];
      x[0] = x[0] + sums[j];
    }
    HWY_UNROLL(3)
    for (int k = 1; k <= kHalf; ++k) {
      Complexes<T> even = first + sums[0] * roots[k].real();
      Complexes<T> odd = differences[0] * roots[k].imag();
      HWY_UNROLL(2)
      for (int j = 1; j < kHalf; ++j) {
        even = even + sums[j] * roots[(j + 1) * k % kRadix].real();
        odd = odd + differences[j] * roots[(j + 1) * k % kRadix].imag();
      }
      x[k] = even.plus_turned(odd);
      x[kRadix - k] = even.minus_turned(odd);
    }
  }
}

template <class T>
class Transform {
 public:
  using Complex = std::complex<T>;

  Transform(const Fourier& fourier, const void* tables, void* room, int64_t signals)
      : fourier_(fourier), roots_(static_cast<Complex*>(const_cast<void*>(tables))), signals_(signals) {
    T* const start = static_cast<T*>(room);
    const int64_t plane = fourier.room_size(signals) / 4;
    spare_ = {start, start + plane};
    data_ = {start + 2 * plane, start + 3 * plane};
  }

  void make_tables() {
    const int64_t points = fourier_.points;
    const int64_t size = fourier_.size;
    fill_roots(roots_, size);
    if (fourier_.form == Fourier::kPairs) fill_roots(turns(), fourier_.length);
    if (!fourier_.is_chirped()) return;
    clear_from(0);
    for (int64_t j = 0; j < points; ++j) {
      chirp()[j] = root(j * j % (2 * points), 2 * points);
      data_.re[j] = data_.re[(size - j) % size] = chirp()[j].real();
      data_.im[j] = data_.im[(size - j) % size] = -chirp()[j].imag();
    }
    run_passes();
    for (int64_t k = 0; k < size; ++k) filter()[k] = Complex(data_.re[k], data_.im[k]) / static_cast<T>(size);
  }

  const void* run(const T* window) {
    apply_window(window);
    fourier_.is_chirped() ? convolve_with_chirp() : run_passes();
    write_bins();
    return spare_.re;
  }

 private:
  static constexpr hn::ScalableTag<T> kTag{};

  Complex* turns() const { return roots_ + fourier_.size; }
  Complex* chirp() const { return turns() + fourier_.length; }
  Complex* filter() const { return chirp() + fourier_.points; }

  static std::complex<double> root(int64_t power, int64_t order) {
    return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order));
  }

  // A product of two roots costs less than a sine.
  static void fill_roots(Complex* roots, int64_t order) {
    constexpr int64_t kFine = 32;
    std::complex<double> fine[kFine];
    for (int64_t k = 0; k < std::min(kFine, order); ++k) fine[k] = root(k, order);
    for (int64_t first = 0; first < order; first += kFine) {
      const std::complex<double> coarse = root(first, order);
      for (int64_t k = 0; k < std::min(kFine, order - first); ++k) roots[first + k] = coarse * fine[k];
    }
    if (order % 2 == 0) roots[order / 2] = -1;  // So that the last bin of a real signal is real.
  }

  // Calls visit(row, at, lanes), where `at` counts from the start of the row.
  template <class Visit>
  HWY_INLINE void for_each_row(int64_t rows, const Visit& visit) const {
    for (int64_t row = 0; row < rows; ++row) {
      for_each_vector<T>(signals_, [&](int64_t at, int64_t lanes) HWY_ATTR { visit(row, at, lanes); });
    }
  }

  void clear_from(int64_t row) const {
    for (T* plane : {data_.re, data_.im}) std::fill(plane + row * signals_, plane + fourier_.size * signals_, T{0});
  }

  HWY_NOINLINE HWY_FLATTEN void apply_window(const T* window) const {
    const Fourier::Form form = fourier_.form;
    const int64_t signals = signals_;
    const Planes<T> data = data_;
    const Planes<T> samples{spare_.re, spare_.re + (form == Fourier::kReal ? 0 : signals)};
    for_each_row(fourier_.points, [=](int64_t row, int64_t at, int64_t lanes) HWY_ATTR {
      const int64_t first = form == Fourier::kReal ? row : 2 * row;
      Complexes<T> x = samples.get(first * signals + at, lanes);
      if (form == Fourier::kComplex) {
        x = x * Complex(window[first], window[first + 1]);
      } else {
        x.re = x.re * hn::Set(kTag, window[first]);
        x.im = form == Fourier::kPairs ? x.im * hn::Set(kTag, window[first + 1]) : hn::Zero(kTag);
      }
      data.put(x, row * signals + at, lanes);
    });
  }

  HWY_NOINLINE HWY_FLATTEN void scale_rows(const Complex* factors, int64_t rows) const {
    for_each_row(rows, [&](int64_t row, int64_t at, int64_t lanes) HWY_ATTR {
      data_.put(data_.get(row * signals_ + at, lanes) * factors[row], row * signals_ + at, lanes);
    });
  }

  void convolve_with_chirp() {
    // With the two parts exchanged before and after, the transform is its own inverse but for a factor.
    const auto exchange_parts = [&] {
      for (Planes<T>* planes : {&data_, &spare_}) std::swap(planes->re, planes->im);
    };
    scale_rows(chirp(), fourier_.points);
    clear_from(fourier_.points);
    run_passes();
    scale_rows(filter(), fourier_.size);
    exchange_parts();
    run_passes();
    exchange_parts();
    scale_rows(chirp(), fourier_.points);
  }

  // One pass of Stockham's algorithm, which needs no reordering. Runs of adjacent elements grow by kRadix with each.
  // Returns the product of all radices so far.
  template <int kRadix>
  HWY_NOINLINE HWY_FLATTEN int64_t pass(int64_t done) {
    const Planes<T> from = data_;
    const Planes<T> to = spare_;
    const int64_t run = done * signals_;
    const int64_t groups = fourier_.size / done / kRadix;
    Complex roots[kRadix];
    for (int k = 0; k < kRadix; ++k) roots[k] = roots_[k * groups * done];
    for (int64_t group = 0; group < groups; ++group) {
      const Complex* const twiddles = roots_;
      for_each_vector<T>(run, [&](int64_t at, int64_t lanes) HWY_ATTR {
        Complexes<T> x[kRadix];
        HWY_UNROLL(7)
        for (int j = 0; j < kRadix; ++j) x[j] = from.get((group + j * groups) * run + at, lanes);
        butterfly(x, roots);
        HWY_UNROLL(7)
        for (int k = 0; k < kRadix; ++k) {
          if (k > 0 && group > 0) x[k] = x[k] * twiddles[k * group * done];
          to.put(x[k], (group * kRadix + k) * run + at, lanes);
        }
      });
    }
    std::swap(data_, spare_);
    return done * kRadix;
  }

  void run_passes() {
    int64_t done = 1;
    const auto divides = [&](int64_t radix) { return fourier_.size / done % radix == 0; };
    while (divides(4)) done = pass<4>(done);
    while (divides(2)) done = pass<2>(done);
    while (divides(3)) done = pass<3>(done);
    while (divides(5)) done = pass<5>(done);
    while (divides(7)) done = pass<7>(done);
  }

  // A whole vector is stored each time, and the next store replaces what of it lay past the row.
  HWY_NOINLINE HWY_FLATTEN void write_bins() const {
    const Fourier::Form form = fourier_.form;
    const int64_t points = fourier_.points;
    const int64_t signals = signals_;
    const auto scale = static_cast<T>(form == Fourier::kPairs ? fourier_.scale / 2 : fourier_.scale);
    const Planes<T> data = data_;
    const Complex* const factors = turns();
    T* const bins = spare_.re;
    for_each_row(fourier_.bins, [=](int64_t bin, int64_t at, int64_t lanes) HWY_ATTR {
      const int64_t point = bin < points ? bin : bin - points;
      Complexes<T> x = data.get(point * signals + at, lanes);
      if (form == Fourier::kPairs) {
        const Complexes<T> mirror = data.get((point == 0 ? 0 : points - point) * signals + at, lanes).conjugate();
        x = (x + mirror).minus_turned((x - mirror) * factors[bin]);
      }
      if (form == Fourier::kReal && bin == 0) x.im = hn::Zero(kTag);
      x = x * scale;
      hn::StoreInterleaved2(x.re, x.im, kTag, bins + 2 * (bin * signals + at));
    });
  }

  const Fourier& fourier_;
  Complex* roots_;
  int64_t signals_;
  Planes<T> data_;
  Planes<T> spare_;
};

void make_tables(const Fourier& fourier, void* tables, void* room) {
  if (fourier.real == DType::kF32) return Transform<float>(fourier, tables, room, 1).make_tables();
  Transform<double>(fourier, tables, room, 1).make_tables();
}

const void* transform(const Fourier& fourier, const void* tables, const void* window, void* room, int64_t signals) {
  return fourier.real == DType::kF32
             ? Transform<float>(fourier, tables, room, signals).run(static_cast<const float*>(window))
             : Transform<double>(fourier, tables, room, signals).run(static_cast<const double*>(window));
}

}  // namespace
}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(make_tables);
HWY_EXPORT(transform);

Fourier::Fourier(DType samples, int64_t sample_count, int64_t bin_count, double factor)
    : real(real_type_of(samples)),
      form(is_complex(samples) ? kComplex : (sample_count % 2 == 0 ? kPairs : kReal)),
      length(sample_count),
      bins(bin_count),
      points(form == kPairs ? length / 2 : length),
      size(points),
      scale(factor) {
  int64_t rest = points;
  for (const int64_t radix : {2, 3, 5, 7}) {
    while (rest % radix == 0) rest /= radix;
  }
  if (rest > 1) size = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * points - 1)));
}

void make_fourier_tables(const Fourier& fourier, void* tables, void* room) {
  HWY_DYNAMIC_DISPATCH(make_tables)(fourier, tables, room);
}

const void* transform_signals(const Fourier& fourier, const void* tables, const void* window, void* room,
                              int64_t signals) {
  return HWY_DYNAMIC_DISPATCH(transform)(fourier, tables, window, room, signals);
}

}  // namespace opapi::simd
#endif
