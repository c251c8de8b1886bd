/* Pools, whose memory is taken and given back in the order of a stream. */
#ifndef OPAPI_ACL_RT_MEMORY_SOMA_H
#define OPAPI_ACL_RT_MEMORY_SOMA_H

#include "rt/virtual_memory.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void* aclrtMemPool;

/* The first three are of type uint32_t, and the others uint64_t. */
typedef enum aclrtMemPoolAttr OPAPI_ENUM_BASE {
  ACL_RT_MEM_POOL_REUSE_FOLLOW_EVENT_DEPENDENCIES = 1,
  ACL_RT_MEM_POOL_REUSE_ALLOW_OPPORTUNISTIC,
  ACL_RT_MEM_POOL_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
  ACL_RT_MEM_POOL_ATTR_RELEASE_THRESHOLD,
  ACL_RT_MEM_POOL_ATTR_RESERVED_MEM_CURRENT,
  ACL_RT_MEM_POOL_ATTR_RESERVED_MEM_HIGH,
  ACL_RT_MEM_POOL_ATTR_USED_MEM_CURRENT,
  ACL_RT_MEM_POOL_ATTR_USED_MEM_HIGH,
} aclrtMemPoolAttr;

typedef struct {
  aclrtMemAllocationType allocType;
  aclrtMemHandleType handleType;
  aclrtMemLocation location;
  size_t maxSize; /* 0 for all of the device's memory. */
  unsigned char reserved[32];
} aclrtMemPoolProps;

ACL_FUNC_VISIBILITY aclError aclrtMemPoolCreate(aclrtMemPool* memPool, const aclrtMemPoolProps* poolProps);
ACL_FUNC_VISIBILITY aclError aclrtMemPoolDestroy(aclrtMemPool memPool);
ACL_FUNC_VISIBILITY aclError aclrtMemPoolSetAttr(aclrtMemPool memPool, aclrtMemPoolAttr attr, void* value);
ACL_FUNC_VISIBILITY aclError aclrtMemPoolGetAttr(aclrtMemPool memPool, aclrtMemPoolAttr attr, void* value);
ACL_FUNC_VISIBILITY aclError aclrtMemPoolMallocAsync(void** ptr, size_t size, aclrtMemPool memPool, aclrtStream stream);
ACL_FUNC_VISIBILITY aclError aclrtMemPoolFreeAsync(void* ptr, aclrtStream stream);
ACL_FUNC_VISIBILITY aclError aclrtMemPoolTrimTo(aclrtMemPool memPool, size_t minBytesToKeep);

#ifdef __cplusplus
}
#endif

#endif
