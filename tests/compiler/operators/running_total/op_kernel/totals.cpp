#include "kernel_operator.h"

#if ORIG_DTYPE_X != DT_INT32
#error "x has only one dtype"
#endif

#ifndef __OPAPI_NO_AUTO_SYNC__
#error "the CMakeLists.txt beside this file turns automatic sync off"
#endif

// Key 1 sums the elements up to each place, and key 2 those from it on. The first weight comes with the tiling data,
// and the second from device memory.
__global__ __aicore__ void running_total(GM_ADDR x, GM_ADDR weights, GM_ADDR out, GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA(data, tiling);
  AscendC::SetSysWorkspace(workspace);
  auto* shared = reinterpret_cast<int32_t*>(AscendC::GetUserWorkspace(workspace));
  const int64_t own = AscendC::GetBlockIdx();
  AscendC::WriteGmByPassDCache(shared + own, reinterpret_cast<int32_t*>(x)[own]);
  AscendC::SyncAll();
  int64_t total = 0;
  for (int64_t at = 0; at < data.count; ++at) {
    const bool counts = (TILING_KEY_IS(1) && at <= own) || (TILING_KEY_IS(2) && at >= own);
    if (counts) total += AscendC::ReadGmByPassDCache(shared + at);
  }
  total = total * data.weights.values[0] * data.weights.used + reinterpret_cast<int64_t*>(weights)[1];
  AscendC::WriteGmByPassDCache(reinterpret_cast<int32_t*>(out) + own, total);
}
