// A library in the style of catlass: kernels, launches and explicit specialisations inside a header's templates.
#pragma once

#include "acl/acl.h"
#include "kernel_operator.h"

#define LIBRARY_HOST_DEVICE __forceinline__[host, aicore]
#define LIBRARY_GLOBAL __global__ __aicore__

namespace library {

LIBRARY_HOST_DEVICE constexpr int32_t Twice(int32_t value) { return 2 * value; }

template <class Bias>
struct Stamp {
  template <class T>
  struct ValueOf {
    static constexpr int32_t kValue = T::value;
  };
  template <>
  struct ValueOf<void> {
    static constexpr int32_t kValue = 0;
  };

  template <int32_t kCore = g_coreType>
  __aicore__ void operator()(int32_t* out);

  template <>
  __aicore__ void operator()<AscendC::AIC>(int32_t* out) {
    out[3 * AscendC::GetBlockIdx()] = Twice(50) + ValueOf<Bias>::kValue;
    AscendC::CrossCoreSetFlag<2, PIPE_FIX>(0);
  }

  template <>
  __aicore__ void operator()<AscendC::AIV>(int32_t* out) {
    int32_t* block = out + 3 * (AscendC::GetBlockIdx() / 2);
    AscendC::CrossCoreWaitFlag(0);
    block[1 + AscendC::GetSubBlockIdx()] = block[0] + 1 + AscendC::GetSubBlockIdx();
  }
};

template <class Operator>
LIBRARY_GLOBAL void Adapter(int32_t* out) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  Operator()(out);
}

template <class Operator>
void Run(uint32_t blocks, aclrtStream stream, int32_t* out) {
  library::Adapter<Operator><<<blocks, nullptr, stream>>>(out);
}

}  // namespace library
