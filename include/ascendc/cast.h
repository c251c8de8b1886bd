// Conversions between element types, of tensors and of scalars, and the switches that decide what overflow gives.
#pragma once

#include "ascendc/admit.h"
#include "ascendc/vector_operand.h"

namespace AscendC {

enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };

// FLOAT: half and bfloat16 results clamp instead of overflowing (off at first). CAST: integer results do (on).
enum class SaturationMode : uint8_t { FLOAT, CAST };

inline constexpr uint8_t VDEQ_TENSOR_SIZE = 16;

struct VdeqInfo {
  VdeqInfo() = default;
  VdeqInfo(const float* scales, const int16_t* offsets, const bool* is_signed) {
    std::memcpy(vdeqScale, scales, sizeof(vdeqScale));
    std::memcpy(vdeqOffset, offsets, sizeof(vdeqOffset));
    std::memcpy(vdeqSignMode, is_signed, sizeof(vdeqSignMode));
  }

  float vdeqScale[VDEQ_TENSOR_SIZE] = {};
  int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
  bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

}  // namespace AscendC

namespace opapi::aicore {

template <>
inline constexpr const char* kModeNames<AscendC::RoundMode> = "NONE RINT FLOOR CEIL ROUND TRUNC ODD ";

namespace formula {
Formula dequantise, add_dequantise_relu;
}

void cast(AscendC::RoundMode mode, const Span& span, const Operand& dst, const Operand& src);
void cast_scalar(AscendC::RoundMode mode, void* dst, DType to, const void* src, DType from);

// From int16 to 8 bits. Each block of 16 results fills the first or second half of a block of dst.
void requantise(const Span& span, const Operand& dst, const Operand& src, bool per_lane, bool second_half);

// Generic kernels cast a float tensor onto itself. The chip has no such instruction, and rightly does nothing.
constexpr bool is_idle_cast(AscendC::RoundMode mode, Local dst, Local src) {
  return mode == AscendC::RoundMode::CAST_NONE && dst.dtype == src.dtype && dst.offset == src.offset;
}

void set_dequant_register(uint64_t bits);
bool& saturation_flag(AscendC::SaturationMode mode);

inline uint64_t pack_dequant(float scale, int16_t offset, bool is_signed) {
  return bits_as<uint32_t>(scale) | (static_cast<uint64_t>(offset) & 0x1FFU) << 37U | uint64_t{is_signed} << 46U;
}

}  // namespace opapi::aicore

namespace AscendC {

template <class T, class U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count) {
  namespace ai = opapi::aicore;
  if (ai::is_idle_cast(mode, dst, src)) return;
  ai::admit<ai::rule::Cast, T, U>(mode);
  ai::cast(mode, ai::first(count), dst, src);
}
template <class T, class U, bool kSetsMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, opapi::aicore::Mask mask,
          uint8_t repeats, const UnaryRepeatParams& params) {
  namespace ai = opapi::aicore;
  if (ai::is_idle_cast(mode, dst, src)) return;
  ai::admit<ai::rule::Cast, T, U>(mode);
  ai::cast(mode, ai::repeated<kSetsMask>(mask, repeats), ai::dst_of(dst, params), ai::src_of(src, params));
}

template <class T, RoundMode kMode>
void Truncate(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::Truncate, T>(kMode);
  opapi::aicore::cast(kMode, opapi::aicore::first(count), dst, src);
}

template <class From, class To, RoundMode kMode>
To ScalarCast(From value) {
  To result;
  opapi::aicore::cast_scalar(kMode, &result, opapi::aicore::kDType<To>, &value, opapi::aicore::kDType<From>);
  return result;
}
template <class From, class To, RoundMode kMode>
To Cast(From value) {
  return ScalarCast<From, To, kMode>(value);
}
template <class T>
constexpr float ToFloat(const T& value) {
  return value;
}
constexpr bfloat16_t ToBfloat16(float value) { return value; }
constexpr bfloat16_t Cast(float value) { return value; }
constexpr float Cast(bfloat16_t value) { return value; }

// The scale of int32 to half, which Cast also applies on the chips before the 950.
inline void SetDeqScale(half scale) { opapi::aicore::set_dequant_register(scale.bits); }

