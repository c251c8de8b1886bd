#include "executor/rules.h"

#include "runtime/device/capabilities.h"

namespace opapi {
namespace {

enum class Kind { kBool, kInteger, kFloat, kComplex };

Kind kind_of(DType dtype) {
  if (is_float(dtype)) return Kind::kFloat;
  if (is_complex(dtype)) return Kind::kComplex;
  return dtype == DType::kBool ? Kind::kBool : Kind::kInteger;
}

// These combine with no type but themselves.
constexpr DTypeSet kLoners = DTypeSet{DType::kU16, DType::kU32, DType::kU64, DType::kI4, DType::kU1} | kTinyFloatTypes;

DType complex_of(DType real) {
  if (real == DType::kF16) return DType::kC32;
  return real == DType::kF64 ? DType::kC128 : DType::kC64;
}

DType promote_with_scalar(DType tensor, const Scalar& scalar, DType out) {
  const Kind kind = kind_of(scalar.dtype);
  const bool by_kind = capabilities().promotion.ranks_scalars_by_kind;
  if (kind <= kind_of(tensor)) {
    const bool would_round = by_kind && is_half(tensor) && !scalar.to(tensor).equals(scalar.as<double>());
    return would_round ? DType::kF32 : tensor;
  }
  if (!by_kind) {
    const DType promoted = promote_types(tensor, scalar.dtype);
    return promoted == DType::kF64 && out == DType::kF32 ? DType::kF32 : promoted;
  }
  if (kind == Kind::kComplex) return tensor == DType::kF64 ? DType::kC128 : DType::kC64;
  return promote_types(tensor, kind == Kind::kFloat ? DType::kF32 : scalar.dtype);
}

}  // namespace

DType promote_types(DType a, DType b) {
  if (a == b) return a;
  if (kLoners.contains(a) || kLoners.contains(b)) return DType::kUndefined;
  if (kind_of(a) < kind_of(b)) std::swap(a, b);
  if (is_complex(a) && is_float(b)) b = complex_of(b);
  if (a == b || kind_of(a) != kind_of(b)) return a;
  if (bits_of(a) != bits_of(b)) return bits_of(a) > bits_of(b) ? a : b;
  return is_float(a) ? DType::kF32 : DType::kI16;  // fp16 with bf16, or int8 with uint8.
}

DType promote(const Tensor& a, const Tensor& b) {
  const DType result = promote_types(a.dtype, b.dtype);
  require(result != DType::kUndefined, a, " and ", b, " need a common dtype, got ", a.dtype, " and ", b.dtype);
  return result;
}

DType promote(const Tensor& tensor, const Scalar& scalar, const Tensor& out) {
  const DType result = promote_with_scalar(tensor.dtype, scalar, out.dtype);
  require(result != DType::kUndefined, tensor, " and ", scalar.name, " need a common dtype, got ", tensor.dtype,
          " and ", scalar.dtype);
  return result;
}

bool can_cast(DType from, DType to) { return kind_of(from) <= kind_of(to); }

void require_castable(DType result, const Tensor& out) {
  // PyTorch's wording, which tests of models look for.
  require(can_cast(result, out.dtype), "result type ", result, " can't be cast to the desired output type ", out.dtype,
          " of ", out);
}

void require_castable(const Scalar& scalar, DType to) {
  require(can_cast(scalar.dtype, to), scalar.name, " must have a dtype that can be cast to ", to, ", got ",
          scalar.dtype);
}

void require_same_dtype(const Tensor& tensor, const Tensor& like) {
  require(tensor.dtype == like.dtype, tensor, " must have the dtype of ", like, ", ", like.dtype, ", got ",
          tensor.dtype);
}

Dims broadcast_shape(const Dims& shape, const Tensor& tensor) {
  Dims result = shape.size() >= tensor.rank() ? shape : tensor.shape;
  for (int back = 1; back <= std::min(shape.size(), tensor.rank()); ++back) {
    const int64_t a = shape[shape.size() - back];
    const int64_t b = tensor.size(-back);
    require(a == b || a == 1 || b == 1, tensor, " must broadcast with shape ", shape, ", got ", tensor.shape);
    result[result.size() - back] = a == 1 ? b : a;
  }
  return result;
}

void require_shape(const Tensor& tensor, const Dims& shape) {
  require(tensor.shape == shape, tensor, " must have shape ", shape, ", got ", tensor.shape);
}

void require_rank(const Tensor& tensor, int lowest, int highest) {
  if (tensor.rank() >= lowest && tensor.rank() <= highest) return;
  const std::string range = lowest == highest ? concat(lowest) : concat(lowest, " to ", highest);
  fail(ACLNN_ERR_PARAM_INVALID, tensor, " must have rank ", range, ", got rank ", tensor.rank(), ", shape ",
       tensor.shape);
}

int wrap_dim(int64_t dim, int rank, const char* parameter) {
  rank = std::max(rank, 1);
  require(dim >= -rank && dim < rank, parameter, " must be in [", -rank, ", ", rank - 1, "], got ", dim);
  return static_cast<int>(dim < 0 ? dim + rank : dim);
}

}  // namespace opapi
