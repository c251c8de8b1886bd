// Flushing and prefetching. The host keeps its own caches coherent, so only the arguments matter.
#include "runtime/arguments.h"
#include "runtime/device/capabilities.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/transfer.h"
#include "runtime/stream/stream_state.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constexpr size_t kDescriptorBytes = 64;

void check_cached_range(const void* pointer, size_t size, const char* name) {
  check_not_null(pointer, name);
  check_size(size);
  check_extent(pointer, size, name);
}

void check_chip_prefetches() { check_chip_has(capabilities().memory.has_extended_copies, "cache operations"); }

void check_prefetch(const void* pointer, size_t size, const char* name, aclrtCmoType type, aclrtStream stream) {
  check_chip_prefetches();
  check_device_extent(pointer, size, name);
  check(type == ACL_RT_CMO_TYPE_PREFETCH, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
        "cmoType must be ACL_RT_CMO_TYPE_PREFETCH, got ", static_cast<int>(type));
  stream_for_work(stream);
}

}  // namespace

aclError aclrtMemFlush(void* devPtr, size_t size) {
  return acl_call(__func__, [&] { check_cached_range(devPtr, size, "devPtr"); });
}

aclError aclrtMemInvalidate(void* devPtr, size_t size) {
  return acl_call(__func__, [&] { check_cached_range(devPtr, size, "devPtr"); });
}

aclError aclrtCmoAsync(void* src, size_t size, aclrtCmoType cmoType, aclrtStream stream) {
  return acl_call(__func__, [&] {
    check_size(size);
    check_prefetch(src, size, "src", cmoType, stream);
  });
}

aclError aclrtCmoGetDescSize(size_t* size) {
  return acl_call(__func__, [&] {
    check_chip_prefetches();
    deref(size, "size") = kDescriptorBytes;
  });
}

aclError aclrtCmoSetDesc(void* cmoDesc, void* src, size_t size) {
  return acl_call(__func__, [&] {
    check_chip_prefetches();
    check_device_extent(cmoDesc, kDescriptorBytes, "cmoDesc");
    check_size(size);
    check_device_extent(src, size, "src");
  });
}

aclError aclrtCmoAsyncWithDesc(void* cmoDesc, aclrtCmoType cmoType, aclrtStream stream, const void* reserve) {
  return acl_call(__func__, [&] {
    check(reserve == nullptr, ACL_ERROR_RT_PARAM_INVALID, "reserve must be null, got ", reserve);
    check_prefetch(cmoDesc, kDescriptorBytes, "cmoDesc", cmoType, stream);
  });
}
