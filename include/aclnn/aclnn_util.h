/* Marks the functions that a library of operators exports. */
#ifndef OPAPI_ACLNN_ACLNN_UTIL_H
#define OPAPI_ACLNN_ACLNN_UTIL_H

#include <stdint.h>

#ifndef ACLNN_API
#define ACLNN_API __attribute__((visibility("default")))
#endif

#endif
