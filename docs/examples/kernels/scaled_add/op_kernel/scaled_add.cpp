// The build compiles this once for each dtype of x, and declares the tiling struct.
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void scaled_add(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR /*workspace*/,
                                                 GM_ADDR tiling) {
  using namespace AscendC;
  using T = DTYPE_X;
  GET_TILING_DATA(data, tiling);
  GlobalTensor<T> xs, ys, zs;
  xs.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x), data.count);
  ys.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(y), data.count);
  zs.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(z), data.count);

  LocalMemAllocator<> memory;
  const LocalTensor<T> sum = memory.Alloc<T>(data.tile);
  const LocalTensor<T> term = memory.Alloc<T>(data.tile);
  for (int64_t at = GetBlockIdx() * data.tile; at < data.count; at += GetBlockNum() * data.tile) {
    const uint32_t count = Std::min(data.count - at, int64_t{data.tile});
    const DataCopyExtParams burst(1, count * sizeof(T), 0, 0, 0);
    DataCopyPad(sum, xs[at], burst, {});
    DataCopyPad(term, ys[at], burst, {});
    PipeBarrier<PIPE_ALL>();
    Axpy(sum, term, static_cast<T>(data.scale), count);
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(zs[at], sum, burst);
    PipeBarrier<PIPE_ALL>();
  }
}
