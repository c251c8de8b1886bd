#include "op_kernel/elementwise/elementwise.h"

#include "ascendc/pipe.h"
#include "op_kernel/elementwise/tile_program.h"

namespace opapi::kernels {
namespace {

void run_share(GM_ADDR operands, ElementwiseTiling& tiling, uint8_t* scratch, int64_t index, int64_t count) {
  const AscendC::ListTensorDesc list(operands);
  const Range tiles = share_of(tiling.tile_count, index, count);
  TileProgram program(tiling, scratch);
  Odometer position(tiling.tiles_per_axis(), tiles.begin);
  for (int64_t next = tiles.begin; next < tiles.end; ++next, position.advance()) program.run(list, position);
  if (tiling.streaming) simd::finish_streaming();
}

}  // namespace

__global__ __aicore__ void elementwise(GM_ADDR operands, GM_ADDR tiling_data) {
  auto& tiling = *reinterpret_cast<ElementwiseTiling*>(tiling_data);
  if (TILING_KEY_IS(kElementwiseDirect)) {
    return run_share(operands, tiling, nullptr, AscendC::GetBlockIdx(), AscendC::GetBlockNum());
  }
  AscendC::TPipe pipe;
  AscendC::TBuf<AscendC::TPosition::VECCALC> scratch;
  pipe.InitBuffer(scratch, tiling.scratch_bytes);
  run_share(operands, tiling, reinterpret_cast<uint8_t*>(scratch.Get<uint8_t>().GetPhyAddr()), AscendC::GetBlockIdx(),
            AscendC::GetBlockNum());
}

void elementwise_aicpu(aicpu::Shard shard, uint8_t* operands, uint8_t* tiling_data) {
  auto& tiling = *reinterpret_cast<ElementwiseTiling*>(tiling_data);
  run_share(operands, tiling, aicpu::scratch(tiling.scratch_bytes), shard.index, shard.count);
}

}  // namespace opapi::kernels
