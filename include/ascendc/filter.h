// The library's calls that choose elements by a mask whose rows may be longer than the data's.
#pragma once

#include "ascendc/library.h"

namespace AscendC {

struct SelectWithBytesMaskShapeInfo {
  uint32_t firstAxis = 0;
  uint32_t srcLastAxis = 0;
  uint32_t maskLastAxis = 0;
};
using DropOutShapeInfo = SelectWithBytesMaskShapeInfo;

inline constexpr uint32_t DROPOUT_MODE_BYTE_MISALIGN = 1;
inline constexpr uint32_t DROPOUT_MODE_BYTE_ALIGN = 2;
inline constexpr uint32_t DROPOUT_MODE_BIT_ALIGN = 3;
inline constexpr uint32_t DROPOUT_MODE_BIT_MISALIGN = 4;

}  // namespace AscendC

namespace opapi::aicore {

void select_by_elements(Local dst, const Operand& if_zero, const Operand& if_set, Local mask,
                        const AscendC::SelectWithBytesMaskShapeInfo& shape);
void drop_out(Local dst, Local src, Local mask, bool mask_has_bits, float keep_probability,
              const AscendC::DropOutShapeInfo& shape);

}  // namespace opapi::aicore

#define OPAPI_SELECT_BY_ELEMENTS(Name, First, Second, ...)                                                     \
  template <class T, class U, bool kReusesMask = true>                                                         \
  void Name(const LocalTensor<T>& dst, const First& if_zero, const Second& if_set, const LocalTensor<U>& mask, \
            const LocalTensor<uint8_t>& scratch, const SelectWithBytesMaskShapeInfo& shape) {                  \
    opapi::aicore::begin_call<opapi::aicore::rule::SelectWithBytesMask, T>(scratch, {dst, __VA_ARGS__});       \
    opapi::aicore::select_by_elements(dst, __VA_ARGS__, mask, shape);                                          \
  }

namespace AscendC {

OPAPI_SELECT_BY_ELEMENTS(Select, LocalTensor<T>, PrimT<T>, if_zero, opapi::aicore::scalar(if_set))
OPAPI_SELECT_BY_ELEMENTS(Select, PrimT<T>, LocalTensor<T>, opapi::aicore::scalar(if_zero), if_set)
OPAPI_SELECT_BY_ELEMENTS(SelectWithBytesMask, LocalTensor<T>, PrimT<T>, if_zero, opapi::aicore::scalar(if_set))
OPAPI_SELECT_BY_ELEMENTS(SelectWithBytesMask, PrimT<T>, LocalTensor<T>, opapi::aicore::scalar(if_zero), if_set)

// Modes 1 and 2 have a byte of mask per element, and 3 and 4 a bit. Mode 0 tells by the shapes.
OPAPI_LIBRARY_CALL((template <class T, bool kInitsBitMode = false, uint32_t kMode = 0> void DropOut),
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& mask),
                   (float keep_probability, const DropOutShapeInfo& shape),
                   begin_call<rule::DropOut, T>(scratch, {dst, src}),
                   drop_out(dst, src, mask, kMode == 0 ? shape.maskLastAxis < shape.srcLastAxis : kMode >= 3,
                            keep_probability, shape))

}  // namespace AscendC

#undef OPAPI_SELECT_BY_ELEMENTS
