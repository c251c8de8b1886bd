// Each step is one formula, computed in float. Whatever follows from the hyperparameters alone is computed once.
#include <cmath>

#include "op_host/elementwise/tiling.h"
#include "op_host/foreach/each.h"
#include "op_host/optim/optimisers.ops.h"

namespace opapi::ops {
namespace {

struct Moments {
  Value first;
  Value second;
};

// `gain` is 1 - beta.
Moments next_moments(Moments old, Value grad, Value gain1, Value beta2, Value gain2) {
  return {call(Op::kLerp, old.first, grad, gain1), call(Op::kMulAdd, grad * gain2, grad, old.second * beta2)};
}

// weight - step * first / (sqrt(second) * spread + eps)
Value descend(Value weight, Moments moments, Value step, Value spread, Value eps) {
  const Value direction = moments.first / call(Op::kMulAdd, call(Op::kSqrt, moments.second), spread, eps);
  return call(Op::kNegMulAdd, direction, step, weight);
}

// The options of the operators that count their steps.
struct AdamWOptions {
  double lr;
  double beta1;
  double beta2;
  double weight_decay;
  double eps;
  bool maximize;
  std::optional<Tensor> grad_scale;
  std::optional<Tensor> found_inf;
};

struct AdamWState {
  const Tensor& weight;
  const Tensor& first;
  const Tensor& second;
  const Tensor* largest_second;  // For AMSGrad.
  const Tensor& steps_taken;
};

// Stores the new state, and leaves the launch to the caller.
void step_adam_w(Formula& f, const AdamWState& state, const Tensor& gradient, const AdamWOptions& options) {
  require_alike(state.weight, {state.first, state.second, gradient});
  const Value step = f(only_element(state.steps_taken)) + 1;
  // 1 - beta^step, which this form keeps from cancelling.
  const auto correction = [&](double beta) { return -call(Op::kExpm1, step * std::log(beta)); };
  const Value is_skipped = options.found_inf ? equal(f(*options.found_inf), 1) : f(0);
  const auto update = [&](const Tensor& place, Value old, Value next) { f.store(place, where(is_skipped, old, next)); };

  Value grad = f(gradient);
  if (options.grad_scale) grad = grad / *options.grad_scale;
  const Moments old{f(state.first), f(state.second)};
  Moments next =
      next_moments(old, options.maximize ? -grad : grad, f(1 - options.beta1), f(options.beta2), f(1 - options.beta2));
  update(state.first, old.first, next.first);
  update(state.second, old.second, next.second);
  if (state.largest_second != nullptr) {
    require_alike(state.weight, {*state.largest_second});
    const Value largest = f(*state.largest_second);
    next.second = maximum(largest, next.second);
    update(*state.largest_second, largest, next.second);
  }
  const Value weight = f(state.weight);
  update(state.weight, weight,
         descend(scaled(weight, 1 - options.lr * options.weight_decay), next, options.lr / correction(options.beta1),
                 call(Op::kRsqrt, correction(options.beta2)), f(options.eps)));
}

void require_for_amsgrad(bool is_given, const char* parameter) {
  check(is_given, ACLNN_ERR_PARAM_NULLPTR, parameter, " must be given when amsgrad is true");
}

std::optional<Tensor> only_element_if_any(const std::optional<Tensor>& tensor) {
  return tensor ? std::optional(only_element(*tensor)) : std::nullopt;
}

}  // namespace

void ApplyAdam(Plan& plan, const Tensor& varRef, const Tensor& m, const Tensor& v, const Tensor& beta1Power,
               const Tensor& beta2Power, const Tensor& lr, const Tensor& beta1, const Tensor& beta2,
               const Tensor& epsilon, const Tensor& grad, bool /*useLocking*/, bool useNesterov) {
  require_alike(varRef, {m, v, grad});
  Formula f(plan, DType::kF32);
  const auto setting = [&](const Tensor& tensor) { return f(only_element(tensor)); };
  const Value gradient = f(grad);
  const Value gain1 = 1 - setting(beta1);
  const Value decay2 = setting(beta2);
  Moments next = next_moments({f(m), f(v)}, gradient, gain1, decay2, 1 - decay2);
  f.store(m, next.first);
  f.store(v, next.second);
  if (useNesterov) next.first = call(Op::kLerp, next.first, gradient, gain1);
  const Value step = setting(lr) * call(Op::kSqrt, 1 - setting(beta2Power)) / (1 - setting(beta1Power));
  f.store(varRef, descend(f(varRef), next, step, f(1), setting(epsilon)));
  f.launch("ApplyAdam");
}

// The powers are those of the step before. With amsgrad, vRef takes the maximum.
void ApplyAdamW(Plan& plan, const Tensor& varRef, const Tensor& mRef, const Tensor& vRef, const Tensor& beta1Power,
                const Tensor& beta2Power, const Tensor& lr, const Tensor& weightDecay, const Tensor& beta1,
                const Tensor& beta2, const Tensor& eps, const Tensor& grad,
                const std::optional<Tensor>& maxGradNormOptional, bool amsgrad, bool maximize) {
  require_alike(varRef, {mRef, vRef, grad});
  Formula f(plan, DType::kF32);
  const auto setting = [&](const Tensor& tensor) {
    require_same_dtype(tensor, varRef);
    return f(only_element(tensor));
  };
  const Value decay1 = setting(beta1);
  const Value decay2 = setting(beta2);
  const Value rate = setting(lr);
  Moments next = next_moments({f(mRef), f(vRef)}, maximize ? -f(grad) : f(grad), 1 - decay1, decay2, 1 - decay2);
  if (amsgrad) {
    require_for_amsgrad(maxGradNormOptional.has_value(), "maxGradNormOptional");
    require_alike(varRef, {*maxGradNormOptional});
    next.second = maximum(next.second, *maxGradNormOptional);
  }
  const auto correction = [&](const Tensor& power, Value decay) {
    return call(Op::kNegMulAdd, setting(power), decay, 1);
  };
  f.store(mRef, next.first);
  f.store(vRef, next.second);
  f.store(varRef, descend(f(varRef) * (1 - rate * setting(weightDecay)), next, rate / correction(beta1Power, decay1),
                          call(Op::kRsqrt, correction(beta2Power, decay2)), setting(eps)));
  f.launch("ApplyAdamW");
}

void ApplyAdamWV2(Plan& plan, const Tensor& varRef, const Tensor& mRef, const Tensor& vRef,
                  const std::optional<Tensor>& maxGradNormOptionalRef, const Tensor& grad, const Tensor& step, float lr,
                  float beta1, float beta2, float weightDecay, float eps, bool amsgrad, bool maximize) {
  if (amsgrad) require_for_amsgrad(maxGradNormOptionalRef.has_value(), "maxGradNormOptionalRef");
  Formula f(plan, DType::kF32);
  step_adam_w(f, {varRef, mRef, vRef, amsgrad ? &*maxGradNormOptionalRef : nullptr, step}, grad,
              {lr, beta1, beta2, weightDecay, eps, maximize});
  f.launch("ApplyAdamWV2");
}

void FusedAdamw(Plan& plan, const TensorList& paramsRef, const TensorList& grads, const TensorList& expAvgsRef,
                const TensorList& expAvgSqsRef, const std::optional<TensorList>& maxExpAvgSqsRef,
                const TensorList& stateSteps, const std::optional<Tensor>& gradScaleOptional,
                const std::optional<Tensor>& foundInfOptional, double lr, double beta1, double beta2,
                double weightDecay, double eps, bool amsgrad, bool maximize) {
  for (const TensorList* list : {&grads, &expAvgsRef, &expAvgSqsRef}) require_list_like(*list, paramsRef, kV2);
  if (amsgrad) {
    require_for_amsgrad(maxExpAvgSqsRef.has_value(), "maxExpAvgSqsRef");
    require_list_like(*maxExpAvgSqsRef, paramsRef, kV2);
  }
  require(stateSteps.size() == paramsRef.size(), "stateSteps must have ", paramsRef.size(), " members, got ",
          stateSteps.size());
  AdamWOptions options{lr, beta1, beta2, weightDecay, eps, maximize};
  options.grad_scale = only_element_if_any(gradScaleOptional);
  options.found_inf = only_element_if_any(foundInfOptional);
  Batch batch(plan, 4 * bytes_of(paramsRef));
  for (size_t i = 0; i < paramsRef.size(); ++i) {
    Formula f(plan, DType::kF32);
    const Tensor* largest = amsgrad ? &(*maxExpAvgSqsRef)[i] : nullptr;
    step_adam_w(f, {paramsRef[i], expAvgsRef[i], expAvgSqsRef[i], largest, stateSteps[i]}, grads[i], options);
    batch.add(f);
  }
  batch.launch("FusedAdamw");
}

void FusedSgd(Plan& plan, const TensorList& paramsRef, const TensorList& gradsRef,
              const std::optional<TensorList>& momentumBufferListOptionalRef,
              const std::optional<Tensor>& gradScaleOptional, float weightDecay, float momentum, float lr,
              float dampening, bool nesterov, bool maximize, bool isFirstStep) {
  for (const auto& [name, value] :
       {std::pair{"weightDecay", weightDecay}, {"momentum", momentum}, {"lr", lr}, {"dampening", dampening}}) {
    require(value >= 0, name, " must not be negative, got ", value);
  }
  const bool has_momentum = momentumBufferListOptionalRef && !momentumBufferListOptionalRef->empty();
  require_list_like(gradsRef, paramsRef, kV2);
  if (has_momentum) require_list_like(*momentumBufferListOptionalRef, paramsRef, kV2);
  const std::optional<Tensor> grad_scale = only_element_if_any(gradScaleOptional);
  Batch batch(plan, (has_momentum ? 3 : 2) * bytes_of(paramsRef));
  for (size_t i = 0; i < paramsRef.size(); ++i) {
    require_alike(paramsRef[i], {gradsRef[i]});
    Formula f(plan, DType::kF32);
    const Value weight = f(paramsRef[i]);
    Value grad = f(gradsRef[i]);
    if (grad_scale) {
      grad = grad / *grad_scale;
      f.store(gradsRef[i], grad);
    }
    if (maximize) grad = -grad;
    if (weightDecay != 0) grad = add_scaled(grad, weight, f(weightDecay));
    if (has_momentum) {
      const Tensor& buffer = (*momentumBufferListOptionalRef)[i];
      require_alike(paramsRef[i], {buffer});
      const Value velocity = isFirstStep ? grad : add_scaled(scaled(grad, 1 - dampening), f(buffer), f(momentum));
      f.store(buffer, velocity);
      grad = nesterov ? add_scaled(grad, velocity, f(momentum)) : velocity;
    }
    f.store(paramsRef[i], subtract_scaled(weight, grad, f(lr)));
    batch.add(f);
  }
  batch.launch("FusedSgd");
}

}  // namespace opapi::ops
