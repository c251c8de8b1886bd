/* The shared types and every status code. */
#ifndef OPAPI_ACL_BASE_H
#define OPAPI_ACL_BASE_H

#include "acl_base_rt.h"
#include "error_codes/rt_error_codes.h"

#endif
