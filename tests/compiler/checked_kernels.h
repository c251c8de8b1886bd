// What the kernels in the checker's tests are made of.
#pragma once

#include "kernel_operator.h"

using namespace AscendC;

constexpr int kCount = 64;

template <class T>
__aicore__ inline GlobalTensor<T> global(__gm__ T* address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(address);
  return tensor;
}

template <HardEvent kEvent>
__aicore__ inline void order(bool omit = false) {
  if (omit) return;
  SetFlag<kEvent>(EVENT_ID0);
  WaitFlag<kEvent>(EVENT_ID0);
}

// Two tensors, at bytes 0 and 256 of UB.
struct Scratch {
  __aicore__ Scratch() {
    for (auto& buffer : buffers) pipe.InitBuffer(buffer, kCount * sizeof(float));
    a = buffers[0].Get<float>();
    b = buffers[1].Get<float>();
  }
  __aicore__ void load(__gm__ float* x, int count = kCount) {
    DataCopy(a, global(x), count);
    order<HardEvent::MTE2_V>();
  }
  __aicore__ void store(__gm__ float* y, int count = kCount) {
    order<HardEvent::V_MTE3>();
    DataCopy(global(y), b, count);  // store
  }

  TPipe pipe;
  TBuf<> buffers[2];
  LocalTensor<float> a;
  LocalTensor<float> b;
};

// Unless it is faulty, each kernel makes y of ones from x of ones.
#define KERNEL(name) __global__ __vector__ void name(__gm__ float* x, __gm__ float* y, bool faulty)
