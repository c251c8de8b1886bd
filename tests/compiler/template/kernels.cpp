#include "kernel_operator.h"
#include "tiling.h"

extern "C" __global__ __aicore__ void report(__gm__ Report* out, uint64_t given, GM_ADDR workspace, Tiling tiling) {
  if (g_coreType == AscendC::AIC || AscendC::GetBlockIdx() != 0 || GetSysWorkSpacePtr() == nullptr) return;
#ifdef ASCENDC_CPU_DEBUG
  workspace = AscendC::GetUserWorkspace(workspace);
#endif
  out->scaled = max(tiling.value, 0L) * SCALE + OFFSET;
  out->vector_cores = AscendC::GetBlockNum() * AscendC::GetTaskRation();
  out->workspace_offset = static_cast<int64_t>(reinterpret_cast<uint64_t>(workspace) - given);
}

#ifndef ASCENDC_CPU_DEBUG
uint32_t report_do(void* out, void* workspace, Tiling* tiling) {
  return report<<<1, nullptr, nullptr>>>(out, reinterpret_cast<uint64_t>(workspace), workspace, tiling);
}
#endif
