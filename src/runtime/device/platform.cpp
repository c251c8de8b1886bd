#include <map>
#include <mutex>

#include "base/process_lock.h"
#include "runtime/boundary.h"
#include "runtime/device/named_chip.h"
#include "tiling/platform/platform_ascendc.h"

namespace platform_ascendc {
namespace {

using opapi::capabilities_of;

struct Instance {
  fe::PlatFormInfos infos;
  PlatformAscendC platform{&infos};
};

int64_t memory_bytes(const opapi::Chip& chip, CoreMemType memory) {
  const int64_t kept = capabilities_of(chip).core.reserved_buffer_bytes;
  // In the order of CoreMemType.
  const int64_t sizes[] = {chip.l0a_bytes,       chip.l0b_bytes,       chip.l0c_bytes,    chip.l1_bytes - kept,
                           chip.l2_bytes,        chip.ub_bytes - kept, chip.memory_bytes, chip.fixpipe_buffer_bytes,
                           chip.bias_table_bytes};
  const auto index = static_cast<size_t>(memory);
  return index < std::size(sizes) ? sizes[index] : 0;
}

}  // namespace

const opapi::Chip& PlatformAscendC::chip() const {
  return platform_ != nullptr && platform_->chip != nullptr ? *platform_->chip : opapi::chip();
}

SocVersion PlatformAscendC::GetSocVersion() const {
  switch (GetCurNpuArch()) {
    case NpuArch::DAV_2002: return SocVersion::ASCEND310P;
    case NpuArch::DAV_3002: return SocVersion::ASCEND310B;
    case NpuArch::DAV_3510: return SocVersion::ASCEND950;
    default: return SocVersion::ASCEND910B;  // CANN gives this for the Atlas A3 too.
  }
}

NpuArch PlatformAscendC::GetCurNpuArch() const { return static_cast<NpuArch>(chip().npu_arch); }
uint32_t PlatformAscendC::GetCoreNumAic() const { return chip().cube_cores; }
uint32_t PlatformAscendC::GetCoreNumAiv() const { return chip().vector_cores; }
uint32_t PlatformAscendC::GetCoreNumVector() const { return capabilities_of(chip()).core.vector_only_cores; }
uint32_t PlatformAscendC::GetLibApiWorkSpaceSize() const { return chip().system_workspace_bytes; }

void PlatformAscendC::GetCoreMemSize(const CoreMemType& memory, uint64_t& bytes) const {
  bytes = memory_bytes(chip(), memory) - (memory == CoreMemType::UB ? reserved_ub_bytes_ : 0);
}

PlatformAscendC* PlatformAscendCManager::GetInstance(const char* soc) {
  static opapi::ProcessLock mutex;
  static auto& instances = *new std::map<const opapi::Chip*, Instance>;
  PlatformAscendC* platform = nullptr;
  opapi::guard(opapi::Api::kAcl, "PlatformAscendCManager::GetInstance", [&] {
    const opapi::Chip* chip = soc == nullptr ? &opapi::chip() : &opapi::chip_named(soc);
    const std::lock_guard lock(mutex);
    const auto [entry, is_new] = instances.try_emplace(chip);
    if (is_new) entry->second.infos.chip = chip;
    platform = &entry->second.platform;
  });
  return platform;
}

}  // namespace platform_ascendc
