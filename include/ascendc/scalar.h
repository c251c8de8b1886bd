// What a kernel's scalar code uses: rounding of sizes, bit counts, the limits of types and the state of the core.
#pragma once

#include <limits>

#include "ascendc/arithmetic.h"
#include "ascendc/cast.h"
#include "ascendc/global_memory.h"

namespace opapi::aicore {

// At the chip's 50 MHz.
int64_t system_cycle();
void reset_registers();

// Of the control register, the bits that turn saturation off: 48 for floats, and 59 for casts to integers.
template <int8_t kFirst, int8_t kLast>
constexpr AscendC::SaturationMode mode_of_control_bit() {
  static_assert(kFirst == kLast && (kFirst == 48 || kFirst == 59), "only bits 48 and 59 of CTRL are emulated");
  return kFirst == 48 ? AscendC::SaturationMode::FLOAT : AscendC::SaturationMode::CAST;
}

}  // namespace opapi::aicore

namespace AscendC {

constexpr uint32_t DivCeil(uint32_t value, uint32_t unit) { return (value + unit - 1) / unit; }
constexpr uint32_t ConstCeil(uint32_t value, uint32_t unit) { return DivCeil(value, unit); }
constexpr uint32_t Ceil(uint32_t value, uint32_t unit) { return DivCeil(value, unit); }
constexpr uint32_t AlignUp(uint32_t value, uint32_t unit) { return DivCeil(value, unit) * unit; }
constexpr int32_t CeilDivision(int32_t value, int32_t unit) { return unit == 0 ? 0 : (value + unit - 1) / unit; }

template <int kBit>
int64_t GetBitCount(uint64_t value) {
  return __builtin_popcountll(kBit == 1 ? value : ~value);
}
inline int64_t CountLeadingZero(uint64_t value) { return value == 0 ? 64 : __builtin_clzll(value); }

// The bits after the sign that equal it, or -1 if all do.
inline int64_t CountBitsCntSameAsSignBit(int64_t value) {
  return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}

// The place of the lowest bit that is kBit, or -1.
template <int kBit>
int64_t GetSFFValue(uint64_t value) {
  return __builtin_ffsll(static_cast<int64_t>(kBit == 1 ? value : ~value)) - 1;
}

template <int kBit>
int64_t ScalarGetCountOfValue(uint64_t value) {
  return GetBitCount<kBit>(value);
}
inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }
template <int kBit>
int64_t ScalarGetSFFValue(uint64_t value) {
  return GetSFFValue<kBit>(value);
}

// Each limit is a value, or fills a tensor.
template <class T>
struct NumericLimits {
#define OPAPI_LIMIT(Name, standard, half_bits, bfloat16_bits)                                      \
  static constexpr T Name() {                                                                      \
    if constexpr (std::is_arithmetic_v<T>) {                                                       \
      return standard;                                                                             \
    } else {                                                                                       \
      return opapi::bits_as<T>(uint16_t{std::is_same_v<T, half> ? (half_bits) : (bfloat16_bits)}); \
    }                                                                                              \
  }                                                                                                \
  static void Name(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, Name(), count); }
  OPAPI_LIMIT(Max, std::numeric_limits<T>::max(), 0x7BFF, 0x7F7F)
  OPAPI_LIMIT(Lowest, std::numeric_limits<T>::lowest(), 0xFBFF, 0xFF7F)
  OPAPI_LIMIT(Min, std::numeric_limits<T>::min(), 0x0400, 0x0080)
  OPAPI_LIMIT(Infinity, std::numeric_limits<T>::infinity(), 0x7C00, 0x7F80)
  OPAPI_LIMIT(NegativeInfinity, -std::numeric_limits<T>::infinity(), 0xFC00, 0xFF80)
  OPAPI_LIMIT(QuietNaN, std::numeric_limits<T>::quiet_NaN(), 0x7E00, 0x7FC0)
  OPAPI_LIMIT(SignalingNaN, std::numeric_limits<T>::signaling_NaN(), 0x7D00, 0x7FA0)
  OPAPI_LIMIT(DeNormMin, std::numeric_limits<T>::denorm_min(), 1, 1)
#undef OPAPI_LIMIT
};

inline int64_t GetSystemCycle() { return opapi::aicore::system_cycle(); }
inline void InitSocState() { opapi::aicore::reset_registers(); }
[[noreturn]] inline void Trap() { opapi::aicore::fault("the kernel called Trap"); }

template <int8_t kFirst, int8_t kLast>
void SetCtrlSpr(int64_t value) {
  SetSaturationFlag<opapi::aicore::mode_of_control_bit<kFirst, kLast>()>(value == 0);
}
template <int8_t kFirst, int8_t kLast>
int64_t GetCtrlSpr() {
  return GetSaturationFlag<opapi::aicore::mode_of_control_bit<kFirst, kLast>()>() ? 0 : 1;
}

enum class EngineType : int32_t { AIC = AscendC::AIC, AIV = AscendC::AIV };

// Calls the function on one kind of core only.
template <EngineType kEngine, auto kFunction, class... Arguments>
void Async(Arguments... arguments) {
  if (g_coreType == static_cast<int32_t>(kEngine)) kFunction(arguments...);
}

struct AscendCUtils {
  // 1 gives infinities and NaN, and 0 saturates.
  static void SetOverflow(uint64_t mode) { SetSaturationFlag<SaturationMode::FLOAT>(mode == 0); }

  template <class T>
  static void SetMask(int32_t count) {
    SetVectorMask<T>(count);
  }
  template <class T>
  static void SetMask(uint64_t high, uint64_t low) {
    SetVectorMask<T>(high, low);
  }
  template <class T = void>
  static void SetMaskCount() {
    AscendC::SetMaskCount();
  }
  template <class T = void>
  static void SetMaskNorm() {
    AscendC::SetMaskNorm();
  }
  static void ResetMask() { AscendC::ResetMask(); }
  static int32_t GetC0Size() { return opapi::aicore::kBlockBytes; }
  static int32_t GetC0Count(int32_t element_bytes) { return GetC0Size() / element_bytes; }
  static int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
};

}  // namespace AscendC
