// A program's allocator for each stream. Only CANN's model executor would call it, so it is kept to be asked for.
#include <map>
#include <mutex>

#include "base/handle_table.h"
#include "runtime/arguments.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

struct Allocator {
  aclrtAllocatorDesc description;
  aclrtAllocator object;
  aclrtAllocatorAllocFunc allocate;
  aclrtAllocatorFreeFunc free;
  aclrtAllocatorAllocAdviseFunc allocate_at;
  aclrtAllocatorGetAddrFromBlockFunc address_of;
};

constinit HandleTable<Allocator> descriptions(HandleKind::kAllocatorDescription, "allocator description");
ProcessLock registered_lock;

std::map<aclrtStream, Allocator>& registered() {
  static auto& all = *new std::map<aclrtStream, Allocator>;
  return all;
}

Allocator& described_by(aclrtAllocatorDesc handle) {
  return descriptions.get(handle, ACL_ERROR_INVALID_PARAM, "allocatorDesc");
}

template <class Part>
aclError set_part(const char* call, aclrtAllocatorDesc handle, Part Allocator::*part, Part value, const char* name) {
  return acl_call(call, [&] {
    check(value != nullptr, ACL_ERROR_INVALID_PARAM, name, " must not be null");
    described_by(handle).*part = value;
  });
}

}  // namespace

aclrtAllocatorDesc aclrtAllocatorCreateDesc() {
  aclrtAllocatorDesc created = nullptr;
  acl_call(__func__, [&] {
    const auto [handle, allocator] = descriptions.create();
    allocator = {.description = created = handle};
  });
  return created;
}

aclError aclrtAllocatorDestroyDesc(aclrtAllocatorDesc allocatorDesc) {
  return acl_call(__func__, [&] { descriptions.destroy(described_by(allocatorDesc).description); });
}

aclError aclrtAllocatorSetObjToDesc(aclrtAllocatorDesc allocatorDesc, aclrtAllocator allocator) {
  return set_part(__func__, allocatorDesc, &Allocator::object, allocator, "allocator");
}

aclError aclrtAllocatorSetAllocFuncToDesc(aclrtAllocatorDesc allocatorDesc, aclrtAllocatorAllocFunc func) {
  return set_part(__func__, allocatorDesc, &Allocator::allocate, func, "func");
}

aclError aclrtAllocatorSetFreeFuncToDesc(aclrtAllocatorDesc allocatorDesc, aclrtAllocatorFreeFunc func) {
  return set_part(__func__, allocatorDesc, &Allocator::free, func, "func");
}

aclError aclrtAllocatorSetAllocAdviseFuncToDesc(aclrtAllocatorDesc allocatorDesc, aclrtAllocatorAllocAdviseFunc func) {
  return set_part(__func__, allocatorDesc, &Allocator::allocate_at, func, "func");
}

aclError aclrtAllocatorSetGetAddrFromBlockFuncToDesc(aclrtAllocatorDesc allocatorDesc,
                                                     aclrtAllocatorGetAddrFromBlockFunc func) {
  return set_part(__func__, allocatorDesc, &Allocator::address_of, func, "func");
}

aclError aclrtAllocatorRegister(aclrtStream stream, aclrtAllocatorDesc allocatorDesc) {
  return acl_call(__func__, [&] {
    check_not_null(stream, "stream");
    const Allocator& it = described_by(allocatorDesc);
    check(it.object != nullptr && it.allocate != nullptr && it.free != nullptr && it.address_of != nullptr,
          ACL_ERROR_INVALID_PARAM,
          "allocatorDesc must have an object, and the functions that allocate, free and give a block's address");
    const std::lock_guard lock(registered_lock);
    registered()[stream] = it;
  });
}

aclError aclrtAllocatorUnregister(aclrtStream stream) {
  return acl_call(__func__, [&] {
    check_not_null(stream, "stream");
    const std::lock_guard lock(registered_lock);
    registered().erase(stream);
  });
}

aclError aclrtAllocatorGetByStream(aclrtStream stream, aclrtAllocatorDesc* allocatorDesc, aclrtAllocator* allocator,
                                   aclrtAllocatorAllocFunc* allocFunc, aclrtAllocatorFreeFunc* freeFunc,
                                   aclrtAllocatorAllocAdviseFunc* allocAdviseFunc,
                                   aclrtAllocatorGetAddrFromBlockFunc* getAddrFromBlockFunc) {
  return acl_call(__func__, [&] {
    const std::lock_guard lock(registered_lock);
    check(registered().contains(stream), ACL_ERROR_INVALID_PARAM, "stream must have a registered allocator, got ",
          stream);
    const Allocator& it = registered()[stream];
    deref(allocatorDesc, "allocatorDesc") = it.description;
    if (allocator != nullptr) *allocator = it.object;
    if (allocFunc != nullptr) *allocFunc = it.allocate;
    if (freeFunc != nullptr) *freeFunc = it.free;
    if (allocAdviseFunc != nullptr) *allocAdviseFunc = it.allocate_at;
    if (getAddrFromBlockFunc != nullptr) *getAddrFromBlockFunc = it.address_of;
  });
}
