// What a tiling function may ask about the chip.
#pragma once

#include <cstdint>

#include "platform/soc_spec.h"

namespace opapi {
struct Chip;
}

namespace fe {

// Names a chip. Without one, it stands for the chip that OPAPI_SOC chooses.
class PlatFormInfos {
 public:
  const opapi::Chip* chip = nullptr;
};

}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };

enum class SocVersion {
  // clang-format off
  ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_55, ASCEND910_95 = ASCEND950, AS31XM1,
  ASCEND031, ASCEND035, ASCEND310, ASCEND610, ASCEND610Lite, ASCEND910_93, BS9SX1A, BS9SX2A, HI3796CV300CS,
  HI3796CV300ES, MC61AM21A, MC62, SD3403, KIRINX90, KIRIN9030, MC32DM11A, ASCEND350, RESERVED_VERSION = 99999,
  // clang-format on
};

enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* platform) : platform_(platform) {}

  SocVersion GetSocVersion() const;
  NpuArch GetCurNpuArch() const;

  uint32_t GetCoreNum() const { return GetCoreNumAiv(); }
  uint32_t GetCoreNumAic() const;
  uint32_t GetCoreNumAiv() const;
  uint32_t GetCoreNumVector() const;  // The 310P's cores without a cube unit.

  // The blocks that give `slices` vector cores, when the kernel uses these numbers of each kind.
  uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
    if (cube_cores == 0 || vector_cores <= cube_cores) return slices;
    const uint32_t ratio = vector_cores / cube_cores;
    return (slices + ratio - 1) / ratio;
  }
  uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cube_cores, uint32_t vector_cores) const {
    return CalcTschNumBlocks(slices, cube_cores, vector_cores);
  }

  // The system's part of a kernel's workspace.
  uint32_t GetLibApiWorkSpaceSize() const;

  // What a kernel may allocate, which on a 910B is a little less than the UB and L1 have.
  void GetCoreMemSize(const CoreMemType& memory, uint64_t& bytes) const;

  // Takes this much off the size of the UB that GetCoreMemSize reports.
  void ReserveLocalMemory(ReservedSize size) { reserved_ub_bytes_ = 8192U << static_cast<uint32_t>(size); }

  uint32_t GetVecRegLen() const { return 256; }

 private:
  const opapi::Chip& chip() const;

  fe::PlatFormInfos* platform_;
  uint32_t reserved_ub_bytes_ = 0;
};

class PlatformAscendCManager {
 public:
  // The chip of this name, or without one the chip that OPAPI_SOC chooses. Null for an unknown name.
  static PlatformAscendC* GetInstance(const char* soc = nullptr);
};

}  // namespace platform_ascendc
