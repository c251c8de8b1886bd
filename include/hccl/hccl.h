/* Collective communication. So far there is only the setting that PyTorch makes at start-up. */
#ifndef OPAPI_HCCL_HCCL_H
#define OPAPI_HCCL_HCCL_H

#include "../acl/acl.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum OPAPI_ENUM_BASE {
  HCCL_SUCCESS = 0,
  HCCL_E_PARA = 1,
} HcclResult;

typedef enum OPAPI_ENUM_BASE { HCCL_DETERMINISTIC = 0, HCCL_CONFIG_RESERVED } HcclConfig;

typedef union HcclConfigValue {
  int32_t value;
} HcclConfigValue;

ACL_FUNC_VISIBILITY HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue);

#ifdef __cplusplus
}
#endif

#endif
