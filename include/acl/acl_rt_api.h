/* C++ overloads of the runtime's functions. */
#ifndef OPAPI_ACL_RT_API_H
#define OPAPI_ACL_RT_API_H

#include "acl_rt.h"

#ifdef __cplusplus

inline aclError aclrtSynchronizeDevice(int32_t timeout) { return aclrtSynchronizeDeviceWithTimeout(timeout); }
inline aclError aclrtSynchronizeStream(aclrtStream stream, int32_t timeout) {
  return aclrtSynchronizeStreamWithTimeout(stream, timeout);
}
inline aclError aclrtSynchronizeEvent(aclrtEvent event, int32_t timeout) {
  return aclrtSynchronizeEventWithTimeout(event, timeout);
}
inline aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event, int32_t timeout) {
  return aclrtStreamWaitEventWithTimeout(stream, event, timeout);
}
inline aclError aclrtCreateStream(aclrtStream* stream, uint32_t priority, uint32_t flag) {
  return aclrtCreateStreamWithConfig(stream, priority, flag);
}
inline aclError aclrtCreateEvent(aclrtEvent* event, uint32_t flag) { return aclrtCreateEventExWithFlag(event, flag); }
inline aclError aclrtSetOpExecuteTimeOut(uint64_t timeout, uint64_t* actualTimeout) {
  return aclrtSetOpExecuteTimeOutV2(timeout, actualTimeout);
}

/* ---- Pointers of any type ---- */

template <class T>
aclError aclrtMalloc(T** devPtr, size_t size, aclrtMemMallocPolicy policy, aclrtMallocConfig* cfg = nullptr) {
  return aclrtMallocWithCfg((void**)devPtr, size, policy, cfg);
}
template <class T>
aclError aclrtMalloc(T** devPtr, size_t size, aclrtMallocConfig* cfg = nullptr) {
  return aclrtMallocWithCfg((void**)devPtr, size, ACL_MEM_MALLOC_HUGE_FIRST, cfg);
}
template <class T>
aclError aclrtMallocHost(T** hostPtr, size_t size, aclrtMallocConfig* cfg = nullptr) {
  return aclrtMallocHostWithCfg((void**)hostPtr, size, cfg);
}
template <class T>
aclError aclrtMemAllocManaged(T** devPtr, size_t size, uint32_t flags = ACL_RT_MEM_ATTACH_GLOBAL) {
  return aclrtMemAllocManaged((void**)devPtr, uint64_t{size}, flags);
}
template <class T>
aclError aclrtHostRegister(T* ptr, uint64_t size, aclrtHostRegisterType type, T** devPtr) {
  return aclrtHostRegister((void*)ptr, size, type, (void**)devPtr);
}
template <class T>
aclError aclrtHostRegister(T* ptr, uint64_t size, uint32_t flag) {
  return aclrtHostRegisterV2(ptr, size, flag);
}
template <class T>
aclError aclrtHostGetDevicePointer(T* pHost, T** pDevice, uint32_t flag) {
  return aclrtHostGetDevicePointer((void*)pHost, (void**)pDevice, flag);
}

/* ---- Batches. A single `attr` describes all the copies. ---- */

template <class T, class U>
aclError aclrtMemcpyBatch(T** dsts, size_t* destMaxs, U** srcs, size_t* sizes, size_t numBatches,
                          aclrtMemcpyBatchAttr* attrs, size_t* attrsIndexes, size_t numAttrs,
                          size_t* failIndex = nullptr) {
  size_t unused = 0;
  return aclrtMemcpyBatch((void**)dsts, destMaxs, (void**)srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs,
                          failIndex != nullptr ? failIndex : &unused);
}
template <class T, class U>
aclError aclrtMemcpyBatch(T** dsts, size_t* destMaxs, U** srcs, size_t* sizes, size_t numBatches,
                          aclrtMemcpyBatchAttr attr, size_t* failIndex = nullptr) {
  size_t first = 0;
  return aclrtMemcpyBatch<T, U>(dsts, destMaxs, srcs, sizes, numBatches, &attr, &first, 1, failIndex);
}
template <class T, class U>
aclError aclrtMemcpyBatchAsync(T** dsts, size_t* destMaxs, U** srcs, size_t* sizes, size_t numBatches,
                               aclrtMemcpyBatchAttr* attrs, size_t* attrsIndexes, size_t numAttrs, size_t* failIndex,
                               aclrtStream stream) {
  return aclrtMemcpyBatchAsync((void**)dsts, destMaxs, (void**)srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs,
                               failIndex, stream);
}
template <class T, class U>
aclError aclrtMemcpyBatchAsync(T** dsts, size_t* destMaxs, U** srcs, size_t* sizes, size_t numBatches,
                               aclrtMemcpyBatchAttr* attrs, size_t* attrsIndexes, size_t numAttrs, aclrtStream stream) {
  return aclrtMemcpyBatchAsyncV2((void**)dsts, destMaxs, (void**)srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs,
                                 stream);
}
template <class T, class U>
aclError aclrtMemcpyBatchAsync(T** dsts, size_t* destMaxs, U** srcs, size_t* sizes, size_t numBatches,
                               aclrtMemcpyBatchAttr attr, size_t* failIndex, aclrtStream stream) {
  size_t first = 0;
  return aclrtMemcpyBatchAsync((void**)dsts, destMaxs, (void**)srcs, sizes, numBatches, &attr, &first, 1, failIndex,
                               stream);
}
template <class T, class U>
aclError aclrtMemcpyBatchAsync(T** dsts, size_t* destMaxs, U** srcs, size_t* sizes, size_t numBatches,
                               aclrtMemcpyBatchAttr attr, aclrtStream stream) {
  size_t first = 0;
  return aclrtMemcpyBatchAsyncV2((void**)dsts, destMaxs, (void**)srcs, sizes, numBatches, &attr, &first, 1, stream);
}

/* ---- A __gm__ variable itself, in place of its address ---- */

template <class T>
aclError aclrtGetSymbolAddress(const T& symbol, void** devPtr) {
  return aclrtGetSymbolAddress((const void*)&symbol, devPtr);
}
template <class T>
aclError aclrtGetSymbolSize(const T& symbol, size_t* size) {
  return aclrtGetSymbolSize((const void*)&symbol, size);
}
template <class T>
aclError aclrtMemcpyToSymbol(const T& symbol, const void* src, size_t count, size_t offset, aclrtMemcpyKind kind) {
  return aclrtMemcpyToSymbol((const void*)&symbol, src, count, offset, kind);
}
template <class T>
aclError aclrtMemcpyToSymbolAsync(const T& symbol, const void* src, size_t count, size_t offset, aclrtMemcpyKind kind,
                                  aclrtStream stream) {
  return aclrtMemcpyToSymbolAsync((const void*)&symbol, src, count, offset, kind, stream);
}
template <class T>
aclError aclrtMemcpyFromSymbol(void* dst, size_t dstMax, const T& symbol, size_t count, size_t offset,
                               aclrtMemcpyKind kind) {
  return aclrtMemcpyFromSymbol(dst, dstMax, (const void*)&symbol, count, offset, kind);
}
template <class T>
aclError aclrtMemcpyFromSymbolAsync(void* dst, size_t dstMax, const T& symbol, size_t count, size_t offset,
                                    aclrtMemcpyKind kind, aclrtStream stream) {
  return aclrtMemcpyFromSymbolAsync(dst, dstMax, (const void*)&symbol, count, offset, kind, stream);
}

#endif

#endif
