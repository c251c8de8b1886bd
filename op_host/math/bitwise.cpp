#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "op_host/common/scalars.h"
#include "op_host/math/bitwise.ops.h"
#include "op_host/math/promotion.h"
#include "simd/math/fused.h"

namespace opapi::ops {
namespace {

struct Connective {
  Op of_bits;
  Op of_truths;
};

constexpr Connective kAnd{Op::kAnd, simd::fused::kLogicalAnd};
constexpr Connective kOr{Op::kOr, simd::fused::kLogicalOr};
constexpr Connective kXor{Op::kXor, simd::fused::kLogicalXor};

constexpr DTypeSet kBytes{DType::kBool, DType::kI8, DType::kU8};

bool is_byte(const Tensor& tensor) { return kBytes.contains(tensor.dtype); }
bool is_byte(const Scalar& /*scalar*/) { return true; }
Tensor as_byte(const Tensor& tensor) { return tensor.reinterpret(DType::kU8); }
Scalar as_byte(const Scalar& scalar) { return scalar.to(DType::kBool); }

// The truth of bytes is taken as they are, in one pass.
template <class Other>
void combine(Plan& plan, DType dtype, Connective op, const Tensor& self, const Other& other, const Tensor& out) {
  if (dtype != DType::kBool) return apply_binary(plan, dtype, op.of_bits, self, other, out);
  if (!is_byte(self) || !is_byte(other) || !is_byte(out))
    return apply_binary(plan, dtype, op.of_truths, self, other, out);
  apply_binary(plan, DType::kU8, op.of_truths, as_byte(self), as_byte(other), as_byte(out));
}

void with_bits(Plan& plan, Connective op, const Tensor& self, const Scalar& other, const Tensor& out) {
  require_castable(other, DType::kI64);
  const DType dtype = promote_by_chip(self, other, out);
  combine(plan, dtype, op, self, low_bits(other, dtype), out);
}

constexpr int64_t kSignsPerByte = 8;

// The elements that go with one bit of each byte, the first with the lowest.
Tensor signs_at(const Tensor& signs, int64_t bit) {
  return signs.reshape({signs.numel() / kSignsPerByte, kSignsPerByte}).select(1, bit);
}

// The shape of `count` elements in `size` rows.
Dims in_rows(int64_t count, int64_t size) {
  require(size > 0 && count % size == 0, "size must be positive and divide the ", count, " elements of out, got ",
          size);
  return {size, count / size};
}

}  // namespace

void BitwiseAndTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  combine(plan, promote(self, other), kAnd, self, other, out);
}

void BitwiseAndScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  with_bits(plan, kAnd, self, other, out);
}

void LogicalAnd(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  combine(plan, DType::kBool, kAnd, self, other, out);
}

void BitwiseOrTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  combine(plan, promote(self, other), kOr, self, other, out);
}

void BitwiseOrScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  with_bits(plan, kOr, self, other, out);
}

void LogicalOr(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  combine(plan, DType::kBool, kOr, self, other, out);
}

void BitwiseXorTensor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  combine(plan, promote(self, other), kXor, self, other, out);
}

void BitwiseXorScalar(Plan& plan, const Tensor& self, const Scalar& other, const Tensor& out) {
  with_bits(plan, kXor, self, other, out);
}

void LogicalXor(Plan& plan, const Tensor& self, const Tensor& other, const Tensor& out) {
  for (const Tensor* input : {&self, &other}) {
    if (is_complex(input->dtype) && !out.empty()) require_rank(*input, 0, 7);
  }
  combine(plan, DType::kBool, kXor, self, other, out);
}

void BitwiseNot(Plan& plan, const Tensor& self, const Tensor& out) {
  require_same_dtype(out, self);
  combine(plan, self.dtype, kXor, self, Scalar(-1), out);
}

void LogicalNot(Plan& plan, const Tensor& self, const Tensor& out) {
  combine(plan, DType::kBool, kXor, self, Scalar(true), out);
}

void LeftShift(Plan& plan, const Tensor& self, const Tensor& shiftBits, const Tensor& out) {
  apply_binary(plan, promote(self, shiftBits), Op::kShiftLeft, self, shiftBits, out);
}

void LeftShifts(Plan& plan, const Tensor& self, const Scalar& shiftBits, const Tensor& out) {
  require_castable(shiftBits, DType::kI64);
  apply_binary(plan, promote_by_width(self, shiftBits, out), Op::kShiftLeft, self, shiftBits, out);
}

// A negative count is taken for 0.
void RightShift(Plan& plan, const Tensor& input, const Tensor& shiftBits, const Tensor& out) {
  Formula f(plan, promote(input, shiftBits));
  const Value x = f(input);
  f.write(out, call(Op::kShiftRight, x, maximum(f(shiftBits), 0)));
}

// A set bit stands for an element that is not negative.
void SignBitsPack(Plan& plan, const Tensor& self, int64_t size, const Tensor& out) {
  require_rank(self, 1, 1);
  const int64_t bytes = ceil_div(self.numel(), kSignsPerByte);
  require_shape(out, in_rows(bytes, size));
  Tensor signs = self;
  if (self.numel() % kSignsPerByte != 0) {
    signs = plan.temporary({bytes * kSignsPerByte}, self.dtype);
    fill(plan, signs.narrow(0, signs.numel() - kSignsPerByte, kSignsPerByte), -1);
    copy(plan, signs.narrow(0, 0, self.numel()), self);
  }
  Formula f(plan, DType::kF32);
  Value byte = f(0);
  for (int bit = 0; bit < kSignsPerByte; ++bit) {
    byte = call(Op::kMulAdd, f(signs_at(signs, bit).reshape(out.shape)) >= 0, 1 << bit, byte);
  }
  write_cast(out, out.shape, byte);
}

void SignBitsUnpack(Plan& plan, const Tensor& self, int64_t size, DType dtype, const Tensor& out) {
  require_rank(self, 1, 1);
  require(out.dtype == dtype, out, " must have the dtype asked for, ", dtype, ", got ", out.dtype);
  require_shape(out, in_rows(self.numel() * kSignsPerByte, size));
  produce_contiguous(plan, out, dtype, [&](const Tensor& target) {
    Formula f(plan, DType::kI8);
    const Value byte = f(self.reinterpret(DType::kI8));
    for (int bit = 0; bit < kSignsPerByte; ++bit) {
      f.store(signs_at(target, bit), where(call(Op::kAnd, byte, 1 << bit), 1, -1));
    }
    f.launch();
  });
}

}  // namespace opapi::ops
