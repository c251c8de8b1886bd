#include "op_host/foreach/each.h"

#include "op_host/common/elementwise/tiling.h"
#include "op_host/common/scalars.h"
#include "runtime/device/capabilities.h"
#include "simd/math/fused.h"

namespace opapi::ops {
namespace {

constexpr int kMaxEachArguments = 4;

// The chip keeps a factor in a type that its vector unit computes in. A scalar may also come in 64 bits.
template <class Factor>
void require_factor_dtype(const Factor& factor, const Tensor& member) {
  const DType widest = is_integer(member.dtype) ? DType::kI64 : DType::kF64;
  if (std::is_same_v<Factor, Scalar> && factor.dtype == widest) return;
  const DType wanted = is_integer(member.dtype) ? DType::kI32 : member.dtype == DType::kF16 ? DType::kF16 : DType::kF32;
  const bool is_widened = capabilities().foreach.takes_wide_factors && factor.dtype == widened(wanted);
  require(factor.dtype == wanted || is_widened, factor.name, " must have dtype ", wanted, " for members of ",
          member.dtype, ", got ", factor.dtype);
}

void check_argument(const EachArgument& argument, const TensorList& model, const EachRules& rules) {
  const Tensor& first = model[0];
  if (argument.tensors != nullptr) {
    require_list_like(*argument.tensors, model, rules);
    for (size_t i = 0; i < model.size(); ++i) {
      const Tensor& member = (*argument.tensors)[i];
      check(member.shape == model[i].shape, rules.status, member, " must have the shape of ", model[i], ", ",
            model[i].shape, ", got ", member.shape);
    }
  } else if (argument.scalars != nullptr) {
    check(argument.scalars->size() == model.size(), rules.status, "scalars must have a value for each of the ",
          model.size(), " members, got ", argument.scalars->size());
    for (const Scalar& scalar : *argument.scalars) require_castable(scalar, first.dtype);
  } else if (argument.scalar != nullptr) {
    if (rules.checks_scalar_dtype) require_factor_dtype(*argument.scalar, first);
    require_castable(*argument.scalar, first.dtype);
  } else if (const Tensor& tensor = *argument.tensor; argument.is_per_member) {
    require_same_dtype(tensor, first);
    check(tensor.numel() == std::ssize(model) && tensor.can_reshape({tensor.numel()}), rules.status, tensor,
          " must be a vector with a value for each of the ", model.size(), " members, got shape ", tensor.shape);
  } else {
    if (!rules.computes_in_float) require_factor_dtype(tensor, first);
    only_element(tensor, rules.status);
  }
}

// The tensors of one member's formula: those among the arguments, then the output.
class MemberOperands {
 public:
  MemberOperands(std::initializer_list<EachArgument> arguments, const TensorList& out, int64_t member) {
    for (const EachArgument& argument : arguments) {
      if (argument.tensors != nullptr) all_.push_back(&(*argument.tensors)[member]);
      if (argument.tensor == nullptr) continue;
      const Tensor vector = argument.tensor->reshape({argument.tensor->numel()});
      all_.push_back(&elements_.emplace_back(vector.select(0, argument.is_per_member ? member : 0)));
    }
    all_.push_back(&out[member]);
  }
  MemberOperands(const MemberOperands&) = delete;

  operator std::span<const Tensor* const>() const { return all_; }
  const Tensor& operator[](int index) const { return *all_[index]; }

