#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/tiling.h"
#include "op_host/common/slabs.h"
#include "op_host/foreach/each.h"
#include "op_host/optim/optimisers.ops.h"
#include "op_kernel/optim/adam.h"

namespace opapi::ops {
namespace {

using kernels::AdamSetting;
using kernels::AdamTiling;
using Tensors = std::span<const Tensor>;

class AdamLaunch {
 public:
  AdamLaunch(Plan& plan, AdamTiling::Powers powers) : tiling{.powers = powers}, plan_(plan) {}

  AdamSetting setting(const Tensor& tensor) {
    require(tensor.numel() == 1, tensor, " must have one element, got shape ", tensor.shape);
    settings_.push_back(tensor);
    return {0, static_cast<int32_t>(settings_.size() - 1), tensor.dtype};
  }

  // The lists are equally long, or else empty: `largest` without AMSGrad, and `steps` if they are not counted.
  void run(const char* name, Tensors weights, Tensors firsts, Tensors seconds, Tensors grads, Tensors largest,
           Tensors steps) {
    constexpr int64_t kWorkPerElement = 6;
    std::vector<kernels::AdamMember> members;
    int64_t total = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      require_same_dtype(weights[i], weights[0]);
      for (const Tensors list : {firsts, seconds, grads, largest.empty() ? weights : largest}) {
        if (!widens) require_same_dtype(list[i], weights[i]);
        require_shape(list[i], weights[i].shape);
      }
      total += weights[i].numel();
      members.push_back({total, steps.empty() ? AdamSetting() : setting(steps[i])});
    }
    if (total == 0) return;
    tiling.dtype = widens ? DType::kF32 : weights[0].dtype;
    tiling.member_count = std::ssize(members);
    void* space =
        plan_.launch_with_space(tile_kernel<kernels::adam>(name), spread(total, total * kWorkPerElement),
                                {dense(weights, true), dense(firsts, true), dense(seconds, true), dense(grads, false),
                                 dense(largest, tiling.largest == AdamTiling::kUpdated), settings_},
                                sizeof(tiling) + std::span(members).size_bytes());
    std::ranges::copy(members, (new (space) AdamTiling(tiling))->members().begin());
    for (const auto& [strided, stand_in] : to_copy_back_) copy(plan_, *strided, *stand_in);
  }

  AdamTiling tiling;
  bool widens = false;  // The tensors may differ in dtype, and the kernel sees them all in fp32.

 private:
  // With a contiguous copy in the place of each member that the kernel cannot take.
  Tensors dense(Tensors list, bool is_written) {
    const auto fits = [&](const Tensor& member) { return member.is_contiguous() && member.dtype == tiling.dtype; };
    if (std::ranges::all_of(list, fits)) return list;
    TensorList& copies = copies_.emplace_back(list.begin(), list.end());
    for (size_t i = 0; i < list.size(); ++i) {
      if (fits(list[i])) continue;
      copies[i] = clone(plan_, list[i], tiling.dtype);
      if (is_written) to_copy_back_.emplace_back(&list[i], &copies[i]);
    }
    return copies;
  }

  Plan& plan_;
  TensorList settings_;
  std::vector<TensorList> copies_;
  std::vector<std::pair<const Tensor*, const Tensor*>> to_copy_back_;
};

void require_not_negative(std::initializer_list<std::pair<const char*, double>> settings) {
  for (const auto& [name, value] : settings) require(!(value < 0), name, " must not be negative, got ", value);
}

Tensors alone(const Tensor& tensor) { return {&tensor, 1}; }

template <class T>
const T& for_amsgrad(const std::optional<T>& largest, const char* parameter) {
  check(largest.has_value(), ACLNN_ERR_PARAM_NULLPTR, parameter, " must be given when amsgrad is true");
  return *largest;
}

template <class Arguments>
AdamLaunch counted_adam_w(Plan& plan, const Arguments& given) {
  AdamLaunch adam(plan, AdamTiling::kCounted);
  adam.tiling.largest = given.amsgrad ? AdamTiling::kUpdated : AdamTiling::kNone;
  adam.tiling.maximize = given.maximize;
  adam.tiling.lr = {given.lr};
  adam.tiling.beta1 = {given.beta1};
  adam.tiling.beta2 = {given.beta2};
  adam.tiling.weight_decay = {given.weight_decay};
  adam.tiling.eps = {given.eps};
  return adam;
}

template <class Arguments>
AdamLaunch adam_with_powers(Plan& plan, AdamTiling::Powers powers, const Arguments& given) {
  AdamLaunch adam(plan, powers);
  adam.tiling.power1 = adam.setting(given.beta1_power);
  adam.tiling.power2 = adam.setting(given.beta2_power);
  adam.tiling.lr = adam.setting(given.lr);
  adam.tiling.beta1 = adam.setting(given.beta1);
  adam.tiling.beta2 = adam.setting(given.beta2);
  adam.tiling.eps = adam.setting(given.eps);
  return adam;
}

template <class Arguments>
void run_fused(const char* name, AdamLaunch adam, const Arguments& given) {
  require_not_negative(
      {{"lr", given.lr}, {"beta1", given.beta1}, {"beta2", given.beta2}, {"weightDecay", given.weight_decay}});
  require(!given.params.empty(), "paramsRef must have a member, got none");
  for (const TensorList* list : {&given.grads, &given.exp_avgs, &given.exp_avg_sqs}) {
    require_list_like(*list, given.params, kV2);
  }
  if (given.amsgrad) require_list_like(for_amsgrad(given.max_exp_avg_sqs, "maxExpAvgSqsRef"), given.params, kV2);
  require(given.state_steps.size() == given.params.size(), "stateSteps must have ", given.params.size(),
          " members, got ", given.state_steps.size());
  if (given.grad_scale) adam.tiling.grad_scale = adam.setting(*given.grad_scale);
  if (given.found_inf) adam.tiling.found_inf = adam.setting(*given.found_inf);
  adam.run(name, given.params, given.exp_avgs, given.exp_avg_sqs, given.grads,
           given.amsgrad ? Tensors(*given.max_exp_avg_sqs) : Tensors(), given.state_steps);
}

}  // namespace

