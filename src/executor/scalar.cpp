#include "executor/scalar.h"

#include <complex>

#include "opapi/vector_unit.h"

namespace opapi {

Scalar Scalar::to(DType type) const {
  if (type == dtype) return *this;
  Scalar result;
  result.dtype = type;
  result.name = name;
  simd::convert({result.bytes_, type}, {bytes_, dtype}, {1});
  return result;
}

bool Scalar::equals(double value) const {
  // Nearly every Add asks this of its alpha, so the usual types skip the conversion.
  if (dtype == DType::kF32) return as<float>() == value;
  if (dtype == DType::kF64) return as<double>() == value;
  return bits_as<std::complex<double>>(to(DType::kC128).bytes_) == value;
}

}  // namespace opapi