 private:
  InlineVector<Tensor, kMaxEachArguments> elements_;
  InlineVector<const Tensor*, kMaxEachArguments + 1> all_;
};

// An output may have another shape, and more elements, of which the first are written.
Tensor leading_part(const Tensor& out, const Tensor& input, aclnnStatus status) {
  check(out.numel() >= input.numel() && out.is_contiguous(), status, out, " must have the shape of ", input, ", ",
        input.shape, ", or be contiguous and no smaller, got ", out.shape);
  return out.reshape({out.numel()}).narrow(0, 0, input.numel()).reshape(input.shape);
}

}  // namespace

Value EachFormula::operator()(std::span<const Value> values, DType members) const {
  if (unary_ != nullptr) return unary_(values[0]);
  if (binary_ != nullptr) return binary_(values[0], values[1]);
  if (ternary_ != nullptr) return ternary_(values[0], values[1], values[2]);
  if (quaternary_ != nullptr) return quaternary_(values[0], values[1], values[2], values[3], members);
  return call(op_, values[0], values[values.size() / 2], values.back());
}

Scalar EachFormula::constant(const Scalar& scalar, DType dtype) const {
  if (ternary_ != nullptr || quaternary_ != nullptr) return as_element(scalar, dtype);
  if (unary_ != nullptr || binary_ != nullptr) return scalar;
  if (op_ == Op::kAdd || op_ == Op::kSub || op_ == Op::kMul) return low_bits(scalar, dtype);
  if (op_ != Op::kMin && op_ != Op::kMax) return scalar;
  return as_bound(scalar, dtype, op_ == Op::kMin ? Side::kAbove : Side::kBelow);
}

EachRules EachRules::at_most(size_t count) const {
  return {status, count, computes_in_float, converts, checks_scalar_dtype};
}
EachRules EachRules::in_float() const { return {status, most_members, true, converts, checks_scalar_dtype}; }
EachRules EachRules::converting() const { return {status, most_members, computes_in_float, true, checks_scalar_dtype}; }

void require_list_like(const TensorList& list, const TensorList& model, const EachRules& rules) {
  const auto name_of_list = [&] { return list.empty() ? "each list" : list[0].name.parameter; };
  check(list.size() == model.size(), rules.status, name_of_list(), " must have ", model.size(), " members, got ",
        list.size());
  check(list.size() <= rules.most_members, rules.status, name_of_list(), " must have ", rules.most_members,
        " members at most on ", chip().name, ", got ", list.size());
  if (list.empty()) return;
  const DType dtype = list[0].dtype;
  const bool converts = rules.converts && (widened(dtype) == model[0].dtype || dtype == widened(model[0].dtype));
  if (!converts) require_same_dtype(list[0], model[0]);
  for (const Tensor& member : list) {
    check(member.dtype == dtype, rules.status, member, " must have the dtype of ", list[0], ", ", dtype, ", got ",
          member.dtype);
  }
}

int64_t bytes_of(const TensorList& list) {
  int64_t bytes = 0;
  for (const Tensor& member : list) bytes += member.bytes();
  return bytes;
}

void for_each(Plan& plan, const EachFormula& formula, std::initializer_list<EachArgument> arguments,
              const TensorList& out, const EachRules& rules) {
  const auto is_list = [](const EachArgument& argument) { return argument.tensors != nullptr; };
  const TensorList& model = *std::ranges::find_if(arguments, is_list)->tensors;
  require_list_like(model, model, rules);
  require_list_like(out, model, rules);
  if (model.empty()) return;
  for (const EachArgument& argument : arguments) check_argument(argument, model, rules);

  const DType dtype = model[0].dtype;
  const bool rounds = rules.computes_in_float && is_integer(dtype);
  Batch batch(plan, bytes_of(model) * (1 + std::ranges::count_if(arguments, is_list)),
              model.size() * (1 + arguments.size()));
  const auto add = [&](int64_t member, const MemberOperands& operands) {
    Formula f(plan, rounds ? DType::kF32 : widened(dtype));
    InlineVector<Value, kMaxEachArguments> values;
    int next = 0;
    for (const EachArgument& argument : arguments) {
      const Scalar* scalar = argument.scalars != nullptr ? &(*argument.scalars)[member] : argument.scalar;
      values.push_back(scalar != nullptr ? f(formula.constant(*scalar, f.dtype())) : f(operands[next++]));
    }
    const Value result = rounds ? f.round_to(dtype, formula(values, dtype), true) : formula(values, dtype);
    if (rules.status == kStrict.status && !rules.converts) require_shape(out[member], model[member].shape);
    const bool fits = out[member].shape == model[member].shape;
    f.store(fits ? out[member] : leading_part(out[member], model[member], rules.status), result);
    batch.add(f);
  };

  // The longest member's program can serve the others, unless their constants differ.
  const int64_t longest = std::ranges::max_element(model, {}, &Tensor::numel) - model.begin();
  const auto is_flat = [&](int64_t member, const MemberOperands& operands) {
    return model[member].rank() > 0 && batch.is_flat(operands);
  };
  const MemberOperands of_longest(arguments, out, longest);
  const bool repeats = is_flat(longest, of_longest) &&
                       std::ranges::none_of(arguments, [](const EachArgument& it) { return it.scalars != nullptr; });
  add(longest, of_longest);
  for (int64_t member = 0; member < std::ssize(model); ++member) {
    if (member == longest) continue;
    if (const MemberOperands operands(arguments, out, member); repeats && is_flat(member, operands)) {
      batch.repeat_first(operands);
    } else {
      add(member, operands);
    }
  }
  batch.launch("Foreach");
}

Value round_off(Value x, Value mode) {
  constexpr float kJustUnderHalf = 0.49999997F;
  const Value floor = call(Op::kFloor, x);
  const Value by_mode[] = {
      call(Op::kRint, x),
      floor,
      call(Op::kCeil, x),
      call(Op::kTrunc, x + call(Op::kCopySign, kJustUnderHalf, x)),
      call(Op::kTrunc, x),
      where(equal(floor, x), x, call(Op::kMulAdd, call(Op::kFloor, floor * 0.5F), 2, 1)),
      call(simd::fused::kFraction, x),
  };
  Value result = x;
  for (int i = 0; i < std::ssize(by_mode); ++i) result = where(equal(mode, i + 1), by_mode[i], result);
  return result;
}

static bool rounds_each_step(DType members) {
  return members == DType::kF16 && !capabilities().foreach.takes_wide_factors;
}

static Value add_rounded(Value a, Value term, Value factor) {
  return a + a.formula->round_to(DType::kF16, a.formula->round_to(DType::kF16, term) * factor);
}

Value add_product_in_steps(Value a, Value b, Value c, Value factor, DType members) {
  return rounds_each_step(members) ? add_rounded(a, b * c, factor) : add_product(a, b, c, factor);
}

Value add_quotient_in_steps(Value a, Value b, Value c, Value factor, DType members) {
  return rounds_each_step(members) ? add_rounded(a, b / c, factor) : add_quotient(a, b, c, factor);
}

}  // namespace opapi::ops
