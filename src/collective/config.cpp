#include "hccl/hccl.h"
#include "runtime/arguments.h"

using namespace opapi;

// The only setting asks for results that repeat, which opapi's always do.
HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue) {
  return static_cast<HcclResult>(runtime::acl_call(__func__, [&] {
    check(config == HCCL_DETERMINISTIC, HCCL_E_PARA, "config must be HCCL_DETERMINISTIC, got ",
          static_cast<int>(config));
    check(configValue.value >= 0 && configValue.value <= 2, HCCL_E_PARA, "configValue must be from 0 to 2, got ",
          configValue.value);
  }));
}
