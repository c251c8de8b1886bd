#include "aclop/training.h"

#include <atomic>

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/math/arithmetic.ops.h"
#include "op_host/optim/optimisers.ops.h"
#include "op_host/random/distributions.ops.h"
#include "op_host/random/dropout.ops.h"
#include "op_host/rowwise/softmax.ops.h"

namespace opapi::aclop {
namespace {

using namespace ops;
using enum DType;

// The outputs of an optimiser are its first three inputs, updated.
Tensor updated(Operation& op, size_t index) {
  const Tensor out = op.out(index);
  copy(op.plan, out, op.in(index));
  return out;
}

// These types give the probability of keeping an element.
double drop_chance(const Operation& op, size_t input) { return 1 - op.scalar(input).as<double>(); }

// The mask has a byte for each element, and perhaps padding.
void keep_by_bytes(Plan& plan, const Tensor& x, const Tensor& mask, double keep_chance, double factor,
                   const Tensor& out) {
  require(keep_chance >= 0 && keep_chance <= 1, "the probability of keeping must be in [0, 1], got ", keep_chance);
  require(mask.numel() >= x.numel(), mask, " must have a byte for each element of shape ", x.shape, ", got shape ",
          mask.shape);
  require_same_dtype(out, x);
  Formula f(plan, kF32);
  const Value keeps = f(mask.reshape({mask.numel()}).narrow(0, 0, x.numel()).reshape(x.shape));
  f.write(out, where(keeps, f(x) * (keep_chance > 0 ? factor / keep_chance : 0), 0));
}

}  // namespace

void adam(Operation& op) {
  ApplyAdam(op.plan, {.var = updated(op, 0),
                      .m = updated(op, 1),
                      .v = updated(op, 2),
                      .beta1_power = op.in(3),
                      .beta2_power = op.in(4),
                      .lr = op.in(5),
                      .beta1 = op.in(6),
                      .beta2 = op.in(7),
                      .eps = op.in(8),
                      .grad = op.in(9),
                      .use_nesterov = op.flag("use_nesterov")});
}

void adam_w(Operation& op) {
  op.expect("amsgrad", int64_t{0});
  ApplyAdamW(op.plan, {.var = updated(op, 0),
                       .m = updated(op, 1),
                       .v = updated(op, 2),
                       .beta1_power = op.in(3),
                       .beta2_power = op.in(4),
                       .lr = op.in(5),
                       .weight_decay = op.in(6),
                       .beta1 = op.in(7),
                       .beta2 = op.in(8),
                       .eps = op.in(9),
                       .grad = op.in(10),
                       .maximize = op.flag("maximize")});
}

// It has no correction of bias.
void bert_adam(Operation& op) {
  constexpr double kHighestNorm = 1e30;
  const std::string mode = op.text("adam_mode", "adam");
  require(mode == "adam" || mode == "mbart_adam", "adam_mode must be adam or mbart_adam, got ", mode);
  const Tensor var = op.in(0);
  const std::array<Tensor, 3> others{op.in(1), op.in(2), op.in(7)};
  const std::array<Tensor, 3> outs{op.out(0), op.out(1), op.out(2)};
  require_alike(var, {others[0], others[1], others[2], outs[0], outs[1], outs[2]});
  Formula f(op.plan, kF32);
  const auto number = [&](size_t input) { return f(only_element(op.in(input))); };
  Value grad = f(others[2]);
  if (mode == "adam" && op.has(8)) {
    const Value norm = number(9);
    grad = grad / where((number(8) > 0) * (norm > 1) * (norm <= kHighestNorm), norm, 1);
  }
  const auto average = [](Value old, Value fresh, Value beta) { return beta * old + (1 - beta) * fresh; };
  const Value m = average(f(others[0]), grad, number(4));
  const Value v = average(f(others[1]), grad * grad, number(5));
  const Value rate = number(3);
  const Value step = (mode == "adam" ? rate : number(11)) * (m / (call(Op::kSqrt, v) + number(6)));
  const Value weight = f(var);
  f.store(outs[0], weight - (step + rate * number(10) * weight));
  f.store(outs[1], m);
  f.store(outs[2], v);
  f.launch();
}

void draw_bit_mask(Operation& op) {
  const Dims offsets = op.integers(4);
  DropoutGenMask(op.plan, op.integers(0), drop_chance(op, 1), op.scalar(2).as<int64_t>(),
                 offsets.empty() ? 0 : offsets.back(), op.out(0, {kU8}));
}

void apply_bit_mask(Operation& op) { DropoutDoMask(op.plan, op.in(0), op.in(1, {kU8}), drop_chance(op, 2), op.out(0)); }

// The caller gives no offset, so each call goes on where the process's last one stopped.
void draw_byte_mask(Operation& op) {
  constexpr int64_t kOffsetUnit = 4;
  static std::atomic<int64_t> drawn = 0;
  const Tensor mask = op.out(0, {kU8});
  const int64_t seed = op.integer("seed", 0) ^ op.integer("seed2", 0);
  Bernoulli(op.plan, mask, op.scalar(1).as<double>(), seed, drawn.fetch_add(round_up(mask.numel(), kOffsetUnit)), mask);
}

void apply_byte_mask(Operation& op) {
  keep_by_bytes(op.plan, op.in(0), op.in(1, {kU8}), op.scalar(2).as<double>(), 1, op.out(0));
}

void softmax_with_dropout(Operation& op) {
  const Tensor softmax = op.out(0);
  const Tensor scores = op.plan.temporary(softmax.shape, softmax.dtype);
  Add(op.plan, op.in(0), op.in(1), op.real("alpha"), scores);
  Softmax(op.plan, scores, op.only_axis("axis"), softmax);
  keep_by_bytes(op.plan, softmax, op.in(2, {kU8}), op.real("input_keep_prob"), 1, op.out(1));
}

void softmax_with_dropout_gradient(Operation& op) {
  const Tensor grad = op.in(0);
  const Tensor kept = op.plan.temporary(grad.shape, grad.dtype);
  keep_by_bytes(op.plan, grad, op.in(1, {kU8}), op.real("input_keep_prob"), op.real("alpha"), kept);
  SoftmaxBackward(op.plan, kept, op.in(2), op.only_axis("axes"), op.out(0));
}

}  // namespace opapi::aclop
