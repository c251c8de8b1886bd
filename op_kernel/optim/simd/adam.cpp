#include "simd/targets.h"

#include "op_kernel/optim/simd/adam.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "op_kernel/optim/simd/adam.cpp"
#include <hwy/foreach_target.h>

#include "simd/math/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opapi::simd::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE void adam_vector(const AdamState& state, const AdamFactors& factors, int64_t at, int64_t count) {
  T* const weight_at = static_cast<T*>(state.weight) + at;
  T* const first_at = static_cast<T*>(state.first) + at;
  T* const second_at = static_cast<T*>(state.second) + at;
  const Floats weight = load(weight_at, count);
  Floats grad = load(static_cast<const T*>(state.grad) + at, count) * splat(factors.grad_factor);
  if (factors.penalty != 0) grad = hn::MulAdd(weight, splat(factors.penalty), grad);
  // From the nearer end, as PyTorch's lerp, which decides between an infinity and NaN.
  const auto towards_grad = [&](Floats from) HWY_ATTR {
    return factors.gain1 < 0.5F ? hn::MulAdd(grad - from, splat(factors.gain1), from)
                                : hn::MulAdd(grad - from, splat(factors.gain1 - 1), grad);
  };
  Floats first = towards_grad(load(first_at, count));
  Floats second = hn::MulAdd(grad * splat(factors.gain2), grad, load(second_at, count) * splat(factors.beta2));
  store(first, first_at, count);
  store(second, second_at, count);
  if (state.largest != nullptr) {
    second = maximum(second, load(static_cast<const T*>(state.largest) + at, count));
    store(second, static_cast<T*>(state.new_largest) + at, count);
  }
  if (factors.nesterov) first = towards_grad(first);
  const Floats direction = first / hn::MulAdd(hn::Sqrt(second), splat(factors.spread), splat(factors.eps));
  store(hn::NegMulAdd(direction, splat(factors.step), weight * splat(factors.kept)), weight_at, count);
}

// Its own copies of the arguments stay in registers.
template <class T>
void adam_loop(const AdamState state, const AdamFactors factors, int64_t at, int64_t end) {
  for (; at + kLanes <= end; at += kLanes) adam_vector<T>(state, factors, at, kLanes);
  if (kLanes > 1 && at < end) adam_vector<T>(state, factors, at, std::min(end - at, kLanes - 1));
}

void adam(const AdamState& state, const AdamFactors& factors, int64_t begin, int64_t end) {
  if (state.dtype == DType::kF32) return adam_loop<float>(state, factors, begin, end);
  if (state.dtype == DType::kF16) return adam_loop<Float16>(state, factors, begin, end);
  adam_loop<BFloat16>(state, factors, begin, end);
}

}  // namespace
}  // namespace opapi::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opapi::simd {

HWY_EXPORT(adam);

void adam_step(const AdamState& state, const AdamFactors& factors, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(adam)(state, factors, begin, end);
}

}  // namespace opapi::simd
#endif
