// The Matmul API. A kernel defines ASCENDC_CUBE_ONLY before this header if its cube cores make the calls themselves.
#pragma once

#include "ascendc/matmul.h"
#include "kernel_operator.h"

namespace AscendC {

template <class A, class B, class C, class Bias = C, const auto& MM_CFG = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>, MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)>
#ifdef ASCENDC_CUBE_ONLY
using Matmul = MatmulImpl<A, B, C, Bias, MM_CFG, Callbacks, MATMUL_POLICY>;
#else
using Matmul = MatmulClient<A, B, C, Bias, MM_CFG, Callbacks, MATMUL_POLICY>;
#endif

// Published kernels use these helpers of the vendor's Matmul, with their narrow types.
constexpr uint16_t CeilDiv(uint16_t value, uint16_t unit) { return static_cast<uint16_t>(DivCeil(value, unit)); }
constexpr uint16_t CeilAlign(uint16_t value, uint16_t unit) { return static_cast<uint16_t>(AlignUp(value, unit)); }
template <class T>
constexpr T CeilAlign(T value, T unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace AscendC

// Each object may be followed by the address of its tiling. Where vector cores make the calls, the rest of the calling
// function is theirs alone.
#ifdef ASCENDC_CUBE_ONLY
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) \
  ((void)(pipe), (void)(workspace), (void)::opapi::cube::register_objects(__VA_ARGS__))
#else
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                       \
  if ((void)(pipe), (void)(workspace),                                                \
      ::opapi::cube::register_objects(__VA_ARGS__) && g_coreType == ::AscendC::AIC && \
          ::opapi::cube::serve_vector_cores())                                        \
  return
#endif
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ
