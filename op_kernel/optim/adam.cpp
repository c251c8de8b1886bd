#include "op_kernel/optim/adam.h"

#include <algorithm>
#include <cmath>

#include "op_kernel/common/tiles.h"
#include "op_kernel/optim/simd/adam.h"

namespace opapi::kernels {
namespace {

constexpr int64_t kAdamTile = 8192;

double adam_setting(Block& block, GlobalList settings, const AdamSetting& setting) {
  return setting.tensor < 0 ? setting.constant : block.get<double>(settings[setting.tensor].as(setting.dtype, {1}));
}

simd::AdamFactors adam_factors(Block& block, GlobalList settings, const AdamTiling& tiling, double steps_taken) {
  const auto read = [&](const AdamSetting& setting) { return adam_setting(block, settings, setting); };
  const auto correction = [&](const AdamSetting& power, double beta) {
    if (tiling.powers == AdamTiling::kCounted) return 1 - std::pow(beta, steps_taken + 1);
    return 1 - read(power) * (tiling.powers == AdamTiling::kPrevious ? beta : 1);
  };
  const double lr = read(tiling.lr);
  const double beta1 = read(tiling.beta1);
  const double beta2 = read(tiling.beta2);
  const double root = std::sqrt(correction(tiling.power2, beta2));
  const bool corrects_step = tiling.powers == AdamTiling::kCurrent;
  return {.grad_factor = static_cast<float>((tiling.maximize ? -1 : 1) / read(tiling.grad_scale)),
          .penalty = static_cast<float>(read(tiling.penalty)),
          .gain1 = static_cast<float>(1 - beta1),
          .beta2 = static_cast<float>(beta2),
          .gain2 = static_cast<float>(1 - beta2),
          .kept = static_cast<float>(1 - lr * read(tiling.weight_decay)),
          .step = static_cast<float>(lr * (corrects_step ? root : 1) / correction(tiling.power1, beta1)),
          .spread = static_cast<float>(corrects_step ? 1 : 1 / root),
          .eps = static_cast<float>(read(tiling.eps)),
          .nesterov = tiling.nesterov};
}

struct AdamTensors {
  Global weight;
  Global first;
  Global second;
  Global grad;
  Global largest;  // Absent without AMSGrad.
};

class AdamStep {
 public:
  AdamStep(Block& block, const AdamTiling& tiling) : block_(block), tiling_(tiling) {
    for (Stage& stage : stages_) stage = block.stage(kAdamTile * size_of(tiling.dtype));
  }

  void run(const AdamTensors& tensors, const simd::AdamFactors& factors, int64_t begin, int64_t count) const {
    const auto tile_of = [&](const Global& tensor) { return tensor.run(tiling_.dtype, begin, count); };
    const bool updates_largest = tiling_.largest == AdamTiling::kUpdated;
    const Local weight = block_.load(stages_[0], tile_of(tensors.weight));
    const Local first = block_.load(stages_[1], tile_of(tensors.first));
    const Local second = block_.load(stages_[2], tile_of(tensors.second));
    const Local grad = block_.load(stages_[3], tile_of(tensors.grad));
    const Local largest = block_.load(stages_[4], tile_of(tensors.largest));
    block_.sync(Pipe::kLoad, Pipe::kVector);
    block_.issue(Pipe::kVector, "Adam", 12 * count, [&](Access& access) {
      simd::adam_step(
          {tiling_.dtype, access.update(weight).data, access.update(first).data, access.update(second).data,
           access.read(grad).data, access.read(largest).data, access.write(updates_largest ? largest : second).data},
          factors, 0, count);
    });
    block_.sync(Pipe::kVector, Pipe::kStore);
    block_.store(tile_of(tensors.weight), weight);
    block_.store(tile_of(tensors.first), first);
    block_.store(tile_of(tensors.second), second);
    if (updates_largest) block_.store(tile_of(tensors.largest), largest);
    block_.sync(Pipe::kStore, Pipe::kLoad);
  }

 private:
  Block& block_;
  const AdamTiling& tiling_;
  Stage stages_[5];
};

}  // namespace

void adam(Block& block, GlobalList weights, GlobalList firsts, GlobalList seconds, GlobalList grads, GlobalList largest,
          GlobalList settings, AdamTiling& tiling) {
  if (adam_setting(block, settings, tiling.found_inf) == 1) return;
  const std::span<AdamMember> members = tiling.members();
  const Range share = share_of(members.back().end, block);
  const AdamStep step(block, tiling);
  simd::AdamFactors factors{};
  double steps_of_factors = NAN;
  auto index = std::ranges::upper_bound(members, share.begin, {}, &AdamMember::end) - members.begin();
  for (int64_t next = share.begin; next < share.end; next = members[index++].end) {
    if (const double steps = adam_setting(block, settings, members[index].steps_taken); steps != steps_of_factors) {
      factors = adam_factors(block, settings, tiling, steps);
      steps_of_factors = steps;
    }
    const AdamTensors tensors{weights[index], firsts[index], seconds[index], grads[index],
                              tiling.largest != AdamTiling::kNone ? largest[index] : Global()};
    const int64_t start = index > 0 ? members[index - 1].end : 0;
    for_each_run({next - start, std::min(share.end, members[index].end) - start}, kAdamTile,
                 [&](int64_t begin, int64_t count) { step.run(tensors, factors, begin, count); });
  }
}

}  // namespace opapi::kernels
