/* The one header that a program needs for the runtime. */
#ifndef OPAPI_ACL_H
#define OPAPI_ACL_H

#include "acl_rt.h"

#endif
