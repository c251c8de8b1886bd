/* Turns the dump of operators' tensors on and off while a program runs. */
#ifndef OPAPI_ACL_RT_DUMP_H
#define OPAPI_ACL_RT_DUMP_H

#include "../acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

ACL_FUNC_VISIBILITY aclError aclmdlInitDump(void);
/* dumpCfgPath names a JSON file with a "dump" object, as aclInit's does. */
ACL_FUNC_VISIBILITY aclError aclmdlSetDump(const char* dumpCfgPath);
ACL_FUNC_VISIBILITY aclError aclmdlFinalizeDump(void);

#ifdef __cplusplus
}
#endif

#endif
