/* The runtime. docs/reference/runtime.md describes each part. */
#ifndef OPAPI_ACL_RT_H
#define OPAPI_ACL_RT_H

#include "acl_rt_allocator.h"
#include "acl_rt_memory_soma.h"
#include "rt/callback.h"
#include "rt/copy.h"
#include "rt/descriptor.h"
#include "rt/device.h"
#include "rt/dump.h"
#include "rt/event.h"
#include "rt/graph.h"
#include "rt/kernel.h"
#include "rt/memory.h"
#include "rt/notify.h"
#include "rt/process.h"
#include "rt/settings.h"
#include "rt/stream.h"
#include "rt/version.h"
#include "rt/virtual_memory.h"

#endif
