#include "simd/targets.h"

#include "simd/softmax.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/softmax.cpp"
#include <hwy/foreach_target.h>

#include "simd/lines-inl.h"
#include "simd/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {
namespace {

// exp(x) / kWeightUnit for x <= 0.
#if HWY_TARGET <= HWY_AVX3 || HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
constexpr float kWeightUnit = 1;
HWY_INLINE Floats weight_of(Floats x) { return exp(x); }
#else
constexpr float kWeightUnit = kDecayUnscale;
HWY_INLINE Floats weight_of(Floats x) { return scaled_decay(x, splat(-0.0F)); }
#endif

// The operands of one Row, or of Columns.
template <class T>
struct Operands {
  HWY_INLINE Operands(const SoftmaxTile& tile, int64_t row)
      : x{bytes_after(static_cast<const T*>(tile.x.data), row * tile.x.pitch), tile.x.pitch},
        other{bytes_after(static_cast<const T*>(tile.other.data), row * tile.other.pitch), tile.other.pitch},
        out{bytes_after(static_cast<T*>(tile.out.data), row * tile.out.pitch), tile.out.pitch},
        weights{tile.weights, tile.extent.cols * int64_t{sizeof(float)}},
        maxima(tile.maxima + row),
        sums(tile.sums + row),
        x_ahead(tile.x.ahead),
        other_ahead(tile.other.ahead),
        streaming(tile.out.streaming) {}

  Strided<const T> x;
  Strided<const T> other;
  Strided<T> out;
  Strided<float> weights;
  float* maxima;
  float* sums;
  int64_t x_ahead;
  int64_t other_ahead;
  bool streaming;
};

// The next lines are fetched while the exponentials keep the host busy.
template <class Lines, class T>
HWY_INLINE void forward(SoftmaxOp op, const Lines& lines, const Operands<T>& io) {
  const auto max = lines.max([&](auto at) HWY_ATTR { return at(io.x); });
  const auto scaled_sum = lines.sum([&](auto at) HWY_ATTR {
    at.fetch(io.x, io.x_ahead);
    const Floats weight = weight_of(at(io.x) - at(max));
    if (io.weights.data != nullptr) at.put(weight, io.weights);
    return weight;
  });
  const auto sum = lines.map(scaled_sum, [](Floats scaled) HWY_ATTR { return scaled * splat(kWeightUnit); });
  lines.report(max, io.maxima);
  lines.report(sum, io.sums);
  const auto share = lines.map(scaled_sum, [](Floats scaled) HWY_ATTR { return splat(1) / scaled; });
  if (op == SoftmaxOp::kSoftmax && io.weights.data != nullptr) {
    return lines.write(io.out, io.streaming, [&](auto at) HWY_ATTR { return at(io.weights) * at(share); });
  }
  const auto log_sum = lines.map(sum, [](Floats value) HWY_ATTR { return log(value); });
  const auto log_softmax = [&](auto at) HWY_ATTR { return at(io.x) - at(max) - at(log_sum); };
  if (op == SoftmaxOp::kLogSoftmax) return lines.write(io.out, io.streaming, log_softmax);
  const bool has_labels = op == SoftmaxOp::kCrossEntropy;
  if (has_labels) {
    lines.report(lines.sum([&](auto at) HWY_ATTR { return hn::Neg(at(io.other) * log_softmax(at)); }), io.sums);
  }
  lines.write(io.out, io.streaming, [&](auto at) HWY_ATTR {
    const Floats softmax = (io.weights.data != nullptr ? at(io.weights) : weight_of(at(io.x) - at(max))) * at(share);
    return has_labels ? softmax - at(io.other) : softmax;
  });
}

template <class Lines, class T>
HWY_INLINE void backward(SoftmaxOp op, const Lines& lines, const Operands<T>& io) {
  const bool of_log = op == SoftmaxOp::kLogSoftmaxGrad;
  const auto sum = lines.sum([&](auto at) HWY_ATTR { return of_log ? at(io.other) : at(io.other) * at(io.x); });
  lines.write(io.out, io.streaming, [&](auto at) HWY_ATTR {
    at.fetch(io.x, io.x_ahead);
    at.fetch(io.other, io.other_ahead);
    return of_log ? hn::NegMulAdd(exp(at(io.x)), at(sum), at(io.other)) : (at(io.other) - at(sum)) * at(io.x);
  });
}

template <class T, bool kForward, class Lines>
HWY_NOINLINE HWY_FLATTEN void run_lines(const SoftmaxTile& tile, const Lines lines, int64_t count) {
  for (int64_t row = 0; row < count; ++row) {
    if constexpr (kForward) {
      forward(tile.op, lines, Operands<T>(tile, row));
    } else {
      backward(tile.op, lines, Operands<T>(tile, row));
    }
  }
}

template <class T, bool kForward>
void run_tile(const SoftmaxTile& tile) {
  if (tile.down_columns) return run_lines<T, kForward>(tile, Columns(tile.extent), 1);
  run_lines<T, kForward>(tile, Row(tile.extent.cols), tile.extent.rows);
}

}  // namespace

void softmax_tile(const SoftmaxTile& tile) {
  with_float_type(tile.x.dtype, [&]<class T>(T /*type*/) HWY_ATTR {
    tile.op < SoftmaxOp::kSoftmaxGrad ? run_tile<T, true>(tile) : run_tile<T, false>(tile);
  });
}

}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(softmax_tile);

void softmax(const SoftmaxTile& tile) { HWY_DYNAMIC_DISPATCH(softmax_tile)(tile); }

}  // namespace opapi::simd
#endif
