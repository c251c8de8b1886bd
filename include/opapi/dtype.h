// Element types, as the emulator and the operators name them.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace opapi {

// The values are aclDataType's.
enum class DType : int8_t {
  kUndefined = -1,
  kF32 = 0,
  kF16 = 1,
  kI8 = 2,
  kI32 = 3,
  kU8 = 4,
  kI16 = 6,
  kU16 = 7,
  kU32 = 8,
  kI64 = 9,
  kU64 = 10,
  kF64 = 11,
  kBool = 12,
  kString = 13,
  kC64 = 16,
  kC128 = 17,
  kBF16 = 27,
  kI4 = 29,
  kU1 = 30,
  kC32 = 33,
  kHiF8 = 34,
  kF8E5M2 = 35,
  kF8E4M3 = 36,
  kF8E8M0 = 37,
  kF6E3M2 = 38,
  kF6E2M3 = 39,
  kF4E2M1 = 40,
  kF4E1M2 = 41,
};

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes) bits_ |= bit(dtype);
  }

  constexpr bool contains(DType dtype) const { return (bits_ & bit(dtype)) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr DTypeSet operator|(DTypeSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  static constexpr uint64_t bit(DType dtype) { return uint64_t{1} << (static_cast<unsigned>(dtype) & 63U); }

  uint64_t bits_ = 0;
};

inline constexpr DTypeSet kSignedTypes{DType::kI4, DType::kI8, DType::kI16, DType::kI32, DType::kI64};
inline constexpr DTypeSet kUnsignedTypes{DType::kU8, DType::kU16, DType::kU32, DType::kU64};
inline constexpr DTypeSet kHalfTypes{DType::kF16, DType::kBF16};
inline constexpr DTypeSet kTinyFloatTypes{DType::kHiF8,   DType::kF8E5M2, DType::kF8E4M3, DType::kF8E8M0,
                                          DType::kF6E3M2, DType::kF6E2M3, DType::kF4E2M1, DType::kF4E1M2};
inline constexpr DTypeSet kFloatTypes = DTypeSet{DType::kF32, DType::kF64} | kHalfTypes | kTinyFloatTypes;
inline constexpr DTypeSet kComplexTypes{DType::kC32, DType::kC64, DType::kC128};

constexpr bool is_integer(DType dtype) { return (kSignedTypes | kUnsignedTypes).contains(dtype); }
constexpr bool is_half(DType dtype) { return kHalfTypes.contains(dtype); }
constexpr bool is_float(DType dtype) { return kFloatTypes.contains(dtype); }
constexpr bool is_complex(DType dtype) { return kComplexTypes.contains(dtype); }

// Zero for a type that has no fixed size.
constexpr int bits_of(DType dtype) {
  switch (dtype) {
    case DType::kU1: return 1;
    case DType::kI4:
    case DType::kF4E2M1:
    case DType::kF4E1M2: return 4;
    case DType::kF6E3M2:
    case DType::kF6E2M3: return 6;
    case DType::kI8:
    case DType::kU8:
    case DType::kBool:
    case DType::kHiF8:
    case DType::kF8E5M2:
    case DType::kF8E4M3:
    case DType::kF8E8M0: return 8;
    case DType::kF16:
    case DType::kBF16:
    case DType::kI16:
    case DType::kU16: return 16;
    case DType::kF32:
    case DType::kI32:
    case DType::kU32:
    case DType::kC32: return 32;
    case DType::kF64:
    case DType::kI64:
    case DType::kU64:
    case DType::kC64: return 64;
    case DType::kC128: return 128;
    default: return 0;
  }
}

// Bytes per element; zero for the types that pack several elements in a byte.
constexpr int64_t size_of(DType dtype) { return bits_of(dtype) / 8; }

// CANN's spelling, such as "DT_BFLOAT16".
const char* name_of(DType dtype);

}  // namespace opapi
