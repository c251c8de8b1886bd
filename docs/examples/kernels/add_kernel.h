// z = x + y. Each vector core moves its share through the unified buffer a tile at a time.
#pragma once

#include "kernel_operator.h"

constexpr uint32_t kTile = 2048;

__global__ __vector__ void add(__gm__ float* x, __gm__ float* y, __gm__ float* z, uint32_t per_block) {
  using namespace AscendC;
  GlobalTensor<float> xs, ys, zs;
  xs.SetGlobalBuffer(x + GetBlockIdx() * per_block, per_block);
  ys.SetGlobalBuffer(y + GetBlockIdx() * per_block, per_block);
  zs.SetGlobalBuffer(z + GetBlockIdx() * per_block, per_block);

  // With two buffers in a queue, the chip copies one tile while it computes on another.
  TPipe pipe;
  TQue<TPosition::VECIN, 2> x_queue, y_queue;
  TQue<TPosition::VECOUT, 2> z_queue;
  pipe.InitBuffer(x_queue, 2, kTile * sizeof(float));
  pipe.InitBuffer(y_queue, 2, kTile * sizeof(float));
  pipe.InitBuffer(z_queue, 2, kTile * sizeof(float));

  for (uint32_t at = 0; at < per_block; at += kTile) {
    LocalTensor<float> a = x_queue.AllocTensor<float>();
    LocalTensor<float> b = y_queue.AllocTensor<float>();
    DataCopy(a, xs[at], kTile);
    DataCopy(b, ys[at], kTile);
    x_queue.EnQue(a);
    y_queue.EnQue(b);

    a = x_queue.DeQue<float>();
    b = y_queue.DeQue<float>();
    LocalTensor<float> sum = z_queue.AllocTensor<float>();
    Add(sum, a, b, kTile);
    z_queue.EnQue(sum);
    x_queue.FreeTensor(a);
    y_queue.FreeTensor(b);

    sum = z_queue.DeQue<float>();
    DataCopy(zs[at], sum, kTile);
    z_queue.FreeTensor(sum);
  }
}
