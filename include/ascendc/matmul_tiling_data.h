// What the host tells a kernel about a Matmul object (tiling/matmul_tiling.h fills it in).
#pragma once

#include <cstddef>
#include <cstring>

#include "ascendc/library_tiling.h"

namespace AscendC::tiling {

// M, N, Ka and Kb are the whole matrices, singleCore* one core's part of them, and base* the block of one Iterate.
struct TCubeTiling {
  OPAPI_TILING_FIELD(int32_t, usedCoreNum)
  OPAPI_TILING_FIELD(int32_t, M)
  OPAPI_TILING_FIELD(int32_t, N)
  OPAPI_TILING_FIELD(int32_t, Ka)
  OPAPI_TILING_FIELD(int32_t, Kb)
  OPAPI_TILING_FIELD(int32_t, singleCoreM)
  OPAPI_TILING_FIELD(int32_t, singleCoreN)
  OPAPI_TILING_FIELD(int32_t, singleCoreK)
  OPAPI_TILING_FIELD(int32_t, baseM)
  OPAPI_TILING_FIELD(int32_t, baseN)
  OPAPI_TILING_FIELD(int32_t, baseK)
  OPAPI_TILING_FIELD(int32_t, depthA1)
  OPAPI_TILING_FIELD(int32_t, depthB1)
  OPAPI_TILING_FIELD(int32_t, stepM)
  OPAPI_TILING_FIELD(int32_t, stepN)
  OPAPI_TILING_FIELD(int32_t, isBias)
  OPAPI_TILING_FIELD(int32_t, transLength)
  OPAPI_TILING_FIELD(int32_t, iterateOrder)
  OPAPI_TILING_FIELD(int32_t, shareMode)
  OPAPI_TILING_FIELD(int32_t, shareL1Size)
  OPAPI_TILING_FIELD(int32_t, shareL0CSize)
  OPAPI_TILING_FIELD(int32_t, shareUbSize)
  OPAPI_TILING_FIELD(int32_t, batchM)
  OPAPI_TILING_FIELD(int32_t, batchN)
  OPAPI_TILING_FIELD(int32_t, singleBatchM)
  OPAPI_TILING_FIELD(int32_t, singleBatchN)
  OPAPI_TILING_FIELD(int32_t, stepKa)
  OPAPI_TILING_FIELD(int32_t, stepKb)
  OPAPI_TILING_FIELD(int32_t, depthAL1CacheUB)
  OPAPI_TILING_FIELD(int32_t, depthBL1CacheUB)
  OPAPI_TILING_FIELD(int32_t, dbL0A)
  OPAPI_TILING_FIELD(int32_t, dbL0B)
  OPAPI_TILING_FIELD(int32_t, dbL0C)
  OPAPI_TILING_FIELD(int32_t, ALayoutInfoB)
  OPAPI_TILING_FIELD(int32_t, ALayoutInfoS)
  OPAPI_TILING_FIELD(int32_t, ALayoutInfoN)
  OPAPI_TILING_FIELD(int32_t, ALayoutInfoG)
  OPAPI_TILING_FIELD(int32_t, ALayoutInfoD)
  OPAPI_TILING_FIELD(int32_t, BLayoutInfoB)
  OPAPI_TILING_FIELD(int32_t, BLayoutInfoS)
  OPAPI_TILING_FIELD(int32_t, BLayoutInfoN)
  OPAPI_TILING_FIELD(int32_t, BLayoutInfoG)
  OPAPI_TILING_FIELD(int32_t, BLayoutInfoD)
  OPAPI_TILING_FIELD(int32_t, CLayoutInfoB)
  OPAPI_TILING_FIELD(int32_t, CLayoutInfoS1)
  OPAPI_TILING_FIELD(int32_t, CLayoutInfoN)
  OPAPI_TILING_FIELD(int32_t, CLayoutInfoG)
  OPAPI_TILING_FIELD(int32_t, CLayoutInfoS2)
  OPAPI_TILING_FIELD(int32_t, BatchNum)
  OPAPI_TILING_FIELD(int32_t, mxTypePara)

  static constexpr size_t GetDataSize() { return sizeof(TCubeTiling); }
  void SaveToBuffer(void* buffer, size_t capacity) const {
    if (buffer != nullptr && capacity >= GetDataSize()) std::memcpy(buffer, this, GetDataSize());
  }
};

}  // namespace AscendC::tiling

using AscendC::tiling::TCubeTiling;

namespace AscendC {
using ::TCubeTiling;
}

namespace optiling {
using ::TCubeTiling;
}