inline void SetDeqScale(float scale, int16_t offset, bool is_signed) {
  opapi::aicore::set_dequant_register(opapi::aicore::pack_dequant(scale, offset, is_signed));
}

template <class T>
void SetDeqScale(const LocalTensor<T>& table, const VdeqInfo& info) {
  for (uint32_t lane = 0; lane < VDEQ_TENSOR_SIZE; ++lane) {
    table.SetValue(lane,
                   opapi::aicore::pack_dequant(info.vdeqScale[lane], info.vdeqOffset[lane], info.vdeqSignMode[lane]));
  }
  opapi::aicore::set_dequant_register(table.address_.bufferAddr / opapi::aicore::kBlockBytes);
}

template <class T, class U, bool kSetsMask = true, bool kPerLane = true, bool kSecondHalf = true>
void CastDequant(const LocalTensor<T>& dst, const LocalTensor<U>& src, opapi::aicore::Mask mask, uint8_t repeats,
                 const UnaryRepeatParams& params) {
  namespace ai = opapi::aicore;
  ai::admit<ai::rule::CastDequant, T, U>();
  const ai::Span span = ai::repeated<kSetsMask>(mask, repeats);
  if constexpr (sizeof(PrimT<T>) == 1) {
    ai::requantise(span, ai::dst_of(dst, params), ai::src_of(src, params), kPerLane, kSecondHalf);
  } else {
    ai::execute("CastDequant", ai::formula::dequantise, span, {ai::dst_of(dst, params), ai::src_of(src, params)});
  }
}
template <class T, class U, bool kPerLane = true, bool kSecondHalf = true>
void CastDequant(const LocalTensor<T>& dst, const LocalTensor<U>& src, uint32_t count) {
  namespace ai = opapi::aicore;
  ai::admit<ai::rule::CastDequant, T, U>();
  if constexpr (sizeof(PrimT<T>) == 1) {
    ai::requantise(ai::first(count), dst, src, kPerLane, kSecondHalf);
  } else {
    ai::execute("CastDequant", ai::formula::dequantise, ai::first(count), {dst, src});
  }
}
template <class T, class U, bool kSetsMask = true, bool kPerLane = true, bool kSecondHalf = true>
void CastDeq(const LocalTensor<T>& dst, const LocalTensor<U>& src, opapi::aicore::Mask mask, uint8_t repeats,
             const UnaryRepeatParams& params) {
  CastDequant<T, U, kSetsMask, kPerLane, kSecondHalf>(dst, src, mask, repeats, params);
}
template <class T, class U, bool kPerLane = true, bool kSecondHalf = true>
void CastDeq(const LocalTensor<T>& dst, const LocalTensor<U>& src, uint32_t count) {
  CastDequant<T, U, kPerLane, kSecondHalf>(dst, src, count);
}

template <class T, class U>
void AddDeqRelu(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1, int32_t count) {
  namespace ai = opapi::aicore;
  ai::admit<ai::rule::AddDeqRelu, T, U>();
  ai::borrow_end_of_ub("AddDeqRelu");
  ai::execute("AddDeqRelu", ai::formula::add_dequantise_relu, ai::first(count), {dst, src0, src1});
}
template <bool kSetsMask = true>
void AddDeqRelu(const LocalTensor<half>& dst, const LocalTensor<int32_t>& src0, const LocalTensor<int32_t>& src1,
                opapi::aicore::Mask mask, uint8_t repeats, const BinaryRepeatParams& params) {
  namespace ai = opapi::aicore;
  ai::borrow_end_of_ub("AddDeqRelu");
  ai::execute("AddDeqRelu", ai::formula::add_dequantise_relu, ai::repeated<kSetsMask>(mask, repeats),
              {ai::dst_of(dst, params), ai::src0_of(src0, params), ai::src1_of(src1, params)});
}

template <SaturationMode kMode>
void SetSaturationFlag(bool saturates) {
  opapi::aicore::saturation_flag(kMode) = saturates;
}
template <SaturationMode kMode>
bool GetSaturationFlag() {
  return opapi::aicore::saturation_flag(kMode);
}

}  // namespace AscendC