void ApplyAdam(Plan& plan, const ApplyAdamArguments& given) {
  AdamLaunch adam = adam_with_powers(plan, AdamTiling::kCurrent, given);
  adam.tiling.nesterov = given.use_nesterov;
  adam.run("ApplyAdam", alone(given.var), alone(given.m), alone(given.v), alone(given.grad), {}, {});
}

void ApplyAdamW(Plan& plan, const ApplyAdamWArguments& given) {
  for (const Tensor* setting : {&given.beta1_power, &given.beta2_power, &given.lr, &given.weight_decay, &given.beta1,
                                &given.beta2, &given.eps}) {
    require_same_dtype(*setting, given.var);
  }
  AdamLaunch adam = adam_with_powers(plan, AdamTiling::kPrevious, given);
  adam.tiling.weight_decay = adam.setting(given.weight_decay);
  adam.tiling.largest = given.amsgrad ? AdamTiling::kIntoSecond : AdamTiling::kNone;
  adam.tiling.maximize = given.maximize;
  const Tensors largest = given.amsgrad ? alone(for_amsgrad(given.max_grad_norm, "maxGradNormOptional")) : Tensors();
  adam.run("ApplyAdamW", alone(given.var), alone(given.m), alone(given.v), alone(given.grad), largest, {});
}

void ApplyAdamWV2(Plan& plan, const ApplyAdamWV2Arguments& given) {
  const Tensor& most = given.amsgrad ? for_amsgrad(given.max_grad_norm, "maxGradNormOptionalRef") : given.var;
  bool widens = false;
  for (const Tensor* tensor : {&given.m, &given.v, &given.grad, &most}) {
    require_shape(*tensor, given.var.shape);
    widens |= tensor->dtype != given.var.dtype;
  }
  for (const Slab& slab : slabs_of(given.var.shape, widens ? 4 * given.var.numel() * size_of(DType::kF32) : 0)) {
    AdamLaunch adam = counted_adam_w(plan, given);
    adam.widens = widens;
    adam.run("ApplyAdamWV2", alone(slab(given.var)), alone(slab(given.m)), alone(slab(given.v)),
             alone(slab(given.grad)), given.amsgrad ? alone(slab(most)) : Tensors(), alone(given.step));
  }
}

void FusedAdamw(Plan& plan, const FusedAdamwArguments& given) {
  run_fused("FusedAdamw", counted_adam_w(plan, given), given);
}

void FusedAdam(Plan& plan, const FusedAdamArguments& given) {
  AdamLaunch adam = counted_adam_w(plan, given);
  std::swap(adam.tiling.penalty, adam.tiling.weight_decay);
  run_fused("FusedAdam", std::move(adam), given);
  if (!given.grad_scale) return;
  Batch batch(plan, bytes_of(given.grads), 4 * given.grads.size());
  for (const Tensor& grad : given.grads) {
    Formula f(plan, DType::kF32);
    Value scale = f(only_element(*given.grad_scale));
    if (given.found_inf) scale = where(equal(f(only_element(*given.found_inf)), 1), 1, scale);
    f.store(grad, f(grad) / scale);
    batch.add(f);
  }
  batch.launch("Unscale");
}

void FusedSgd(Plan& plan, const TensorList& paramsRef, const TensorList& gradsRef,
              const std::optional<TensorList>& momentumBufferListOptionalRef,
              const std::optional<Tensor>& gradScaleOptional, float weightDecay, float momentum, float lr,
              float dampening, bool nesterov, bool maximize, bool isFirstStep) {
  require_not_negative({{"weightDecay", weightDecay}, {"momentum", momentum}, {"lr", lr}});
  require(!paramsRef.empty(), "paramsRef must have a member, got none");
  constexpr float kNought = 1e-6F;
  const bool has_momentum = momentumBufferListOptionalRef && !momentumBufferListOptionalRef->empty();
  require(has_momentum == (momentum >= kNought), "momentum must be above 0 exactly if there are momentum buffers, got ",
          momentum);
  require(!nesterov || (momentum > 0 && std::abs(dampening) < kNought),
          "nesterov needs a momentum and no dampening, got ", momentum, " and ", dampening);
  require_list_like(gradsRef, paramsRef, kV2);
  if (has_momentum) require_list_like(*momentumBufferListOptionalRef, paramsRef, kV2);
  const auto grad_scale =
      gradScaleOptional && !gradScaleOptional->empty() ? std::optional(only_element(*gradScaleOptional)) : std::nullopt;
  Batch batch(plan, (has_momentum ? 3 : 2) * bytes_of(paramsRef), 7 * paramsRef.size());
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
