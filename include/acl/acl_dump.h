/* The dump's switches, and where it writes. */
#ifndef OPAPI_ACL_DUMP_H
#define OPAPI_ACL_DUMP_H

#include "rt/dump.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum acldumpType OPAPI_ENUM_BASE {
  AIC_ERR_BRIEF_DUMP = 1,
  AIC_ERR_NORM_DUMP = 2,
  AIC_ERR_DETAIL_DUMP = 3,
  DATA_DUMP = 4,
  OVERFLOW_DUMP = 5,
} acldumpType;

/* The folder, or null if that kind of dump is off. The text lasts until the thread's next call. */
ACL_FUNC_VISIBILITY const char* acldumpGetPath(acldumpType dumpType);

#ifdef __cplusplus
}
#endif

#endif
