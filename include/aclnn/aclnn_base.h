/* What every operator's header includes. */
#ifndef OPAPI_ACLNN_ACLNN_BASE_H
#define OPAPI_ACLNN_ACLNN_BASE_H

#include "aclnn/acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A lighter alternative to aclInit and aclFinalize. A program may use both pairs. */
aclnnStatus aclnnInit(const char* configPath);
aclnnStatus aclnnFinalize(void);

#ifdef __cplusplus
}
#endif

#endif
